/* What the two resampling kernels share. An output pixel is the sum, over the taps of its row and
 * those of its column, of the two weights times the input pixel at the two places. */
#ifndef EQ_RESAMPLE_H
#define EQ_RESAMPLE_H

#include "eq_kernel.h"

EQ_INLINE const eq_tap *eq_row_taps(const eq_call *call, const eq_tap_counts *taps, uint32_t y)
{
    return (const eq_tap *)call->weights + y * taps->rows;
}

EQ_INLINE const eq_tap *eq_column_taps(const eq_call *call, const eq_tap_counts *taps, uint32_t x)
{
    return eq_row_taps(call, taps, call->out.height) + x * taps->columns;
}

EQ_INLINE bool eq_taps_are_valid(const eq_call *call, const eq_tap_counts *taps)
{
    const eq_view *in = call->in, *out = &call->out;
    const uint64_t count = (uint64_t)out->height * taps->rows + (uint64_t)out->width * taps->columns;
    return in->channels == out->channels && taps->rows <= EQ_MAX_DIM &&
           taps->columns <= EQ_MAX_DIM && eq_weights_are(call, count * sizeof(eq_tap));
}

/* A place beyond the map counts as its last, so no table can lead outside the tensor. */
EQ_INLINE uint32_t eq_tap_index(const eq_view *in, const eq_tap *row, const eq_tap *column,
                                uint32_t c)
{
    return eq_index(in, eq_min(row->place, in->height - 1), eq_min(column->place, in->width - 1), c);
}

#endif
