/* Turns a stream's decisions into events. All of it is integers, so every core gives the same events
 * as edgeq/streaming does. */
#ifndef EQ_EVENTS_H
#define EQ_EVENTS_H

#include "edgeq.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    EQ_CERTAIN = 32768, /* the score of a probability of 1 */
    EQ_MOST_EVENTS = 4  /* the events that can wait to be read */
};

typedef struct {
    uint64_t row;   /* the rows from the reset to the end of the window in which it was strongest */
    uint32_t label; /* its class, from 0 */
    uint32_t score; /* its smoothed probability, up to EQ_CERTAIN */
} eq_event;

enum { EQ_SCORES_PLAIN, EQ_SCORES_SIGMOID, EQ_SCORES_SOFTMAX };

/* (value_of(class) x multiplier + bias) / 2^24 has 16 bits below the point. It is the probability
 * itself for EQ_SCORES_PLAIN, and otherwise its logit, to the base 2. */
typedef struct {
    int64_t multiplier, bias;
    int32_t (*value_of)(const void *output, uint32_t label);
    const uint8_t *is_background;
    uint32_t kind, class_count;
    uint32_t smoothing, threshold, quiet;
} eq_event_rule;

/* Its fields are the runtime's own, but for the first two. */
typedef struct {
    uint32_t threshold; /* the least score of an event */
    uint32_t quiet;     /* the decisions after an event that start no other */
    const eq_event_rule *rule;
    uint32_t *totals; /* each class's sum over `recent` */
    uint16_t *recent; /* a ring of the last decisions' scores */
    uint32_t filled, next;
    uint32_t quiet_left;
    uint32_t held; /* the last event's class, until it falls below the threshold; else class_count */
    eq_event rising; /* the peak so far; its score is 0 if there is none */
    eq_event waiting[EQ_MOST_EVENTS];
    uint32_t first_waiting, waiting_count;
} eq_events;

/* `memory` has eq_events_bytes() bytes. */
size_t eq_events_bytes(const eq_event_rule *rule);
void eq_events_reset(eq_events *events, const eq_event_rule *rule, uint32_t *memory);

/* Takes the output for the window that ends at `row`, `hop` rows after the one before. There must be
 * room for one more event. */
void eq_events_add(eq_events *events, const void *output, uint64_t row, uint32_t hop);

/* Gives the oldest waiting event and returns 1, or returns 0. */
int eq_events_take(eq_events *events, eq_event *event);

#ifdef __cplusplus
}
#endif

#endif
