/* Runs the exported models a, b and a in one arena. main() returns the line that failed, or 0. */
#include "a.h"
#include "b.h"
#include "samples.h"

#define CHECK(condition) \
    if (!(condition)) {  \
        return __LINE__; \
    }

enum { GUARD = 0xA5 };

static EQ_ARENA(arena, EQ_LARGER(A_ARENA_BYTES, B_ARENA_BYTES) + 4);
static EQ_ARENA(input, EQ_LARGER(A_INPUT_BYTES, B_INPUT_BYTES) + 1);
static EQ_ARENA(output, EQ_LARGER(A_OUTPUT_BYTES, B_OUTPUT_BYTES) + 2);

static int are_equal(const void *a, const void *b, size_t bytes)
{
    while (bytes && ((const uint8_t *)a)[bytes - 1] == ((const uint8_t *)b)[bytes - 1]) {
        bytes--;
    }
    return bytes == 0;
}

static int are_close(const float *a, const float *b, size_t count)
{
    while (count && a[count - 1] - b[count - 1] < 1e-6f && b[count - 1] - a[count - 1] < 1e-6f) {
        count--;
    }
    return count == 0;
}

typedef int runner(const void *input, void *output, void *arena, size_t arena_bytes);

static int check_run(runner *run, const uint8_t *given, size_t input_bytes, const uint8_t *expected,
                     size_t output_bytes, size_t arena_bytes)
{
    uint8_t *const in = (uint8_t *)input + 1, *const out = (uint8_t *)output + 1;
    uint8_t *const work = (uint8_t *)arena;
    for (size_t i = 0; i < input_bytes; i++) {
        in[i] = given[i];
    }
    work[arena_bytes] = out[-1] = out[output_bytes] = GUARD;
    CHECK(run(in, out, work, arena_bytes - 1) == EQ_ERR_ARENA)
    CHECK(run(in, out, work + 2, arena_bytes) == EQ_ERR_ALIGNMENT)
    CHECK(run(NULL, out, work, arena_bytes) == EQ_ERR_ARGUMENT)
    CHECK(run(in, out, work, arena_bytes) == 0)
    CHECK(are_equal(out, expected, output_bytes))
    CHECK(are_equal(in, given, input_bytes))
    CHECK(work[arena_bytes] == GUARD && out[-1] == GUARD && out[output_bytes] == GUARD)
    return 0;
}

static int check_helpers(void)
{
    float a[A_OUTPUT_FLOATS], b[B_OUTPUT_FLOATS];
    a_encode_input(a_sample, (a_input_t *)input);
    CHECK(are_equal(input, a_input, A_INPUT_BYTES))
    b_encode_input(b_sample, (b_input_t *)input);
    CHECK(are_equal(input, b_input, B_INPUT_BYTES))
    a_decode_output(a_output, a);
    b_decode_output(b_output, b);
    CHECK(are_close(a, a_result, A_OUTPUT_FLOATS) && are_close(b, b_result, B_OUTPUT_FLOATS))
    CHECK(a_self_test((a_input_t *)input, output, arena, A_ARENA_BYTES) == 0)
    CHECK(b_self_test((b_input_t *)input, output, arena, B_ARENA_BYTES) == 0)
    return 0;
}

int main(void)
{
    int failed = 0;
    for (int turn = 0; turn < 3 && !failed; turn++) {
        failed = turn == 1 ? check_run(b_run, b_input, B_INPUT_BYTES, b_output, B_OUTPUT_BYTES,
                                       B_ARENA_BYTES)
                           : check_run(a_run, a_input, A_INPUT_BYTES, a_output, A_OUTPUT_BYTES,
                                       A_ARENA_BYTES);
    }
    return failed ? failed : check_helpers();
}
