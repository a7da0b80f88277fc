/* Table kn2row: the inner loop in Thumb-2. conv_table_look_up.c is its portable form.
 *
 * Fields are taken in pairs, because UMAAL with a factor of one adds two words to a sum at once. On
 * a Cortex-M4 a load takes one cycle directly after another, so the loads come in bursts, and the
 * last burst fetches the next pair's tables.
 *
 * Tables lie plane by plane here. So a unit's three tables, and the words of a chunk, are all at
 * fixed distances from one "base". A "regular" qword is two whole units, and needs only two bases:
 * with four words, it is 56 cycles for 512 MACs. Those are unrolled, and a short run jumps into the
 * middle of them. The "loose" qwords before them take each field's table from a list. There is a
 * loop for each of one to five words, and three regular qwords of any fit the STM32F4's 1 KiB
 * instruction cache.
 *
 *   r0, r1, lr entries and bases   r2-r5 loaded words   r6 fields   r7 weights   r8-r11 sums   ip 1
 *   lr also runs along the list; but it is a fifth sum, and ip then takes the list
 *   [sp] the bases   #32 accumulators   #36 is_first   #40, #44 lr and r1 at the start of a sum
 *   #48 where that is   #52 the accumulators' end   #56 where to go on after the list, #60 with
 *   which base   #64 the list's end */
#include "conv_table.h"

#if EQ_BY_PLANE

typedef char the_assembly_knows_these[EQ_MAX_RUN_QWORDS == 4 && EQ_UNIT_ENTRIES == 128 ? 1 : -1];

/* An entry is a register and the bytes to its table. `next` is the loads for the next pair. */
#define GET(to, from, at) "ldr " #to ", [" #from ", #" #at "]\n"
#define LOAD(x, y, p, a, q, b, word) GET(x, p, a + 512 * word) GET(y, q, b + 512 * word)
#define ADD(sum, x, y)                                                                            \
    ".if .Llisted_by_ip\n add " #sum ", " #x "\n add " #sum ", " #y "\n"                         \
    ".else\n umaal " #sum ", " #x ", " #y ", ip\n .endif\n"
#define ONE(sum, word, next, ...) LOAD(r2, r3, __VA_ARGS__, word) next ADD(sum, r2, r3)
#define TWO(sum, other, word, next, ...)                                                          \
    LOAD(r4, r5, __VA_ARGS__, (word + 1)) ONE(sum, word, next, __VA_ARGS__) ADD(other, r4, r5)
#define SUM_1(next, ...) ONE(r8, 0, next, __VA_ARGS__)
#define SUM_2(next, ...) TWO(r8, r9, 0, next, __VA_ARGS__)
#define SUM_3(next, ...) SUM_2("", __VA_ARGS__) ONE(r10, 2, next, __VA_ARGS__)
#define SUM_4(next, ...) SUM_2("", __VA_ARGS__) TWO(r10, r11, 2, next, __VA_ARGS__)
#define SUM_5(next, ...) SUM_4("", __VA_ARGS__) ONE(lr, 4, next, __VA_ARGS__)

/* Where `next` leaves the entries' registers alone, three words are one burst. */
#define TIGHT_2 SUM_2
#define TIGHT_3(next, p, a, q, b) SUM_2(LOAD(p, q, p, a, q, b, 2) next, p, a, q, b) ADD(r10, p, q)
#define TIGHT_4 SUM_4

#define FIELDS_0 "ubfx r2, r6, #0, #5\n ubfx r3, r6, #5, #5\n"
#define FIELDS_1 "ubfx r2, r6, #10, #6\n ubfx r3, r6, #16, #5\n"
#define FIELDS_2 "ubfx r2, r6, #21, #5\n lsrs r3, r6, #26\n"
#define ENTRIES(p, base, q, other)                                                                \
    "add " #p ", " #base ", r2, lsl #2\n add " #q ", " #other ", r3, lsl #2\n"
/* A regular qword pairs its two 6-bit fields, which a mask turns into bytes of four times them. */
#define SIXES(p, base, q, other)                                                                  \
    "and r2, r6, #0xFC00FC00\n uxtab " #p ", " #base ", r2, ror #8\n"                             \
    "uxtab " #q ", " #other ", r2, ror #24\n"
#define LAST_FIVES "ubfx r2, r6, #16, #5\n ubfx r3, r6, #21, #5\n" ENTRIES(r0, r1, r1, r1)
#define NEXT_QWORD "ldr r6, [r7], #4\n"
#define TO_WIDEN GET(r0, sp, 32) GET(r1, sp, 36)

/* A regular pair's label is 1, the words, the qword and the pair. The qword starts with its first
 * base in lr, and its second pair also needs the other in r1. */
#define LABEL(words, qword, pair) "1" #words #qword #pair
#define REGULAR(words, qword, LAST, next)                                                         \
    LABEL(words, qword, 0) ":" FIELDS_0 ENTRIES(r0, lr, r1, lr)                                   \
    SUM_##words(GET(r1, sp, 8 * qword + 4), r0, 0, r1, 128)                                       \
    LABEL(words, qword, 1) ":" SIXES(r0, lr, lr, r1) TIGHT_##words("", r0, 256, lr, 256)          \
    LAST_FIVES LAST##_##words(next NEXT_QWORD, r0, 0, r1, 128)
#define REGULARS(words)                                                                           \
    REGULAR(words, 0, TIGHT, GET(lr, sp, 8)) REGULAR(words, 1, TIGHT, GET(lr, sp, 16))            \
    REGULAR(words, 2, TIGHT, GET(lr, sp, 24)) REGULAR(words, 3, SUM, TO_WIDEN)

/* With five words, r0 stands in for lr, and so the bases are loaded twice. */
#define REGULAR_5(qword, next)                                                                    \
    LABEL(5, qword, 0) ":" FIELDS_0 "add r1, r0, r3, lsl #2\n add r0, r0, r2, lsl #2\n"           \
    SUM_5(GET(r0, sp, 8 * qword) GET(r1, sp, 8 * qword + 4), r1, 128, r0, 0)                      \
    LABEL(5, qword, 1) ":" SIXES(r0, r0, r1, r1)                                                  \
    SUM_5(GET(r1, sp, 8 * qword + 4), r0, 256, r1, 256)                                           \
    LAST_FIVES SUM_5(next NEXT_QWORD, r0, 0, r1, 128)
#define REGULARS_5                                                                                \
    REGULAR_5(0, GET(r0, sp, 8)) REGULAR_5(1, GET(r0, sp, 16)) REGULAR_5(2, GET(r0, sp, 24))      \
    REGULAR_5(3, TO_WIDEN)

#define LOOSE_PAIR(words, pair, list, next)                                                       \
    "2" #words #pair ": ldr r1, [" #list ", #4]\n ldr r0, [" #list "], #8\n"                      \
    FIELDS_##pair ENTRIES(r0, r0, r1, r1) SUM_##words(next, r0, 0, r1, 0)
#define LOOSE(words, list)                                                                        \
    LOOSE_PAIR(words, 0, list, "") LOOSE_PAIR(words, 1, list, "")                                 \
    LOOSE_PAIR(words, 2, list, GET(r0, sp, 64) NEXT_QWORD) "cmp r0, " #list "\n bne 2" #words "0b\n"
#define RESUME(words, base)                                                                       \
    GET(base, sp, 60) GET(pc, sp, 56) "2" #words "3:" TO_WIDEN "b 3" #words "b\n"

/* After the last qword, r0 holds the accumulators. WIDEN adds to them, and FILL starts them. Both
 * move r0 on, leave r1 at 0, and leave the accumulators' end in lr. */
#define GET_END GET(lr, sp, 52)
#define ADD_TO(word, at, sum, turn)                                                               \
    "uxtab16 " #word ", " #word ", " #sum ", ror #" #turn "\n str " #word ", [r0, #" #at "]\n"
#define WIDEN_ONE(even, odd, a)                                                                   \
    GET(r2, r0, even) GET(r3, r0, odd) ADD_TO(r2, even, a, 0) ADD_TO(r3, odd, a, 8)
#define WIDEN_TWO(even, odd, a, b)                                                                \
    GET(r4, r0, even + 4) GET(r5, r0, odd + 4) WIDEN_ONE(even, odd, a)                            \
    ADD_TO(r4, even + 4, b, 0) ADD_TO(r5, odd + 4, b, 8)
#define WIDEN_1(words) GET_END WIDEN_ONE(0, 4, r8) "adds r0, #8\n"
#define WIDEN_2(words)                                                                            \
    GET_END GET(r2, r0, 0) GET(r3, r0, 4) GET(r4, r0, 4 * words) GET(r5, r0, 4 * words + 4)       \
    ADD_TO(r3, 4, r9, 0) ADD_TO(r4, 4 * words, r8, 8) ADD_TO(r5, 4 * words + 4, r9, 8)            \
    "uxtab16 r2, r2, r8\n str r2, [r0], #8 * " #words "\n"
#define WIDEN_3(words) WIDEN_ONE(8, 20, r10) WIDEN_2(words)
#define WIDEN_4(words) WIDEN_TWO(8, 8 + 4 * words, r10, r11) WIDEN_2(words)
#define WIDEN_5(words) WIDEN_ONE(16, 36, lr) WIDEN_4(words)

#define FILL(words, at, sum)                                                                      \
    "uxtb16 r2, " #sum "\n str r2, [r0, #" #at "]\n"                                              \
    "uxtb16 r2, " #sum ", ror #8\n str r2, [r0, #" #at " + 4 * " #words "]\n"
#define FILL_1(words) FILL(words, 0, r8) GET_END "movs r1, #0\n adds r0, #8 * " #words "\n"
#define FILL_2(words) FILL(words, 4, r9) FILL_1(words)
#define FILL_3(words) FILL(words, 8, r10) FILL_2(words)
#define FILL_4(words) FILL(words, 12, r11) FILL_3(words)
#define FILL_5(words) FILL(words, 16, lr) FILL_4(words)

/* A long multiplication clears two sums at once. */
#define ZERO_1 "mov r8, r1\n"
#define ZERO_2 "umull r8, r9, r1, r1\n"
#define ZERO_3 ZERO_2 "mov r10, r1\n"
#define ZERO_4 ZERO_2 "umull r10, r11, r1, r1\n"
#define ZERO_5 ZERO_4 "mov lr, r1\n"

/* Label 3 ends a sum, and label 4 starts one. */
#define END_SUM "str r0, [sp, #32]\n cmp r0, lr\n"
#define END(words, base)                                                                          \
    "3" #words ": cbnz r1, 6f\n" WIDEN_##words(words) END_SUM "beq 7f\n"                          \
    "4" #words ":" ZERO_##words GET(base, sp, 40) GET(r1, sp, 44) GET(pc, sp, 48)                 \
    "6:" FILL_##words(words) END_SUM "bne 4" #words "b\n 7: add sp, #68\n pop {r4-r11, pc}\n"

#define LOOP(words) REGULARS(words) END(words, lr) LOOSE(words, lr) RESUME(words, lr)
#define LOOP_1 LOOSE(1, lr) TO_WIDEN END(1, lr)
#define LOOP_5                                                                                    \
    REGULARS_5 END(5, r0)                                                                         \
    ".irp pair, 0, 1, 2\n 26\\pair: mov ip, r0\n b 25\\pair\\()f\n .endr\n"                       \
    ".set .Llisted_by_ip, 1\n" LOOSE(5, ip) ".set .Llisted_by_ip, 0\n mov ip, #1\n" RESUME(5, r0)

/* A loop's places are its start, its loose pairs, two pairs of each regular qword, and its end. */
#define PLACE(label) ".hword " label "f - 5b\n"
#define FIRST_PLACES(words, loose)                                                                \
    PLACE("4" #words) PLACE("2" #loose "0") PLACE("2" #loose "1") PLACE("2" #loose "2")
#define PAIRS(words, qword) PLACE(LABEL(words, qword, 0)) PLACE(LABEL(words, qword, 1))
#define PLACES(words, loose)                                                                      \
    FIRST_PLACES(words, loose) PAIRS(words, 0) PAIRS(words, 1) PAIRS(words, 2) PAIRS(words, 3)    \
    PLACE("2" #words "3")

enum { FIRST_LOOSE = 1, FIRST_REGULAR = 4, LOOP_PLACES = 13, QWORD_PLACES = 2 };

typedef struct {
    const uint32_t *bases, *weights;
    uintptr_t tables;
    uint32_t *acc;
    uint32_t is_first;
    uintptr_t first, second;
    uint32_t start; /* the number of a place, as is `resume` */
    uint32_t *acc_end;
    uint32_t resume;
    uintptr_t resume_base;
    const uintptr_t *list_end;
} chunk;

static EQ_ASSEMBLY void look_up(EQ_UNUSED const chunk *of, EQ_UNUSED uint32_t first_place)
{
    __asm__(".set .Llisted_by_ip, 0\n push {r4-r11, lr}\n adr lr, 5f\n add r1, lr, r1, lsl #1\n"
            "add ip, r0, #12\n ldm ip, {r2-r10}\n add lr, #1\n"
            "ldrh r6, [r1, r6, lsl #1]\n ldrh r8, [r1, r8, lsl #1]\n ldrh r1, [r1]\n"
            "add r6, lr\n add r8, lr\n add lr, r1\n push {r2-r10}\n"
            "ldm r0, {r0, r11, ip}\n ldm r0, {r0-r7}\n"
            ".irp base, r0, r1, r2, r3, r4, r5, r6, r7\n add \\base, ip\n .endr\n push {r0-r7}\n"
            "mov r7, r11\n mov ip, #1\n movs r1, #0\n" NEXT_QWORD "bx lr\n"
            ".balign 4\n 5:" PLACES(2, 2) PLACES(3, 3) PLACES(4, 4) PLACES(5, 6) FIRST_PLACES(1, 1)
            LOOP_1 LOOP(2) LOOP(3) LOOP(4) LOOP_5);
}

/* The bytes from the start of the live tables to a field's table. */
EQ_INLINE uint32_t place_of(uint32_t field, uint32_t planes)
{
    const uint32_t entry = field / planes, plane = field - entry * planes;
    return 4 * ((entry / EQ_UNIT_ENTRIES * planes + plane) * EQ_UNIT_ENTRIES +
                entry % EQ_UNIT_ENTRIES);
}

/* A regular qword can skip only its first pair, and those two fields may then be anything. */
EQ_COLD void eq_table_start_run(eq_look_ups *run, uint32_t words)
{
    const uint32_t planes = run->planes, apart = EQ_TABLE_ENTRIES * planes;
    const uint32_t skipped = 2 * run->idle_pairs, end = run->qwords * EQ_QWORD_FIELDS;
    uint32_t *base = run->bases + 2 * EQ_MAX_RUN_QWORDS, at = end;
    for (; at > (skipped > 2 ? EQ_QWORD_FIELDS : 0) && words > 1; at -= EQ_UNIT_TABLES) {
        const uint16_t *last = run->fields + at - 1;
        if (at - 2 >= skipped && (*last - apart != last[-1] || *last - 2 * apart != last[-2])) {
            break;
        }
        *--base = place_of(*last, planes) - 2 * 4 * EQ_TABLE_ENTRIES;
    }
    run->loose = eq_ceil_div(at, EQ_QWORD_FIELDS) * EQ_QWORD_FIELDS;
    for (uint32_t i = skipped; i < run->loose; i++) {
        run->places[i] = place_of(run->fields[i], planes);
    }
}

void eq_table_look_up(eq_look_ups *run, uint32_t words)
{
    const uint32_t loose = run->loose, skipped = 2 * run->idle_pairs;
    const uint32_t qword = EQ_MAX_RUN_QWORDS - run->qwords + loose / EQ_QWORD_FIELDS;
    const uint32_t *bases = run->bases + 2 * (qword % EQ_MAX_RUN_QWORDS);
    uintptr_t list[EQ_MAX_RUN_FIELDS];
    chunk next;
    next.bases = run->bases;
    next.weights = run->weights;
    next.tables = (uintptr_t)run->entries;
    next.acc_end = run->acc;
    next.is_first = run->is_first;
    next.resume = FIRST_REGULAR + QWORD_PLACES * qword;
    next.start = (loose ? FIRST_LOOSE : next.resume) + run->idle_pairs;
    next.list_end = list + loose;
    do {
        const uint32_t count = eq_chunk_words(words);
        for (uint32_t i = skipped; i < loose; i++) {
            list[i] = next.tables + run->places[i];
        }
        next.resume_base = next.tables + bases[0];
        next.first = loose ? (uintptr_t)(list + skipped) : next.resume_base;
        next.second = next.tables + bases[1];
        next.acc = next.acc_end;
        next.acc_end += 2 * count * run->sums;
        EQ_CALL(look_up)(&next, LOOP_PLACES * (count == 1 ? 4 : count - 2));
        next.tables += 4 * EQ_UNIT_ENTRIES * count;
        words -= count;
    } while (words);
}

#endif
