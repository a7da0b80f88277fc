/* Bilinear resizing and uneven average pooling of integers, with a finish. */
#include "resample.h"

#include "eq_finish.h"

static EQ_COLD bool check(const eq_call *call)
{
    const eq_resample_params *params = call->params;
    const eq_finish *finish = &params->finish;
    return eq_taps_are_valid(call, &params->taps) && eq_finish_is_valid(finish, &call->out) &&
           !eq_is_pooled(finish) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(finish, call->out.channels), 0);
}

/* Computes and stores up to 16 channels of one pixel, from `c` on. */
static void put_channels(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const eq_resample_params *params = call->params;
    const eq_tap_counts *taps = &params->taps;
    const eq_tap *rows = eq_row_taps(call, taps, y), *columns = eq_column_taps(call, taps, x);
    const uint32_t count = eq_min(call->out.channels - c, EQ_QWORD_CODES);
    int32_t sums[EQ_QWORD_CODES], values[EQ_QWORD_CODES];
    for (uint32_t i = 0; i < count; i++) {
        ((volatile int32_t *)sums)[i] = 0; /* so that no compiler calls memset() here */
    }
    for (const eq_tap *row = rows; row != rows + taps->rows; row++) {
        for (const eq_tap *column = columns; column != columns + taps->columns; column++) {
            const uint32_t weight = (uint32_t)row->weight * (uint32_t)column->weight;
            if (weight) {
                eq_get_many(call->in, eq_tap_index(call->in, row, column, c), values, count);
                for (uint32_t i = 0; i < count; i++) {
                    sums[i] = (int32_t)((uint32_t)sums[i] + weight * (uint32_t)values[i]);
                }
            }
        }
    }
    eq_finish_put(&params->finish, &call->out, eq_index(&call->out, y, x, 0), c, sums, count);
}

static eq_status run(const eq_call *call)
{
    for (uint32_t y = 0; y < call->out.height; y++) {
        for (uint32_t x = 0; x < call->out.width; x++) {
            for (uint32_t c = 0; c < call->out.channels; c += EQ_QWORD_CODES) {
                put_channels(call, y, x, c);
            }
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_resample = {1, 1, sizeof(eq_resample_params), EQ_VIEWS, check, run};
