// Turns a word of the source into what all lanes share, in two cycles.
//
// For each two codes a and b, `straight` is a + b and `crossed` is a + 3 - b. A wide pass gets one
// element in `value`, which is zero in any other.
module eq_operands #(
    parameter LANES = 16
) (
    input clk,
    input is_wide,
    input is_bytes,
    input [7:0] pad,
    input [2*LANES-1:0] word,
    input [$clog2(LANES)-1:0] code_index,
    input is_padding,
    output reg [3*LANES/2-1:0] straight,
    output reg [3*LANES/2-1:0] crossed,
    output reg [7:0] value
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
    reg [7:0] chosen;
    reg [1:0] code_in_byte;
    integer i;
    always @(posedge clk) begin
        codes <= is_padding ? {LANES{pad[1:0]}} : word;
        for (i = 0; i < LANES / 2; i = i + 1) begin
            straight[3*i+:3] <= add(codes[4*i+:2], codes[4*i+2+:2]);
            crossed[3*i+:3]  <= add(codes[4*i+:2], ~codes[4*i+2+:2]);
        end

        chosen <= is_padding ? pad : word[8*code_index[$clog2(LANES)-1:2]+:8];
        code_in_byte <= code_index[1:0];
        value <= !is_wide ? 8'd0 : is_bytes ? chosen : {6'd0, chosen[2*code_in_byte+:2]};
    end
endmodule
