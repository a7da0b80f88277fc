/* The RP2040. Addresses and bits are those of pico-sdk's rp2040 hardware/regs headers. */
#ifndef CHIP_H
#define CHIP_H

#include "port.h"

enum {
    CLOCKS = 0x40008000, RESETS = 0x4000C000, IO_BANK = 0x40014000, PADS_BANK = 0x4001C000,
    XOSC = 0x40024000, PLL_SYS = 0x40028000, PLL_USB = 0x4002C000,
    FIRST_UART = 0x40034000, UART_SPACING = 0x4000,
    CLK_USB_OFFSET = 0x54, CLK_UNDIVIDED = 1 << 8,
    RESET_IO = 1 << 5, RESET_PADS = 1 << 8, RESET_PLL_SYS = 1 << 12, RESET_PLL_USB = 1 << 13,
    RESET_UART0 = 1 << 22, RESET_USB = 1 << 24,
    USB_IRQ = 5, UART0_IRQ = 20,
    SYS_POSTDIV = 6, /* with it, the PLL's range allows 63 to 133 MHz */
    USB_PRODUCT = 0x000A
};

#endif
