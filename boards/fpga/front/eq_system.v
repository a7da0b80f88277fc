`include "eq_board.vh"
`include "eq_format.vh"

// All that a board holds behind its clock: the engine, the UART front, and the model's flash.
module eq_system (
    input clk,
    input has_clock,
    input rx,
    output tx,
    output reg ready,  // the agent waits for a request
    output flash_cs_n,
    output flash_sck,
    output flash_copi,
    input flash_cipo
);
    localparam WORD_BITS = $clog2(`EQ_LANES / 4);
    localparam [8*`EQ_HELLO_BYTES-1:0] HELLO = `EQ_HELLO;
    localparam [8:0] HELLO_HEADER = `EQ_HELLO_ADDRESS + `EQ_HELLO_HASH - `EQ_HEADER_IDENTITY;

    // The reset outlasts the 3 us in which an iCE40's block RAM reads as zero.
    reg [1:0] locked = 0;
    reg [9:0] waited = 0;
    reg is_awake = 0, rst = 1;
    always @(posedge clk) begin
        locked <= {locked[0], has_clock};
        waited <= locked[1] ? waited + {9'd0, !waited[9]} : 10'd0;
        is_awake <= waited[9];
        rst <= !is_awake;
    end

    wire is_fast, changes_rate;
    wire has_rx, listening, arrived, is_our_version, has_offset, is_count_legal, stores;
    wire [6:0] command;
    wire [7:0] rx_data, sequence_number, decoded;
    wire [8:0] size, position;
    wire [31:0] offset;
    eq_uart_rx #(`EQ_BIT_CYCLES, `EQ_FAST_BIT_CYCLES) receiver (
        clk, rst, rx, is_fast, changes_rate, has_rx, rx_data
    );
    eq_request request (
        clk, rst || changes_rate, listening, has_rx, rx_data, arrived, is_our_version, command,
        sequence_number, offset, has_offset, size, is_count_legal, stores, position, decoded
    );

    wire reply_start, reply_send, reply_finish, reply_ready, reply_is_idle, line_ready, line_send;
    wire [7:0] outgoing, line_data;
    eq_reply reply (
        clk, rst, reply_start, reply_send, outgoing, reply_finish, reply_ready, reply_is_idle,
        line_ready, line_send, line_data
    );
    eq_uart_tx #(`EQ_BIT_CYCLES, `EQ_FAST_BIT_CYCLES) transmitter (
        clk, rst, is_fast, line_send, line_data, line_ready, tx
    );

    wire flash_start, erases, programs, flash_send, flash_stop, flash_ready, flash_is_idle;
    wire has_byte, is_selected;
    wire [7:0] flash_byte;
    wire busy, wants_page, is_paging, pager_starts, pager_sends, pager_stops, pager_puts;
    wire [10:0] page;
    reg [`EQ_SLOT_BITS-1:0] in_slot;
    always @(posedge clk)
        if (erases || programs) in_slot <= offset[`EQ_SLOT_BITS-1:0];
        else in_slot <= {busy ? page : 11'd0, {`EQ_PAGE_BITS{1'b0}}};
    eq_pager pager (
        clk, rst, wants_page, is_paging, pager_starts, pager_sends, pager_stops, flash_ready,
        flash_is_idle, has_byte, pager_puts
    );
    eq_flash #(`EQ_SPI_HALF_CYCLES) flash (
        clk, rst, `EQ_HURRIES_FLASH && !busy, flash_start || pager_starts, erases, programs,
        `EQ_SLOT_ADDRESS | {{24 - `EQ_SLOT_BITS{1'b0}}, in_slot}, flash_ready,
        flash_send || pager_sends, outgoing, flash_stop || pager_stops, has_byte, flash_byte,
        flash_is_idle, is_selected, flash_sck, flash_copi, flash_cipo
    );
    assign flash_cs_n = !is_selected;

    // A byte takes longer on the SPI bus than in the loader, so the loader is always ready.
    wire load_restart, loading, is_loaded, loader_seeks, loader_puts, has_identity, is_version_2;
    wire [2:0] load_status;
    wire [4:0] header_index;
    wire [7:0] loader_byte;
    wire [15:0] entry;
    wire [64:0] unused_by_front;
    eq_loader #(
        `EQ_LANES, `EQ_ADDRESS_BITS, `EQ_ROW_BITS, `EQ_RUNS_GRAPHS, `EQ_IS_DOUBLE, 1
    ) loader (
        clk, load_restart, has_byte && loading, flash_byte, unused_by_front[64], is_loaded,
        load_status, is_version_2, loader_seeks, entry, loader_puts, loader_byte, has_identity,
        header_index, unused_by_front[63:0]
    );

    // The buffer holds a request's data, and eq_hello, which gets the model's hash and CRC.
    (* no_rw_check *) reg [7:0] buffer[0:511];
    reg [7:0] buffered;
    wire [8:0] buffer_address;
    wire [8:0] stored_at = stores ? position : HELLO_HEADER | {4'd0, header_index};
    integer i;
    initial for (i = 0; i < `EQ_HELLO_BYTES; i = i + 1) buffer[`EQ_HELLO_ADDRESS+i] = HELLO[8*i+:8];
    always @(posedge clk) begin
        if (!rst && (stores || has_identity)) buffer[stored_at] <= stores ? decoded : loader_byte;
        buffered <= buffer[buffer_address];
    end

    wire agent_seeks, seeks_program, agent_puts, fetch, start, one_step, unused_fetched;
    wire [2*`EQ_LANES-1:0] word;
    eq_agent agent (
        .clk(clk), .rst(rst),
        .arrived(arrived), .is_our_version(is_our_version), .command(command),
        .sequence_number(sequence_number), .offset(offset), .has_offset(has_offset), .size(size),
        .is_count_legal(is_count_legal), .listening(listening),
        .buffer_address(buffer_address), .buffered(buffered),
        .reply_start(reply_start), .reply_send(reply_send), .reply_finish(reply_finish),
        .outgoing(outgoing), .reply_ready(reply_ready), .reply_is_idle(reply_is_idle),
        .flash_start(flash_start), .erases(erases), .programs(programs), .flash_send(flash_send),
        .flash_stop(flash_stop), .flash_ready(flash_ready), .flash_is_idle(flash_is_idle),
        .load_restart(load_restart), .loading(loading), .is_loaded(is_loaded),
        .load_status(load_status),
        .seek(agent_seeks), .seeks_program(seeks_program), .put(agent_puts), .fetch(fetch),
        .word(word), .start(start), .one_step(one_step), .busy(busy)
    );

    // These signals are registered, as the core may lie far from the front.
    reg seek, put;
    reg [7:0] put_byte;
    reg [15:0] seek_address;
    always @(posedge clk) begin
        ready <= listening;
        seek <= loader_seeks || agent_seeks;
        seek_address <= seeks_program ? entry : {1'b0, offset[WORD_BITS+:15]};
        put <= loader_puts || agent_puts || pager_puts;
        put_byte <= loader_puts ? loader_byte : is_paging ? flash_byte : outgoing;
    end
    eq_core #(
        `EQ_LANES, `EQ_ADDRESS_BITS, `EQ_ROW_BITS, `EQ_RAM_LATENCY, `EQ_USES_DSP, `EQ_RUNS_GRAPHS,
        `EQ_IS_DOUBLE
    ) core (
        clk, rst, is_version_2, seek, seek_address, put, put_byte, fetch, unused_fetched, word,
        start, one_step, busy, wants_page, page, is_paging
    );
endmodule
