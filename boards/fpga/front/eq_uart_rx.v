// Receives 8N1. Each bit is sampled in its middle, and a byte without its stop bit is dropped.
module eq_uart_rx #(
    parameter BIT_CYCLES = 434
) (
    input clk,
    input rst,
    input pin,
    output reg valid,
    output reg [7:0] data  // the byte stays until the next start bit has passed
);
    localparam BITS = $clog2(BIT_CYCLES);
    localparam [31:0] BEFORE_END = BIT_CYCLES - 2, BEFORE_MIDDLE = BIT_CYCLES / 2 - 2;

    reg [1:0] synchronizer;
    reg [BITS-1:0] timer;
    reg [3:0] count;
    reg receiving, wraps, samples;
    wire level = synchronizer[1];

    always @(posedge clk) begin
        synchronizer <= {synchronizer[0], pin};
        timer <= !receiving || wraps ? 0 : timer + 1'b1;
        wraps <= receiving && timer == BEFORE_END[BITS-1:0];
        samples <= receiving && timer == BEFORE_MIDDLE[BITS-1:0];
        valid <= samples && count == 9 && level;
        if (rst || !receiving) {receiving, count} <= {!rst && !level, 4'd0};
        else if (samples) begin
            count <= count + 1'b1;
            if (count == 9 || (count == 0 && level)) receiving <= 1'b0;
            else data <= {level, data[7:1]};
        end
    end
endmodule
