/* Chained multiplication: the walk over blocks of channels, rows and tiles. conv_chained.h has the
 * method.
 *
 * The links of a block of chains are made once, and serve the whole map. Scratch is a tile's sums,
 * the block's scalings if the finish is affine, its links, a spare patch, and the columns. */
#include "conv_chained.h"

#include "columns.h"
#include "direct.h"

enum { NO_PIXEL = EQ_MAX_ELEMENTS };

typedef struct {
    const eq_conv_chained_params *params;
    eq_view in;
    eq_columns columns;
    uint32_t height, width; /* the sides of the map of sums */
    uint32_t channels;      /* those of a whole block */
    uint32_t links;         /* likewise, with any that only fill the last three up */
    eq_chained_tile tile;
    eq_pair_finish pair;
    uint32_t chains; /* those of the block at hand */
    int32_t *sums;
    int16_t *spare;
} layer;

static uint32_t whole_tiles(uint32_t links)
{
    return eq_ceil_div(links, EQ_TILE_LINKS) * EQ_TILE_LINKS;
}

/* A pointwise layer's map is taken as one row. */
static EQ_COLD void measure(layer *l, const eq_call *call)
{
    const eq_conv_chained_params *params = call->params;
    const eq_window *window = &params->window;
    const eq_view *in = call->in;
    l->params = params;
    l->height = eq_sums_height(&params->finish, &call->out);
    l->width = eq_sums_width(&params->finish, &call->out);
    l->in.data = in->data;
    l->in.layout = in->layout;
    l->in.height = in->height;
    l->in.width = in->width;
    l->in.channels = in->channels;
    if ((window->height | window->width | window->stride_y | window->stride_x) == 1 &&
        !(window->pad_top | window->pad_left) && !eq_is_pooled(&params->finish) &&
        l->height == in->height && l->width == in->width) {
        l->in.width = l->width *= l->height;
        l->in.height = l->height = 1;
    }
    l->columns.window = window;
    l->columns.in = &l->in;
    l->columns.pad_code = params->pad_code;
    l->columns.inputs = in->channels;
    eq_measure_columns(&l->columns);
    l->channels = params->chains * (params->links + 1);
    l->links = whole_tiles(params->chains * params->links);
}

static uint32_t scalings_of(const layer *l)
{
    return l->params->finish.kind == EQ_FINISH_AFFINE ? l->channels : 0;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_conv_chained_params *params = call->params;
    if (!eq_is_codes(call->in) || !eq_window_is_valid(&params->window, call->in->channels) ||
        !eq_finish_is_valid(&params->finish, &call->out) ||
        !eq_weight_bits_are_valid(params->weight_bits) || params->strip - 1 >= EQ_MAX_STRIP ||
        params->links - 1 >= EQ_MAX_LINKS || params->spacing - 1 >= 15 ||
        params->chains - 1 >= EQ_MAX_CHAINS) {
        return false;
    }
    layer l;
    measure(&l, call);
    const uint32_t length = l.columns.length, outputs = call->out.channels;
    const uint64_t scratch = 4 * EQ_PAIR * (params->chains + l.links) +
                             sizeof(eq_scaling) * scalings_of(&l) +
                             2 * ((uint64_t)length * (l.links + 1) +
                                  eq_columns_size(&l.columns, params->strip));
    return eq_weights_are(call,
                          4 * (uint64_t)outputs * eq_row_words(length / 2, params->weight_bits)) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(&params->finish, outputs), scratch);
}

/* A chain that reaches past the last channel repeats that one, as do the links that fill up. */
EQ_NOINLINE void make_links(const layer *l, const eq_call *call, uint32_t channel, uint32_t *links)
{
    const eq_conv_chained_params *params = l->params;
    const uint32_t pairs = l->tile.pairs, words = eq_row_words(pairs, params->weight_bits);
    const uint32_t *weights = call->weights, *last = weights + (call->out.channels - 1) * words;
    const uint32_t *row = weights + channel * words, count = whole_tiles(l->chains * params->links);
    for (uint32_t i = 0, in_chain = 0, in_tile = 0; i < count; i++, links++) {
        const uint32_t *next = row == last ? row : row + words;
        eq_make_link(params, row, next, pairs, links);
        row = next;
        if (++in_chain == params->links) {
            in_chain = 0;
            row += row == last ? 0 : words;
        }
        if (++in_tile == EQ_TILE_LINKS) {
            in_tile = 0;
            links += EQ_TILE_LINKS * (pairs - 1);
        }
    }
}

/* Runs `count` tiles, each twice as far on as its own pixels are apart. */
EQ_NOINLINE void run_tiles(layer *l, const int16_t *patch, const int16_t *other, uint32_t first,
                           uint32_t second, uint32_t count)
{
    const ptrdiff_t apart = 2 * (other - patch);
    const uint32_t onward = 2 * (second - first);
    l->tile.apart = apart;
    for (;; patch += apart, first += onward, second += onward) {
        l->tile.patch = patch;
        EQ_CALL(eq_multiply_links)(&l->tile);
        if (!l->tile.is_unchained) {
            eq_unchain(l->tile.sums, l->sums, l->chains, l->params->links, l->params->spacing);
        }
        l->pair.put(&l->pair, l->sums, first, second);
        if (!--count) {
            return;
        }
    }
}

/* Computes the whole map for the block at hand. A strip's last pixel may be left over, and then
 * waits in the spare patch for the next strip's first. */
EQ_NOINLINE void run_block(layer *l)
{
    const eq_finish *finish = &l->params->finish;
    const eq_view *out = l->pair.out;
    const uint32_t pitch = l->columns.pitch, strip = l->params->strip;
    int16_t *const spare = l->spare, *const columns = spare + l->columns.length;
    uint32_t waiting = NO_PIXEL;
    for (uint32_t y = 0; y < l->height; y++) {
        for (uint32_t x = 0; x < l->width;) {
            const uint32_t end = eq_min(x + strip, l->width);
            eq_gather_columns(&l->columns, y, x, 0, end - x, columns);
            for (const int16_t *patch = columns; x < end;) {
                const uint32_t index = eq_finish_index(finish, out, y, x);
                uint32_t pixels = 1;
                if (waiting != NO_PIXEL) {
                    run_tiles(l, spare, patch, waiting, index, 1);
                    waiting = NO_PIXEL;
                } else if (x + 1 < end) {
                    pixels = finish->pool_width == 1 ? (end - x) / 2 * 2 : 2;
                    run_tiles(l, patch, patch + pitch, index,
                              eq_finish_index(finish, out, y, x + 1),
                              pixels / 2);
                } else {
                    const eq_any_word *from = (const void *)patch;
                    for (eq_any_word *to = (void *)spare; to != (void *)columns;) {
                        *to++ = *from++;
                    }
                    waiting = index;
                }
                patch += (x += pixels) < end ? pixels * pitch : 0;
            }
        }
    }
    if (waiting != NO_PIXEL) {
        run_tiles(l, spare, spare, waiting, waiting, 1);
    }
}

static EQ_COLD eq_status run(const eq_call *call)
{
    const eq_conv_chained_params *params = call->params;
    layer l;
    measure(&l, call);
    l.sums = call->scratch;
    l.pair.finish = &params->finish;
    l.pair.out = &call->out;
    l.pair.scalings = (eq_scaling *)(l.sums + EQ_PAIR * (params->chains + l.links));
    uint32_t *links = (uint32_t *)(l.pair.scalings + scalings_of(&l));
    l.tile.links = links;
    l.tile.pairs = l.columns.length / 2;
    l.tile.is_unchained = params->links == EQ_BYTE_LINKS && params->spacing == EQ_BYTE_SPACING;
    l.spare = (int16_t *)(links + l.links * l.tile.pairs);
    const uint32_t first_bits = eq_min(params->links * params->spacing, 32);
    const uint32_t headroom = eq_min(32 - first_bits, params->spacing);
    eq_clear_odd_columns(&l.columns, params->strip, l.spare + l.columns.length);
    eq_finish_start(&params->finish, &call->out);
    for (uint32_t channel = 0; channel < call->out.channels; channel += l.channels) {
        const uint32_t count = eq_min(call->out.channels - channel, l.channels);
        l.chains = eq_ceil_div(count, params->links + 1);
        l.tile.sums = l.sums + (l.tile.is_unchained ? 0 : EQ_PAIR * l.chains);
        l.tile.end = l.sums + EQ_PAIR * (l.chains + whole_tiles(l.chains * params->links));
        make_links(&l, call, channel, links);
        eq_pair_prepare(&l.pair, channel, count, headroom);
        run_block(&l);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_chained = {
    1, 1, sizeof(eq_conv_chained_params), EQ_HANDS_OVER, check, run};
