`include "eq_format.vh"

// All that computes one pixel at a time: from the walk over the source to the words of the result.
// eq_core.v explains the parameters.
module eq_pixel #(
    parameter LANES       = 16,
    parameter RAM_LATENCY = 1,
    parameter USES_DSP    = 1,
    parameter RUNS_GRAPHS = 0,
    parameter IS_DOUBLE   = 0
) (
    input clk,
    input rst,
    input [`EQ_PASS_BITS-1:0] pass,
    input [15:0] x_start,
    input [15:0] y_start,
    input walking,
    output [`EQ_TAG_BITS-1:0] walker_tag,
    output [14:0] source,
    input [2*LANES-1:0] source_word,
    input [`EQ_TAG_BITS-1:0] array_tag,
    input [LANES*LANES-1:0] signs,
    input [16*LANES-1:0] bytes,
    input has_finish_word,
    input [2*LANES-1:0] finish_word,
    output has_result,
    output [14:0] target,
    output [2*LANES-1:0] result,
    output is_done
);
    localparam READ_LATENCY = 2 + RAM_LATENCY + IS_DOUBLE, IS_SPREAD = RAM_LATENCY > 1 ? 1 : 0;
    localparam CODE_BITS = $clog2(LANES);

    wire [CODE_BITS-1:0] walker_index, code_index;
    wire walker_padding, is_padding;
    eq_walker #(LANES, RUNS_GRAPHS) walker (
        clk, rst, pass, x_start, y_start, walking, walker_tag, source, walker_index, walker_padding
    );
    eq_delay #(CODE_BITS + 1, READ_LATENCY) reading (
        clk, 1'b0, {walker_index, walker_padding}, {code_index, is_padding}
    );

    wire is_wide, is_bytes, is_diagonal, is_paired, is_whole, may_close;
    wire [7:0] pad;
    eq_copy #(14, IS_DOUBLE) modes (
        clk,
        {
            pass[`EQ_PASS_WIDE], pass[`EQ_PASS_BYTES], pass[`EQ_PASS_DIAGONAL],
            pass[`EQ_PASS_PAIRED], pass[`EQ_PASS_WHOLE], pass[`EQ_PASS_CLOSES], pass[`EQ_PASS_PAD]
        },
        {is_wide, is_bytes, is_diagonal, is_paired, is_whole, may_close, pad}
    );

    wire [3*LANES/2-1:0] straight, crossed;
    wire [2*LANES-1:0] diagonal;
    wire [7:0] value, second;
    eq_operands #(LANES) operands (
        .clk(clk),
        .is_wide(is_wide),
        .is_bytes(is_bytes),
        .is_diagonal(is_diagonal),
        .is_paired(is_paired),
        .pad(pad),
        .word(source_word),
        .code_index(code_index),
        .is_padding(is_padding),
        .straight(straight),
        .crossed(crossed),
        .diagonal(diagonal),
        .value(value),
        .second(second)
    );

    wire [LANES/8*`EQ_SUM_BITS-1:0] heads;
    wire will_shift, closes, ends_pool, ends_pass;
    eq_array #(LANES, USES_DSP, IS_SPREAD, IS_DOUBLE) array (
        .clk(clk),
        .rst(rst),
        .is_wide(is_wide),
        .is_whole(is_whole),
        .may_close(may_close),
        .tag(array_tag),
        .straight(straight),
        .crossed(crossed),
        .diagonal(diagonal),
        .value(value),
        .second(second),
        .signs(signs),
        .bytes(bytes),
        .will_shift(will_shift),
        .closes(closes),
        .ends_pool(ends_pool),
        .ends_pass(ends_pass),
        .heads(heads)
    );

    wire takes_word;
    wire [2*LANES-1:0] word;
    eq_copy #(2 * LANES + 1, IS_DOUBLE) finish (
        clk, {has_finish_word, finish_word}, {takes_word, word}
    );
    eq_finisher #(LANES, RAM_LATENCY, IS_SPREAD, RUNS_GRAPHS) finisher (
        .clk(clk),
        .rst(rst),
        .pass(pass),
        .walking(walking),
        .takes_word(takes_word),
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
endmodule
