/* An output that is a map over the input picture, and the objects or the mask that it stands for.
 * edgeq/tasks has the same in Python. Nothing here needs memory but the caller's result. */
#ifndef EQ_MAP_H
#define EQ_MAP_H

#include "eq_box.h"
#include "eq_decoder.h"

typedef struct {
    eq_stage *element;
    uint32_t height, width, channels;
    bool is_channels_last;
    bool is_probability; /* whether its scores have been through a sigmoid or a softmax */
} eq_map;

static inline float eq_map_at(const eq_map *map, eq_decoder *decoder, uint32_t y, uint32_t x,
                              uint32_t channel)
{
    const uint32_t cell = y * map->width + x;
    return map->element(decoder, map->is_channels_last ? cell * map->channels + channel
                                                       : channel * map->height * map->width + cell);
}

/* The channels are `before` to skip, then the heat of each class, and then `after` more: the
 * centre's x and y from the middle of its cell, and the square roots of the width and the height,
 * in cells. Returns the number of boxes, which are scaled to `width` and `height`. */
int eq_map_boxes(const eq_map *map, uint32_t before, uint32_t after, const void *output,
                 float least_score, float width, float height, eq_box *boxes, int capacity);

/* Writes the top class of each of `height` x `width` pixels, row by row. */
void eq_map_mask(const eq_map *map, const void *output, uint32_t width, uint32_t height,
                 uint8_t *mask);

#endif
