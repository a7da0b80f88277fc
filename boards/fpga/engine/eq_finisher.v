`include "eq_format.vh"

// Makes codes or scores of the finished sums, and says where in the main memory they go.
module eq_finisher #(
    parameter LANES       = 16,
    parameter RAM_LATENCY = 1,
    parameter IS_SPREAD   = 0,
    parameter RUNS_GRAPHS = 0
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

    reg makes_scores, keeps, joins, closed_pool, closed_pass, wrote;
    reg [INDEX_BITS-1:0] index;
    wire [WORD-1:0] codes;
    wire [31:0] score;
    wire has_codes, codes_are_done, takes_next_sum, has_score, is_last_score;

    // A join takes longer than a comparison, so the signals that end a window wait for it.
    wire [LANES/8*3-1:0] marks;
    wire [2:0] late;
    wire [14:0] pixel_step;
    wire has_sums, has_pool, has_pass;
    wire ends_pixel = !makes_scores || is_last_score;
    assign {has_sums, has_pool, has_pass} = joins ? late : {closes, ends_pool, ends_pass};
    generate
        if (RUNS_GRAPHS != 0) begin : graphs
            eq_join #(LANES) adds (
                clk, walking, keeps, joins, takes_word, index[5:0], word, closes, heads, marks
            );
            eq_delay #(3, `EQ_JOIN_LATENCY) joining (
                clk, rst, {closes, ends_pool, ends_pass}, late
            );

            reg wrote_pixel;
            reg [14:0] row_step;
            wire [14:0] target_step = {5'd0, pass[`EQ_PASS_TARGET_STEP]};
            wire ends_row, unused;
            eq_loop #(12) row (
                clk, !walking, wrote_pixel, pass[`EQ_PASS_LAST_X_OUTPUT], unused, ends_row
            );
            always @(posedge clk) begin
                wrote_pixel <= write && ends_pixel;
                row_step <= target_step + pass[`EQ_PASS_TARGET_SKIP];
            end
            assign pixel_step = ends_row ? row_step : target_step;
        end else begin : chains
            assign {marks, late} = 0;
            assign pixel_step = {5'd0, pass[`EQ_PASS_TARGET_STEP]};
        end
    endgenerate

    eq_codes #(LANES, IS_SPREAD) thresholds (
        .clk(clk),
        .rst(rst),
        .write_rule(takes_word && !makes_scores),
        .rule_index(index[5:0]),
        .word(word),
        .start(has_sums && !makes_scores),
        .ends_pool(closed_pool),
        .ends_pass(closed_pass),
        .heads(heads),
        .joins(joins),
        .marks(marks),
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
    assign write = (has_codes && !keeps) || has_score;
    assign result = makes_scores ? {{WORD - 31{score[31]}}, score[30:0]} : codes;

    reg [14:0] step;
    wire scores_are_done = has_score && is_last_score && closed_pass;
    always @(posedge clk) begin
        makes_scores <= pass[`EQ_PASS_SCORES];
        {keeps, joins} <= {pass[`EQ_PASS_KEEPS], pass[`EQ_PASS_JOINS]};
        index <= takes_word ? index + 1'b1 : 0;
        if (has_sums) {closed_pool, closed_pass} <= {has_pool, has_pass};

        wrote <= write;
        step <= ends_pixel ? pixel_step : 15'd1;
        if (!walking) address <= pass[`EQ_PASS_TARGET];
        else if (wrote) address <= address + step;

        is_done <= codes_are_done || scores_are_done || (has_pass && !has_sums);
    end
endmodule
