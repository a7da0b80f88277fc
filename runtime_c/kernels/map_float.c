/* Element-wise functions in float32: bias, batch norm, activations and sums of branches. It is also
 * the way from integers to floats, and back. */
#include "map_float.h"

static uint32_t record_words(const eq_call *call)
{
    return call->step->input_count + ((const eq_map_float_params *)call->params)->functions;
}

EQ_COLD bool eq_map_float_check(const eq_call *call)
{
    const eq_map_float_params *params = call->params;
    const uint64_t records = (uint64_t)record_words(call) * call->out.channels;
    return eq_inputs_match_output(call) && params->functions <= EQ_MAX_DIM &&
           eq_sizes_are(call, sizeof *params + 4 * (params->functions + records), 0);
}

/* e^-x is 2^n x 2^f with f within a half of zero, where six terms of the series are enough. */
static float sigmoid(float x)
{
    const float power = eq_clamp_float(x, 64.0f) * -1.44269504f;
    const int32_t n = eq_floor_of(power + 0.5f);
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
        return eq_larger_float(value, operand);
    case EQ_FUNCTION_MIN:
        return -eq_larger_float(-value, -operand);
    case EQ_FUNCTION_LEAKY:
        return eq_bits_of(value) < 0 ? value * operand : value;
    case EQ_FUNCTION_SIGMOID:
        return operand_bits ? sigmoid(value) : value;
    default:
        return operand_bits ? 2.0f * sigmoid(2.0f * value) - 1.0f : value;
    }
}

int32_t eq_map_float_element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c,
                             float (*curve)(int32_t kind, float x))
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
        if (kinds[i] <= EQ_FUNCTION_TANH || !curve) {
            value = apply(kinds[i], value, record[i]);
        } else if (record[i]) {
            value = curve(kinds[i], value);
        }
    }
    /* Adding zero turns a minus zero into a plain one. */
    return call->out.layout == EQ_LAYOUT_FLOATS ? eq_bits_of(value + 0.0f) : eq_floor_of(value);
}

static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    return eq_map_float_element(call, y, x, c, NULL);
}

static eq_status run(const eq_call *call)
{
    return eq_each_element(call, element);
}

const eq_kernel eq_kernel_map_float = {
    1, EQ_MAX_INPUTS, sizeof(eq_map_float_params), EQ_VIEWS, eq_map_float_check, run};
