/* The RP2350's Arm cores. Addresses and bits are those of pico-sdk's rp2350 hardware/regs
 * headers. */
#ifndef CHIP_H
#define CHIP_H

#include "port.h"

enum {
    CLOCKS = 0x40010000, RESETS = 0x40020000, IO_BANK = 0x40028000, PADS_BANK = 0x40038000,
    XOSC = 0x40048000, PLL_SYS = 0x40050000, PLL_USB = 0x40058000,
    FIRST_UART = 0x40070000, UART_SPACING = 0x8000,
    CLK_USB_OFFSET = 0x60, CLK_UNDIVIDED = 1 << 16,
    RESET_IO = 1 << 6, RESET_PADS = 1 << 9, RESET_PLL_SYS = 1 << 14, RESET_PLL_USB = 1 << 15,
    RESET_UART0 = 1 << 26, RESET_USB = 1 << 28,
    USB_IRQ = 14, UART0_IRQ = 33,
    SYS_POSTDIV = 5, /* with it, the PLL's range allows 78 to 150 MHz, in steps of 6 */
    USB_PRODUCT = 0x0009
};

#endif
