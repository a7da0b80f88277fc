/* Entry points with no arguments and no peripherals, for an outside cycle meter. */
#include "edgeq.h"

extern const uint8_t link_model_start[], link_model_end[];
extern uint8_t link_work_start[];

static eq_model model;

int metered_open(void)
{
    return eq_open(&model, link_model_start, (size_t)(link_model_end - link_model_start));
}

int metered_run(void)
{
    uint8_t *data = link_work_start + eq_arena_bytes(&model);
    return eq_run(&model, data, data, link_work_start, eq_arena_bytes(&model));
}
