`include "eq_board.vh"

// The top module for an iCE40 UltraPlus whose oscillator is on the PLL's pad.
module eq_top_ice40 (
    input oscillator,
    input rx,
    output tx,
    output ready,
    output flash_cs_n,
    output flash_sck,
    output flash_copi,
`ifdef EQ_HIGH_PINS
    output [`EQ_HIGH_PINS-1:0] high,
`endif
    input flash_cipo
);
    wire clk, has_clock;
    SB_PLL40_PAD #(
        .FEEDBACK_PATH("SIMPLE"),
        .DIVR(`EQ_PLL_INPUT_DIVIDER - 1),
        .DIVF(`EQ_PLL_MULTIPLIER - 1),
        .DIVQ($clog2(`EQ_PLL_OUTPUT_DIVIDER)),
        .FILTER_RANGE(`EQ_PLL_FILTER)
    ) pll (
        .PACKAGEPIN(oscillator),
        .PLLOUTGLOBAL(clk),
        .LOCK(has_clock),
        .RESETB(1'b1),
        .BYPASS(1'b0)
    );

    eq_system system (clk, has_clock, rx, tx, ready, flash_cs_n, flash_sck, flash_copi, flash_cipo);
`ifdef EQ_HIGH_PINS
    assign high = ~0;
`endif
endmodule
