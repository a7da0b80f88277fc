/* The kernels and the image versions that this runtime is built with: by default, all.
 *
 * To link fewer, define EQ_HAS_KERNEL(number) as a constant expression, and EQ_HAS_VERSION_2 as 0
 * or 1. Or define EQ_KERNELS as the kernel mask of an image of version 1, to link what it needs. */
#include "eq_plan.h"

#if defined(EQ_KERNELS)
#define EQ_HAS_KERNEL(number) \
    ((number) < EQ_KERNELS_IN_VERSION_1 && (EQ_KERNELS) >> (number) % 32 & 1)
#define EQ_HAS_VERSION_2 0
#endif
#ifndef EQ_HAS_KERNEL
#define EQ_HAS_KERNEL(number) 1
#endif
#ifndef EQ_HAS_VERSION_2
#define EQ_HAS_VERSION_2 1
#endif

#define IF_BUILT(NAME, name) \
    [EQ_KERNEL_##NAME] = EQ_HAS_KERNEL(EQ_KERNEL_##NAME) ? &eq_kernel_##name : NULL,

const eq_kernel_set eq_kernel_list = {{EQ_EACH_KERNEL(IF_BUILT)},
                                      EQ_HAS_VERSION_2 ? &eq_loader_2 : NULL};

uint32_t eq_image_version(void) { return eq_kernel_list.version_2 ? 2 : 1; }

int eq_has_kernel(uint32_t number)
{
    return number < EQ_KERNEL_COUNT && eq_kernel_list.kernels[number];
}

uint32_t eq_kernels(void)
{
    uint32_t mask = 0;
    for (uint32_t number = 0; number < 32; number++) {
        mask |= (uint32_t)eq_has_kernel(number) << number;
    }
    return mask;
}
