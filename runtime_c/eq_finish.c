#include "eq_finish.h"

static bool pool_is_valid(uint32_t size, uint32_t outputs)
{
    return size - 1 < EQ_MAX_FUSED_POOL && size * outputs <= EQ_MAX_DIM;
}

EQ_COLD bool eq_finish_is_valid(const eq_finish *finish, const eq_view *out)
{
    const bool gives_codes = finish->kind == EQ_FINISH_CODES;
    return finish->kind <= EQ_FINISH_CODES && finish->levels <= EQ_MAX_LEVELS &&
           finish->rounding <= EQ_ROUND_DOWN && pool_is_valid(finish->pool_height, out->height) &&
           pool_is_valid(finish->pool_width, out->width) &&
           (gives_codes ? finish->levels == 3 && eq_is_packed(out) : !eq_is_pooled(finish));
}

uint32_t eq_finish_bytes(const eq_finish *finish, uint32_t channels)
{
    switch (finish->kind) {
    case EQ_FINISH_THRESHOLDS:
    case EQ_FINISH_CODES:
        return channels * finish->levels * 4;
    case EQ_FINISH_AFFINE:
        return channels * (uint32_t)(sizeof(eq_affine) + 4);
    default:
        return 0;
    }
}

void eq_finish_start(const eq_finish *finish, const eq_view *out)
{
    if (eq_is_pooled(finish)) {
        uint32_t *qwords = out->data;
        for (uint32_t left = eq_ceil_div(eq_elements(out), EQ_QWORD_CODES); left--;) {
            *qwords++ = 0;
        }
    }
}

EQ_NOINLINE void pool_codes(uint32_t *qwords, uint32_t index, const uint32_t *codes, uint32_t count)
{
    for (const uint32_t end = index + count; index < end; index += EQ_QWORD_CODES) {
        const uint32_t some = eq_min(end - index, EQ_QWORD_CODES);
        const uint32_t larger = eq_max_codes(eq_get_codes(qwords, index, some), *codes++);
        eq_put_codes(qwords, index, &larger, some);
    }
}

EQ_ONE_COPY void eq_finish_codes(const eq_finish *finish, const eq_view *out, uint32_t index,
                               const uint32_t *codes, uint32_t count)
{
    uint32_t *qword = (uint32_t *)out->data + index / EQ_QWORD_CODES;
    const uint32_t *end = codes + count / EQ_QWORD_CODES;
    if ((index | count) % EQ_QWORD_CODES) {
        (eq_is_pooled(finish) ? pool_codes : eq_put_codes)(out->data, index, codes, count);
    } else if (eq_is_pooled(finish)) {
        do {
            *qword = eq_max_codes(*qword, *codes);
            qword++;
        } while (++codes != end);
    } else {
        do {
            *qword++ = *codes;
        } while (++codes != end);
    }
}

/* The number of thresholds that a sum misses is the complement of its code. */
EQ_ONE_COPY uint32_t eq_codes_of(const int32_t *sums, uint32_t stride, const int32_t *records,
                               uint32_t count)
{
    uint32_t misses = 0;
    for (const uint32_t *record = (const uint32_t *)records + 3 * count; count--;) {
        const uint32_t sum = (uint32_t)sums[count * stride];
        record -= 3;
        misses = (misses << 2) + ((sum - record[0]) >> 31) + ((sum - record[1]) >> 31) +
                 ((sum - record[2]) >> 31);
    }
    return ~misses;
}

static int32_t thresholds_reached(int32_t sum, const int32_t *record, uint32_t levels)
{
    uint32_t code = 0;
    for (uint32_t past = levels; code < past;) {
        const uint32_t middle = (code + past) / 2;
        if (sum >= record[middle]) {
            code = middle + 1;
        } else {
            past = middle;
        }
    }
    return (int32_t)code;
}

/* Finishes and stores at most a qword's worth of channels. */
static void put_some(const eq_finish *finish, const eq_view *out, uint32_t pixel, uint32_t channel,
                     const int32_t *record, int32_t *sums, uint32_t count)
{
    const uint32_t index = pixel + channel;
    if (finish->kind == EQ_FINISH_CODES) {
        const uint32_t codes = eq_codes_of(sums, 1, record, count);
        eq_finish_codes(finish, out, index, &codes, count);
        return;
    }
    if (finish->kind == EQ_FINISH_THRESHOLDS) {
        for (uint32_t i = 0; i < count; i++, record += finish->levels) {
            sums[i] = thresholds_reached(sums[i], record, finish->levels);
        }
    } else if (finish->kind == EQ_FINISH_AFFINE) {
        eq_affine_apply(finish, record, 1, sums, count);
    }
    if (out->layout == EQ_LAYOUT_SINK) {
        const eq_sink *sink = out->data;
        sink->put(sink, pixel, channel, sums, count);
    } else {
        eq_put(out, index, sums, count);
    }
}

void eq_finish_store(const eq_finish *finish, const eq_view *out, uint32_t pixel, uint32_t channel,
                     int32_t *sums, uint32_t count)
{
    for (uint32_t i = 0; i < count; i += EQ_QWORD_CODES) {
        const uint32_t before = eq_finish_bytes(finish, channel + i) / 4;
        put_some(finish, out, pixel, channel + i, eq_finish_records(finish) + before, sums + i,
                 eq_min(count - i, EQ_QWORD_CODES));
    }
}
