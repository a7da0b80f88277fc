/* Depthwise convolution by multiplying, for wide inputs or weights. Sums have 32 bits.
 *
 * Weights are [8 channels][ky][kx][channel], where the middle two of each four channels are
 * swapped. Scratch is the taps, and the padded input. That has a byte for each of the 8 channels of
 * a pixel. */
#include "depthwise.h"
#include "direct.h"
#include "pair_finish.h"

enum { CHANNELS = 8 };

typedef struct {
    int16_t weights[CHANNELS];
    int32_t onward; /* the bytes to the next tap's pixel; negative for the last tap */
} tap;

/* The channels at hand. */
typedef struct {
    tap *taps;
    uint8_t *padded;
    uint32_t pitch;  /* the pixels of a padded row */
    uint32_t across; /* the bytes from one window to the next */
    eq_pair_finish pair;
} octet;

static EQ_COLD bool check(const eq_call *call)
{
    const eq_depthwise_params *params = call->params;
    const uint64_t taps = (uint64_t)params->window.height * params->window.width;
    const uint32_t octets = eq_ceil_div(call->out.channels, CHANNELS);
    return eq_is_codes(call->in) && eq_weight_bits_are_valid(params->weight_bits) &&
           eq_depthwise_check(call, sizeof(tap), CHANNELS) &&
           eq_weights_are(call, taps * octets * params->weight_bits);
}

static eq_any_word *pad(eq_any_word *words, uint32_t pixels, uint32_t padding)
{
    for (; pixels--; words += 2) {
        words[0] = words[1] = padding;
    }
    return words;
}

/* Where the last four channels are missing, the first four stand in for them. */
EQ_NOINLINE void copy_words(const eq_any_word *from, uint32_t across, uint32_t upper,
                            eq_any_word *words, const eq_any_word *end)
{
    for (;; from += across) {
        const uint32_t a = from[0], b = from[upper];
        *words++ = a;
        *words++ = b;
        if (words == end) {
            return;
        }
    }
}

EQ_NOINLINE void gather_row(const octet *o, const eq_call *call, uint32_t y, uint32_t row)
{
    const eq_depthwise_params *params = call->params;
    const eq_view *in = call->in;
    const uint32_t padding = (uint8_t)params->pad_code * EQ_EACH_BYTE, count = o->pair.count;
    const uint32_t before = y < in->height ? eq_min(params->window.pad_left, o->pitch) : o->pitch;
    const uint32_t inside = eq_min(o->pitch - before, in->width);
    eq_any_word *words = pad((void *)(o->padded + CHANNELS * row * o->pitch), before, padding);
    eq_any_word *end = words + 2 * inside;
    uint32_t index = eq_index(in, y, 0, o->pair.channel);
    pad(end, o->pitch - before - inside, padding);
    if (inside && !eq_is_packed(in) && in->channels % 4 == 0) {
        copy_words((const eq_any_word *)in->data + index / 4, in->channels / 4, count / CHANNELS,
                   words, end);
        return;
    }
    for (; words != end; words += 2, index += in->channels) {
        words[0] = words[1] = 0;
        for (uint32_t c = 0; c < count; c++) {
            ((uint8_t *)words)[c] = (uint8_t)eq_get(in, index + c);
        }
    }
}

#if EQ_ARM_DSP

/* Sums two windows, `apart` bytes apart. A tap takes 23 cycles. Only the last one's move carries.
 *
 *   r0 pixel   r1 taps   r2, r3 codes   r4, r5 weights   r6-ip, lr sums
 *   [sp] the second window or 0, taps, sums */
#define FIRST(sum, halves, codes, weights) "smul" #halves " " #sum ", " #codes ", " #weights "\n"
#define MORE(sum, halves, codes, weights)                                                         \
    "smla" #halves " " #sum ", " #codes ", " #weights ", " #sum "\n"
#define FOUR(DO, a, b, c, d)                                                                      \
    "uxtb16 r3, r2\n uxtb16 r2, r2, ror #8\n"                                                     \
    DO(a, bb, r3, r4) DO(c, tt, r3, r4) DO(b, bb, r2, r5) DO(d, tt, r2, r5)
#define TAP(DO)                                                                                   \
    "ldr r4, [r1], #20\n ldr r2, [r0]\n ldr r5, [r1, #-16]\n" FOUR(DO, r6, r7, r8, r9)            \
    "ldr r4, [r1, #-12]\n ldr r5, [r1, #-8]\n ldr r2, [r0, #4]\n ldr r3, [r1, #-4]\n"             \
    "adds r0, r3\n" FOUR(DO, r10, r11, ip, lr)

typedef char the_assembly_knows_this_size[sizeof(tap) == 20 ? 1 : -1];

static EQ_ASSEMBLY void sum_pair(EQ_UNUSED const uint8_t *corner, EQ_UNUSED uint32_t apart,
                                 EQ_UNUSED const tap *taps, EQ_UNUSED int32_t *sums)
{
    __asm__("add r1, r0\n push {r1-r11, lr}\n mov r1, r2\n"
            "1:" TAP(FIRST) "bcs 3f\n"
            "2: .rept 3\n" TAP(MORE) "bcs 3f\n .endr\n" TAP(MORE) "bcc 2b\n"
            "3: ldr r2, [sp, #8]\n ldr r0, [sp]\n ldr r1, [sp, #4]\n"
            "str r7, [r2, #8]\n str r8, [r2, #16]\n str r9, [r2, #24]\n str r10, [r2, #32]\n"
            "str r11, [r2, #40]\n str ip, [r2, #48]\n str lr, [r2, #56]\n str r6, [r2], #4\n"
            "str r2, [sp, #8]\n movs r3, #0\n str r3, [sp]\n cmp r0, #0\n bne 1b\n"
            "add sp, #12\n pop {r4-r11, pc}");
}

#else

EQ_NOINLINE void sum_four(const uint8_t *pixel, const tap *taps, uint32_t half, int32_t *sums)
{
    uint32_t a = 0, b = 0, c = 0, d = 0;
    for (;; pixel += taps++->onward) {
        const eq_any_word *weights = (const eq_any_word *)(const void *)taps->weights + 2 * half;
        const uint32_t codes = *(const eq_any_word *)(const void *)pixel;
        const uint32_t even = codes & EQ_EVEN_BYTES, odd = eq_odd_bytes(codes);
        a += eq_low_product(even, weights[0]);
        c += eq_high_product(even, weights[0]);
        b += eq_low_product(odd, weights[1]);
        d += eq_high_product(odd, weights[1]);
        if (taps->onward < 0) {
            break;
        }
    }
    sums[0] = (int32_t)a;
    sums[EQ_PAIR] = (int32_t)b;
    sums[2 * EQ_PAIR] = (int32_t)c;
    sums[3 * EQ_PAIR] = (int32_t)d;
}

static void sum_pair(const uint8_t *corner, uint32_t apart, const tap *taps, int32_t *sums)
{
    for (uint32_t i = 0; i < 2 * EQ_PAIR; i++) {
        const uint32_t pixel = i / 2, half = i % 2;
        sum_four(corner + pixel * apart + 4 * half, taps, half, sums + 4 * EQ_PAIR * half + pixel);
    }
}

#endif

EQ_INLINE void run_pair(const octet *o, const uint8_t *corner, uint32_t apart, uint32_t first,
                        uint32_t second)
{
    int32_t sums[EQ_PAIR * CHANNELS];
    EQ_CALL(sum_pair)(corner, apart, o->taps, sums);
    o->pair.put(&o->pair, sums, first, second);
}

/* Makes `count` pairs of neighbouring pixels. */
EQ_NOINLINE void run_pairs(const octet *o, const uint8_t *corner, uint32_t count, uint32_t index)
{
    const uint32_t across = o->across, channels = o->pair.out->channels;
    for (;; corner += 2 * across, index += 2 * channels) {
        run_pair(o, corner, across, index, index + channels);
        if (!--count) {
            return;
        }
    }
}

/* Makes the rows from `y` on, two pixels at a time. Those that run_pairs() leaves, which are all
 * under a pool, are paired whichever rows they lie in. */
EQ_NOINLINE void convolve_rows(const octet *o, const eq_call *call, uint32_t y, uint32_t rows)
{
    const eq_depthwise_params *params = call->params;
    const eq_finish *finish = &params->finish;
    const uint32_t width = eq_sums_width(finish, &call->out);
    const uint32_t pairs = finish->pool_width == 1 ? width / 2 : 0;
    const uint8_t *waiting = NULL;
    uint32_t waiting_index = 0;
    for (uint32_t row = 0; row < rows; row++) {
        const uint8_t *start = o->padded + CHANNELS * params->window.stride_y * o->pitch * row;
        if (pairs) {
            run_pairs(o, start, pairs, eq_finish_index(finish, &call->out, y + row, 0));
        }
        for (uint32_t x = 2 * pairs; x < width; x++) {
            const uint8_t *corner = start + x * o->across;
            const uint32_t index = eq_finish_index(finish, &call->out, y + row, x);
            const bool is_last = row + 1 == rows && x + 1 == width;
            if (!waiting) {
                waiting = corner;
                waiting_index = index;
            }
            if (waiting != corner || is_last) {
                run_pair(o, waiting, (uint32_t)(corner - waiting), waiting_index, index);
                waiting = NULL;
            }
        }
    }
}

static EQ_COLD void list_taps(const eq_window *window, uint32_t pitch, tap *taps)
{
    const int32_t across = CHANNELS * (int32_t)window->dilation_x;
    for (uint32_t ky = 0; ky < window->height; ky++) {
        for (uint32_t kx = 1; kx < window->width; kx++) {
            taps++->onward = across;
        }
        const uint32_t down = window->dilation_y * pitch - (eq_window_columns(window) - 1);
        taps++->onward = ky + 1 < window->height ? (int32_t)(CHANNELS * down) : -1;
    }
}

/* The bits that a sum leaves spare, whatever the weights are. */
static EQ_COLD uint32_t headroom_of(uint32_t taps, uint32_t weight_bits)
{
    uint32_t headroom = 24 - weight_bits;
    for (; taps > 1 && headroom; taps = eq_ceil_div(taps, 2)) {
        headroom--;
    }
    return headroom;
}

static EQ_COLD eq_status run(const eq_call *call)
{
    const eq_depthwise_params *params = call->params;
    const eq_window *window = &params->window;
    const uint32_t taps = window->height * window->width, bits = params->weight_bits;
    const uint32_t height = eq_sums_height(&params->finish, &call->out);
    const uint32_t headroom = headroom_of(taps, bits);
    eq_scaling scalings[CHANNELS];
    octet o;
    o.taps = call->scratch;
    o.padded = (uint8_t *)(o.taps + taps);
    o.pitch = eq_padded_width(call);
    o.across = CHANNELS * window->stride_x;
    o.pair.finish = &params->finish;
    o.pair.out = &call->out;
    o.pair.scalings = scalings;
    list_taps(window, o.pitch, o.taps);
    eq_finish_start(&params->finish, &call->out);
    for (uint32_t channel = 0; channel < call->out.channels; channel += CHANNELS) {
        eq_pair_prepare(&o.pair, channel, eq_min(call->out.channels - channel, CHANNELS), headroom);
        for (uint32_t i = 0; i < taps; i++) {
            eq_widen_weights(call->weights, bits, channel * taps + CHANNELS * i, CHANNELS,
                             o.taps[i].weights);
        }
        for (uint32_t y = 0; y < height; y += params->rows) {
            const uint32_t rows = eq_min(params->rows, height - y);
            for (uint32_t row = 0; row < eq_padded_rows(window, rows); row++) {
                gather_row(&o, call, (uint32_t)eq_window_top(window, y) + row, row);
            }
            convolve_rows(&o, call, y, rows);
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_depthwise_direct = {
    1, 1, sizeof(eq_depthwise_params), EQ_HANDS_OVER, check, run};
