/* A segmenter's mask: the top class of each pixel, from scores that are interpolated bilinearly. */
#include "eq_map.h"

enum { MIXED = -1 };

/* The two cells that a pixel's middle lies between, and its share of the way. */
typedef struct {
    uint32_t first, second;
    float share;
} between;

static void locate(between *found, uint32_t pixel, uint32_t pixels, uint32_t cells)
{
    const uint32_t middle = (2 * pixel + 1) * cells, last = 2 * pixels * (cells - 1);
    uint32_t place = middle > pixels ? middle - pixels : 0;
    place = place < last ? place : last;
    found->first = place / (2 * pixels);
    found->second = found->first + (found->first + 1 < cells);
    found->share = (float)(place % (2 * pixels)) / (float)(2 * pixels);
}

static float along_row(const eq_map *map, eq_decoder *decoder, uint32_t y, const between *across,
                       uint32_t channel)
{
    const float left = eq_map_at(map, decoder, y, across->first, channel);
    if (across->share == 0) {
        return left;
    }
    return left + (eq_map_at(map, decoder, y, across->second, channel) - left) * across->share;
}

/* A map of one channel tells the second of two classes from the first. */
static int top_class(const eq_map *map, eq_decoder *decoder, const between *down,
                     const between *across)
{
    int top = 0;
    float best = map->is_probability ? 0.5f : 0;
    for (uint32_t channel = 0; channel < map->channels; channel++) {
        float score = along_row(map, decoder, down->first, across, channel);
        if (down->share != 0) {
            score += (along_row(map, decoder, down->second, across, channel) - score) * down->share;
        }
        if (score > best || (channel == 0 && map->channels > 1)) {
            top = map->channels > 1 ? (int)channel : 1;
            best = score;
        }
    }
    return top;
}

/* The class of all four cells around a pixel, which is then that of every pixel between them. */
static int common_class(const eq_map *map, eq_decoder *decoder, const between *down,
                        const between *across)
{
    int common = MIXED;
    for (uint32_t corner = 0; corner < 4; corner++) {
        const between row = {corner / 2 ? down->second : down->first, 0, 0};
        const between column = {corner % 2 ? across->second : across->first, 0, 0};
        const int own = top_class(map, decoder, &row, &column);
        if (corner && own != common) {
            return MIXED;
        }
        common = own;
    }
    return common;
}

/* The first pixel from `pixel` on that lies between other cells. */
static uint32_t end_of_block(uint32_t pixel, uint32_t pixels, uint32_t cells, between *start)
{
    between next;
    locate(start, pixel, pixels, cells);
    do {
        locate(&next, ++pixel, pixels, cells);
    } while (pixel < pixels && next.first == start->first);
    return pixel;
}

void eq_map_mask(const eq_map *map, const void *output, uint32_t width, uint32_t height,
                 uint8_t *mask)
{
    eq_decoder decoder;
    eq_decoder_start(&decoder, output);
    between down, across;
    for (uint32_t top = 0, bottom; top < height; top = bottom) {
        bottom = end_of_block(top, height, map->height, &down);
        for (uint32_t left = 0, right; left < width; left = right) {
            right = end_of_block(left, width, map->width, &across);
            const int common = common_class(map, &decoder, &down, &across);
            for (uint32_t y = top; y < bottom; y++) {
                for (uint32_t x = left; x < right; x++) {
                    int own = common;
                    if (own == MIXED) {
                        locate(&down, y, height, map->height);
                        locate(&across, x, width, map->width);
                        own = top_class(map, &decoder, &down, &across);
                    }
                    mask[y * width + x] = (uint8_t)own;
                }
            }
        }
    }
}
