/* Table kn2row: the inner loop, in portable C. conv_table.h has the method. */
#include "conv_table.h"

#if !EQ_ARM_DSP && !EQ_ARM_THUMB && !EQ_VECTORS

/* `words` is a constant in each copy, so the sums live in registers. */
EQ_INLINE void look_up(const eq_look_ups *run, const uint32_t *const *tables, uint32_t words)
{
    const uint32_t *const *end = tables + run->qwords * EQ_QWORD_FIELDS;
    const uint32_t *weights = run->weights, entry_bytes = 4 * run->planes;
    const uint32_t keep = run->is_first ? 0 : 0xFFFFFFFFu;
    uint32_t *acc = run->acc;
    for (uint32_t left = run->sums; left--; acc += 2 * words) {
        uint32_t sums[EQ_CHUNK_WORDS] = {0, 0, 0, 0};
        const uint32_t *const *table = tables;
        do {
            uint32_t fields = *weights++;
            EQ_UNROLL
            for (uint32_t i = 0; i < EQ_QWORD_FIELDS; i++) {
                const uint32_t field = fields & ((1u << eq_field_bits(i)) - 1);
                const uint32_t *entry =
                    (const void *)((const char *)table[i] + field * entry_bytes);
                fields >>= eq_field_bits(i);
                EQ_UNROLL
                for (uint32_t j = 0; j < words; j++) {
                    sums[j] += entry[j];
                }
            }
        } while ((table += EQ_QWORD_FIELDS) != end);
        EQ_UNROLL
        for (uint32_t j = 0; j < words; j++) {
            acc[j] = (acc[j] & keep) + (sums[j] & EQ_EVEN_BYTES);
            acc[words + j] = (acc[words + j] & keep) + (sums[j] >> 8 & EQ_EVEN_BYTES);
        }
    }
}

EQ_NOINLINE void look_up_chunk(const eq_look_ups *run, uint32_t words)
{
    const uint32_t *tables[EQ_MAX_RUN_FIELDS];
    for (uint32_t i = 0; i < run->qwords * EQ_QWORD_FIELDS; i++) {
        tables[i] = run->entries + run->fields[i];
    }
    if (words == 4) {
        look_up(run, tables, 4);
    } else if (words == 3) {
        look_up(run, tables, 3);
    } else if (words == 2) {
        look_up(run, tables, 2);
    } else {
        look_up(run, tables, 1);
    }
}

void eq_table_look_up(eq_look_ups *run, uint32_t words)
{
    for (; words > EQ_CHUNK_WORDS; words -= EQ_CHUNK_WORDS) {
        look_up_chunk(run, EQ_CHUNK_WORDS);
        eq_next_chunk(run, EQ_CHUNK_WORDS);
    }
    look_up_chunk(run, words);
}

#endif
