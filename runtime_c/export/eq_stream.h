/* Collects a signal's rows into hops, runs a model for each, and hands its outputs to eq_events.h. */
#ifndef EQ_STREAM_H
#define EQ_STREAM_H

#include "eq_events.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each run takes the model's input, which may be longer than a hop, `hop` rows further on. The first
 * starts `lead` rows of silence before the signal, and the first `warm_up` runs decide nothing. */
typedef struct {
    const void *image, *kernels;
    const void *silence;       /* one row */
    const eq_event_rule *rule; /* null for a model that gives no events */
    uint32_t row_bytes, hop, window, lead, warm_up;
} eq_stream_plan;

/* Its fields are the runtime's own. */
typedef struct {
    eq_events events;
    eq_model model;
    const eq_stream_plan *plan; /* null until a reset, and after an error */
    uint8_t *arena, *input, *output;
    uint64_t row; /* where the next decision's window ends */
    uint32_t input_bytes, filled_bytes, warm_up;
    uint8_t has_decided;
} eq_stream;

/* `memory` takes the arena, the state, the input, the output and the events' scores. */
eq_status eq_stream_reset(eq_stream *stream, const eq_stream_plan *plan, uint32_t *memory,
                          size_t bytes);

/* Returns the rows taken, or minus an eq_status. It stops before a run whose event would be lost. */
long eq_stream_push(eq_stream *stream, const void *rows, size_t count);

#ifdef __cplusplus
}
#endif

#endif
