#include "direct.h"

void eq_widen_weights(const void *weights, uint32_t bits, uint32_t first, uint32_t count,
                      int16_t *wide)
{
    if (bits == 1) {
        for (uint32_t i = 0; i < count; i++) {
            wide[i] = (int16_t)(2 * eq_bit(weights, first + i) - 1);
        }
    } else if (bits < 8) {
        const uint32_t sign = 1u << (bits - 1);
        for (uint32_t i = 0, at = first * bits; i < count; i++, at += bits) {
            const uint32_t field = (uint32_t)((const uint8_t *)weights)[at / 8] >> at % 8;
            wide[i] = (int16_t)((int32_t)(field & (sign - 1)) - (int32_t)(field & sign));
        }
    } else if (bits == 8) {
        for (uint32_t i = 0; i < count; i++) {
            wide[i] = ((const int8_t *)weights)[first + i];
        }
    } else {
        for (uint32_t i = 0; i < count; i++) {
            wide[i] = ((const int16_t *)weights)[first + i];
        }
    }
}

void eq_widen_codes(const eq_view *in, uint32_t index, uint32_t stride, uint32_t count,
                    int16_t *wide, uint32_t spacing)
{
    if (eq_is_packed(in)) {
        for (const void *codes = in->data; count--; index += stride, wide += spacing) {
            *wide = (int16_t)eq_get_code(codes, index);
        }
        return;
    }
    const uint8_t *byte = (const uint8_t *)in->data + index;
    for (uint32_t left = count / 4; left--; byte += 4 * stride, wide += 4 * spacing) {
        const int16_t a = byte[0], b = byte[stride], c = byte[2 * stride], d = byte[3 * stride];
        wide[0] = a;
        wide[spacing] = b;
        wide[2 * spacing] = c;
        wide[3 * spacing] = d;
    }
    for (uint32_t left = count % 4; left--; byte += stride, wide += spacing) {
        *wide = *byte;
    }
}
