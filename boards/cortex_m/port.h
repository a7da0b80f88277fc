/* What a chip family's port gives the firmware, and what the common Cortex-M code gives it.
 *
 * The build defines these from the board's TOML file:
 *
 *   BOARD_NAME, CLOCK_HZ
 *   FAMILY_X      for the family X, where two share a folder
 *   CONSOLES      CONSOLE(uart, tx, rx) for each serial port. `uart` is its name in capitals, and
 *                 the pins are numbered as the family's module in edgeq/hardware says
 *   WRITE_BYTES   the bytes that the flash programs at once, only if the port can store models */
#ifndef PORT_H
#define PORT_H

#include <stdbool.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* Sets up the clocks and the serial ports, from any earlier state. Returns the core clock in Hz. */
uint32_t port_init(void);

/* Waits for a byte on any of the board's serial ports. */
uint8_t port_receive(void);

/* Sends a byte on the port that last received one. */
void port_send(uint8_t byte);

/* A port with WRITE_BYTES gives these two as `erase` and `program` of eq_board. */
const uint8_t *port_erase(const uint8_t *start);
bool port_program(const uint8_t *start, const uint32_t *words, uint32_t bytes);

/* A port may handle the NMI. Otherwise an NMI restarts the board, as any fault does. */
void port_on_nmi(void);

/* Returns whether the masked register takes `value` within `tries` reads. Every wait is bounded, so
 * that a dead clock slows the board down instead of hanging it. */
enum { SHORT_WAIT = 20000, LONG_WAIT = 100000000 };
bool core_wait(volatile uint32_t *reg, uint32_t mask, uint32_t value, uint32_t tries);

/* core_sleep() sleeps until one of the interrupt lines given to core_wake_on() is raised, and
 * returns at once if one already is. No handler runs. */
void core_wake_on(uint32_t line);
void core_sleep(void);

/* The most bytes of stack that have been in use since the start. */
uint32_t core_peak_stack(void);
void core_restart(void);

/* Finds a working cycle counter, and returns its EQ_TIMER_ number. */
uint32_t timer_init(void);
void timer_start(void);
uint32_t timer_stop(void);
void timer_on_systick(void);

void firmware_main(void);

#endif
