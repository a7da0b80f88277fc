/* Convolution and dense layers for AVX-512 with VBMI and VNNI. A vector is a "group" of 16 output
 * channels, for four bytes each.
 *
 * With 2-bit codes and 1-bit weights, 16 input channels become an "operand" of four tables, as
 * conv_lanes.h has them. One shuffle looks up all four for a group, which is 256 MACs, and a byte
 * holds a run of 21 of those. With 8-bit weights, an operand is a byte, and a dot product takes
 * four.
 *
 * The input of a band of output rows is first turned into operands, with its padding. A "term" is
 * one instruction's worth of them, at the same offset from each window's corner. */
#ifndef EQ_CONV_WIDE_LANES_H
#define EQ_CONV_WIDE_LANES_H

#include "eq_finish.h"
#include "eq_kernel.h"

#if defined(__GNUC__) && !defined(EQ_PORTABLE) && defined(__AVX512BW__) && \
    defined(__AVX512VBMI__) && defined(__AVX512VNNI__) && defined(__BMI2__)
#define EQ_AVX512 1
#else
#define EQ_AVX512 0
#endif

enum { EQ_GROUP_CHANNELS = 16, EQ_TERM_BYTES = 64, EQ_WIDE_PIXELS = 4, EQ_WIDE_GROUPS = 4 };

/* Some of a band's pixels, for up to EQ_WIDE_GROUPS groups from `channel` on. */
typedef struct {
    const eq_finish *finish;
    const eq_view *out;
    const uint8_t *band;
    const uint32_t *corners; /* in bytes, for each pixel and for three spare ones */
    const uint32_t *places;  /* where each one's channel 0 goes */
    uint32_t pixels;
    const uint32_t *offsets; /* in bytes, for each term */
    uint32_t terms;
    const uint8_t *weights; /* for each group, an int32_t bias for each channel, and the terms */
    uint32_t channel, count;
    bool shuffles;
} eq_wide_work;

void eq_wide_convolve(const eq_wide_work *work);

/* Writes the operand of each of `count` qwords of codes. */
void eq_wide_tables(const uint32_t *qwords, uint32_t count, uint8_t *operands);

#endif
