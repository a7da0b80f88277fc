#include "pair_finish.h"

enum { AFFINE_WORDS = sizeof(eq_affine) / 4 + 1, MOST_BOOST = 8 };

/* Any finish without a pool, by way of eq_finish_put(). */
static void put_any(const eq_pair_finish *pair, const int32_t *sums, uint32_t first,
                    uint32_t second)
{
    for (uint32_t index = first;; index = second, sums++) {
        for (uint32_t c = 0; c < pair->count; c += EQ_QWORD_CODES) {
            const uint32_t count = eq_min(pair->count - c, EQ_QWORD_CODES);
            int32_t own[EQ_QWORD_CODES];
            for (uint32_t i = 0; i < count; i++) {
                own[i] = sums[EQ_PAIR * (c + i)];
            }
            eq_finish_put(pair->finish, pair->out, index, pair->channel + c, own, count);
        }
        if (index == second) {
            return;
        }
    }
}

/* Sums and scores go straight to their place. */
static void put_words(const eq_pair_finish *pair, const int32_t *sums, uint32_t first,
                      uint32_t second)
{
    int32_t *words = (int32_t *)pair->out->data + pair->channel;
    int32_t *a = words + first, *b = words + second;
    const uint32_t count = pair->count;
    for (uint32_t c = 0; c < count; c++, sums += EQ_PAIR) {
        a[c] = sums[0];
        b[c] = sums[1];
    }
    if (pair->finish->kind == EQ_FINISH_AFFINE) {
        eq_affine_apply(pair->finish, pair->records, 1, a, count);
        eq_affine_apply(pair->finish, pair->records, 1, b, a == b ? 0 : count);
    }
}

static void put_codes(const eq_pair_finish *pair, const int32_t *sums, uint32_t first,
                      uint32_t second)
{
    const int32_t *records = pair->records;
    const bool is_aligned = !eq_is_pooled(pair->finish) &&
                            (first | second | pair->channel) % EQ_QWORD_CODES == 0;
    uint32_t *qwords = pair->out->data;
    for (uint32_t c = 0; c < pair->count; c += EQ_QWORD_CODES) {
        const uint32_t count = eq_min(pair->count - c, EQ_QWORD_CODES), channel = pair->channel + c;
        uint32_t codes[EQ_PAIR];
        EQ_CALL(eq_pair_threshold)(sums + EQ_PAIR * c, records + 3 * c, count, codes);
        if (is_aligned && count == EQ_QWORD_CODES) {
            qwords[(first + channel) / EQ_QWORD_CODES] = codes[0];
            qwords[(second + channel) / EQ_QWORD_CODES] = codes[1];
        } else {
            eq_finish_codes(pair->finish, pair->out, first + channel, codes, count);
            eq_finish_codes(pair->finish, pair->out, second + channel, codes + 1, count);
        }
    }
}

static void settle(const eq_pair_finish *pair, const int32_t *sums, uint8_t *first, uint8_t *second,
                   uint32_t before)
{
    const uint32_t channel = pair->channel + before / sizeof(eq_scaling);
    const int32_t *record = eq_finish_records(pair->finish) + AFFINE_WORDS * channel;
    int32_t a = sums[0], b = sums[1];
    eq_affine_apply(pair->finish, record, 1, &a, 1);
    eq_affine_apply(pair->finish, record, 1, &b, 1);
    *first = (uint8_t)a;
    *second = (uint8_t)b;
}

/* Returns whether the scaling is plain. The limits on the bias and on `low` keep the multiply-add
 * inside 63 bits. Ties that round away from zero need no care if no result is negative. */
static bool scale_like(eq_scaling *scaling, const eq_affine *record, const eq_finish *finish,
                       uint32_t boost)
{
    const uint32_t rounding = finish->rounding, shift = record->shift, guard = record->guard;
    const uint32_t span = (uint32_t)record->high - (uint32_t)record->low;
    const uint32_t right = shift + boost - 32, top = record->bias[1];
    const int32_t low = record->low;
    scaling->bias[0] = scaling->bias[1] = scaling->factor = 0;
    scaling->multiplier = 0;
    scaling->limits = 1;
    if (shift > 62 || right - 2 > 28 || guard > 31 || guard >= shift || span > 255 ||
        low > record->high || rounding > EQ_ROUND_FLOOR ||
        (top + (1u << 28 >> boost)) >> (29 - boost) ||
        (low < 0 ? 0 - (uint32_t)low : (uint32_t)low) > 1u << 28 >> right) {
        return false;
    }
    const bool is_floor = rounding == EQ_ROUND_FLOOR;
    const uint64_t bias = (((uint64_t)top << 32 | record->bias[0]) + (1u << guard >> 1)) << boost;
    scaling->bias[0] = (uint32_t)bias;
    scaling->bias[1] = (uint32_t)(bias >> 32) + ((!is_floor - 2 * (uint32_t)low) << (right - 1));
    scaling->multiplier = *(const int32_t *)(record + 1);
    scaling->factor = EQ_ARM_DSP ? 1u << (32 - right) : right;
    const bool has_ties = !is_floor && (rounding != EQ_ROUND_HALF_UP || low < 0);
    const uint8_t lower = (uint8_t)(255 - (uint32_t)record->high - (uint32_t)finish->offset);
    scaling->limits = (has_ties ? 1u << (32 - eq_min(shift - guard, 16)) : 0) |
                      (uint32_t)lower << 8 | (255 - span);
    return !(scaling->limits | boost);
}

/* The first try is for plain scalings, and ends at the first that is not. */
static void prepare_scalings(eq_pair_finish *pair, uint32_t headroom)
{
    const int32_t *records = pair->records;
    bool is_plain = true;
    pair->setting = 0;
    for (uint32_t c = 0; c < pair->count;) {
        const eq_affine *record = (const eq_affine *)(records + AFFINE_WORDS * c);
        if (!scale_like(pair->scalings + c++, record, pair->finish, pair->setting) && is_plain) {
            pair->setting = eq_min(headroom, MOST_BOOST);
            is_plain = false;
            c = 0;
        }
    }
    pair->records = pair->scalings;
    pair->settle = settle;
    pair->put = eq_pair_scale;
#if EQ_ARM_DSP
    pair->put = is_plain ? eq_pair_scale_plain : eq_pair_scale;
#endif
}

/* The bytes lie on the stack only during this call. The pair itself is the kernel's own variable,
 * so its `bytes` may be set. */
static void hand_over(const eq_pair_finish *pair, const int32_t *sums, uint32_t first,
                      uint32_t second)
{
    const eq_sink *sink = pair->out->data;
    uint8_t bytes[EQ_PAIR * EQ_BATCH_CHANNELS];
    ((eq_pair_finish *)pair)->bytes = bytes;
    pair->scale(pair, sums, 0, EQ_BATCH_CHANNELS);
    sink->put_bytes(sink, bytes, first + pair->channel, pair->count);
    if (second != first) {
        sink->put_bytes(sink, bytes + EQ_BATCH_CHANNELS, second + pair->channel, pair->count);
    }
    ((eq_pair_finish *)pair)->bytes = NULL;
}

void eq_pair_prepare(eq_pair_finish *pair, uint32_t channel, uint32_t count, uint32_t headroom)
{
    const eq_finish *finish = pair->finish;
    const uint32_t levels = finish->levels;
    pair->channel = channel;
    pair->count = count;
    pair->records = eq_after_finish(finish, channel);
    pair->put = finish->kind == EQ_FINISH_CODES ? put_codes : put_any;
    const eq_sink *sink = pair->out->layout == EQ_LAYOUT_SINK ? pair->out->data : NULL;
    if (sink && sink->put_bytes && finish->kind == EQ_FINISH_AFFINE && count <= EQ_BATCH_CHANNELS) {
        prepare_scalings(pair, headroom);
        pair->scale = pair->put;
        pair->put = hand_over;
    }
    if (pair->out->layout == EQ_LAYOUT_WORDS && finish->kind != EQ_FINISH_THRESHOLDS) {
        pair->put = put_words;
    }
    if (pair->out->layout != EQ_LAYOUT_BYTES) {
        return;
    }
    pair->bytes = (uint8_t *)pair->out->data + channel;
    if (finish->kind == EQ_FINISH_AFFINE) {
        prepare_scalings(pair, headroom);
    } else if (finish->kind == EQ_FINISH_THRESHOLDS && levels && !(levels & (levels + 1))) {
        pair->setting = levels;
        pair->put = eq_pair_search;
    }
}
