/* A detector's objects: the peaks of its heat, less those that a stronger one overlaps. */
#include "eq_map.h"

#define SAME_OBJECT 0.5f

/* Of equal neighbours, the first is the peak. */
static bool is_peak(const eq_map *map, eq_decoder *decoder, uint32_t y, uint32_t x,
                    uint32_t channel, float heat)
{
    for (uint32_t row = y ? y - 1 : 0; row <= y + 1 && row < map->height; row++) {
        for (uint32_t column = x ? x - 1 : 0; column <= x + 1 && column < map->width; column++) {
            const bool is_earlier = row < y || (row == y && column < x);
            const float other = eq_map_at(map, decoder, row, column, channel);
            if (other > heat || (is_earlier && other == heat)) {
                return false;
            }
        }
    }
    return true;
}

/* Sets the corners, as shares of the picture's sides. */
static void place(eq_box *box, const eq_map *map, eq_decoder *decoder, uint32_t y, uint32_t x,
                  uint32_t after)
{
    float shape[4];
    for (uint32_t i = 0; i < 4; i++) {
        shape[i] = i < after ? eq_map_at(map, decoder, y, x, map->channels - after + i) : 0;
    }
    const float across = (float)x + 0.5f + shape[0], down = (float)y + 0.5f + shape[1];
    const float half_width = shape[2] > 0 ? shape[2] * shape[2] / 2 : 0;
    const float half_height = shape[3] > 0 ? shape[3] * shape[3] / 2 : 0;
    box->left = eq_real_clamp((across - half_width) / (float)map->width, 0, 1);
    box->right = eq_real_clamp((across + half_width) / (float)map->width, 0, 1);
    box->top = eq_real_clamp((down - half_height) / (float)map->height, 0, 1);
    box->bottom = eq_real_clamp((down + half_height) / (float)map->height, 0, 1);
}

/* Copies field by field, as a struct's assignment may call memcpy. */
static void move(eq_box *to, const eq_box *from)
{
    to->left = from->left;
    to->top = from->top;
    to->right = from->right;
    to->bottom = from->bottom;
    to->score = from->score;
    to->number = from->number;
}

static float shared_length(float low, float high, float other_low, float other_high)
{
    const float length = (high < other_high ? high : other_high) - (low > other_low ? low : other_low);
    return length > 0 ? length : 0;
}

static bool are_one_object(const eq_box *a, const eq_box *b)
{
    if (a->number != b->number) {
        return false;
    }
    const float shared = shared_length(a->left, a->right, b->left, b->right) *
                         shared_length(a->top, a->bottom, b->top, b->bottom);
    const float areas =
        (a->right - a->left) * (a->bottom - a->top) + (b->right - b->left) * (b->bottom - b->top);
    return shared > 0 && shared / (areas - shared) > SAME_OBJECT;
}

/* Keeps the highest peaks in order, with their heat as the score. */
static int find_peaks(const eq_map *map, uint32_t before, uint32_t after, eq_decoder *decoder,
                      float least, eq_box *boxes, int capacity)
{
    int count = 0;
    for (uint32_t y = 0; y < map->height; y++) {
        for (uint32_t x = 0; x < map->width; x++) {
            for (uint32_t channel = before; channel < map->channels - after; channel++) {
                const float heat = eq_map_at(map, decoder, y, x, channel);
                const bool has_room = count < capacity || heat > boxes[count - 1].score;
                if (!(heat >= least && has_room && is_peak(map, decoder, y, x, channel, heat))) {
                    continue;
                }
                count += count < capacity;
                int at = count - 1;
                for (; at > 0 && boxes[at - 1].score < heat; at--) {
                    move(&boxes[at], &boxes[at - 1]);
                }
                boxes[at].score = heat;
                boxes[at].number = (int)(channel - before);
                place(&boxes[at], map, decoder, y, x, after);
            }
        }
    }
    return count;
}

int eq_map_boxes(const eq_map *map, uint32_t before, uint32_t after, const void *output,
                 float least_score, float width, float height, eq_box *boxes, int capacity)
{
    if (capacity <= 0) {
        return 0;
    }
    eq_decoder decoder;
    eq_decoder_start(&decoder, output);
    const float share = eq_real_clamp(least_score, 1e-7f, 1 - 1e-7f);
    const float least = map->is_probability ? least_score : eq_real_log(share / (1 - share));
    const int peaks = find_peaks(map, before, after, &decoder, least, boxes, capacity);

    int count = 0;
    for (int i = 0; i < peaks; i++) {
        int kept = 0;
        while (kept < count && !are_one_object(&boxes[kept], &boxes[i])) {
            kept++;
        }
        if (kept == count) {
            move(&boxes[count++], &boxes[i]);
        }
    }
    for (eq_box *box = boxes; box != boxes + count; box++) {
        box->left *= width;
        box->right *= width;
        box->top *= height;
        box->bottom *= height;
        box->score = map->is_probability ? box->score : eq_real_sigmoid(box->score);
    }
    return count;
}
