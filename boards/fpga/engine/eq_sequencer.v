`include "eq_format.vh"

// Reads the program, which is one pass after another: its fields, its rules or script, and its
// weights. Then it waits for the pass's walk. A phase of n words takes n + 1 cycles, unless its
// words are paged in from the flash.
module eq_sequencer #(
    parameter WORD         = 32,
    parameter READ_LATENCY = 3,
    parameter PASS_BITS    = `EQ_PASS_BITS  // the fields that this engine has
) (
    input clk,
    input rst,
    input is_version_2,
    input start,
    input one_step,
    input [WORD-1:0] word,
    input has_paged_word,
    input is_paging,
    input is_done,
    output reg busy,
    output reads,
    output [`EQ_PASS_BITS-1:0] pass,
    output has_finish_word,
    output will_have_weights,  // `word` holds weights in the next cycle
    output reg settling,
    output reg paging,
    output reg walking
);
    localparam [31:0] LAST_PASS_WORD = (PASS_BITS - 1) / WORD, LAST_WAIT = READ_LATENCY - 2;
    localparam [31:0] LAST_OLD_WORD = (`EQ_PASS_BITS_VERSION_1 - 1) / WORD;
    localparam [`EQ_PASS_BITS-1:0] ALL = ~0, OWN = ~(ALL << PASS_BITS);
    localparam [`EQ_PASS_BITS-1:0] OLD = ~(ALL << WORD * (LAST_OLD_WORD + 1));

    reg fetching, finishing, weighting, closing, is_long;
    reg [13:0] left;
    wire ends_phase = left[13];
    wire is_counting = fetching || settling || finishing || weighting || paging;
    wire is_paged = pass[`EQ_PASS_PAGED];
    wire ends_run = pass[`EQ_PASS_ENDS_RUN] || (one_step && pass[`EQ_PASS_ENDS_STEP]);
    wire [8:0] last_finish_word = pass[`EQ_PASS_LAST_FINISH_WORD];
    assign reads = !ends_phase && (fetching || finishing || weighting);

    always @(posedge clk) begin
        is_long <= is_version_2;
        if (is_counting && !ends_phase) left <= left - {13'd0, !paging || has_paged_word};
        else if (fetching) left <= LAST_WAIT[13:0];
        else if (settling) left <= {{5{last_finish_word[8]}}, last_finish_word};
        else if (finishing) left <= pass[`EQ_PASS_LAST_WEIGHT_WORD];
        else left <= is_long ? LAST_PASS_WORD[13:0] : LAST_OLD_WORD[13:0];

        if (rst) {busy, fetching, settling, finishing, weighting, paging, closing, walking} <= 0;
        else if (start) {busy, fetching} <= 2'b11;
        else if (is_done) {busy, fetching, walking} <= {!ends_run, !ends_run, 1'b0};
        else if (ends_phase) begin
            {fetching, settling, finishing} <= {1'b0, fetching, settling};
            {weighting, paging} <= {2{finishing}} & {!is_paged, is_paged};
            {closing, walking} <= {paging, weighting};
        end else if (closing && !is_paging) {closing, walking} <= 2'b01;
    end

    wire has_pass_word;
    eq_delay #(2, READ_LATENCY) words (
        clk, 1'b0, {2{!ends_phase}} & {fetching, finishing}, {has_pass_word, has_finish_word}
    );
    eq_delay #(1, READ_LATENCY - 1) weights (
        clk, 1'b0, weighting && !ends_phase, will_have_weights
    );

    // A pass of version 1 has fewer words, and the fields beyond them are cleared.
    reg [`EQ_PASS_BITS-1:0] fields;
    wire [`EQ_PASS_BITS-1:0] shifted = {pass[`EQ_PASS_BITS-WORD-1:0], word};
    always @(posedge clk) if (has_pass_word) fields <= is_long ? shifted : shifted & OLD;
    assign pass = fields & OWN;
endmodule
