/* The benchmark firmware: the serial agent, on the model in the flash slot. */
#include "eq_agent.h"
#include "eq_crc.h"
#include "eq_plan.h"
#include "port.h"

#define SCB_CPUID REGISTER(0xE000ED00)

extern const uint8_t link_code_start[], link_code_end[], link_model_start[], link_model_end[];
extern uint8_t link_work_start[], link_work_end[];

void firmware_main(void)
{
    static eq_board board;
    static eq_agent agent;
    board.name = BOARD_NAME;
    board.clock_hz = port_init();
    board.timer = timer_init();
    board.timer_hz = board.clock_hz;
    board.cpu_id = SCB_CPUID;
    board.code_crc = eq_crc32(link_code_start, (size_t)(link_code_end - link_code_start));
    board.model = link_model_start;
    board.model_room = (uint32_t)(link_model_end - link_model_start);
    board.work = link_work_start;
    board.work_room = (uint32_t)(link_work_end - link_work_start);
    board.kernels = &eq_kernel_list;
    board.send = port_send;
    board.start_timer = timer_start;
    board.stop_timer = timer_stop;
    board.peak_stack = core_peak_stack;
#ifdef WRITE_BYTES
    board.erase = port_erase;
    board.program = port_program;
    board.write_bytes = WRITE_BYTES;
#endif
    eq_agent_init(&agent, &board);
    for (;;) {
        eq_agent_feed(&agent, port_receive());
    }
}
