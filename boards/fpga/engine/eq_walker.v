`include "eq_format.vh"

// Walks over a pass's source, one tap in each cycle. From the inside out, its six loops are the
// window's x and y, the pool's, and the output's.
module eq_walker #(
    parameter LANES       = 16,
    parameter RUNS_GRAPHS = 0
) (
    input clk,
    input rst,
    /* verilator lint_off UNUSEDSIGNAL */
    input [`EQ_PASS_BITS-1:0] pass,
    /* verilator lint_on UNUSEDSIGNAL */
    input [15:0] x_start,
    input [15:0] y_start,
    input walking,
    output [`EQ_TAG_BITS-1:0] tag,
    output reg [14:0] address,
    output [$clog2(LANES)-1:0] code_index,  // the code at which the element starts in its word
    output is_padding
);
    localparam CODE_BITS = $clog2(LANES);

    // The result has a bit for each loop: whether all the loops inside it have their flag set.
    function [5:0] all_inside(input [4:0] flags);
        all_inside = {&flags[4:0], &flags[3:0], &flags[2:0], &flags[1:0], flags[0], 1'b1};
    endfunction

    // A window lasts at least two cycles, so the outer loops' flags may come a cycle late.
    reg restart, going, resting, never_rests;
    reg [10:0] rest;
    reg [2:0] outer_ends;
    wire [5:0] is_first, is_last;
    wire ends_window = going && &is_last[1:0];
    wire [3:0] outer_advance = {4{ends_window}} & {outer_ends[1:0], is_last[2], 1'b1};
    wire [5:0] advance = {outer_advance, going && is_last[0], going};
    wire ends_pool = advance[4], ends_pass = ends_window && outer_ends[2];

    eq_loop #(9) x_taps (
        clk, restart, advance[0], pass[`EQ_PASS_LAST_X_TAP], is_first[0], is_last[0]
    );
    eq_loop #(5) y_taps (
        clk, restart, advance[1], pass[`EQ_PASS_LAST_Y_TAP], is_first[1], is_last[1]
    );
    eq_loop #(5) x_pool (
        clk, restart, advance[2], pass[`EQ_PASS_LAST_X_POOL], is_first[2], is_last[2]
    );
    eq_loop #(5) y_pool (
        clk, restart, advance[3], pass[`EQ_PASS_LAST_Y_POOL], is_first[3], is_last[3]
    );
    eq_loop #(12) x_outputs (
        clk, restart, advance[4], pass[`EQ_PASS_LAST_X_OUTPUT], is_first[4], is_last[4]
    );
    eq_loop #(10) y_outputs (
        clk, restart, advance[5], pass[`EQ_PASS_LAST_Y_OUTPUT], is_first[5], is_last[5]
    );

    always @(posedge clk) begin
        restart <= !walking;
        outer_ends <= {&is_last[5:2], &is_last[4:2], &is_last[3:2]};
        never_rests <= pass[`EQ_PASS_REST] == 0;
        rest <= resting ? rest - 1'b1 : pass[`EQ_PASS_REST];
        if (!walking || ends_pass) {going, resting} <= 2'b00;
        else if (ends_window) {going, resting} <= {never_rests, !never_rests};
        else if (restart || (resting && rest == 1)) {going, resting} <= 2'b10;
    end

    // A loop's position moves at the first tap of each of its turns.
    reg [5:0] moves, was_first;
    always @(posedge clk) begin
        moves <= {6{going}} & all_inside(is_first[4:0]);
        was_first <= is_first;
    end

    reg is_paired, counts_words, counts_bytes;
    always @(posedge clk) begin
        is_paired <= pass[`EQ_PASS_PAIRED];
        counts_words <= !pass[`EQ_PASS_WIDE] || pass[`EQ_PASS_DIAGONAL];
        counts_bytes <= pass[`EQ_PASS_BYTES];
    end

    wire [15:0] x_step, y_step;
    generate
        if (RUNS_GRAPHS != 0) begin : skipping
            wire starts_run, started_run, unused;
            reg [15:0] jump, along, down;
            eq_loop #(9) run (clk, restart, going, pass[`EQ_PASS_LAST_RUN_TAP], starts_run, unused);
            eq_delay #(1, 2) to_axis (clk, 1'b0, starts_run, started_run);
            always @(posedge clk) begin
                jump  <= pass[`EQ_PASS_X_SKIP] + 1'b1;
                along <= started_run ? jump : is_paired ? 16'd2 : 16'd1;
                down  <= pass[`EQ_PASS_X_LIMIT] + pass[`EQ_PASS_Y_SKIP];
            end
            assign {x_step, y_step} = {along, down};
        end else begin : plain
            assign {x_step, y_step} = {16'd1, pass[`EQ_PASS_X_LIMIT]};
        end
    endgenerate

    wire [15:0] x, y;
    eq_axis x_axis (
        .clk(clk),
        .moves({moves[4], moves[2], moves[0]}),
        .is_first({was_first[4], was_first[2], was_first[0]}),
        .start(x_start),
        .output_step({4'd0, pass[`EQ_PASS_X_OUTPUT_STEP]}),
        .pool_step({4'd0, pass[`EQ_PASS_X_POOL_STEP]}),
        .tap_step(x_step),
        .position(x)
    );
    eq_axis y_axis (
        .clk(clk),
        .moves({moves[5], moves[3], moves[1]}),
        .is_first({was_first[5], was_first[3], was_first[1]}),
        .start(y_start),
        .output_step(pass[`EQ_PASS_Y_OUTPUT_STEP]),
        .pool_step(pass[`EQ_PASS_Y_POOL_STEP]),
        .tap_step(y_step),
        .position(y)
    );

    // Negative positions wrap around, so one comparison finds the padding on both sides.
    reg [15:0] element;
    reg x_is_outside, y_is_outside;
    reg [14+CODE_BITS:0] code;
    always @(posedge clk) begin
        element <= x + y;
        x_is_outside <= x >= pass[`EQ_PASS_X_LIMIT];
        y_is_outside <= y >= pass[`EQ_PASS_Y_LIMIT];
        if (counts_words) code <= {element[14:0], {CODE_BITS{1'b0}}};
        else if (counts_bytes) code <= {{CODE_BITS - 3{1'b0}}, element, 2'b00};
        else code <= {{CODE_BITS - 1{1'b0}}, element};
        address <= pass[`EQ_PASS_SOURCE] + code[CODE_BITS+:15];
    end

    eq_delay #(`EQ_TAG_BITS, 7) tags (clk, rst, {ends_pass, ends_pool, ends_window, going}, tag);
    eq_delay #(CODE_BITS, 1) index (clk, 1'b0, code[CODE_BITS-1:0], code_index);

    // A pair may hold an element from the cycle before its window. It has no weight, but in a
    // simulator it must not be unknown, so an idle cycle reads padding.
    wire is_idle;
    eq_delay #(1, 5) idling (clk, 1'b0, is_paired && !going, is_idle);
    eq_delay #(1, 2) padding (clk, 1'b0, x_is_outside || y_is_outside || is_idle, is_padding);
endmodule
