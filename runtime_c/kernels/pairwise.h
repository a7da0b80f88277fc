/* What the two pairwise kernels share. An input is repeated along each axis where its size is 1. */
#ifndef EQ_PAIRWISE_H
#define EQ_PAIRWISE_H

#include "eq_kernel.h"

EQ_INLINE bool eq_broadcasts_to(const eq_view *in, const eq_view *out)
{
    return (in->height == 1 || in->height == out->height) &&
           (in->width == 1 || in->width == out->width) &&
           (in->channels == 1 || in->channels == out->channels);
}

EQ_INLINE bool eq_pair_is_valid(const eq_call *call, uint32_t kind)
{
    return kind <= EQ_PAIR_MIN && eq_broadcasts_to(&call->in[0], &call->out) &&
           eq_broadcasts_to(&call->in[1], &call->out);
}

EQ_INLINE uint32_t eq_broadcast_index(const eq_view *in, uint32_t y, uint32_t x, uint32_t c)
{
    return eq_index(in, in->height == 1 ? 0 : y, in->width == 1 ? 0 : x, in->channels == 1 ? 0 : c);
}

#endif
