/* The activation functions beyond those of the map_float kernel. They need no maths library. */
#ifndef EQ_CURVES_H
#define EQ_CURVES_H

#include "eq_params.h"

/* `kind` is EQ_FUNCTION_HARD_SWISH or a later one. */
float eq_curve(int32_t kind, float x);

#endif
