/* Reading and writing tensors in the arena, whatever their layout. */
#ifndef EQ_VIEW_H
#define EQ_VIEW_H

#include "eq_format.h"
#include "eq_util.h"

typedef struct {
    void *data;
    uint32_t layout;
    uint32_t height, width, channels;
} eq_view;

#define EQ_EACH_CODE 0x55555555u

/* The bits of an element. Hexadecimal digit N of the constant is their logarithm in layout N. */
EQ_INLINE uint32_t eq_layout_bits(uint32_t layout) { return 1u << (0x4205531u >> 4 * layout & 7); }

/* A tensor's size in the arena, or 0 if its layout or shape is not valid. */
uint32_t eq_tensor_bytes(const eq_tensor *tensor);

EQ_INLINE void eq_view_of(eq_view *view, const eq_tensor *tensor, uint8_t *arena)
{
    view->data = arena ? arena + tensor->offset : NULL;
    view->layout = tensor->layout;
    view->height = tensor->height;
    view->width = tensor->width;
    view->channels = tensor->channels;
}

/* An assignment could become a call of memcpy(), which a freestanding build lacks. */
EQ_INLINE void eq_copy_view(eq_view *view, const eq_view *from)
{
    view->data = from->data;
    view->layout = from->layout;
    view->height = from->height;
    view->width = from->width;
    view->channels = from->channels;
}

EQ_INLINE bool eq_is_packed(const eq_view *view) { return view->layout == EQ_LAYOUT_PACKED; }

EQ_INLINE bool eq_is_codes(const eq_view *view) { return view->layout <= EQ_LAYOUT_BYTES; }

EQ_INLINE uint32_t eq_elements(const eq_view *view)
{
    return view->height * view->width * view->channels;
}

/* An index counts elements: 2-bit fields, bytes or words. */
EQ_INLINE uint32_t eq_index(const eq_view *view, uint32_t y, uint32_t x, uint32_t channel)
{
    return (y * view->width + x) * view->channels + channel;
}

EQ_INLINE uint32_t eq_get_code(const void *packed, uint32_t index)
{
    return (uint32_t)((const uint8_t *)packed)[index / 4] >> index % 4 * 2 & 3;
}

/* A float comes as its bits. */
EQ_INLINE int32_t eq_get(const eq_view *view, uint32_t index)
{
    if (eq_is_packed(view)) {
        return (int32_t)eq_get_code(view->data, index);
    }
    return view->layout == EQ_LAYOUT_BYTES ? ((const uint8_t *)view->data)[index]
                                           : ((const int32_t *)view->data)[index];
}

/* These two fetch and store 1 to 16 neighbouring elements. */
void eq_get_many(const eq_view *view, uint32_t index, int32_t *values, uint32_t count);
void eq_put(const eq_view *view, uint32_t index, const int32_t *values, uint32_t count);

/* A mask of the first 1 to 16 codes of a qword. */
EQ_INLINE uint32_t eq_first_codes(uint32_t count) { return 0xFFFFFFFFu >> (32 - 2 * count); }

/* 1 to 16 neighbouring packed codes, with zeros above them. */
EQ_INLINE uint32_t eq_get_codes(const uint32_t *qwords, uint32_t index, uint32_t count)
{
    const uint32_t *qword = qwords + index / EQ_QWORD_CODES, shift = index % EQ_QWORD_CODES * 2;
    uint32_t codes = qword[0] >> shift;
    if (shift + 2 * count > 32) {
        codes |= qword[1] << (32 - shift);
    }
    return codes & eq_first_codes(count);
}

/* Stores the first `count` codes at `codes`. */
void eq_put_codes(uint32_t *qwords, uint32_t index, const uint32_t *codes, uint32_t count);

/* The larger of each two codes. Its upper bit is the OR of theirs. Its lower bit is set if one of
 * them is 3, or if one is 1 and neither has an upper bit. */
EQ_INLINE uint32_t eq_max_codes(uint32_t a, uint32_t b)
{
    const uint32_t any = a | b, threes = (a & a >> 1) | (b & b >> 1);
    return any & ~(any >> 1 & ~threes & EQ_EACH_CODE);
}

#endif
