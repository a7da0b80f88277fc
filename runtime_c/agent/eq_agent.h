/* The serial agent: answers the host's requests to store, run and time a model on a board. */
#ifndef EQ_AGENT_H
#define EQ_AGENT_H

#include <stdbool.h>

#include "edgeq.h"
#include "eq_protocol.h"

/* What the agent needs from a board. `model` and `work` are on 4-byte boundaries. The structs of
 * the hello explain the fields that they share with this one. */
typedef struct {
    const char *name;
    uint32_t clock_hz;
    uint32_t timer;
    uint32_t cpu_id;
    uint32_t code_crc;
    const uint8_t *model;
    uint32_t model_room;
    uint8_t *work;
    uint32_t work_room;
    void (*send)(uint8_t byte);
    void (*start_timer)(void);
    uint32_t (*stop_timer)(void); /* it returns the ticks since start_timer */
    uint32_t (*peak_stack)(void); /* it may be null */
    /* These two are null, and `write_bytes` is 0, if the board cannot write its flash. `erase`
     * takes the start of a sector and returns its end, or null if it fails. */
    const uint8_t *(*erase)(const uint8_t *start);
    bool (*program)(const uint8_t *start, const uint32_t *words, uint32_t bytes);
    uint32_t write_bytes;
    uint32_t timer_hz;
    const void *kernels; /* the eq_kernel_set that models may use, as in an eq_model */
} eq_board;

/* A frame has room for the longest frame one: a header, an argument, data and the CRC. */
typedef union {
    eq_frame_header header;
    uint32_t words[3 + EQ_MAX_DATA / 4];
    uint8_t bytes[12 + EQ_MAX_DATA];
} eq_frame;

typedef struct {
    const eq_board *board;
    eq_model model;
    eq_status model_status;
    bool greeted, escaped;
    uint32_t request_bytes, reply_bytes;
    eq_frame request, reply;
} eq_agent;

/* Opens the board's model. The board must outlive the agent. */
void eq_agent_init(eq_agent *agent, const eq_board *board);

/* Takes one received byte. If it completes a request, that is carried out and answered. */
void eq_agent_feed(eq_agent *agent, uint8_t byte);

#endif
