`include "eq_format.vh"

// Makes codes or scores of the finished sums, and says where in the main memory they go.
module eq_finisher #(
    parameter LANES       = 16,
    parameter RAM_LATENCY = 1,
    parameter IS_SPREAD   = 0
) (
    input clk,
    input rst,
    /* verilator lint_off UNUSEDSIGNAL */
    input [`EQ_PASS_BITS-1:0] pass,
    /* verilator lint_on UNUSEDSIGNAL */
    input walking,
    input takes_word,  // a word of the rules or the script comes; they come in one piece
    input [2*LANES-1:0] word,
    input closes,
    input ends_pool,
    input ends_pass,
    input [LANES/8*`EQ_SUM_BITS-1:0] heads,
    output will_shift,
    output write,
    output reg [14:0] address,
    output [2*LANES-1:0] result,
    output reg is_done
);
    localparam WORD = 2 * LANES, INDEX_BITS = $clog2(`EQ_SCRIPT_BYTES * 8 / WORD);

    reg makes_scores, closed_pool, closed_pass, wrote;
    reg [INDEX_BITS-1:0] index;
    wire [WORD-1:0] codes;
    wire [31:0] score;
    wire has_codes, codes_are_done, takes_next_sum, has_score, is_last_score;

    eq_codes #(LANES, IS_SPREAD) thresholds (
        .clk(clk),
        .rst(rst),
        .write_rule(takes_word && !makes_scores),
        .rule_index(index[5:0]),
        .word(word),
        .start(closes && !makes_scores),
        .ends_pool(closed_pool),
        .ends_pass(closed_pass),
        .heads(heads),
        .codes(codes),
        .is_ready(has_codes),
        .is_done(codes_are_done)
    );
    eq_scores #(WORD, RAM_LATENCY, IS_SPREAD) scaling (
        .clk(clk),
        .rst(rst),
        .write_script(takes_word && makes_scores),
        .script_index(index),
        .word(word),
        .start(closes && makes_scores),
        .sum(heads[`EQ_SUM_BITS-1:0]),
        .will_shift(takes_next_sum),
        .score(score),
        .is_ready(has_score),
        .is_last(is_last_score)
    );

    assign will_shift = !makes_scores || takes_next_sum;
    assign write = has_codes || has_score;
    assign result = makes_scores ? {{WORD - 31{score[31]}}, score[30:0]} : codes;

    reg [9:0] step;
    wire scores_are_done = has_score && is_last_score && closed_pass;
    always @(posedge clk) begin
        makes_scores <= pass[`EQ_PASS_SCORES];
        index <= takes_word ? index + 1'b1 : 0;
        if (closes) {closed_pool, closed_pass} <= {ends_pool, ends_pass};

        wrote <= write;
        step <= makes_scores && !is_last_score ? 10'd1 : pass[`EQ_PASS_TARGET_STEP];
        if (!walking) address <= pass[`EQ_PASS_TARGET];
        else if (wrote) address <= address + {5'd0, step};

        is_done <= codes_are_done || scores_are_done || (ends_pass && !closes);
    end
endmodule
