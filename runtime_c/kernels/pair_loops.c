/* The loops of the finish of two pixels. pair_finish.h has the method. */
#include "pair_finish.h"

#if EQ_ARM_DSP

typedef char the_assembly_knows_these[sizeof(eq_scaling) == 20 &&
                                              offsetof(eq_pair_finish, settle) == 16
                                          ? 1
                                          : -1];

#define METHOD(name)                                                                              \
    EQ_ASSEMBLY void name(EQ_UNUSED const eq_pair_finish *pair, EQ_UNUSED const int32_t *sums,    \
                          EQ_UNUSED uint32_t first, EQ_UNUSED uint32_t second)

/* This leaves the records in r0, the sums in r1, the pixels' bytes in r2 and r3, the count in r5,
 * the setting in lr, and the end of the sums in ip. */
#define START                                                                                     \
    "ldr r4, [r0]\n ldr r5, [r0, #8]\n ldr lr, [r0, #12]\n ldr r0, [r0, #4]\n"                    \
    "add r2, r4\n add r3, r4\n add ip, r1, r5, lsl #3\n"

/* The scaling loops take two channels in a pass, and an odd count starts at the second.
 *
 *   r4, r5 sums   r6-r9 their biases   r10 multiplier   r11 factor */
#define LOAD                                                                                      \
    "ldr r6, [r0], #20\n ldr r4, [r1], #8\n ldr r7, [r0, #-16]\n ldr r10, [r0, #-12]\n"           \
    "ldr r11, [r0, #-8]\n ldr r5, [r1, #-4]\n"
#define MULTIPLY "mov r8, r6\n mov r9, r7\n smlal r6, r7, r4, r10\n smlal r8, r9, r5, r10\n"
#define STORE "strb r7, [r2], #1\n strb r9, [r3], #1\n"
#define PLAIN                                                                                     \
    LOAD MULTIPLY "smmul r7, r7, r11\n smmul r9, r9, r11\n"                                    \
    "usat r7, #8, r7\n usat r9, #8, r9\n" STORE

/* A channel's two sums take 17 cycles. */
METHOD(eq_pair_scale_plain)
{
    __asm__("push {r4-r11, lr}\n" START "lsrs r5, #1\n bcs 2f\n"
            "1:" PLAIN "2:" PLAIN "cmp r1, ip\n bne 1b\n pop {r4-r11, pc}");
}

/* Here they take 26.
 *
 *   ip `limits`   [sp] the pair, and the end of the sums */
#define CLAMP(value)                                                                              \
    "usat " #value ", #8, " #value "\n uqadd8 " #value ", " #value ", ip\n"                       \
    "sub " #value ", " #value ", ip, lsr #8\n"
#define GENERAL                                                                                   \
    LOAD "ldr ip, [r0, #-4]\n lsl r4, r4, lr\n lsl r5, r5, lr\n" MULTIPLY                         \
    "smull r6, r7, r7, r11\n smull r8, r9, r9, r11\n cmp r6, ip\n blo 3f\n cmp r8, ip\n blo 3f\n" \
    CLAMP(r7) CLAMP(r9) STORE

METHOD(eq_pair_scale)
{
    __asm__("push {r0, r1, r3-r11, lr}\n" START "str ip, [sp, #4]\n lsrs r5, #1\n bcs 2f\n"
            "1:" GENERAL "2:" GENERAL "ldr r5, [sp, #4]\n cmp r1, r5\n bne 1b\n"
            "4: add sp, #12\n pop {r4-r11, pc}\n"
            "3: mov r4, r0\n mov r5, r1\n adds r6, r2, #1\n adds r7, r3, #1\n mov r8, lr\n"
            "ldr r0, [sp]\n ldr r9, [r0, #4]\n ldr ip, [r0, #16]\n sub r9, r4, r9\n subs r1, #8\n"
            "sub r9, r9, #20\n str r9, [sp, #-8]!\n blx ip\n add sp, #8\n"
            "mov r0, r4\n mov r1, r5\n mov r2, r6\n mov r3, r7\n mov lr, r8\n"
            "ldr r5, [sp, #4]\n subs r5, r1\n beq 4b\n lsrs r5, #4\n bcs 2b\n b 1b");
}

/* Each halving takes nine cycles for both sums. All eight are unrolled, and fewer levels jump into
 * the middle of them.
 *
 *   r4, r5 sums   r6, r7 thresholds   r8, r9 those passed   r10 the halving to start at
 *   r11 the bytes of a record */
#define HALVE                                                                                     \
    "ldr.w r6, [r8, #\\half * 4 - 4]\n ldr.w r7, [r9, #\\half * 4 - 4]\n"                         \
    "cmp r4, r6\n it ge\n addge.w r8, r8, #\\half * 4\n"                                          \
    "cmp r5, r7\n it ge\n addge.w r9, r9, #\\half * 4\n"

METHOD(eq_pair_search)
{
    __asm__("push {r4-r11, lr}\n" START "lsl r11, lr, #2\n clz lr, lr\n sub lr, lr, #24\n"
            "ldr r4, 4f\n adr.w r10, 2f\n mla r10, lr, r4, r10\n orr r10, r10, #1\n"
            "1: ldr r5, [r1, #4]\n ldr r4, [r1], #8\n mov r8, r0\n mov r9, r0\n bx r10\n"
            "2: .irp half, 128, 64, 32, 16, 8, 4, 2, 1\n" HALVE ".endr\n"
            "3: sub r7, r8, r0\n sub r9, r9, r0\n lsrs r7, #2\n lsr r9, r9, #2\n" STORE
            "add r0, r11\n cmp r1, ip\n bne 1b\n pop {r4-r11, pc}\n"
            ".balign 4\n 4: .word (3b - 2b) / 8");
}

/* A channel's two codes take 20 cycles. An odd count starts at the second of a pass.
 *
 *   r0 sums   r1 records   r2 their start   r3 codes   r4-r6 thresholds   r7, r8 sums
 *   ip, lr misses */
#define MISS(misses, sum, limit)                                                                  \
    "sub r9, " #sum ", " #limit "\n add " #misses ", " #misses ", r9, lsr #31\n"
#define PIXEL(misses, sum)                                                                        \
    "lsl " #misses ", " #misses ", #2\n" MISS(misses, sum, r4) MISS(misses, sum, r5)              \
    MISS(misses, sum, r6)
#define CHANNEL                                                                                   \
    "ldr r4, [r1, #-12]!\n ldr r7, [r0, #-8]!\n ldr r5, [r1, #4]\n ldr r8, [r0, #4]\n"            \
    "ldr r6, [r1, #8]\n" PIXEL(ip, r7) PIXEL(lr, r8)

EQ_ASSEMBLY void eq_pair_threshold(EQ_UNUSED const int32_t *sums, EQ_UNUSED const int32_t *records,
                                   EQ_UNUSED uint32_t count, EQ_UNUSED uint32_t *codes)
{
    __asm__("push {r4-r9, lr}\n add r0, r0, r2, lsl #3\n add r4, r2, r2, lsl #1\n lsrs r2, #1\n"
            "mov r2, r1\n add r1, r1, r4, lsl #2\n bcs 2f\n"
            "1:" CHANNEL "2:" CHANNEL "cmp r1, r2\n bne 1b\n"
            "mvn r4, ip\n mvn r5, lr\n str r4, [r3]\n str r5, [r3, #4]\n pop {r4-r9, pc}");
}

#else

EQ_INLINE bool scale(const eq_scaling *scaling, uint32_t sum, uint8_t *byte)
{
    const uint64_t bias = (uint64_t)scaling->bias[1] << 32 | scaling->bias[0];
    const uint64_t product = (uint64_t)((int64_t)scaling->multiplier * (int32_t)sum);
    const uint32_t top = (uint32_t)((bias + product) >> 32);
    const int32_t value = (int32_t)top >> scaling->factor;
    const uint32_t limits = scaling->limits, raised = (uint32_t)value + (uint8_t)limits;
    *byte = (uint8_t)((value < 0 ? limits : eq_min(raised, 255)) - (limits >> 8));
    return top << 1 << (31 - scaling->factor) >= limits;
}

void eq_pair_scale(const eq_pair_finish *pair, const int32_t *sums, uint32_t first, uint32_t second)
{
    uint8_t *a = pair->bytes + first, *b = pair->bytes + second;
    const eq_scaling *scaling = pair->records, *end = scaling + pair->count;
    for (; scaling != end; scaling++, sums += EQ_PAIR, a++, b++) {
        if (!scale(scaling, (uint32_t)sums[0] << pair->setting, a) ||
            !scale(scaling, (uint32_t)sums[1] << pair->setting, b)) {
            pair->settle(pair, sums, a, b, (pair->count - (uint32_t)(end - scaling)) * sizeof *end);
        }
    }
}

void eq_pair_search(const eq_pair_finish *pair, const int32_t *sums, uint32_t first,
                    uint32_t second)
{
    const int32_t *record = pair->records;
    const uint32_t levels = pair->setting;
    for (uint32_t c = 0; c < pair->count; c++, sums += EQ_PAIR, record += levels) {
        const int32_t *a = record, *b = record;
        for (uint32_t half = (levels + 1) / 2; half; half /= 2) {
            a += sums[0] >= a[half - 1] ? half : 0;
            b += sums[1] >= b[half - 1] ? half : 0;
        }
        pair->bytes[first + c] = (uint8_t)(a - record);
        pair->bytes[second + c] = (uint8_t)(b - record);
    }
}

void eq_pair_threshold(const int32_t *sums, const int32_t *records, uint32_t count, uint32_t *codes)
{
    codes[0] = eq_codes_of(sums, EQ_PAIR, records, count);
    codes[1] = eq_codes_of(sums + 1, EQ_PAIR, records, count);
}

#endif
