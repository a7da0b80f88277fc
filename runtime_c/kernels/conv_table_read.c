/* Table kn2row: from the input to each plane's qwords. conv_table.h has the method. */
#include "conv_table.h"

/* Reads one or two units, where a pixel is whole qwords. */
EQ_INLINE void read_whole(const eq_tiles *tiles, uint32_t row, uint32_t unit, uint32_t units,
                          uint32_t *entries)
{
    const uint32_t planes = tiles->params->planes, across = tiles->across / EQ_QWORD_CODES;
    const uint32_t padding = tiles->params->pad_code * EQ_EACH_CODE, *end = tiles->columns + planes;
    const uint32_t *qwords = (const uint32_t *)tiles->in->data + unit;
    for (uint32_t lane = 0; lane < EQ_LANES; lane++, entries += eq_entry_pitch(planes)) {
        const uint32_t y = tiles->top[lane] + row, left = tiles->left[lane];
        const uint32_t width = y < tiles->in_height ? tiles->in_width : 0;
        const uint32_t *start = qwords + (width ? y * tiles->down / EQ_QWORD_CODES : 0);
        const uint32_t *column = tiles->columns;
        uint32_t *entry = entries, *other = entries + (units - 1) * EQ_UNIT_ENTRIES * planes;
        do {
            const uint32_t both[2] = {left + column[0], left + column[1]};
            EQ_UNROLL
            for (uint32_t i = 0; i < 2; i++, entry += EQ_PLANE_PITCH, other += EQ_PLANE_PITCH) {
                if (both[i] >= width) {
                    *entry = *other = padding;
                    continue;
                }
                const uint32_t *pixel = start + both[i] * across;
                const uint32_t first = pixel[0], last = pixel[units - 1];
                *entry = first;
                *other = last;
            }
        } while ((column += 2) != end);
    }
}

/* Any other pixel is shifted into place, all its units in one go. The codes after its last channel
 * meet weights of zero. */
EQ_NOINLINE void read_shifted(const eq_tiles *tiles, uint32_t row, uint32_t unit, uint32_t units,
                              uint32_t *tables)
{
    const uint32_t planes = tiles->params->planes, stride = EQ_UNIT_ENTRIES * planes;
    const uint32_t *qwords = tiles->in->data, first = unit * EQ_QWORD_CODES;
    const uint32_t last = eq_min(tiles->in->channels - first, units * EQ_QWORD_CODES) - 1;
    const uint32_t padding = tiles->params->pad_code * EQ_EACH_CODE, span = (units - 1) * stride;
    for (uint32_t lane = 0; lane < EQ_LANES; lane++) {
        const uint32_t y = tiles->top[lane] + row, left = tiles->left[lane];
        const uint32_t width = y < tiles->in_height ? tiles->in_width : 0;
        const uint32_t start = first + y * tiles->down;
        uint32_t *plane = tables + lane * eq_entry_pitch(planes);
        for (const uint32_t *column = tiles->columns, *end = column + planes; column != end;
             plane += EQ_PLANE_PITCH) {
            const uint32_t x = left + *column++, at = start + x * tiles->across;
            uint32_t *entry = plane, *last_entry = entry + span;
            if (x >= width) {
                for (*entry = padding; entry != last_entry; *entry = padding) {
                    entry += stride;
                }
                continue;
            }
            const uint32_t *qword = qwords + at / EQ_QWORD_CODES, shift = 2 * at % 32;
            uint32_t low = *qword >> shift;
            for (; entry != last_entry; entry += stride) {
                const uint32_t next = *++qword;
                *entry = low | next << 1 << (31 - shift);
                low = next >> shift;
            }
            *entry = low | qwords[(at + last) / EQ_QWORD_CODES] << 1 << (31 - shift);
        }
    }
}

void eq_table_read(const eq_tiles *tiles, uint32_t row, uint32_t unit, uint32_t units,
                   uint32_t *tables)
{
    if (tiles->in->channels % EQ_QWORD_CODES) {
        read_shifted(tiles, row, unit, units, tables);
        return;
    }
    const uint32_t two_units = 2 * EQ_UNIT_ENTRIES * tiles->params->planes;
    for (uint32_t done = 0; done < units; done += 2) {
        read_whole(tiles, row, unit + done, eq_min(units - done, 2), tables + done / 2 * two_units);
    }
}
