// Reads, erases and programs a 25-series SPI flash, in mode 0.
//
// It reads, unless `erases` or `programs` is held from `start` until `is_idle`. While `ready` is
// set, `send` exchanges a byte of the data, and `stop` ends them.
module eq_flash #(
    parameter HALF_CYCLES = 2  // the cycles in half of the SPI clock's period
) (
    input clk,
    input rst,
    input hurries,  // half a period is one cycle, for the simulated board
    input start,
    input erases,
    input programs,
    input [23:0] address,
    output ready,
    input send,
    input [7:0] data,
    input stop,
    output has_byte,
    output reg [7:0] bits,
    output is_idle,
    output reg is_selected,
    output reg sck,
    output copi,
    input cipo
);
    localparam [7:0] WAKE = 8'hAB, WRITE_ENABLE = 8'h06, READ = 8'h03, ERASE_64K = 8'hD8;
    localparam [7:0] PROGRAM_PAGE = 8'h02, READ_STATUS = 8'h05;
    // Each phase is a byte long. Those before COMMAND are the 10 us that waking may take.
    localparam [4:0] IDLE = 0, PREPARE = 1, COMMAND = 24, DATA = 28, PAUSE = 29, POLL = 31;
    localparam [31:0] LAST_TICK = HALF_CYCLES - 1;

    reg [4:0] step;
    reg [2:0] tick, count;
    reg begins, shifting, shifted;
    wire reads = !erases && !programs;
    wire ticks = hurries || tick == LAST_TICK[2:0];
    assign is_idle = step == IDLE;
    assign ready = step == DATA && !begins && !shifting && !shifted;
    assign has_byte = step == DATA && shifted;
    assign copi = bits[7];

    reg [7:0] outgoing;
    always @*
        case (step)
            PREPARE: outgoing = reads ? WAKE : WRITE_ENABLE;
            COMMAND: outgoing = erases ? ERASE_64K : programs ? PROGRAM_PAGE : READ;
            COMMAND + 5'd1: outgoing = address[23:16];
            COMMAND + 5'd2: outgoing = address[15:8];
            COMMAND + 5'd3: outgoing = address[7:0];
            DATA: outgoing = data;
            default: outgoing = READ_STATUS;
        endcase

    wire is_writing = step == POLL && bits[0];
    always @(posedge clk) begin
        tick <= shifting && !ticks ? tick + 1'b1 : 3'd0;
        shifted <= shifting && ticks && sck && &count;
        if (begins) {bits, count, shifting} <= {outgoing, 3'd0, 1'b1};
        else if (shifting && ticks) begin
            sck <= !sck;
            if (sck) {bits, count, shifting} <= {bits[6:0], cipo, count + 1'b1, !(&count)};
        end
        is_selected <= step == PREPARE || (step >= COMMAND && step != PAUSE);

        begins <= start || send || stop;
        if (start || stop) step <= step + 1'b1;
        else if (shifted && step != DATA) begin
            if (step == PAUSE && reads) step <= IDLE;
            else if (!is_writing) step <= step + 1'b1;
            begins <= step == POLL ? is_writing : step != DATA - 1'b1 && !(step == PAUSE && reads);
        end
        if (rst) {step, begins, shifting, sck} <= 0;
    end
endmodule
