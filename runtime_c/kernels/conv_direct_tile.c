/* The direct convolution's inner loop. Sums are unsigned, so that no image can make them overflow
 * in C's sense. */
#include "direct.h"

#if EQ_ARM_DSP

/* Five loads in a burst feed six dual multiplies: 12 cycles for 12 MACs. Sixteen such pairs of taps
 * are unrolled, and the first pass jumps into the middle of them.
 *
 *   r0 patches   r1 pitch in bytes   r2 weights   r3-r5 codes   r6, r7 weights   r8-ip, lr sums
 *   [sp] the patches' end, their start, sums, their end, and the pair to go on at */
#define LOAD                                                                                      \
    "ldr r6, [r2], #8\n ldr r4, [r0, r1]\n ldr r5, [r0, r1, lsl #1]\n ldr r7, [r2, #-4]\n"        \
    "ldr r3, [r0], #4\n"
#define EACH_SUM(DO)                                                                              \
    DO(r8, r3, r6, 0) DO(r9, r4, r6, 4) DO(r10, r5, r6, 8)                                        \
    DO(r11, r3, r7, 12) DO(ip, r4, r7, 16) DO(lr, r5, r7, 20)
#define START(sum, codes, weights, at) "smuad " #sum ", " #codes ", " #weights "\n"
#define ADD(sum, codes, weights, at) "smlad " #sum ", " #codes ", " #weights ", " #sum "\n"
#define STORE(sum, codes, weights, at) "str " #sum ", [r5, #" #at "]\n"

typedef char the_assembly_knows_these_sizes[EQ_TILE_PIXELS == 3 && sizeof(eq_tile) == 24 ? 1 : -1];

EQ_ASSEMBLY void eq_multiply_tile(EQ_UNUSED const eq_tile *tile)
{
    __asm__("push {r4-r11, lr}\n ldm r0, {r0-r3, r6, r7}\n lsls r1, r1, #1\n"
            "add r4, r0, r3, lsl #2\n mov r5, r0\n subs r3, #1\n and r3, r3, #15\n"
            "ldr.w r8, 4f\n adr.w r9, 3f\n mls r8, r3, r8, r9\n orr r8, r8, #1\n push {r4-r8}\n"
            "1:" LOAD EACH_SUM(START) "ldr pc, [sp, #16]\n"
            "2: .rept 16\n" LOAD EACH_SUM(ADD) ".endr\n"
            "3: ldr r3, [sp]\n ldr r4, [sp, #4]\n ldr r5, [sp, #8]\n ldr r6, [sp, #12]\n"
            "cmp r0, r3\n bne 2b\n" EACH_SUM(STORE)
            "adds r5, #24\n str r5, [sp, #8]\n mov r0, r4\n cmp r5, r6\n bne 1b\n"
            "add sp, #20\n pop {r4-r11, pc}\n"
            ".balign 4\n 4: .word (3b - 2b) / 16");
}

#else

EQ_NOINLINE void multiply_patch(const eq_any_word *codes, const eq_any_word *end,
                                const eq_any_word *weights, int32_t *sums)
{
    uint32_t first = 0, second = 0;
    do {
        const uint32_t pair = *codes++;
        first += eq_dot_pair(pair, *weights++);
        second += eq_dot_pair(pair, *weights++);
    } while (codes != end);
    sums[0] = (int32_t)first;
    sums[EQ_TILE_PIXELS] = (int32_t)second;
}

void eq_multiply_tile(const eq_tile *tile)
{
    const uint32_t pairs = tile->pairs;
    for (uint32_t patch = 0; patch < EQ_TILE_PIXELS; patch++) {
        const eq_any_word *codes = (const void *)(tile->patches + patch * tile->pitch);
        const eq_any_word *weights = (const void *)tile->weights;
        for (int32_t *sums = tile->sums; sums != tile->end; sums += 2 * EQ_TILE_PIXELS) {
            multiply_patch(codes, codes + pairs, weights, sums + patch);
            weights += 2 * pairs;
        }
    }
}

#endif
