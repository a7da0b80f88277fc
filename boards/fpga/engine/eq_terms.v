// Gives two lanes' terms: value x weight three cycles later, or `dots` two cycles later.
// One of the two is always zero. With HAS_PAIRS, a second product is added to the first.
//
// With EQ_ICE40_DSP defined this is one SB_MAC16, which synthesis cannot infer in its 8 x 8 mode.
// tools/fpga.py runs that form on Yosys's model of the block.
module eq_terms #(
    parameter USES_DSP  = 1,  // with 0, the lanes multiply with adders
    parameter HAS_PAIRS = 0
) (
    input clk,
    input [15:0] values,
    input [15:0] weights,
    input [7:0] second,
    input [15:0] second_weights,
    input [15:0] dots,
    output [33:0] terms
);
`ifdef EQ_ICE40_DSP
    wire [31:0] both;
    assign terms = {both[31], both[31:16], both[15], both[15:0]};
    SB_MAC16 #(
        .MODE_8x8(1'b1),
        .A_SIGNED(1'b1),
        .B_SIGNED(1'b0),
        .A_REG(1'b1),
        .B_REG(1'b1),
        .C_REG(1'b1),
        .D_REG(1'b1),
        .TOP_8x8_MULT_REG(1'b1),
        .BOT_8x8_MULT_REG(1'b1),
        .TOPADDSUB_LOWERINPUT(2'b01),  // the product
        .BOTADDSUB_LOWERINPUT(2'b01),
        .TOPADDSUB_UPPERINPUT(1'b1),  // C and D
        .BOTADDSUB_UPPERINPUT(1'b1),
        .TOPOUTPUT_SELECT(2'b01),  // the adder's register
        .BOTOUTPUT_SELECT(2'b01)
    ) dsp (
        .CLK(clk), .CE(1'b1),
        .A(weights), .B(values), .C({8'd0, dots[15:8]}), .D({8'd0, dots[7:0]}), .O(both),
        .AHOLD(1'b0), .BHOLD(1'b0), .CHOLD(1'b0), .DHOLD(1'b0),
        .IRSTTOP(1'b0), .IRSTBOT(1'b0), .ORSTTOP(1'b0), .ORSTBOT(1'b0),
        .OLOADTOP(1'b0), .OLOADBOT(1'b0), .ADDSUBTOP(1'b0), .ADDSUBBOT(1'b0),
        .OHOLDTOP(1'b0), .OHOLDBOT(1'b0), .CI(1'b0), .ACCUMCI(1'b0), .SIGNEXTIN(1'b0)
    );
`else
    function [11:0] times_two_bits(input [7:0] weight, input [1:0] bits);
        times_two_bits = ({12{bits[0]}} & {{4{weight[7]}}, weight})
            + ({12{bits[1]}} & {{3{weight[7]}}, weight, 1'b0});
    endfunction

    genvar i;
    generate
        for (i = 0; i < 2; i = i + 1) begin : lane
            wire [7:0] weight = weights[8*i+:8], value = values[8*i+:8];
            wire [15:0] product;
            if (USES_DSP) begin : multiplier
                eq_product first (clk, weight, value, product);
            end else begin : adders
                reg [11:0] by_0, by_2, by_4, by_6, low, high;
                always @(posedge clk) begin
                    by_0 <= times_two_bits(weight, value[1:0]);
                    by_2 <= times_two_bits(weight, value[3:2]);
                    by_4 <= times_two_bits(weight, value[5:4]);
                    by_6 <= times_two_bits(weight, value[7:6]);
                    low  <= by_0 + (by_2 << 2);
                    high <= by_4 + (by_6 << 2);
                end
                assign product = {{4{low[11]}}, low} + {high, 4'd0};
            end
            reg [7:0] dot;
            reg [16:0] term;
            wire [16:0] single = {product[15], product | {8'd0, dot}};
            always @(posedge clk) dot <= dots[8*i+:8];
            if (HAS_PAIRS != 0) begin : paired
                wire [15:0] other;
                eq_product next (clk, second_weights[8*i+:8], second, other);
                always @(posedge clk) term <= single + {other[15], other};
            end else begin : alone
                wire unused = &{second, second_weights[8*i+:8]};
                always @(posedge clk) term <= single;
            end
            assign terms[17*i+:17] = term;
        end
    endgenerate
`endif
endmodule
