#include "runs.h"

/* Copies units of `size` bytes. Each holds 2^`shift` elements, and an element is never wider. */
EQ_INLINE void copy_units(const eq_view *in, const eq_view *out, const eq_runs *runs,
                          uint32_t shift, uint32_t size)
{
    const uint32_t bytes = (runs->length >> shift) * size;
    const uint32_t from_step = (uint32_t)((int32_t)runs->from_step >> shift) * size;
    const uint32_t to_step = (uint32_t)((int32_t)runs->to_step >> shift) * size;
    const uint8_t *const source = in->data;
    uint8_t *const target = out->data;
    uint32_t from = (runs->from >> shift) * size, to = (runs->to >> shift) * size;
    for (uint32_t left = runs->count; left--; from += from_step, to += to_step) {
        const uint8_t *next = source + from, *end = next + bytes;
        uint8_t *place = target + to;
        do {
            if (size == 4) {
                *(eq_any_word *)(void *)place = *(const eq_any_word *)(const void *)next;
            } else {
                *place = *next;
            }
            place += size;
        } while ((next += size) != end);
    }
}

EQ_NOINLINE void copy_elements(const eq_view *in, const eq_view *out, const eq_runs *runs)
{
    uint32_t from = runs->from, to = runs->to;
    for (uint32_t left = runs->count; left--; from += runs->from_step, to += runs->to_step) {
        for (uint32_t i = 0; i < runs->length; i += EQ_QWORD_CODES) {
            const uint32_t count = eq_min(runs->length - i, EQ_QWORD_CODES);
            if (eq_is_packed(in) && eq_is_packed(out)) {
                const uint32_t codes = eq_get_codes(in->data, from + i, count);
                eq_put_codes(out->data, to + i, &codes, count);
            } else {
                int32_t values[EQ_QWORD_CODES];
                eq_get_many(in, from + i, values, count);
                eq_put(out, to + i, values, count);
            }
        }
    }
}

void eq_copy_runs(const eq_view *in, const eq_view *out, const eq_runs *runs)
{
    const uint32_t places = runs->from | runs->to | runs->length | runs->from_step | runs->to_step;
    const uint32_t bits = places * eq_layout_bits(in->layout);
    const uint32_t word_shift = eq_is_packed(in) ? 4 : eq_is_codes(in) ? 2 : 0;
    if (in->layout != out->layout || bits % 8) {
        copy_elements(in, out, runs);
    } else if (bits % 32) {
        copy_units(in, out, runs, word_shift - 2, 1);
    } else {
        copy_units(in, out, runs, word_shift, 4);
    }
}
