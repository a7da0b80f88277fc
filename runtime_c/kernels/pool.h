/* What the pooling kernels share. Padding takes no part in a maximum or a minimum. */
#ifndef EQ_POOL_H
#define EQ_POOL_H

#include "eq_kernel.h"

EQ_INLINE bool eq_pool_check(const eq_call *call)
{
    return eq_window_is_valid(call->params, 1) && call->in->channels == call->out.channels &&
           eq_sizes_are(call, sizeof(eq_window) + eq_ceil_div(call->out.channels, 8), 0);
}

/* The result is all ones for a channel that takes the minimum: that is the complement of the
 * complements' maximum. */
EQ_INLINE uint32_t eq_pool_flip(const eq_call *call, uint32_t channel)
{
    return eq_bit((const eq_window *)call->params + 1, channel) ? 0xFFFFFFFFu : 0;
}

#endif
