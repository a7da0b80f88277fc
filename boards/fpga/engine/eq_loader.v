`include "eq_format.vh"

// Checks an image and writes it into the core. An image is a header, segments and a CRC. A segment
// is an address in words, a size in bytes and the bytes; an empty one, the last, has the program's.
module eq_loader #(
    parameter LANES        = 16,
    parameter ADDRESS_BITS = 15,
    parameter ROW_BITS     = 8,
    parameter RUNS_GRAPHS  = 0,
    parameter IS_DOUBLE    = 0,
    parameter HAS_FLASH    = 0
) (
    input clk,
    input restart,
    input valid,
    input [7:0] data,
    output reg ready,
    output is_done,
    output reg [2:0] status,
    output reg is_version_2,
    output reg seek,
    output reg [15:0] address,
    output reg put,
    output reg [7:0] taken,  // the last byte of the image so far
    output reg has_identity,  // `taken` is byte `index` of the header, in the model's hash or CRC
    output reg [4:0] index,
    output reg [63:0] ports  // the input's address and bytes, and the output's address and words
);
    localparam [31:0] GEOMETRY = LANES | ADDRESS_BITS << 8 | ROW_BITS << 16;
    localparam [31:0] FEATURES = RUNS_GRAPHS * `EQ_FEATURE_GRAPHS | IS_DOUBLE * `EQ_FEATURE_DOUBLE;
    localparam [31:0] OPTIONAL = HAS_FLASH * `EQ_FEATURE_PAGES;
    localparam [127:0] SIGNATURE_1 = {32'd0, GEOMETRY, 32'd1, `EQ_IMAGE_MAGIC};
    localparam [127:0] SIGNATURE_2 =
        {32'd0, GEOMETRY | FEATURES << 24, `EQ_IMAGE_VERSION, `EQ_IMAGE_MAGIC};
    localparam [2:0] HEADER = 0, SEGMENT = 1, BYTES = 2, TRAILER = 3, DONE = 4;

    reg [2:0] state;
    reg [15:0] left;
    reg [7:0] expected;
    reg took, is_empty, is_foreign;
    wire is_whole, digested;
    wire [7:0] unused;
    wire takes = valid && ready;
    wire is_version = state == HEADER && index == `EQ_HEADER_VERSION;
    wire is_identity = index >= `EQ_HEADER_IDENTITY && index < `EQ_HEADER_PORTS;
    eq_crc crc (clk, restart, took, taken, 1'b0, unused, is_whole, digested);
    assign is_done = state == DONE;

    always @(posedge clk) begin
        if (takes) taken <= data;
        took <= takes;
        put <= takes && state == BYTES;
        has_identity <= takes && state == HEADER && is_identity;
        if (took && is_version) is_version_2 <= taken[1];
        if (took && state == HEADER) ports <= {taken, ports[63:8]};
        if (took && state == SEGMENT) {left, address} <= {taken, left, address[15:8]};
        else if (put) left <= left - 1'b1;
        seek <= digested && state == SEGMENT && &index[1:0];
    end

    // These flags settle while the CRC takes a byte in.
    reg [2:0] next, verdict;
    always @(posedge clk) begin
        is_empty <= left == 0;
        expected <= (is_version_2 ? SIGNATURE_2[8*index[3:0]+:8] : SIGNATURE_1[8*index[3:0]+:8])
            | (index[3:0] == `EQ_HEADER_FEATURES ? taken & OPTIONAL[7:0] : 8'd0);
        is_foreign <= state == HEADER && index < `EQ_HEADER_IDENTITY && taken != expected;
        verdict <= index[3] ? `EQ_ERR_KERNEL : index[2] ? `EQ_ERR_VERSION : `EQ_ERR_MAGIC;
        case (state)
            HEADER: next <= is_foreign ? DONE : &index ? SEGMENT : HEADER;
            // No segment has an odd size, so the erased flash behind half an image ends it.
            SEGMENT:
            if (&index[1:0]) next <= left[0] ? DONE : is_empty ? TRAILER : BYTES;
            else next <= SEGMENT;
            BYTES: next <= is_empty ? SEGMENT : BYTES;
            TRAILER: next <= &index[1:0] ? DONE : TRAILER;
            default: next <= DONE;
        endcase
    end

    always @(posedge clk)
        if (restart) {state, status, index, ready} <= {HEADER, `EQ_ERR_CRC, 5'd0, 1'b1};
        else if (digested) begin
            {state, ready} <= {next, next != DONE};
            index <= state == BYTES ? 5'd0 : index + 1'b1;
            if (is_foreign) status <= verdict;
            else if (state == TRAILER && next == DONE && is_whole) status <= `EQ_OK;
        end else if (valid) ready <= 1'b0;
endmodule
