/* Table kn2row: building tables, in Thumb-2. conv_table_build.c is its portable form.
 *
 * A walk stores 32 entries of two planes in Gray code order, where each is the one before plus or
 * minus one channel: five cycles for two words. The table of six channels takes two walks. */
#include "conv_table.h"

#if EQ_ARM_DSP && !EQ_VECTORS

typedef struct {
    uint32_t base[2];
    uint32_t channels[EQ_TABLE_CHANNELS][2];
} walk;

/*   r0 entry   r1 bytes of an entry   r2, r3 sums   r4-ip, lr channels   [sp] next walk, end */
#define STORE "str r2, [r0]\n str r3, [r0, #4]\n"
#define MOVE(op, bit, a, b)                                                                       \
    #op " r0, r0, r1, lsl #" #bit "\n" #op " r2, " #a "\n" #op " r3, " #b "\n" STORE
#define WALK_1(op) MOVE(op, 0, r4, r5)
#define WALK_2(op) WALK_1(add) MOVE(op, 1, r6, r7) WALK_1(sub)
#define WALK_3(op) WALK_2(add) MOVE(op, 2, r8, r9) WALK_2(sub)
#define WALK_4(op) WALK_3(add) MOVE(op, 3, r10, r11) WALK_3(sub)
#define WALK_5(op) WALK_4(add) MOVE(op, 4, ip, lr) WALK_4(sub)

static EQ_ASSEMBLY void take_walks(EQ_UNUSED uint32_t *entry, EQ_UNUSED uint32_t entry_bytes,
                                   EQ_UNUSED const walk *first, EQ_UNUSED const walk *end)
{
    __asm__("push {r2-r11, lr}\n"
            "1: adds r3, r2, #48\n str r3, [sp]\n ldm r2, {r2-r12, lr}\n" STORE WALK_5(add)
            "add r0, r0, r1, lsl #4\n ldr r2, [sp]\n ldr r3, [sp, #4]\n cmp r2, r3\n bne 1b\n"
            "add sp, #8\n pop {r4-r11, pc}");
}

void eq_table_build(uint32_t *entries, uint32_t planes, uint32_t tables)
{
    walk walks[EQ_UNIT_TABLES + 1];
    const walk *end = walks + tables + (tables == EQ_UNIT_TABLES);
    EQ_UNROLL
    for (uint32_t i = 0; i < 2 * EQ_UNIT_TABLES; i++) {
        walks[i / 2].base[i % 2] = 0;
    }
    for (uint32_t *pair = entries; pair != entries + planes; pair += 2) {
        for (uint32_t side = 0; side < 2; side++) {
            uint32_t quads[4];
            eq_quads_of(pair + side, planes, quads);
            EQ_UNROLL
            for (uint32_t i = 0; i < EQ_TABLE_CHANNELS; i++) {
                walks[0].channels[i][side] = eq_channel_lanes(quads, i);
                walks[1].channels[i][side] = eq_channel_lanes(quads, EQ_TABLE_CHANNELS + i);
                walks[2].channels[i][side] = walks[3].channels[i][side] =
                    eq_channel_lanes(quads, 2 * EQ_TABLE_CHANNELS + i);
            }
            walks[3].base[side] = eq_channel_lanes(quads, 3 * EQ_TABLE_CHANNELS);
        }
        EQ_CALL(take_walks)(pair, 4 * planes, walks, end);
    }
}

#endif
