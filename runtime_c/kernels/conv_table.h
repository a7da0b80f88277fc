/* Table kn2row: convolution of 2-bit codes with 1-bit weights, by look-up.
 *
 * The output is cut into tiles, `strip` pixels wide and a band of rows high. A word is four byte
 * lanes, and each lane works on a tile of its own. So a map of any shape fills the lanes, and
 * moving a window by a pixel is moving by a word. A "plane" is the four lanes' pixels at one place
 * of an input row; padding, stride and dilation only decide which planes there are.
 *
 * A "unit" of 16 channels has three tables, of 5, 5 and 6 channels. A table has an entry for each
 * subset of its channels, and an entry has that subset's sum for every plane, side by side. A field
 * of 5 or 6 weight bits selects an entry, so four loads and adds do about 85 MACs. The tables of a
 * row serve every tap and every output channel: that is kn2row.
 *
 * A qword of weights has six fields. A "run" of such qwords is summed in byte lanes, and then
 * added to a ring of accumulator rows, in 16-bit lanes. The planner lists the runs.
 *
 * The sums cover the +1 weights only. With P that sum and A the sum of the whole window, the dot
 * product is 2P - A. A last row of weights is the complement of the first, so those two add up to
 * A. 2-bit weights are two rows each: 2P + Q + lowest weight x A.
 *
 * Two bounds hold, both proved by the planner from the weights: no run sums to more than 255 in a
 * byte lane, and a channel's dot products span at most 32,767. */
#ifndef EQ_CONV_TABLE_H
#define EQ_CONV_TABLE_H

#include "eq_finish.h"
#include "eq_kernel.h"

enum {
    EQ_LANES = 4,
    EQ_CHUNK_WORDS = 4, /* words of a strip that are summed in registers together */
    EQ_QWORD_FIELDS = 6,
    EQ_UNIT_TABLES = 3,
    EQ_TABLE_CHANNELS = 5, /* the last table has one more */
    EQ_TABLE_ENTRIES = 32
};

/* The Thumb-2 form keeps a unit's tables plane by plane, and the others entry by entry. */
#define EQ_BY_PLANE (EQ_ARM_DSP && !EQ_VECTORS)

/* The words from one entry of a plane to the next, and from one plane of an entry to the next. */
EQ_INLINE uint32_t eq_entry_pitch(uint32_t planes) { return EQ_BY_PLANE ? 1 : planes; }
enum { EQ_PLANE_PITCH = EQ_BY_PLANE ? EQ_UNIT_ENTRIES : 1 };

/* The bits of field `number` of a run, and the channels of table `number` of a unit. */
EQ_INLINE uint32_t eq_field_bits(uint32_t number)
{
    return EQ_TABLE_CHANNELS + (number % EQ_UNIT_TABLES == EQ_UNIT_TABLES - 1);
}

/* An accumulator row is cut into chunks. This is the next one's size, with `left` words to go. The
 * Thumb-2 loop can also sum five words, which spares it a slow rest of one or two. */
EQ_INLINE uint32_t eq_chunk_words(uint32_t left)
{
    const uint32_t rest = left % EQ_CHUNK_WORDS, wider = EQ_CHUNK_WORDS + 1;
    const bool takes_five = EQ_BY_PLANE && rest && left >= rest * wider;
    return takes_five ? wider : eq_min(left, EQ_CHUNK_WORDS);
}

/* The four tiles at hand. Heights and widths are as the kernel walks the map. */
typedef struct {
    const eq_conv_table_params *params;
    const eq_view *in, *out;
    const uint32_t *columns; /* each plane's input column */
    const uint32_t *weights;
    const int8_t *lowest; /* each channel's lowest 2-bit weight */
    uint32_t in_height, in_width;
    uint32_t down, across;  /* the input's elements from row to row, and from column to column */
    uint32_t height, width; /* the sides of the map of sums */
    uint32_t words;         /* the strip, or the width if that is less */
    uint32_t sums;          /* a pixel's sums: one for each row of weights */
    uint32_t y[EQ_LANES], x[EQ_LANES]; /* each tile's corner; that of an idle lane is off the map */
    uint32_t top[EQ_LANES], left[EQ_LANES]; /* its first window's corner, which may wrap around */
} eq_tiles;

/* For each of one or more units, puts lane l's qword of each plane into entry l of its tables.
 * `row` counts input rows from the top of the tiles' first window. */
void eq_table_read(const eq_tiles *tiles, uint32_t row, uint32_t unit, uint32_t units,
                   uint32_t *tables);

/* Turns those qwords, in place, into the unit's first 1 to 3 tables. */
void eq_table_build(uint32_t *entries, uint32_t planes, uint32_t tables);

/* One run, for one kernel row. */
typedef struct {
    const uint32_t *entries; /* the live tables */
    const uint16_t *fields;
    uint32_t qwords;
    uint32_t planes;
    const uint32_t *weights; /* [sum][qword]; the qword after them may be read too */
    uint32_t *acc;           /* [chunk][sum][lanes 0 and 2, then lanes 1 and 3][word] */
    uint32_t sums;
    uint32_t is_first; /* 1 if the accumulators hold nothing yet */
    uint32_t idle_pairs;
#if EQ_BY_PLANE
    uint32_t bases[2 * EQ_MAX_RUN_QWORDS]; /* in bytes; the last two are the last qword's */
    uint32_t loose;                        /* the fields that have `places` instead */
    uint32_t places[EQ_MAX_RUN_FIELDS];
#endif
} eq_look_ups;

/* In the Thumb-2 form, this follows any change of `fields`, `qwords` or `idle_pairs`. */
void eq_table_start_run(eq_look_ups *run, uint32_t words);

/* For each sum, adds the first `words` words of the entries that its weights select to its
 * accumulators. It may change `entries` and `acc`. */
void eq_table_look_up(eq_look_ups *run, uint32_t words);

EQ_INLINE void eq_clear_pairs(uint32_t *acc, const uint32_t *end)
{
    for (; acc != end; acc += 2) {
        acc[0] = acc[1] = 0;
    }
}

EQ_INLINE void eq_next_chunk(eq_look_ups *run, uint32_t words)
{
    run->entries += words;
    run->acc += 2 * words * run->sums;
}

/* The complete accumulators of one word of the strips. */
typedef struct {
    const uint32_t *acc; /* the sums of lanes 0 and 2; those of lanes 1 and 3 come `words` later */
    uint32_t words;      /* the size of its chunk */
    uint32_t all[2];     /* A, for each of the two */
    bool is_narrow;      /* whether no sums can span 2^14 */
} eq_word_sums;

/* The codes of the first `count` channels, for each lane. */
void eq_table_threshold(const eq_word_sums *word, const uint32_t *records, uint32_t count,
                        uint32_t codes[EQ_LANES][EQ_BATCH_QWORDS]);

#define EQ_NO_PIXEL 0xFFFFFFFFu

/* Thresholds and stores a whole chunk in vectors. `pixels` is [word][lane], and says where each
 * goes in the output. */
void eq_table_finish_chunk(const eq_tiles *tiles, const uint32_t *acc, const uint32_t *pixels);

/* Turns a complete accumulator row into row `row` of the tiles. */
void eq_table_finish(const eq_tiles *tiles, uint32_t row, const uint32_t *acc);

/* Channel c of a plane that eq_table_read() left, in four byte lanes, is
 * eq_channel_lanes(quads, c). */
EQ_INLINE void eq_quads_of(const uint32_t *plane, uint32_t planes, uint32_t *quads)
{
    const uint32_t a = plane[0], b = plane[planes], c = plane[2 * planes], d = plane[3 * planes];
    const uint32_t even[2] = {(a & 0xFFFF) | c << 16, a >> 16 | (c & 0xFFFF0000u)};
    const uint32_t odd[2] = {(b & 0xFFFF) | d << 16, b >> 16 | (d & 0xFFFF0000u)};
    EQ_UNROLL
    for (uint32_t half = 0; half < 2; half++) {
        const uint32_t swapped = (even[half] >> 8 ^ odd[half]) & EQ_EVEN_BYTES;
        quads[2 * half] = even[half] ^ swapped << 8;
        quads[2 * half + 1] = odd[half] ^ swapped;
    }
}

EQ_INLINE uint32_t eq_channel_lanes(const uint32_t *quads, uint32_t channel)
{
    return quads[channel / 4] >> channel % 4 * 2 & 3 * EQ_EACH_BYTE;
}

#endif
