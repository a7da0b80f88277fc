/* A program for tests/support/compilers.py, which has these addresses too. */
ENTRY(main)
SECTIONS
{
    .text 0x08000000 : { *(.text*) *(.rodata*) *(.srodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .data 0x20000000 : { *(.data*) *(.sdata*) }
    .bss 0x20100000 : { *(.bss*) *(.sbss*) }
}
