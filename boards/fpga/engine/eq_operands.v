// Turns a word of the source into what all lanes share, in two cycles.
//
// For each two codes a and b, `straight` is a + b and `crossed` is a + 3 - b. A wide pass gets one
// element in `value`, or a code for each lane in `diagonal`. A paired pass takes every other
// element, and `second` is the one before it: that was read with it, or else with the last tap.
// Each of these three is zero where it is not used.
module eq_operands #(
    parameter LANES = 16
) (
    input clk,
    input is_wide,
    input is_bytes,
    input is_diagonal,
    input is_paired,
    input [7:0] pad,
    input [2*LANES-1:0] word,
    input [$clog2(LANES)-1:0] code_index,
    input is_padding,
    output reg [3*LANES/2-1:0] straight,
    output reg [3*LANES/2-1:0] crossed,
    output reg [2*LANES-1:0] diagonal,
    output reg [7:0] value,
    output reg [7:0] second
);
    // The sums are gates, as a carry chain of two bits is larger and slower.
    function [2:0] add(input [1:0] a, input [1:0] b);
        reg carry;
        begin
            carry = a[0] & b[0];
            add = {a[1] & b[1] | (a[1] | b[1]) & carry, a[1] ^ b[1] ^ carry, a[0] ^ b[0]};
        end
    endfunction

    reg [2*LANES-1:0] codes;
    reg [7:0] chosen, other_byte, last_partner;
    reg [1:0] code_in_byte;
    reg is_odd;
    wire [$clog2(LANES)-3:0] byte_index = code_index[$clog2(LANES)-1:2];
    wire [$clog2(LANES)-3:0] other_index = byte_index ^ 1;
    wire [7:0] partner = is_bytes ? other_byte : {6'd0, chosen[2*(code_in_byte^2'd1)+:2]};
    integer i;
    always @(posedge clk) begin
        codes <= is_padding ? {LANES{pad[1:0]}} : word;
        for (i = 0; i < LANES / 2; i = i + 1) begin
            straight[3*i+:3] <= add(codes[4*i+:2], codes[4*i+2+:2]);
            crossed[3*i+:3]  <= add(codes[4*i+:2], ~codes[4*i+2+:2]);
        end

        chosen <= is_padding ? pad : word[8*byte_index+:8];
        other_byte <= is_padding ? pad : word[8*other_index+:8];
        is_odd <= is_bytes ? code_index[2] : code_index[0];
        code_in_byte <= code_index[1:0];
        diagonal <= is_diagonal ? codes : 0;
        if (!is_wide || is_diagonal) value <= 8'd0;
        else value <= is_bytes ? chosen : {6'd0, chosen[2*code_in_byte+:2]};
        last_partner <= partner;
        second <= !is_paired ? 8'd0 : is_odd ? partner : last_partner;
    end
endmodule
