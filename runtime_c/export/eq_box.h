/* What a detector finds. */
#ifndef EQ_BOX_H
#define EQ_BOX_H

typedef struct {
    float left, top, right, bottom; /* a point has no width and no height */
    float score;                    /* from 0 to 1 */
    int number;                     /* the class, from 0 */
} eq_box;

#endif
