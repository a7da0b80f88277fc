/* Convolution and dense layers with the output channels in the lanes of a vector, for processors
 * that can shuffle bytes: x86-64 with AVX2, and 64-bit Arm.
 *
 * With 2-bit codes and 1-bit weights, a vector register is a table. A byte of the input is four
 * codes, and picks one of 256 fixed tables. Four weight bits select one of its 16 entries, so one
 * shuffle and one add do four MACs in every byte lane. An entry adds up each code under a weight of
 * +1, and 3 less each code under -1. That is the dot product plus 3 for each -1, which is never
 * negative, and the channel's bias takes the threes off again. An entry is at most 12, so a byte
 * lane holds a run of 21. The planner proves that a whole sum fits 16 bits.
 *
 * Any other layer is multiplied: two 16-bit codes by two 16-bit weights in every 32-bit lane.
 *
 * Either way the input of a band of output rows is first copied, with its padding, as 16-bit
 * "operands": codes, or the places of tables. A "term" takes one table or two codes from each pixel
 * of a tile, at the same offset from its window's corner, and serves a "block" of 32 channels. */
#ifndef EQ_CONV_LANES_H
#define EQ_CONV_LANES_H

#include "eq_finish.h"
#include "eq_kernel.h"

enum {
    EQ_BYTE_CODES = 4,
    EQ_SHUFFLE_ENTRIES = 16,
    EQ_SHUFFLE_RUN = 21,
    EQ_LANES_PIXELS = 4, /* the pixels of a tile */
    EQ_LANES_BLOCKS = 2,
    EQ_BLOCK_BYTES = EQ_BLOCK_CHANNELS / EQ_BYTE_CODES /* the size of a block's codes */
};

/* A block's sums, biases, thresholds and 16-bit weights have channel 4b + i in place [i][b]. So the
 * four codes of an output byte are in one lane. */
typedef int32_t eq_block[EQ_BYTE_CODES][EQ_BLOCK_BYTES];

#if EQ_SHUFFLES
#define EQ_ON_VECTORS __attribute__((aligned(32))) /* so that none spans two cache lines */
#else
#define EQ_ON_VECTORS
#endif

typedef struct {
    const uint16_t *corners[EQ_LANES_PIXELS]; /* all are valid, however many `pixels` there are */
    uint32_t pixels, blocks;
    const uint32_t *offsets; /* in operands, for each term */
    uint32_t terms;
    const uint8_t *tables;
    const uint8_t *weights; /* the first block's weights */
    uint32_t block_bytes;
    eq_block sums[EQ_LANES_BLOCKS][EQ_LANES_PIXELS] EQ_ON_VECTORS;
} eq_lanes_tile;

/* A block's weights are its biases, and for each term a byte of four signs for each channel. */
void eq_lanes_shuffle(eq_lanes_tile *tile);

/* A block's weights are two int16_t for each term and place. */
void eq_lanes_multiply(eq_lanes_tile *tile);

/* Each pixel's two qwords of codes, from one block's sums and its three thresholds. */
void eq_lanes_threshold(const eq_lanes_tile *tile, uint32_t block, const eq_block *thresholds,
                        uint32_t codes[EQ_LANES_PIXELS][2]);

/* The input as operands. */
typedef struct {
    const eq_conv_lanes_params *params;
    const eq_view *in;
    uint32_t depth;   /* the operands of a pixel */
    uint32_t columns; /* the band's width, with the padding */
    uint16_t *operands;
} eq_band;

/* Copies `rows` input rows, from the top of the windows of output row `y`. One more operand follows
 * them, since a last term may have a single code. */
void eq_band_fill(const eq_band *band, uint32_t y, uint32_t rows);

/* Writes the 256 tables. */
void eq_lanes_make_tables(uint32_t *tables);

#endif
