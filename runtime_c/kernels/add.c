/* Adds two branches, as a step of its own or as the finish of the convolution that makes the first.
 * That convolution's results are then never stored. add.h has the method. */
#include "add.h"

#include "eq_plan.h"

static uint32_t records_of(const eq_call *call)
{
    return ((const eq_add_params *)call->params)->is_uniform ? 1 : call->out.channels;
}

/* The size of the parameters without the convolution's. */
static uint32_t own_bytes(const eq_call *call)
{
    const uint32_t each = 4 * EQ_ADD_RECORD_WORDS + sizeof(eq_estimate);
    return (uint32_t)sizeof(eq_add_params) + records_of(call) * each;
}

/* Describes the convolution's own call, whose output is `sink`. `step` is room for its step. */
static const eq_kernel *convolution_of(const eq_call *call, eq_sink *sink, eq_call *inner,
                                       eq_step *step)
{
    const eq_add_params *params = call->params;
    step->kernel = params->convolution;
    step->input_count = 1;
    step->scratch_bytes = call->step->scratch_bytes;
    step->params_bytes = call->step->params_bytes - own_bytes(call);
    step->weights_bytes = call->step->weights_bytes;
    inner->step = step;
    eq_copy_view(inner->in, call->in);
    eq_copy_view(&inner->out, &call->out);
    inner->out.layout = EQ_LAYOUT_SINK;
    inner->out.data = sink;
    inner->params = (const uint8_t *)params + own_bytes(call);
    inner->weights = call->weights;
    inner->scratch = call->scratch;
    return eq_kernel_set_of(call->model)->kernels[params->convolution];
}

static bool has_shape(const eq_view *view, const eq_view *other)
{
    return view->height == other->height && view->width == other->width &&
           view->channels == other->channels;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_add_params *params = call->params;
    const eq_affine_params *exact = &params->exact;
    const eq_view *first = call->in, *branch = call->in + 1, *out = &call->out;
    const bool are_bytes = (first->layout == EQ_LAYOUT_BYTES || params->convolution) &&
                           branch->layout == EQ_LAYOUT_BYTES && out->layout == EQ_LAYOUT_BYTES;
    if (!eq_is_codes(out) || branch->layout > EQ_LAYOUT_WORDS || !has_shape(branch, out) ||
        exact->finish.kind != EQ_FINISH_AFFINE || !eq_finish_is_valid(&exact->finish, out) ||
        (params->lifts[0] | params->lifts[1]) > 31 ||
        (exact->input_shifts[0] | exact->input_shifts[1]) > 31 ||
        (params->is_uniform && !are_bytes) || params->convolution >= EQ_KERNEL_COUNT ||
        call->step->params_bytes < own_bytes(call)) {
        return false;
    }
    if (!params->convolution) {
        return has_shape(first, out) && eq_sizes_are(call, own_bytes(call), 0);
    }
    eq_call inner;
    eq_step step;
    const eq_kernel *kernel = convolution_of(call, NULL, &inner, &step);
    return kernel && kernel->takes & EQ_HANDS_OVER && step.params_bytes >= kernel->params_bytes &&
           kernel->check(&inner);
}

static void add_tensor(const eq_adder *adder, const eq_view *first)
{
    const uint32_t channels = first->channels, elements = eq_elements(first);
    for (uint32_t pixel = 0; pixel < elements; pixel += channels) {
        for (uint32_t c = 0; c < channels; c += EQ_QWORD_CODES) {
            const uint32_t count = eq_min(channels - c, EQ_QWORD_CODES);
            int32_t codes[EQ_QWORD_CODES];
            const int32_t *values = codes;
            if (eq_is_codes(first)) {
                eq_get_many(first, pixel + c, codes, count);
            } else {
                values = (const int32_t *)first->data + pixel + c;
            }
            adder->sink.put(&adder->sink, pixel, c, values, count);
        }
    }
}

static eq_status run(const eq_call *call)
{
    const eq_add_params *params = call->params;
    const int32_t *records = eq_finish_records(&params->exact.finish);
    eq_adder adder;
    adder.params = params;
    adder.estimates = (const void *)(records + records_of(call) * EQ_ADD_RECORD_WORDS);
    adder.branch = call->in + 1;
    adder.out = &call->out;
    eq_adder_choose(&adder);
    if (params->convolution) {
        eq_call inner;
        eq_step step;
        return convolution_of(call, &adder.sink, &inner, &step)->run(&inner);
    }
    if (params->is_uniform) {
        eq_add_bytes(&adder.sink, call->in->data, 0, eq_elements(&call->out));
    } else {
        add_tensor(&adder, call->in);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_add = {2, 2, sizeof(eq_add_params), EQ_VIEWS, check, run};
