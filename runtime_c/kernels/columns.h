/* The input of a convolution that multiplies, gathered as columns of 16-bit codes.
 *
 * A column is [ky][channel], and has an even length. A pixel's patch is then just its columns, and
 * neighbours share them where their windows overlap. */
#ifndef EQ_COLUMNS_H
#define EQ_COLUMNS_H

#include "eq_kernel.h"

typedef struct {
    const eq_window *window;
    const eq_view *in;
    uint32_t pad_code;
    uint32_t inputs;         /* the channels of a group */
    uint32_t column, length; /* the codes of a column, and of a patch */
    uint32_t pitch;          /* the codes from one patch to the next */
    bool are_shared;
} eq_columns;

/* Fills in what follows from the first four members. */
EQ_INLINE void eq_measure_columns(eq_columns *columns)
{
    const eq_window *window = columns->window;
    columns->column = 2 * eq_ceil_div(window->height * columns->inputs, 2);
    columns->length = window->width * columns->column;
    columns->are_shared = window->dilation_x == 1 && window->stride_x <= window->width;
    columns->pitch = columns->are_shared ? window->stride_x * columns->column : columns->length;
}

/* The codes under so many pixels of a row. */
EQ_INLINE uint64_t eq_columns_size(const eq_columns *columns, uint32_t pixels)
{
    return (uint64_t)(pixels - 1) * columns->pitch + columns->length;
}

/* Zeroes what the odd columns under `pixels` pixels leave over. A weight of one bit is never 0. */
void eq_clear_odd_columns(const eq_columns *columns, uint32_t pixels, int16_t *codes);

/* Gathers for `pixels` output pixels from (y, x) on, and for the group that starts at `channel`.
 * What an odd column leaves over is not written. */
void eq_gather_columns(const eq_columns *columns, uint32_t y, uint32_t x, uint32_t channel,
                       uint32_t pixels, int16_t *codes);

#endif
