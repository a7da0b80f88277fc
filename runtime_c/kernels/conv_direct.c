/* Convolution by multiplying, for wide inputs or weights, for groups, and for sums too wide for
 * the tables. Sums have 32 bits.
 *
 * The weights of a block of output channels are widened once, and serve the whole map. The input
 * under a block of output pixels is gathered as columns, each [ky][channel] and of even length. A
 * pixel's patch is then just its columns, and neighbours share them where their windows overlap.
 *
 * Scratch is the sums of a tile, the widened weights, and the columns. */
#include "direct.h"
#include "eq_finish.h"
#include "eq_kernel.h"

typedef struct {
    const eq_conv_direct_params *params;
    const eq_view *in, *out;
    uint32_t inputs, outputs; /* the channels of a group */
    uint32_t column, length;  /* the codes of a column, and of a patch */
    uint32_t stride;            /* in columns, from one patch to the next */
    uint32_t columns;         /* the columns under a block of pixels */
    bool shares_columns;
} layer;

static EQ_COLD void measure(layer *l, const eq_call *call)
{
    const eq_conv_direct_params *params = call->params;
    const eq_window *window = &params->window;
    l->params = params;
    l->in = call->in;
    l->out = &call->out;
    l->inputs = call->in->channels / params->groups;
    l->outputs = call->out.channels / params->groups;
    l->column = 2 * eq_ceil_div(window->height * l->inputs, 2);
    l->length = window->width * l->column;
    l->shares_columns = window->dilation_x == 1 && window->stride_x <= window->width;
    l->stride = l->shares_columns ? window->stride_x : window->width;
    l->columns = (params->tiles * EQ_TILE_PIXELS - 1) * l->stride + window->width;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_conv_direct_params *params = call->params;
    if (!eq_is_codes(call->in) || !eq_window_is_valid(&params->window, call->in->channels) ||
        !eq_groups_are_valid(call, params->groups) ||
        !eq_finish_is_valid(&params->finish, &call->out) ||
        !eq_weight_bits_are_valid(params->weight_bits) || params->tiles - 1 >= EQ_MAX_STRIP ||
        params->pairs - 1 >= EQ_BATCH_CHANNELS / 2) {
        return false;
    }
    layer l;
    measure(&l, call);
    const uint64_t weights = (uint64_t)l.length * (params->groups * (l.outputs + l.outputs % 2));
    const uint64_t widened = (uint64_t)params->pairs * (2 * EQ_TILE_PIXELS + l.length);
    return weights <= EQ_MAX_ELEMENTS &&
           eq_weights_are(call, (weights * params->weight_bits + 7) / 8) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(&params->finish, call->out.channels),
                        4 * widened + 2 * (uint64_t)l.columns * l.column);
}

/* Pads one kernel row's part of `count` columns that lie `spacing` codes apart. */
static void pad(const layer *l, int16_t *codes, uint32_t count, uint32_t spacing)
{
    const int16_t padding = (uint8_t)l->params->pad_code;
    for (const uint32_t inputs = l->inputs; count--; codes += spacing) {
        for (uint32_t c = 0; c < inputs; c++) {
            codes[c] = padding;
        }
    }
}

/* Widens the pixels of a colour picture, which are too short for a loop of their own. */
EQ_NOINLINE void widen_triples(const uint8_t *bytes, uint32_t stride, uint32_t count, int16_t *wide,
                               uint32_t spacing)
{
    for (; count--; bytes += stride, wide += spacing) {
        const int16_t a = bytes[0], b = bytes[1], c = bytes[2];
        wide[0] = a;
        wide[1] = b;
        wide[2] = c;
    }
}

/* Copies `count` input columns, `stride` apart from x on, to columns `spacing` codes apart.
 * The innermost loop runs along the channels or along the row, whichever is longer. */
EQ_NOINLINE void gather_line(const layer *l, uint32_t y, int32_t x, uint32_t channel,
                             uint32_t stride, uint32_t count, int16_t *codes, uint32_t spacing)
{
    const eq_window *window = &l->params->window;
    const eq_view *in = l->in;
    const int32_t room = (int32_t)in->width - x;
    const uint32_t first = x < 0 ? eq_min(eq_ceil_div((uint32_t)-x, stride), count) : 0;
    const uint32_t end = room > 0 ? eq_min(eq_ceil_div((uint32_t)room, stride), count) : 0;
    const uint32_t across = stride * in->channels;
    for (uint32_t ky = 0; ky < window->height; ky++, codes += l->inputs) {
        const uint32_t row = (uint32_t)eq_window_top(window, y) + ky * window->dilation_y;
        const uint32_t inside = row < in->height ? end - first : 0;
        const uint32_t index = eq_index(in, row, (uint32_t)x + first * stride, channel);
        int16_t *place = codes + first * spacing;
        pad(l, codes, first, spacing);
        pad(l, place + inside * spacing, count - first - inside, spacing);
        if (l->inputs == 3 && inside && !eq_is_packed(in)) {
            widen_triples((const uint8_t *)in->data + index, across, inside, place, spacing);
        } else if (l->inputs < inside) {
            for (uint32_t c = 0; c < l->inputs; c++) {
                eq_widen_codes(in, index + c, across, inside, place + c, spacing);
            }
        } else {
            for (uint32_t i = 0; i < inside; i++) {
                eq_widen_codes(in, index + i * across, 1, l->inputs, place + i * spacing, 1);
            }
        }
    }
}

/* What an odd column leaves over is not written, and stays zero. */
static void gather(const layer *l, uint32_t y, uint32_t x, uint32_t channel, uint32_t pixels,
                   int16_t *columns)
{
    const eq_window *window = &l->params->window;
    const int32_t left = eq_window_left(window, x);
    if (l->shares_columns) {
        gather_line(l, y, left, channel, 1, (pixels - 1) * l->stride + window->width, columns,
                    l->column);
        return;
    }
    for (uint32_t kx = 0; kx < window->width; kx++) {
        gather_line(l, y, left + (int32_t)(kx * window->dilation_x), channel, window->stride_x,
                    pixels, columns + kx * l->column, l->length);
    }
}

/* Stores `pixels` pixels of a tile, from `index` on and without a pool. */
EQ_NOINLINE void finish_sums(const layer *l, uint32_t index, uint32_t pixels, uint32_t channel,
                             uint32_t channels, const int32_t *sums)
{
    for (uint32_t i = 0; i < pixels; i++, index += l->out->channels) {
        for (uint32_t first = 0; first < channels; first += EQ_QWORD_CODES) {
            const uint32_t count = eq_min(channels - first, EQ_QWORD_CODES);
            int32_t own[EQ_QWORD_CODES];
            for (uint32_t c = 0; c < count; c++) {
                own[c] = sums[(first + c) * EQ_TILE_PIXELS + i];
            }
            eq_finish_put(&l->params->finish, l->out, index, channel + first, own, count);
        }
    }
}

EQ_INLINE void finish_codes(const layer *l, uint32_t y, uint32_t x, uint32_t pixels,
                            uint32_t channel, uint32_t channels, const int32_t *sums)
{
    const eq_finish *finish = &l->params->finish;
    uint32_t codes[EQ_TILE_PIXELS][EQ_BATCH_QWORDS];
    eq_threshold_tile(sums, eq_finish_records(finish) + 3 * channel, channels, codes);
    const eq_view *out = l->out;
    if (eq_is_pooled(finish) || (out->channels | channel | channels) % EQ_QWORD_CODES) {
        for (uint32_t i = 0; i < pixels; i++) {
            const uint32_t index = eq_finish_index(finish, out, y, x + i) + channel;
            eq_finish_codes(finish, out, index, codes[i], channels);
        }
        return;
    }
    uint32_t *qwords = (uint32_t *)out->data + eq_index(out, y, x, channel) / EQ_QWORD_CODES;
    const uint32_t pitch = out->channels / EQ_QWORD_CODES;
    for (uint32_t q = 0; q < channels / EQ_QWORD_CODES; q++) {
        EQ_UNROLL
        for (uint32_t i = 0; i < EQ_TILE_PIXELS; i++) {
            if (i < pixels) {
                qwords[i * pitch + q] = codes[i][q];
            }
        }
    }
}

/* Computes the whole map, for `channels` output channels whose weights the tile has. */
EQ_NOINLINE void run_channels(const layer *l, eq_tile *tile, int16_t *columns, uint32_t group,
                              uint32_t channel, uint32_t channels)
{
    const eq_finish *finish = &l->params->finish;
    const uint32_t width = eq_sums_width(finish, l->out), block = l->params->tiles * EQ_TILE_PIXELS;
    for (uint32_t y = 0; y < eq_sums_height(finish, l->out); y++) {
        for (uint32_t x = 0; x < width;) {
            const uint32_t end = eq_min(x + block, width);
            gather(l, y, x, group * l->inputs, end - x, columns);
            for (uint32_t i = 0; x < end; x += EQ_TILE_PIXELS, i += EQ_TILE_PIXELS) {
                tile->patches = columns + i * tile->pitch;
                EQ_CALL(eq_multiply_tile)(tile);
                const uint32_t pixels = eq_min(end - x, EQ_TILE_PIXELS);
                if (finish->kind == EQ_FINISH_CODES) {
                    finish_codes(l, y, x, pixels, channel, channels, tile->sums);
                } else {
                    const uint32_t index = eq_index(l->out, y, x, 0);
                    finish_sums(l, index, pixels, channel, channels, tile->sums);
                }
            }
        }
    }
}

static eq_status run(const eq_call *call)
{
    const eq_conv_direct_params *params = call->params;
    layer l;
    measure(&l, call);
    eq_tile tile;
    tile.sums = call->scratch;
    int16_t *wide = (int16_t *)(tile.sums + params->pairs * 2 * EQ_TILE_PIXELS);
    int16_t *columns = wide + 2 * params->pairs * l.length;
    for (uint32_t i = 0; i < l.columns * l.column; i++) {
        columns[i] = 0;
    }
    tile.weights = wide;
    tile.pitch = l.stride * l.column;
    tile.pairs = l.length / 2;
    eq_finish_start(&params->finish, l.out);
    for (uint32_t group = 0, weight = 0; group < params->groups; group++) {
        for (uint32_t c = 0; c < l.outputs; c += 2 * params->pairs) {
            const uint32_t channels = eq_min(l.outputs - c, 2 * params->pairs);
            const uint32_t rows = channels + channels % 2;
            eq_widen_weights(call->weights, params->weight_bits, weight, rows * l.length, wide);
            weight += rows * l.length;
            tile.end = tile.sums + rows * EQ_TILE_PIXELS;
            run_channels(&l, &tile, columns, group, group * l.outputs + c, channels);
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_direct = {1, 1, sizeof(eq_conv_direct_params), EQ_VIEWS, check, run};
