/* Adds a qword of channels in Thumb-2, at 13 to 16 cycles each. add.h has the method.
 *
 * At the first estimate that is in doubt, the general loop takes the whole qword. */
#include "add.h"

#if EQ_ARM_DSP

typedef char the_assembly_knows_these[EQ_FRACTION_BITS == 14 && EQ_PACKED_LIFT == 29 ? 1 : -1];

/* `branch` puts the lifted element of channel i into %[x]. Each result replaces field i of the
 * codes. The last estimate that was made is left in %[value]. */
#define EACH_CHANNEL(branch)                                                                      \
    ".irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"                              \
    "ldr %[x], [%[sums], #4 * \\i]\n ldr %[value], [%[terms], #12 * \\i]\n"                       \
    "ldr %[first], [%[terms], #12 * \\i + 4]\n ldr %[second], [%[terms], #12 * \\i + 8]\n"        \
    "lsl %[x], %[x], %[lift]\n smmla %[value], %[x], %[first], %[value]\n" branch                 \
    "smmla %[value], %[x], %[second], %[value]\n tst %[value], %[sure]\n beq 1f\n"                \
    "usat %[x], #2, %[value], asr #14\n bfi %[codes], %[x], #2 * \\i, #2\n .endr\n 1:"
#define RESULTS                                                                                   \
    [codes] "+&r"(codes), [value] "=&r"(value), [x] "=&r"(x), [first] "=&r"(first),               \
    [second] "=&r"(second)
#define GIVEN                                                                                     \
    [sums] "r"(sums), [terms] "r"(adder->estimates + channel),                                    \
    [lift] "r"(adder->params->lifts[0]), [sure] "r"(EQ_SURE_BITS)

/* Returns whether it has stored the codes. */
EQ_INLINE bool add_qword(const eq_adder *adder, uint32_t index, uint32_t channel,
                         const int32_t *sums, bool is_packed)
{
    const uint32_t *branch = adder->branch->data;
    uint32_t codes = is_packed ? branch[index / EQ_QWORD_CODES] : 0, value, x, first, second;
    if (is_packed) {
        __asm__(EACH_CHANNEL("and %[x], %[field], %[codes], ror #(2 * \\i + 3) & 31\n")
                : RESULTS
                : GIVEN, [field] "r"(3u << EQ_PACKED_LIFT)
                : "cc", "memory");
    } else {
        __asm__(EACH_CHANNEL("ldr %[x], [%[words], #4 * \\i]\n lsl %[x], %[x], %[other]\n")
                : RESULTS
                : GIVEN, [words] "r"(branch + index), [other] "r"(adder->params->lifts[1])
                : "cc", "memory");
    }
    if (EQ_RARELY(!(value & EQ_SURE_BITS))) {
        return false;
    }
    ((uint32_t *)adder->out->data)[index / EQ_QWORD_CODES] = codes;
    return true;
}

EQ_INLINE void add(const eq_sink *sink, uint32_t pixel, uint32_t channel, const int32_t *sums,
                   uint32_t count, bool is_packed)
{
    const eq_adder *adder = (const eq_adder *)sink;
    const bool is_qword = count == EQ_QWORD_CODES && channel % EQ_QWORD_CODES == 0;
    if (EQ_RARELY(!is_qword || !add_qword(adder, pixel + channel, channel, sums, is_packed))) {
        adder->general(sink, pixel, channel, sums, count);
    }
}

void eq_add_to_codes(const eq_sink *sink, uint32_t pixel, uint32_t channel, const int32_t *sums,
                     uint32_t count)
{
    add(sink, pixel, channel, sums, count, true);
}

void eq_add_to_words(const eq_sink *sink, uint32_t pixel, uint32_t channel, const int32_t *sums,
                     uint32_t count)
{
    add(sink, pixel, channel, sums, count, false);
}

#endif
