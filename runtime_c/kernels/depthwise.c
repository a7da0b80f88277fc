#include "depthwise.h"

bool eq_depthwise_check(const eq_call *call, uint32_t tap_bytes, uint32_t pixel_bytes)
{
    const eq_depthwise_params *params = call->params;
    const eq_window *window = &params->window;
    const uint32_t channels = call->out.channels;
    if (call->in->channels != channels || !eq_window_is_valid(window, channels) ||
        params->rows - 1 >= EQ_MAX_DIM || !eq_finish_is_valid(&params->finish, &call->out)) {
        return false;
    }
    const uint64_t pixels = (uint64_t)eq_padded_width(call) * eq_padded_rows(window, params->rows);
    const uint64_t taps = window->height * window->width;
    return pixels <= EQ_MAX_ELEMENTS &&
           eq_sizes_are(call, sizeof *params + eq_finish_bytes(&params->finish, channels),
                        tap_bytes * taps + pixel_bytes * pixels);
}
