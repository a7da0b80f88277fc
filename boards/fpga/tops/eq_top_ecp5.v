`include "eq_board.vh"

// The top module for an ECP5. The PLL's analogue settings are those that ecppll gives.
module eq_top_ecp5 (
    input oscillator,
    input rx,
    output tx,
    output ready,
    output flash_cs_n,
    output flash_copi,
`ifdef EQ_HIGH_PINS
    output [`EQ_HIGH_PINS-1:0] high,
`endif
    input flash_cipo
);
    wire clk, has_clock, flash_sck;
    (* ICP_CURRENT = "12", LPF_RESISTOR = "8", MFG_ENABLE_FILTEROPAMP = "1", MFG_GMCREF_SEL = "2" *)
    EHXPLLL #(
        .CLKI_DIV(`EQ_PLL_INPUT_DIVIDER),
        .CLKFB_DIV(`EQ_PLL_MULTIPLIER),
        .CLKOP_DIV(`EQ_PLL_OUTPUT_DIVIDER),
        .CLKOP_CPHASE(`EQ_PLL_OUTPUT_DIVIDER / 2),
        .CLKOP_ENABLE("ENABLED"),
        .FEEDBK_PATH("CLKOP")
    ) pll (
        .CLKI(oscillator),
        .CLKOP(clk),
        .CLKFB(clk),
        .LOCK(has_clock),
        .RST(1'b0),
        .STDBY(1'b0),
        .PHASESEL0(1'b0),
        .PHASESEL1(1'b0),
        .PHASEDIR(1'b1),
        .PHASESTEP(1'b1),
        .PHASELOADREG(1'b1),
        .PLLWAKESYNC(1'b0),
        .ENCLKOP(1'b0)
    );

    // The flash's clock pin belongs to the configuration logic, which lends it out.
    (* keep *) USRMCLK flash_clock (.USRMCLKI(flash_sck), .USRMCLKTS(1'b0));

    eq_system system (clk, has_clock, rx, tx, ready, flash_cs_n, flash_sck, flash_copi, flash_cipo);
`ifdef EQ_HIGH_PINS
    assign high = ~0;
`endif
endmodule
