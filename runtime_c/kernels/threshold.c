/* Thresholds on their own, for a tensor that no convolution could finish. */
#include "eq_finish.h"
#include "eq_kernel.h"

static EQ_COLD bool check(const eq_call *call)
{
    const eq_finish *finish = call->params;
    const uint32_t channels = call->out.channels;
    return finish->kind == EQ_FINISH_THRESHOLDS && eq_finish_is_valid(finish, &call->out) &&
           eq_inputs_match_output(call) &&
           eq_sizes_are(
               call, sizeof *finish + eq_finish_bytes(finish, channels) + eq_ceil_div(channels, 8),
               0);
}

/* The 2-bit codes of `count` channels. The middle threshold selects the next. */
EQ_NOINLINE uint32_t codes_of(const int32_t *values, const int32_t *record, uint32_t count)
{
    uint32_t codes = 0;
    for (record += 3 * count; count--;) {
        record -= 3;
        const uint32_t upper = values[count] >= record[1];
        codes = 4 * codes + 2 * upper + (values[count] >= record[2 * upper]);
    }
    return codes;
}

static bool has_any_bit(const uint8_t *bits, uint32_t count)
{
    uint32_t any = 0;
    for (uint32_t i = 0; i < eq_ceil_div(count, 8); i++) {
        any |= bits[i];
    }
    return any;
}

static eq_status run(const eq_call *call)
{
    const eq_finish *finish = call->params;
    const uint32_t channels = call->out.channels;
    const uint8_t *negated = eq_after_finish(finish, channels);
    const bool negates = has_any_bit(negated, channels);
    for (uint32_t pixel = 0; pixel < eq_elements(&call->out); pixel += channels) {
        for (uint32_t c = 0; c < channels; c += EQ_QWORD_CODES) {
            const uint32_t count = eq_min(channels - c, EQ_QWORD_CODES);
            int32_t values[EQ_QWORD_CODES];
            eq_get_many(call->in, pixel + c, values, count);
            for (uint32_t i = 0; negates && i < count; i++) {
                const uint32_t bits = (uint32_t)values[i];
                values[i] = (int32_t)(eq_bit(negated, c + i) ? 0 - bits : bits);
            }
            if (finish->levels == 3 && eq_is_packed(&call->out)) {
                const uint32_t codes = codes_of(values, eq_finish_records(finish) + 3 * c, count);
                eq_put_codes(call->out.data, pixel + c, &codes, count);
            } else {
                eq_finish_store(finish, &call->out, pixel, c, values, count);
            }
        }
    }
    return EQ_OK;
}

const eq_kernel eq_kernel_threshold = {1, 1, sizeof(eq_finish), EQ_VIEWS, check, run};
