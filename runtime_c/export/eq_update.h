/* Opens an image that is to take the place of an exported model. */
#ifndef EQ_UPDATE_H
#define EQ_UPDATE_H

#include "eq_plan.h"

/* Opens an image with the kernels of `stored`. It must also suit the buffers that were made for
 * `stored`, or the result is EQ_ERR_OTHER_MODEL. */
int eq_open_update(eq_model *model, const void *image, size_t bytes, const eq_model *stored);

#endif
