/* Table kn2row: the inner loop in 16-bit Thumb. conv_table_look_up.c is its portable form.
 *
 * One LDM fetches an entry, and the sums stay in the high registers, which compilers leave idle:
 * with four words, a field takes ten instructions.
 *
 *   r0-r3 an entry   r4 fields   r5 bytes of an entry   r6 tables   r7 weights   r8-r11 sums
 *   ip the tables' end   lr accumulators   [sp] the first table, the accumulators' end, a mask */
#include "conv_table.h"

#if EQ_ARM_THUMB

typedef struct {
    const uint32_t *const *tables;
    uint32_t *acc_end;
    uint32_t even_bytes;
    uint32_t *acc;
    const uint32_t *const *tables_end;
    uint32_t entry_bytes;
    const uint32_t *weights;
} chunk;

#define ADD_1 "ldr r0, [r0]\n add r8, r0\n"
#define ADD_2 "ldm r0, {r0, r1}\n add r8, r0\n add r9, r1\n"
#define ADD_3 "ldm r0, {r0-r2}\n add r8, r0\n add r9, r1\n add r10, r2\n"
#define ADD_4 "ldm r0, {r0-r3}\n add r8, r0\n add r9, r1\n add r10, r2\n add r11, r3\n"
#define FIELD(words, first, bits)                                                                 \
    "lsls r0, r4, #32 - " #first " - " #bits "\n lsrs r0, r0, #32 - " #bits "\n"                  \
    "muls r0, r5, r0\n ldm r6!, {r1}\n adds r0, r0, r1\n" ADD_##words

#define WIDEN(words, at, sum)                                                                     \
    "mov r0, " #sum "\n lsrs r1, r0, #8\n ands r0, r4\n ands r1, r4\n"                            \
    "ldr r2, [r6, #" #at "]\n ldr r3, [r6, #" #at " + 4 * " #words "]\n"                          \
    "adds r0, r0, r2\n adds r1, r1, r3\n"                                                         \
    "str r0, [r6, #" #at "]\n str r1, [r6, #" #at " + 4 * " #words "]\n"
#define WIDEN_1(words) WIDEN(words, 0, r8)
#define WIDEN_2(words) WIDEN_1(words) WIDEN(words, 4, r9)
#define WIDEN_3(words) WIDEN_2(words) WIDEN(words, 8, r10)
#define WIDEN_4(words) WIDEN_3(words) WIDEN(words, 12, r11)

#define LOOK_UP(words)                                                                            \
    static EQ_ASSEMBLY void look_up_##words(EQ_UNUSED const chunk *of)                            \
    {                                                                                             \
        __asm__(".syntax unified\n push {r4-r7, lr}\n"                                            \
                "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n push {r4-r7}\n"            \
                "ldm r0, {r0-r5, r7}\n push {r0-r2}\n mov lr, r3\n mov ip, r4\n"                  \
                "1: movs r0, #0\n mov r8, r0\n mov r9, r0\n mov r10, r0\n mov r11, r0\n"          \
                "ldr r6, [sp]\n"                                                                  \
                "2: ldm r7!, {r4}\n" FIELD(words, 0, 5) FIELD(words, 5, 5) FIELD(words, 10, 6)    \
                FIELD(words, 16, 5) FIELD(words, 21, 5) FIELD(words, 26, 6)                       \
                "cmp r6, ip\n bne 2b\n"                                                           \
                "mov r6, lr\n ldr r4, [sp, #8]\n" WIDEN_##words(words)                            \
                "adds r6, #8 * " #words "\n mov lr, r6\n ldr r0, [sp, #4]\n cmp r6, r0\n"         \
                "beq 3f\n b 1b\n"                                                                 \
                "3: add sp, #12\n pop {r4-r7}\n"                                                  \
                "mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n pop {r4-r7, pc}");         \
    }

LOOK_UP(1)
LOOK_UP(2)
LOOK_UP(3)
LOOK_UP(4)

void eq_table_look_up(eq_look_ups *run, uint32_t words)
{
    static void (*const by_words[EQ_CHUNK_WORDS])(const chunk *) = {look_up_1, look_up_2, look_up_3,
                                                                    look_up_4};
    const uint32_t *tables[EQ_MAX_RUN_FIELDS], fields = run->qwords * EQ_QWORD_FIELDS;
    chunk next = {tables,          run->acc,        EQ_EVEN_BYTES, NULL,
                  tables + fields, 4 * run->planes, run->weights};
    for (uint32_t first = 0; first < words; first += EQ_CHUNK_WORDS) {
        const uint32_t count = eq_min(words - first, EQ_CHUNK_WORDS);
        for (uint32_t i = 0; i < fields; i++) {
            tables[i] = run->entries + first + run->fields[i];
        }
        next.acc = next.acc_end;
        next.acc_end += 2 * count * run->sums;
        if (run->is_first) {
            eq_clear_pairs(next.acc, next.acc_end);
        }
        EQ_CALL(by_words[count - 1])(&next);
    }
}

#endif
