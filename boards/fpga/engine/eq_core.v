`include "eq_format.vh"

// The layer engine. While it is not busy, a host moves one pointer over its memories:
//
//     seek   sets the pointer, in words
//     put    gives a byte, lowest first; a whole word is written, and the pointer moves on
//     fetch  reads a word, which stays in `word` from `fetched` on, and the pointer moves on
//     start  runs the program at the pointer, to its end or for `one_step`
//
// After a word's last byte, leave a free cycle unless another byte follows.
// While `wants_page` is set, the host puts the flash's bytes from `page` on, and the pass then
// waits until `is_paging` is clear. `rst` lasts at least 8 cycles.
module eq_core #(
    parameter LANES        = 16,  // 16 or 32: the codes of a word, and the outputs of a pass
    parameter ADDRESS_BITS = 15,  // the main memory's address bits, up to 15
    parameter ROW_BITS     = 8,   // the weight memory's address bits, up to 9
    parameter RAM_LATENCY  = 1,   // 3 for a fast clock, which also adds registers to long wires
    parameter USES_DSP     = 1,   // with 0, the lanes multiply with adders
    parameter RUNS_GRAPHS  = 0,   // adds, groups, dilation and moves; needs 32 lanes and latency 3
    parameter IS_DOUBLE    = 0    // two pixels, pairs and prefetch; needs RUNS_GRAPHS and USES_DSP
) (
    input clk,
    input rst,
    input is_version_2,
    input seek,
    input [15:0] seek_address,
    input put,
    input [7:0] put_byte,
    input fetch,
    output reg fetched,
    output reg [2*LANES-1:0] word,
    input start,
    input one_step,
    output busy,
    output wants_page,
    output [10:0] page,
    input is_paging
);
    localparam WORD = 2 * LANES, READ_LATENCY = 2 + RAM_LATENCY + IS_DOUBLE;
    localparam IS_SPREAD = RAM_LATENCY > 1 ? 1 : 0;
    localparam CODE_BITS = $clog2(LANES), WORD_BITS = $clog2(LANES / 2);
    localparam PASS_BITS = IS_DOUBLE != 0 ? `EQ_PASS_BITS_DOUBLE
        : RUNS_GRAPHS != 0 ? `EQ_PASS_BITS_GRAPHS : `EQ_PASS_BITS_CHAINS;

    wire [`EQ_PASS_BITS-1:0] pass;
    wire reads, has_finish_word, will_have_weights, settling, walking, is_done;
    reg has_put_word, has_paged_word, holds_bytes;
    eq_sequencer #(WORD, READ_LATENCY, PASS_BITS) sequencer (
        .clk(clk),
        .rst(rst),
        .is_version_2(is_version_2),
        .start(start),
        .one_step(one_step),
        .word(word),
        .has_paged_word(has_paged_word),
        .is_paging(is_paging),
        .is_done(is_done),
        .busy(busy),
        .reads(reads),
        .pass(pass),
        .has_finish_word(has_finish_word),
        .will_have_weights(will_have_weights),
        .settling(settling),
        .paging(wants_page),
        .walking(walking)
    );
    assign page = pass[`EQ_PASS_PAGE];

    reg [15:0] pointer;
    reg [CODE_BITS-3:0] bytes_put;
    reg awaits_weights;  // the next byte ends a word of weights
    wire will_fetch;
    wire puts_word = put && &bytes_put;
    wire [CODE_BITS-3:0] will_have_put = seek ? 0 : put ? bytes_put + 1'b1 : bytes_put;
    wire [WORD-1:0] found;
    eq_delay #(1, READ_LATENCY - 1) fetching (clk, 1'b0, fetch, will_fetch);
    always @(posedge clk) begin
        if (seek) pointer <= seek_address;
        else if (reads || fetch || has_put_word) pointer <= pointer + 1'b1;
        bytes_put <= will_have_put;
        awaits_weights <= &will_have_put && (pointer[`EQ_WEIGHTS_BIT] || wants_page);
        {has_put_word, has_paged_word} <= {2{puts_word}} & {!wants_page, wants_page};
        holds_bytes <= wants_page && (holds_bytes || put);
        fetched <= will_fetch;
        if (put || (busy && !holds_bytes) || will_fetch)
            word <= put ? {put_byte, word[WORD-1:8]} : found;
    end

    wire [`EQ_TAG_BITS-1:0] walker_tag, row_tag, array_tag;
    wire [LANES*LANES-1:0] signs;
    wire [16*LANES-1:0] bytes;
    wire [14:0] source, own_target;
    wire [WORD-1:0] own_result;
    wire has_own_result;
    eq_pixel #(LANES, RAM_LATENCY, USES_DSP, RUNS_GRAPHS, IS_DOUBLE) pixel (
        .clk(clk),
        .rst(rst),
        .pass(pass),
        .x_start(pass[`EQ_PASS_X_START]),
        .y_start(pass[`EQ_PASS_Y_START]),
        .walking(walking),
        .walker_tag(walker_tag),
        .source(source),
        .source_word(word),
        .array_tag(array_tag),
        .signs(signs),
        .bytes(bytes),
        .has_finish_word(has_finish_word),
        .finish_word(word),
        .has_result(has_own_result),
        .target(own_target),
        .result(own_result),
        .is_done(is_done)
    );

    wire [14:0] target, twin_source, prefetch_source;
    wire [WORD-1:0] result, twin_found, prefetched;
    wire [LANES/2-1:0] prefetch_write;
    wire [8:0] prefetch_row;
    wire has_result, is_storing, prefetches;
    generate
        if (IS_DOUBLE != 0) begin : double
            eq_twin #(LANES, RAM_LATENCY) twin (
                clk, rst, pass, walking, twin_source, twin_found, array_tag, signs, bytes,
                has_finish_word, word, has_own_result, own_target, own_result, has_result, target,
                result
            );
            eq_prefetch #(LANES, READ_LATENCY) prefetch (
                clk, pass, walking, prefetches, prefetch_source, prefetch_write, prefetch_row
            );
            assign is_storing = has_result;
        end else begin : single
            wire unused = &twin_found;
            assign {has_result, target, result} = {has_own_result, own_target, own_result};
            assign {twin_source, prefetches, prefetch_source, prefetch_write, prefetch_row} = 0;
            assign is_storing = walking;
        end
    endgenerate

    wire write = has_result || (has_put_word && !pointer[`EQ_WEIGHTS_BIT]);
    wire [14:0] read_address = walking ? source : pointer[14:0];
    wire [14:0] write_address = is_storing ? target : pointer[14:0];
    wire [WORD-1:0] write_data = is_storing ? result : word;
    generate
        if (RUNS_GRAPHS != 0) begin : two_ports
            eq_dual_memory #(WORD, ADDRESS_BITS, RAM_LATENCY, IS_DOUBLE) memory (
                .clk(clk),
                .read_address(read_address[ADDRESS_BITS-1:0]),
                .data(found),
                .twin_address(twin_source[ADDRESS_BITS-1:0]),
                .twin_data(twin_found),
                .prefetches(prefetches),
                .prefetch_address(prefetch_source[ADDRESS_BITS-1:0]),
                .prefetched(prefetched),
                .write(write),
                .write_address(write_address[ADDRESS_BITS-1:0]),
                .write_data(write_data)
            );
        end else begin : one_port
            eq_memory #(WORD, ADDRESS_BITS, RAM_LATENCY) memory (
                clk, read_address[ADDRESS_BITS-1:0], found, write, write_address[ADDRESS_BITS-1:0],
                write_data
            );
            assign {twin_found, prefetched} = 0;
        end
    endgenerate

    wire [8:0] first_row = pass[`EQ_PASS_ROW];
    wire [8:0] first_loaded_row = first_row + pass[`EQ_PASS_PREFETCHED_ROWS];
    wire [3:0] last_word = pass[`EQ_PASS_LAST_ROW_WORD];
    eq_delay #(`EQ_TAG_BITS, READ_LATENCY + 2 - RAM_LATENCY) to_rows (
        clk, rst, walker_tag, row_tag
    );
    eq_delay #(`EQ_TAG_BITS, RAM_LATENCY + IS_SPREAD) to_array (clk, rst, row_tag, array_tag);
    eq_weights #(LANES, ROW_BITS, RAM_LATENCY, IS_SPREAD, IS_DOUBLE) weight_memory (
        .clk(clk),
        .first_row(first_row[ROW_BITS-1:0]),
        .first_loaded_row(first_loaded_row[ROW_BITS-1:0]),
        .last_word(last_word[WORD_BITS-1:0]),
        .by_host(!busy),
        .host_address(pointer[ROW_BITS+WORD_BITS-1:0]),
        .rewinds(settling),
        .will_write(will_have_weights || (put && awaits_weights)),
        .word(word),
        .prefetch_write(prefetch_write),
        .prefetch_row(prefetch_row[ROW_BITS-1:0]),
        .prefetched(prefetched),
        .takes_row(row_tag[`EQ_TAG_VALID]),
        .ends_window(row_tag[`EQ_TAG_ENDS_WINDOW]),
        .signs(signs),
        .bytes(bytes)
    );

    // Smaller engines need fewer of these bits.
    wire unused = &{
        read_address, write_address, twin_source, prefetches, prefetch_source, prefetch_row,
        first_row, first_loaded_row, last_word
    };
endmodule
