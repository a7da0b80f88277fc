/* Table kn2row for codes of 3 to 8 bits, under weights of 1 to 3 bits. conv_table.h explains tiles,
 * planes, units and their tables of subset sums, which are the same here. What differs is this.
 *
 * Codes of up to 4 bits lie in four byte lanes. One entry from each of a unit's three tables sums
 * to at most 240, and is added to 16-bit lanes at once. Wider codes lie in two 16-bit lanes, which
 * hold 16 units' entries, and are then added to whole words. Either way a word of a strip has two
 * words of accumulators, each for a "pair" of tiles or for one.
 *
 * Each bit of the weights is a row of signs, and a last row of ones gives the window's sum, A. With
 * P the rows' sums read as binary digits, the dot product is P + the channel's lowest weight x A,
 * or 2P - A for weights of one bit. The planner proves that a sum of narrow codes fits 16 bits. */
#ifndef EQ_CONV_SUBSETS_H
#define EQ_CONV_SUBSETS_H

#include "eq_kernel.h"

enum { EQ_SUBSET_TILES = 4, EQ_UNIT_CHANNELS = 16 };

/* The words of a strip that are summed in registers together. */
EQ_INLINE uint32_t eq_subsets_chunk(bool is_wide) { return is_wide ? 4 : 2; }

/* Builds one plane's tables for `count` channels, from each tile's bytes. With `is_wide` there are
 * two tiles. Bytes are read in whole words if `are_words`. */
void eq_subsets_build(const uint8_t *const *pixels, uint32_t count, bool are_words, bool is_wide,
                      uint32_t *tables);

/* One kernel row's part of the live units, for one chunk. */
typedef struct {
    const uint32_t *const *tables; /* those of each unit and tap, and then NULL */
    const uint16_t *signs;         /* [sum][unit][tap]; the one after them may be read too */
    uint32_t *acc, *end;           /* [sum][word][2] */
} eq_subset_run;

void eq_add_narrow_subsets(const eq_subset_run *run);
void eq_add_wide_subsets(const eq_subset_run *run);

#endif
