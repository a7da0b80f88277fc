#include "sliced.h"

enum { ROWS = 32, CODES = 4, COUNT_BITS = 8, CHUNK_BYTES = (4 + CODES) * EQ_SLICED_CHUNK };

EQ_COLD bool eq_sliced_is_valid(const eq_call *call, const eq_dense_params *dense, uint32_t before,
                                uint32_t inputs)
{
    const uint32_t outputs = call->out.channels, rows = outputs * dense->weight_bits;
    const uint64_t qwords = ((uint64_t)inputs * rows + 31) / 32;
    return dense->weight_bits - 1 < 2 && eq_is_packed(call->in) &&
           eq_finish_is_valid(&dense->finish, &call->out) &&
           eq_weights_are(call, 4 * qwords + (dense->weight_bits - 1) * outputs) &&
           eq_sizes_are(call, before + sizeof *dense + eq_finish_bytes(&dense->finish, outputs),
                        4 * ROWS * eq_ceil_div(rows, ROWS) + CHUNK_BYTES);
}

/* Adds a and b to one bit of 32 counters, and returns the carries. */
EQ_INLINE uint32_t add_two(uint32_t *bits, uint32_t a, uint32_t b)
{
    const uint32_t odd = a ^ b, carries = (a & b) | (odd & *bits);
    *bits ^= odd;
    return carries;
}

EQ_INLINE uint32_t add_four(uint32_t *bits, const uint32_t *weights, const uint8_t *list)
{
    const uint32_t first = add_two(bits, weights[list[0]], weights[list[1]]);
    return add_two(bits + 1, first, add_two(bits, weights[list[2]], weights[list[3]]));
}

EQ_INLINE void ripple(uint32_t *bits, uint32_t count, uint32_t carries)
{
    EQ_UNROLL
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t next = bits[i] & carries;
        bits[i] ^= carries;
        carries = next;
    }
}

/* One of the three rounds that transpose 8 x 8 bits in each byte lane. */
EQ_INLINE void swap_bits(uint32_t *bits, uint32_t distance, uint32_t mask)
{
    EQ_UNROLL
    for (uint32_t i = 0; i < COUNT_BITS; i++) {
        if (!(i & distance)) {
            const uint32_t change = (bits[i] >> distance ^ bits[i + distance]) & mask;
            bits[i + distance] ^= change;
            bits[i] ^= change << distance;
        }
    }
}

/* Byte b of word k: how many of the listed inputs have the weight of row 8b + k set. */
EQ_NOINLINE void count_signs(const uint32_t *weights, const uint8_t *list, const uint8_t *end,
                             uint32_t *counts)
{
    uint32_t bits[COUNT_BITS];
    EQ_UNROLL
    for (uint32_t i = 0; i < COUNT_BITS; i++) {
        bits[i] = 0;
    }
    if (list != end) {
        for (; (uint32_t)(end - list) % 8; list++) {
            ripple(bits, 3, weights[*list]);
        }
        for (; list != end; list += 8) {
            const uint32_t fours = add_four(bits, weights, list);
            ripple(bits + 3, 5, add_two(bits + 2, fours, add_four(bits, weights, list + 4)));
        }
        swap_bits(bits, 1, 0x55 * EQ_EACH_BYTE);
        swap_bits(bits, 2, 0x33 * EQ_EACH_BYTE);
        swap_bits(bits, 4, 0x0F * EQ_EACH_BYTE);
    }
    EQ_UNROLL
    for (uint32_t i = 0; i < COUNT_BITS; i++) {
        counts[i] = bits[i];
    }
}

/* Appends each input's number to the list of its code. */
EQ_NOINLINE void sort_inputs(const uint32_t *qwords, uint32_t count, uint8_t **ends)
{
    for (uint32_t first = 0; first < count; first += EQ_QWORD_CODES) {
        const uint32_t codes = *qwords++ & eq_first_codes(eq_min(count - first, EQ_QWORD_CODES));
        EQ_UNROLL
        for (uint32_t i = 0; i < EQ_QWORD_CODES; i++) {
            *ends[codes >> 2 * i & 3]++ = (uint8_t)(first + i);
        }
    }
}

/* Adds one chunk to the sums of 32 rows, which the first chunk starts. */
EQ_NOINLINE void add_rows(const uint32_t *weights, const uint8_t *lists, uint8_t *const *ends,
                          bool is_first, uint32_t *sums)
{
    uint32_t counts[CODES - 1][COUNT_BITS];
    for (uint32_t code = 1; code < CODES; code++) {
        count_signs(weights, lists + code * EQ_SLICED_CHUNK, ends[code], counts[code - 1]);
    }
    for (uint32_t k = 0; k < COUNT_BITS; k++, sums++) {
        /* The counts of each of a code's two bits still fit bytes. */
        const uint32_t low = counts[0][k] + counts[2][k], high = counts[1][k] + counts[2][k];
        EQ_UNROLL
        for (uint32_t b = 0; b < 2; b++) {
            const uint32_t two =
                (low >> 8 * b & EQ_EVEN_BYTES) + (high >> 8 * b & EQ_EVEN_BYTES) * 2;
            sums[8 * b] = (is_first ? 0 : sums[8 * b]) + (two & 0xFFFF);
            sums[8 * b + 16] = (is_first ? 0 : sums[8 * b + 16]) + (two >> 16);
        }
    }
}

/* Gives each input of a chunk a qword of its own, with its `rows` weights in the low bits. */
EQ_NOINLINE void spread_weights(const uint32_t *packed, uint32_t rows, uint32_t count,
                                uint32_t first, uint32_t *qwords)
{
    for (uint32_t at = first * rows; count--; at += rows) {
        const uint32_t *qword = packed + at / 32, shift = at % 32;
        *qwords++ = qword[0] >> shift | (shift + rows > 32 ? qword[1] << (32 - shift) : 0);
    }
}

/* Copies codes that start inside a qword to the start of one. */
EQ_NOINLINE void align_codes(const uint32_t *qwords, uint32_t skipped, uint32_t count,
                             uint32_t *aligned)
{
    for (uint32_t first = 0; first < count; first += EQ_QWORD_CODES, qwords++) {
        const bool goes_on = skipped + count - first > EQ_QWORD_CODES;
        *aligned++ = qwords[0] >> 2 * skipped | (goes_on ? qwords[1] << (32 - 2 * skipped) : 0);
    }
}

void eq_sliced_pixel(const eq_call *call, const eq_dense_params *dense, uint32_t start,
                     uint32_t inputs, uint32_t pixel)
{
    const uint32_t outputs = call->out.channels, rows = outputs * dense->weight_bits;
    const uint32_t blocks = rows / ROWS, rest = rows % ROWS;
    const uint32_t *weights = call->weights, *rest_weights = weights + blocks * inputs;
    uint32_t *spread = call->scratch, *sums = spread + CHUNK_BYTES / 4, all = 0;
    uint8_t *lists = (uint8_t *)(spread + EQ_SLICED_CHUNK);
    for (uint32_t first = 0; first < inputs; first += EQ_SLICED_CHUNK) {
        const uint32_t count = eq_min(inputs - first, EQ_SLICED_CHUNK);
        uint8_t *ends[CODES];
        for (uint32_t code = 0; code < CODES; code++) {
            ends[code] = lists + code * EQ_SLICED_CHUNK;
        }
        const uint32_t *codes = (const uint32_t *)call->in->data + (start + first) / EQ_QWORD_CODES;
        if (start % EQ_QWORD_CODES) {
            align_codes(codes, start % EQ_QWORD_CODES, count, spread);
            codes = spread;
        }
        sort_inputs(codes, count, ends);
        for (uint32_t code = 1; code < CODES; code++) {
            all += code * (uint32_t)(ends[code] - (lists + code * EQ_SLICED_CHUNK));
        }
        for (uint32_t block = 0; block < blocks; block++, weights += count) {
            add_rows(weights, lists, ends, first == 0, sums + block * ROWS);
        }
        if (rest) {
            spread_weights(rest_weights, rest, count, first, spread);
            add_rows(spread, lists, ends, first == 0, sums + blocks * ROWS);
        }
    }
    if (dense->weight_bits == 1) {
        for (uint32_t *sum = sums; sum != sums + outputs; sum++) {
            *sum = 2 * *sum - all;
        }
    } else {
        const int8_t *lowest = (const int8_t *)(rest_weights + eq_ceil_div(inputs * rest, 32));
        for (uint32_t c = 0; c < outputs; c++) {
            sums[c] = 2 * sums[2 * c] + sums[2 * c + 1] + (uint32_t)lowest[c] * all;
        }
    }
    eq_finish_put(&dense->finish, &call->out, pixel, 0, (int32_t *)sums, outputs);
}
