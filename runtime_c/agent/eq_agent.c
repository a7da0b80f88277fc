#include "eq_agent.h"

#include "eq_crc.h"
#include "eq_plan.h"

enum {
    HEADER_BYTES = sizeof(eq_frame_header),
    CRC_BYTES = 4,
    KERNEL_LIST_BYTES = (EQ_KERNEL_COUNT + 7) / 8,
    HELLO_BYTES = sizeof(eq_hello) + sizeof(eq_hello_extension) + KERNEL_LIST_BYTES
};
typedef char a_hello_fits_a_frame[(int)HELLO_BYTES <= (int)EQ_MAX_DATA ? 1 : -1];

/* Gives an open model its initial state, which lies behind the arena and the buffer. */
static eq_status reset_model(eq_agent *agent)
{
    const eq_board *board = agent->board;
    const eq_header *image = agent->model.image;
    const uint32_t input = image->input_bytes, output = image->output_bytes;
    const uint64_t buffer_end = (uint64_t)image->arena_bytes + (input > output ? input : output);
    const size_t state_bytes = eq_state_bytes(&agent->model);
    const uint64_t state_start = state_bytes ? (buffer_end + 3) & ~(uint64_t)3 : buffer_end;
    if (state_start + state_bytes > board->work_room) {
        return EQ_ERR_ARENA;
    }
    return eq_reset(&agent->model, board->work + (uint32_t)state_start, state_bytes);
}

static void open_model(eq_agent *agent)
{
    const eq_board *board = agent->board;
    agent->model_status =
        eq_open_with(&agent->model, board->model, board->model_room, board->kernels);
    if (agent->model_status == EQ_OK) {
        agent->model_status = reset_model(agent);
    }
}

void eq_agent_init(eq_agent *agent, const eq_board *board)
{
    agent->board = board;
    agent->greeted = agent->escaped = false;
    agent->request_bytes = agent->reply_bytes = 0;
    open_model(agent);
}

static void copy(uint8_t *to, const void *from, uint32_t bytes)
{
    for (uint32_t i = 0; i < bytes; i++) {
        to[i] = ((const uint8_t *)from)[i];
    }
}

static void append(eq_agent *agent, const void *data, uint32_t bytes)
{
    copy(agent->reply.bytes + agent->reply_bytes, data, bytes);
    agent->reply_bytes += bytes;
}

/* Bit N is set if the board has kernel `first` + N. */
static uint32_t kernel_bits(const eq_kernel_set *set, uint32_t first)
{
    uint32_t bits = 0;
    for (uint32_t bit = 0; bit < 32 && first + bit < EQ_KERNEL_COUNT; bit++) {
        bits |= (uint32_t)(set->kernels[first + bit] != NULL) << bit;
    }
    return bits;
}

static void append_extension(eq_agent *agent)
{
    const eq_kernel_set *set = agent->board->kernels;
    eq_hello_extension extension;
    extension.bytes = sizeof extension;
    extension.newest_image_version = set->version_2 ? 2 : 1;
    extension.write_bytes = agent->board->write_bytes;
    extension.timer_hz = agent->board->timer_hz;
    append(agent, &extension, sizeof extension);
    for (uint32_t first = 0; first < 8 * KERNEL_LIST_BYTES; first += 8) {
        const uint8_t bits = (uint8_t)kernel_bits(set, first);
        append(agent, &bits, 1);
    }
}

static uint8_t reset(eq_agent *agent)
{
    return (uint8_t)(agent->model_status == EQ_OK ? reset_model(agent) : agent->model_status);
}

static uint8_t hello(eq_agent *agent)
{
    const eq_board *board = agent->board;
    const eq_header *image = agent->model_status == EQ_OK ? agent->model.image : NULL;
    const char *name = board->name;
    eq_hello reply;
    reply.runtime_version = EQ_RUNTIME_VERSION;
    reply.image_version = 1;
    reply.kernels = kernel_bits(board->kernels, 0);
    reply.clock_hz = board->clock_hz;
    reply.timer = board->timer;
    reply.cpu_id = board->cpu_id;
    reply.code_crc = board->code_crc;
    reply.stores_models = board->erase != NULL;
    reply.model_room = board->model_room;
    reply.work_room = board->work_room;
    reply.model_status = agent->model_status;
    reply.model_hash[0] = image ? image->model_hash[0] : 0;
    reply.model_hash[1] = image ? image->model_hash[1] : 0;
    reply.image_crc = image ? image->crc : 0;
    for (uint32_t i = 0; i < EQ_BOARD_NAME_BYTES; i++) {
        reply.board[i] = *name ? (uint8_t)*name++ : 0;
    }
    append(agent, &reply, sizeof reply);
    append_extension(agent);
    agent->greeted = true;
    agent->model.plan = agent->model.rows_short = agent->model.columns_short = 0;
    reset(agent); /* the reply has said whether there is a model */
    return EQ_OK;
}

/* Runs the whole model, or one step of it. */
static uint8_t run(eq_agent *agent, const uint32_t *step)
{
    if (agent->model_status != EQ_OK) {
        return (uint8_t)agent->model_status;
    }
    const size_t arena_bytes = eq_arena_bytes(&agent->model);
    uint8_t *arena = agent->board->work, *data = arena + arena_bytes;
    agent->board->start_timer();
    eq_status status = step ? eq_run_step(&agent->model, *step, data, data, arena, arena_bytes)
                            : eq_run(&agent->model, data, data, arena, arena_bytes);
    eq_cost cost;
    cost.cycles = agent->board->stop_timer();
    cost.peak_stack = agent->board->peak_stack ? agent->board->peak_stack() : 0;
    append(agent, &cost, sizeof cost);
    return (uint8_t)status;
}

static bool is_inside(uint32_t room, uint32_t offset, uint32_t bytes)
{
    return bytes <= EQ_MAX_DATA && offset <= room && bytes <= room - offset;
}

/* Only the slot is ever changed, so no failure here can harm the firmware. */
static uint8_t erase(eq_agent *agent, uint32_t offset)
{
    const eq_board *board = agent->board;
    if (!board->erase || offset >= board->model_room) {
        return EQ_AGENT_REQUEST;
    }
    agent->model_status = EQ_ERR_MAGIC;
    const uint8_t *end = board->erase(board->model + offset);
    if (!end) {
        return EQ_AGENT_FLASH;
    }
    offset = (uint32_t)(end - board->model);
    append(agent, &offset, sizeof offset);
    return EQ_OK;
}

static uint8_t program(eq_agent *agent, uint32_t offset, const uint32_t *words, uint32_t bytes)
{
    const eq_board *board = agent->board;
    if (!board->program || ((offset | bytes) & (board->write_bytes - 1)) ||
        !is_inside(board->model_room, offset, bytes)) {
        return EQ_AGENT_REQUEST;
    }
    agent->model_status = EQ_ERR_MAGIC;
    return board->program(board->model + offset, words, bytes) ? EQ_OK : EQ_AGENT_FLASH;
}

static uint8_t carry_out(eq_agent *agent, uint32_t payload_bytes)
{
    const eq_board *board = agent->board;
    const uint8_t command = agent->request.header.command;
    const uint32_t *arguments = agent->request.words + 1;
    if (agent->request.header.version != EQ_PROTOCOL_VERSION) {
        return EQ_AGENT_VERSION;
    }
    if (command == EQ_CMD_HELLO) {
        return hello(agent);
    }
    if (!agent->greeted) {
        return EQ_AGENT_RESTARTED;
    }
    if (command == EQ_CMD_WRITE && payload_bytes >= 4 &&
        is_inside(board->work_room, arguments[0], payload_bytes - 4)) {
        copy(board->work + arguments[0], arguments + 1, payload_bytes - 4);
        return EQ_OK;
    }
    if (command == EQ_CMD_READ && payload_bytes == 8 &&
        is_inside(board->work_room, arguments[0], arguments[1])) {
        append(agent, board->work + arguments[0], arguments[1]);
        return EQ_OK;
    }
    if (command == EQ_CMD_RUN && payload_bytes == 0) {
        return run(agent, NULL);
    }
    if (command == EQ_CMD_STEP && payload_bytes == 4) {
        return run(agent, arguments);
    }
    if (command == EQ_CMD_ERASE && payload_bytes == 4) {
        return erase(agent, arguments[0]);
    }
    if (command == EQ_CMD_PROGRAM && payload_bytes >= 4) {
        return program(agent, arguments[0], arguments + 1, payload_bytes - 4);
    }
    if (command == EQ_CMD_SHAPE && payload_bytes == 8) {
        return (uint8_t)(agent->model_status == EQ_OK
                             ? eq_set_shape(&agent->model, arguments[0], arguments[1])
                             : agent->model_status);
    }
    if (command == EQ_CMD_RESET && payload_bytes == 0) {
        return reset(agent);
    }
    if (command == EQ_CMD_OPEN && payload_bytes == 0) {
        open_model(agent);
        return EQ_OK;
    }
    return EQ_AGENT_REQUEST;
}

static void send_reply(const eq_agent *agent)
{
    void (*send)(uint8_t) = agent->board->send;
    send(EQ_SLIP_END);
    for (uint32_t i = 0; i < agent->reply_bytes; i++) {
        uint8_t byte = agent->reply.bytes[i];
        if (byte == EQ_SLIP_END || byte == EQ_SLIP_ESC) {
            send(EQ_SLIP_ESC);
            byte = byte == EQ_SLIP_END ? EQ_SLIP_ESC_END : EQ_SLIP_ESC_ESC;
        }
        send(byte);
    }
    send(EQ_SLIP_END);
}

static void answer(eq_agent *agent, uint32_t payload_bytes)
{
    const eq_frame_header *request = &agent->request.header;
    eq_frame_header *reply = &agent->reply.header;
    /* A run overwrites its own input, so a request sent again gets the last reply again. */
    bool repeated = agent->reply_bytes && request->command != EQ_CMD_HELLO &&
                    reply->command == (request->command | EQ_REPLY) &&
                    reply->sequence == request->sequence;
    if (!repeated) {
        agent->reply_bytes = HEADER_BYTES;
        reply->version = EQ_PROTOCOL_VERSION;
        reply->command = request->command | EQ_REPLY;
        reply->sequence = request->sequence;
        reply->status = carry_out(agent, payload_bytes);
        uint32_t crc = eq_crc32(agent->reply.bytes, agent->reply_bytes);
        append(agent, &crc, CRC_BYTES);
    }
    send_reply(agent);
}

/* A damaged frame gets no answer; the host sends it again. */
static void end_frame(eq_agent *agent)
{
    const uint32_t bytes = agent->request_bytes;
    uint32_t crc;
    agent->request_bytes = 0;
    if (bytes < HEADER_BYTES + CRC_BYTES || bytes > sizeof agent->request) {
        return;
    }
    copy((uint8_t *)&crc, agent->request.bytes + bytes - CRC_BYTES, CRC_BYTES);
    if (crc == eq_crc32(agent->request.bytes, bytes - CRC_BYTES) &&
        !(agent->request.header.command & EQ_REPLY)) {
        answer(agent, bytes - HEADER_BYTES - CRC_BYTES);
    }
}

void eq_agent_feed(eq_agent *agent, uint8_t byte)
{
    const bool escaped = agent->escaped;
    agent->escaped = byte == EQ_SLIP_ESC;
    if (byte == EQ_SLIP_END) {
        end_frame(agent);
    } else if (byte != EQ_SLIP_ESC) {
        if (escaped) {
            byte = byte == EQ_SLIP_ESC_END ? EQ_SLIP_END : EQ_SLIP_ESC;
        }
        if (agent->request_bytes < sizeof agent->request) {
            agent->request.bytes[agent->request_bytes] = byte;
        }
        /* The count stops one past the buffer, which marks the frame as too long. */
        agent->request_bytes += agent->request_bytes <= sizeof agent->request;
    }
}
