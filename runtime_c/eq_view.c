#include "eq_view.h"

static bool is_dimension(uint32_t size)
{
    return size >= 1 && size <= EQ_MAX_DIM;
}

EQ_COLD uint32_t eq_tensor_bytes(const eq_tensor *tensor)
{
    if (tensor->layout > EQ_LAYOUT_HALVES || !is_dimension(tensor->height) ||
        !is_dimension(tensor->width) || !is_dimension(tensor->channels) ||
        (uint64_t)tensor->height * tensor->width * tensor->channels > EQ_MAX_ELEMENTS) {
        return 0;
    }
    const uint32_t elements = tensor->height * tensor->width * tensor->channels;
    return 4 * eq_ceil_div(elements * eq_layout_bits(tensor->layout), 32);
}

EQ_ONE_COPY void eq_put_codes(uint32_t *qwords, uint32_t index, const uint32_t *codes,
                              uint32_t count)
{
    const uint32_t shift = index % EQ_QWORD_CODES * 2, rest = count % EQ_QWORD_CODES * 2;
    uint32_t *qword = qwords + index / EQ_QWORD_CODES;
    uint32_t pending = *qword & ((1u << shift) - 1), bits = shift + rest;
    for (const uint32_t *end = codes + count / EQ_QWORD_CODES; codes != end; codes++) {
        const uint32_t next = *codes;
        *qword++ = pending | next << shift;
        pending = next >> 1 >> (31 - shift);
    }
    const uint32_t last = rest ? *codes & ((1u << rest) - 1) : 0;
    pending |= last << shift;
    if (bits >= 32) {
        *qword++ = pending;
        pending = last >> (32 - shift);
        bits -= 32;
    }
    if (bits) {
        *qword = pending | *qword >> bits << bits;
    }
}

void eq_get_many(const eq_view *view, uint32_t index, int32_t *values, uint32_t count)
{
    const int32_t *end = values + count;
    if (eq_is_packed(view)) {
        for (uint32_t codes = eq_get_codes(view->data, index, count); values != end; codes >>= 2) {
            *values++ = codes & 3;
        }
    } else if (view->layout == EQ_LAYOUT_BYTES) {
        for (const uint8_t *byte = (const uint8_t *)view->data + index; values != end;) {
            *values++ = *byte++;
        }
    } else {
        for (const int32_t *word = (const int32_t *)view->data + index; values != end;) {
            *values++ = *word++;
        }
    }
}

void eq_put(const eq_view *view, uint32_t index, const int32_t *values, uint32_t count)
{
    if (eq_is_packed(view)) {
        uint32_t codes = 0;
        for (uint32_t i = count; i--;) {
            codes = codes << 2 | ((uint32_t)values[i] & 3);
        }
        eq_put_codes(view->data, index, &codes, count);
    } else if (view->layout == EQ_LAYOUT_BYTES) {
        for (uint8_t *byte = (uint8_t *)view->data + index; count--;) {
            *byte++ = (uint8_t)*values++;
        }
    } else {
        for (int32_t *word = (int32_t *)view->data + index; count--;) {
            *word++ = *values++;
        }
    }
}
