`include "eq_format.vh"

// Reads the program, which is one pass after another: its fields, its rules or script, and its
// weights. Then it waits for the pass's walk. A phase of n words takes n + 1 cycles.
module eq_sequencer #(
    parameter WORD         = 32,
    parameter READ_LATENCY = 3
) (
    input clk,
    input rst,
    input start,
    input one_step,
    input [WORD-1:0] word,
    input is_done,
    output reg busy,
    output reads,
    output reg [`EQ_PASS_BITS-1:0] pass,
    output has_finish_word,
    output will_have_weights,  // `word` holds weights in the next cycle
    output reg settling,
    output reg walking
);
    localparam [31:0] LAST_PASS_WORD = (`EQ_PASS_BITS - 1) / WORD, LAST_WAIT = READ_LATENCY - 2;

    reg fetching, finishing, weighting;
    reg [13:0] left;
    wire ends_phase = left[13];
    wire is_counting = fetching || settling || finishing || weighting;
    wire ends_run = pass[`EQ_PASS_ENDS_RUN] || (one_step && pass[`EQ_PASS_ENDS_STEP]);
    wire [8:0] last_finish_word = pass[`EQ_PASS_LAST_FINISH_WORD];
    assign reads = !ends_phase && (fetching || finishing || weighting);

    always @(posedge clk) begin
        if (is_counting && !ends_phase) left <= left - 1'b1;
        else if (fetching) left <= LAST_WAIT[13:0];
        else if (settling) left <= {{5{last_finish_word[8]}}, last_finish_word};
        else if (finishing) left <= pass[`EQ_PASS_LAST_WEIGHT_WORD];
        else left <= LAST_PASS_WORD[13:0];

        if (rst) {busy, fetching, settling, finishing, weighting, walking} <= 0;
        else if (start) {busy, fetching} <= 2'b11;
        else if (is_done) {busy, fetching, walking} <= {!ends_run, !ends_run, 1'b0};
        else if (ends_phase)
            {fetching, settling, finishing, weighting, walking} <=
                {1'b0, fetching, settling, finishing, weighting};
    end

    wire has_pass_word;
    eq_delay #(2, READ_LATENCY) fields (
        clk, 1'b0, {2{!ends_phase}} & {fetching, finishing}, {has_pass_word, has_finish_word}
    );
    eq_delay #(1, READ_LATENCY - 1) weights (
        clk, 1'b0, weighting && !ends_phase, will_have_weights
    );
    always @(posedge clk) if (has_pass_word) pass <= {pass[`EQ_PASS_BITS-WORD-1:0], word};
endmodule
