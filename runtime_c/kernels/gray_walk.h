/* Thumb-2 that stores the sums of all subsets of five words, at two cycles each.
 *
 * It takes them in Gray code order, where each is the one before plus or minus one word. r0 is the
 * table, r1 is added to every entry, and r2 to r6 are the words. It changes r1 and the flags. */
#ifndef EQ_GRAY_WALK_H
#define EQ_GRAY_WALK_H

#define EQ_WALK_TO(op, sign, bit, word)                                                           \
    #op " r1, r1, " #word "\n .set .Lat, .Lat " #sign " (4 << " #bit ")\n str r1, [r0, #.Lat]\n"
#define EQ_WALK_2(op, sign) EQ_WALK_TO(op, sign, 0, r2)
#define EQ_WALK_4(op, sign) EQ_WALK_2(adds, +) EQ_WALK_TO(op, sign, 1, r3) EQ_WALK_2(subs, -)
#define EQ_WALK_8(op, sign) EQ_WALK_4(adds, +) EQ_WALK_TO(op, sign, 2, r4) EQ_WALK_4(subs, -)
#define EQ_WALK_16(op, sign) EQ_WALK_8(adds, +) EQ_WALK_TO(op, sign, 3, r5) EQ_WALK_8(subs, -)
#define EQ_WALK_32                                                                                \
    ".set .Lat, 0\n str r1, [r0]\n" EQ_WALK_16(adds, +) EQ_WALK_TO(adds, +, 4, r6)               \
    EQ_WALK_16(subs, -)

#endif
