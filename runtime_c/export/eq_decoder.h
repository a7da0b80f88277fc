/* Turns an exported model's output into the source graph's, one element at a time.
 *
 * Each node after the last integers is a stage, which asks the stage before it for the elements
 * that it needs. So no stage has a buffer, however much larger than the result it is. */
#ifndef EQ_DECODER_H
#define EQ_DECODER_H

#include "eq_real.h"

typedef struct eq_decoder eq_decoder;

/* Element i of a node's result, in the source graph's order. */
typedef float eq_stage(eq_decoder *decoder, uint32_t i);

struct eq_decoder {
    const uint8_t *output;
    eq_stage *summed; /* the line of the last softmax, which its other elements use again */
    uint32_t first;
    float top, total;
};

void eq_decoder_start(eq_decoder *decoder, const void *output);

/* The element that starts `offset` bytes into an output, on any boundary. */
uint8_t eq_output_uint8_t(const void *output, uint32_t offset);
int32_t eq_output_int32_t(const void *output, uint32_t offset);
float eq_output_float(const void *output, uint32_t offset);

/* These work along an axis of `length` elements that lie `stride` apart. */
float eq_softmax(eq_decoder *decoder, eq_stage *before, uint32_t i, uint32_t length,
                 uint32_t stride, bool is_log);

enum {
    EQ_RANK_SMALLEST = 1,  /* rank the smallest first, and not the largest */
    EQ_RANK_LAST_WINS = 2, /* the last of equal elements ranks first */
    EQ_RANK_VALUES = 4     /* give the values, and not their places */
};

/* Element i of the `count` best along the axis: ArgMax and TopK. */
float eq_rank(eq_decoder *decoder, eq_stage *before, uint32_t i, uint32_t length, uint32_t stride,
              uint32_t count, uint32_t flags);

#endif
