/* The inner loops of the add kernel. add.h has the method. */
#include "add.h"

/* Adds the upper word of a product. Without a long multiplication, the two lower halves' product is
 * left out, and the result may be 2 less. */
EQ_INLINE int32_t add_upper(int32_t sum, int32_t a, int32_t b)
{
#if EQ_ARM_DSP
    __asm__("smmla %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
#elif EQ_ARM_THUMB
    const int32_t crossed = ((a >> 16) * (b & 0xFFFF) >> 16) + ((b >> 16) * (a & 0xFFFF) >> 16);
    return (int32_t)((uint32_t)sum + (uint32_t)((a >> 16) * (b >> 16) + crossed));
#else
    return (int32_t)((uint32_t)sum + (uint32_t)((int64_t)a * b >> 32));
#endif
}

EQ_INLINE int32_t estimate(const eq_estimate *terms, uint32_t x, uint32_t y)
{
    const int32_t first = add_upper(terms->bias, terms->multipliers[0], (int32_t)x);
    return add_upper(first, terms->multipliers[1], (int32_t)y);
}

/* The exact code for two lifted inputs, in an estimate's fixed point. */
static EQ_COLD EQ_ONE_COPY int32_t exactly(const eq_adder *adder, const eq_estimate *terms,
                                           uint32_t x, uint32_t y)
{
    const eq_add_params *params = adder->params;
    const eq_finish *finish = &params->exact.finish;
    int32_t inputs[EQ_QWORD_CODES + 1];
    const uint32_t *lifts = params->lifts, *shifts = params->exact.input_shifts;
    inputs[0] = (int32_t)((uint32_t)((int32_t)x >> lifts[0]) << shifts[0]);
    inputs[EQ_QWORD_CODES] = (int32_t)((uint32_t)((int32_t)y >> lifts[1]) << shifts[1]);
    const size_t channel = ((uintptr_t)terms - (uintptr_t)adder->estimates) / sizeof *terms;
    const int32_t *record = eq_finish_records(finish) + channel * EQ_ADD_RECORD_WORDS;
    eq_affine_apply(finish, record, 2, inputs, 1);
    return (int32_t)((uint32_t)inputs[0] << EQ_FRACTION_BITS);
}

EQ_INLINE bool is_in_doubt(int32_t value) { return EQ_RARELY(!((uint32_t)value & EQ_SURE_BITS)); }

/* An estimate's whole part, kept from 0 to `most`, which is 3 or 255. */
EQ_INLINE uint32_t saturated(int32_t value, int32_t most)
{
#if EQ_ARM_DSP
    if (most == 3) {
        __asm__("usat %0, #2, %1, asr %2" : "=r"(value) : "r"(value), "I"(EQ_FRACTION_BITS));
    } else {
        __asm__("usat %0, #8, %1, asr %2" : "=r"(value) : "r"(value), "I"(EQ_FRACTION_BITS));
    }
    return (uint32_t)value;
#else
    value >>= EQ_FRACTION_BITS;
    return (uint32_t)(value < 0 ? 0 : value > most ? most : value);
#endif
}

/* `terms` is `place` itself, or a copy of it that stays in registers. */
EQ_INLINE uint32_t code_of(const eq_adder *adder, const eq_estimate *place,
                           const eq_estimate *terms, uint32_t x, uint32_t y, int32_t most)
{
    const int32_t value = estimate(terms, x, y);
    return saturated(is_in_doubt(value) ? exactly(adder, place, x, y) : value, most);
}

/* The loops saturate at the ends of the layout. This applies any narrower limits. */
static void limit_bytes(const eq_add_params *params, uint8_t *codes, uint32_t count)
{
    const uint32_t low = params->low, high = params->high;
    for (const uint8_t *end = codes + count; codes != end; codes++) {
        *codes = (uint8_t)(*codes < low ? low : eq_min(*codes, high));
    }
}

EQ_INLINE bool is_limited(const eq_add_params *params, uint32_t most)
{
    return params->low || params->high != most;
}

EQ_INLINE void store_codes(const eq_adder *adder, uint32_t index, uint32_t codes, uint32_t count)
{
    const eq_add_params *params = adder->params;
    uint32_t *qwords = adder->out->data;
    if (EQ_RARELY(is_limited(params, 3))) {
        codes = eq_max_codes(codes, params->low * EQ_EACH_CODE);
        codes = ~eq_max_codes(~codes, ~(params->high * EQ_EACH_CODE));
    }
    if (count == EQ_QWORD_CODES && index % EQ_QWORD_CODES == 0) {
        qwords[index / EQ_QWORD_CODES] = codes;
    } else {
        const uint32_t lowest = codes >> 2 * (EQ_QWORD_CODES - count);
        eq_put_codes(qwords, index, &lowest, count);
    }
}

/* Adds 1 to 16 channels. The branch's layout and the output's are constants. Each element of the
 * branch is read before its result is stored, so the output may lie on the branch. */
EQ_INLINE void add_some(const eq_adder *adder, uint32_t index, const eq_estimate *terms,
                        const int32_t *sums, uint32_t count, uint32_t layout, bool is_packed)
{
    const uint32_t lift = adder->params->lifts[0], branch_lift = adder->params->lifts[1];
    const void *branch = adder->branch->data;
    const uint8_t *byte = layout == EQ_LAYOUT_BYTES ? (const uint8_t *)branch + index : NULL;
    const uint32_t *word = layout == EQ_LAYOUT_WORDS ? (const uint32_t *)branch + index : NULL;
    uint8_t *stored = is_packed ? NULL : (uint8_t *)adder->out->data + index;
    uint32_t codes = layout == EQ_LAYOUT_PACKED ? eq_get_codes(branch, index, count) : 0;
    const int32_t *end = sums + count;
    do {
        const uint32_t y = layout == EQ_LAYOUT_PACKED  ? codes << 30 >> (30 - EQ_PACKED_LIFT)
                           : layout == EQ_LAYOUT_BYTES ? (uint32_t)*byte++ << EQ_BYTE_LIFT
                                                       : *word++ << branch_lift;
        const uint32_t x = (uint32_t)*sums++ << lift;
        const uint32_t code = code_of(adder, terms, terms, x, y, is_packed ? 3 : 255);
        terms++;
        codes = codes >> 2 | (is_packed ? code << 30 : 0);
        if (!is_packed) {
            *stored++ = (uint8_t)code;
        }
    } while (sums != end);
    if (is_packed) {
        store_codes(adder, index, codes, count);
    } else if (is_limited(adder->params, 255)) {
        limit_bytes(adder->params, stored - count, count);
    }
}

#define SINK(name, layout, is_packed)                                                             \
    static void name(const eq_sink *sink, uint32_t pixel, uint32_t channel, const int32_t *sums,  \
                     uint32_t count)                                                              \
    {                                                                                             \
        const eq_adder *adder = (const eq_adder *)sink;                                           \
        if (EQ_RARELY(count > EQ_QWORD_CODES)) {                                                  \
            put_in_parts(sink, pixel, channel, sums, count);                                      \
            return;                                                                               \
        }                                                                                         \
        add_some(adder, pixel + channel, adder->estimates + channel, sums, count, layout,         \
                 is_packed);                                                                      \
    }

EQ_NOINLINE void put_in_parts(const eq_sink *sink, uint32_t pixel, uint32_t channel,
                              const int32_t *sums, uint32_t count)
{
    for (uint32_t i = 0; i < count; i += EQ_QWORD_CODES) {
        sink->put(sink, pixel, channel + i, sums + i, eq_min(count - i, EQ_QWORD_CODES));
    }
}

SINK(packed_to_packed, EQ_LAYOUT_PACKED, true)
SINK(bytes_to_packed, EQ_LAYOUT_BYTES, true)
SINK(words_to_packed, EQ_LAYOUT_WORDS, true)
SINK(packed_to_bytes, EQ_LAYOUT_PACKED, false)
SINK(bytes_to_bytes, EQ_LAYOUT_BYTES, false)
SINK(words_to_bytes, EQ_LAYOUT_WORDS, false)

EQ_ONE_COPY void eq_add_bytes(const eq_sink *sink, const uint8_t *bytes, uint32_t index,
                              uint32_t count)
{
    const eq_adder *adder = (const eq_adder *)sink;
    const eq_estimate *place = adder->estimates;
    const eq_estimate terms = {place->bias, {place->multipliers[0], place->multipliers[1]}};
    const uint8_t *branch = (const uint8_t *)adder->branch->data + index;
    uint8_t *codes = (uint8_t *)adder->out->data + index;
    for (const uint8_t *end = codes + count / 4 * 4; codes != end; bytes += 4, branch += 4) {
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            const uint32_t x = (uint32_t)bytes[i] << EQ_BYTE_LIFT;
            const uint32_t y = (uint32_t)branch[i] << EQ_BYTE_LIFT;
            *codes++ = (uint8_t)code_of(adder, place, &terms, x, y, 255);
        }
    }
    for (uint32_t left = count % 4; left--;) {
        const uint32_t x = (uint32_t)*bytes++ << EQ_BYTE_LIFT;
        const uint32_t y = (uint32_t)*branch++ << EQ_BYTE_LIFT;
        *codes++ = (uint8_t)code_of(adder, place, &terms, x, y, 255);
    }
    if (EQ_RARELY(is_limited(adder->params, 255))) {
        limit_bytes(adder->params, codes - count, count);
    }
}

static void put_uniform(const eq_sink *sink, uint32_t pixel, uint32_t channel, const int32_t *codes,
                        uint32_t count)
{
    if (count > EQ_QWORD_CODES) {
        put_in_parts(sink, pixel, channel, codes, count);
        return;
    }
    uint8_t bytes[EQ_QWORD_CODES];
    for (uint32_t i = 0; i < count; i++) {
        bytes[i] = (uint8_t)codes[i];
    }
    eq_add_bytes(sink, bytes, pixel + channel, count);
}

void eq_adder_choose(eq_adder *adder)
{
    static eq_sink_put *const sinks[2][EQ_LAYOUT_WORDS + 1] = {
        {packed_to_packed, bytes_to_packed, words_to_packed},
        {packed_to_bytes, bytes_to_bytes, words_to_bytes},
    };
    const eq_view *out = adder->out;
    const bool is_uniform = adder->params->is_uniform;
    adder->general = sinks[out->layout][adder->branch->layout];
    adder->sink.put = is_uniform ? put_uniform : adder->general;
    adder->sink.put_bytes = is_uniform ? eq_add_bytes : NULL;
#if EQ_ARM_DSP
    if (eq_is_packed(out) && out->channels % EQ_QWORD_CODES == 0 && !is_limited(adder->params, 3) &&
        adder->branch->layout != EQ_LAYOUT_BYTES) {
        adder->sink.put = eq_is_packed(adder->branch) ? eq_add_to_codes : eq_add_to_words;
    }
#endif
}
