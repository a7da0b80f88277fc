/* The last stage of a kernel: sums become codes or scores, and are stored. */
#ifndef EQ_FINISH_H
#define EQ_FINISH_H

#include "eq_view.h"

/* A view of this layout, which no image can name, stores nothing. Its `data` is an eq_sink, which
 * takes the results of the finish. */
enum { EQ_LAYOUT_SINK = 7 };

typedef struct eq_sink eq_sink;

/* Takes `count` channels from `channel` on, of the pixel whose channel 0 has the index `pixel`. */
typedef void eq_sink_put(const eq_sink *sink, uint32_t pixel, uint32_t channel,
                         const int32_t *values, uint32_t count);

struct eq_sink {
    eq_sink_put *put;
    /* Unless it is null, this takes `count` codes as bytes, for the elements from `index` on. */
    void (*put_bytes)(const eq_sink *sink, const uint8_t *bytes, uint32_t index, uint32_t count);
};

bool eq_finish_is_valid(const eq_finish *finish, const eq_view *out);

/* An eq_finish ends its kernel's parameters, so its records follow it directly. */
EQ_INLINE const int32_t *eq_finish_records(const eq_finish *finish)
{
    return (const int32_t *)(finish + 1);
}

/* The size of the records of `channels` channels, for a kernel with one input. */
uint32_t eq_finish_bytes(const eq_finish *finish, uint32_t channels);

/* What follows the records: the kernel's own tables. */
EQ_INLINE const uint8_t *eq_after_finish(const eq_finish *finish, uint32_t channels)
{
    return (const uint8_t *)eq_finish_records(finish) + eq_finish_bytes(finish, channels);
}

/* The affine op for `count` neighbouring channels. Each record has `inputs` multipliers, and each
 * input's terms lie 16 after the last one's. The results replace the first terms. */
void eq_affine_apply(const eq_finish *finish, const int32_t *records, uint32_t inputs,
                     int32_t *terms, uint32_t count);

EQ_INLINE bool eq_is_pooled(const eq_finish *finish)
{
    return (finish->pool_height | finish->pool_width) != 1;
}

/* The size of the map of sums. A fused max-pool makes the output smaller than that. */
EQ_INLINE uint32_t eq_sums_height(const eq_finish *finish, const eq_view *out)
{
    return out->height * finish->pool_height;
}

EQ_INLINE uint32_t eq_sums_width(const eq_finish *finish, const eq_view *out)
{
    return out->width * finish->pool_width;
}

/* A kernel that can pool calls this first. */
void eq_finish_start(const eq_finish *finish, const eq_view *out);

/* The index where channel 0 of the sums at (y, x) goes. */
EQ_INLINE uint32_t eq_finish_index(const eq_finish *finish, const eq_view *out, uint32_t y,
                                   uint32_t x)
{
    if (eq_is_pooled(finish)) {
        return eq_index(out, y / finish->pool_height, x / finish->pool_width, 0);
    }
    return eq_index(out, y, x, 0);
}

/* Kernels hand over the codes of so many channels at a time. */
enum { EQ_BATCH_QWORDS = 8, EQ_BATCH_CHANNELS = EQ_BATCH_QWORDS * EQ_QWORD_CODES };

/* Stores `count` codes, or pools them with those that are there, as the finish says. */
void eq_finish_codes(const eq_finish *finish, const eq_view *out, uint32_t index,
                     const uint32_t *codes, uint32_t count);

/* The codes of 1 to 16 channels with records of EQ_FINISH_CODES, whose sums lie `stride` apart. */
uint32_t eq_codes_of(const int32_t *sums, uint32_t stride, const int32_t *records, uint32_t count);

/* Finishes and stores `count` channels of one pixel, from `channel` on. `pixel` is the index of its
 * channel 0. `sums` is overwritten. */
void eq_finish_store(const eq_finish *finish, const eq_view *out, uint32_t pixel, uint32_t channel,
                     int32_t *sums, uint32_t count);

/* Does the same, but takes a shorter way where plain sums go to a sink. */
EQ_INLINE void eq_finish_put(const eq_finish *finish, const eq_view *out, uint32_t pixel,
                             uint32_t channel, int32_t *sums, uint32_t count)
{
    if (out->layout == EQ_LAYOUT_SINK && finish->kind == EQ_FINISH_SUMS) {
        const eq_sink *sink = out->data;
        sink->put(sink, pixel, channel, sums, count);
    } else {
        eq_finish_store(finish, out, pixel, channel, sums, count);
    }
}

#endif
