/* Bilinear resizing and uneven average pooling of floats. */
#include "floats.h"
#include "resample.h"

static EQ_COLD bool check(const eq_call *call)
{
    return eq_taps_are_valid(call, call->params) && eq_sizes_are(call, sizeof(eq_tap_counts), 0);
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const eq_tap_counts *taps = call->params;
    const eq_tap *rows = eq_row_taps(call, taps, y), *columns = eq_column_taps(call, taps, x);
    float sum = 0.0f;
    for (const eq_tap *row = rows; row != rows + taps->rows; row++) {
        for (const eq_tap *column = columns; column != columns + taps->columns; column++) {
            const float value = eq_float_of(eq_get(call->in, eq_tap_index(call->in, row, column, c)));
            sum += eq_float_of(row->weight) * eq_float_of(column->weight) * value;
        }
    }
    return eq_bits_of(sum);
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_resample_float = {1, 1, sizeof(eq_tap_counts), EQ_VIEWS, check, run};
