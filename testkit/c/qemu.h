/* What a program gets from qemu.c. */
#include <stddef.h>
#include <stdint.h>

int qemu_open(const char *name, int is_for_writing);
void qemu_read(int file, void *data, size_t bytes);
void qemu_write(int file, const void *data, size_t bytes);

/* Only a Cortex-M counts. Elsewhere the result is 0. */
uint32_t qemu_clock(void);
uint32_t qemu_instructions_since(uint32_t start);
