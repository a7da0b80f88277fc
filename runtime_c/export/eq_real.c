#include "eq_real.h"

/* ln 2 in two parts. The first has so few bits that its product with an exponent is exact. */
#define LN2_HIGH 0.693359375f
#define LN2_LOW (-2.12194440e-4f)

typedef union {
    float value;
    uint32_t bits;
} float_bits;

static float magnitude_of(float x) { return x < 0 ? -x : x; }

/* The floor of a value from 0 to 2^31. */
static float floor_of(float x) { return (float)(int32_t)x; }

static float ceiling_of(float x) { return floor_of(x) < x ? floor_of(x) + 1 : floor_of(x); }

static float round_magnitude(float x, uint32_t rounding, bool is_negative)
{
    switch (rounding) {
    case EQ_ROUND_HALF_EVEN: {
        const float rest = x - floor_of(x);
        return rest > 0.5f || (rest >= 0.5f && (int32_t)x % 2) ? floor_of(x) + 1 : floor_of(x);
    }
    case EQ_ROUND_HALF_UP:
        return floor_of(x + 0.5f);
    case EQ_ROUND_HALF_DOWN:
        return x > 0.5f ? ceiling_of(x - 0.5f) : 0;
    case EQ_ROUND_FLOOR:
        return is_negative ? ceiling_of(x) : floor_of(x);
    case EQ_ROUND_CEIL:
        return is_negative ? floor_of(x) : ceiling_of(x);
    case EQ_ROUND_UP:
        return ceiling_of(x);
    default:
        return floor_of(x);
    }
}

float eq_real_round(float x, uint32_t rounding)
{
    if (!(magnitude_of(x) < 0x1p23f)) {
        return x; /* whole already, or NaN */
    }
    const float rounded = round_magnitude(magnitude_of(x), rounding, x < 0);
    return x < 0 ? -rounded : rounded;
}

float eq_real_clamp(float x, float low, float high)
{
    return x > high ? high : x > low ? x : low;
}

float eq_real_staircase(float x, const float *edges, uint32_t count)
{
    uint32_t reached = 0;
    while (count--) {
        reached += x >= *edges++;
    }
    return (float)reached;
}

static float power_of_two(int32_t exponent)
{
    float_bits power;
    power.bits = (uint32_t)(exponent + 127) << 23;
    return power.value;
}

/* e^x - 1 by its series, for an x within a half of zero. */
static float exp_less_one(float x)
{
    float series = 0;
    for (int32_t term = 8; term; term--) {
        series = (series + 1) * x / (float)term;
    }
    return series;
}

/* e^x is 2^n x e^rest. The power comes in two halves, so that it may underflow or overflow. */
float eq_real_exp(float x)
{
    x = eq_real_clamp(x, -110, 90);
    const float n = eq_real_round(x * 1.44269504f, EQ_ROUND_HALF_UP);
    const int32_t half = (int32_t)n / 2;
    const float rest = x - n * LN2_HIGH - n * LN2_LOW;
    return (1 + exp_less_one(rest)) * power_of_two(half) * power_of_two((int32_t)n - half);
}

/* A positive, normal x is 2^n x m with m near 1, and ln m is 2 artanh((m - 1) / (m + 1)). */
float eq_real_log(float x)
{
    const uint32_t root_of_a_half = 0x3F3504F3;
    float_bits m;
    m.value = x;
    const uint32_t biased = (m.bits + (0x3F800000 - root_of_a_half)) >> 23;
    m.bits -= (biased - 127) << 23;
    const float n = (float)biased - 127, ratio = (m.value - 1) / (m.value + 1);
    float series = 0;
    for (int32_t term = 9; term > 0; term -= 2) {
        series = series * ratio * ratio + 2 / (float)term;
    }
    return n * LN2_HIGH + (n * LN2_LOW + series * ratio);
}

float eq_real_sigmoid(float x)
{
    const float small = eq_real_exp(-magnitude_of(x));
    return (x < 0 ? small : 1) / (1 + small);
}

float eq_real_tanh(float x)
{
    const float power = -2 * magnitude_of(x);
    const float less_one = power > -0.5f ? exp_less_one(power) : eq_real_exp(power) - 1;
    return (x < 0 ? less_one : -less_one) / (2 + less_one);
}
