`include "eq_format.vh"

// The layer engine. While it is not busy, a host moves one pointer over its memories:
//
//     seek   sets the pointer, in words
//     put    gives a byte, lowest first; a whole word is written, and the pointer moves on
//     fetch  reads a word, which stays in `word` from `fetched` on, and the pointer moves on
//     start  runs the program at the pointer, to its end or for `one_step`
//
// After a word's last byte, leave a free cycle unless another byte follows.
// `rst` lasts at least 8 cycles.
module eq_core #(
    parameter LANES        = 16,  // 16 or 32: the codes of a word, and the outputs of a pass
    parameter ADDRESS_BITS = 15,  // the main memory's address bits, up to 15
    parameter ROW_BITS     = 8,   // the weight memory's address bits, up to 9
    parameter RAM_LATENCY  = 1,   // 3 for a fast clock, which also adds registers to long wires
    parameter USES_DSP     = 1    // with 0, the lanes multiply with adders
) (
    input clk,
    input rst,
    input seek,
    input [15:0] seek_address,
    input put,
    input [7:0] put_byte,
    input fetch,
    output reg fetched,
    output reg [2*LANES-1:0] word,
    input start,
    input one_step,
    output busy
);
    localparam WORD = 2 * LANES, READ_LATENCY = 2 + RAM_LATENCY;
    localparam IS_SPREAD = RAM_LATENCY > 1 ? 1 : 0;
    localparam CODE_BITS = $clog2(LANES), WORD_BITS = $clog2(LANES / 2);

    wire [`EQ_PASS_BITS-1:0] pass;
    wire reads, has_finish_word, will_have_weights, settling, walking, is_done;
    eq_sequencer #(WORD, READ_LATENCY) sequencer (
        .clk(clk),
        .rst(rst),
        .start(start),
        .one_step(one_step),
        .word(word),
        .is_done(is_done),
        .busy(busy),
        .reads(reads),
        .pass(pass),
        .has_finish_word(has_finish_word),
        .will_have_weights(will_have_weights),
        .settling(settling),
        .walking(walking)
    );

    reg [15:0] pointer;
    reg [CODE_BITS-3:0] bytes_put;
    reg has_put_word;
    wire will_fetch;
    wire puts_word = put && &bytes_put;
    wire [WORD-1:0] found;
    eq_delay #(1, READ_LATENCY - 1) fetching (clk, 1'b0, fetch, will_fetch);
    always @(posedge clk) begin
        if (seek) pointer <= seek_address;
        else if (reads || fetch || has_put_word) pointer <= pointer + 1'b1;
        if (seek || put) bytes_put <= seek ? 0 : bytes_put + 1'b1;
        has_put_word <= puts_word;
        fetched <= will_fetch;
        if (put || busy || will_fetch) word <= put ? {put_byte, word[WORD-1:8]} : found;
    end

    wire [`EQ_TAG_BITS-1:0] walker_tag, row_tag, array_tag;
    wire [CODE_BITS-1:0] walker_index, code_index;
    wire [14:0] source, target;
    wire [WORD-1:0] result;
    wire walker_padding, is_padding, has_result;
    eq_walker #(LANES) walker (
        clk, rst, pass, walking, walker_tag, source, walker_index, walker_padding
    );
    eq_memory #(WORD, ADDRESS_BITS, RAM_LATENCY) memory (
        .clk(clk),
        .read_address(walking ? source[ADDRESS_BITS-1:0] : pointer[ADDRESS_BITS-1:0]),
        .data(found),
        .write(has_result || (has_put_word && !pointer[`EQ_WEIGHTS_BIT])),
        .write_address(walking ? target[ADDRESS_BITS-1:0] : pointer[ADDRESS_BITS-1:0]),
        .write_data(walking ? result : word)
    );
    eq_delay #(CODE_BITS + 1, READ_LATENCY) reading (
        clk, 1'b0, {walker_index, walker_padding}, {code_index, is_padding}
    );

    wire [3*LANES/2-1:0] straight, crossed;
    wire [7:0] value;
    eq_operands #(LANES) operands (
        .clk(clk),
        .is_wide(pass[`EQ_PASS_WIDE]),
        .is_bytes(pass[`EQ_PASS_BYTES]),
        .pad(pass[`EQ_PASS_PAD]),
        .word(word),
        .code_index(code_index),
        .is_padding(is_padding),
        .straight(straight),
        .crossed(crossed),
        .value(value)
    );

    wire [8:0] first_row = pass[`EQ_PASS_ROW];
    wire [3:0] last_word = pass[`EQ_PASS_LAST_ROW_WORD];
    wire [LANES*LANES-1:0] weights;
    eq_delay #(`EQ_TAG_BITS, READ_LATENCY + 2 - RAM_LATENCY) to_rows (
        clk, rst, walker_tag, row_tag
    );
    eq_delay #(`EQ_TAG_BITS, RAM_LATENCY + IS_SPREAD) to_array (clk, rst, row_tag, array_tag);
    eq_weights #(LANES, ROW_BITS, RAM_LATENCY, IS_SPREAD) weight_memory (
        .clk(clk),
        .first_row(first_row[ROW_BITS-1:0]),
        .last_word(last_word[WORD_BITS-1:0]),
        .by_host(!busy),
        .host_address(pointer[ROW_BITS+WORD_BITS-1:0]),
        .rewinds(settling),
        .will_write(will_have_weights || (puts_word && pointer[`EQ_WEIGHTS_BIT])),
        .word(word),
        .takes_row(row_tag[`EQ_TAG_VALID]),
        .ends_window(row_tag[`EQ_TAG_ENDS_WINDOW]),
        .weights(weights)
    );

    wire [LANES/8*`EQ_SUM_BITS-1:0] heads;
    wire will_shift, closes, ends_pool, ends_pass;
    eq_array #(LANES, USES_DSP, IS_SPREAD) array (
        .clk(clk),
        .rst(rst),
        .is_wide(pass[`EQ_PASS_WIDE]),
        .is_whole(pass[`EQ_PASS_WHOLE]),
        .may_close(pass[`EQ_PASS_CLOSES]),
        .tag(array_tag),
        .straight(straight),
        .crossed(crossed),
        .value(value),
        .weights(weights),
        .will_shift(will_shift),
        .closes(closes),
        .ends_pool(ends_pool),
        .ends_pass(ends_pass),
        .heads(heads)
    );
    eq_finisher #(LANES, RAM_LATENCY, IS_SPREAD) finisher (
        .clk(clk),
        .rst(rst),
        .pass(pass),
        .walking(walking),
        .takes_word(has_finish_word),
        .word(word),
        .closes(closes),
        .ends_pool(ends_pool),
        .ends_pass(ends_pass),
        .heads(heads),
        .will_shift(will_shift),
        .write(has_result),
        .address(target),
        .result(result),
        .is_done(is_done)
    );

    wire unused = &{source, target, first_row, last_word};  // smaller memories need fewer bits
endmodule
