/* edgeq/reference/floats.py has the same operations in the same order. */
#include "eq_curves.h"

#include "kernels/floats.h"

static float magnitude_of(float x) { return eq_float_of(eq_bits_of(x) & INT32_MAX); }

/* e^x is 2^n x e^rest. ln 2 comes in two parts, and n times the first is exact. */
static float exp_of(float x)
{
    x = eq_larger_float(eq_clamp_float(x, 88.0f), -80.0f);
    const int32_t n = eq_floor_of(x * 1.44269504f + 0.5f);
    const float rest = x - (float)n * 0.693359375f + (float)n * 2.12194440e-4f;
    float series = 1.0f;
    for (int32_t term = 7; term; term--) {
        series = series * rest / (float)term + 1.0f;
    }
    return series * eq_float_of((n + 127) << 23);
}

static float logistic(float x) { return 1.0f / (1.0f + exp_of(-eq_clamp_float(x, 64.0f))); }

/* ln(1 + t) is 2 artanh(t / (2 + t)), and t is at most 1 here. */
static float softplus(float x)
{
    static const float factors[] = {2.0f / 13, 2.0f / 11, 2.0f / 9, 2.0f / 7,
                                    2.0f / 5,  2.0f / 3,  2.0f};
    const float t = exp_of(-eq_clamp_float(magnitude_of(x), 32.0f)), ratio = t / (2.0f + t);
    float series = 0.0f;
    for (uint32_t i = 0; i < sizeof factors / sizeof *factors; i++) {
        series = series * ratio * ratio + factors[i];
    }
    return eq_larger_float(x, 0.0f) + series * ratio;
}

/* Formula 7.1.26 of Abramowitz and Stegun's handbook, which is within 1.5e-7. */
static float erf_of(float x)
{
    static const float factors[] = {1.061405429f, -1.453152027f, 1.421413741f, -0.284496736f,
                                    0.254829592f};
    const float size = eq_clamp_float(magnitude_of(x), 6.0f), t = 1.0f / (1.0f + 0.3275911f * size);
    float series = 0.0f;
    for (uint32_t i = 0; i < sizeof factors / sizeof *factors; i++) {
        series = (series + factors[i]) * t;
    }
    const float result = 1.0f - series * exp_of(-(size * size));
    return eq_bits_of(x) < 0 ? -result : result;
}

float eq_curve(int32_t kind, float x)
{
    switch (kind) {
    case EQ_FUNCTION_HARD_SWISH:
        return x * (eq_clamp_float(x, 3.0f) / 6.0f + 0.5f);
    case EQ_FUNCTION_SILU:
        return x * logistic(x);
    case EQ_FUNCTION_GELU:
        return x * (0.5f + 0.5f * erf_of(x * 0.707106781f));
    case EQ_FUNCTION_GELU_TANH:
        return x * logistic(1.59576912f * (x + 0.044715f * x * x * x));
    case EQ_FUNCTION_MISH:
        return x * (2.0f * logistic(2.0f * softplus(x)) - 1.0f);
    case EQ_FUNCTION_ELU:
        return eq_bits_of(x) < 0 ? exp_of(x) - 1.0f : x;
    case EQ_FUNCTION_SOFTPLUS:
        return softplus(x);
    case EQ_FUNCTION_ERF:
        return erf_of(x);
    case EQ_FUNCTION_EXP:
        return exp_of(x);
    default:
        return x * x;
    }
}
