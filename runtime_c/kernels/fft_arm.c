/* The FFT's butterflies for Thumb-2 with DSP. They need every register, which no compiler manages. */
#include "fft.h"

#if EQ_ARM_DSP

/* x and y become their sum and their difference. */
#define SUM_AND_DIFFERENCE(x, y) "add " x ", " x ", " y "\n sub " y ", " x ", " y ", lsl #1\n"

/* The samples go to (x, y) from `y`, times the taper in `taper`. */
#define TAPER(x, y, taper) "smulbb " x ", " y ", " taper "\n smultt " y ", " y ", " taper "\n"

/* (x, y) turned by `twiddle` goes to (to, y). */
#define TURN(to, x, y, twiddle) \
    "smulwb " to ", " x ", " twiddle "\n smlawt " to ", " y ", " twiddle ", " to "\n" \
    "smulwb " y ", " y ", " twiddle "\n smulwt " x ", " x ", " twiddle "\n sub " y ", " y ", " x "\n"

/* Stores the sum of two points at `plus` and their difference at `minus`, and moves both on. */
#define STORE(plus, minus, x, y, other_x, other_y) \
    SUM_AND_DIFFERENCE(x, other_x) SUM_AND_DIFFERENCE(y, other_y) \
    "str " y ", [" plus ", #4]\n str " other_y ", [" minus ", #4]\n" \
    "str " x ", [" plus "], #8\n str " other_x ", [" minus "], #8\n"

EQ_ASSEMBLY void eq_fft_first_pass(EQ_UNUSED const void *samples,
                                   EQ_UNUSED const eq_fft_point *points, EQ_UNUSED eq_complex *z,
                                   EQ_UNUSED const eq_complex *end)
{
    __asm__("push {r4-r11, lr}\n"
            ".p2align 2\n"
            "1: ldm r1!, {r4-r11}\n"
            "ldr r4, [r0, r4]\n ldr r6, [r0, r6]\n ldr r8, [r0, r8]\n ldr r10, [r0, r10]\n"
            /* The points 0, 2, 1 and 3 go to (r12, r4), (r5, r6), (r7, r8) and (r9, r10). */
            TAPER("r12", "r4", "r5") TAPER("r5", "r6", "r7")
            TAPER("r7", "r8", "r9") TAPER("r9", "r10", "r11")
            SUM_AND_DIFFERENCE("r12", "r5") SUM_AND_DIFFERENCE("r4", "r6")
            SUM_AND_DIFFERENCE("r7", "r9") SUM_AND_DIFFERENCE("r8", "r10")
            SUM_AND_DIFFERENCE("r12", "r7") SUM_AND_DIFFERENCE("r4", "r8")
            SUM_AND_DIFFERENCE("r5", "r10") SUM_AND_DIFFERENCE("r6", "r9")
            "str r4, [r2, #4]\n str r5, [r2, #8]\n str r9, [r2, #12]\n str r7, [r2, #16]\n"
            "str r8, [r2, #20]\n str r10, [r2, #24]\n str r6, [r2, #28]\n str r12, [r2], #32\n"
            "cmp r2, r3\n bne 1b\n"
            "pop {r4-r11, pc}\n");
}

/* r0, r1, r3 and r4 walk the four DFTs, and r2 the twiddles. The stack has where r0 ends. */
EQ_ASSEMBLY void eq_fft_join(EQ_UNUSED eq_complex *z, EQ_UNUSED uint32_t span,
                             EQ_UNUSED const uint32_t *twiddles)
{
    __asm__("add r3, r0, r1, lsl #3\n push {r3-r11, lr}\n"
            "add r4, r3, r1, lsl #4\n add r3, r0, r1, lsl #4\n add r1, r0, r1, lsl #3\n"
            ".p2align 2\n"
            "1: ldr r5, [r3]\n ldr r6, [r3, #4]\n ldr r7, [r4]\n ldr r8, [r4, #4]\n"
            "ldr r9, [r2, #4]\n ldr r10, [r2, #8]\n ldr r11, [r1, #4]\n ldr r12, [r2], #12\n"
            TURN("lr", "r5", "r6", "r12") TURN("r5", "r7", "r8", "r9")
            /* The sum of the points 1 and 3 goes to (lr, r6), and -i times their difference to
             * (r8, r5). */
            "add lr, lr, r5\n rsb r5, lr, r5, lsl #1\n" SUM_AND_DIFFERENCE("r6", "r8")
            "ldr r7, [r1]\n ldr r12, [r0]\n"
            TURN("r9", "r7", "r11", "r10")
            "ldr r7, [r0, #4]\n ldr r10, [sp]\n"
            "add r12, r9, r12, asr #2\n sub r9, r12, r9, lsl #1\n"
            "add r7, r11, r7, asr #2\n sub r11, r7, r11, lsl #1\n"
            STORE("r0", "r3", "r12", "r7", "lr", "r6") STORE("r1", "r4", "r9", "r11", "r8", "r5")
            "cmp r0, r10\n bne 1b\n"
            "pop {r3-r11, pc}\n");
}

#endif
