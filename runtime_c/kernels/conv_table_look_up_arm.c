/* Table kn2row: the inner loop in Thumb-2. conv_table_look_up.c is its portable form.
 *
 * Fields are taken in pairs, because UMAAL with a factor of one adds two words to a sum at once. On
 * a Cortex-M4 a load takes one cycle directly after another, so the loads come in bursts, and the
 * last burst fetches the next pair's tables. With four words, a qword is 61 cycles for 512 MACs.
 * The qwords are unrolled, and a short run jumps into the middle of them. There is a loop for each
 * of two to five words, and each stays inside the STM32F4's 1 KiB instruction cache.
 *
 *   r0, r1 entries   r2-r5 loaded words   r6 fields   r7 weights   r8-r11 sums   ip 1
 *   lr bytes of an entry; or a fifth sum, and then r4 fetches those bytes from [sp, #120]
 *   [sp] the tables, ending at #96   #96 accumulators   #100 is_first, plus 2 for a single word
 *   #104, #108 the first two tables   #112 the pair to start at   #116 the accumulators' end */
#include "conv_table.h"

#if EQ_ARM_DSP && !EQ_VECTORS

typedef char the_assembly_knows_these[EQ_MAX_RUN_QWORDS == 4 && sizeof(eq_look_ups) == 36 ? 1 : -1];

#define LOAD_1(at) "ldr r2, [r0, #" #at "]\n ldr r3, [r1, #" #at "]\n"
#define LOAD_2(at) LOAD_1(at) "ldr r4, [r0, #" #at " + 4]\n ldr r5, [r1, #" #at " + 4]\n"
#define ADD_1(sum) "umaal " #sum ", r2, r3, ip\n"
#define ADD_2(sum, other) ADD_1(sum) "umaal " #other ", r4, r5, ip\n"
#define ENTRY_BYTES "ldr r4, [sp, #120]\n"

/* `next` is the loads for the next pair. */
#define SUM_2(next) LOAD_2(0) next ADD_2(r8, r9)
#define SUM_3(next) SUM_2("") LOAD_1(8) next ADD_1(r10)
#define SUM_4(next) SUM_2("") LOAD_2(8) next ADD_2(r10, r11)
#define SUM_5(next) SUM_4("") LOAD_1(16) ENTRY_BYTES next ADD_1(lr)

/* A field is its first bit and its width. */
#define PAIR(words, field, other, next)                                                           \
    "ubfx r2, r6, " field "\n ubfx r3, r6, " other "\n"                                           \
    ".if " #words " == 5\n mla r0, r2, r4, r0\n mla r1, r3, r4, r1\n"                             \
    ".else\n mla r0, r2, lr, r0\n mla r1, r3, lr, r1\n .endif\n" SUM_##words(next)
#define TABLES(at) "ldr r0, [sp, #\\qword + " #at "]\n ldr r1, [sp, #\\qword + " #at " + 4]\n"
#define QWORD(words)                                                                               \
    PAIR(words, "#0, #5", "#5, #5", TABLES(8))                                                    \
    PAIR(words, "#10, #6", "#16, #5", TABLES(16))                                                 \
    PAIR(words, "#21, #5", "#26, #6", TABLES(24) "ldr r6, [r7], #4\n")

/* After the last qword, r0 holds the accumulators. WIDEN adds to them, and FILL starts them. Both
 * move r0 on, and leave the accumulators' end in r1. */
#define GET(to, at) "ldr " #to ", [r0, #" #at "]\n"
#define GET_END "ldr r1, [sp, #116]\n"
#define ADD_TO(word, at, sum, turn)                                                               \
    "uxtab16 " #word ", " #word ", " #sum ", ror #" #turn "\n str " #word ", [r0, #" #at "]\n"
#define WIDEN_ONE(even, odd, a)                                                                   \
    GET(r2, even) GET(r3, odd) ADD_TO(r2, even, a, 0) ADD_TO(r3, odd, a, 8)
#define WIDEN_TWO(even, odd, a, b)                                                                \
    GET(r4, even + 4) GET(r5, odd + 4) WIDEN_ONE(even, odd, a)                                    \
    ADD_TO(r4, even + 4, b, 0) ADD_TO(r5, odd + 4, b, 8)
#define WIDEN_2(words)                                                                            \
    GET_END GET(r2, 0) GET(r3, 4) GET(r4, 4 * words) GET(r5, 4 * words + 4)                       \
    ADD_TO(r3, 4, r9, 0) ADD_TO(r4, 4 * words, r8, 8) ADD_TO(r5, 4 * words + 4, r9, 8)            \
    "uxtab16 r2, r2, r8\n str r2, [r0], #8 * " #words "\n"
#define WIDEN_3(words) WIDEN_ONE(8, 20, r10) WIDEN_2(words)
#define WIDEN_4(words) WIDEN_TWO(8, 8 + 4 * words, r10, r11) WIDEN_2(words)
#define WIDEN_5(words) WIDEN_ONE(16, 36, lr) WIDEN_4(words)

#define FILL(words, at, sum)                                                                      \
    "uxtb16 r2, " #sum "\n str r2, [r0, #" #at "]\n"                                              \
    "uxtb16 r2, " #sum ", ror #8\n str r2, [r0, #" #at " + 4 * " #words "]\n"
#define FILL_2(words) FILL(words, 0, r8) FILL(words, 4, r9) GET_END "adds r0, #8 * " #words "\n"
#define FILL_3(words) FILL(words, 8, r10) FILL_2(words)
#define FILL_4(words) FILL(words, 12, r11) FILL_3(words)
#define FILL_5(words) FILL(words, 16, lr) FILL_4(words)

/* A long multiplication clears two sums at once. */
#define ZERO_2 "mov r8, #0\n mov r9, #0\n"
#define ZERO_3 "mov r8, #0\n umull r9, r10, r8, r8\n"
#define ZERO_4 ZERO_3 "mov r11, #0\n"
#define ZERO_5 ZERO_3 "umull r11, lr, r8, r8\n" ENTRY_BYTES

#define END_SUM "str r0, [sp, #96]\n cmp r0, r1\n"
#define RETURN "add sp, #124\n pop {r4-r11, pc}\n"

/* A loop starts at label 1. Its qwords, from label 2 to label 3, are all of one size. So are their
 * pairs, but for the load of the next fields. A record has those places and sizes. */
#define LOOP(words)                                                                               \
    "2" #words ": .irp qword, 0, 24, 48, 72\n" QWORD(words) ".endr\n"                             \
    "3" #words ": cbnz r1, 6f\n" WIDEN_##words(words) END_SUM "beq 7f\n"                          \
    "1" #words ":" ZERO_##words "ldr r0, [sp, #104]\n ldr r1, [sp, #108]\n ldr pc, [sp, #112]\n"  \
    "6: .if " #words " == 2\n lsrs r1, #1\n bne 8f\n .endif\n"                                    \
    FILL_##words(words) END_SUM "bne 1" #words "b\n 7:" RETURN
#define RECORD(words)                                                                             \
    ".word 1" #words "f - 4b, 3" #words "f - 4b, (3" #words "f - 2" #words "f) / 4\n"             \
    ".word ((3" #words "f - 2" #words "f) / 4 - 4) / 3\n"

/* A single word takes the qwords of two, and drops the second. That may be the word after the
 * tables, which is an accumulator. The carry is is_first. */
#define END_SINGLE                                                                                \
    "8:" GET_END GET(r2, 0) GET(r3, 4) "itt cs\n movcs r2, #0\n movcs r3, #0\n"                   \
    ADD_TO(r2, 0, r8, 0) ADD_TO(r3, 4, r8, 8) "adds r0, #8\n" END_SUM "bne 12b\n" RETURN

static EQ_ASSEMBLY void look_up(EQ_UNUSED const eq_look_ups *run, EQ_UNUSED uint32_t words)
{
    __asm__("push {r4-r11, lr}\n sub sp, #124\n mov r5, r1\n ldm r0, {r0-r3, r7-r10, ip}\n"
            "lsl lr, r3, #2\n mul r9, r9, r5\n add r9, r8, r9, lsl #3\n"
            "subs r5, #2\n itt lo\n movlo r5, #0\n addlo r10, r10, #2\n"
            "str r8, [sp, #96]\n str r10, [sp, #100]\n str r9, [sp, #116]\n str lr, [sp, #120]\n"
            /* Find where the loop starts, and where each sum does. */
            "adr r4, 4f\n add r5, r4, r5, lsl #4\n adds r4, #1\n ldm r5, {r5, r6, r8, r9}\n"
            "add r6, r4\n mls r6, r2, r8, r6\n mla r6, ip, r9, r6\n str r6, [sp, #112]\n"
            "add r5, r4\n str r5, [sp, #104]\n"
            /* The tables of the qwords, and the first two. */
            "add r3, r2, r2, lsl #1\n add r4, sp, #96\n sub r4, r4, r3, lsl #3\n"
            "add r3, r4, ip, lsl #3\n"
            "5: ldrh r6, [r1, #2]\n ldrh r8, [r1, #4]\n ldrh r9, [r1, #6]\n ldrh r10, [r1, #8]\n"
            "ldrh r11, [r1, #10]\n ldrh r5, [r1], #12\n"
            ".irp field, r5, r6, r8, r9, r10, r11\n add \\field, r0, \\field, lsl #2\n .endr\n"
            "stm r4!, {r5, r6, r8-r11}\n subs r2, #1\n bne 5b\n"
            "ldr r0, [r3]\n ldr r1, [r3, #4]\n ldr r2, [sp, #104]\n ldr r6, [r7], #4\n"
            "str r0, [sp, #104]\n str r1, [sp, #108]\n mov ip, #1\n bx r2\n"
            ".balign 4\n 4:" RECORD(2) RECORD(3) RECORD(4) RECORD(5)
            LOOP(2) END_SINGLE LOOP(3) LOOP(4) LOOP(5));
}

void eq_table_look_up(eq_look_ups *run, uint32_t words)
{
    while (words) {
        const uint32_t chunk = eq_chunk_words(words);
        EQ_CALL(look_up)(run, chunk);
        eq_next_chunk(run, chunk);
        words -= chunk;
    }
}

#endif
