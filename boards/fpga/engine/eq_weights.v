`include "eq_format.vh"

// The weight memory: a row for each tap of a window. Rows are either resident, and written once by
// the host, or copied in before their pass, or prefetched during an earlier one. A row comes
// RAM_LATENCY + IS_SPREAD cycles after `takes_row`.
module eq_weights #(
    parameter LANES       = 16,
    parameter ROW_BITS    = 8,
    parameter RAM_LATENCY = 1,
    parameter IS_SPREAD   = 0,
    parameter IS_DOUBLE   = 0
) (
    input clk,
    input [ROW_BITS-1:0] first_row,
    input [ROW_BITS-1:0] first_loaded_row,
    input [$clog2(LANES/2)-1:0] last_word,
    input by_host,
    input [ROW_BITS+$clog2(LANES/2)-1:0] host_address,
    input rewinds,
    input will_write,
    input [2*LANES-1:0] word,
    input [LANES/2-1:0] prefetch_write,
    input [ROW_BITS-1:0] prefetch_row,
    input [2*LANES-1:0] prefetched,
    input takes_row,
    input ends_window,
    output [LANES*LANES-1:0] signs,
    output [16*LANES-1:0] bytes  // the row's first bits again, as 8-bit weights
);
    localparam WORDS = LANES / 2;

    reg [$clog2(WORDS)-1:0] next_word;
    reg [ROW_BITS-1:0] next_row, write_row, read_row;
    reg [WORDS-1:0] write;
    reg is_loading;
    wire ends_row = next_word == last_word;
    always @(posedge clk) begin
        if (by_host) {next_row, next_word} <= host_address;
        else if (rewinds) {next_row, next_word} <= {first_loaded_row, {$clog2(WORDS) {1'b0}}};
        else if (will_write) begin
            next_word <= ends_row ? 0 : next_word + 1'b1;
            if (ends_row) next_row <= next_row + 1'b1;
        end
        write <= {{WORDS - 1{1'b0}}, will_write} << next_word;
        write_row <= next_row;
        is_loading <= will_write;

        if (rewinds || ends_window) read_row <= first_row;
        else if (takes_row) read_row <= read_row + 1'b1;
    end

    wire [WORDS-1:0] writing;
    wire [ROW_BITS-1:0] written_row;
    wire [2*LANES-1:0] incoming;
    eq_delay #(WORDS + ROW_BITS + 2 * LANES, IS_DOUBLE) port (
        clk, 1'b0,
        is_loading || IS_DOUBLE == 0
            ? {write, write_row, word} : {prefetch_write, prefetch_row, prefetched},
        {writing, written_row, incoming}
    );

    // Four words of a row are the signs of one column of lanes. A double engine spans the chip, so
    // each column also has its own copy of the two words that hold its bytes.
    genvar i;
    generate
        for (i = 0; i < WORDS / 4; i = i + 1) begin : column
            wire [ROW_BITS-1:0] row;
            eq_copy #(ROW_BITS, IS_SPREAD) address (clk, read_row, row);
            eq_table #(2 * LANES, 4, ROW_BITS, RAM_LATENCY, IS_SPREAD) rows (
                clk, writing[4*i+:4], written_row, incoming, row, signs[8*LANES*i+:8*LANES]
            );
            wire [127:0] own;
            if (IS_DOUBLE != 0) begin : copied
                eq_table #(64, 2, ROW_BITS, RAM_LATENCY, IS_SPREAD) pairs (
                    clk, {writing[4+i], writing[i]}, written_row, incoming, row, own
                );
            end else begin : shared
                assign own = {64'd0, signs[64*i+:64]};
            end
            assign {bytes[8*LANES+64*i+:64], bytes[64*i+:64]} = own;
        end
    endgenerate
endmodule
