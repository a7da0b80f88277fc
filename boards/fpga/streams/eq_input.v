// Turns a model's own input integers, one in each byte, into the bytes that eq_engine takes.
module eq_input #(
    parameter LOW = 0,  // the integer that is code 0
    parameter CHANNELS = 1,
    parameter TABLE = "",  // if set, a file for $readmemh with 256 codes for each channel
    parameter IS_PACKED = 0,  // a byte has four codes, and SPARE more follow each USED
    parameter USED = 1,
    parameter SPARE = 0,
    parameter FILL = 0
) (
    input clk,
    input rst,
    input in_valid,
    output in_ready,
    input [7:0] in_data,
    output reg out_valid,
    input out_ready,
    output reg [7:0] out_data
);
    localparam BITS = $clog2(USED + SPARE + 1);
    localparam [31:0] OFFSET = LOW, FIRST_SPARE = USED, LAST = USED + SPARE - 1, SPARE_CODE = FILL;

    reg [BITS-1:0] position;
    reg [7:0] code;
    reg [1:0] codes_in_byte;
    reg has_code, was_spare;
    wire [7:0] plain = in_data - OFFSET[7:0];
    wire is_spare = position >= FIRST_SPARE[BITS-1:0];
    wire moves = !out_valid || out_ready;
    wire takes = moves && (is_spare || in_valid);
    assign in_ready = moves && !is_spare && !rst;

    generate
        if (TABLE == "") begin : direct
            always @(posedge clk) if (moves) code <= plain;
        end else begin : looked_up
            localparam CHANNEL_BITS = $clog2(CHANNELS + 1);
            localparam [31:0] LAST_CHANNEL = CHANNELS - 1;
            reg [7:0] codes[0:(256<<CHANNEL_BITS)-1];
            reg [CHANNEL_BITS-1:0] channel;
            initial $readmemh(TABLE, codes, 0, 256 * CHANNELS - 1);
            always @(posedge clk) begin
                if (moves) code <= codes[{channel, plain}];
                if (rst) channel <= 0;
                else if (in_valid && in_ready)
                    channel <= channel == LAST_CHANNEL[CHANNEL_BITS-1:0] ? 0 : channel + 1'b1;
            end
        end
    endgenerate

    always @(posedge clk) begin
        if (takes) position <= position == LAST[BITS-1:0] ? 0 : position + 1'b1;
        if (moves) begin
            {has_code, was_spare} <= {takes, is_spare};
            out_valid <= has_code && (IS_PACKED == 0 || &codes_in_byte);
        end
        if (moves && has_code) begin
            codes_in_byte <= codes_in_byte + 1'b1;
            if (IS_PACKED == 0) out_data <= code;
            else out_data <= {was_spare ? SPARE_CODE[1:0] : code[1:0], out_data[7:2]};
        end
        if (rst) {position, codes_in_byte, has_code, out_valid} <= 0;
    end
endmodule
