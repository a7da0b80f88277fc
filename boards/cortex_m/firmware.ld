/* The build defines the regions CODE, MODEL, RESERVED and WORK from the board's TOML file. */
INCLUDE memory.ld
ENTRY(core_reset)

STACK_BYTES = 2304; /* the rest of RESERVED is for the variables */

SECTIONS
{
    .text : {
        KEEP(*(.boot2))
        KEEP(*(.vectors))
        KEEP(*(.image_def))
        . = ALIGN(4);
        link_ram_code_start = .;
        *(.ram_code)
        . = ALIGN(4);
        link_ram_code_end = .;
        *(.text*)
        *(.rodata*)
        link_code_end = .;
    } > CODE
    .model : { KEEP(*(.model)) } > MODEL

    /* The stack comes first, so that overflowing it faults instead of overwriting data. */
    .stack (NOLOAD) : { link_stack_bottom = .; . += STACK_BYTES; link_stack_top = .; } > RESERVED
    .bss (NOLOAD) : {
        link_bss_start = .;
        *(.bss*)
        . = ALIGN(4);
        link_bss_end = .;
    } > RESERVED
    .data : { *(.data*) } > RESERVED

    /DISCARD/ : { *(.ARM.exidx*) }
}

ASSERT(SIZEOF(.data) == 0, "start-up copies no .data: initialise variables in code")
ASSERT(link_ram_code_end - link_ram_code_start <= 512, "raise RAM_CODE_BYTES, and this with it")

link_code_start = ORIGIN(CODE);
link_model_start = ORIGIN(MODEL);
link_model_end = ORIGIN(MODEL) + LENGTH(MODEL);
link_work_start = ORIGIN(WORK);
link_work_end = ORIGIN(WORK) + LENGTH(WORK);
