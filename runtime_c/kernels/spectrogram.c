/* A sound's front end: for each frame, the spectrum, its mel bands, their logarithms, and any DCT.
 *
 * With no input it reads the caller's 16-bit samples where they lie, so that a clip is never copied.
 * An input holds each sample plus 32768, in WORDS. */
#include "eq_finish.h"
#include "eq_kernel.h"
#include "fft.h"

EQ_INLINE uint32_t pairs_of(uint32_t count) { return (count + 1) / 2; }

EQ_INLINE const eq_mel_band *bands_of(const eq_call *call)
{
    const eq_spectrogram_params *params = call->params;
    return (const eq_mel_band *)eq_after_finish(&params->finish, call->out.channels);
}

/* The words of the logarithms, and of a row of the basis: whole groups of four pairs. */
EQ_INLINE uint32_t row_words(uint32_t bands) { return (bands + 7) / 8 * 4; }

/* The words of the weights before the basis, and before the bands' own. */
EQ_INLINE uint32_t fft_words(uint32_t fft) { return fft + eq_fft_twiddles(fft / 2); }

EQ_INLINE uint32_t fixed_words(const eq_call *call)
{
    const eq_spectrogram_params *params = call->params;
    const uint32_t rows = params->has_basis ? call->out.channels : 0;
    return fft_words(params->fft) + rows * row_words(params->bands);
}

static EQ_COLD bool are_tables_valid(const eq_call *call)
{
    const eq_spectrogram_params *params = call->params;
    const eq_mel_band *band = bands_of(call);
    uint32_t words = fixed_words(call);
    for (const eq_mel_band *end = band + params->bands; band != end; words += band++->pairs) {
        if (band->first + 2u * band->pairs > params->fft / 2 + 1) {
            return false;
        }
    }
    bool valid = eq_weights_are(call, 4 * words);
    const eq_fft_point *point = call->weights;
    for (uint32_t i = 0; valid && i < params->fft / 2; i++) {
        valid = point[i].offset % 4 == 0 && point[i].offset < 2 * params->window;
    }
    return valid;
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_spectrogram_params *params = call->params;
    const eq_view *out = &call->out;
    const uint32_t fft = params->fft, bands = params->bands, has_input = call->step->input_count;
    const uint32_t samples = has_input ? eq_elements(call->in) : call->input_bytes / 2;
    return fft >= EQ_MIN_FFT && fft <= EQ_MAX_FFT && !(fft & (fft - 1)) && params->window <= fft &&
           bands <= EQ_MAX_BANDS && out->height == 1 && params->floor_shift < 64 &&
           (params->has_basis ? out->channels <= bands : out->channels == bands) &&
           (!has_input || call->in->layout == EQ_LAYOUT_WORDS) &&
           (uint64_t)(out->width - 1) * params->hop + params->window <= samples &&
           params->samples <= samples &&
           eq_finish_is_valid(&params->finish, out) && !eq_is_pooled(&params->finish) &&
           eq_sizes_are(call,
                        sizeof *params + eq_finish_bytes(&params->finish, out->channels) + 4 * bands,
                        4 * (fft + 2 + pairs_of(params->window) + row_words(bands))) &&
           are_tables_valid(call);
}

EQ_INLINE int32_t sample_at(const eq_call *call, uint32_t index)
{
    if (call->step->input_count) {
        return (int16_t)(((const uint32_t *)call->in->data)[index] ^ 0x8000);
    }
    return (int16_t)(call->input[2 * index] | call->input[2 * index + 1] << 8);
}

#if EQ_ARM_DSP
/* Finds the least and the greatest of an even number of words of two samples, and of 0 and 1. */
static void extremes_of(const eq_any_word *two, uint32_t words, int32_t *least, int32_t *most)
{
    uint32_t lows = 0, highs = 1, spare;
    for (const eq_any_word *end = two + words; two != end; two += 2) {
        __asm__("ssub16 %2, %3, %0\n sel %0, %0, %3\n ssub16 %2, %3, %1\n sel %1, %3, %1\n"
                "ssub16 %2, %4, %0\n sel %0, %0, %4\n ssub16 %2, %4, %1\n sel %1, %4, %1"
                : "+&r"(lows), "+&r"(highs), "=&r"(spare)
                : "r"(two[0]), "r"(two[1])
                : "cc");
    }
    *least = (int16_t)lows < (int32_t)lows >> 16 ? (int16_t)lows : (int32_t)lows >> 16;
    *most = (int16_t)highs > (int32_t)highs >> 16 ? (int16_t)highs : (int32_t)highs >> 16;
}
#endif

/* What full scale is taken to be, in the spectrum's own power. */
static uint32_t level_of(const eq_call *call)
{
    const eq_spectrogram_params *params = call->params;
    int32_t peak = 32768;
    if (params->normalize != EQ_NORMALIZE_NONE) {
        int32_t least = 0;
        uint32_t i = 0;
        peak = 1;
#if EQ_ARM_DSP
        if (!call->step->input_count && eq_is_aligned(call->input)) {
            i = params->samples / 4 * 4;
            extremes_of((const void *)call->input, i / 2, &least, &peak);
        }
#endif
        for (; i < params->samples; i++) {
            const int32_t sample = sample_at(call, i);
            peak = sample > peak ? sample : peak;
            least = sample < least ? sample : least;
        }
        peak = params->normalize == EQ_NORMALIZE_PEAK && -least > peak ? -least : peak;
    }
    return (uint32_t)(params->is_power ? peak * peak : peak);
}

/* A frame's samples as words of two: where they lie if they are that already, or else in `room`. */
static const eq_any_word *frame_at(const eq_call *call, uint32_t first, uint32_t *room)
{
    const uint32_t count = ((const eq_spectrogram_params *)call->params)->window;
    if (!call->step->input_count && count % 2 == 0 && eq_is_aligned(call->input + 2 * first)) {
        return (const void *)(call->input + 2 * first);
    }
    for (uint32_t i = 0; i < count; i += 2) {
        const uint32_t next = i + 1 < count ? (uint32_t)sample_at(call, first + i + 1) : 0;
        room[i / 2] = (uint16_t)sample_at(call, first + i) | next << 16;
    }
    return room;
}

/* 512 times the logarithm, from the place of the top bit and a cubic in the next 15. */
EQ_INLINE uint32_t log2_of(uint64_t value)
{
    uint32_t high = (uint32_t)(value >> 32), low = (uint32_t)value, top = 63;
    if (!high) {
        high = low;
        low = 0;
        top = 31;
    }
#if EQ_ARM_DSP
    const uint32_t zeros = (uint32_t)__builtin_clz(high | 1);
#else
    uint32_t zeros = 0;
    for (uint32_t bits = 16; bits; bits /= 2) {
        zeros += high << zeros >> (32 - bits) ? 0 : bits;
    }
#endif
    const uint32_t part = (high << zeros | low >> 1 >> (31 - zeros)) >> 16 & 0x7FFF;
    const uint32_t bulge = (part * (0x8000 - part) >> 15) * (13856 - (part * 5216 >> 15)) >> 15;
    return 512 * (top - zeros) + ((part + bulge) >> 6);
}

/* By Parseval's theorem, no band of powers overflows. */
EQ_NOINLINE uint64_t band_of_powers(const eq_complex *bin, const uint32_t *weights, uint32_t pairs)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < 2 * pairs; i++, bin++) {
        sum += ((uint64_t)bin->imaginary << 32 | bin->real) * (uint16_t)(weights[i / 2] >> i % 2 * 16);
    }
    return sum;
}

EQ_INLINE uint64_t band_of_magnitudes(const eq_complex *bin, const uint32_t *weights, uint32_t pairs)
{
    uint32_t sum = 0;
    for (const uint32_t *end = weights + pairs; weights != end; weights++, bin += 2) {
        const uint32_t two = *weights, first = bin[0].real, second = bin[1].real;
        sum = eq_by_high(second, two, eq_by_low(first, two, sum));
    }
    return (uint64_t)sum << 16;
}

/* What a step's frames share. */
typedef struct {
    const eq_mel_band *bands;
    const uint32_t *filters;
    uint64_t floor;
    uint32_t unit; /* the logarithm of full scale */
    int16_t *logs;
} banding;

EQ_INLINE void take_logs(const eq_call *call, const banding *shared, bool is_power)
{
    const eq_spectrogram_params *params = call->params;
    const eq_mel_band *band = shared->bands;
    const uint32_t *weights = shared->filters;
    int16_t *log = shared->logs;
    for (const int16_t *end = log + params->bands; log != end; weights += band++->pairs) {
        const eq_complex *bin = (const eq_complex *)call->scratch + band->first;
        const uint64_t sum = is_power ? band_of_powers(bin, weights, band->pairs)
                                      : band_of_magnitudes(bin, weights, band->pairs);
        *log++ = (int16_t)(log2_of(sum + shared->floor) - shared->unit);
    }
}

EQ_NOINLINE void logs_of_magnitudes(const eq_call *call, const banding *shared)
{
    take_logs(call, shared, false);
}

EQ_INLINE int32_t dot(const uint32_t *row, const eq_any_word *logs, const uint32_t *end)
{
    uint32_t sum = 0;
    for (; row != end; row += 4, logs += 4) {
        const uint32_t a[4] = {row[0], row[1], row[2], row[3]};
        const uint32_t b[4] = {logs[0], logs[1], logs[2], logs[3]};
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
#if EQ_ARM_DSP
            __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(a[i]), "r"(b[i]));
#else
            sum += (uint32_t)((int16_t)a[i] * (int16_t)b[i]) +
                   (uint32_t)(((int32_t)a[i] >> 16) * ((int32_t)b[i] >> 16));
#endif
        }
    }
    return (int32_t)sum;
}

EQ_NOINLINE void put_features(const eq_call *call, const int16_t *logs, uint32_t frame)
{
    const eq_spectrogram_params *params = call->params;
    const uint32_t channels = call->out.channels, words = row_words(params->bands);
    const uint32_t *row = (const uint32_t *)call->weights + fft_words(params->fft);
    for (uint32_t c = 0; c < channels; c += EQ_QWORD_CODES) {
        const uint32_t count = eq_min(channels - c, EQ_QWORD_CODES);
        int32_t sums[EQ_QWORD_CODES];
        for (uint32_t i = 0; i < count; i++) {
            if (params->has_basis) {
                sums[i] = dot(row, (const void *)logs, row + words);
                row += words;
            } else {
                sums[i] = logs[c + i];
            }
        }
        eq_finish_put(&params->finish, &call->out, frame * channels, c, sums, count);
    }
}

static eq_status run(const eq_call *call)
{
    const eq_spectrogram_params *params = call->params;
    const uint32_t level = level_of(call);
    const int64_t floor = (int64_t)((uint64_t)level * params->floor) >> params->floor_shift;
    uint32_t *room = (uint32_t *)call->scratch + params->fft + 2;
    const banding shared = {bands_of(call), (const uint32_t *)call->weights + fixed_words(call),
                            (uint64_t)(floor ? floor : 1), log2_of(level),
                            (int16_t *)(room + pairs_of(params->window))};
    for (uint32_t frame = 0; frame < call->out.width; frame++) {
        eq_fft_bins(frame_at(call, frame * params->hop, room), call->weights, call->scratch,
                    params->fft / 2, params->is_power);
        if (params->is_power) {
            take_logs(call, &shared, true);
        } else {
            logs_of_magnitudes(call, &shared);
        }
        put_features(call, shared.logs, frame);
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_spectrogram = {0, 1, sizeof(eq_spectrogram_params), EQ_VIEWS, check, run};
