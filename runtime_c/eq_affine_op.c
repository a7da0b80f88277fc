/* The fixed-point affine op. */
#include "eq_finish.h"

#define HALF 0x80000000u
#define NEVER 0xFFFFFFFFu

/* A value is rounded up if its fraction, in 32 bits, is above the limit for its floor: even, odd,
 * even and negative, or odd and negative. */
static const uint32_t rounding_limits[EQ_ROUND_DOWN + 1][4] = {
    [EQ_ROUND_HALF_EVEN] = {HALF, HALF - 1, HALF, HALF - 1},
    [EQ_ROUND_HALF_UP] = {HALF - 1, HALF - 1, HALF, HALF},
    [EQ_ROUND_HALF_DOWN] = {HALF, HALF, HALF - 1, HALF - 1},
    [EQ_ROUND_FLOOR] = {NEVER, NEVER, NEVER, NEVER},
    [EQ_ROUND_CEIL] = {0, 0, 0, 0},
    [EQ_ROUND_UP] = {0, 0, NEVER, NEVER},
    [EQ_ROUND_DOWN] = {NEVER, NEVER, 0, 0},
};

/* Divides in words of 32 bits, as these cores shift no more at once. A fraction's last bit also
 * stands for all the bits below it. */
EQ_INLINE int32_t divide(uint64_t sum, const eq_affine *record, const uint32_t *limits)
{
    const uint32_t shift = record->shift % 32, unit = 1u << record->guard % 32;
    sum += unit / 2;
    const uint32_t low = (uint32_t)sum & (0 - unit);
    const int32_t high = (int32_t)(sum >> 32);
    int32_t value = high >> shift;
    uint32_t fraction = (uint32_t)high << 1 << (31 - shift);
    if (record->shift < 32) {
        const int32_t above = value;
        value = (int32_t)(fraction | low >> shift);
        fraction = low << 1 << (31 - shift);
        if (above != value >> 31) {
            return above < 0 ? record->low : record->high;
        }
    } else {
        fraction |= shift ? low != 0 : low;
    }
    if (value >= record->high) {
        return record->high;
    }
    value += fraction > limits[((uint32_t)value & 1) + 2 * ((uint32_t)value >> 31)];
    return value < record->low ? record->low : value;
}

EQ_NOINLINE void apply(const eq_finish *finish, const int32_t *records, uint32_t inputs,
                       int32_t *terms, uint32_t count)
{
    const uint32_t *limits = rounding_limits[finish->rounding], offset = (uint32_t)finish->offset;
    for (const int32_t *end = terms + count; terms != end; terms++) {
        const eq_affine *record = (const eq_affine *)records;
        uint64_t sum = (uint64_t)record->bias[1] << 32 | record->bias[0];
        records = (const int32_t *)(record + 1);
        uint32_t i = 0;
        do {
            sum += (uint64_t)((int64_t)*records++ * terms[i * EQ_QWORD_CODES]);
        } while (++i < inputs);
        *terms = (int32_t)((uint32_t)divide(sum, record, limits) + offset);
    }
}

/* With one input and a shift of over 32, the sum's top word alone gives the nearest integer, except
 * at a tie. The first channel where that fails ends the short way. */
void eq_affine_apply(const eq_finish *finish, const int32_t *records, uint32_t inputs,
                     int32_t *terms, uint32_t count)
{
    const uint32_t offset = (uint32_t)finish->offset;
    const bool is_short = inputs == 1 && finish->rounding <= EQ_ROUND_HALF_DOWN;
    for (; is_short && count; count--) {
        const eq_affine *record = (const eq_affine *)records;
        const int32_t *multiplier = (const int32_t *)(record + 1);
        const uint64_t bias = (uint64_t)record->bias[1] << 32 | record->bias[0];
        const uint32_t guard = record->guard % 32, right = record->shift - 33;
        const uint64_t sum = bias + (1u << guard >> 1) + (uint64_t)((int64_t)*multiplier * *terms);
        const int32_t high = (int32_t)(sum >> 32);
        if (right > 30 || ((uint32_t)high << (31 - right) == HALF && !((uint32_t)sum >> guard))) {
            break;
        }
        const int32_t halves = high >> right, value = halves - (halves >> 1);
        const int32_t raised = value < record->low ? record->low : value;
        *terms++ = (int32_t)((uint32_t)(value >= record->high ? record->high : raised) + offset);
        records = multiplier + 1;
    }
    if (count) {
        apply(finish, records, inputs, terms, count);
    }
}
