/* A dense layer by multiplying, for wide inputs or weights. Sums have 32 bits.
 *
 * Weights are [chunk][output][input of the chunk]. Inputs are padded to a multiple of four, and the
 * middle two weights of each four are swapped, which is how SXTB16 takes bytes apart. Scratch is a
 * sum for each output, a chunk's codes, and one output's weights. */
#include "direct.h"
#include "eq_finish.h"
#include "eq_kernel.h"

static uint32_t padded_inputs(const eq_call *call)
{
    return 4 * eq_ceil_div(eq_elements(call->in), 4);
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_dense_params *params = call->params;
    const uint32_t outputs = call->out.channels, inputs = padded_inputs(call);
    const uint64_t weights = (uint64_t)inputs * outputs;
    return eq_weight_bits_are_valid(params->weight_bits) && eq_is_codes(call->in) &&
           eq_elements(&call->out) == outputs && weights <= EQ_MAX_ELEMENTS &&
           eq_finish_is_valid(&params->finish, &call->out) &&
           eq_weights_are(call, (weights * params->weight_bits + 7) / 8) &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(&params->finish, outputs),
                        4 * (outputs + eq_min(inputs, EQ_DIRECT_CHUNK)));
}

#define DOT_FOUR(w, codes)                                                                        \
    ((uint32_t)((w)[0] * (codes)[0] + (w)[2] * (codes)[1] + (w)[1] * (codes)[2] +                 \
                (w)[3] * (codes)[3]))

EQ_NOINLINE uint32_t dot_words(const int16_t *weights, const int16_t *codes, uint32_t count)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i += 4) {
        sum += DOT_FOUR(weights + i, codes + i);
    }
    return sum;
}

/* Adds a chunk's products to the sums of some outputs with 8-bit weights. */
typedef struct {
    const int8_t *weights;
    uint32_t count;
    const int16_t *codes;
    uint32_t *sums, *end;
} rows;

#if EQ_ARM_DSP

/* Three rows at a time, and 18 cycles for their 12 MACs. Eight such steps are unrolled, and the
 * first pass jumps into the middle of them.
 *
 *   r0 weights   r1 bytes from row to row   r2 codes   r3, r4 codes   r5-r7 weights   r8 widened
 *   r9-r11 sums   ip the codes' end   lr sums   [sp] codes, the sums' end, the step to start at */
#define ROW(sum, four)                                                                            \
    "sxtb16 r8, " #four "\n sxtb16 " #four ", " #four ", ror #8\n"                                \
    "smlad " #sum ", r8, r3, " #sum "\n smlad " #sum ", " #four ", r4, " #sum "\n"
#define STEP                                                                                      \
    "ldr r3, [r2], #8\n ldr r6, [r0, r1]\n ldr r7, [r0, r1, lsl #1]\n ldr r4, [r2, #-4]\n"        \
    "ldr r5, [r0], #4\n" ROW(r9, r5) ROW(r10, r6) ROW(r11, r7)

static EQ_ASSEMBLY void add_threes(EQ_UNUSED const rows *of, EQ_UNUSED uint32_t apart)
{
    __asm__("push {r4-r11, lr}\n ldm r0, {r0, r3-r5, r6}\n mov lr, r5\n mov r5, r6\n"
            "add ip, r4, r3, lsl #1\n rsb r3, r3, #0\n ubfx r3, r3, #2, #3\n"
            "ldr r7, 4f\n adr.w r6, 2f\n mla r6, r3, r7, r6\n adds r6, #1\n push {r4-r6}\n"
            "1: ldm lr, {r9-r11}\n ldr r2, [sp]\n ldr pc, [sp, #8]\n"
            "2: .rept 8\n" STEP ".endr\n"
            "3: cmp r2, ip\n bne 2b\n"
            "stm lr!, {r9-r11}\n ldr r3, [sp, #4]\n add r0, r0, r1, lsl #1\n cmp lr, r3\n bne 1b\n"
            "add sp, #12\n pop {r4-r11, pc}\n"
            ".balign 4\n 4: .word (3b - 2b) / 8");
}

/* Rows that are left over are taken aside, as part of the last three. Where there are fewer
 * than three, each is taken three times. */
static void add_rows(rows *of)
{
    const uint32_t outputs = (uint32_t)(of->end - of->sums), rest = outputs % 3;
    const uint32_t apart = outputs < 3 ? 0 : of->count;
    uint32_t three[3];
    rows last = {NULL, of->count, of->codes, three, three + 3};
    for (uint32_t i = 0; i < rest; i++) {
        if (i == 0 || !apart) {
            three[0] = three[1] = three[2] = 0;
            last.weights = of->weights + (outputs - 1 - i) * of->count - 2 * apart;
            EQ_CALL(add_threes)(&last, apart);
        }
        *--of->end += three[2 - i];
    }
    if (apart) {
        EQ_CALL(add_threes)(of, apart);
    }
}

#else

EQ_NOINLINE uint32_t dot_bytes(const int8_t *weights, const int16_t *codes, uint32_t count)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i += 4) {
        sum += DOT_FOUR(weights + i, codes + i);
    }
    return sum;
}

static void add_rows(rows *of)
{
    for (; of->sums != of->end; of->weights += of->count) {
        *of->sums++ += dot_bytes(of->weights, of->codes, of->count);
    }
}

#endif

static eq_status run(const eq_call *call)
{
    const eq_dense_params *params = call->params;
    const uint32_t outputs = call->out.channels, inputs = padded_inputs(call);
    uint32_t *sums = call->scratch;
    int16_t *codes = (int16_t *)(sums + outputs), *wide = codes + eq_min(inputs, EQ_DIRECT_CHUNK);
    for (uint32_t c = 0; c < outputs; c++) {
        sums[c] = 0;
    }
    for (uint32_t first = 0; first < inputs; first += EQ_DIRECT_CHUNK) {
        const uint32_t count = eq_min(inputs - first, EQ_DIRECT_CHUNK), weight = first * outputs;
        codes[count - 1] = codes[count - 2] = codes[count - 3] = 0;
        eq_widen_codes(call->in, first, 1, eq_min(eq_elements(call->in) - first, count), codes, 1);
        if (params->weight_bits == 8) {
            rows all = {(const int8_t *)call->weights + weight, count, codes, sums, sums + outputs};
            add_rows(&all);
            continue;
        }
        for (uint32_t c = 0; c < outputs; c++) {
            eq_widen_weights(call->weights, params->weight_bits, weight + c * count, count, wide);
            sums[c] += dot_words(wide, codes, count);
        }
    }
    eq_finish_put(&params->finish, &call->out, 0, 0, (int32_t *)sums, outputs);
    return EQ_OK;
}

const eq_kernel eq_kernel_dense_direct = {
    1, 1, sizeof(eq_dense_params), EQ_HANDS_OVER, check, run};
