`include "eq_format.vh"

// Copies rows of later passes into the weight memory during a walk, a word in each cycle. Nothing
// waits for it: the planner gives it no more words than the walk has cycles, from the bank that the
// walk does not read. `write` and `row` come with the memory's word.
module eq_prefetch #(
    parameter LANES        = 32,
    parameter READ_LATENCY = 6
) (
    input clk,
    /* verilator lint_off UNUSEDSIGNAL */
    input [`EQ_PASS_BITS-1:0] pass,
    /* verilator lint_on UNUSEDSIGNAL */
    input walking,
    output reg reads,
    output reg [14:0] address,
    output reg [LANES/2-1:0] write,
    output reg [8:0] row
);
    reg is_running;
    reg [14:0] left;
    always @(posedge clk) begin
        is_running <= walking;
        if (!is_running) left <= {1'b0, pass[`EQ_PASS_PREFETCH_WORDS]} - 1'b1;
        else if (!left[14]) left <= left - 1'b1;
        reads <= is_running && !left[14];
        address <= reads ? address + 1'b1 : pass[`EQ_PASS_PREFETCH_SOURCE];
    end

    wire will_write;
    reg [3:0] next_word;
    reg [8:0] next_row;
    wire ends_row = next_word == pass[`EQ_PASS_PREFETCH_LAST_ROW_WORD];
    eq_delay #(1, READ_LATENCY - 1) reading (clk, 1'b0, reads, will_write);
    always @(posedge clk) begin
        next_word <= will_write && !ends_row ? next_word + 1'b1 : 4'd0;
        if (!will_write) next_row <= pass[`EQ_PASS_PREFETCH_ROW];
        else if (ends_row) next_row <= next_row + 1'b1;
        write <= {{LANES / 2 - 1{1'b0}}, will_write} << next_word;
        row <= next_row;
    end
endmodule
