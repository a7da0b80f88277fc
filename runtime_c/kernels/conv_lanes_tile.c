/* Channels in lanes: the inner loops, in portable C. conv_lanes.h has the method. Sums are
 * unsigned, so that no image can make them overflow in C's sense. */
#include "conv_lanes.h"

#if !EQ_SHUFFLES

typedef uint32_t one_sum(const eq_lanes_tile *tile, const uint8_t *weights, const uint16_t *corner,
                         uint32_t i, uint32_t b);

static void each_sum(eq_lanes_tile *tile, one_sum *sum_at)
{
    for (uint32_t block = 0; block < tile->blocks; block++) {
        const uint8_t *weights = tile->weights + block * tile->block_bytes;
        for (uint32_t pixel = 0; pixel < tile->pixels; pixel++) {
            for (uint32_t c = 0; c < EQ_BLOCK_CHANNELS; c++) {
                const uint32_t i = c % EQ_BYTE_CODES, b = c / EQ_BYTE_CODES;
                tile->sums[block][pixel][i][b] =
                    (int32_t)sum_at(tile, weights, tile->corners[pixel], i, b);
            }
        }
    }
}

static uint32_t shuffled(const eq_lanes_tile *tile, const uint8_t *weights, const uint16_t *corner,
                         uint32_t i, uint32_t b)
{
    const uint8_t *signs = weights + sizeof(eq_block) + b * EQ_BYTE_CODES + i;
    uint32_t sum = ((const uint32_t *)(const void *)weights)[i * EQ_BLOCK_BYTES + b];
    for (uint32_t term = 0; term < tile->terms; term++) {
        const uint8_t *table = tile->tables + corner[tile->offsets[term]];
        sum += table[signs[term * EQ_BLOCK_CHANNELS] % EQ_SHUFFLE_ENTRIES];
    }
    return sum;
}

static uint32_t multiplied(const eq_lanes_tile *tile, const uint8_t *weights,
                           const uint16_t *corner, uint32_t i, uint32_t b)
{
    const int16_t *pairs = (const int16_t *)(const void *)weights + 2 * (i * EQ_BLOCK_BYTES + b);
    uint32_t sum = 0;
    for (uint32_t term = 0; term < tile->terms; term++) {
        const uint16_t *codes = corner + tile->offsets[term];
        const int16_t *pair = pairs + 2 * term * EQ_BLOCK_CHANNELS;
        sum += (uint32_t)((int32_t)codes[0] * pair[0]) + (uint32_t)((int32_t)codes[1] * pair[1]);
    }
    return sum;
}

void eq_lanes_shuffle(eq_lanes_tile *tile) { each_sum(tile, shuffled); }
void eq_lanes_multiply(eq_lanes_tile *tile) { each_sum(tile, multiplied); }

void eq_lanes_threshold(const eq_lanes_tile *tile, uint32_t block, const eq_block *thresholds,
                        uint32_t codes[EQ_LANES_PIXELS][2])
{
    for (uint32_t pixel = 0; pixel < tile->pixels; pixel++) {
        codes[pixel][0] = codes[pixel][1] = 0;
        for (uint32_t c = 0; c < EQ_BLOCK_CHANNELS; c++) {
            const uint32_t i = c % EQ_BYTE_CODES, b = c / EQ_BYTE_CODES;
            const int32_t sum = tile->sums[block][pixel][i][b];
            const uint32_t code = (uint32_t)(sum >= thresholds[0][i][b]) +
                                  (sum >= thresholds[1][i][b]) + (sum >= thresholds[2][i][b]);
            codes[pixel][c / EQ_QWORD_CODES] |= code << c % EQ_QWORD_CODES * 2;
        }
    }
}

#endif
