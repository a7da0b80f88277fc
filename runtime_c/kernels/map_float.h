/* What the curve_float kernel takes from map_float. */
#ifndef EQ_MAP_FLOAT_H
#define EQ_MAP_FLOAT_H

#include "floats.h"

bool eq_map_float_check(const eq_call *call);

/* One element of the output. `curve` computes the functions after EQ_FUNCTION_TANH, or is NULL. */
int32_t eq_map_float_element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c,
                             float (*curve)(int32_t kind, float x));

#endif
