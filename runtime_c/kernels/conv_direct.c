/* Convolution by multiplying, for wide inputs or weights, for groups, and for sums too wide for
 * the tables. Sums have 32 bits.
 *
 * The weights of a block of output channels are widened once, and serve the whole map. The input
 * under a block of output pixels is gathered as columns.
 *
 * Scratch is the sums of a tile, the widened weights, and the columns. */
#include "columns.h"
#include "direct.h"

typedef struct {
    const eq_conv_direct_params *params;
    const eq_view *out;
    eq_columns columns;
    uint32_t outputs; /* the channels of a group */
} layer;

static EQ_COLD void measure(layer *l, const eq_call *call)
{
    const eq_conv_direct_params *params = call->params;
    l->params = params;
    l->out = &call->out;
    l->outputs = call->out.channels / params->groups;
    l->columns.window = &params->window;
    l->columns.in = call->in;
    l->columns.pad_code = params->pad_code;
    l->columns.inputs = call->in->channels / params->groups;
    eq_measure_columns(&l->columns);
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
    const uint32_t length = l.columns.length;
    const uint64_t weights = (uint64_t)length * (params->groups * (l.outputs + l.outputs % 2));
    const uint64_t widened = (uint64_t)params->pairs * (2 * EQ_TILE_PIXELS + length);
    return weights <= EQ_MAX_ELEMENTS &&
           eq_weights_are(call, (weights * params->weight_bits + 7) / 8) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(&params->finish, call->out.channels),
                        4 * widened +
                            2 * eq_columns_size(&l.columns, params->tiles * EQ_TILE_PIXELS));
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
            eq_gather_columns(&l->columns, y, x, group * l->columns.inputs, end - x, columns);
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
    const uint32_t length = l.columns.length;
    int16_t *columns = wide + 2 * params->pairs * length;
    eq_clear_odd_columns(&l.columns, params->tiles * EQ_TILE_PIXELS, columns);
    tile.weights = wide;
    tile.pitch = l.columns.pitch;
    tile.pairs = length / 2;
    eq_finish_start(&params->finish, l.out);
    for (uint32_t group = 0, weight = 0; group < params->groups; group++) {
        for (uint32_t c = 0; c < l.outputs; c += 2 * params->pairs) {
            const uint32_t channels = eq_min(l.outputs - c, 2 * params->pairs);
            const uint32_t rows = channels + channels % 2;
            eq_widen_weights(call->weights, params->weight_bits, weight, rows * length, wide);
            weight += rows * length;
            tile.end = tile.sums + rows * EQ_TILE_PIXELS;
            run_channels(&l, &tile, columns, group, group * l.outputs + c, channels);
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_direct = {
    1, 1, sizeof(eq_conv_direct_params), EQ_HANDS_OVER, check, run};
