/* The arithmetic that compilers call for on a core without division or long multiplication. The
 * toolchain has no library of its own. Names and results are those of Arm's run-time ABI. */
#include <stdint.h>

#ifdef __ARM_ARCH_6M__

typedef union {
    uint64_t whole;
    struct {
        uint32_t low, high;
    } half;
} wide;

static uint64_t join(uint32_t low, uint32_t high)
{
    wide value;
    value.half.low = low;
    value.half.high = high;
    return value.whole;
}

/* Returns the quotient in the low word, and the remainder in the high one. */
uint64_t __aeabi_uidivmod(uint32_t rest, uint32_t divisor)
{
    uint32_t quotient = 0, bit = 1;
    for (; divisor && divisor <= rest >> 1; divisor <<= 1) {
        bit <<= 1;
    }
    for (; bit; bit >>= 1, divisor >>= 1) {
        if (rest >= divisor) {
            rest -= divisor;
            quotient |= bit;
        }
    }
    return join(quotient, rest);
}

uint32_t __aeabi_uidiv(uint32_t dividend, uint32_t divisor)
{
    return (uint32_t)__aeabi_uidivmod(dividend, divisor);
}

uint64_t __aeabi_lmul(uint32_t a, uint32_t a_high, uint32_t b, uint32_t b_high)
{
    const uint32_t low = (a & 0xFFFF) * (b & 0xFFFF);
    const uint32_t first = (a >> 16) * (b & 0xFFFF) + (low >> 16);
    const uint32_t second = (a & 0xFFFF) * (b >> 16) + (first & 0xFFFF);
    const uint32_t high = (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16);
    return join(second << 16 | (low & 0xFFFF), high + a * b_high + a_high * b);
}

uint64_t __aeabi_llsl(uint32_t low, uint32_t high, uint32_t shift)
{
    return shift >= 32 ? join(0, low << (shift - 32))
                       : join(low << shift, high << shift | low >> 1 >> (31 - shift));
}

uint64_t __aeabi_llsr(uint32_t low, uint32_t high, uint32_t shift)
{
    return shift >= 32 ? join(high >> (shift - 32), 0)
                       : join(low >> shift | high << 1 << (31 - shift), high >> shift);
}

uint64_t __aeabi_lasr(uint32_t low, int32_t high, uint32_t shift)
{
    if (shift >= 32) {
        return join((uint32_t)(high >> (shift - 32)), (uint32_t)(high >> 31));
    }
    return join(low >> shift | (uint32_t)high << 1 << (31 - shift), (uint32_t)(high >> shift));
}

#endif
