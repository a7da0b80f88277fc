`include "eq_format.vh"

// The second pixel of a double engine. It walks in step with the first from another start, and
// shares its weights. Each of its results is written in the cycle behind the first's.
module eq_twin #(
    parameter LANES       = 32,
    parameter RAM_LATENCY = 3
) (
    input clk,
    input rst,
    input [`EQ_PASS_BITS-1:0] pass,
    input walking,
    output [14:0] source,
    input [2*LANES-1:0] found,
    input [`EQ_TAG_BITS-1:0] array_tag,
    input [LANES*LANES-1:0] signs,
    input [16*LANES-1:0] bytes,
    input has_finish_word,
    input [2*LANES-1:0] finish_word,
    input first_writes,
    input [14:0] first_target,
    input [2*LANES-1:0] first_result,
    output reg write,
    output reg [14:0] target,
    output reg [2*LANES-1:0] result
);
    reg [2*LANES-1:0] source_word;
    wire [2*LANES-1:0] own_result;
    wire [`EQ_TAG_BITS+16:0] unused;
    eq_pixel #(LANES, RAM_LATENCY, 1, 1, 1) pixel (
        .clk(clk),
        .rst(rst),
        .pass(pass),
        .x_start(pass[`EQ_PASS_TWIN_X_START]),
        .y_start(pass[`EQ_PASS_TWIN_Y_START]),
        .walking(walking),
        .walker_tag(unused[17+:`EQ_TAG_BITS]),
        .source(source),
        .source_word(source_word),
        .array_tag(array_tag),
        .signs(signs),
        .bytes(bytes),
        .has_finish_word(has_finish_word),
        .finish_word(finish_word),
        .has_result(unused[16]),
        .target(unused[15:1]),
        .result(own_result),
        .is_done(unused[0])
    );

    reg has_first, has_second;
    reg [14:0] first_address, second_address;
    reg [2*LANES-1:0] first;
    wire [2*LANES-1:0] second;
    eq_delay #(2 * LANES, 2) waiting (clk, 1'b0, own_result, second);
    always @(posedge clk) begin
        source_word <= found;
        {has_first, first_address, first} <= {first_writes, first_target, first_result};
        has_second <= has_first && pass[`EQ_PASS_TWINNED];
        second_address <= first_address + pass[`EQ_PASS_TWIN_OFFSET];
        write <= has_first || has_second;
        {target, result} <= has_first ? {first_address, first} : {second_address, second};
    end
endmodule
