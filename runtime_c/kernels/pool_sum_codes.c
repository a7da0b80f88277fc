/* Sums the codes under a window. Four channels of BYTES are summed in 16-bit lanes, and 16 of
 * PACKED in byte lanes. */
#include "pool_sum.h"

enum { PACKED_TAPS = 255 / 3 }; /* the most codes that a byte lane can sum */

/* Some rows and columns of a window, which a lane can sum. */
typedef struct {
    const eq_view *in;
    uint32_t rows, columns;
    uint32_t across, down; /* the elements from one pixel to the next, and from row to row */
} block;

/* These three add `count` channels of a block, whose first element is at `index`, to `sums`. */
EQ_NOINLINE void sum_words(const block *b, uint32_t index, uint32_t count, uint32_t *sums)
{
    const eq_any_word *corner = (const eq_any_word *)b->in->data + index / 4;
    const uint32_t across = b->across / 4, span = b->columns * across;
    const uint32_t down = b->down / 4, end = b->rows * down;
    for (const uint32_t *last = sums + count; sums != last; sums += 4) {
        const eq_lanes lanes = eq_sum_lanes(corner++, across, span, down, end);
        sums[0] += lanes.even & 0xFFFF;
        sums[1] += lanes.odd & 0xFFFF;
        sums[2] += lanes.even >> 16;
        sums[3] += lanes.odd >> 16;
    }
}

EQ_NOINLINE void sum_bytes(const block *b, uint32_t index, uint32_t count, uint32_t *sums)
{
    for (const uint32_t *last = sums + count; sums != last; sums++, index++) {
        const uint8_t *corner = (const uint8_t *)b->in->data + index;
        uint32_t sum = *sums;
        for (uint32_t y = 0; y < b->rows; y++) {
            for (uint32_t x = 0; x < b->columns; x++) {
                sum += corner[y * b->down + x * b->across];
            }
        }
        *sums = sum;
    }
}

EQ_NOINLINE void sum_packed(const block *b, uint32_t index, uint32_t count, uint32_t *sums)
{
    uint32_t lanes[4] = {0, 0, 0, 0};
    for (uint32_t y = 0; y < b->rows; y++, index += b->down) {
        for (uint32_t x = 0; x < b->columns; x++) {
            const uint32_t codes = eq_get_codes(b->in->data, index + x * b->across, count);
            EQ_UNROLL
            for (uint32_t i = 0; i < 4; i++) {
                lanes[i] += codes >> 2 * i & 3 * EQ_EACH_BYTE;
            }
        }
    }
    for (uint32_t c = 0; c < count; c += 4) {
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            sums[c + i] += lanes[i] & 0xFF;
            lanes[i] >>= 8;
        }
    }
}

/* Adds `count` channels of an area, from `channel` on, to `sums`. */
EQ_INLINE void sum_area(block *b, eq_area area, uint32_t channel, uint32_t count, uint32_t *sums)
{
    const eq_view *in = b->in;
    const uint32_t most = eq_is_packed(in) ? PACKED_TAPS : EQ_BYTE_TAPS;
    for (uint32_t x = area.columns.first; x < area.columns.end; x += most) {
        b->columns = eq_min(area.columns.end - x, most);
        for (uint32_t y = area.rows.first; y < area.rows.end; y += b->rows) {
            b->rows = area.rows.end - y;
            b->rows = b->rows * b->columns > most ? most / b->columns : b->rows;
            (eq_is_packed(in) ? sum_packed : in->channels % 4 ? sum_bytes : sum_words)(
                b, eq_index(in, y, x, channel), count, sums);
        }
    }
}

void eq_sum_map(const eq_view *in, uint32_t channel, uint32_t count, uint32_t *sums)
{
    block b = {in, 0, 0, in->channels, in->channels * in->width};
    const eq_area all = {{0, in->height}, {0, in->width}};
    sum_area(&b, all, channel, count, sums);
}

void eq_pool_sum_codes(const eq_call *call, const uint32_t *factors, uint32_t low,
                       eq_take_sums take)
{
    const eq_pool_sum_params *params = call->params;
    const eq_view *in = call->in, *out = &call->out;
    block b = {in, 0, 0, in->channels, in->channels * in->width};
    for (uint32_t y = 0, pixel = 0; y < out->height; y++) {
        for (uint32_t x = 0; x < out->width; x++, pixel += out->channels) {
            const eq_area area = eq_area_of(&params->window, in, y, x);
            const uint32_t taps =
                (area.rows.end - area.rows.first) * (area.columns.end - area.columns.first);
            const uint32_t factor = factors ? factors[y] * factors[out->height + x] : 1;
            const uint32_t start = 0 - taps * (uint32_t)params->zero - (factor == 1 ? low : 0);
            for (uint32_t c = 0; c < out->channels; c += EQ_QWORD_CODES) {
                const uint32_t count = eq_min(out->channels - c, EQ_QWORD_CODES);
                uint32_t sums[EQ_QWORD_CODES];
                EQ_UNROLL
                for (uint32_t i = 0; i < EQ_QWORD_CODES; i++) {
                    sums[i] = start;
                }
                sum_area(&b, area, c, count, sums);
                for (uint32_t i = 0; factor != 1 && i < count; i++) {
                    sums[i] = sums[i] * factor - low;
                }
                take(call, pixel, c, (int32_t *)sums, count);
            }
        }
    }
}
