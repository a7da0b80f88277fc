`include "eq_format.vh"

// Thresholds and pooling. In eight cycles each column's sums become codes, which are pooled with
// those of the windows before. Row j of the rules has the rule of each column's lane j.
module eq_codes #(
    parameter LANES     = 16,
    parameter IS_SPREAD = 0
) (
    input clk,
    input rst,
    input write_rule,
    input [5:0] rule_index,  // the word of a row, and then the row
    input [2*LANES-1:0] word,
    input start,
    input ends_pool,  // the last `start` ends a pool; valid from the cycle after it
    input ends_pass,
    input [LANES/8*`EQ_SUM_BITS-1:0] heads,
    input joins,  // `marks` takes the place of the comparisons
    input [LANES/8*3-1:0] marks,
    output [2*LANES-1:0] codes,
    output reg is_ready,
    output reg is_done
);
    localparam BITS = `EQ_SUM_BITS, COLUMNS = LANES / 8, WORD = 2 * LANES;
    localparam WORDS = (COLUMNS * `EQ_RULE_BITS + WORD - 1) / WORD;

    reg [2:0] lane;
    reg draining, is_first_window;
    wire will_pool, drained, pooled, passed;
    wire at_end = draining && &lane;
    wire [2:0] next_lane = start ? 3'd0 : lane + 1'b1;
    wire will_be_first = rst || (drained ? pooled : is_first_window);
    eq_delay #(1, 1) reading (clk, rst, draining, will_pool);
    eq_delay #(3, 2) comparing (
        clk, rst, {at_end, at_end && ends_pool, at_end && ends_pass}, {drained, pooled, passed}
    );
    always @(posedge clk) begin
        lane <= next_lane;
        draining <= !rst && (start || (draining && !at_end));
        is_first_window <= will_be_first;
        {is_ready, is_done} <= {pooled, passed};
    end

    wire [WORD*WORDS-1:0] rules;
    wire unused = &rules[WORD*WORDS-1:COLUMNS*`EQ_RULE_BITS];
    wire [WORDS-1:0] write = {{WORDS - 1{1'b0}}, write_rule} << rule_index[5:3];

    function reaches(input [BITS-1:0] sum, input [BITS-1:0] negated);
        reg [BITS:0] difference;
        begin
            difference = {sum[BITS-1], sum} + {negated[BITS-1], negated};
            reaches = difference >> BITS == 0;
        end
    endfunction

    genvar i;
    generate
        for (i = 0; i < WORDS; i = i + 1) begin : part
            wire [2:0] row;
            eq_copy #(3, 1) address (clk, next_lane, row);
            eq_table #(WORD, 1, 3, 1, IS_SPREAD) rule_memory (
                clk, write[i], rule_index[2:0], word, row, rules[WORD*i+:WORD]
            );
        end
        for (i = 0; i < COLUMNS; i = i + 1) begin : column
            wire [`EQ_RULE_BITS-1:0] rule = rules[`EQ_RULE_BITS*i+:`EQ_RULE_BITS];
            wire [BITS-1:0] sum = heads[BITS*i+:BITS];
            reg [2:0] compared;
            reg takes_minimum;
            reg [15:0] best;
            wire pooling, is_first, is_joined;
            eq_copy #(2, 1) controls (clk, {will_pool, will_be_first}, {pooling, is_first});
            eq_copy #(1, IS_SPREAD) mode (clk, joins, is_joined);
            wire [2:0] reached = is_joined ? marks[3*i+:3] : compared;

            // As marks that fill from the bottom, the larger of two codes is an OR.
            wire [2:0] earlier = {&best[1:0], best[1], |best[1:0]};
            wire [2:0] joined = takes_minimum ? reached & earlier : reached | earlier;
            wire [2:0] kept = is_first ? reached : joined;
            always @(posedge clk) begin
                compared[0] <= reaches(sum, rule[0+:BITS]);
                compared[1] <= reaches(sum, rule[BITS+:BITS]);
                compared[2] <= reaches(sum, rule[2*BITS+:BITS]);
                takes_minimum <= rule[3*BITS] && !is_joined;
                if (pooling) best <= {kept[1], kept[1] ? kept[2] : kept[0], best[15:2]};
            end
            assign codes[16*i+:16] = best;
        end
    endgenerate
endmodule
