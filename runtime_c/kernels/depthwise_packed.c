/* The packed depthwise convolution's walk. depthwise_packed.h has the method.
 *
 * Weights are [16 channels][ky][kx][channel]. Scratch is the padded input, a qword for each
 * pixel. */
#include "depthwise_packed.h"

#include "depthwise.h"

/* The 16 channels at hand. */
typedef struct {
    eq_taps taps;
    uint32_t constants[EQ_LANE_WORDS];
    uint32_t pitch; /* the width of the padded input */
    uint32_t channel, count;
} unit;

static EQ_COLD bool check(const eq_call *call)
{
    const eq_depthwise_params *params = call->params;
    const uint32_t taps = params->window.height * params->window.width;
    return eq_is_packed(call->in) && eq_depthwise_check(call, 0, 4) && params->weight_bits == 1 &&
           taps <= EQ_MAX_PACKED_TAPS &&
           eq_weights_are(call, 2 * taps * eq_ceil_div(call->out.channels, EQ_QWORD_CODES));
}

static uint32_t flips_of(uint32_t signs)
{
    signs = (signs | signs << 8) & EQ_EVEN_BYTES;
    signs = (signs | signs << 4) & EQ_EVEN_NIBBLES;
    signs = (signs | signs << 2) & EQ_EVEN_CODES;
    return ~(3 * ((signs | signs << 1) & EQ_EACH_CODE));
}

EQ_NOINLINE void prepare(unit *u, const eq_call *call)
{
    const eq_finish *finish = &((const eq_depthwise_params *)call->params)->finish;
    const uint32_t taps = u->taps.taps;
    const uint16_t *signs = (const uint16_t *)call->weights + u->channel / EQ_QWORD_CODES * taps;
    uint32_t *zeros = call->scratch;
    for (uint32_t tap = 0; tap < taps; tap++) {
        u->taps.flips[tap] = flips_of(signs[tap]);
        zeros[u->taps.offsets[tap]] = 0;
    }
    eq_sum_window(&u->taps, zeros, u->constants);
    for (uint32_t k = 0; finish->kind == EQ_FINISH_CODES && k < EQ_LANE_WORDS; k++) {
        uint32_t *limits = u->taps.limits[k];
        limits[0] = limits[1] = limits[2] = u->constants[k];
        for (uint32_t c = k, shift = 0; c < u->count; c += EQ_LANE_WORDS, shift += 8) {
            const int32_t *record = eq_finish_records(finish) + 3 * (u->channel + c);
            EQ_UNROLL
            for (uint32_t level = 0; level < 3; level++) {
                limits[level] += (uint32_t)record[level] << shift;
            }
        }
    }
}

EQ_NOINLINE void gather_row(const unit *u, const eq_call *call, uint32_t y, uint32_t row)
{
    uint32_t *qwords = (uint32_t *)call->scratch + row * u->pitch;
    const eq_depthwise_params *params = call->params;
    const eq_view *in = call->in;
    const uint32_t channels = in->channels, padding = params->pad_code * EQ_EACH_CODE;
    const uint32_t *end = qwords + u->pitch, *codes = in->data;
    for (uint32_t left = eq_min(params->window.pad_left, u->pitch); left--;) {
        *qwords++ = padding;
    }
    uint32_t left = y < in->height ? eq_min(in->width, (uint32_t)(end - qwords)) : 0;
    uint32_t index = eq_index(in, y, 0, u->channel);
    if (channels % EQ_QWORD_CODES == 0) {
        for (index /= EQ_QWORD_CODES; left--; index += channels / EQ_QWORD_CODES) {
            *qwords++ = codes[index];
        }
    } else {
        for (; left--; index += channels) {
            *qwords++ = eq_get_codes(codes, index, u->count);
        }
    }
    while (qwords != end) {
        *qwords++ = padding;
    }
}

EQ_INLINE void finish_codes(const unit *u, const eq_call *call, uint32_t y, uint32_t *corner)
{
    const eq_depthwise_params *params = call->params;
    const eq_finish *finish = &params->finish;
    const eq_view *out = &call->out;
    const uint32_t stride = params->window.stride_x;
    eq_window_row row = {corner, stride, corner, stride, eq_sums_width(finish, out)};
    if (out->channels % EQ_QWORD_CODES == 0 && !eq_is_pooled(finish)) {
        row.codes = (uint32_t *)out->data + eq_index(out, y, 0, u->channel) / EQ_QWORD_CODES;
        row.spacing = out->channels / EQ_QWORD_CODES;
    }
    eq_threshold_windows(&u->taps, &row);
    for (uint32_t x = 0; row.codes == corner && x < row.pixels; x++) {
        eq_finish_codes(finish, out, eq_finish_index(finish, out, y, x) + u->channel,
                        corner + x * stride, u->count);
    }
}

EQ_INLINE int32_t lane_of(const uint32_t *lanes, uint32_t channel)
{
    return ((const uint8_t *)&lanes[channel % EQ_LANE_WORDS])[channel / EQ_LANE_WORDS];
}

EQ_NOINLINE void finish_sums(const unit *u, const eq_call *call, uint32_t y, const uint32_t *corner)
{
    const eq_depthwise_params *params = call->params;
    for (uint32_t x = 0; x < call->out.width; x++) {
        uint32_t lanes[EQ_LANE_WORDS];
        int32_t sums[EQ_QWORD_CODES];
        eq_sum_window(&u->taps, corner + x * params->window.stride_x, lanes);
        EQ_UNROLL
        for (uint32_t c = 0; c < EQ_QWORD_CODES; c++) {
            sums[c] = lane_of(lanes, c) - lane_of(u->constants, c);
        }
        eq_finish_put(&params->finish, &call->out, eq_index(&call->out, y, x, 0), u->channel, sums,
                      u->count);
    }
}

static void convolve_row(const unit *u, const eq_call *call, uint32_t y, uint32_t row)
{
    const eq_depthwise_params *params = call->params;
    uint32_t *corner = (uint32_t *)call->scratch + row * u->pitch;
    if (params->finish.kind == EQ_FINISH_CODES) {
        finish_codes(u, call, y, corner);
    } else {
        finish_sums(u, call, y, corner);
    }
}

static eq_status run(const eq_call *call)
{
    const eq_depthwise_params *params = call->params;
    const eq_window *window = &params->window;
    unit u;
    u.pitch = eq_padded_width(call);
    u.taps.taps = window->height * window->width;
    u.taps.is_3x3 = window->height == 3 && window->width == 3 && window->dilation_x == 1;
    for (uint32_t ky = 0, tap = 0; ky < window->height; ky++) {
        for (uint32_t kx = 0; kx < window->width; kx++) {
            u.taps.offsets[tap++] = ky * window->dilation_y * u.pitch + kx * window->dilation_x;
        }
    }
    const uint32_t height = eq_sums_height(&params->finish, &call->out);
    eq_finish_start(&params->finish, &call->out);
    for (u.channel = 0; u.channel < call->out.channels; u.channel += EQ_QWORD_CODES) {
        u.count = eq_min(call->out.channels - u.channel, EQ_QWORD_CODES);
        prepare(&u, call);
        for (uint32_t y = 0; y < height; y += params->rows) {
            const uint32_t rows = eq_min(params->rows, height - y);
            for (uint32_t row = 0; row < eq_padded_rows(window, rows); row++) {
                gather_row(&u, call, (uint32_t)eq_window_top(window, y) + row, row);
            }
            for (uint32_t row = 0; row < rows; row++) {
                convolve_row(&u, call, y + row, row * window->stride_y);
            }
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_depthwise_packed = {
    1, 1, sizeof(eq_depthwise_params), EQ_HANDS_OVER, check, run};
