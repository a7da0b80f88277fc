`include "eq_format.vh"

// Eight lanes, each with the sum of one output channel. Finished sums move into a chain, and leave
// by `head` while the next ones add up. The four controls come a cycle before they act.
module eq_column #(
    parameter LANES     = 16,
    parameter USES_DSP  = 1,
    parameter IS_SPREAD = 0,  // the shared operands come a cycle before the weights
    parameter HAS_PAIRS = 0
) (
    input clk,
    input is_wide,
    input [3*LANES/2-1:0] straight,
    input [3*LANES/2-1:0] crossed,
    input [8*2-1:0] diagonal,
    input [7:0] value,
    input [7:0] second,
    input [8*LANES-1:0] signs,
    input [8*8-1:0] weights,
    input [8*8-1:0] second_weights,
    input will_add,
    input will_clear,
    input will_capture,
    input will_shift,
    input [`EQ_SUM_BITS-1:0] tail,
    output [`EQ_SUM_BITS-1:0] head
);
    localparam BITS = `EQ_SUM_BITS;

    wire is_off, adds, clears, captures, moves;
    wire [3*LANES/2-1:0] own_straight, own_crossed;
    wire [8*2-1:0] own_diagonal;
    wire [7:0] own_value, own_second;
    eq_copy #(5, 1) controls (
        clk, {is_wide, will_add, will_clear, will_capture, will_capture || will_shift},
        {is_off, adds, clears, captures, moves}
    );
    eq_copy #(3 * LANES + 24, IS_SPREAD) operands (
        clk, {straight, crossed, diagonal, value},
        {own_straight, own_crossed, own_diagonal, own_value}
    );
    eq_copy #(8, HAS_PAIRS) pairs (clk, second, own_second);

    wire [8*8-1:0] dots;
    wire [8*17-1:0] terms;
    genvar i;
    generate
        for (i = 0; i < 8; i = i + 2) begin : pair
            wire [15:0] codes = {6'd0, own_diagonal[2*i+2+:2], 6'd0, own_diagonal[2*i+:2]};
            eq_terms #(USES_DSP, HAS_PAIRS) both (
                clk, {2{own_value}} | codes, weights[8*i+:16], own_second, second_weights[8*i+:16],
                dots[8*i+:16], terms[17*i+:34]
            );
        end
        for (i = 0; i < 8; i = i + 1) begin : lane
            eq_dot #(LANES) products (
                clk, is_off, own_straight, own_crossed, signs[LANES*i+:LANES], dots[8*i+:8]
            );

            wire [BITS-1:0] term = {{BITS - 17{terms[17*i+16]}}, terms[17*i+:17]};
            wire [BITS-1:0] behind;
            reg [BITS-1:0] sum, held;
            always @(posedge clk) begin
                if (adds) sum <= clears ? term : sum + term;
                if (moves) held <= captures ? sum : behind;
            end
            if (i == 7) begin : last
                assign behind = tail;
            end else begin : inner
                assign behind = lane[i+1].held;
            end
        end
    endgenerate
    assign head = lane[0].held;
endmodule
