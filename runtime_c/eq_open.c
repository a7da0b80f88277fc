/* eq_open() has a file of its own, so that firmware whose models bring their own kernels does not
 * link all of them. */
#include "eq_plan.h"

eq_status eq_open(eq_model *model, const void *image, size_t bytes)
{
    return eq_open_with(model, image, bytes, &eq_kernel_list);
}
