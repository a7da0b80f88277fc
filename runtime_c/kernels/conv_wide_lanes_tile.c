/* Wide lanes: the inner loops, for AVX-512 and in portable C. conv_wide_lanes.h has the method. */
#include "conv_wide_lanes.h"
#include "vector.h"

#if EQ_AVX512

#include <immintrin.h>

enum { RUN_TERMS = 21 };

#define EACH_SUM(pixels, groups) EQ_EACH(p, pixels) EQ_EACH(g, groups)
#define BY_WORD(f)                                                                                \
    _mm512_setr_epi32(f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11),   \
                      f(12), f(13), f(14), f(15))
#define CHANNELS_BYTES(c) 0x30201000 + 0x01010101 * c
#define RECORD(c) 3 * c

/* Two codes under each four pairs of signs, by 4 x the codes + the signs. */
#define PAIR_SUMS(codes)                                                                          \
    (6 - codes % 4 - codes / 4) | (3 + codes % 4 - codes / 4) << 8 |                              \
        (3 - codes % 4 + codes / 4) << 16 | (codes % 4 + codes / 4) << 24
#define LOW_CODES(word) 0x01010101 * ((8 * (word / 4) + 62) % 64)
#define HIGH_SIGNS(word) 0x01010101 * (word % 4)

/* An entry is the sum of two, for its table's first two codes and for the other two. */
void eq_wide_tables(const uint32_t *qwords, uint32_t count, uint8_t *operands)
{
    const __m512i sums = BY_WORD(PAIR_SUMS), low = BY_WORD(LOW_CODES), signs = BY_WORD(HIGH_SIGNS);
    const __m512i high = _mm512_add_epi8(low, _mm512_set1_epi8(4)), mask = _mm512_set1_epi8(0x3C);
    for (uint32_t i = 0; i < count; i++, operands += EQ_TERM_BYTES) {
        const __m512i codes = _mm512_set1_epi32((int32_t)qwords[i]);
        const __m512i a = (_mm512_multishift_epi64_epi8(low, codes) & mask) |
                          _mm512_set1_epi32(0x03020100);
        const __m512i b = (_mm512_multishift_epi64_epi8(high, codes) & mask) | signs;
        _mm512_storeu_si512(operands, _mm512_add_epi8(_mm512_permutexvar_epi8(a, sums),
                                                      _mm512_permutexvar_epi8(b, sums)));
    }
}

/* The thresholds ascend, so the middle one is the code's upper bit, and the parity of all three is
 * its lower bit. */
EQ_INLINE uint32_t codes_of(__m512i sums, const __m512i *limits)
{
    const uint32_t upper = _mm512_cmpge_epi32_mask(sums, limits[1]);
    const __m512i other = _mm512_mask_blend_epi32((__mmask16)upper, limits[0], limits[2]);
    return _pdep_u32(upper, 2 * EQ_EACH_CODE) |
           _pdep_u32(_mm512_cmpge_epi32_mask(sums, other), EQ_EACH_CODE);
}

EQ_NOINLINE void finish_any(const eq_wide_work *work, uint32_t first, uint32_t groups,
                            __m512i sums[][EQ_WIDE_GROUPS], __m512i limits[][3])
{
    for (uint32_t p = 0; p < eq_min(work->pixels - first, EQ_WIDE_PIXELS); p++) {
        const uint32_t place = work->places[first + p];
        if (work->finish->kind != EQ_FINISH_CODES) {
            int32_t own[EQ_WIDE_GROUPS * EQ_GROUP_CHANNELS];
            for (uint32_t g = 0; g < groups; g++) {
                _mm512_storeu_si512(own + g * EQ_GROUP_CHANNELS, sums[p][g]);
            }
            eq_finish_put(work->finish, work->out, place, work->channel, own, work->count);
            continue;
        }
        uint32_t codes[EQ_WIDE_GROUPS];
        for (uint32_t g = 0; g < groups; g++) {
            codes[g] = codes_of(sums[p][g], limits[g]);
        }
        eq_finish_codes(work->finish, work->out, place + work->channel, codes, work->count);
    }
}

EQ_INLINE __m512i add_term(__m512i run, const void *operand, __m512i term, bool shuffles)
{
    typedef int32_t four_codes __attribute__((aligned(1), may_alias));
    if (shuffles) {
        return _mm512_add_epi8(run, _mm512_shuffle_epi8(_mm512_load_si512(operand), term));
    }
    return _mm512_dpbusd_epi32(run, _mm512_set1_epi32(*(const four_codes *)operand), term);
}

/* Adds each channel's four bytes, one from each table, to its sum. */
EQ_INLINE __m512i add_bytes(__m512i sums, __m512i run)
{
    const __m512i fours = _mm512_permutexvar_epi8(BY_WORD(CHANNELS_BYTES), run);
    return _mm512_dpbusd_epi32(sums, fours, _mm512_set1_epi8(1));
}

/* `pixels`, `groups` and `shuffles` are constants in each copy, so its sums live in registers. A
 * tile that is one whole window of a pool takes the maximum before the thresholds. */
EQ_INLINE void convolve(const eq_wide_work *work, uint32_t pixels, uint32_t groups, bool shuffles,
                        __m512i limits[][3])
{
    const size_t group_bytes = EQ_TERM_BYTES * ((size_t)work->terms + 1);
    const uint32_t *const end = work->offsets + work->terms, count = work->pixels;
    const bool is_whole =
        work->finish->kind == EQ_FINISH_CODES && work->out->channels % EQ_QWORD_CODES == 0;
    const uint32_t pool = is_whole ? work->finish->pool_height * work->finish->pool_width : 0;
    for (uint32_t first = 0; first < count; first += pixels) {
        const uint8_t *corners[EQ_WIDE_PIXELS], *weights = work->weights;
        __m512i sums[EQ_WIDE_PIXELS][EQ_WIDE_GROUPS], run[EQ_WIDE_PIXELS][EQ_WIDE_GROUPS];
        EQ_EACH(p, pixels) { corners[p] = work->band + work->corners[first + p]; }
        EACH_SUM(pixels, groups) { sums[p][g] = _mm512_loadu_si512(weights + g * group_bytes); }
        for (const uint32_t *offset = work->offsets; offset != end;) {
            const uint32_t *stop = shuffles && end - offset > RUN_TERMS ? offset + RUN_TERMS : end;
            EACH_SUM(pixels, groups) { run[p][g] = shuffles ? _mm512_setzero_si512() : sums[p][g]; }
            do {
                weights += EQ_TERM_BYTES;
                EACH_SUM(pixels, groups) {
                    const __m512i term = _mm512_loadu_si512(weights + g * group_bytes);
                    run[p][g] = add_term(run[p][g], corners[p] + *offset, term, shuffles);
                }
            } while (++offset != stop);
            EACH_SUM(pixels, groups) {
                sums[p][g] = shuffles ? add_bytes(sums[p][g], run[p][g]) : run[p][g];
            }
        }
        uint32_t *qwords = (uint32_t *)work->out->data + work->channel / EQ_QWORD_CODES;
        if (pool == 1 && first + pixels <= count) {
            EACH_SUM(pixels, groups) {
                qwords[work->places[first + p] / EQ_QWORD_CODES + g] =
                    codes_of(sums[p][g], limits[g]);
            }
        } else if (pool == pixels) {
            EQ_EACH(g, groups) {
                __m512i most = sums[0][g];
                EQ_EACH(p, pixels) { most = _mm512_max_epi32(most, sums[p][g]); }
                qwords[work->places[first] / EQ_QWORD_CODES + g] = codes_of(most, limits[g]);
            }
        } else {
            __m512i stored[EQ_WIDE_PIXELS][EQ_WIDE_GROUPS];
            EACH_SUM(pixels, groups) { stored[p][g] = sums[p][g]; }
            finish_any(work, first, groups, stored, limits);
        }
    }
}

EQ_INLINE void by_groups(const eq_wide_work *work, uint32_t pixels, bool shuffles,
                         __m512i limits[][3])
{
    switch (eq_ceil_div(work->count, EQ_GROUP_CHANNELS)) {
    case 1: convolve(work, pixels, 1, shuffles, limits); break;
    case 2: convolve(work, pixels, 2, shuffles, limits); break;
    case 3: convolve(work, pixels, 3, shuffles, limits); break;
    default: convolve(work, pixels, 4, shuffles, limits);
    }
}

void eq_wide_convolve(const eq_wide_work *work)
{
    __m512i limits[EQ_WIDE_GROUPS][3];
    for (uint32_t c = 0; work->finish->kind == EQ_FINISH_CODES && c < work->count;
         c += EQ_GROUP_CHANNELS) {
        const int32_t *records = eq_finish_records(work->finish) + 3 * (work->channel + c);
        const __mmask16 exist = (__mmask16)((1u << eq_min(work->count - c, EQ_GROUP_CHANNELS)) - 1);
        EQ_EACH(level, 3) {
            limits[c / EQ_GROUP_CHANNELS][level] = _mm512_mask_i32gather_epi32(
                _mm512_setzero_si512(), exist, BY_WORD(RECORD), records + level, 4);
        }
    }
    if (work->pixels == 1) {
        work->shuffles ? by_groups(work, 1, true, limits) : by_groups(work, 1, false, limits);
    } else if (work->shuffles) {
        by_groups(work, EQ_WIDE_PIXELS, true, limits);
    } else {
        by_groups(work, EQ_WIDE_PIXELS, false, limits);
    }
}

#else

void eq_wide_tables(const uint32_t *qwords, uint32_t count, uint8_t *operands)
{
    for (uint32_t at = 0; at < count * EQ_TERM_BYTES; at++) {
        uint32_t entry = 0;
        for (uint32_t i = 0; i < 4; i++) {
            const uint32_t code = eq_get_code(qwords, at / 16 * 4 + i);
            entry += at >> i & 1 ? code : 3 - code;
        }
        operands[at] = (uint8_t)entry;
    }
}

static int32_t sum_of(const eq_wide_work *work, const uint8_t *corner, uint32_t channel)
{
    const uint32_t c = channel % EQ_GROUP_CHANNELS;
    const uint8_t *weights =
        work->weights + channel / EQ_GROUP_CHANNELS * EQ_TERM_BYTES * (work->terms + 1);
    uint32_t sum = ((const uint32_t *)(const void *)weights)[c];
    for (uint32_t term = 0; term < work->terms; term++) {
        const uint8_t *operands = corner + work->offsets[term];
        weights += EQ_TERM_BYTES;
        for (uint32_t i = 0; i < 4; i++) {
            sum += work->shuffles ? operands[16 * i + weights[16 * i + c] % 16]
                                  : (uint32_t)(operands[i] * (int8_t)weights[4 * c + i]);
        }
    }
    return (int32_t)sum;
}

void eq_wide_convolve(const eq_wide_work *work)
{
    for (uint32_t p = 0; p < work->pixels; p++) {
        int32_t sums[EQ_WIDE_GROUPS * EQ_GROUP_CHANNELS];
        for (uint32_t c = 0; c < work->count; c++) {
            sums[c] = sum_of(work, work->band + work->corners[p], c);
        }
        eq_finish_put(work->finish, work->out, work->places[p], work->channel, sums, work->count);
    }
}

#endif
