// A memory whose rows are written a word at a time, and read whole after LATENCY cycles.
// What a row gives while it is being written is never used.
module eq_table #(
    parameter WORD      = 32,
    parameter WORDS     = 1,
    parameter ROW_BITS  = 8,
    parameter LATENCY   = 1,
    parameter IS_SPREAD = 0   // the table lies far from its writer, so a write takes a cycle more
) (
    input clk,
    input [WORDS-1:0] write,
    input [ROW_BITS-1:0] write_row,
    input [WORD-1:0] word,
    input [ROW_BITS-1:0] read_row,
    output [WORD*WORDS-1:0] row
);
    wire [WORDS-1:0] writing;
    wire [ROW_BITS-1:0] written_row;
    wire [WORD-1:0] incoming;
    eq_copy #(WORDS + ROW_BITS + WORD, IS_SPREAD) port (
        clk, {write, write_row, word}, {writing, written_row, incoming}
    );

    genvar i;
    generate
        for (i = 0; i < WORDS; i = i + 1) begin : part
            (* no_rw_check *) reg [WORD-1:0] cells[0:(1<<ROW_BITS)-1];
            reg [WORD-1:0] found;
`ifndef SYNTHESIS
`ifndef VERILATOR
            // Weights that were never written meet only zeros, but x times zero would be x.
            integer j;
            initial for (j = 0; j < 1 << ROW_BITS; j = j + 1) cells[j] = 0;
`endif
`endif
            always @(posedge clk) begin
                if (writing[i]) cells[written_row] <= incoming;
                found <= cells[read_row];
            end
            eq_delay #(WORD, LATENCY - 1) behind (clk, 1'b0, found, row[WORD*i+:WORD]);
        end
    endgenerate
endmodule
