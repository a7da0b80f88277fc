/* Depthwise convolution by multiplying, for wide inputs or weights. Sums have 32 bits.
 *
 * Weights are [8 channels][ky][kx][channel], where the middle two of each four channels are
 * swapped. Scratch is each tap's offset, its widened weights, and the padded input. That has a byte
 * for each of the 8 channels of a pixel. */
#include "depthwise.h"
#include "direct.h"

enum { CHANNELS = 8 };

/* The channels at hand. */
typedef struct {
    const uint32_t *offsets, *offsets_end;
    int16_t *weights;
    uint8_t *padded;
    uint32_t pitch;
    uint32_t channel, count;
} octet;

static EQ_COLD bool check(const eq_call *call)
{
    const eq_depthwise_params *params = call->params;
    const uint64_t taps = (uint64_t)params->window.height * params->window.width;
    const uint32_t octets = eq_ceil_div(call->out.channels, CHANNELS);
    return eq_is_codes(call->in) && eq_weight_bits_are_valid(params->weight_bits) &&
           eq_depthwise_check(call, 4 + 2 * CHANNELS, CHANNELS) &&
           eq_weights_are(call, taps * octets * params->weight_bits);
}

static void gather_row(const void *state, const eq_call *call, uint32_t y, uint32_t row)
{
    const octet *o = state;
    const eq_depthwise_params *params = call->params;
    const eq_view *in = call->in;
    const uint32_t width = y < in->height ? in->width : 0;
    const uint32_t padding = (uint8_t)params->pad_code * EQ_EACH_BYTE;
    uint8_t *bytes = o->padded + CHANNELS * row * o->pitch;
    for (uint32_t i = 0; i < o->pitch; i++, bytes += CHANNELS) {
        const uint32_t x = i - params->window.pad_left, index = eq_index(in, y, x, o->channel);
        eq_any_word *words = (void *)bytes;
        if (x < width && !eq_is_packed(in) && (index | o->count) % CHANNELS == 0) {
            const eq_any_word *codes = (const eq_any_word *)in->data + index / 4;
            words[0] = codes[0];
            words[1] = codes[1];
            continue;
        }
        words[0] = words[1] = padding;
        for (uint32_t c = 0; x < width && c < o->count; c++) {
            bytes[c] = (uint8_t)eq_get(in, index + c);
        }
    }
}

/* Adds the products of the low and of the high halves to two sums. */
EQ_INLINE void add_products(uint32_t *low, uint32_t *high, uint32_t codes, uint32_t weights)
{
#if EQ_ARM_DSP
    __asm__("smlabb %0, %2, %3, %0\n smlatt %1, %2, %3, %1"
            : "+&r"(*low), "+&r"(*high)
            : "r"(codes), "r"(weights));
#else
    *low += eq_low_product(codes, weights);
    *high += eq_high_product(codes, weights);
#endif
}

EQ_NOINLINE void sum_four(const octet *o, const eq_any_word *corner, const eq_any_word *weights,
                          int32_t *sums)
{
    uint32_t a = 0, b = 0, c = 0, d = 0;
    const uint32_t *offset = o->offsets, *end = o->offsets_end;
    do {
        const uint32_t codes = corner[*offset++ * (CHANNELS / 4)];
        const uint32_t even = weights[0], odd = weights[1];
        add_products(&a, &c, codes & EQ_EVEN_BYTES, even);
        add_products(&b, &d, codes >> 8 & EQ_EVEN_BYTES, odd);
        weights += CHANNELS / 2;
    } while (offset != end);
    sums[0] = (int32_t)a;
    sums[1] = (int32_t)b;
    sums[2] = (int32_t)c;
    sums[3] = (int32_t)d;
}

static void convolve_row(const void *state, const eq_call *call, uint32_t y, uint32_t row)
{
    const octet *o = state;
    const eq_depthwise_params *params = call->params;
    const eq_finish *finish = &params->finish;
    const eq_any_word *weights = (const void *)o->weights;
    for (uint32_t x = 0; x < eq_sums_width(finish, &call->out); x++) {
        const uint32_t pixel = row * o->pitch + x * params->window.stride_x;
        const eq_any_word *corner = (const void *)(o->padded + CHANNELS * pixel);
        int32_t sums[CHANNELS];
        sum_four(o, corner, weights, sums);
        sum_four(o, corner + 1, weights + 2, sums + 4);
        eq_finish_put(finish, &call->out, eq_finish_index(finish, &call->out, y, x), o->channel,
                      sums, o->count);
    }
}

static eq_status run(const eq_call *call)
{
    static const eq_depthwise_method method = {gather_row, convolve_row};
    const eq_depthwise_params *params = call->params;
    const uint32_t taps = params->window.height * params->window.width;
    uint32_t *offsets = call->scratch;
    octet o;
    o.offsets = offsets;
    o.offsets_end = offsets + taps;
    o.weights = (int16_t *)(offsets + taps);
    o.padded = (uint8_t *)(o.weights + CHANNELS * taps);
    o.pitch = eq_padded_width(call);
    eq_tap_offsets(call, offsets);
    eq_finish_start(&params->finish, &call->out);
    for (o.channel = 0; o.channel < call->out.channels; o.channel += CHANNELS) {
        o.count = eq_min(call->out.channels - o.channel, CHANNELS);
        eq_widen_weights(call->weights, params->weight_bits, o.channel * taps, CHANNELS * taps,
                         o.weights);
        eq_depthwise_rows(call, &method, &o);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_depthwise_direct = {
    1, 1, sizeof(eq_depthwise_params), EQ_VIEWS, check, run};
