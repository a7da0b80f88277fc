/* Moves elements by a table of places, where strides cannot say it: mirrored borders, uneven
 * resizing, and shuffles. */
#include "eq_kernel.h"
#include "runs.h"

static uint32_t entries(const eq_call *call)
{
    const eq_gather_params *params = call->params;
    const eq_view *out = &call->out;
    return params->is_separable ? out->height + out->width + out->channels : eq_elements(out);
}

static EQ_COLD bool check(const eq_call *call)
{
    const uint32_t words = call->out.channels + entries(call);
    return eq_sizes_are(call, sizeof(eq_gather_params) + 4 * words, 0);
}

/* A place that no input has gives the fill, so no table can lead outside a tensor. */
static int32_t element(const eq_call *call, uint32_t y, uint32_t x, uint32_t c)
{
    const eq_gather_params *params = call->params;
    const eq_view *out = &call->out;
    const int32_t *fills = (const int32_t *)(params + 1), *places = fills + out->channels;
    const int64_t place =
        params->is_separable
            ? (int64_t)places[y] + places[out->height + x] + places[out->height + out->width + c]
            : places[(y * out->width + x) * out->channels + c];
    int32_t value = fills[c];
    if (place >= 0 && place < call->step->input_count << EQ_GATHER_INPUT_SHIFT) {
        const eq_view *in = &call->in[(uint32_t)place >> EQ_GATHER_INPUT_SHIFT];
        const uint32_t index = (uint32_t)place % (1u << EQ_GATHER_INPUT_SHIFT);
        value = index < eq_elements(in) ? eq_get(in, index) : value;
    }
    return value;
}

/* Copies whole pixels, if each is a run of the only input. Otherwise it returns false, and may have
 * written a part of the output. */
static bool copy_pixels(const eq_call *call)
{
    const eq_gather_params *params = call->params;
    const eq_view *in = call->in, *out = &call->out;
    if (!params->is_separable || out->channels > eq_elements(in)) {
        return false;
    }
    const int32_t *rows = (const int32_t *)(params + 1) + out->channels;
    const int32_t *columns = rows + out->height, *channels = columns + out->width;
    for (uint32_t c = 1; c < out->channels; c++) {
        if (channels[c] != (int64_t)channels[0] + c) {
            return false;
        }
    }
    eq_runs pixel = {0, 0, out->channels, 1, 0, 0};
    for (uint32_t y = 0; y < out->height; y++) {
        for (uint32_t x = 0; x < out->width; x++, pixel.to += out->channels) {
            const uint64_t place = (uint64_t)((int64_t)rows[y] + columns[x] + channels[0]);
            if (place > eq_elements(in) - out->channels) {
                return false;
            }
            pixel.from = (uint32_t)place;
            eq_copy_runs(in, out, &pixel);
        }
    }
    return true;
}

static eq_status run(const eq_call *call)
{
    return copy_pixels(call) ? EQ_OK : eq_each_element(call, element);
}

const eq_kernel eq_kernel_gather = {
    1, EQ_MAX_INPUTS, sizeof(eq_gather_params), EQ_VIEWS, check, run};
