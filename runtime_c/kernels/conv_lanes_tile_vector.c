/* Channels in lanes: the inner loops for AVX2 and NEON. conv_lanes_tile.c is their portable form.
 *
 * A "part" is as many of a block's channels as a vector has bytes. Arguments that count pixels or
 * parts are constants in each copy of a loop, so its sums live in registers. */
#include "conv_lanes.h"
#include "shuffles.h"

#if EQ_SHUFFLES

enum {
    BLOCK_PARTS = EQ_BLOCK_CHANNELS / EQ_WIDE_BYTES,
    TILE_PARTS = EQ_LANES_BLOCKS * BLOCK_PARTS,
    PART_LANES = EQ_WIDE_BYTES / 4
};

/* Row `i` of an eq_block, for one of its parts. */
EQ_INLINE eq_wide row_of(const void *block, uint32_t i, uint32_t part)
{
    return ((const eq_wide *)block)[i * BLOCK_PARTS + part % BLOCK_PARTS];
}

EQ_INLINE void set_sums(eq_lanes_tile *tile, uint32_t pixel, uint32_t i, uint32_t part, eq_wide sums)
{
    *(eq_wide *)&tile->sums[part / BLOCK_PARTS][pixel][i][part % BLOCK_PARTS * PART_LANES] = sums;
}

EQ_INLINE const uint8_t *weights_of(const eq_lanes_tile *tile, uint32_t part)
{
    return tile->weights + part / BLOCK_PARTS * tile->block_bytes;
}

/* No lane carries into the next, so all are added as 32-bit words. */
EQ_INLINE void shuffle(eq_lanes_tile *tile, uint32_t pixels, uint32_t parts)
{
    const eq_wide zero = {0};
    const uint8_t *tables = tile->tables;
    const uint32_t *offset = tile->offsets, *end = offset + tile->terms;
    const eq_wide *signs[TILE_PARTS];
    eq_wide even[EQ_LANES_PIXELS][TILE_PARTS], odd[EQ_LANES_PIXELS][TILE_PARTS];
    EQ_EACH(part, parts) {
        signs[part] = (const eq_wide *)(const void *)(weights_of(tile, part) + sizeof(eq_block));
        EQ_EACH(pixel, pixels) { even[pixel][part] = odd[pixel][part] = zero; }
    }
    do {
        const uint32_t *run_end = offset + eq_min((uint32_t)(end - offset), EQ_SHUFFLE_RUN);
        eq_wide bytes[EQ_LANES_PIXELS][TILE_PARTS];
        EQ_EACH(pixel, pixels) { EQ_EACH(part, parts) { bytes[pixel][part] = zero; } }
        do {
            EQ_EACH(pixel, pixels) {
                const uint8_t *table = tables + tile->corners[pixel][*offset];
                EQ_EACH(part, parts) {
                    bytes[pixel][part] += eq_shuffle(table, signs[part][part % BLOCK_PARTS]);
                }
            }
            EQ_EACH(part, parts) { signs[part] += BLOCK_PARTS; }
        } while (++offset != run_end);
        EQ_EACH(pixel, pixels) {
            EQ_EACH(part, parts) {
                even[pixel][part] += bytes[pixel][part] & EQ_EVEN_BYTES;
                odd[pixel][part] += bytes[pixel][part] >> 8 & EQ_EVEN_BYTES;
            }
        }
    } while (offset != end);
    EQ_EACH(part, parts) {
        EQ_EACH(i, EQ_BYTE_CODES) {
            const eq_wide bias = row_of(weights_of(tile, part), i, part);
            EQ_EACH(pixel, pixels) {
                const eq_wide halves = i % 2 ? odd[pixel][part] : even[pixel][part];
                set_sums(tile, pixel, i, part, bias + (halves >> i / 2 * 16 & 0xFFFF));
            }
        }
    }
}

void eq_lanes_shuffle(eq_lanes_tile *tile)
{
    if (tile->pixels > 1 && tile->blocks > 1) {
        shuffle(tile, EQ_LANES_PIXELS, TILE_PARTS);
    } else if (tile->pixels > 1) {
        shuffle(tile, EQ_LANES_PIXELS, BLOCK_PARTS);
    } else if (tile->blocks > 1) {
        shuffle(tile, 1, TILE_PARTS);
    } else {
        shuffle(tile, 1, BLOCK_PARTS);
    }
}

/* Multiplies one part, for one or two pixels from `first` on. */
EQ_INLINE void multiply(eq_lanes_tile *tile, uint32_t first, uint32_t pixels, uint32_t part)
{
    typedef uint32_t two_codes __attribute__((aligned(2), may_alias));
    const eq_wide zero = {0};
    const uint8_t *weights = weights_of(tile, part);
    const uint32_t *offset = tile->offsets, *end = offset + tile->terms;
    eq_wide sums[2][EQ_BYTE_CODES];
    EQ_EACH(pixel, pixels) { EQ_EACH(i, EQ_BYTE_CODES) { sums[pixel][i] = zero; } }
    do {
        EQ_EACH(pixel, pixels) {
            const uint32_t codes = *(const two_codes *)(tile->corners[first + pixel] + *offset);
            EQ_EACH(i, EQ_BYTE_CODES) {
                sums[pixel][i] += eq_multiply_pairs(codes, row_of(weights, i, part));
            }
        }
        weights += sizeof(eq_block);
    } while (++offset != end);
    EQ_EACH(pixel, pixels) {
        EQ_EACH(i, EQ_BYTE_CODES) { set_sums(tile, first + pixel, i, part, sums[pixel][i]); }
    }
}

void eq_lanes_multiply(eq_lanes_tile *tile)
{
    for (uint32_t part = 0; part < tile->blocks * BLOCK_PARTS; part++) {
        for (uint32_t pixel = 0; pixel + 1 < tile->pixels; pixel += 2) {
            multiply(tile, pixel, 2, part);
        }
        if (tile->pixels % 2) {
            multiply(tile, tile->pixels - 1, 1, part);
        }
    }
}

/* A comparison gives -1 for a threshold that is missed, and a byte of four threes is -1 too. */
void eq_lanes_threshold(const eq_lanes_tile *tile, uint32_t block, const eq_block *thresholds,
                        uint32_t codes[EQ_LANES_PIXELS][2])
{
    for (uint32_t pixel = 0; pixel < tile->pixels; pixel++) {
        EQ_EACH(part, BLOCK_PARTS) {
            eq_wide lanes = {0};
            EQ_EACH(i, EQ_BYTE_CODES) {
                const eq_wide_signed sums = (eq_wide_signed)row_of(tile->sums[block][pixel], i, part);
                eq_wide misses = {0};
                EQ_EACH(level, 3) {
                    misses += (eq_wide)(sums < (eq_wide_signed)row_of(thresholds[level], i, part));
                }
                lanes += misses << 2 * i;
            }
            eq_store_low_bytes(lanes - 1, &codes[pixel][part]);
        }
    }
}

#endif
