/* The float32 arithmetic that compilers call for on a core without an FPU: IEEE 754, rounding to
 * nearest even, with subnormals. Names are those of Arm's run-time ABI, where a float travels as
 * its bits. Every NaN comes out as one quiet NaN. */
#include <stdbool.h>
#include <stdint.h>

#ifndef __ARM_FP

#define SIGN 0x80000000u
#define INFINITE 0x7F800000u
#define QUIET_NAN 0x7FC00000u

static bool is_special(uint32_t a) { return (a & INFINITE) == INFINITE; }
static bool is_nan(uint32_t a) { return (a & ~SIGN) > INFINITE; }
static bool is_zero(uint32_t a) { return !(a & ~SIGN); }

/* Splits a finite float that is not zero into a significand with bit 23 set, times
 * 2^(exponent - 150). */
static uint32_t unpack(uint32_t a, int32_t *exponent)
{
    uint32_t significand = a & 0x7FFFFF;
    *exponent = (int32_t)(a >> 23 & 0xFF);
    if (*exponent) {
        return significand | 0x800000;
    }
    for (*exponent = 1; !(significand & 0x800000); --*exponent) {
        significand <<= 1;
    }
    return significand;
}

/* Bit 0 of the result remembers whether anything was shifted out. */
static uint32_t shift_sticky(uint32_t value, int32_t shift)
{
    return shift > 31 ? value != 0 : value >> shift | ((value & ((1u << shift) - 1)) != 0);
}

/* Returns the float nearest to significand x 2^(exponent - 157). The significand is not zero. */
static uint32_t pack(uint32_t sign, int32_t exponent, uint32_t significand)
{
    if (significand & SIGN) {
        significand = shift_sticky(significand, 1);
        exponent++;
    }
    for (; !(significand & 0x40000000); exponent--) {
        significand <<= 1;
    }
    if (exponent >= 0xFF) {
        return sign | INFINITE;
    }
    if (exponent < 1) {
        significand = shift_sticky(significand, 1 - exponent);
        exponent = 1;
    }
    /* The leading bit, and a carry from rounding, add themselves to the exponent. */
    significand = (significand + 0x3F + (significand >> 7 & 1)) >> 7;
    return sign | (((uint32_t)(exponent - 1) << 23) + significand);
}

uint32_t __aeabi_fadd(uint32_t a, uint32_t b)
{
    if ((a & ~SIGN) < (b & ~SIGN)) {
        const uint32_t larger = b;
        b = a;
        a = larger;
    }
    if (is_special(a)) {
        return is_nan(a) || (a ^ b) == SIGN ? QUIET_NAN : a;
    }
    if (is_zero(b)) {
        return is_zero(a) ? a & b : a;
    }
    int32_t exponent, smaller_exponent;
    const uint32_t large = unpack(a, &exponent) << 7, unshifted = unpack(b, &smaller_exponent) << 7;
    const uint32_t small = shift_sticky(unshifted, exponent - smaller_exponent);
    const uint32_t sum = (a ^ b) & SIGN ? large - small : large + small;
    return sum ? pack(a & SIGN, exponent, sum) : 0;
}

uint32_t __aeabi_fsub(uint32_t a, uint32_t b)
{
    return __aeabi_fadd(a, b ^ SIGN);
}

uint32_t __aeabi_fmul(uint32_t a, uint32_t b)
{
    const uint32_t sign = (a ^ b) & SIGN;
    if (is_special(a) || is_special(b)) {
        return is_nan(a) || is_nan(b) || is_zero(a) || is_zero(b) ? QUIET_NAN : sign | INFINITE;
    }
    if (is_zero(a) || is_zero(b)) {
        return sign;
    }
    int32_t first, second;
    const uint64_t product = (uint64_t)unpack(a, &first) * unpack(b, &second);
    return pack(sign, first + second - 127, (uint32_t)(product >> 16) | ((uint16_t)product != 0));
}

uint32_t __aeabi_fdiv(uint32_t a, uint32_t b)
{
    const uint32_t sign = (a ^ b) & SIGN;
    if (is_nan(a) || is_nan(b) || (is_special(a) && is_special(b)) || (is_zero(a) && is_zero(b))) {
        return QUIET_NAN;
    }
    if (is_special(a) || is_zero(b)) {
        return sign | INFINITE;
    }
    if (is_special(b) || is_zero(a)) {
        return sign;
    }
    int32_t first, second;
    uint32_t rest = unpack(a, &first), quotient = 0;
    const uint32_t divisor = unpack(b, &second);
    for (uint32_t bit = SIGN; bit; bit >>= 1, rest <<= 1) {
        if (rest >= divisor) {
            rest -= divisor;
            quotient |= bit;
        }
    }
    return pack(sign, first - second + 126, quotient | (rest != 0));
}

uint32_t __aeabi_i2f(int32_t value)
{
    const uint32_t bits = (uint32_t)value;
    return value ? pack(bits & SIGN, 157, value < 0 ? 0 - bits : bits) : 0;
}

/* The conversion rounds toward zero, and the value must fit. */
int32_t __aeabi_f2iz(uint32_t a)
{
    const uint32_t exponent = a >> 23 & 0xFF;
    const uint32_t magnitude = exponent - 127 > 31 ? 0 : (a << 8 | SIGN) >> (158 - exponent);
    return (int32_t)(a & SIGN ? 0 - magnitude : magnitude);
}

#endif
