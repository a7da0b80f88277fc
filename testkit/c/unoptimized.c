/* What GCC calls at -O0 on a core that cannot read unaligned words. */
#include <stddef.h>

void *memset(void *to, int value, size_t bytes)
{
    while (bytes--) {
        ((unsigned char *)to)[bytes] = (unsigned char)value;
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t bytes)
{
    while (bytes--) {
        ((unsigned char *)to)[bytes] = ((const unsigned char *)from)[bytes];
    }
    return to;
}
