/* Channels in lanes: the walk over bands, blocks and tiles. conv_lanes.h has the method.
 *
 * Scratch is the tables if there are any, the terms' offsets, and the band. */
#include "conv_lanes.h"

enum { TILE_CHANNELS = EQ_LANES_BLOCKS * EQ_BLOCK_CHANNELS, LEVELS = 3 };

typedef struct {
    const eq_conv_lanes_params *params;
    const eq_view *out;
    eq_view in;
    eq_band band;
    bool shuffles;
    uint32_t height, width; /* the sides of the map of sums */
    uint32_t rows;          /* the rows of sums in a band */
    uint32_t spans, span;   /* a kernel row's operands lie in so many unbroken spans, so long */
    uint32_t stride;        /* in operands, from one term to the next */
    uint32_t terms, table_bytes;
} layer;

static uint32_t input_rows(const layer *l, uint32_t rows)
{
    return (rows - 1) * l->params->window.stride_y + eq_window_rows(&l->params->window);
}

static void measure(layer *l, const eq_call *call)
{
    const eq_conv_lanes_params *params = call->params;
    const eq_window *window = &params->window;
    l->params = l->band.params = params;
    l->out = &call->out;
    l->in.data = call->in->data;
    l->in.layout = call->in->layout;
    l->in.height = params->is_dense ? 1 : call->in->height;
    l->in.width = params->is_dense ? 1 : call->in->width;
    l->in.channels = params->is_dense ? eq_elements(call->in) : call->in->channels;
    l->shuffles = params->weight_bits == 1;
    l->height = eq_sums_height(&params->finish, l->out);
    l->width = eq_sums_width(&params->finish, l->out);
    l->rows = eq_min(params->rows, l->height);
    l->band.in = &l->in;
    l->band.depth = l->shuffles ? eq_ceil_div(l->in.channels, EQ_BYTE_CODES) : l->in.channels;
    l->band.columns = (l->width - 1) * window->stride_x + eq_window_columns(window);
    l->spans = window->dilation_x == 1 ? 1 : window->width;
    l->span = (window->dilation_x == 1 ? window->width : 1) * l->band.depth;
    l->stride = l->shuffles ? 1 : 2;
    l->terms = window->height * l->spans * eq_ceil_div(l->span, l->stride);
    l->table_bytes = l->shuffles ? EQ_SHUFFLE_TABLE_BYTES : 0;
}

static uint64_t block_bytes(const layer *l)
{
    return l->shuffles ? sizeof(eq_block) + (uint64_t)l->terms * EQ_BLOCK_CHANNELS
                       : (uint64_t)l->terms * sizeof(eq_block);
}

static bool check(const eq_call *call)
{
    const eq_conv_lanes_params *params = call->params;
    const uint32_t outputs = call->out.channels;
    layer l;
    measure(&l, call);
    if (!(l.shuffles ? eq_is_packed(&l.in) : eq_is_codes(&l.in) && params->weight_bits == 16) ||
        !eq_window_is_valid(&params->window, l.in.channels) ||
        !eq_finish_is_valid(&params->finish, l.out) || params->rows == 0) {
        return false;
    }
    const uint64_t pixels = (uint64_t)input_rows(&l, l.rows) * l.band.columns;
    return pixels <= EQ_MAX_ELEMENTS &&
           eq_weights_are(call, eq_ceil_div(outputs, EQ_BLOCK_CHANNELS) * block_bytes(&l)) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(&params->finish, outputs),
                        l.table_bytes + 4 * l.terms + 2 * (pixels * l.band.depth + 1));
}

static void list_offsets(const layer *l, uint32_t *offsets)
{
    const eq_window *window = &l->params->window;
    for (uint32_t ky = 0; ky < window->height; ky++) {
        for (uint32_t kx = 0; kx < l->spans; kx++) {
            const uint32_t pixel = ky * window->dilation_y * l->band.columns + kx * window->dilation_x;
            for (uint32_t i = 0; i < l->span; i += l->stride) {
                *offsets++ = pixel * l->band.depth + i;
            }
        }
    }
}

/* Places the thresholds of up to two blocks, from `channel` on. */
static void place_thresholds(const layer *l, uint32_t channel, eq_block *thresholds)
{
    const int32_t *records = eq_finish_records(&l->params->finish);
    for (uint32_t c = 0; c < TILE_CHANNELS; c++) {
        const int32_t *record = records + LEVELS * eq_min(channel + c, l->out->channels - 1);
        eq_block *own = thresholds + c / EQ_BLOCK_CHANNELS * LEVELS;
        EQ_UNROLL
        for (uint32_t level = 0; level < LEVELS; level++) {
            own[level][c % EQ_BYTE_CODES][c / EQ_BYTE_CODES % EQ_BLOCK_BYTES] = record[level];
        }
    }
}

/* `places` is where channel 0 of each pixel goes. */
static void finish_codes(const layer *l, const eq_lanes_tile *tile, uint32_t block, uint32_t channel,
                         const uint32_t *places, const eq_block *thresholds)
{
    const eq_finish *finish = &l->params->finish;
    const uint32_t count = eq_min(l->out->channels - channel, EQ_BLOCK_CHANNELS);
    const uint32_t pixels = tile->pixels;
    uint32_t codes[EQ_LANES_PIXELS][2];
    eq_lanes_threshold(tile, block, thresholds + block * LEVELS, codes);
    if (l->out->channels % EQ_BLOCK_CHANNELS) {
        for (uint32_t pixel = 0; pixel < pixels; pixel++) {
            eq_finish_codes(finish, l->out, places[pixel] + channel, codes[pixel], count);
        }
        return;
    }
    uint32_t *qwords = (uint32_t *)l->out->data + channel / EQ_QWORD_CODES;
    const bool is_pooled = eq_is_pooled(finish);
    for (uint32_t pixel = 0; pixel < pixels; pixel++) {
        uint32_t *pair = qwords + places[pixel] / EQ_QWORD_CODES;
        const uint32_t low = is_pooled ? eq_max_codes(pair[0], codes[pixel][0]) : codes[pixel][0];
        pair[1] = is_pooled ? eq_max_codes(pair[1], codes[pixel][1]) : codes[pixel][1];
        pair[0] = low;
    }
}

static void finish_sums(const layer *l, const eq_lanes_tile *tile, uint32_t block, uint32_t channel,
                        const uint32_t *places)
{
    const uint32_t count = eq_min(l->out->channels - channel, EQ_BLOCK_CHANNELS);
    for (uint32_t pixel = 0; pixel < tile->pixels; pixel++) {
        int32_t sums[EQ_BLOCK_CHANNELS];
        for (uint32_t c = 0; c < EQ_BLOCK_CHANNELS; c++) {
            sums[c] = tile->sums[block][pixel][c % EQ_BYTE_CODES][c / EQ_BYTE_CODES];
        }
        eq_finish_put(&l->params->finish, l->out, places[pixel], channel, sums, count);
    }
}

/* The band's `rows` rows from `top` on, for the tile's blocks. A tile may reach over several
 * rows. */
static void run_blocks(const layer *l, eq_lanes_tile *tile, uint32_t top, uint32_t rows,
                       uint32_t channel)
{
    const eq_finish *finish = &l->params->finish;
    const uint32_t across = l->params->window.stride_x * l->band.depth;
    const uint32_t down = l->params->window.stride_y * l->band.depth * l->band.columns;
    const uint32_t width = l->width, pool = finish->pool_width, outputs = l->out->channels;
    eq_block thresholds[EQ_LANES_BLOCKS * LEVELS] EQ_ON_VECTORS;
    if (finish->kind == EQ_FINISH_CODES) {
        place_thresholds(l, channel, thresholds);
    }
    const uint16_t *row = l->band.operands;
    uint32_t place = 0, share = 0; /* the pixels that still go to that place */
    for (uint32_t y = 0, x = 0; y < rows;) {
        uint32_t places[EQ_LANES_PIXELS], pixels = 0;
        for (; pixels < EQ_LANES_PIXELS && y < rows; pixels++) {
            if (x == 0) {
                row = l->band.operands + y * down;
                place = eq_finish_index(finish, l->out, top + y, 0);
                share = pool;
            }
            tile->corners[pixels] = row + x * across;
            places[pixels] = place;
            if (--share == 0) {
                share = pool;
                place += outputs;
            }
            if (++x == width) {
                x = 0;
                y++;
            }
        }
        tile->pixels = pixels;
        (l->shuffles ? eq_lanes_shuffle : eq_lanes_multiply)(tile);
        for (uint32_t block = 0; block < tile->blocks; block++) {
            const uint32_t first = channel + block * EQ_BLOCK_CHANNELS;
            if (finish->kind == EQ_FINISH_CODES) {
                finish_codes(l, tile, block, first, places, (const eq_block *)thresholds);
            } else {
                finish_sums(l, tile, block, first, places);
            }
        }
    }
}

static eq_status run(const eq_call *call)
{
    const uint32_t outputs = call->out.channels;
    layer l;
    measure(&l, call);
    uint32_t *offsets = (uint32_t *)call->scratch + l.table_bytes / 4;
    l.band.operands = (uint16_t *)(offsets + l.terms);
    if (l.shuffles) {
        eq_lanes_make_tables(call->scratch);
    }
    list_offsets(&l, offsets);
    eq_lanes_tile tile;
    for (uint32_t pixel = 0; pixel < EQ_LANES_PIXELS; pixel++) {
        tile.corners[pixel] = l.band.operands;
    }
    tile.offsets = offsets;
    tile.terms = l.terms;
    tile.tables = call->scratch;
    tile.block_bytes = (uint32_t)block_bytes(&l);
    eq_finish_start(&l.params->finish, l.out);
    for (uint32_t top = 0; top < l.height; top += l.rows) {
        const uint32_t rows = eq_min(l.height - top, l.rows);
        eq_band_fill(&l.band, top, input_rows(&l, rows));
        for (uint32_t c = 0; c < outputs; c += TILE_CHANNELS) {
            tile.weights = (const uint8_t *)call->weights + c / EQ_BLOCK_CHANNELS * tile.block_bytes;
            tile.blocks = eq_ceil_div(eq_min(outputs - c, TILE_CHANNELS), EQ_BLOCK_CHANNELS);
            run_blocks(&l, &tile, top, rows, c);
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_lanes = {
    1, 1, sizeof(eq_conv_lanes_params), EQ_HANDS_OVER, check, run};
