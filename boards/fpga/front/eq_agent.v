`include "eq_board.vh"
`include "eq_format.vh"

// Carries out the requests of edgeq's serial protocol. At the start, and for OPEN, it copies the
// model from the flash into the core. A request that comes again is carried out again, which gives
// the same result, as no run changes its input. On a double engine STEP is the exception, as its
// prefetch may replace the weights that it began with: it only gets the same reply.
module eq_agent (
    input clk,
    input rst,

    input arrived,
    input is_our_version,
    input [6:0] command,
    input [7:0] sequence_number,
    input [31:0] offset,
    input has_offset,
    input [8:0] size,
    input is_count_legal,
    output listening,
    output [8:0] buffer_address,
    input [7:0] buffered,

    output reg reply_start,
    output reg reply_send,
    output reg reply_finish,
    output reg [7:0] outgoing,  // the byte for the reply, the flash or the core
    input reply_ready,
    input reply_is_idle,

    output reg flash_start,
    output reg erases,
    output reg programs,
    output reg flash_send,
    output reg flash_stop,
    input flash_ready,
    input flash_is_idle,

    output reg load_restart,
    output loading,
    input is_loaded,
    input [2:0] load_status,

    output reg seek,
    output reg seeks_program,
    output reg put,
    output reg fetch,
    input [2*`EQ_LANES-1:0] word,
    output reg start,
    output reg one_step,
    input busy
);
    localparam WORD_BITS = $clog2(`EQ_LANES / 4);
    localparam [3:0] BOOT = 0, LOAD = 1, FLASH = 2, LISTEN = 3, DECODE = 4, JUDGE = 5, ACT = 6;
    localparam [3:0] WRITE = 7, PROGRAM = 8, RUN = 9, HEADER = 10, PAYLOAD = 11, FINISH = 12;

    // Every state but LISTEN takes at least 8 cycles, and so does each byte that it moves. That is
    // time for all registered flags to settle, and for a byte to come from the buffer or the core.
    reg [3:0] state, next;
    reg [6:0] status;
    reg is_greeted, has_request, has_no_model, is_accepted;
    wire [2:0] model_status = has_no_model ? `EQ_ERR_MAGIC : load_status;
    assign listening = state == LISTEN;
    assign loading   = state == LOAD;

    reg is_hello, is_write, is_read, is_run, is_open, is_in_memory, is_in_slot, is_legal;
    wire is_aligned = offset[WORD_BITS-1:0] == 0, is_whole_words = size[WORD_BITS-1:0] == 0;
    wire is_flashing = erases || programs;
    wire has_legal_size = one_step || (is_read && is_count_legal) || (is_write && is_whole_words);
    wire [3:0] work = is_write ? WRITE : is_run ? RUN : is_flashing ? PROGRAM : HEADER;
    always @(posedge clk) begin
        is_hello <= command == `EQ_CMD_HELLO;
        is_write <= command == `EQ_CMD_WRITE;
        is_read <= command == `EQ_CMD_READ;
        is_run <= command == `EQ_CMD_RUN || command == `EQ_CMD_STEP;
        one_step <= command == `EQ_CMD_STEP;
        is_open <= command == `EQ_CMD_OPEN;
        erases <= command == `EQ_CMD_ERASE && has_request;
        programs <= command == `EQ_CMD_PROGRAM && has_request;
        is_in_slot <= has_offset && offset >> `EQ_SLOT_BITS == 0;
        is_in_memory <= has_offset && is_aligned && offset >> `EQ_ADDRESS_BITS + WORD_BITS == 0;
        is_legal <= is_hello || is_open || (is_run && !one_step) || (is_flashing && is_in_slot)
            || (is_in_memory && has_legal_size);

        if (state == JUDGE) begin
            if (!is_our_version) status <= `EQ_AGENT_VERSION;
            else if (!is_hello && !is_greeted) status <= `EQ_AGENT_RESTARTED;
            else if (!is_legal) status <= `EQ_AGENT_REQUEST;
            else status <= is_run ? {4'd0, model_status} : 7'd0;
        end
        is_accepted <= status == 0;

        case (state)
            LISTEN: next <= DECODE;
            LOAD, PROGRAM: next <= FLASH;
            FLASH: next <= is_greeted ? HEADER : LISTEN;
            ACT: next <= !is_accepted ? HEADER : is_open ? BOOT : work;
            WRITE: next <= HEADER;
            FINISH: next <= LISTEN;
            default: next <= state + 1'b1;
        endcase
    end

    reg [2:0] pace;
    reg [8:0] index, length;
    reg is_exhausted, is_due, advances, leaves, is_writing, feeds_flash, feeds_reply, is_waiting;
    reg is_taker_ready;
    wire acts = is_due && is_taker_ready && !advances && !leaves;
    wire moves_byte = acts && !is_exhausted, ends_bytes = acts && is_exhausted;
    wire is_answering = state == PAYLOAD && is_accepted;
    assign buffer_address = is_writing ? index : `EQ_HELLO_ADDRESS | index;
    always @(posedge clk) begin
        is_writing <= state == WRITE || state == PROGRAM;
        feeds_flash <= state == PROGRAM || loading;
        feeds_reply <= state == HEADER || state == PAYLOAD;
        is_taker_ready <= feeds_flash ? flash_ready : !feeds_reply || reply_ready;
        is_waiting <= listening || busy || (state == FLASH && !flash_is_idle)
            || (state == FINISH && !reply_is_idle);
        if (state == HEADER || (is_answering && erases)) length <= 4;
        else if (is_answering && is_hello) length <= `EQ_HELLO_BYTES;
        else if (is_answering) length <= is_read ? size : is_run ? 8 : 0;
        else length <= is_writing && !erases ? size : 0;
        is_exhausted <= loading ? is_loaded : index == length;

        pace <= advances || leaves ? 3'd0 : pace + {2'd0, !(&pace)};
        is_due <= &pace && !advances && !leaves && !is_waiting;
        advances <= moves_byte;
        leaves <= arrived || ends_bytes;
        if (leaves) {state, index} <= {next, 9'd0};
        else if (advances) index <= index + 1'b1;
        if (rst) {state, pace, is_due, advances, leaves} <= {BOOT, 6'd0};
    end

    reg begins, counts, has_stepped, is_repeated;
    reg [7:0] last_sequence;
    reg [31:0] cycles;
    always @(posedge clk) begin
        begins <= leaves && state == ACT && is_accepted;
        is_greeted <= !rst && (is_greeted || (begins && is_hello));
        has_request <= !rst && (has_request || arrived);
        if (begins) {has_stepped, last_sequence} <= {one_step, sequence_number};
        is_repeated <= `EQ_IS_DOUBLE != 0 && one_step && has_stepped
            && sequence_number == last_sequence;
        if (flash_stop) has_no_model <= is_flashing;

        load_restart <= state == BOOT;
        flash_start <= (leaves && state == BOOT) || (begins && is_flashing);
        {flash_send, flash_stop} <= {2{feeds_flash}} & {moves_byte, ends_bytes};
        seek <= state == JUDGE;
        seeks_program <= state != JUDGE || (is_run && !one_step);
        put <= moves_byte && state == WRITE;
        fetch <= is_answering && is_read && pace == 0 && index[WORD_BITS-1:0] == 0;
        start <= begins && is_run && !is_repeated;
        reply_start <= state == HEADER && reply_is_idle;
        reply_send <= moves_byte && feeds_reply;
        reply_finish <= ends_bytes && state == PAYLOAD;
        counts <= busy;
        if (start || counts) cycles <= start ? 0 : cycles + 1'b1;
    end

    wire [7:0] next_block = {{24 - `EQ_SLOT_BITS{1'b0}}, offset[`EQ_SLOT_BITS-1:16]} + 1'b1;
    wire [31:0] header = {1'b0, status, sequence_number, 1'b1, command, 8'd`EQ_PROTOCOL_VERSION};
    wire is_of_model = index[6:0] >= `EQ_HELLO_STATUS && index[6:0] < `EQ_HELLO_NAME;
    reg is_status, is_blank, gives_word, is_upper;
    reg [7:0] from_buffer, from_cycles, from_front, from_lower, from_upper;
    wire [31:0] lower = word[31:0], upper = word[2*`EQ_LANES-1-:32];
    always @(posedge clk) begin
        is_status <= is_hello && index[6:0] == `EQ_HELLO_STATUS;
        is_blank <= is_hello && model_status != 0 && is_of_model;
        from_buffer <= buffered;
        from_cycles <= index[2] ? 8'd0 : cycles[8*index[1:0]+:8];
        if (state == HEADER) from_front <= header[8*index[1:0]+:8];
        else if (is_run) from_front <= from_cycles;
        else if (erases) from_front <= index[1:0] == 2 ? next_block : 8'd0;
        else if (is_status) from_front <= {5'd0, model_status};
        else from_front <= is_blank ? 8'd0 : from_buffer;

        // The core's word comes late and from afar, so its byte is picked in two short steps.
        {gives_word, is_upper} <= {is_read && state != HEADER, WORD_BITS > 2 && index[2]};
        {from_lower, from_upper} <= {lower[8*index[1:0]+:8], upper[8*index[1:0]+:8]};
        outgoing <= !gives_word ? from_front : is_upper ? from_upper : from_lower;
    end
endmodule
