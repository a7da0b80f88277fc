/* Chained multiplication: the inner loop. conv_chained.h has the method. */
#include "conv_chained.h"
#include "direct.h"

#if EQ_ARM_DSP

/* Five loads in a burst feed six dual multiplies: 12 cycles for 16 MACs with 8-bit weights, and for
 * up to 24 with narrower ones. Sixteen such pairs of taps are unrolled, and the first pass jumps
 * into the middle of them.
 *
 *   r0 patch   r1 bytes to the other   r2 links   r3, r4 codes   r5-r7 links   r8-ip, lr sums
 *   [sp] the patch's end, its start, sums, their end, is_unchained, and the pair to go on at */
#define LOAD                                                                                      \
    "ldr r5, [r2], #12\n ldr r4, [r0, r1]\n ldr r6, [r2, #-8]\n ldr r7, [r2, #-4]\n"              \
    "ldr r3, [r0], #4\n"
#define EACH_SUM(DO)                                                                              \
    DO(r8, r3, r5, 0) DO(r9, r4, r5, 4) DO(r10, r3, r6, 8)                                        \
    DO(r11, r4, r6, 12) DO(ip, r3, r7, 16) DO(lr, r4, r7, 20)
#define START(sum, codes, links, at) "smuad " #sum ", " #codes ", " #links "\n"
#define ADD(sum, codes, links, at) "smlad " #sum ", " #codes ", " #links ", " #sum "\n"
#define STORE(sum, codes, links, at) "str " #sum ", [r5, #" #at "]\n"
#define NEXT_SUM(acc, at) "sub r3, " #acc ", r3\n asrs r3, #8\n str r3, [r5, #" #at "]\n"
#define UNCHAIN(a, b, c, at)                                                                      \
    "sub r3, " #a ", " #b ", lsl #8\n add r3, r3, " #c ", lsl #16\n sbfx r3, r3, #0, #24\n"       \
    "str r3, [r5, #" #at "]\n" NEXT_SUM(a, at + 8) NEXT_SUM(b, at + 16) NEXT_SUM(c, at + 24)
#define NEXT(bytes)                                                                               \
    "adds r5, #" #bytes "\n str r5, [sp, #8]\n cmp r5, r6\n bne 1b\n"                             \
    "add sp, #24\n pop {r4-r11, pc}\n"

typedef char the_assembly_knows_these[EQ_TILE_LINKS == 3 && sizeof(eq_chained_tile) == 28 ? 1 : -1];

EQ_ASSEMBLY void eq_multiply_links(EQ_UNUSED const eq_chained_tile *tile)
{
    __asm__("push {r4-r11, lr}\n ldm r0, {r0-r3, r6-r8}\n"
            "add r4, r0, r3, lsl #2\n mov r5, r0\n subs r3, #1\n and r3, r3, #15\n"
            "ldr.w r9, 5f\n adr.w r10, 3f\n mls r9, r3, r9, r10\n orr r9, r9, #1\n push {r4-r9}\n"
            "1:" LOAD EACH_SUM(START) "ldr pc, [sp, #20]\n"
            "2: .rept 16\n" LOAD EACH_SUM(ADD) ".endr\n"
            "3: ldr r3, [sp]\n cmp r0, r3\n bne 2b\n"
            "ldr r0, [sp, #4]\n ldr r5, [sp, #8]\n ldr r6, [sp, #12]\n ldr r7, [sp, #16]\n"
            "cbz r7, 4f\n" UNCHAIN(r8, r10, ip, 0) UNCHAIN(r9, r11, lr, 4)
            NEXT(32)
            "4:" EACH_SUM(STORE)
            NEXT(24)
            ".balign 4\n 5: .word (3b - 2b) / 16");
}

#else

EQ_NOINLINE void multiply_patch(const eq_any_word *codes, const eq_any_word *end,
                                const uint32_t *links, int32_t *sums)
{
    uint32_t a = 0, b = 0, c = 0;
    do {
        const uint32_t pair = *codes++;
        a += eq_dot_pair(pair, *links++);
        b += eq_dot_pair(pair, *links++);
        c += eq_dot_pair(pair, *links++);
    } while (codes != end);
    sums[0] = (int32_t)a;
    sums[EQ_PAIR] = (int32_t)b;
    sums[2 * EQ_PAIR] = (int32_t)c;
}

void eq_multiply_links(const eq_chained_tile *tile)
{
    const uint32_t pairs = tile->pairs, *links = tile->links;
    for (int32_t *sums = tile->sums; sums != tile->end; links += EQ_TILE_LINKS * pairs) {
        int32_t *acc = sums + EQ_PAIR * tile->is_unchained;
        for (int32_t pixel = 0; pixel < EQ_PAIR; pixel++) {
            const eq_any_word *codes = (const void *)(tile->patch + pixel * tile->apart / 2);
            multiply_patch(codes, codes + pairs, links, acc + pixel);
        }
        if (tile->is_unchained) {
            eq_unchain(acc, sums, 1, EQ_BYTE_LINKS, EQ_BYTE_SPACING);
        }
        sums = acc + EQ_PAIR * EQ_TILE_LINKS;
    }
}

#endif
