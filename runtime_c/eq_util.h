/* Small arithmetic, and the switches between portable C and a core's own instructions. */
#ifndef EQ_UTIL_H
#define EQ_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define EQ_INLINE static inline __attribute__((always_inline))
#define EQ_ONE_COPY __attribute__((noinline)) /* one copy serves the callers in its own file too */
#define EQ_UNROLL _Pragma("GCC unroll 16") /* unrolls a loop whose count is a constant */
#define EQ_ASSEMBLY __attribute__((naked, noinline))
#define EQ_UNUSED __attribute__((unused))
#define EQ_RARELY(condition) __builtin_expect(condition, 0)
typedef uint32_t __attribute__((may_alias)) eq_any_word; /* reads or writes narrower elements */
#else
#define EQ_INLINE static inline
#define EQ_ONE_COPY
#define EQ_UNROLL
#define EQ_RARELY(condition) (condition)
typedef uint32_t eq_any_word;
#endif

/* Every call of an EQ_ASSEMBLY function goes through this: EQ_CALL(function)(arguments).
 *
 * Before version 9, GCC concludes from a naked function's body that it changes no register, and
 * keeps values in r0 to r3 across the call (GCC bug 85593). The empty assembly hides which function
 * is called, so the caller must assume all that the ABI allows. clang draws no such conclusion. */
#if defined(__GNUC__) && !defined(__clang__)
#define EQ_CALL(function)                                                                         \
    __extension__({                                                                               \
        __typeof__(&*(function)) hidden = (function);                                             \
        __asm__("" : "+r"(hidden));                                                               \
        hidden;                                                                                   \
    })
#else
#define EQ_CALL(function) (function)
#endif

/* This marks a function that is rarely run, and so is compiled for size. */
#if defined(__clang__) && defined(__thumb2__)
#define EQ_COLD __attribute__((minsize))
#elif defined(__GNUC__)
#define EQ_COLD __attribute__((cold))
#else
#define EQ_COLD
#endif

#define EQ_NOINLINE static EQ_ONE_COPY
#define EQ_EACH_BYTE 0x01010101u
#define EQ_EVEN_BYTES 0x00FF00FFu

/* Define EQ_PORTABLE to use plain C on every core. */
#if defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FEATURE_SIMD32) && \
    !defined(EQ_PORTABLE)
#define EQ_ARM_DSP 1
#else
#define EQ_ARM_DSP 0
#endif
#if defined(__GNUC__) && defined(__thumb__) && !EQ_ARM_DSP && !defined(EQ_PORTABLE)
#define EQ_ARM_THUMB 1 /* a core that is given only the Cortex-M0's instructions */
#else
#define EQ_ARM_THUMB 0
#endif

/* Vectors whose bytes can be shuffled: AVX2, or NEON on a 64-bit core. */
#if defined(__GNUC__) && !defined(EQ_PORTABLE) && \
    (defined(__AVX2__) || (defined(__aarch64__) && defined(__ARM_NEON)))
#define EQ_SHUFFLES 1
#else
#define EQ_SHUFFLES 0
#endif
/* Vectors of any kind: those above, or Helium. */
#if EQ_SHUFFLES || (EQ_ARM_DSP && defined(__ARM_FEATURE_MVE))
#define EQ_VECTORS 1
#else
#define EQ_VECTORS 0
#endif

EQ_INLINE uint32_t eq_min(uint32_t a, uint32_t b) { return a < b ? a : b; }
EQ_INLINE uint32_t eq_ceil_div(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

/* Bit `index` of a little-endian bit string. */
EQ_INLINE bool eq_bit(const void *bits, uint32_t index)
{
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

/* Turns a float's bits into an integer that sorts as the float does, and back. */
EQ_INLINE int32_t eq_float_order(int32_t bits) { return bits < 0 ? bits ^ INT32_MAX : bits; }

EQ_INLINE bool eq_is_aligned(const void *address) { return (uintptr_t)address % 4 == 0; }

#endif
