// Receives 8N1. Each bit is sampled in its middle, and a byte without its stop bit is dropped.
//
// It follows the host between two rates. The line is low for at most 9 fast bits or at least one
// slow bit, which is 13 fast ones or more. A frame starts with the byte C0, which is one low pulse.
// So that byte tells the rate, and if the rate `changes`, nothing else is lost.
module eq_uart_rx #(
    parameter BIT_CYCLES      = 434,
    parameter FAST_BIT_CYCLES = BIT_CYCLES
) (
    input clk,
    input rst,
    input pin,
    output reg is_fast,
    output reg changes,
    output reg valid,
    output reg [7:0] data  // the byte stays until the next start bit has passed
);
    localparam BITS = $clog2(BIT_CYCLES), HAS_TWO_RATES = FAST_BIT_CYCLES != BIT_CYCLES;
    localparam [31:0] BEFORE_END = BIT_CYCLES - 2, BEFORE_MIDDLE = BIT_CYCLES / 2 - 2;
    localparam [31:0] FAST_END = FAST_BIT_CYCLES - 2, FAST_MIDDLE = FAST_BIT_CYCLES / 2 - 2;
    localparam [31:0] LONG = 11 * FAST_BIT_CYCLES;
    localparam LOW_BITS = $clog2(LONG + 1);

    reg [1:0] synchronizer;
    reg [BITS-1:0] timer;
    reg [LOW_BITS-1:0] low_time;
    reg [3:0] count;
    reg receiving, wraps, samples, was_low, is_long;
    wire level = synchronizer[1];

    always @(posedge clk) begin
        low_time <= level ? 0 : low_time + 1'b1;
        was_low <= !level;
        is_long <= !level && (is_long || low_time == LONG[LOW_BITS-1:0]);
        changes <= HAS_TWO_RATES && level && was_low && is_long == is_fast;
        is_fast <= HAS_TWO_RATES && !rst && is_fast != changes;
    end

    always @(posedge clk) begin
        synchronizer <= {synchronizer[0], pin};
        timer <= !receiving || wraps ? 0 : timer + 1'b1;
        wraps <= receiving && timer == (is_fast ? FAST_END[BITS-1:0] : BEFORE_END[BITS-1:0]);
        samples <=
            receiving && timer == (is_fast ? FAST_MIDDLE[BITS-1:0] : BEFORE_MIDDLE[BITS-1:0]);
        valid <= samples && count == 9 && level && !changes;
        if (rst || changes || !receiving) {receiving, count} <= {!rst && !level, 4'd0};
        else if (samples) begin
            count <= count + 1'b1;
            if (count == 9 || (count == 0 && level)) receiving <= 1'b0;
            else data <= {level, data[7:1]};
        end
    end
endmodule
