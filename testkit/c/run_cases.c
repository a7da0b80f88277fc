/* Runs images from the file "in", and writes to the file "out", with no C library.
 *
 * For each sample, "in" has a uint32_t length and an image, and then a length and an input, each
 * padded to whole words. "out" gets each step's count of instructions, and the output. main()
 * returns an eq_status, or OVERRUN. */
#include "edgeq.h"
#include "qemu.h"

enum { GUARD = 0xA5, GUARD_BYTES = 64, OVERRUN = 50 };

static uint32_t image[0x60000], input[0x20000], output[0x60000], memory[0x100000];

/* A block that is too long counts as a byte, which main() refuses. */
static uint32_t read_block(int file, uint32_t *block, size_t room)
{
    uint32_t bytes = 0;
    qemu_read(file, &bytes, sizeof bytes);
    qemu_read(file, block, bytes <= room ? (bytes + 3) / 4 * 4 : 0);
    return bytes <= room ? bytes : 1;
}

static int run(const eq_model *model, int out)
{
    const size_t bytes = eq_arena_bytes(model);
    uint8_t *before = (uint8_t *)memory, *arena = before + GUARD_BYTES;
    int status = bytes + 2 * GUARD_BYTES <= sizeof memory ? EQ_OK : EQ_ERR_ARENA;
    for (size_t i = 0; !status && i < bytes + 2 * GUARD_BYTES; i++) {
        before[i] = GUARD;
    }
    for (uint32_t step = 0; !status && step < eq_step_count(model); step++) {
        const uint32_t start = qemu_clock();
        status = (int)eq_run_step(model, step, input, output, arena, bytes);
        const uint32_t instructions = qemu_instructions_since(start);
        qemu_write(out, &instructions, sizeof instructions);
    }
    for (size_t i = 0; !status && i < GUARD_BYTES; i++) {
        status = before[i] == GUARD && arena[bytes + i] == GUARD ? EQ_OK : OVERRUN;
    }
    qemu_write(out, output, eq_output_bytes(model));
    return status;
}

int main(void)
{
    const int in = qemu_open("in", 0), out = qemu_open("out", 1);
    int status = EQ_OK;
    for (uint32_t bytes; !status && (bytes = read_block(in, image, sizeof image));) {
        eq_model model;
        const uint32_t input_bytes = read_block(in, input, sizeof input);
        status = (int)eq_open(&model, image, bytes);
        if (!status) {
            status = input_bytes == eq_input_bytes(&model) ? run(&model, out) : EQ_ERR_ARGUMENT;
        }
    }
    return status;
}
