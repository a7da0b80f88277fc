/* The spectrum of a frame of sound, in 32-bit fixed point and with no divide.
 *
 * N real samples are taken as `size` = N / 2 complex points, whose radix-4 FFT is then split into the
 * real spectrum. A sample times its taper is under 2^28. The first pass at most quadruples that, and
 * every later one divides by four, so nothing passes 2^31. The arithmetic is unsigned, so that the
 * tables of a damaged image only give wrong numbers.
 *
 * A twiddle has 2^14 x cosine in its low half, and the sine in its high one. */
#ifndef EQ_FFT_H
#define EQ_FFT_H

#include "eq_params.h"
#include "eq_util.h"

typedef struct {
    uint32_t real, imaginary;
} eq_complex;

/* `sum`, plus the upper 32 bits of a word times the low or the high half of another. */
#if EQ_ARM_DSP
#define EQ_BY_HALF(name, half) \
    EQ_INLINE uint32_t name(uint32_t word, uint32_t halves, uint32_t sum) \
    { \
        uint32_t to; \
        if (__builtin_constant_p(sum) && !sum) { \
            __asm__("smulw" half " %0, %1, %2" : "=r"(to) : "r"(word), "r"(halves)); \
        } else { \
            __asm__("smlaw" half " %0, %1, %2, %3" : "=r"(to) : "r"(word), "r"(halves), "r"(sum)); \
        } \
        return to; \
    }
EQ_BY_HALF(eq_by_low, "b")
EQ_BY_HALF(eq_by_high, "t")
#else
EQ_INLINE uint32_t eq_by_low(uint32_t word, uint32_t halves, uint32_t sum)
{
    const int32_t factor = (int16_t)halves;
    return sum + (uint32_t)(((int32_t)word >> 16) * factor) +
           (uint32_t)((int32_t)(word & 0xFFFF) * factor >> 16);
}

EQ_INLINE uint32_t eq_by_high(uint32_t word, uint32_t halves, uint32_t sum)
{
    return eq_by_low(word, halves >> 16, sum);
}
#endif

/* The twiddles of all passes and of the split. */
EQ_INLINE uint32_t eq_fft_twiddles(uint32_t size)
{
    return size - (size & 0x55555555 ? 4 : 2) + size / 2 + 1;
}

/* Makes size + 1 bins in `z`: half of each one's magnitude in `real`, or else its power over 2^10
 * in both words. `samples` is on a word, and the twiddles follow the `size` points. */
void eq_fft_bins(const void *samples, const eq_fft_point *points, eq_complex *z, uint32_t size,
                 bool is_power);

/* Makes the DFT of each four points, up to `end`. */
void eq_fft_first_pass(const void *samples, const eq_fft_point *points, eq_complex *z,
                       const eq_complex *end);

/* Joins four DFTs of `span` points: those of the points 0, 2, 1 and 3 modulo 4. Each bin has a
 * twiddle for 1, for 3 and for 2. */
void eq_fft_join(eq_complex *z, uint32_t span, const uint32_t *twiddles);

#endif
