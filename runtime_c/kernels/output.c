/* A tensor goes to the caller, channels last: a byte for each code, and four for anything else. */
#include "eq_kernel.h"

static uint32_t output_bytes(const eq_view *in)
{
    return eq_elements(in) * (eq_is_codes(in) ? 1 : 4);
}

static EQ_COLD bool check(const eq_call *call)
{
    const eq_output_params *params = call->params;
    return (uint64_t)params->offset + output_bytes(call->in) <= call->output_bytes &&
           eq_sizes_are(call, sizeof *params, 0);
}

/* Spreads the four codes of each byte over a word. */
#if EQ_ARM_DSP

#define SPREAD(four)                                                                              \
    "orr " #four ", " #four ", " #four ", lsl #12\n orr " #four ", " #four ", " #four ", lsl #6\n" \
    "and " #four ", " #four ", #0x03030303\n str " #four ", [r2], #4\n"

static EQ_ASSEMBLY void unpack_qwords(EQ_UNUSED const uint8_t *codes, EQ_UNUSED uint32_t count,
                                      EQ_UNUSED eq_any_word *output)
{
    __asm__("push {r4, r5, lr}\n cbz r1, 2f\n"
            "1: ldrb r4, [r0, #1]\n ldrb r5, [r0, #2]\n ldrb lr, [r0, #3]\n ldrb r3, [r0], #4\n"
            SPREAD(r3) SPREAD(r4) SPREAD(r5) SPREAD(lr) "subs r1, #1\n bne 1b\n"
            "2: pop {r4, r5, pc}");
}

#else

EQ_NOINLINE void unpack_qwords(const uint8_t *codes, uint32_t count, eq_any_word *output)
{
    for (const uint8_t *end = codes + 4 * count; codes != end; codes += 4, output += 4) {
        const uint32_t bytes[4] = {codes[0], codes[1], codes[2], codes[3]};
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            const uint32_t four = bytes[i] | bytes[i] << 12;
            output[i] = (four | four << 6) & 3 * EQ_EACH_BYTE;
        }
    }
}

#endif

static eq_status run(const eq_call *call)
{
    const eq_output_params *params = call->params;
    const eq_view *in = call->in;
    const uint32_t bytes = output_bytes(in), *words = in->data;
    uint8_t *output = call->output + params->offset;
    uint32_t done = 0;
    if (eq_is_aligned(output) && eq_is_packed(in)) {
        EQ_CALL(unpack_qwords)(in->data, bytes / EQ_QWORD_CODES, (void *)output);
        done = bytes - bytes % EQ_QWORD_CODES;
    } else if (eq_is_aligned(output)) {
        for (; done + 16 <= bytes; done += 16, words += 4) {
            const eq_any_word *from = (const void *)words;
            const uint32_t a = from[0], b = from[1], c = from[2], d = from[3];
            eq_any_word *to = (void *)(output + done);
            to[0] = a;
            to[1] = b;
            to[2] = c;
            to[3] = d;
        }
        for (; done + 4 <= bytes; done += 4) {
            *(eq_any_word *)(void *)(output + done) = *(const eq_any_word *)words++;
        }
    }
    for (; done < bytes; done++) {
        output[done] = eq_is_packed(in) ? (uint8_t)eq_get_code(in->data, done)
                                        : ((const uint8_t *)in->data)[done];
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_output = {1, 1, sizeof(eq_output_params), EQ_VIEWS, check, run};
