/* The edgeq runtime: executes a model image (.eqb).
 *
 * Freestanding C99 for little-endian cores. There is no heap, no mutable global and no libc: the
 * caller owns every byte, so calls that share no arena and no state may run at the same time. */
#ifndef EDGEQ_H
#define EDGEQ_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This number rises with every release that changes the runtime. */
enum { EQ_RUNTIME_VERSION = 2 };

typedef enum {
    EQ_OK = 0,
    EQ_ERR_ARGUMENT = 1,    /* a null pointer, a model that is not open, or no such step */
    EQ_ERR_ALIGNMENT = 2,   /* the image, the arena or the state is not on a 4-byte boundary */
    EQ_ERR_MAGIC = 3,       /* not a model image */
    EQ_ERR_VERSION = 4,     /* an image format that this runtime does not read */
    EQ_ERR_TRUNCATED = 5,   /* the image is longer than the bytes given */
    EQ_ERR_CRC = 6,         /* the image is damaged */
    EQ_ERR_KERNEL = 7,      /* the image needs a kernel that this runtime was built without */
    EQ_ERR_MALFORMED = 8,   /* the image's tables contradict each other */
    EQ_ERR_ARENA = 9,       /* the arena is smaller than eq_arena_bytes() */
    EQ_ERR_INPUT_RANGE = 10, /* an input value is outside the input quantizer's range */
    EQ_ERR_SHAPE = 11,       /* no plan of the image takes this shape, or a batch of this size */
    EQ_ERR_STATE = 12        /* the model has state, and eq_reset() was not given room for it */
} eq_status;

/* A checked image, and the input shape that is selected. It points into the image, which must stay
 * in place and unchanged. Its fields are the runtime's own. */
typedef struct {
    const void *image;
    const void *kernels;
    uint32_t plan;
    uint32_t rows_short, columns_short; /* how far the shape is below the plan's largest */
    void *state;
} eq_model;

/* Checks an image and opens it. `bytes` may exceed the image's length, as a flash slot does. */
eq_status eq_open(eq_model *model, const void *image, size_t bytes);

/* Selects another of the input shapes that the image was built for. At first the largest is
 * selected. A 1-D input has a height of 1. After an error the earlier shape stays selected. */
eq_status eq_set_shape(eq_model *model, uint32_t height, uint32_t width);

/* These take an open model. The arena serves all its shapes; the rest are for the selected one. */
size_t eq_arena_bytes(const eq_model *model);
size_t eq_input_bytes(const eq_model *model);
size_t eq_output_bytes(const eq_model *model);
uint32_t eq_step_count(const eq_model *model);

/* The sides of the last output, at the selected shape. */
void eq_output_shape(const eq_model *model, uint32_t *height, uint32_t *width);

/* The size of what an open model remembers from one run to the next. It is 0 for most models. */
size_t eq_state_bytes(const eq_model *model);

/* Gives a model the memory for its state, and fills it with the initial state. A model with state
 * needs this before its first run, and again to start another stream. The memory lies apart from
 * the arena, on a 4-byte boundary, and must stay in place. For several streams at once, reset a
 * copy of the eq_model for each. For a model without state, this does nothing. */
eq_status eq_reset(eq_model *model, void *state, size_t state_bytes);

/* Runs one sample.
 *
 * `input` holds the input quantizer's own integers, channels last: 8 bits each, or 16 for a wider
 * quantizer, signed where it is; floats where there is none. `output` receives the outputs one
 * after another, each channels last: uint8_t codes where it ends in a quantizer of up to 8 bits,
 * floats where it is computed in float, int32_t otherwise. Neither needs any alignment. They may be
 * the same buffer, since only the first step reads one and only the last steps write the other.
 * The arena needs no initial contents, and keeps nothing between runs. */
eq_status eq_run(const eq_model *model, const void *input, void *output, void *arena,
                 size_t arena_bytes);

/* Runs `count` samples that lie one after another, as do their outputs, in separate buffers. The
 * count is from 1 to the batch size that the selected shape was built with. */
eq_status eq_run_batch(const eq_model *model, uint32_t count, const void *inputs, void *outputs,
                       void *arena, size_t arena_bytes);

/* Runs one step. Steps 0 to eq_step_count() - 1, in order and on one arena, equal eq_run(). */
eq_status eq_run_step(const eq_model *model, uint32_t step, const void *input, void *output,
                      void *arena, size_t arena_bytes);

/* The newest version of the image that this runtime reads. It reads all the earlier ones too. */
uint32_t eq_image_version(void);

/* Whether this runtime has a kernel, by its number in eq_params.h. */
int eq_has_kernel(uint32_t number);

/* The answers of eq_has_kernel() for the first 32 numbers: bit N is for kernel N. */
uint32_t eq_kernels(void);

#ifdef __cplusplus
}
#endif

#endif
