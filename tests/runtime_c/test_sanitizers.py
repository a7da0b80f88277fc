"""The C runtime under the address and undefined-behaviour sanitizers."""

import os
import subprocess

import numpy as np
import pytest

from edgeq import reference
from edgeq.api.model import compiled
from edgeq.csource import API, RUNTIME_DIR, runtime_sources
from edgeq.plan.image import seal
from edgeq.plan.planner import plan
from testkit.images import HAND_BUILT
from testkit.networks import Case, cascaded_case, either_version, random_case
from testkit.programs import ROOT, call, check_call, require

pytestmark = pytest.mark.slow
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    folder, compiler = tmp_path_factory.mktemp("sanitized"), require("gcc")
    probe = call(compiler, *SANITIZE, "-xc", "-", "-o", folder / "probe", input="int main(){}")
    if probe.returncode:
        pytest.skip("gcc has no sanitizer libraries")
    sources = [*runtime_sources(), ROOT / "testkit/c/run_image.c"]
    check_call(compiler, "-O1", "-g", *SANITIZE, f"-I{RUNTIME_DIR}", *sources, "-o", folder / "run")

    def run(image, given):
        (folder / "image").write_bytes(image)
        (folder / "input").write_bytes(given)
        environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
        command = [folder / "run", folder / "image", folder / "input"]
        done = subprocess.run(command, capture_output=True, env=environment, timeout=60)
        assert not done.stderr, done.stderr.decode()
        return done

    return run


def first_run(case):
    network, sample = case.plan.network, case.samples[0]
    return sample.astype(network.input_dtype).tobytes(), reference.run(network, sample).tobytes()


def images_and_runs(count):
    """Random networks in both versions of the image, some in cascades, and some built by hand."""
    for seed in range(count):
        case = random_case(seed, version=either_version(seed))
        yield case.image, *first_run(case)
    for case in map(cascaded_case, range(count // 25)):
        yield case.image, *first_run(case)
    for built in (make(seed) for seed in range(count // 12) for make in HAND_BUILT):
        yield built.image, *built.runs[0]


def test_in_an_arena_of_exactly_the_reported_size(sanitized):
    example = compiled(None)
    case = Case(plan(example.network), example.lowered.input.encode(example.random_inputs(1)))
    for image, given, expected in (case.image, *first_run(case)), *images_and_runs(250):
        done = sanitized(image.data, given)
        assert (done.returncode, done.stdout) == (0, expected)


def test_an_altered_image_is_refused_or_stays_inside_its_buffers(sanitized):
    random, outcomes = np.random.default_rng(0), set()
    for image, given, _ in images_and_runs(100):
        original = np.frombuffer(image.data, "<u4")
        # Large words are mostly weights. The header's sizes would only fail to be allocated.
        places = 10 + np.flatnonzero(original[10:] < 2**16)[: 200 * image.version**2]
        for at in random.choice(places, 6):
            words, old = original.copy(), int(original[at])
            words[at] = random.choice([0, 1, 3, old + 1, old + 4, old * 2, 2**31, 2**32 - 1])
            outcomes.add(sanitized(seal(words.tobytes()), given).returncode)
    assert {0, 100 + API["ERR_MALFORMED"]} <= outcomes
    assert all(code == 0 or code > 100 for code in outcomes)
