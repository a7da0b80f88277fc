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

static eq_status run(const eq_call *call)
{
    const eq_output_params *params = call->params;
    const eq_view *in = call->in;
    const uint32_t bytes = output_bytes(in), *words = in->data;
    uint8_t *output = call->output + params->offset;
    uint32_t done = 0;
    if (eq_is_aligned(output) && eq_is_packed(in)) {
        unpack_qwords(in->data, bytes / EQ_QWORD_CODES, (void *)output);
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
