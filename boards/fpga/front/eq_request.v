`include "eq_board.vh"

// Takes a request apart as its bytes come. What follows its offset goes to a buffer. A frame that
// is damaged, too long, or a reply, is dropped, and so is whatever comes while not `listening`.
module eq_request (
    input clk,
    input rst,
    input listening,
    input valid,
    input [7:0] data,
    output reg arrived,
    output reg is_our_version,
    output reg [6:0] command,
    output reg [7:0] sequence_number,
    output reg [31:0] offset,
    output reg has_offset,
    output reg [8:0] size,  // the bytes of data; for READ, the count that they give
    output reg is_count_legal,
    output reg stores,
    output reg [8:0] position,  // the byte's index in the data, so negative before it
    output reg [7:0] decoded
);
    localparam [8:0] START = -9'd8, LONGEST = `EQ_MAX_DATA + 4;

    reg is_escaped, ends, restarts, is_spoilt, is_count_large;
    reg [8:0] count;
    wire is_whole;
    wire [8:0] unused;
    eq_crc crc (clk, restarts, stores, decoded, 1'b0, unused[7:0], is_whole, unused[8]);

    // These flags settle between two bytes.
    reg is_head, is_count, is_full, is_read;
    always @(posedge clk) begin
        is_head <= &position[8:7];
        is_count <= position[8:2] == 0;
        is_full <= position == LONGEST;
        is_read <= command == `EQ_CMD_READ;
    end

    wire is_end = data == `EQ_SLIP_END, is_escape = data == `EQ_SLIP_ESC;
    wire [7:0] unescaped = data == `EQ_SLIP_ESC_END ? `EQ_SLIP_END : `EQ_SLIP_ESC;
    always @(posedge clk) begin
        if (valid) {is_escaped, decoded} <= {is_escape, is_escaped ? unescaped : data};
        stores <= valid && listening && !is_spoilt && !is_end && !is_escape;
        ends <= valid && is_end;
        restarts <= ends || rst;
        arrived <= ends && listening && is_whole && !is_spoilt && !is_head;

        if (restarts) {position, is_spoilt, is_count_large} <= {START, 2'b00};
        else if (stores) begin
            position <= position + 1'b1;
            if (is_full || (is_head && position[2:0] == 1 && decoded[7])) is_spoilt <= 1'b1;
            if (is_count && (position[1] ? decoded != 0 : position[0] && decoded[7:1] != 0))
                is_count_large <= 1'b1;
        end

        if (stores && is_head) begin
            if (position[2]) offset <= {decoded, offset[31:8]};
            if (position[2:0] == 0) is_our_version <= decoded == `EQ_PROTOCOL_VERSION;
            if (position[2:0] == 1) command <= decoded[6:0];
            if (position[2:0] == 2) sequence_number <= decoded;
        end
        if (stores && is_count && position[1:0] == 0) count[7:0] <= decoded;
        if (stores && is_count && position[1:0] == 1) count[8] <= decoded[0];

        if (ends && listening) begin
            has_offset <= !is_count;
            size <= is_read ? count : position - 9'd4;
            is_count_legal <= position == 8 && !is_count_large && !(count[8] && count[7:0] != 0);
        end
    end
endmodule
