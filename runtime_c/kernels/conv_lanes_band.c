/* Channels in lanes: the operands and the tables. conv_lanes.h has the method. */
#include "conv_lanes.h"

enum { TABLE_WORDS = EQ_SHUFFLE_ENTRIES / 4 };

static uint16_t *pad(const eq_band *band, uint32_t pixels, uint16_t *operands)
{
    const uint32_t code = (uint8_t)band->params->pad_code, count = pixels * band->depth;
    const bool shuffles = band->params->weight_bits == 1;
    const uint32_t four = (uint8_t)(code * EQ_EACH_CODE), rest = band->in->channels % EQ_BYTE_CODES;
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = (uint16_t)(shuffles ? four * EQ_SHUFFLE_ENTRIES : code);
    }
    for (uint32_t end = band->depth; shuffles && rest && end <= count; end += band->depth) {
        operands[end - 1] = (uint16_t)((four & eq_first_codes(rest)) * EQ_SHUFFLE_ENTRIES);
    }
    return operands + count;
}

static void widen(const uint8_t *restrict bytes, uint32_t count, uint32_t factor,
                  uint16_t *restrict operands)
{
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = (uint16_t)(bytes[i] * factor);
    }
}

/* Copies pixels from the input's element `index` on. A pixel's last table gets codes of 0 for
 * missing channels. */
static uint16_t *copy(const eq_band *band, uint32_t index, uint32_t pixels, uint16_t *operands)
{
    const eq_view *in = band->in;
    const uint8_t *bytes = in->data;
    const uint32_t count = pixels * band->depth;
    if (!eq_is_packed(in)) {
        widen(bytes + index, count, 1, operands);
    } else if (band->params->weight_bits != 1) {
        for (uint32_t i = 0; i < count; i++) {
            operands[i] = (uint16_t)eq_get_code(bytes, index + i);
        }
    } else if (in->channels % EQ_BYTE_CODES == 0) {
        widen(bytes + index / EQ_BYTE_CODES, count, EQ_SHUFFLE_ENTRIES, operands);
    } else {
        for (uint32_t i = 0; i < count; index += in->channels) {
            for (uint32_t c = 0; c < in->channels; c += EQ_BYTE_CODES) {
                const uint32_t codes = eq_min(in->channels - c, EQ_BYTE_CODES);
                operands[i++] =
                    (uint16_t)(eq_get_codes(in->data, index + c, codes) * EQ_SHUFFLE_ENTRIES);
            }
        }
    }
    return operands + count;
}

void eq_band_fill(const eq_band *band, uint32_t y, uint32_t rows)
{
    const eq_window *window = &band->params->window;
    const eq_view *in = band->in;
    const uint32_t before = eq_min(window->pad_left, band->columns);
    const uint32_t inside = eq_min(band->columns - before, in->width);
    uint16_t *operands = band->operands;
    for (uint32_t row = (uint32_t)eq_window_top(window, y); rows--; row++) {
        if (row < in->height) {
            operands = pad(band, before, operands);
            operands = copy(band, eq_index(in, row, 0, 0), inside, operands);
            operands = pad(band, band->columns - before - inside, operands);
        } else {
            operands = pad(band, band->columns, operands);
        }
    }
    *operands = 0;
}

/* A code that is one greater adds 1 to the entries where its sign is set, and takes 1 from the
 * others. No byte leaves 0 to 12, so whole words can be added. */
void eq_lanes_make_tables(uint32_t *tables)
{
    static const uint32_t plus[EQ_BYTE_CODES][TABLE_WORDS] = {
        {0x01000100, 0x01000100, 0x01000100, 0x01000100},
        {0x01010000, 0x01010000, 0x01010000, 0x01010000},
        {0, EQ_EACH_BYTE, 0, EQ_EACH_BYTE},
        {0, 0, EQ_EACH_BYTE, EQ_EACH_BYTE}};
    for (uint32_t j = 0; j < TABLE_WORDS; j++) {
        tables[j] = 3 * (4 * EQ_EACH_BYTE - plus[0][j] - plus[1][j] - plus[2][j] - plus[3][j]);
    }
    EQ_UNROLL
    for (uint32_t code = 0; code < EQ_BYTE_CODES; code++) {
        const uint32_t known = (uint32_t)TABLE_WORDS << 2 * code;
        for (uint32_t *table = tables; table != tables + 3 * known; table += TABLE_WORDS) {
            EQ_UNROLL
            for (uint32_t j = 0; j < TABLE_WORDS; j++) {
                table[known + j] = table[j] + 2 * plus[code][j] - EQ_EACH_BYTE;
            }
        }
    }
}
