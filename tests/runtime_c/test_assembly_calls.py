"""The assembly kernels are called safely by a compiler that believes they change no register.

GCC 7 believes that of a naked function. A later GCC believes it of any other function whose body
is only assembly, so that stands in for GCC 7 here.
"""

import pytest
import unicorn

import edgeq
from testkit.compilers import compile_into, gcc_for, link, run

MAIN = """#include "net.h"
static EQ_ARENA(arena, NET_ARENA_BYTES);
static net_input_t input[NET_INPUT_COUNT];
static net_output_t output[NET_OUTPUT_COUNT];
int main(void) { return net_self_test(input, output, arena, sizeof arena); }
"""


def passes_its_self_test(folder, core, level, hides_calls=True):
    edgeq.export(format="c", name="net", core=core, output=folder)
    text = (folder / "eq_util.h").read_text()
    assert "naked, noinline" in text
    text = text.replace("naked, noinline", "noinline, noclone")
    if not hides_calls:
        text = text.replace('__asm__("" : "+r"(hidden));', "")
    (folder / "eq_util.h").write_text(text)
    (folder / "main.c").write_text(MAIN)
    command = [*gcc_for(core), level, "-DEQ_EXAMPLE=0"]
    objects = compile_into(folder / "objects", command, sorted(folder.glob("*.c")))
    try:
        return run(core, link(core, objects, folder)) == 0
    except unicorn.UcError:
        return False


@pytest.mark.slow
@pytest.mark.parametrize(
    ("core", "level"), [("cortex-m4", "-Os"), ("cortex-m4", "-O2"), ("cortex-m0plus", "-O2")]
)
def test_the_bundled_model_runs(tmp_path, core, level):
    assert passes_its_self_test(tmp_path, core, level)


@pytest.mark.slow
def test_it_does_not_run_if_the_compiler_sees_what_it_calls(tmp_path):
    assert not passes_its_self_test(tmp_path, "cortex-m4", "-O2", hides_calls=False)
