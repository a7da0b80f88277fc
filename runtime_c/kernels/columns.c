#include "columns.h"

#include "direct.h"

/* One kernel row's part of `count` columns. */
typedef struct {
    uint32_t index, across; /* the first input element, and those from column to column */
    uint32_t inputs, count;
    int16_t *codes;
    uint32_t spacing; /* the codes from column to column */
} line;

EQ_NOINLINE void pad(const eq_columns *columns, int16_t *codes, uint32_t count, uint32_t spacing)
{
    const uint32_t padding = (uint8_t)columns->pad_code, inputs = columns->inputs;
    for (; count--; codes += spacing) {
        int16_t *code = codes;
        if (inputs % 4 == 0) {
            for (eq_any_word *pair = (void *)code; pair != (void *)(code + inputs); pair += 2) {
                pair[0] = pair[1] = padding * 0x10001;
            }
        } else {
            do {
                *code++ = (int16_t)padding;
            } while (code != codes + inputs);
        }
    }
}

/* Widens pixels that are a multiple of `words` words. */
EQ_INLINE void widen_words(const line *l, const uint8_t *bytes, uint32_t words)
{
    const uint32_t inputs = l->inputs, skip = l->across - inputs, gap = l->spacing - inputs;
    int16_t *codes = l->codes;
    for (uint32_t left = l->count;; bytes += skip, codes += gap) {
        const uint8_t *end = bytes + inputs;
        do {
            uint32_t fours[4];
            EQ_UNROLL
            for (uint32_t i = 0; i < words; i++) {
                fours[i] = ((const eq_any_word *)(const void *)bytes)[i];
            }
            EQ_UNROLL
            for (uint32_t i = 0; i < words; i++) {
                const uint32_t even = fours[i] & EQ_EVEN_BYTES, odd = eq_odd_bytes(fours[i]);
                eq_any_word *pairs = (void *)(codes + 4 * i);
                pairs[0] = eq_low_halves(even, odd);
                pairs[1] = eq_high_halves(even, odd);
            }
            codes += 4 * words;
        } while ((bytes += 4 * words) != end);
        if (!--left) {
            return;
        }
    }
}

EQ_NOINLINE void widen_bytes(const line *l, const uint8_t *bytes)
{
    if (l->inputs % 16 == 0) {
        widen_words(l, bytes, 4);
    } else {
        widen_words(l, bytes, 1);
    }
}

/* Widens packed pixels that are whole bytes. */
EQ_NOINLINE void widen_packed(const line *l, const uint8_t *bytes)
{
    for (uint32_t i = 0; i < l->count; i++) {
        const uint8_t *byte = bytes + i * (l->across / 4), *end = byte + l->inputs / 4;
        eq_any_word *pairs = (void *)(l->codes + i * l->spacing);
        do {
            const uint32_t twice = *byte * 0x4001u;
            *pairs++ = twice & 0x30003;
            *pairs++ = twice >> 4 & 0x30003;
        } while (++byte != end);
    }
}

/* Widens the pixels of a colour picture, which are too short for a loop of their own. */
EQ_NOINLINE void widen_triples(const line *l, const uint8_t *bytes)
{
    const uint32_t across = l->across, spacing = l->spacing;
    int16_t *wide = l->codes;
    for (uint32_t left = l->count;; bytes += across, wide += spacing) {
        const int16_t a = bytes[0], b = bytes[1], c = bytes[2];
        wide[0] = a;
        wide[1] = b;
        wide[2] = c;
        if (!--left) {
            return;
        }
    }
}

/* In the last two cases, the inner loop runs along the row or along the channels, whichever is
 * longer. */
EQ_INLINE void widen(const eq_view *in, const line *l)
{
    const uint8_t *bytes = in->data;
    if (l->inputs % 4 == 0 && eq_is_packed(in)) {
        widen_packed(l, bytes + l->index / 4);
    } else if (l->inputs % 4 == 0) {
        widen_bytes(l, bytes + l->index);
    } else if (l->inputs == 3 && !eq_is_packed(in)) {
        widen_triples(l, bytes + l->index);
    } else if (l->inputs < l->count) {
        for (uint32_t c = 0; c < l->inputs; c++) {
            eq_widen_codes(in, l->index + c, l->across, l->count, l->codes + c, l->spacing);
        }
    } else {
        for (uint32_t i = 0; i < l->count; i++) {
            eq_widen_codes(in, l->index + i * l->across, 1, l->inputs, l->codes + i * l->spacing,
                           1);
        }
    }
}

/* Copies `count` input columns, from x on. */
EQ_NOINLINE void gather_line(const eq_columns *columns, uint32_t y, int32_t x, uint32_t channel,
                             uint32_t count, int16_t *codes)
{
    const eq_window *window = columns->window;
    const eq_view *in = columns->in;
    const uint32_t stride = columns->are_shared ? 1 : window->stride_x;
    const int32_t room = (int32_t)in->width - x;
    const uint32_t first = x < 0 ? eq_min(eq_ceil_div((uint32_t)-x, stride), count) : 0;
    const uint32_t end = room > 0 ? eq_min(eq_ceil_div((uint32_t)room, stride), count) : 0;
    line l;
    l.across = stride * in->channels;
    l.inputs = columns->inputs;
    l.count = end - first;
    l.spacing = columns->are_shared ? columns->column : columns->length;
    uint32_t row = (uint32_t)eq_window_top(window, y);
    for (uint32_t left = window->height; left--; codes += l.inputs, row += window->dilation_y) {
        if (row >= in->height || !l.count) {
            pad(columns, codes, count, l.spacing);
            continue;
        }
        if (first) {
            pad(columns, codes, first, l.spacing);
        }
        if (end != count) {
            pad(columns, codes + end * l.spacing, count - end, l.spacing);
        }
        l.index = eq_index(in, row, (uint32_t)x + first * stride, channel);
        l.codes = codes + first * l.spacing;
        widen(in, &l);
    }
}

EQ_COLD void eq_clear_odd_columns(const eq_columns *columns, uint32_t pixels, int16_t *codes)
{
    const uint32_t size = (uint32_t)eq_columns_size(columns, pixels);
    for (uint32_t end = columns->column; end <= size; end += columns->column) {
        codes[end - 1] = 0;
    }
}

void eq_gather_columns(const eq_columns *columns, uint32_t y, uint32_t x, uint32_t channel,
                       uint32_t pixels, int16_t *codes)
{
    const eq_window *window = columns->window;
    const int32_t left = eq_window_left(window, x);
    if (columns->are_shared) {
        gather_line(columns, y, left, channel, (pixels - 1) * window->stride_x + window->width,
                    codes);
        return;
    }
    for (uint32_t kx = 0; kx < window->width; kx++) {
        gather_line(columns, y, left + (int32_t)(kx * window->dilation_x), channel, pixels,
                    codes + kx * columns->column);
    }
}
