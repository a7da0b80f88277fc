/* What a kernel is, and the checks that kernels share. */
#ifndef EQ_KERNEL_H
#define EQ_KERNEL_H

#include "edgeq.h"
#include "eq_view.h"

typedef struct {
    const eq_step *step;
    eq_view in[EQ_MAX_INPUTS];
    eq_view out;
    const void *params;
    const void *weights;
    void *scratch;
    const uint8_t *input; /* the caller's buffers */
    uint8_t *output;
    uint32_t input_bytes, output_bytes; /* their sizes, which only `check` is given */
    /* The rest is set only for an image of version 2. */
    const eq_model *model;
    uint8_t *arena;
    uint32_t repeat, repeats; /* within the loop that holds the step; both are 0 outside one */
} eq_call;

/* The operands that a kernel takes. The loader refuses any others. */
enum {
    EQ_VIEWS = 0,      /* whole words of tensors in version 1's layouts, given as `in` and `out` */
    EQ_ANY_LAYOUT = 1, /* any layout, so `check` must refuse those that `run` does not know */
    EQ_ANY_PART = 2,   /* any part of a tensor, found by eq_part_of(); `in` and `out` are unset */
    EQ_HANDS_OVER = 4  /* an output that is a sink: each result goes to it once */
};

/* `check` runs once, when the image is opened, with no arena. If it passes, `run` stays inside its
 * tensors, its parameters, its weights and its scratch, whatever they contain. */
typedef struct {
    uint16_t min_inputs, max_inputs;
    uint16_t params_bytes; /* the fixed part, which `check` may read at once */
    uint16_t takes;        /* EQ_VIEWS, or the flags after it */
    bool (*check)(const eq_call *call);
    eq_status (*run)(const eq_call *call);
} eq_kernel;

/* Every kernel, by its names in eq_params.h and in its own file. */
#define EQ_EACH_KERNEL(DO) \
    DO(INPUT, input) \
    DO(OUTPUT, output) \
    DO(CONV_TABLE, conv_table) \
    DO(CONV_DIRECT, conv_direct) \
    DO(DENSE_SLICED, dense_sliced) \
    DO(CONV_SLICED, conv_sliced) \
    DO(DENSE_DIRECT, dense_direct) \
    DO(POOL_PACKED, pool_packed) \
    DO(POOL_DIRECT, pool_direct) \
    DO(THRESHOLD, threshold) \
    DO(AFFINE, affine) \
    DO(POOL_SUM, pool_sum) \
    DO(GATHER, gather) \
    DO(CONV_FLOAT, conv_float) \
    DO(POOL_FLOAT, pool_float) \
    DO(MAP_FLOAT, map_float) \
    DO(LOOKUP, lookup) \
    DO(MEAN, mean) \
    DO(DEPTHWISE_PACKED, depthwise_packed) \
    DO(DEPTHWISE_DIRECT, depthwise_direct) \
    DO(CONV_LANES, conv_lanes) \
    DO(CONV_WIDE_LANES, conv_wide_lanes) \
    DO(CONV_CHAINED, conv_chained) \
    DO(CONV_MONO, conv_mono) \
    DO(CONV_SUBSETS, conv_subsets) \
    DO(DENSE_NARROW, dense_narrow) \
    DO(COPY, copy) \
    DO(LOOP, loop) \
    DO(ADD, add) \
    DO(AVERAGE, average) \
    DO(MOVE, move) \
    DO(INPUT_ROWS, input_rows) \
    DO(CONSTANT, constant) \
    DO(PAIRWISE, pairwise) \
    DO(PAIRWISE_FLOAT, pairwise_float) \
    DO(RESAMPLE, resample) \
    DO(RESAMPLE_FLOAT, resample_float) \
    DO(CURVE_FLOAT, curve_float) \
    DO(LOOKUP_SHARED, lookup_shared) \
    DO(SPECTROGRAM, spectrogram) \
    DO(SOFTMAX_FLOAT, softmax_float)

#define EQ_DECLARE_KERNEL(NAME, name) extern const eq_kernel eq_kernel_##name;
EQ_EACH_KERNEL(EQ_DECLARE_KERNEL)

/* Stored sizes must match exactly, so the planner and a kernel cannot drift apart unnoticed.
 * Scratch may have been sized for a larger input. */
EQ_INLINE bool eq_sizes_are(const eq_call *call, uint64_t params_bytes, uint64_t scratch_bytes)
{
    return call->step->params_bytes == (params_bytes + 3) / 4 * 4 &&
           call->step->scratch_bytes >= scratch_bytes;
}

EQ_INLINE bool eq_weights_are(const eq_call *call, uint64_t bytes)
{
    return call->step->weights_bytes == (bytes + 3) / 4 * 4;
}

EQ_INLINE bool eq_inputs_match_output(const eq_call *call)
{
    const eq_view *out = &call->out;
    for (const eq_view *in = call->in; in != call->in + call->step->input_count; in++) {
        if (in->height != out->height || in->width != out->width || in->channels != out->channels) {
            return false;
        }
    }
    return true;
}

EQ_INLINE bool eq_groups_are_valid(const eq_call *call, uint32_t groups)
{
    return groups && call->in->channels % groups == 0 && call->out.channels % groups == 0;
}

bool eq_window_is_valid(const eq_window *window, uint32_t channels);

/* The rows and the columns that a window reaches over. */
EQ_INLINE uint32_t eq_window_rows(const eq_window *window)
{
    return (window->height - 1) * window->dilation_y + 1;
}

EQ_INLINE uint32_t eq_window_columns(const eq_window *window)
{
    return (window->width - 1) * window->dilation_x + 1;
}

/* Fills the output with what `element` gives for each place. A float goes as its bits. */
eq_status eq_each_element(const eq_call *call, int32_t (*element)(const eq_call *call, uint32_t y,
                                                                  uint32_t x, uint32_t c));

/* The part of a window's side that lies inside a map's side of `size`. */
typedef struct {
    uint32_t first, end; /* map coordinates; equal when nothing overlaps */
} eq_overlap;

EQ_INLINE eq_overlap eq_overlap_of(int32_t start, uint32_t length, uint32_t size)
{
    int32_t end = start + (int32_t)length;
    eq_overlap overlap;
    overlap.first = start < 0 ? 0 : eq_min((uint32_t)start, size);
    overlap.end = end < 0 ? 0 : eq_min((uint32_t)end, size);
    return overlap;
}

/* The map coordinates of the window's corner, for an output row or column. */
EQ_INLINE int32_t eq_window_top(const eq_window *window, uint32_t y)
{
    return (int32_t)(y * window->stride_y) - (int32_t)window->pad_top;
}

EQ_INLINE int32_t eq_window_left(const eq_window *window, uint32_t x)
{
    return (int32_t)(x * window->stride_x) - (int32_t)window->pad_left;
}

/* The part of the input under the window of output pixel (y, x). */
typedef struct {
    eq_overlap rows, columns;
} eq_area;

EQ_INLINE eq_area eq_area_of(const eq_window *window, const eq_view *in, uint32_t y, uint32_t x)
{
    eq_area area;
    area.rows = eq_overlap_of(eq_window_top(window, y), eq_window_rows(window), in->height);
    area.columns = eq_overlap_of(eq_window_left(window, x), eq_window_columns(window), in->width);
    return area;
}

#endif
