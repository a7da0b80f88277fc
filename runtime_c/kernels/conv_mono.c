/* A 3 x 3 convolution from one channel of bytes to 2-bit codes: the first layer for a grey picture
 * or a spectrogram. Its sums are so short that loading weights and thresholds would cost more than
 * they do. So one output channel stays in registers while the window slides over 16 pixels, and the
 * codes of 16 channels are then transposed.
 *
 * A code is a straight line of the sum, kept from 0 to 3. The planner fits that line to the
 * channel's thresholds, and scales the weights up so that the line can pass between any two
 * sums. */
#include "direct.h"
#include "eq_kernel.h"

enum { SIDE = 3, STRIP = EQ_QWORD_CODES, STEP = 4 };

/* Two columns of the input, whose upper two rows are paired by column and the last by row. */
typedef struct {
    int16_t upper[2][2], last[2];
} columns;

static EQ_COLD bool check(const eq_call *call)
{
    const eq_conv_mono_params *params = call->params;
    return call->in->layout == EQ_LAYOUT_BYTES && call->in->channels == 1 &&
           (params->pad_top | params->pad_left) <= EQ_MAX_DIM &&
           params->finish.kind == EQ_FINISH_CODES &&
           eq_finish_is_valid(&params->finish, &call->out) &&
           eq_weights_are(call, call->out.channels * sizeof(eq_mono_channel)) &&
           eq_sizes_are(call, sizeof *params, 0);
}

/* Each channel's codes for 4, 8, 12 or 16 pixels go to a qword, with the last pixel's at bit 0. */
typedef struct {
    const eq_mono_channel *channels;
    uint32_t *qwords, *end;
    const columns *input;
    uint32_t marker; /* the bit that those codes push out of the qword last */
} strip;

#if EQ_ARM_DSP

/* Two pixels take 20 cycles. Their sums grow in the registers of their first columns.
 *
 *   r0 input   r1-r4 upper rows   lr last row   r5-r9 weights   r10 bias   r11 multiplier
 *   ip codes   [sp] the strip */
#define CODE(sum, s)                                                                              \
    "smmul " #sum ", " #sum ", r11\n usat " #sum ", #2, " #sum ", asr #12\n"                      \
    "orr" s " ip, " #sum ", ip, lsl #2\n"
#define TWO(a, b, c, d)                                                                           \
    "smlad " #a ", " #a ", r5, r10\n smlad " #a ", " #b ", r6, " #a "\n"                          \
    "smlad " #a ", lr, r8, " #a "\n smlad " #b ", " #b ", r5, r10\n"                         \
    "smlatb " #b ", lr, r8, " #b "\n"                                                             \
    "ldr " #c ", [r0, #12]!\n ldr " #d ", [r0, #4]\n ldr lr, [r0, #8]\n"                          \
    "smlad " #a ", " #c ", r7, " #a "\n smlabt " #a ", lr, r9, " #a "\n"                          \
    "smlad " #b ", " #c ", r6, " #b "\n smlad " #b ", " #d ", r7, " #b "\n"                       \
    "smlad " #b ", lr, r9, " #b "\n" CODE(a, "") CODE(b, "s")
#define FOUR TWO(r1, r2, r3, r4) TWO(r3, r4, r1, r2)

typedef char the_assembly_knows_it[sizeof(eq_mono_channel) == 28 && EQ_MONO_SHIFT == 44 ? 1 : -1];

static EQ_ASSEMBLY void slide(EQ_UNUSED const strip *of)
{
    __asm__("push {r4-r11, lr}\n ldm r0, {r1-r5}\n push {r1-r5}\n"
            "1: ldr r0, [sp, #12]\n ldm r1!, {r5-r11}\n str r1, [sp]\n"
            "ldr r1, [r0]\n ldr r2, [r0, #4]\n ldr lr, [r0, #8]\n ldr ip, [sp, #16]\n"
            "2:" FOUR "bcc 2b\n"
            "ldr r2, [sp, #4]\n ldr r3, [sp, #8]\n ldr r1, [sp]\n"
            "str ip, [r2], #4\n str r2, [sp, #4]\n cmp r2, r3\n bne 1b\n"
            "add sp, #20\n pop {r4-r11, pc}");
}

#else

static uint32_t code_at(const eq_mono_channel *channel, const columns *input, uint32_t x)
{
    const int16_t *weights = channel->weights;
    uint32_t sum = (uint32_t)channel->bias;
    for (uint32_t kx = 0; kx < SIDE; kx++, x++) {
        const int16_t *upper = input[x / 2].upper[x % 2];
        sum += (uint32_t)(upper[0] * weights[2 * kx] + upper[1] * weights[2 * kx + 1] +
                          input[x / 2].last[x % 2] * weights[2 * SIDE + kx + kx / 2]);
    }
    const int64_t code = (int64_t)(int32_t)sum * channel->multiplier >> EQ_MONO_SHIFT;
    return code < 0 ? 0 : eq_min((uint32_t)code, 3);
}

static void slide(const strip *of)
{
    const eq_mono_channel *channel = of->channels;
    for (uint32_t *qword = of->qwords; qword != of->end; qword++, channel++) {
        *qword = 0;
        for (uint32_t x = 0, marker = of->marker; marker; x++, marker <<= 2) {
            *qword = *qword << 2 | code_at(channel, of->input, x);
        }
    }
}

#endif

/* Gathers for `pixels` pixels, which is an even number, from (y, x) on. */
EQ_NOINLINE void gather(const eq_call *call, uint32_t y, uint32_t x, uint32_t pixels,
                        columns *input)
{
    const eq_conv_mono_params *params = call->params;
    const int16_t padding = (uint8_t)params->pad_code;
    const uint8_t *bytes = call->in->data;
    for (uint32_t ky = 0; ky < SIDE; ky++) {
        const uint32_t row = y + ky - params->pad_top, start = row * call->in->width;
        const uint32_t width = row < call->in->height ? call->in->width : 0;
        int16_t *code = (int16_t *)input + (ky < 2 ? ky : 4);
        const uint32_t next = ky < 2 ? 2 : 1;
        for (uint32_t at = x - params->pad_left, end = at + pixels + 2; at != end; at += 2) {
            code[0] = at < width ? bytes[start + at] : padding;
            code[next] = at + 1 < width ? bytes[start + at + 1] : padding;
            code += sizeof *input / sizeof *code;
        }
    }
}

EQ_INLINE void exchange(uint32_t *a, uint32_t *b, uint32_t bits, uint32_t mask)
{
    const uint32_t differences = (*a >> bits ^ *b) & mask;
    *a ^= differences << bits;
    *b ^= differences;
}

/* Transposes 4 x 4 blocks of `bits`, in four qwords that lie `apart`. */
EQ_INLINE void transpose_four(uint32_t *qwords, uint32_t apart, uint32_t bits)
{
    const uint32_t ones = 0xFFFFFFFFu / ((1u << bits) + 1);
    const uint32_t twos = 0xFFFFFFFFu / ((1u << 2 * bits) + 1);
    uint32_t a = qwords[0], b = qwords[apart], c = qwords[2 * apart], d = qwords[3 * apart];
    exchange(&a, &b, bits, ones);
    exchange(&c, &d, bits, ones);
    exchange(&a, &c, 2 * bits, twos);
    exchange(&b, &d, 2 * bits, twos);
    qwords[0] = a;
    qwords[apart] = b;
    qwords[2 * apart] = c;
    qwords[3 * apart] = d;
}

/* Afterwards, qword i has code i of each qword before. */
EQ_NOINLINE void transpose(uint32_t *qwords)
{
    for (uint32_t *four = qwords; four != qwords + 4; four++) {
        transpose_four(four, 4, 8);
    }
    for (uint32_t *four = qwords; four != qwords + STRIP; four += 4) {
        transpose_four(four, 1, 2);
    }
}

static void narrow(const eq_conv_mono_params *params, uint32_t *qwords)
{
    const uint32_t kept = params->is_sign ? 2 * EQ_EACH_CODE : 3 * EQ_EACH_CODE;
    for (uint32_t i = 0; i < STRIP && (params->max_code < 3 || params->is_sign); i++) {
        qwords[i] = ~eq_max_codes(~(qwords[i] & kept), ~(params->max_code * EQ_EACH_CODE));
    }
}

/* The qwords of `pixels` pixels, from (y, x) on, lie backward from `qword`. */
EQ_NOINLINE EQ_COLD void store(const eq_call *call, uint32_t y, uint32_t x, uint32_t pixels,
                               uint32_t channel, const uint32_t *qword)
{
    const eq_finish *finish = &((const eq_conv_mono_params *)call->params)->finish;
    const eq_view *out = &call->out;
    if (eq_is_pooled(finish) || out->channels % EQ_QWORD_CODES) {
        for (uint32_t i = 0; i < pixels; i++) {
            eq_finish_codes(finish, out, eq_finish_index(finish, out, y, x + i) + channel,
                            qword - i, eq_min(out->channels - channel, EQ_QWORD_CODES));
        }
        return;
    }
    uint32_t *to = (uint32_t *)out->data + eq_index(out, y, x, channel) / EQ_QWORD_CODES;
    for (const uint32_t pitch = out->channels / EQ_QWORD_CODES; --pixels; to += pitch) {
        *to = *qword--;
    }
    *to = *qword;
}

static EQ_COLD eq_status run(const eq_call *call)
{
    const eq_finish *finish = &((const eq_conv_mono_params *)call->params)->finish;
    const uint32_t width = eq_sums_width(finish, &call->out), channels = call->out.channels;
    columns input[STRIP / 2 + 1];
    uint32_t qwords[STRIP];
    strip of = {NULL, qwords, NULL, input, 0};
    for (uint32_t i = 0; i < STRIP; i++) {
        qwords[i] = 0;
    }
    eq_finish_start(finish, &call->out);
    for (uint32_t y = 0; y < eq_sums_height(finish, &call->out); y++) {
        for (uint32_t x = 0; x < width; x += STRIP) {
            const uint32_t pixels = eq_min(width - x, STRIP);
            const uint32_t made = STEP * eq_ceil_div(pixels, STEP);
            gather(call, y, x, made, input);
            of.marker = 1u << 2 * (STRIP - made);
            for (uint32_t c = 0; c < channels; c += EQ_QWORD_CODES) {
                of.channels = (const eq_mono_channel *)call->weights + c;
                of.end = qwords + eq_min(channels - c, EQ_QWORD_CODES);
                EQ_CALL(slide)(&of);
                transpose(qwords);
                narrow(call->params, qwords);
                store(call, y, x, pixels, c, qwords + made - 1);
            }
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_conv_mono = {1, 1, sizeof(eq_conv_mono_params), EQ_VIEWS, check, run};
