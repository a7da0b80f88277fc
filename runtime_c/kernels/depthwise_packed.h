/* Depthwise convolution of 2-bit codes with 1-bit weights, 16 channels at a time.
 *
 * A tap's weights become a qword with both bits set where the weight is -1. XOR with it turns those
 * codes into 3 - code, so a window sums to its dot product plus a constant for each channel: what a
 * window of zeros sums to. Five taps are added in 4-bit lanes, and a window in byte lanes, where it
 * reaches 126 at most. Byte b of word k is channel 4b + k. */
#ifndef EQ_DEPTHWISE_PACKED_H
#define EQ_DEPTHWISE_PACKED_H

#include "eq_view.h"

#define EQ_EVEN_CODES (0x33 * EQ_EACH_BYTE)
#define EQ_EVEN_NIBBLES (0x0F * EQ_EACH_BYTE)

enum { EQ_LANE_WORDS = 4 };

typedef struct {
    uint32_t limits[EQ_LANE_WORDS][3]; /* the thresholds, plus the constant */
    uint32_t flips[EQ_MAX_PACKED_TAPS];
    uint32_t offsets[EQ_MAX_PACKED_TAPS]; /* from the window's corner */
    uint32_t taps;
    bool is_3x3; /* whether the window is 3 x 3, with its columns side by side */
} eq_taps;

/* A row of windows over padded input. */
typedef struct {
    const uint32_t *corner;
    uint32_t stride;
    uint32_t *codes; /* they may replace the corners, which no later window reads */
    uint32_t spacing;
    uint32_t pixels;
} eq_window_row;

void eq_sum_window(const eq_taps *taps, const uint32_t *corner, uint32_t *lanes);
void eq_threshold_windows(const eq_taps *taps, const eq_window_row *row);

#endif
