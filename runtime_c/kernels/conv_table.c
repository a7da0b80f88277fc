/* Table kn2row: the walk over tiles and input rows. conv_table.h has the method. */
#include "conv_table.h"

enum { NO_KERNEL_ROW = EQ_MAX_DIM };

/* The tiles, and the ring of accumulator rows. */
typedef struct {
    eq_tiles tiles;
    const eq_table_run *runs;
    uint32_t band_rows;
    uint32_t *tables, *ring, *ring_end;
    uint32_t ring_rows, row_words;
    uint32_t first; /* the oldest open row of the tiles */
    uint32_t *first_acc;
    eq_look_ups look_ups;
    const eq_table_run *started; /* the run that those are set for */
} walk;

static EQ_COLD void measure(walk *w, const eq_call *call)
{
    const eq_conv_table_params *params = call->params;
    const eq_finish *finish = &params->finish;
    const eq_view *in = call->in, *out = &call->out;
    const uint32_t height = eq_sums_height(finish, out), width = eq_sums_width(finish, out);
    const bool swap = params->is_transposed;
    eq_tiles *tiles = &w->tiles;
    tiles->params = params;
    tiles->in = in;
    tiles->out = out;
    tiles->columns = (const void *)eq_after_finish(finish, out->channels);
    tiles->weights = call->weights;
    tiles->in_height = swap ? in->width : in->height;
    tiles->in_width = swap ? in->height : in->width;
    tiles->down = in->channels * (swap ? 1 : in->width);
    tiles->across = in->channels * (swap ? in->width : 1);
    tiles->height = swap ? width : height;
    tiles->width = swap ? height : width;
    tiles->words = eq_min(params->strip, tiles->width);
    tiles->sums = out->channels * params->weight_bits + 1;
    w->runs = (const void *)(tiles->columns + params->planes);
    w->band_rows = eq_ceil_div(tiles->height, params->bands);
    w->ring_rows = eq_min(eq_ceil_div(eq_window_rows(&params->window), params->window.stride_y),
                          w->band_rows);
    w->row_words = 2 * tiles->words * tiles->sums;
}

static uint32_t table_words(const eq_conv_table_params *params)
{
    return params->live * EQ_UNIT_ENTRIES * params->planes;
}

static EQ_COLD bool run_is_valid(const eq_conv_table_params *params, const eq_table_run *run)
{
    bool valid = run->units <= params->live && run->qwords - 1u < EQ_MAX_RUN_QWORDS &&
                 run->idle_pairs < EQ_QWORD_FIELDS / 2;
    for (uint32_t i = 0; i < EQ_MAX_RUN_FIELDS; i++) {
        const uint32_t entry = run->fields[i] / params->planes;
        valid &= entry / EQ_UNIT_ENTRIES < params->live &&
                 entry % EQ_UNIT_ENTRIES + (1u << eq_field_bits(i)) <= EQ_UNIT_ENTRIES &&
                 run->fields[i] - entry * params->planes + params->strip <= params->planes;
    }
    return valid;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_conv_table_params *params = call->params;
    const uint32_t outputs = call->out.channels;
    if (!eq_is_packed(call->in) || !eq_window_is_valid(&params->window, call->in->channels) ||
        !eq_finish_is_valid(&params->finish, &call->out) || params->weight_bits - 1 >= 2 ||
        params->strip - 1 >= EQ_MAX_STRIP || params->bands - 1 >= EQ_MAX_DIM ||
        params->planes < params->strip || params->planes % 2 || params->live == 0 ||
        (uint64_t)params->live * params->planes > 0x10000 / EQ_UNIT_ENTRIES ||
        !eq_sizes_are(call,
                      sizeof *params + eq_finish_bytes(&params->finish, outputs) +
                          4 * params->planes + (uint64_t)params->runs * sizeof(eq_table_run),
                      0)) {
        return false;
    }
    walk w;
    measure(&w, call);
    uint64_t units = 0;
    uint32_t length = 0;
    for (const eq_table_run *run = w.runs; run != w.runs + params->runs; run++) {
        if (!run_is_valid(params, run) || length > EQ_MAX_DIM) {
            return false;
        }
        units += run->units;
        length += run->qwords;
    }
    const uint64_t qwords = (uint64_t)length * params->window.height * w.tiles.sums + 1;
    const uint64_t ring_words = (uint64_t)w.ring_rows * w.row_words;
    return units == eq_ceil_div(call->in->channels, EQ_QWORD_CODES) &&
           eq_weights_are(call, 4 * qwords + (params->weight_bits - 1) * outputs) &&
           call->step->scratch_bytes / 4 >= table_words(params) + ring_words;
}

/* Which row of the kernel lies `down` input rows below the top of its window. */
static uint32_t kernel_row(const eq_window *window, uint32_t down)
{
    if (window->dilation_y == 1) {
        return down;
    }
    return down % window->dilation_y ? NO_KERNEL_ROW : down / window->dilation_y;
}

static bool adds_anything(const walk *w, uint32_t row)
{
    const eq_tiles *tiles = &w->tiles;
    const eq_window *window = &tiles->params->window;
    bool is_used = false, has_codes = tiles->params->pad_code;
    for (uint32_t y = w->first; !is_used && y < w->band_rows && y * window->stride_y <= row; y++) {
        is_used = kernel_row(window, row - y * window->stride_y) != NO_KERNEL_ROW;
    }
    for (uint32_t lane = 0; !has_codes && lane < EQ_LANES; lane++) {
        has_codes = tiles->top[lane] + row < tiles->in_height;
    }
    return is_used && has_codes;
}

static uint32_t *next_in_ring(const walk *w, uint32_t *acc)
{
    return acc + w->row_words == w->ring_end ? w->ring : acc + w->row_words;
}

/* Compares all that follows `units`. */
static bool has_same_fields(const eq_table_run *run, const eq_table_run *other)
{
    const eq_any_word *a = (const void *)run, *b = (const void *)other;
    const eq_any_word *end = a + 2 + run->qwords * EQ_QWORD_FIELDS / 2;
    while (run != other && ++a != end) {
        if (*a != *++b) {
            return false;
        }
    }
    return true;
}

/* Adds one run to every open accumulator row. `weights` is [ky][sum][qword]. */
EQ_NOINLINE void add_run(walk *w, uint32_t row, const eq_table_run *run, const uint32_t *weights)
{
    const eq_window *window = &w->tiles.params->window;
    eq_look_ups *look_ups = &w->look_ups;
    if (!w->started || !has_same_fields(run, w->started)) {
        w->started = run;
        look_ups->fields = run->fields;
        look_ups->qwords = run->qwords;
        look_ups->idle_pairs = run->idle_pairs;
#if EQ_BY_PLANE
        eq_table_start_run(look_ups, w->tiles.words);
#endif
    }
    uint32_t *acc = w->first_acc;
    for (uint32_t y = w->first; y < w->band_rows && y * window->stride_y <= row; y++) {
        const uint32_t ky = kernel_row(window, row - y * window->stride_y);
        if (ky != NO_KERNEL_ROW) {
            look_ups->entries = w->tables;
            look_ups->weights = weights + ky * look_ups->sums * run->qwords;
            look_ups->acc = acc;
            look_ups->is_first = ky == 0 && run == w->runs;
            eq_table_look_up(look_ups, w->tiles.words);
        }
        acc = next_in_ring(w, acc);
    }
}

static uint32_t tables_for(uint32_t channels)
{
    return 1u + (channels > EQ_TABLE_CHANNELS) + (channels > 2 * EQ_TABLE_CHANNELS);
}

static void add_row(walk *w, uint32_t row)
{
    const eq_tiles *tiles = &w->tiles;
    const eq_conv_table_params *params = tiles->params;
    const uint32_t *weights = tiles->weights;
    uint32_t unit = 0;
    for (const eq_table_run *run = w->runs; run != w->runs + params->runs; run++) {
        if (run->units) {
            eq_table_read(tiles, row, unit, run->units, w->tables);
        }
        for (uint32_t live = 0; live < run->units; live++, unit++) {
            const uint32_t channels = tiles->in->channels - unit * EQ_QWORD_CODES;
            uint32_t *entries = w->tables + live * EQ_UNIT_ENTRIES * params->planes;
            EQ_CALL(eq_table_build)(entries, params->planes, tables_for(channels));
        }
        add_run(w, row, run, weights);
        weights += params->window.height * tiles->sums * run->qwords;
    }
}

/* A row of zeros adds nothing, but it may be the first of a window. */
static void skip_row(const walk *w, uint32_t row)
{
    const uint32_t stride = w->tiles.params->window.stride_y;
    uint32_t *acc = w->first_acc;
    for (uint32_t y = w->first; y < w->band_rows && y * stride <= row; y++) {
        if (y * stride == row) {
            eq_clear_pairs(acc, acc + w->row_words);
        }
        acc = next_in_ring(w, acc);
    }
}

EQ_NOINLINE EQ_COLD void run_tiles(walk *w)
{
    const eq_tiles *tiles = &w->tiles;
    const eq_window *window = &tiles->params->window;
    w->first = 0;
    w->first_acc = w->ring;
    for (uint32_t row = 0; w->first < w->band_rows; row++) {
        if (adds_anything(w, row)) {
            add_row(w, row);
        } else {
            skip_row(w, row);
        }
        if (row + 1 == w->first * window->stride_y + eq_window_rows(window)) {
            eq_table_finish(tiles, w->first, w->first_acc);
            w->first++;
            w->first_acc = next_in_ring(w, w->first_acc);
        }
    }
}

static EQ_COLD eq_status run(const eq_call *call)
{
    const eq_conv_table_params *params = call->params;
    walk w;
    eq_tiles *tiles = &w.tiles;
    measure(&w, call);
    const uint32_t lowest_words = (params->weight_bits - 1) * eq_ceil_div(call->out.channels, 4);
    tiles->lowest = (const int8_t *)call->weights + call->step->weights_bytes - 4 * lowest_words;
    w.tables = call->scratch;
    w.ring = w.tables + table_words(params);
    w.ring_end = w.ring + w.ring_rows * w.row_words;
    w.started = NULL;
    w.look_ups.planes = params->planes;
    w.look_ups.sums = tiles->sums;
    eq_finish_start(&params->finish, &call->out);
    for (uint32_t y = 0, x = 0; y < tiles->height;) {
        for (uint32_t lane = 0; lane < EQ_LANES; lane++) {
            tiles->y[lane] = eq_min(y, tiles->height);
            tiles->x[lane] = x;
            tiles->top[lane] = (uint32_t)eq_window_top(&params->window, tiles->y[lane]);
            tiles->left[lane] = (uint32_t)eq_window_left(&params->window, x);
            if ((x += tiles->words) >= tiles->width) {
                x = 0;
                y += w.band_rows;
            }
        }
        run_tiles(&w);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_table = {
    1, 1, sizeof(eq_conv_table_params), EQ_HANDS_OVER, check, run};
