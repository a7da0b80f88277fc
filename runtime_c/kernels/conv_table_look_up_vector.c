/* Table kn2row: the inner loop for Helium, NEON and AVX2. conv_table_look_up.c is its portable
 * form.
 *
 * A chunk is one vector. Finding an entry takes three instructions and adding a chunk takes two, so
 * up to four chunks share each look-up. A last chunk of fewer words is loaded whole: what lies
 * behind an entry is more tables, or the accumulators, and is never stored. */
#include "conv_table.h"
#include "vector.h"

#if EQ_VECTORS

enum { MOST_CHUNKS = 4 };

#if EQ_SHUFFLES

/* Adds one run's entries to the sums of each chunk. */
EQ_INLINE void sum_run(eq_vector *sums, uint32_t chunks, const uint32_t *weights,
                       const uint32_t *const *table, const uint32_t *const *end, uint32_t entry_bytes)
{
    do {
        uint32_t fields = *weights++;
        EQ_EACH(i, EQ_QWORD_FIELDS) {
            const uint32_t field = fields & ((1u << eq_field_bits(i)) - 1);
            const uint32_t *entry = (const void *)((const char *)table[i] + field * entry_bytes);
            fields >>= eq_field_bits(i);
            EQ_EACH(k, chunks) { sums[k] += eq_load(entry + k * EQ_CHUNK_WORDS); }
        }
    } while ((table += EQ_QWORD_FIELDS) != end);
}

EQ_INLINE void widen_whole(uint32_t *acc, eq_vector sums, bool is_first)
{
    const eq_vector even = sums & EQ_EVEN_BYTES, odd = sums >> 8 & EQ_EVEN_BYTES;
    eq_store(acc, is_first ? even : even + eq_load(acc));
    eq_store(acc + EQ_CHUNK_WORDS, is_first ? odd : odd + eq_load(acc + EQ_CHUNK_WORDS));
}

#else

/* The same for Helium, where GCC spends an instruction on the address of every vector. Loads and
 * adds take turns, because the core can overlap those. */
#define ADD(k, entry) \
    "vldrw.32 %q[got], [%[" #entry "], #16 * " #k "]\n vadd.i32 %q[s" #k "], %q[s" #k "], %q[got]\n"
#define ADD_1(entry) ADD(0, entry)
#define ADD_2(entry) ADD_1(entry) ADD(1, entry)
#define ADD_3(entry) ADD_2(entry) ADD(2, entry)
#define ADD_4(entry) ADD_3(entry) ADD(3, entry)
#define FIND(entry, bits) \
    "ubfx %[field], %[fields], " bits "\n mla %[" #entry "], %[field], %[bytes], %[" #entry "]\n"
#define PAIR(chunks, first, second)                                                               \
    "ldrd %[a], %[b], [%[table]], #8\n" FIND(a, first) FIND(b, second) ADD_##chunks(a) ADD_##chunks(b)
#define SUMS_1 [s0] "+w"(sums[0])
#define SUMS_2 SUMS_1, [s1] "+w"(sums[1])
#define SUMS_3 SUMS_2, [s2] "+w"(sums[2])
#define SUMS_4 SUMS_3, [s3] "+w"(sums[3])
#define SUM_RUN(chunks)                                                                           \
    __asm__("1: ldr %[fields], [%[weights]], #4\n" PAIR(chunks, "#0, #5", "#5, #5")               \
            PAIR(chunks, "#10, #6", "#16, #5") PAIR(chunks, "#21, #5", "#26, #6")                 \
            "cmp %[table], %[end]\n bne 1b"                                                       \
            : SUMS_##chunks, [weights] "+&r"(weights), [table] "+&r"(table), [got] "=&w"(got),    \
              [fields] "=&r"(fields), [field] "=&r"(field), [a] "=&r"(a), [b] "=&r"(b)            \
            : [end] "r"(end), [bytes] "r"(entry_bytes)                                            \
            : "cc", "memory")

EQ_INLINE void sum_run(eq_vector *sums, uint32_t chunks, const uint32_t *weights,
                       const uint32_t *const *table, const uint32_t *const *end, uint32_t entry_bytes)
{
    eq_vector got;
    uint32_t fields, field, a, b;
    if (chunks == 4) {
        SUM_RUN(4);
    } else if (chunks == 3) {
        SUM_RUN(3);
    } else if (chunks == 2) {
        SUM_RUN(2);
    } else {
        SUM_RUN(1);
    }
}

#define ACCUMULATE(half, at) \
    "vldrw.32 %q[old], [%[acc], #" #at "]\n vadd.i32 %q[" #half "], %q[" #half "], %q[old]\n"
#define WIDEN(add_even, add_odd)                                                                  \
    __asm__ volatile("vmovlb.u8 %q[even], %q[sums]\n" add_even "vstrw.32 %q[even], [%[acc]]\n"    \
                     "vmovlt.u8 %q[sums], %q[sums]\n" add_odd "vstrw.32 %q[sums], [%[acc], #16]"  \
                     : [sums] "+w"(sums), [even] "=&w"(even), [old] "=&w"(old)                    \
                     : [acc] "r"(acc)                                                             \
                     : "memory")

EQ_INLINE void widen_whole(uint32_t *acc, eq_vector sums, bool is_first)
{
    eq_vector even, old;
    if (is_first) {
        WIDEN("", "");
    } else {
        WIDEN(ACCUMULATE(even, 0), ACCUMULATE(sums, 16));
    }
}

#endif

EQ_INLINE void widen(uint32_t *acc, eq_vector sums, uint32_t words, bool is_first)
{
    if (words == EQ_CHUNK_WORDS) {
        widen_whole(acc, sums, is_first);
        return;
    }
    const eq_vector even = sums & EQ_EVEN_BYTES, odd = sums >> 8 & EQ_EVEN_BYTES;
    EQ_EACH(j, EQ_CHUNK_WORDS - 1) {
        if (j < words) {
            acc[j] = (is_first ? 0 : acc[j]) + even[j];
            acc[words + j] = (is_first ? 0 : acc[words + j]) + odd[j];
        }
    }
}

/* `chunks` is a constant in each copy, so the sums live in registers. The last has `rest` words. */
EQ_INLINE void look_up(const eq_look_ups *run, const uint32_t *const *tables, uint32_t chunks,
                       uint32_t rest)
{
    const eq_vector zero = {0, 0, 0, 0};
    const uint32_t *weights = run->weights, qwords = run->qwords, entry_bytes = 4 * run->planes;
    const uint32_t *const *end = tables + qwords * EQ_QWORD_FIELDS;
    const uint32_t chunk_words = 2 * EQ_CHUNK_WORDS * run->sums;
    const bool is_first = run->is_first;
    uint32_t *acc = run->acc, *last = acc + (chunks - 1) * chunk_words;
    for (uint32_t left = run->sums; left--; acc += 2 * EQ_CHUNK_WORDS, last += 2 * rest) {
        eq_vector sums[MOST_CHUNKS];
        EQ_EACH(k, chunks) { sums[k] = zero; }
        sum_run(sums, chunks, weights, tables, end, entry_bytes);
        weights += qwords;
        EQ_EACH(k, chunks - 1) { widen(acc + k * chunk_words, sums[k], EQ_CHUNK_WORDS, is_first); }
        widen(last, sums[chunks - 1], rest, is_first);
    }
}

EQ_NOINLINE void look_up_chunks(const eq_look_ups *run, uint32_t words)
{
    const uint32_t chunks = eq_ceil_div(words, EQ_CHUNK_WORDS);
    const uint32_t rest = words - (chunks - 1) * EQ_CHUNK_WORDS, *tables[EQ_MAX_RUN_FIELDS];
    for (uint32_t i = 0; i < run->qwords * EQ_QWORD_FIELDS; i++) {
        tables[i] = run->entries + run->fields[i];
    }
    if (chunks == 4) {
        look_up(run, tables, 4, rest);
    } else if (chunks == 3) {
        look_up(run, tables, 3, rest);
    } else if (chunks == 2) {
        look_up(run, tables, 2, rest);
    } else {
        look_up(run, tables, 1, rest);
    }
}

void eq_table_look_up(eq_look_ups *run, uint32_t words)
{
    for (; words > MOST_CHUNKS * EQ_CHUNK_WORDS; words -= MOST_CHUNKS * EQ_CHUNK_WORDS) {
        look_up_chunks(run, MOST_CHUNKS * EQ_CHUNK_WORDS);
        eq_next_chunk(run, MOST_CHUNKS * EQ_CHUNK_WORDS);
    }
    look_up_chunks(run, words);
}

#endif
