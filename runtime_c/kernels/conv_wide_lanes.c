/* Wide lanes: the walk over bands and groups. conv_wide_lanes.h has the method.
 *
 * Scratch is the terms' offsets, the corners and places of a band's pixels, and the band, which
 * starts on a cache line. A band is `rows` rows of the output, so it holds a pool's whole
 * windows. */
#include "conv_wide_lanes.h"

typedef struct {
    const eq_conv_lanes_params *params;
    eq_view in;
    uint32_t rows, pixels; /* a band's rows of the output, and its pixels of sums */
    uint32_t columns;      /* its width, with the padding */
    uint32_t depth;        /* the bytes of a pixel's operands */
    uint32_t spans, span;  /* a kernel row's operands lie in so many unbroken spans, so long */
    uint32_t stride;       /* the bytes from one term to the next */
    eq_wide_work work;
} layer;

static uint32_t input_rows(const layer *l, uint32_t rows)
{
    const eq_window *window = &l->params->window;
    return (rows * l->params->finish.pool_height - 1) * window->stride_y + eq_window_rows(window);
}

static void measure(layer *l, const eq_call *call)
{
    const eq_conv_lanes_params *params = call->params;
    const eq_window *window = &params->window;
    const uint32_t width = eq_sums_width(&params->finish, &call->out);
    const eq_view dense = {call->in->data, call->in->layout, 1, 1, eq_elements(call->in)};
    const eq_view *in = params->is_dense ? &dense : call->in;
    const bool shuffles = params->weight_bits == 1, is_unbroken = window->dilation_x == 1;
    l->params = params;
    l->in.data = in->data;
    l->in.layout = in->layout;
    l->in.height = in->height;
    l->in.width = in->width;
    l->in.channels = in->channels;
    l->rows = eq_min(params->rows, call->out.height);
    l->pixels = l->rows * params->finish.pool_height * width;
    l->columns = (width - 1) * window->stride_x + eq_window_columns(window);
    l->depth = shuffles ? EQ_TERM_BYTES * eq_ceil_div(in->channels, EQ_QWORD_CODES) : in->channels;
    l->spans = is_unbroken ? 1 : window->width;
    l->span = (is_unbroken ? window->width : 1) * l->depth;
    l->stride = shuffles ? EQ_TERM_BYTES : 4;
    l->work.finish = &params->finish;
    l->work.out = &call->out;
    l->work.terms = window->height * l->spans * eq_ceil_div(l->span, l->stride);
    l->work.shuffles = shuffles;
}

static bool check(const eq_call *call)
{
    const eq_conv_lanes_params *params = call->params;
    const uint32_t outputs = call->out.channels;
    layer l;
    measure(&l, call);
    if (!(l.work.shuffles ? eq_is_packed(&l.in) : eq_is_codes(&l.in) && params->weight_bits == 8) ||
        !eq_window_is_valid(&params->window, l.in.channels) ||
        !eq_finish_is_valid(&params->finish, &call->out) || params->rows == 0) {
        return false;
    }
    const uint64_t pixels = (uint64_t)input_rows(&l, l.rows) * l.columns;
    const uint64_t group_bytes = EQ_TERM_BYTES * ((uint64_t)l.work.terms + 1);
    return pixels <= EQ_MAX_ELEMENTS && pixels * l.depth <= EQ_MAX_ELEMENTS &&
           eq_weights_are(call, eq_ceil_div(outputs, EQ_GROUP_CHANNELS) * group_bytes) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(&params->finish, outputs),
                        4 * (l.work.terms + 2 * (uint64_t)l.pixels + EQ_WIDE_PIXELS) +
                            EQ_TERM_BYTES + pixels * l.depth);
}

/* Writes the operands of `count` pixels from the input's element `index` on, or of padding. Missing
 * channels get codes of 0. */
static uint8_t *fill(const layer *l, bool is_padding, uint32_t index, uint32_t count, uint8_t *to)
{
    const uint32_t channels = l->in.channels, padding = (uint8_t)l->params->pad_code;
    uint8_t *const start = to, *const end = to + count * l->depth;
    if (!l->work.shuffles) {
        uint8_t *restrict bytes = to;
        const uint8_t *restrict from = l->in.data;
        for (uint32_t i = 0; is_padding && i < count * channels; i++) {
            bytes[i] = (uint8_t)padding;
        }
        for (uint32_t i = 0; !is_padding && eq_is_packed(&l->in) && i < count * channels; i++) {
            bytes[i] = (uint8_t)eq_get_code(from, index + i);
        }
        for (size_t i = 0; !is_padding && !eq_is_packed(&l->in) && i < count * channels; i++) {
            bytes[i] = from[index + i];
        }
    } else if (!is_padding && channels % EQ_QWORD_CODES == 0) {
        const uint32_t *qwords = (const uint32_t *)l->in.data + index / EQ_QWORD_CODES;
        eq_wide_tables(qwords, count * channels / EQ_QWORD_CODES, to);
    } else {
        for (; to != end && !(is_padding && to != start); index += channels) {
            for (uint32_t c = 0; c < channels; c += EQ_QWORD_CODES, to += EQ_TERM_BYTES) {
                const uint32_t some = eq_min(channels - c, EQ_QWORD_CODES);
                const uint32_t qword = is_padding ? padding * EQ_EACH_CODE & eq_first_codes(some)
                                                  : eq_get_codes(l->in.data, index + c, some);
                eq_wide_tables(&qword, 1, to);
            }
        }
        for (; to != end; to += EQ_TERM_BYTES) { /* a pixel of padding is like the one before */
            uint8_t *restrict copy = to;
            const uint8_t *restrict before = to - l->depth;
            for (uint32_t i = 0; i < EQ_TERM_BYTES; i++) {
                copy[i] = before[i];
            }
        }
    }
    return end;
}

static void fill_band(const layer *l, uint32_t top, uint32_t rows, uint8_t *band)
{
    const eq_window *window = &l->params->window;
    const uint32_t before = eq_min(window->pad_left, l->columns);
    const uint32_t inside = eq_min(l->columns - before, l->in.width);
    uint32_t row = (uint32_t)eq_window_top(window, top * l->params->finish.pool_height);
    for (uint32_t left = input_rows(l, rows); left--; row++) {
        band = fill(l, true, 0, before, band);
        band = fill(l, row >= l->in.height, eq_index(&l->in, row, 0, 0), inside, band);
        band = fill(l, true, 0, l->columns - before - inside, band);
    }
}

/* A whole band's pixels go output by output, each with the pixels that it pools. */
static void list_pixels(const layer *l, uint32_t *corners, uint32_t *places)
{
    const eq_finish *finish = l->work.finish;
    const uint32_t high = finish->pool_height, wide = finish->pool_width;
    const uint32_t width = l->work.out->width;
    const uint32_t across = l->params->window.stride_x * l->depth, channels = l->work.out->channels;
    const uint32_t down = l->params->window.stride_y * l->depth * l->columns;
    for (uint32_t y = 0; y < l->rows; y++) {
        for (uint32_t i = 0; i < high * wide; i++) {
            const uint32_t first = (y * high + i / wide) * down + i % wide * across;
            uint32_t at = y * width * high * wide + i;
            for (uint32_t x = 0; x < width; x++, at += high * wide) {
                corners[at] = first + x * wide * across;
                places[at] = (y * width + x) * channels;
            }
        }
    }
    for (uint32_t i = 0; i < EQ_WIDE_PIXELS; i++) {
        corners[l->pixels + i] = 0;
    }
}

static eq_status run(const eq_call *call)
{
    const eq_view *out = &call->out;
    const eq_window *window = &((const eq_conv_lanes_params *)call->params)->window;
    layer l;
    measure(&l, call);
    eq_wide_work *work = &l.work;
    uint32_t *offset = call->scratch, *corners = offset + work->terms;
    uint32_t *places = corners + l.pixels + EQ_WIDE_PIXELS;
    uint8_t *band = (uint8_t *)(places + l.pixels);
    work->offsets = offset;
    work->corners = corners;
    work->places = places;
    work->band = band += (0 - (uintptr_t)band) % EQ_TERM_BYTES;
    for (uint32_t ky = 0; ky < window->height; ky++) {
        for (uint32_t kx = 0; kx < l.spans; kx++) {
            const uint32_t pixel = ky * window->dilation_y * l.columns + kx * window->dilation_x;
            for (uint32_t i = 0; i < l.span; i += l.stride) {
                *offset++ = pixel * l.depth + i;
            }
        }
    }
    list_pixels(&l, corners, places);
    eq_finish_start(work->finish, out);
    for (uint32_t top = 0; top < out->height; top += l.rows) {
        const uint32_t rows = eq_min(out->height - top, l.rows);
        const uint32_t onward = top ? l.rows * out->width * out->channels : 0;
        fill_band(&l, top, rows, band);
        work->pixels = l.pixels / l.rows * rows;
        for (uint32_t i = 0, pixels = onward ? l.pixels : 0; i < pixels; i++) {
            places[i] += onward;
        }
        for (work->channel = 0; work->channel < out->channels; work->channel += work->count) {
            work->count = eq_min(out->channels - work->channel, EQ_WIDE_GROUPS * EQ_GROUP_CHANNELS);
            work->weights = (const uint8_t *)call->weights +
                            work->channel / EQ_GROUP_CHANNELS * EQ_TERM_BYTES * (work->terms + 1);
            eq_wide_convolve(work);
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_wide_lanes = {
    1, 1, sizeof(eq_conv_lanes_params), EQ_HANDS_OVER, check, run};
