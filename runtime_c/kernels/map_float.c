/* Element-wise functions in float32: bias, batch norm, activations and sums of branches. It is also
 * the way from integers to floats, and back. */
#include "floats.h"

static uint32_t record_words(const eq_call *call)
{
    return call->step->input_count + ((const eq_map_float_params *)call->params)->functions;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_map_float_params *params = call->params;
    const uint64_t records = (uint64_t)record_words(call) * call->out.channels;
    return eq_inputs_match_output(call) && params->functions <= EQ_MAX_DIM &&
           eq_sizes_are(call, sizeof *params + 4 * (params->functions + records), 0);
}

/* Compares floats by their bits, which needs no library on a core without an FPU. */
static bool is_less(float a, float b)
{
    return eq_float_order(eq_bits_of(a)) < eq_float_order(eq_bits_of(b));
}

static float larger(float a, float b)
{
    return is_less(a, b) ? b : a;
}

static float clamp(float value, float limit)
{
    return -larger(-larger(value, -limit), -limit);
}

/* Whatever is too large for an int32_t, NaN included, comes out as plus or minus 2^30. */
static int32_t floor_of(float value)
{
    value = clamp(value, 0x1p30f);
    const int32_t whole = (int32_t)value;
    return whole - is_less(value + 0.0f, (float)whole);
}

/* e^-x is 2^n x 2^f with f within a half of zero, where six terms of the series are enough. */
static float sigmoid(float x)
{
    const float power = clamp(x, 64.0f) * -1.44269504f;
    const int32_t n = floor_of(power + 0.5f);
    const float f = (power - (float)n) * 0.693147181f;
    float series = 1.0f;
    for (int32_t term = 6; term; term--) {
        series = series * f / (float)term + 1.0f;
    }
    return 1.0f / (1.0f + series * eq_float_of((n + 127) << 23));
}

static float apply(int32_t kind, float value, int32_t operand_bits)
{
    const float operand = eq_float_of(operand_bits);
    switch (kind) {
    case EQ_FUNCTION_ADD:
        return value + operand;
    case EQ_FUNCTION_MUL:
        return value * operand;
    case EQ_FUNCTION_DIV:
        return value / operand;
    case EQ_FUNCTION_MAX:
        return larger(value, operand);
    case EQ_FUNCTION_MIN:
        return -larger(-value, -operand);
    case EQ_FUNCTION_LEAKY:
        return eq_bits_of(value) < 0 ? value * operand : value;
    case EQ_FUNCTION_SIGMOID:
        return operand_bits ? sigmoid(value) : value;
    default:
        return operand_bits ? 2.0f * sigmoid(2.0f * value) - 1.0f : value;
    }
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const eq_map_float_params *params = call->params;
    const int32_t *kinds = (const int32_t *)(params + 1);
    const int32_t *record = kinds + params->functions + c * record_words(call);
    float value = 0;
    for (const eq_view *in = call->in; in != call->in + call->step->input_count; in++) {
        const int32_t stored = eq_get(in, eq_index(in, y, x, c));
        value += eq_float_of(*record++) *
                 (in->layout == EQ_LAYOUT_FLOATS ? eq_float_of(stored) : (float)stored);
    }
    for (uint32_t i = 0; i < params->functions; i++) {
        value = apply(kinds[i], value, record[i]);
    }
    /* Adding zero turns a minus zero into a plain one. */
    return call->out.layout == EQ_LAYOUT_FLOATS ? eq_bits_of(value + 0.0f) : floor_of(value);
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_map_float = {
    1, EQ_MAX_INPUTS, sizeof(eq_map_float_params), EQ_VIEWS, check, run};
