/* A dense layer whose weights have 1, 2 or 4 bits, by multiplying. Sums have 32 bits.
 *
 * A qword of weights has even inputs in its low half and odd ones in its high half, the first at
 * the top. One mask of the shifted qword then gives two weights, times 2^(16 - their bits), to a
 * dual multiply. Over a chunk of inputs those sums still fit, and they are shifted back at its end.
 * A set bit alone is -2^15, so a weight of 1 bit is set for -1, and the codes' sum is added.
 *
 * Weights are [chunk][four outputs][qword][output]. Scratch is the sums, and a chunk's codes. */
#include "direct.h"
#include "eq_kernel.h"

enum { ROWS = 4 };

static uint32_t qwords_for(uint32_t inputs, uint32_t bits)
{
    return eq_ceil_div(inputs * bits, 32);
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_dense_params *params = call->params;
    const uint32_t outputs = call->out.channels, rows = ROWS * eq_ceil_div(outputs, ROWS);
    const uint32_t bits = params->weight_bits, inputs = eq_elements(call->in);
    return (bits == 1 || bits == 2 || bits == 4) && eq_is_codes(call->in) &&
           eq_elements(&call->out) == outputs && eq_finish_is_valid(&params->finish, &call->out) &&
           eq_weights_are(call, 4 * (uint64_t)rows * qwords_for(inputs, bits)) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(&params->finish, outputs),
                        4 * rows + 2 * EQ_DIRECT_CHUNK);
}

/* Adds a chunk's products to all sums. */
typedef struct {
    const uint32_t *weights;
    const int16_t *codes, *end; /* for whole qwords of weights */
    uint32_t *sums, *sums_end;
    uint32_t mask; /* the top `bits` of each half */
    uint32_t bits;
} chunk;

#if EQ_ARM_DSP

/* A qword of each of four rows is unrolled. Four inputs take 19 cycles for their 16 MACs.
 *
 *   r0 weights   r1 codes   r2 masked weights   r3, lr codes   r4-r7 qwords   r8-r11 sums   ip mask
 *   [sp] the codes, their end, sums, their end */
#define ROW(sum, qword, codes, shift)                                                             \
    "and r2, ip, " #qword ", lsl #" #shift "\n smlad " #sum ", r2, " #codes ", " #sum "\n"
#define PAIR(codes, shift)                                                                        \
    ROW(r8, r4, codes, shift) ROW(r9, r5, codes, shift) ROW(r10, r6, codes, shift)                \
    ROW(r11, r7, codes, shift)
#define CODES "ldr lr, [r1, #4]\n ldr r3, [r1], #8\n"
#define FOUR(bits)                                                                                \
    PAIR(r3, (.Lpair * bits)) PAIR(lr, (.Lpair * bits + bits)) ".set .Lpair, .Lpair + 2\n"
#define LOOP(bits, shift)                                                                         \
    #bits ": mov r8, #0\n mov r9, #0\n umull r10, r11, r8, r8\n ldr r1, [sp]\n"                   \
    "5: ldr r5, [r0, #4]\n ldr r6, [r0, #8]\n ldr r7, [r0, #12]\n ldr r4, [r0], #16\n"            \
    ".set .Lpair, 0\n .rept 8 / " #bits " - 1\n" CODES FOUR(bits) ".endr\n"                       \
    CODES "ldr r2, [sp, #4]\n cmp r1, r2\n" FOUR(bits) "bne 5b\n"                                 \
    "ldr r1, [sp, #8]\n ldr r2, [sp, #12]\n ldm r1, {r4-r7}\n"                                    \
    "add r4, r4, r8, asr #" #shift "\n add r5, r5, r9, asr #" #shift "\n"                         \
    "add r6, r6, r10, asr #" #shift "\n add r7, r7, r11, asr #" #shift "\n"                       \
    "stm r1!, {r4-r7}\n str r1, [sp, #8]\n cmp r1, r2\n bne " #bits "b\n"                         \
    "add sp, #16\n pop {r4-r11, pc}\n"

static EQ_ASSEMBLY void multiply(EQ_UNUSED const chunk *of)
{
    __asm__("push {r4-r11, lr}\n ldm r0, {r0-r6}\n push {r1-r4}\n mov ip, r5\n"
            "cmp r6, #2\n blo.w 1f\n beq.w 2f\n"
            LOOP(4, 12) LOOP(2, 14) LOOP(1, 14));
}

#else

static void multiply(const chunk *of)
{
    const uint32_t bits = of->bits, mask = of->mask, pairs = 16 / bits;
    const uint32_t qwords = (uint32_t)(of->end - of->codes) / 2 / pairs;
    for (uint32_t row = 0; of->sums + row != of->sums_end; row++) {
        const uint32_t *qword = of->weights + row / ROWS * ROWS * qwords + row % ROWS;
        const eq_any_word *codes = (const void *)of->codes;
        uint32_t sum = 0;
        for (uint32_t i = 0; i < qwords; i++) {
            const eq_any_word *end = codes + pairs;
            for (uint32_t weights = qword[ROWS * i]; codes != end; weights <<= bits) {
                sum += eq_dot_pair(*codes++, weights & mask);
            }
        }
        of->sums[row] += (uint32_t)((int32_t)sum >> (bits == 4 ? 12 : 14));
    }
}

#endif

static eq_status run(const eq_call *call)
{
    const eq_dense_params *params = call->params;
    const uint32_t bits = params->weight_bits, inputs = eq_elements(call->in);
    const uint32_t rows = ROWS * eq_ceil_div(call->out.channels, ROWS);
    uint32_t *sums = call->scratch, all = 0;
    int16_t *codes = (int16_t *)(sums + rows);
    const uint32_t mask = (0x10000 - (0x10000u >> bits)) * 0x10001;
    chunk of = {call->weights, codes, NULL, sums, sums + rows, mask, bits};
    for (uint32_t c = 0; c < rows; c++) {
        sums[c] = 0;
    }
    for (uint32_t first = 0; first < inputs; first += EQ_DIRECT_CHUNK) {
        const uint32_t count = eq_min(inputs - first, EQ_DIRECT_CHUNK);
        of.end = codes + qwords_for(count, bits) * 32 / bits;
        eq_widen_codes(call->in, first, 1, count, codes, 1);
        for (int16_t *code = codes + count; code != of.end; code++) {
            *code = 0;
        }
        for (uint32_t i = 0; bits == 1 && i < count; i++) {
            all += (uint16_t)codes[i];
        }
        EQ_CALL(multiply)(&of);
        of.weights += rows * qwords_for(count, bits);
    }
    for (uint32_t c = 0; bits == 1 && c < rows; c++) {
        sums[c] += all;
    }
    eq_finish_put(&params->finish, &call->out, 0, 0, (int32_t *)sums, call->out.channels);
    return EQ_OK;
}

const eq_kernel eq_kernel_dense_narrow = {
    1, 1, sizeof(eq_dense_params), EQ_HANDS_OVER, check, run};
