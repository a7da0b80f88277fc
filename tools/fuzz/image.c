/* libFuzzer harness: the image loader, and the kernels behind it. The CRC is made valid first. */
#include <string.h>

#include "eq_crc.h"
#include "guarded.h"

enum { MOST_BYTES = 1 << 17, CRC_END = offsetof(eq_header, model_hash) };

static void run(const eq_model *model, const uint8_t *data, size_t size)
{
    const size_t bytes = eq_input_bytes(model);
    uint8_t *input = malloc(bytes + 1);
    for (size_t i = 0; i < bytes; i++) {
        input[i + 1] = data[i % size];
    }
    run_guarded(model, input + 1, NULL);
    free(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    eq_header *image = memcpy(malloc(size), data, size);
    if (size >= sizeof *image) {
        image->bytes = (uint32_t)size;
        image->crc = eq_crc32((uint8_t *)image + CRC_END, image->bytes - CRC_END);
    }
    eq_model model;
    if (eq_open(&model, image, size) == EQ_OK && image->arena_bytes <= MOST_BYTES &&
        image->input_bytes <= MOST_BYTES && image->output_bytes <= MOST_BYTES &&
        eq_state_bytes(&model) <= MOST_BYTES) {
        run(&model, data, size);
        const eq_plan *last = (const eq_plan *)(image + 1) + image->plan_count - 1;
        if ((image->plan_count > 1 || eq_is_range(last)) &&
            eq_set_shape(&model, last->height.most - image->model_hash[0] % 16,
                         last->width.most - image->model_hash[1] % 64) == EQ_OK) {
            run(&model, data, size);
        }
    }
    free(image);
    return 0;
}

#ifndef REPLAY
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Most changes to bytes only alter weights. These change whole words, and mostly early ones. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (size < sizeof(eq_header) || seed % 4 == 0) {
        return LLVMFuzzerMutate(data, size, most);
    }
    uint32_t word;
    uint8_t *at = data + 4 * ((unsigned)rand_r(&seed) % (1 + (unsigned)rand_r(&seed) % (size / 4)));
    memcpy(&word, at, 4);
    const uint32_t small = (uint32_t)rand_r(&seed) % 33, power = 1u << small % 32;
    const uint32_t words[] = {small,    word + 1, word - 1,  word + 4 * small, word * 2,
                              word / 2, power,    power - 1, 0u - small,       word ^ power};
    memcpy(at, &words[(unsigned)rand_r(&seed) % (sizeof words / 4)], 4);
    return size;
}
#endif
