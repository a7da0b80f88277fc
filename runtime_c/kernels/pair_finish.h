/* The finish of two pixels at once, so that each channel's record is loaded once for both.
 *
 * Its main case is the affine op, to bytes. Each record is first turned into a "scaling". The top
 * word of a 64-bit multiply-add, shifted right, is then the result rounded half upward. Every mode
 * that rounds to the nearest agrees with that, except at a tie, where the bits that were shifted
 * out are all zero down to the guard. So such a sum, which is rare, is given to the affine op
 * itself, as is every sum of a channel whose record does not fit a scaling. */
#ifndef EQ_PAIR_FINISH_H
#define EQ_PAIR_FINISH_H

#include "eq_finish.h"

enum { EQ_PAIR = 2 };

typedef struct {
    uint32_t bias[2]; /* with the rounding added, and the lowest result taken off */
    int32_t multiplier;
    uint32_t factor; /* the shift to the right; for the assembly, 2^32 over that power of two */
    /* A sum may be a tie if the bits shifted out, as a fraction of 2^32, are less than this. Its
     * two low bytes are the clamp: a result is min(the value + the first, 255) - the second. */
    uint32_t limits;
} eq_scaling;

typedef struct eq_pair_finish eq_pair_finish;

/* `sums` is [channel][pixel]. The two indices are those of the pixels' channel 0, and may be equal
 * if the sums are. */
typedef void eq_pair_method(const eq_pair_finish *pair, const int32_t *sums, uint32_t first,
                            uint32_t second);

struct eq_pair_finish {
    uint8_t *bytes;      /* the output, from `channel` on */
    const void *records; /* scalings or thresholds, likewise */
    uint32_t count;
    /* The levels of thresholds; or the "boost" of scalings, by which a sum is first shifted left so
     * that its gain can be large. */
    uint32_t setting;
    /* Gives a channel's two sums to the affine op. `before` is the bytes of the scalings before. */
    void (*settle)(const eq_pair_finish *pair, const int32_t *sums, uint8_t *first, uint8_t *second,
                   uint32_t before);
    uint32_t channel;
    const eq_finish *finish;
    const eq_view *out;
    eq_scaling *scalings;
    eq_pair_method *put;
    eq_pair_method *scale; /* what `put` calls first, where it hands bytes to a sink */
};

/* Sets `put` for `count` channels from `channel` on. The caller has set `finish`, `out` and room
 * for the scalings of an affine finish. Any sum can be shifted left by `headroom`. */
void eq_pair_prepare(eq_pair_finish *pair, uint32_t channel, uint32_t count, uint32_t headroom);

/* The methods for scalings; for those with no ties, no boost and the whole range of a byte; and for
 * 2^n - 1 thresholds. Only the assembly has the second. */
eq_pair_method eq_pair_scale, eq_pair_scale_plain, eq_pair_search;

/* Does what eq_codes_of() does, for each of the two pixels. */
void eq_pair_threshold(const int32_t *sums, const int32_t *records, uint32_t count,
                       uint32_t *codes);

#endif
