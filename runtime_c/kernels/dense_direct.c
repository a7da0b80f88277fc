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

EQ_INLINE uint32_t add_four_bytes(uint32_t sum, const int8_t *weights, const int16_t *codes)
{
#if EQ_ARM_DSP
    const eq_any_word *pairs = (const void *)codes;
    uint32_t four = *(const eq_any_word *)(const void *)weights, even;
    __asm__("sxtb16 %[even], %[four]\n sxtb16 %[four], %[four], ror #8\n"
            "smlad %[sum], %[even], %[a], %[sum]\n smlad %[sum], %[four], %[b], %[sum]"
            : [sum] "+&r"(sum), [four] "+&r"(four), [even] "=&r"(even)
            : [a] "r"(pairs[0]), [b] "r"(pairs[1]));
    return sum;
#else
    return sum + DOT_FOUR(weights, codes);
#endif
}

EQ_NOINLINE uint32_t dot_bytes(const int8_t *weights, const int16_t *codes, uint32_t count)
{
    uint32_t sum = 0;
    for (uint32_t left = count / 16; left--; weights += 16, codes += 16) {
        EQ_UNROLL
        for (uint32_t i = 0; i < 16; i += 4) {
            sum = add_four_bytes(sum, weights + i, codes + i);
        }
    }
    for (uint32_t i = 0; i < count % 16; i += 4) {
        sum = add_four_bytes(sum, weights + i, codes + i);
    }
    return sum;
}

static eq_status run(const eq_call *call)
{
    const eq_dense_params *params = call->params;
    const uint32_t outputs = call->out.channels, inputs = padded_inputs(call);
    uint32_t *sums = call->scratch;
    int16_t *codes = (int16_t *)(sums + outputs), *wide = codes + eq_min(inputs, EQ_DIRECT_CHUNK);
    for (uint32_t first = 0, weight = 0; first < inputs; first += EQ_DIRECT_CHUNK) {
        const uint32_t count = eq_min(inputs - first, EQ_DIRECT_CHUNK);
        codes[count - 1] = codes[count - 2] = codes[count - 3] = 0;
        eq_widen_codes(call->in, first, 1, eq_min(eq_elements(call->in) - first, count), codes, 1);
        for (uint32_t c = 0; c < outputs; c++, weight += count) {
            const uint32_t before = first ? sums[c] : 0;
            if (params->weight_bits == 8) {
                sums[c] = before + dot_bytes((const int8_t *)call->weights + weight, codes, count);
            } else {
                eq_widen_weights(call->weights, params->weight_bits, weight, count, wide);
                sums[c] = before + dot_words(wide, codes, count);
            }
        }
    }
    eq_finish_put(&params->finish, &call->out, 0, 0, (int32_t *)sums, outputs);
    return EQ_OK;
}

const eq_kernel eq_kernel_dense_direct = {1, 1, sizeof(eq_dense_params), EQ_VIEWS, check, run};
