/* What the float kernels share. They are plain, and are there to show what quantizing gains.
 *
 * Built with -ffp-contract=off, every operation rounds as in the reference. A float is stored and
 * moved as its bits, so the kernels that only move or compare elements serve floats too. */
#ifndef EQ_FLOATS_H
#define EQ_FLOATS_H

#include "eq_kernel.h"

typedef union {
    int32_t bits;
    float value;
} eq_float;

EQ_INLINE float eq_float_of(int32_t bits)
{
    eq_float both;
    both.bits = bits;
    return both.value;
}

EQ_INLINE int32_t eq_bits_of(float value)
{
    eq_float both;
    both.value = value;
    return both.bits;
}

/* Compares floats by their bits, which needs no library on a core without an FPU. */
EQ_INLINE bool eq_float_is_less(float a, float b)
{
    return eq_float_order(eq_bits_of(a)) < eq_float_order(eq_bits_of(b));
}

EQ_INLINE float eq_larger_float(float a, float b)
{
    return eq_float_is_less(a, b) ? b : a;
}

/* Keeps a value within plus or minus `limit`. */
EQ_INLINE float eq_clamp_float(float value, float limit)
{
    return -eq_larger_float(-eq_larger_float(value, -limit), -limit);
}

/* Whatever is too large for an int32_t, NaN included, comes out as plus or minus 2^30. */
EQ_INLINE int32_t eq_floor_of(float value)
{
    value = eq_clamp_float(value, 0x1p30f);
    const int32_t whole = (int32_t)value;
    return whole - eq_float_is_less(value + 0.0f, (float)whole);
}

#endif
