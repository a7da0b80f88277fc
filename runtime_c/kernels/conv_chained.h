/* Convolution by chained multiplication: n accumulators give the sums of n + 1 output channels.
 *
 * A dual multiply takes 16-bit weights, and most weights are far narrower. So a "link" holds two
 * channels' weights at once, w[i] + 2^k w[i + 1], where k is the `spacing`. Its accumulator is then
 * A[i] = S[i] + 2^k S[i + 1], with S a channel's sum. In a "chain" of n links, each shares a
 * channel with the next, and the series A[0] - 2^k A[1] + 2^2k A[2] ... leaves S[0] and a multiple
 * of 2^nk. That gives S[0], and each link then gives the next sum.
 *
 * 8-bit weights take three links for four channels, 4-bit ones two for three, and narrow weights
 * with narrow codes one for two. The planner proves from the weights that a link fits 16 bits, that
 * S[0] fits nk bits, and that the other sums fit 32 - k, all signed.
 *
 * A "tile" is two pixels. Links are multiplied three at a time, whatever their chains. */
#ifndef EQ_CONV_CHAINED_H
#define EQ_CONV_CHAINED_H

#include "pair_finish.h"

enum { EQ_BYTE_LINKS = 3, EQ_BYTE_SPACING = 8 }; /* the chains of 8-bit weights */

/* The words of one channel's stored weights, for so many pairs of taps. */
EQ_INLINE uint32_t eq_row_words(uint32_t pairs, uint32_t weight_bits)
{
    return eq_ceil_div(pairs * weight_bits, 16);
}

/* Writes one link, a word for each pair of taps and EQ_TILE_LINKS words apart, from the stored
 * weights of its two channels. */
void eq_make_link(const eq_conv_chained_params *params, const uint32_t *low, const uint32_t *high,
                  uint32_t pairs, uint32_t *link);

typedef struct {
    const int16_t *patch;
    ptrdiff_t apart;       /* the bytes from that patch to the other pixel's */
    const uint32_t *links; /* [three links][pair of taps][link] */
    uint32_t pairs;
    int32_t *sums, *end;   /* [link or channel][pixel] */
    uint32_t is_unchained; /* 1 to store the four sums of each chain of 8-bit weights */
} eq_chained_tile;

void eq_multiply_links(const eq_chained_tile *tile);

/* Turns the accumulators of `chains` chains into sums. Those may start `chains` pairs earlier. */
void eq_unchain(const int32_t *accumulators, int32_t *sums, uint32_t chains, uint32_t links,
                uint32_t spacing);

#endif
