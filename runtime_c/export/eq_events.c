#include "eq_events.h"

size_t eq_events_bytes(const eq_event_rule *rule)
{
    return rule->class_count * (sizeof(uint32_t) + rule->smoothing * sizeof(uint16_t));
}

void eq_events_reset(eq_events *events, const eq_event_rule *rule, uint32_t *memory)
{
    events->threshold = rule->threshold;
    events->quiet = rule->quiet;
    events->rule = rule;
    events->totals = memory;
    events->recent = (void *)(memory + rule->class_count);
    events->filled = events->next = events->quiet_left = events->rising.score = 0;
    events->first_waiting = events->waiting_count = 0;
    events->held = rule->class_count;
}

static int64_t fixed_value(const eq_event_rule *rule, const void *output, uint32_t label)
{
    return (rule->value_of(output, label) * rule->multiplier + rule->bias) >> 24;
}

/* 2^-power as a score, for a power with 16 bits below the point. A cubic takes the fraction. */
static uint32_t half_to_the(int64_t power)
{
    if (power >= 16 << 16) {
        return 0;
    }
    const uint32_t whole = (uint32_t)power >> 16, fraction = (uint32_t)power & 0xFFFF;
    uint32_t series = 15112 - (2569 * fraction >> 16);
    series = 45311 - (series * fraction >> 16);
    return (65536 - (series * fraction >> 16)) >> (whole + 1);
}

static uint32_t own_score(uint32_t kind, int64_t value)
{
    if (kind == EQ_SCORES_PLAIN) {
        return value < 0 ? 0 : value > 2 * EQ_CERTAIN ? (uint32_t)EQ_CERTAIN : (uint32_t)value / 2;
    }
    const int64_t top = value > 0 ? value : 0;
    const uint32_t power = half_to_the(top - value);
    return power * EQ_CERTAIN / (power + half_to_the(top));
}

static void write_scores(const eq_event_rule *rule, const void *output, uint16_t *scores)
{
    const uint32_t count = rule->class_count;
    if (rule->kind != EQ_SCORES_SOFTMAX) {
        for (uint32_t i = 0; i < count; i++) {
            scores[i] = (uint16_t)own_score(rule->kind, fixed_value(rule, output, i));
        }
        return;
    }
    int64_t top = INT64_MIN;
    for (uint32_t i = 0; i < count; i++) {
        const int64_t value = fixed_value(rule, output, i);
        top = value > top ? value : top;
    }
    uint32_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        total += scores[i] = (uint16_t)half_to_the(top - fixed_value(rule, output, i));
    }
    for (uint32_t i = 0; i < count; i++) {
        scores[i] = (uint16_t)((uint32_t)scores[i] * EQ_CERTAIN / total);
    }
}

/* Puts the decision's scores in the place of the oldest. The memory starts with any contents. */
static void smooth(eq_events *events, const void *output)
{
    const eq_event_rule *rule = events->rule;
    uint16_t *scores = events->recent + events->next * rule->class_count;
    for (uint32_t i = 0; i < rule->class_count; i++) {
        const uint32_t oldest = events->filled == rule->smoothing ? scores[i] : 0;
        events->totals[i] = events->filled ? events->totals[i] - oldest : 0;
    }
    write_scores(rule, output, scores);
    for (uint32_t i = 0; i < rule->class_count; i++) {
        events->totals[i] += scores[i];
    }
    events->filled += events->filled < rule->smoothing;
    events->next = events->next + 1 == rule->smoothing ? 0 : events->next + 1;
}

/* Assigning a struct might call memcpy(). */
static void copy_event(eq_event *to, const eq_event *from)
{
    to->row = from->row;
    to->label = from->label;
    to->score = from->score;
}

void eq_events_add(eq_events *events, const void *output, uint64_t row, uint32_t hop)
{
    const eq_event_rule *rule = events->rule;
    smooth(events, output);
    uint32_t best = 0, top = 0;
    for (uint32_t i = 0; i < rule->class_count; i++) {
        const uint32_t score = events->totals[i] / events->filled;
        if (score > top && !rule->is_background[i]) {
            best = i;
            top = score;
        }
    }
    if (events->rising.score && top <= events->rising.score) {
        const uint32_t last = (events->first_waiting + events->waiting_count++) % EQ_MOST_EVENTS;
        copy_event(&events->waiting[last], &events->rising);
        events->held = events->rising.label;
        events->rising.score = 0;
        events->quiet_left = events->quiet;
    } else if (events->quiet_left) {
        events->quiet_left--;
    } else if (top >= events->threshold && best != events->held) {
        events->rising.row = row - ((events->filled - 1) * hop + 1) / 2;
        events->rising.label = best;
        events->rising.score = top;
    }
    const uint32_t held = events->held;
    if (held < rule->class_count && events->totals[held] / events->filled < events->threshold) {
        events->held = rule->class_count;
    }
}

int eq_events_take(eq_events *events, eq_event *event)
{
    if (!events->waiting_count) {
        return 0;
    }
    copy_event(event, &events->waiting[events->first_waiting]);
    events->first_waiting = (events->first_waiting + 1) % EQ_MOST_EVENTS;
    events->waiting_count--;
    return 1;
}
