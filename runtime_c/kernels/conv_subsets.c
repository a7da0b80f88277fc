/* Tables for wider codes: the walk over tiles and input rows. conv_subsets.h has the method.
 *
 * Scratch is the live tables, a ring of accumulator rows, the sums of two pixels, and the scalings
 * if the finish is affine. */
#include "conv_subsets.h"

#include "pair_finish.h"

enum { NO_PIXEL = EQ_MAX_ELEMENTS };

typedef struct {
    const eq_conv_subsets_params *params;
    const eq_view *in;
    const uint32_t *columns, *taps; /* each plane's input column, and each tap's first plane */
    const int8_t *lowest;
    const uint16_t *signs;
    uint32_t height, width; /* the sides of the map of sums */
    uint32_t chunk, words;  /* the strip, or the whole chunks that cover the width */
    uint32_t sums, units;
    uint32_t band_rows, ring_rows, row_words;
    uint32_t y[EQ_SUBSET_TILES], x[EQ_SUBSET_TILES]; /* an idle tile's corner is off the map */
    uint32_t *tables, *ring;
    int32_t *pair_sums;
    eq_pair_finish pair;
} walk;

static EQ_COLD void measure(walk *w, const eq_call *call)
{
    const eq_conv_subsets_params *params = call->params;
    const uint32_t outputs = call->out.channels;
    w->params = params;
    w->in = call->in;
    w->columns = (const void *)eq_after_finish(&params->finish, outputs);
    w->taps = w->columns + params->planes;
    w->height = eq_sums_height(&params->finish, &call->out);
    w->width = eq_sums_width(&params->finish, &call->out);
    w->chunk = eq_subsets_chunk(params->is_wide);
    w->words = eq_min(params->strip, eq_ceil_div(w->width, w->chunk) * w->chunk);
    w->sums = outputs * params->weight_bits + 1;
    w->units = eq_ceil_div(call->in->channels, EQ_UNIT_CHANNELS);
    w->band_rows = eq_ceil_div(w->height, params->bands);
    w->ring_rows = eq_min(eq_ceil_div(eq_window_rows(&params->window), params->window.stride_y),
                          w->band_rows);
    w->row_words = 2 * w->words * w->sums;
}

static uint32_t lowest_bytes(const eq_call *call)
{
    const eq_conv_subsets_params *params = call->params;
    return params->weight_bits > 1 ? 4 * eq_ceil_div(call->out.channels, 4) : 0;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_conv_subsets_params *params = call->params;
    const eq_window *window = &params->window;
    const uint32_t outputs = call->out.channels;
    if (call->in->layout != EQ_LAYOUT_BYTES || !eq_window_is_valid(window, call->in->channels) ||
        !eq_finish_is_valid(&params->finish, &call->out) || params->is_wide > 1 ||
        params->weight_bits - 1 >= EQ_MAX_SUBSET_BITS || params->strip - 1 >= EQ_MAX_STRIP ||
        params->strip % eq_subsets_chunk(params->is_wide) || params->bands - 1 >= EQ_MAX_DIM ||
        params->planes < params->strip || params->planes > EQ_MAX_DIM / EQ_UNIT_ENTRIES ||
        (uint64_t)params->live * window->width - 1 >= EQ_MAX_SUBSET_RUN || params->headroom > 31 ||
        !eq_sizes_are(call,
                      sizeof *params + eq_finish_bytes(&params->finish, outputs) +
                          4 * (params->planes + window->width),
                      0)) {
        return false;
    }
    walk w;
    measure(&w, call);
    for (uint32_t kx = 0; kx < window->width; kx++) {
        if (w.taps[kx] > params->planes - params->strip) {
            return false;
        }
    }
    const uint64_t signs = (uint64_t)(w.units * window->height * window->width) * w.sums + 1;
    const uint64_t words = params->live * params->planes * EQ_UNIT_ENTRIES +
                           (uint64_t)w.ring_rows * w.row_words + EQ_PAIR * outputs;
    const uint32_t scalings = params->finish.kind == EQ_FINISH_AFFINE ? outputs : 0;
    return eq_weights_are(call, lowest_bytes(call) + 2 * signs) &&
           call->step->scratch_bytes >= 4 * words + sizeof(eq_scaling) * scalings;
}

static uint32_t *row_of(const walk *w, uint32_t y)
{
    return w->ring + y % w->ring_rows * w->row_words;
}

/* Builds the tables of some units, for the input row `row` of the tiles. */
EQ_NOINLINE void build(const walk *w, uint32_t row, uint32_t first, uint32_t units)
{
    const eq_conv_subsets_params *params = w->params;
    const eq_view *in = w->in;
    uint32_t padding[EQ_UNIT_CHANNELS / 4], ys[EQ_SUBSET_TILES], xs[EQ_SUBSET_TILES];
    for (uint32_t i = 0; i < EQ_SUBSET_TILES; i++) {
        padding[i] = (uint8_t)params->pad_code * EQ_EACH_BYTE;
        ys[i] = (uint32_t)eq_window_top(&params->window, w->y[i]) + row;
        xs[i] = (uint32_t)eq_window_left(&params->window, w->x[i]);
    }
    uint32_t *tables = w->tables;
    for (uint32_t c = first * EQ_UNIT_CHANNELS; units--; c += EQ_UNIT_CHANNELS) {
        for (uint32_t plane = 0; plane < params->planes; plane++, tables += EQ_UNIT_ENTRIES) {
            const uint8_t *pixels[EQ_SUBSET_TILES];
            for (uint32_t i = 0; i < EQ_SUBSET_TILES; i++) {
                const uint32_t x = xs[i] + w->columns[plane];
                pixels[i] = ys[i] < in->height && x < in->width
                                ? (const uint8_t *)in->data + eq_index(in, ys[i], x, c)
                                : (const uint8_t *)padding;
            }
            eq_subsets_build(pixels, eq_min(in->channels - c, EQ_UNIT_CHANNELS),
                             in->channels % 4 == 0, params->is_wide, tables);
        }
    }
}

EQ_NOINLINE void look_up(const walk *w, uint32_t units, const uint16_t *signs, uint32_t *acc)
{
    const eq_conv_subsets_params *params = w->params;
    const uint32_t *tables[EQ_MAX_SUBSET_RUN + 1];
    eq_subset_run run = {tables, signs, acc, acc};
    for (uint32_t word = 0; word < w->words; word += w->chunk) {
        const uint32_t **next = tables;
        for (uint32_t unit = 0; unit < units; unit++) {
            for (uint32_t kx = 0; kx < params->window.width; kx++) {
                *next++ =
                    w->tables + (unit * params->planes + w->taps[kx] + word) * EQ_UNIT_ENTRIES;
            }
        }
        *next = NULL;
        run.acc = run.end;
        run.end += 2 * w->chunk * w->sums;
        if (params->is_wide) {
            EQ_CALL(eq_add_wide_subsets)(&run);
        } else {
            EQ_CALL(eq_add_narrow_subsets)(&run);
        }
    }
}

/* Adds an input row to the open rows of sums, which start at `oldest`. Its tables are built only if
 * one of those uses them. */
static void add_row(const walk *w, uint32_t row, uint32_t oldest)
{
    const eq_window *window = &w->params->window;
    const uint16_t *signs = w->signs;
    for (uint32_t unit = 0; unit < w->units; unit += w->params->live) {
        const uint32_t units = eq_min(w->units - unit, w->params->live);
        const uint32_t row_signs = w->sums * units * window->width;
        bool is_built = false;
        for (uint32_t y = oldest; y < w->band_rows && y * window->stride_y <= row; y++) {
            const uint32_t down = row - y * window->stride_y, ky = down / window->dilation_y;
            if (ky * window->dilation_y == down) {
                if (!is_built) {
                    build(w, row, unit, units);
                }
                is_built = true;
                look_up(w, units, signs + ky * row_signs, row_of(w, y));
            }
        }
        signs += window->height * row_signs;
    }
}

/* Where one tile's part of a word's accumulators lies, from one sum to the next. */
typedef struct {
    const uint32_t *acc;
    uint32_t shift, mask, pitch;
} lane;

EQ_NOINLINE void dot_products(const walk *w, const lane *of, int32_t *sums)
{
    const uint32_t *acc = of->acc, shift = of->shift, mask = of->mask, pitch = of->pitch;
    const uint32_t all = acc[(w->sums - 1) * pitch] >> shift & mask, bits = w->params->weight_bits;
    const int32_t *end = sums + EQ_PAIR * w->pair.count;
    for (; bits == 1 && sums != end; sums += EQ_PAIR, acc += pitch) {
        *sums = (int32_t)(2 * (*acc >> shift & mask) - all);
    }
    for (const int8_t *lowest = w->lowest; sums != end; sums += EQ_PAIR) {
        uint32_t digits = 0;
        for (uint32_t i = 0; i < bits; i++, acc += pitch) {
            digits = 2 * digits + (*acc >> shift & mask);
        }
        *sums = (int32_t)(digits + (uint32_t)*lowest++ * all);
    }
}

/* Turns a complete accumulator row into row `row` of the tiles, two pixels at a time. */
EQ_NOINLINE void finish(const walk *w, uint32_t row)
{
    const bool is_wide = w->params->is_wide;
    lane of = {NULL, 0, is_wide ? 0xFFFFFFFFu : 0xFFFF, 2 * w->chunk};
    uint32_t waiting = NO_PIXEL;
    for (uint32_t tile = 0; tile < EQ_SUBSET_TILES; tile++) {
        const uint32_t y = w->y[tile] + row;
        const uint32_t *acc = row_of(w, row) + (is_wide ? tile % 2 : tile / 2);
        of.shift = is_wide ? 0 : tile % 2 * 16;
        for (uint32_t j = 0; y < w->height && j < eq_min(w->words, w->width - w->x[tile]); j++) {
            const uint32_t index = eq_finish_index(w->pair.finish, w->pair.out, y, w->x[tile] + j);
            const uint32_t in_chunk = j & (w->chunk - 1);
            of.acc = acc + 2 * ((j - in_chunk) * w->sums + in_chunk);
            dot_products(w, &of, w->pair_sums + (waiting != NO_PIXEL));
            if (waiting != NO_PIXEL) {
                w->pair.put(&w->pair, w->pair_sums, waiting, index);
            }
            waiting = waiting == NO_PIXEL ? index : NO_PIXEL;
        }
    }
    if (waiting != NO_PIXEL) {
        for (uint32_t c = 0; c < w->pair.count; c++) {
            w->pair_sums[EQ_PAIR * c + 1] = w->pair_sums[EQ_PAIR * c];
        }
        w->pair.put(&w->pair, w->pair_sums, waiting, waiting);
    }
}

/* A row that is padding of zeros in every tile adds nothing. */
static void run_tiles(const walk *w)
{
    const eq_window *window = &w->params->window;
    for (uint32_t row = 0, oldest = 0, newest = 0; oldest < w->band_rows; row++) {
        if (newest < w->band_rows && row == newest * window->stride_y) {
            uint32_t *acc = row_of(w, newest++);
            for (const uint32_t *end = acc + w->row_words; acc != end; acc += 4) {
                acc[0] = acc[1] = acc[2] = acc[3] = 0;
            }
        }
        bool has_codes = w->params->pad_code;
        for (uint32_t i = 0; i < EQ_SUBSET_TILES; i++) {
            has_codes |= w->y[i] < w->height &&
                         (uint32_t)eq_window_top(window, w->y[i]) + row < w->in->height;
        }
        if (has_codes) {
            add_row(w, row, oldest);
        }
        if (row + 1 == oldest * window->stride_y + eq_window_rows(window)) {
            finish(w, oldest++);
        }
    }
}

static EQ_COLD eq_status run(const eq_call *call)
{
    const eq_conv_subsets_params *params = call->params;
    walk w;
    measure(&w, call);
    w.lowest = call->weights;
    w.signs = (const void *)(w.lowest + lowest_bytes(call));
    w.tables = call->scratch;
    w.ring = w.tables + params->live * params->planes * EQ_UNIT_ENTRIES;
    w.pair_sums = (int32_t *)w.ring + w.ring_rows * w.row_words;
    w.pair.finish = &params->finish;
    w.pair.out = &call->out;
    w.pair.scalings = (eq_scaling *)(w.pair_sums + EQ_PAIR * call->out.channels);
    eq_pair_prepare(&w.pair, 0, call->out.channels, params->headroom);
    eq_finish_start(&params->finish, &call->out);
    for (uint32_t y = 0, x = 0; y < w.height;) {
        for (uint32_t i = 0; i < EQ_SUBSET_TILES; i++) {
            const bool has_lane = i < 2 || !params->is_wide;
            w.y[i] = has_lane ? eq_min(y, w.height) : w.height;
            w.x[i] = x;
            if (has_lane && (x += w.words) >= w.width) {
                x = 0;
                y += w.band_rows;
            }
        }
        run_tiles(&w);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_subsets = {
    1, 1, sizeof(eq_conv_subsets_params), EQ_HANDS_OVER, check, run};
