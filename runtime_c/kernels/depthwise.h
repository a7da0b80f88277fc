/* What the depthwise kernels share. Each takes a few channels at a time, and first gathers their
 * padded input for `rows` rows of the output, so that a tap is a fixed offset from its window. */
#ifndef EQ_DEPTHWISE_H
#define EQ_DEPTHWISE_H

#include "eq_finish.h"
#include "eq_kernel.h"

EQ_INLINE uint32_t eq_padded_width(const eq_call *call)
{
    const eq_depthwise_params *params = call->params;
    return (eq_sums_width(&params->finish, &call->out) - 1) * params->window.stride_x +
           eq_window_columns(&params->window);
}

EQ_INLINE uint32_t eq_padded_rows(const eq_window *window, uint32_t rows)
{
    return (rows - 1) * window->stride_y + eq_window_rows(window);
}

/* `tap_bytes` and `pixel_bytes` are the kernel's scratch for each of those. */
bool eq_depthwise_check(const eq_call *call, uint32_t tap_bytes, uint32_t pixel_bytes);

#endif
