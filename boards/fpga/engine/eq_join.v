`include "eq_format.vh"

// Adds two layers. One pass keeps its sums, in the order in which they come. A later one walks
// over the same outputs, and compares
//
//     factor x its own sum + kept factor x the kept sum
//
// with three thresholds. A pass that both keeps and joins adds its sums to the kept ones.
// Each column has two words in a row of the rules: the two factors, and the negated thresholds in
// 32 bits each. `marks` comes EQ_JOIN_LATENCY cycles later than eq_codes.v's own comparisons.
module eq_join #(
    parameter LANES = 32
) (
    input clk,
    input walking,
    input keeps,
    input joins,
    input write_rule,
    input [5:0] rule_index,
    input [2*LANES-1:0] word,
    input start,
    input [LANES/8*`EQ_SUM_BITS-1:0] heads,
    output [LANES/8*3-1:0] marks
);
    localparam BITS = `EQ_JOIN_SUM_BITS, FACTOR = `EQ_JOIN_FACTOR_BITS;
    localparam PLACE_BITS = $clog2(8 * `EQ_JOIN_WINDOWS);

    reg is_walking, draining;
    reg [PLACE_BITS-1:0] place;
    wire [PLACE_BITS-1:0] stored_place;
    wire stores;
    always @(posedge clk) begin
        is_walking <= walking;
        draining <= is_walking && (start || (draining && !(&place[2:0])));
        if (!is_walking) place <= 0;
        else if (draining) place <= place + 1'b1;
    end
    eq_delay #(PLACE_BITS + 1, 4) storing (
        clk, 1'b0, {draining && keeps, place}, {stores, stored_place}
    );

    genvar i, j;
    generate
        for (i = 0; i < LANES / 8; i = i + 1) begin : column
            wire [2*LANES-1:0] rule_word;
            wire [PLACE_BITS-1:0] own_place, written_place;
            wire [2:0] rule_row, late_lane;
            wire [1:0] writes_rule;
            wire writes_sum, accumulates;
            eq_copy #(2 * LANES + 5, 1) rule_port (
                clk,
                {
                    write_rule && rule_index[5:3] == 2 * i + 1,
                    write_rule && rule_index[5:3] == 2 * i, rule_index[2:0], word
                },
                {writes_rule, rule_row, rule_word}
            );
            eq_copy #(2 * PLACE_BITS + 2, 1) places (
                clk, {place, stored_place, stores, joins},
                {own_place, written_place, writes_sum, accumulates}
            );

            // The two sums and their factors meet five cycles after `start`.
            wire [BITS-1:0] own, kept;
            wire [2*FACTOR-1:0] factors;
            reg [BITS-1:0] stored;
            wire unused = &heads[`EQ_SUM_BITS*i+BITS+:`EQ_SUM_BITS-BITS];
            eq_delay #(BITS, 3) head (clk, 1'b0, heads[`EQ_SUM_BITS*i+:BITS], own);
            eq_table #(BITS, 1, PLACE_BITS, 3, 0) sums (
                clk, writes_sum, written_place, stored, own_place, kept
            );
            eq_table #(2 * FACTOR, 1, 3, 3, 0) factor_memory (
                clk, writes_rule[0], rule_row, rule_word[2*FACTOR-1:0], own_place[2:0], factors
            );

            reg signed [31:0] own_product, kept_product;
            reg [31:0] total;
            always @(posedge clk) begin
                stored <= own + (accumulates ? kept : {BITS{1'b0}});
                own_product <= $signed(own) * $signed(factors[0+:FACTOR]);
                kept_product <= $signed(kept) * $signed(factors[FACTOR+:FACTOR]);
                total <= own_product + kept_product;
            end

            eq_copy #(3, 1) lane (clk, stored_place[2:0], late_lane);
            for (j = 1; j < 4; j = j + 1) begin : level
                wire [31:0] negated;
                wire [32:0] difference = {total[31], total} + {negated[31], negated};
                reg reached;
                eq_table #(32, 1, 3, 1, 0) threshold_memory (
                    clk, writes_rule[j/2], rule_row, rule_word[32*(j%2)+:32], late_lane, negated
                );
                always @(posedge clk) reached <= difference >> 32 == 0;
                assign marks[3*i+j-1] = reached;
            end
        end
    endgenerate
endmodule
