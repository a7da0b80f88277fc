/* The model image, and the one source of its constants: Python reads this file to write images.
 *
 * Every field is a little-endian 32-bit word. An image is a header, its plans, in version 2 an
 * eq_extension, each plan's tables, and then the steps' parameters and weights, which eq_params.h
 * describes. */
#ifndef EQ_FORMAT_H
#define EQ_FORMAT_H

#include "eq_params.h"

enum {
    EQ_IMAGE_MAGIC = 0x1A425145, /* "EQB\x1a" */
    EQ_IMAGE_VERSION = 2,        /* the newest */
    EQ_STATE_START = 0x40000000  /* version 2: from this offset on, tensors lie in the state */
};

typedef struct {
    uint32_t magic;
    uint32_t version;
    uint32_t bytes;
    uint32_t crc;           /* CRC-32 of everything after this field */
    uint32_t model_hash[2]; /* names the integer network, whichever kernels run it */
    uint32_t kernels;       /* version 1: bit N is set if kernel N is used; 2: how many are */
    uint32_t arena_bytes;   /* this and the next two are the most that any plan needs */
    uint32_t input_bytes;
    uint32_t output_bytes;
    uint32_t plan_count;
} eq_header;

/* The sizes of one side of the input that a plan takes: `most`, less any multiple of `stride`. */
typedef struct {
    uint32_t least;
    uint32_t most;
    uint32_t stride;
} eq_side;

/* The first plan is selected at first, at its largest shape. Its tables are its tensors, its steps
 * and, if it takes more than one shape, an eq_shrink for each tensor's height and for its width. */
typedef struct {
    eq_side height;
    eq_side width;
    uint32_t max_batch;
    uint32_t pixel_bytes;  /* in the caller's input */
    uint32_t output_bytes; /* at the largest shape; only the last output may shrink */
    uint32_t tensor_count;
    uint32_t step_count;
    uint32_t tables_offset; /* in the image */
} eq_plan;

/* Where the input's side is N short of its most, the tensor's is (N + phase) / divisor short. */
typedef struct {
    uint32_t divisor; /* 0 for a side that stays as it is */
    uint32_t phase;
} eq_shrink;

typedef struct {
    uint32_t layout;
    uint32_t height;
    uint32_t width;
    uint32_t channels;
    uint32_t offset; /* in the arena; or EQ_STATE_START, plus an offset in the state */
} eq_tensor;

/* In version 1, `inputs` are tensor numbers. In version 2, the first is the offset in the image of
 * the step's eq_operands, one for each input and then one for the output; the others are 0. */
typedef struct {
    uint32_t kernel;
    uint32_t input_count;
    uint32_t inputs[EQ_MAX_INPUTS];
    uint32_t output;                /* a tensor number; the output kernel repeats its input */
    uint32_t scratch_offset;        /* in the arena */
    uint32_t scratch_bytes;
    uint32_t params_offset; /* in the image */
    uint32_t params_bytes;
    uint32_t weights_offset; /* in the image */
    uint32_t weights_bytes;
} eq_step;

/* In version 2 this follows the plans. After it come the number of each kernel that the image
 * needs, and then the eq_fills. */
typedef struct {
    uint32_t state_bytes;
    uint32_t fill_count;
    uint32_t reserved[2]; /* 0 */
} eq_extension;

/* The initial contents of the next words of the state: a pattern, repeated as often as it takes.
 * The fills cover the state exactly. */
typedef struct {
    uint32_t words;
    uint32_t pattern_offset; /* in the image */
    uint32_t pattern_words;
} eq_fill;

/* The part of a tensor that a step reads or writes: neighbouring pixels, which the kernel sees as a
 * map of their own, and neighbouring channels of them. */
typedef struct {
    uint32_t tensor;
    uint32_t height; /* 0 for all of the tensor's pixels, and then the next three are 0 too */
    uint32_t width;
    uint32_t first_pixel; /* y x the tensor's width + x */
    uint32_t advance;     /* the pixels that it moves on at each repeat of a loop; 0 outside one */
    uint32_t channels;    /* 0 for all of the tensor's channels, and then the next is 0 too */
    uint32_t first_channel;
    uint32_t reserved; /* 0 */
} eq_operand;

#endif
