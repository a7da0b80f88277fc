/* The caller's integers, channels last, become codes in the arena. */
#include "eq_kernel.h"

static EQ_COLD bool check(const eq_call *call)
{
    const eq_input_params *params = call->params;
    const uint32_t layout = call->out.layout;
    return params->bytes == (layout == EQ_LAYOUT_FLOATS ? 4u : layout == EQ_LAYOUT_WORDS ? 2 : 1) &&
           params->max_code <= (eq_is_packed(&call->out) ? 3u : 0xFFFFu) &&
           eq_elements(&call->out) * params->bytes == call->input_bytes &&
           eq_sizes_are(call, sizeof *params, 0);
}

/* A code is the integer minus `low`, modulo 256, which serves signed and unsigned inputs alike.
 * These functions return whether all codes are in range.
 *
 * Four bytes are taken at once. With their sign bits flipped if they are signed, only a byte that
 * is out of range borrows from its neighbour. */
typedef struct {
    uint32_t flips, lows;
} coding;

EQ_INLINE coding coding_of(int32_t low)
{
    const uint32_t flip = low < 0 ? 0x80 : 0;
    const coding result = {flip * EQ_EACH_BYTE, ((uint8_t)low ^ flip) * EQ_EACH_BYTE};
    return result;
}

/* The product has the four 2-bit fields side by side in its top byte. */
EQ_INLINE bool pack_qwords(const eq_any_word *input, coding code, uint32_t *qword, uint32_t count)
{
    uint32_t seen = 0;
    for (const uint32_t *end = qword + count; qword != end; input += 4) {
        uint32_t codes = 0;
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            const uint32_t four = (input[i] ^ code.flips) - code.lows;
            seen |= four;
            codes = codes >> 8 | (four * 0x01041040u & 0xFF000000u);
        }
        *qword++ = codes;
    }
    return !(seen & 0xFC * EQ_EACH_BYTE);
}

EQ_NOINLINE EQ_COLD bool are_at_most(uint32_t max_code, const uint32_t *qwords, uint32_t count)
{
    const uint32_t limits = max_code * EQ_EACH_CODE;
    uint32_t excess = 0;
    while (max_code < 3 && count--) {
        excess |= eq_max_codes(*qwords++, limits) ^ limits;
    }
    return !excess;
}

static bool pack(const eq_input_params *params, const uint8_t *input, uint32_t count,
                 uint32_t *qwords)
{
    const uint32_t whole = eq_is_aligned(input) ? count / EQ_QWORD_CODES : 0;
    const eq_any_word *words = whole ? (const void *)input : NULL;
    bool valid = params->low ? pack_qwords(words, coding_of(params->low), qwords, whole)
                             : pack_qwords(words, coding_of(0), qwords, whole);
    for (uint32_t first = whole * EQ_QWORD_CODES; first < count; first += EQ_QWORD_CODES) {
        uint32_t codes = 0;
        for (uint32_t i = eq_min(first + EQ_QWORD_CODES, count); i-- > first;) {
            const uint8_t code = (uint8_t)(input[i] - (uint32_t)params->low);
            valid &= code <= 3;
            codes = codes << 2 | code;
        }
        qwords[first / EQ_QWORD_CODES] = codes;
    }
    return valid && are_at_most(params->max_code, qwords, eq_ceil_div(count, EQ_QWORD_CODES));
}

/* Copies words of codes under 128. Adding `room` sets the top bit of one that is too large. */
static bool copy_narrow(const eq_any_word *from, coding code, uint32_t max_code, eq_any_word *to,
                        const eq_any_word *end)
{
    const uint32_t room = (127 - max_code) * EQ_EACH_BYTE;
    uint32_t seen = 0;
    while (to != end) {
        const uint32_t four = *to++ = (*from++ ^ code.flips) - code.lows;
        seen |= four | (four + room);
    }
    return !(seen & 0x80 * EQ_EACH_BYTE);
}

static void copy_whole(const eq_any_word *from, uint32_t flips, eq_any_word *to,
                       const eq_any_word *end)
{
    for (; to != end; from += 4, to += 4) {
        const uint32_t words[4] = {from[0], from[1], from[2], from[3]};
        EQ_UNROLL
        for (uint32_t i = 0; i < 4; i++) {
            to[i] = words[i] ^ flips;
        }
    }
}

/* This also copies the bytes of floats, for which `low` is 0 and `max_code` 255. */
static bool copy(const eq_input_params *params, const uint8_t *input, uint32_t count,
                 uint8_t *codes)
{
    const uint32_t low = (uint32_t)params->low, max_code = params->max_code;
    const coding code = coding_of(params->low);
    bool valid = true;
    if (eq_is_aligned(input) && (max_code < 128 || (max_code == 255 && code.lows == 0))) {
        const eq_any_word *from = (const void *)input;
        eq_any_word *to = (void *)codes;
        input += count - count % 16;
        codes += count - count % 16;
        count %= 16;
        if (max_code == 255) {
            copy_whole(from, code.flips, to, (void *)codes);
        } else {
            valid = copy_narrow(from, code, max_code, to, (void *)codes);
        }
    }
    while (count--) {
        *codes = (uint8_t)(*input++ - low);
        valid &= *codes++ <= max_code;
    }
    return valid;
}

/* Widens 16-bit integers, whose codes are taken modulo 65536. */
static bool widen(const eq_input_params *params, const uint8_t *input, uint32_t count,
                  int32_t *codes)
{
    bool valid = true;
    for (; count--; input += 2) {
        const uint32_t integer = (uint32_t)(input[0] | input[1] << 8);
        const uint16_t code = (uint16_t)(integer - (uint32_t)params->low);
        valid &= code <= params->max_code;
        *codes++ = code;
    }
    return valid;
}

static eq_status run(const eq_call *call)
{
    const eq_input_params *params = call->params;
    const eq_view *out = &call->out;
    const uint32_t count = eq_elements(out);
    const bool valid = eq_is_packed(out) ? pack(params, call->input, count, out->data)
                       : out->layout == EQ_LAYOUT_WORDS
                           ? widen(params, call->input, count, out->data)
                           : copy(params, call->input, count * params->bytes, out->data);
    return valid ? EQ_OK : EQ_ERR_INPUT_RANGE;
}

const eq_kernel eq_kernel_input = {0, 0, sizeof(eq_input_params), EQ_VIEWS, check, run};
