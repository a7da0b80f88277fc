"""The C runtime under the address and undefined-behaviour sanitizers."""

import os
import subprocess

import numpy as np
import pytest

import edgeq
from edgeq import reference
from edgeq.csource import API, FORMAT, RUNTIME_DIR, runtime_sources
from edgeq.plan.image import seal
from edgeq.plan.planner import plan
from testkit.networks import Case, random_case
from testkit.programs import ROOT, call, check_call, require

SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    folder, compiler = tmp_path_factory.mktemp("sanitized"), require("gcc")
    probe = call(compiler, *SANITIZE, "-xc", "-", "-o", folder / "probe", input="int main(){}")
    if probe.returncode:
        pytest.skip("gcc has no sanitizer libraries")
    sources = [*runtime_sources(), ROOT / "testkit/c/run_image.c"]
    check_call(compiler, "-O1", "-g", *SANITIZE, f"-I{RUNTIME_DIR}", *sources, "-o", folder / "run")

    def run(image, case):
        (folder / "image").write_bytes(image)
        (folder / "input").write_bytes(
            case.samples[0].astype(case.plan.network.input_dtype).tobytes()
        )
        environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
        command = [folder / "run", folder / "image", folder / "input"]
        done = subprocess.run(command, capture_output=True, env=environment, timeout=60)
        assert not done.stderr, done.stderr.decode()
        return done

    return run


def test_in_an_arena_of_exactly_the_reported_size(sanitized):
    example = edgeq.load()
    lowered = example._lowered
    cases = [Case(plan(lowered.network), lowered.input.encode(example.random_inputs(1)))]
    for case in cases + [random_case(seed) for seed in range(250)]:
        done = sanitized(case.image.data, case)
        assert done.returncode == 0
        assert done.stdout == reference.run(case.plan.network, case.samples[0]).tobytes()


def test_an_altered_image_is_refused_or_stays_inside_its_buffers(sanitized):
    random, outcomes = np.random.default_rng(0), set()
    for seed in range(100):
        case = random_case(seed)
        original = np.frombuffer(case.image.data, "<u4")
        tables = FORMAT.size("eq_header") + len(case.plan.offsets) * FORMAT.size("eq_tensor")
        tables += len(case.plan.steps) * FORMAT.size("eq_step")
        for _ in range(6):
            words = original.copy()
            # Not the header's sizes, which the harness would only fail to allocate.
            at = random.integers(10, min(tables // 4 + 20, len(words)))
            old = int(words[at])
            words[at] = (
                random.choice([0, 1, 3, old + 1, old + 4, old * 2, 2**31, 2**32 - 1]) % 2**32
            )
            outcomes.add(sanitized(seal(words.tobytes()), case).returncode)
    assert {0, 100 + API["ERR_MALFORMED"]} <= outcomes
    assert all(code == 0 or code > 100 for code in outcomes)
