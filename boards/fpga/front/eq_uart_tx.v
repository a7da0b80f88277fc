// Sends 8N1. `send` is for a cycle in which `ready` is set.
module eq_uart_tx #(
    parameter BIT_CYCLES      = 434,
    parameter FAST_BIT_CYCLES = BIT_CYCLES
) (
    input clk,
    input rst,
    input is_fast,
    input send,
    input [7:0] data,
    output reg ready,
    output pin
);
    localparam BITS = $clog2(BIT_CYCLES);
    localparam [31:0] BEFORE_END = BIT_CYCLES - 2, FAST_END = FAST_BIT_CYCLES - 2;

    reg [BITS-1:0] timer;
    reg [3:0] count;
    reg [8:0] inverted;  // inverted bits leave the line idle before the first reset too
    reg ticks;
    assign pin = !inverted[0];

    always @(posedge clk) begin
        timer <= ready || ticks ? 0 : timer + 1'b1;
        ticks <= !ready && timer == (is_fast ? FAST_END[BITS-1:0] : BEFORE_END[BITS-1:0]);
        if (rst) {ready, inverted} <= {1'b1, 9'd0};
        else if (send) {ready, inverted} <= {1'b0, ~data, 1'b1};
        else if (ticks) {ready, inverted} <= {count == 9, inverted >> 1};
        count <= ready ? 4'd0 : count + {3'd0, ticks};
    end
endmodule
