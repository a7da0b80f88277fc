/* map_float with more functions. It is a kernel of its own, so that few models link them. */
#include "eq_curves.h"
#include "map_float.h"

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    return eq_map_float_element(call, y, x, c, eq_curve);
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_curve_float = {
    1, EQ_MAX_INPUTS, sizeof(eq_map_float_params), EQ_VIEWS, eq_map_float_check, run};
