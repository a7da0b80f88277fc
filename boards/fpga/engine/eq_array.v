`include "eq_format.vh"

// The array sums LANES x LANES products of 1-bit weights in each cycle, or LANES of 8-bit ones.
// `signs` has LANES bits for each lane. `bytes` has each lane's weight for `value`, and then each
// one's for `second`. `tag` comes with both.
module eq_array #(
    parameter LANES     = 16,
    parameter USES_DSP  = 1,
    parameter IS_SPREAD = 0,
    parameter HAS_PAIRS = 0
) (
    input clk,
    input rst,
    input is_wide,
    input is_whole,
    input may_close,
    input [`EQ_TAG_BITS-1:0] tag,
    input [3*LANES/2-1:0] straight,
    input [3*LANES/2-1:0] crossed,
    input [2*LANES-1:0] diagonal,
    input [7:0] value,
    input [7:0] second,
    input [LANES*LANES-1:0] signs,
    input [16*LANES-1:0] bytes,
    input will_shift,
    output reg closes,  // `heads` has the first sum of each column two cycles later
    output reg ends_pool,
    output reg ends_pass,
    output [LANES/8*`EQ_SUM_BITS-1:0] heads
);
    localparam BITS = `EQ_SUM_BITS, COLUMNS = LANES / 8;

    wire [`EQ_TAG_BITS-1:0] wide_tag, narrow_tag;
    eq_delay #(`EQ_TAG_BITS, 1) multiplying (clk, rst, tag, wide_tag);
    eq_delay #(`EQ_TAG_BITS, $clog2(LANES) - 1) adding (
        clk, rst || is_wide, wide_tag, narrow_tag
    );

    reg [`EQ_TAG_BITS-1:0] due;
    reg is_fresh;
    wire will_close = is_whole ? may_close && due[`EQ_TAG_ENDS_PASS] : due[`EQ_TAG_ENDS_WINDOW];
    always @(posedge clk) begin
        due <= is_wide && !rst ? wide_tag : narrow_tag;
        if (rst) is_fresh <= 1'b1;
        else if (due[`EQ_TAG_VALID]) is_fresh <= will_close;
        closes <= will_close;
        ends_pool <= due[`EQ_TAG_ENDS_POOL];
        ends_pass <= due[`EQ_TAG_ENDS_PASS];
    end

    wire [(COLUMNS+1)*BITS-1:0] links = {{BITS{1'b0}}, heads};
    wire unused = &links[BITS-1:0];
    genvar i;
    generate
        for (i = 0; i < COLUMNS; i = i + 1) begin : column
            eq_column #(LANES, USES_DSP, IS_SPREAD, HAS_PAIRS) lanes (
                .clk(clk),
                .is_wide(is_wide),
                .straight(straight),
                .crossed(crossed),
                .diagonal(diagonal[16*i+:16]),
                .value(value),
                .second(second),
                .signs(signs[8*LANES*i+:8*LANES]),
                .weights(bytes[64*i+:64]),
                .second_weights(bytes[8*LANES+64*i+:64]),
                .will_add(due[`EQ_TAG_VALID]),
                .will_clear(is_fresh),
                .will_capture(closes),
                .will_shift(will_shift),
                .tail(links[BITS*(i+1)+:BITS]),
                .head(heads[BITS*i+:BITS])
            );
        end
    endgenerate
endmodule
