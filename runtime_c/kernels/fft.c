/* fft.h has the method. */
#include "fft.h"

EQ_INLINE uint32_t quarter(uint32_t word) { return (uint32_t)((int32_t)word >> 2); }

/* A quarter of z x (cosine - i sine). */
EQ_INLINE eq_complex turned(uint32_t real, uint32_t imaginary, uint32_t twiddle)
{
    const eq_complex result = {eq_by_high(imaginary, twiddle, eq_by_low(real, twiddle, 0)),
                               eq_by_low(imaginary, twiddle, 0) - eq_by_high(real, twiddle, 0)};
    return result;
}

EQ_INLINE eq_complex tapered(const void *samples, const eq_fft_point *point)
{
    const uint32_t two = *(const eq_any_word *)((const uint8_t *)samples + point->offset);
    const eq_complex result = {(uint32_t)((int16_t)two * (int16_t)point->taper),
                               (uint32_t)(((int32_t)two >> 16) * ((int32_t)point->taper >> 16))};
    return result;
}

#if !EQ_ARM_DSP
EQ_INLINE void butterfly(eq_complex a, eq_complex b, eq_complex c, eq_complex d, eq_complex *z,
                         uint32_t span)
{
    z[0].real = a.real + c.real + (b.real + d.real);
    z[2 * span].real = a.real + c.real - (b.real + d.real);
    z[0].imaginary = a.imaginary + c.imaginary + (b.imaginary + d.imaginary);
    z[2 * span].imaginary = a.imaginary + c.imaginary - (b.imaginary + d.imaginary);
    z[span].real = a.real - c.real + (b.imaginary - d.imaginary);
    z[3 * span].real = a.real - c.real - (b.imaginary - d.imaginary);
    z[span].imaginary = a.imaginary - c.imaginary - (b.real - d.real);
    z[3 * span].imaginary = a.imaginary - c.imaginary + (b.real - d.real);
}

EQ_ONE_COPY void eq_fft_first_pass(const void *samples, const eq_fft_point *points, eq_complex *z,
                                   const eq_complex *end)
{
    for (; z != end; z += 4, points += 4) {
        butterfly(tapered(samples, points), tapered(samples, points + 2),
                  tapered(samples, points + 1), tapered(samples, points + 3), z, 1);
    }
}

EQ_ONE_COPY void eq_fft_join(eq_complex *z, uint32_t span, const uint32_t *twiddles)
{
    for (const eq_complex *end = z + span; z != end; z++, twiddles += 3) {
        const eq_complex a = {quarter(z->real), quarter(z->imaginary)};
        butterfly(a, turned(z[2 * span].real, z[2 * span].imaginary, twiddles[0]),
                  turned(z[span].real, z[span].imaginary, twiddles[2]),
                  turned(z[3 * span].real, z[3 * span].imaginary, twiddles[1]), z, span);
    }
}
#endif

/* Makes the DFT of each two points. */
static void first_pass_of_two(const void *samples, const eq_fft_point *points, eq_complex *z,
                              const eq_complex *end)
{
    for (; z != end; z += 2, points += 2) {
        const eq_complex a = tapered(samples, points), b = tapered(samples, points + 1);
        z[0].real = a.real + b.real;
        z[0].imaginary = a.imaginary + b.imaginary;
        z[1].real = a.real - b.real;
        z[1].imaginary = a.imaginary - b.imaginary;
    }
}

/* The absolute value, less one if the word is negative. */
EQ_INLINE uint32_t size_of(uint32_t word) { return word ^ (uint32_t)((int32_t)word >> 31); }

/* A magnitude is the greater of the projections on the directions at 1/4 and 3/4 of an octant. That
 * is their mean plus half their distance, and both are linear in the parts' sum and difference. */
EQ_INLINE void put_bin(eq_complex *bin, uint32_t real, uint32_t imaginary, bool is_power)
{
    if (is_power) {
        const int64_t x = (int32_t)real, y = (int32_t)imaginary;
        const uint64_t power = ((uint64_t)(x * x) + (uint64_t)(y * y) + 512) >> 10;
        bin->real = (uint32_t)power;
        bin->imaginary = (uint32_t)(power >> 32);
        return;
    }
    const uint32_t mean = 8781u << 16 | 21199, distance = 4217u << 16 | (0x10000 - 1747);
    const uint32_t x = size_of(real), y = size_of(imaginary), sum = x + y, gap = size_of(x - y);
    const uint32_t apart = size_of(eq_by_high(gap, distance, eq_by_low(sum, distance, 0)));
    bin->real = eq_by_high(gap, mean, eq_by_low(sum, mean, apart));
}

EQ_INLINE void split(eq_complex *low, eq_complex *high, const uint32_t *twiddles, bool is_power)
{
    for (const uint32_t *end = twiddles + (high - low) / 2 + 1; twiddles != end; low++, high--) {
        const uint32_t real = quarter(low->real + high->real);
        const uint32_t imaginary = quarter(low->imaginary - high->imaginary);
        const eq_complex odd =
            turned(low->real - high->real, low->imaginary + high->imaginary, *twiddles++);
        put_bin(low, real + odd.imaginary, imaginary - odd.real, is_power);
        put_bin(high, real - odd.imaginary, imaginary + odd.real, is_power);
    }
}

void eq_fft_bins(const void *samples, const eq_fft_point *points, eq_complex *z, uint32_t size,
                 bool is_power)
{
    const uint32_t *twiddles = (const uint32_t *)(points + size);
    uint32_t span = size & 0x55555555 ? 4 : 2;
    if (span == 4) {
        EQ_CALL(eq_fft_first_pass)(samples, points, z, z + size);
    } else {
        first_pass_of_two(samples, points, z, z + size);
    }
    for (; span < size; twiddles += 3 * span, span *= 4) {
        for (eq_complex *group = z; group != z + size; group += 4 * span) {
            EQ_CALL(eq_fft_join)(group, span, twiddles);
        }
    }
    z[size].real = z->real;
    z[size].imaginary = z->imaginary;
    if (is_power) {
        split(z, z + size, twiddles, true);
    } else {
        split(z, z + size, twiddles, false);
    }
}
