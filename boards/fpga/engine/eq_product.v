// A signed weight times an unsigned value, two cycles later. It has its own copy of both, which
// edgeq moves into the DSP block.
module eq_product (
    input clk,
    input [7:0] weight,
    input [7:0] value,
    output reg signed [15:0] product
);
    wire signed [7:0] left;
    wire [7:0] right;
    eq_copy #(16, 1) factors (clk, {weight, value}, {left, right});
    always @(posedge clk) product <= left * $signed({1'b0, right});
endmodule
