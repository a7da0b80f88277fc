/* run_image IMAGE INPUT: runs an image under the sanitizers, and writes its output to stdout. */
#include "guarded.h"

static uint8_t *read_file(const char *path, size_t skew, size_t *bytes)
{
    FILE *file = fopen(path, "rb");
    fseek(file, 0, SEEK_END);
    *bytes = (size_t)ftell(file);
    rewind(file);
    uint8_t *data = malloc(skew + *bytes);
    if (fread(data + skew, 1, *bytes, file) != *bytes) {
        abort();
    }
    fclose(file);
    return data;
}

int main(int argc, char **argv)
{
    size_t image_bytes, input_bytes;
    if (argc != 3) {
        return 99;
    }
    uint8_t *image = read_file(argv[1], 0, &image_bytes);
    uint8_t *input = read_file(argv[2], 1, &input_bytes);
    eq_model model;
    eq_status status = eq_open(&model, image, image_bytes);
    if (status == EQ_OK) {
        status = input_bytes == eq_input_bytes(&model) ? run_guarded(&model, input + 1, stdout)
                                                       : EQ_ERR_ARGUMENT;
    }
    free(image);
    free(input);
    return status ? 100 + (int)status : 0;
}
