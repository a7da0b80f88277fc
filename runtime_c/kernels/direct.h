/* What the direct kernels share: both operands are widened to 16 bits, and multiplied in pairs. */
#ifndef EQ_DIRECT_H
#define EQ_DIRECT_H

#include "eq_finish.h"

EQ_INLINE bool eq_weight_bits_are_valid(uint32_t bits)
{
    return bits == 1 || bits == 2 || bits == 4 || bits == 8 || bits == 16;
}

/* Widens `count` weights, from number `first` onward. */
void eq_widen_weights(const void *weights, uint32_t bits, uint32_t first, uint32_t count,
                      int16_t *wide);

/* Widens `count` codes that lie `stride` apart to places that lie `spacing` apart. */
void eq_widen_codes(const eq_view *in, uint32_t index, uint32_t stride, uint32_t count,
                    int16_t *wide, uint32_t spacing);

/* The products of the low halves of two words, and of their high halves. Codes are not negative. */
EQ_INLINE uint32_t eq_low_product(uint32_t codes, uint32_t weights)
{
    return (uint32_t)((int32_t)(codes & 0xFFFF) * (int16_t)weights);
}

EQ_INLINE uint32_t eq_high_product(uint32_t codes, uint32_t weights)
{
    return (uint32_t)((int32_t)(codes >> 16) * ((int32_t)weights >> 16));
}

EQ_INLINE uint32_t eq_dot_pair(uint32_t codes, uint32_t weights)
{
    return eq_low_product(codes, weights) + eq_high_product(codes, weights);
}

/* Bytes 1 and 3 of a word, as its halves; the low halves of two words; and their high halves. */
#if EQ_ARM_DSP
#define EQ_ONE_INSTRUCTION(text, portable) __asm__(text : "=r"(a) : "r"(a), "r"(b))
#else
#define EQ_ONE_INSTRUCTION(text, portable) a = (portable)
#endif

EQ_INLINE uint32_t eq_odd_bytes(uint32_t b)
{
    uint32_t a = b;
    EQ_ONE_INSTRUCTION("uxtb16 %0, %2, ror #8", b >> 8 & EQ_EVEN_BYTES);
    return a;
}

EQ_INLINE uint32_t eq_low_halves(uint32_t a, uint32_t b)
{
    EQ_ONE_INSTRUCTION("pkhbt %0, %1, %2, lsl #16", (a & 0xFFFF) | b << 16);
    return a;
}

EQ_INLINE uint32_t eq_high_halves(uint32_t a, uint32_t b)
{
    EQ_ONE_INSTRUCTION("pkhtb %0, %2, %1, asr #16", a >> 16 | (b & 0xFFFF0000u));
    return a;
}

/* The dot products of three patches, `pitch` codes apart, with the weights of each two channels. */
typedef struct {
    const int16_t *patches;
    uint32_t pitch;         /* even */
    const int16_t *weights; /* [two channels][pair of taps][channel][tap] */
    uint32_t pairs;         /* the pairs of taps in a patch */
    int32_t *sums, *end;    /* [channel][patch] */
} eq_tile;

void eq_multiply_tile(const eq_tile *tile);

/* Finds the codes of a tile's first `count` channels, from records of EQ_FINISH_CODES. */
void eq_threshold_tile(const int32_t *sums, const int32_t *records, uint32_t count,
                       uint32_t codes[EQ_TILE_PIXELS][EQ_BATCH_QWORDS]);

#endif
