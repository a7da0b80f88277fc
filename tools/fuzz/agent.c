/* libFuzzer harness: the serial agent, on a board whose flash holds the image in slot.inc.
 *
 * The input is pieces of a flag byte, a length and data. A piece goes to the agent as it is or,
 * if its flag is odd, as a frame with a valid CRC. */
#include <stdlib.h>
#include <string.h>

#include "eq_agent.h"
#include "eq_crc.h"
#include "eq_plan.h"

enum { SECTOR = 512, SLOT_BYTES = 4 * SECTOR, WORK_BYTES = 2048, LONGEST = 2 * 255 + 4 };

static const uint8_t model[] = {
#include "slot.inc"
};
static uint8_t *slot;

static void send(uint8_t byte) { (void)byte; }
static void start_timer(void) {}
static uint32_t zero(void) { return 0; }

static const uint8_t *erase(const uint8_t *start)
{
    return (start - slot) % SECTOR ? NULL : (uint8_t *)memset(slot + (start - slot), 255, SECTOR) + SECTOR;
}

static bool program(const uint8_t *start, const uint32_t *words, uint32_t bytes)
{
    return memcpy(slot + (start - slot), words, bytes);
}

static void feed_frame(eq_agent *agent, const uint8_t *body, size_t size)
{
    uint8_t frame[LONGEST + 4];
    const uint32_t crc = eq_crc32(body, (uint32_t)size);
    memcpy(frame, body, size);
    memcpy(frame + size, &crc, 4);
    eq_agent_feed(agent, EQ_SLIP_END);
    for (size_t i = 0; i < size + 4; i++) {
        const bool is_special = frame[i] == EQ_SLIP_END || frame[i] == EQ_SLIP_ESC;
        eq_agent_feed(agent, is_special ? EQ_SLIP_ESC : frame[i]);
        if (is_special) {
            eq_agent_feed(agent, frame[i] == EQ_SLIP_END ? EQ_SLIP_ESC_END : EQ_SLIP_ESC_ESC);
        }
    }
    eq_agent_feed(agent, EQ_SLIP_END);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    slot = memcpy(calloc(1, SLOT_BYTES), model, sizeof model);
    const eq_board board = {"fuzzed", 1, 0, 0, 0, slot, SLOT_BYTES, calloc(1, WORK_BYTES), WORK_BYTES,
                            send, start_timer, zero, zero, erase, program, 8, 1,
                            &eq_kernel_list};
    eq_agent *agent = malloc(sizeof *agent);
    eq_agent_init(agent, &board);
    for (size_t at = 0, length; at + 2 <= size; at += 2 + length) {
        length = data[at + 1] + (data[at] & 2 ? 255u : 0);
        length = length < size - at - 2 ? length : size - at - 2;
        if (data[at] & 1) {
            feed_frame(agent, data + at + 2, length);
        }
        for (size_t i = 0; !(data[at] & 1) && i < length; i++) {
            eq_agent_feed(agent, data[at + 2 + i]);
        }
    }
    free(agent);
    free(board.work);
    free(slot);
    return 0;
}
