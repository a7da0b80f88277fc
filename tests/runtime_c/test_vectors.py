"""The vector forms of the kernels, and the portable ones beside them, equal the reference."""

import platform
import sys

import numpy as np
import pytest

import edgeq
from edgeq.hardware.cores import AVX2_CORE, AVX512_CORE, NEON_CORE
from edgeq.host.processor import PORTABLE, host_core
from edgeq.host.runtime import HostRuntime
from edgeq.network import Conv, Window, sums_tensor
from edgeq.plan.planner import plan
from testkit.compilers import elf_of
from testkit.exports import two_models
from testkit.networks import Case, Maker, either_version, random_case, random_layer
from testkit.programs import ROOT, check_call, require
from testkit.qemu_cores import Program, case_runner, check_cases

ON_QEMU = [(core, compiler) for core in ("cortex-m55", NEON_CORE) for compiler in ("clang", "gcc")]


@pytest.fixture(scope="module")
def layers():
    """Half run on the table kernel, and half with their channels in lanes."""
    kernels = ["conv_table", "conv_lanes"]
    return [
        random_layer(seed, kernels[seed % 2], NEON_CORE, either_version(seed // 2))
        for seed in range(300)
    ]


@pytest.mark.slow
def test_the_random_layers_reach_every_path(layers):
    steps = [case.plan.steps[1] for case in layers]
    lanes = [step for step in steps if step.variant.kernel == "conv_lanes"]
    assert len({(x.variant.weight_bits, x.operation.layer.is_dense) for x in lanes}) == 4
    assert len({x.variant.settings["rows"] for x in lanes}) > 3
    strips = {x.variant.settings.get("strip", 1) for x in steps}
    assert strips >= {1, 2, 3, 4, 7, 8, 12, 16} and max(strips) > 16
    for group in lanes, [step for step in steps if step not in lanes]:
        assert len({(x.operation.gives_codes, bool(x.operation.pool)) for x in group}) == 3
        assert max(x.operation.output.channels for x in group) > 128


@pytest.mark.slow
@pytest.mark.parametrize("is_portable", [False, True])
def test_random_layers_and_networks_on_the_host(layers, is_portable):
    """A computer with AVX-512 runs these as one with only AVX2 would."""
    core = AVX2_CORE if host_core() == AVX512_CORE else host_core()
    networks = [
        random_case(seed, core=AVX2_CORE, version=either_version(seed)) for seed in range(60)
    ]
    for case in layers[:: 3 if is_portable else 1] + networks:
        case.check(HostRuntime(case.image, PORTABLE if is_portable else core))


@pytest.mark.slow
@pytest.mark.parametrize("is_portable", [False, True])
def test_wide_lanes_on_the_host(is_portable):
    """A computer without AVX-512 runs the portable form both times."""
    cases = [random_layer(seed, "conv_wide_lanes", AVX512_CORE) for seed in range(70)]
    cases += [random_case(seed, core=AVX512_CORE) for seed in range(20)]
    steps = [case.plan.steps[1] for case in cases[:70]]
    assert {x.variant.weight_bits for x in steps} == {1, 8} and any(x.operation.pool for x in steps)
    for case in cases[:: 3 if is_portable else 1]:
        case.check(HostRuntime(case.image, PORTABLE if is_portable else host_core()))


@pytest.mark.slow
@pytest.mark.parametrize(("core", "compiler"), ON_QEMU)
def test_random_layers_on_qemu(layers, core, compiler, tmp_path):
    kernels = ["conv_table", "conv_lanes"][: 1 + (core == NEON_CORE)]
    cases = [case for case in layers if case.kernels & set(kernels)]
    program = case_runner(core, compiler, tmp_path)
    check_cases(program, cases[compiler == "gcc" :: 3])
    symbols = elf_of(program.elf).get_section_by_name(".symtab")
    assert symbols.get_symbol_by_name("eq_table_finish_chunk"), "it was built without vectors"


@pytest.mark.slow
@pytest.mark.parametrize(("core", "compiler"), [ON_QEMU[1], ON_QEMU[2]])
def test_an_export_for_a_core_with_vectors(core, compiler, tmp_path):
    models, folder = two_models(tmp_path), tmp_path / "export"
    a, _ = (edgeq.export(path, format="c", core=core, output=folder) for path in models.values())
    assert ("conv_lanes" if core == NEON_CORE else "conv_table") in a.kernels
    sources = [*folder.glob("*.c"), ROOT / "testkit/c/two_models.c"]
    options = ["-Os", "-DEQ_EXAMPLE=0", f"-I{folder}", f"-I{tmp_path}"]
    assert Program(core, compiler, tmp_path, sources, options).run() == 0


@pytest.mark.parametrize(("inputs", "bits"), [(21845, 1), (21846, 16)])
def test_shuffled_sums_at_the_edge_of_16_bits(inputs, bits):
    """All codes of 3 under +1, or of 0 under -1, fill every byte lane and every 16-bit lane."""
    maker = Maker(0, (1, 5, inputs), high=3)
    weights = np.ones((8, 1, 1, inputs), np.int16) * np.int16([1, -1] * 4).reshape(8, 1, 1, 1)
    maker.add(Conv, (maker.input,), sums_tensor(1, 5, weights, 3), weights, Window(1, 1), 0)
    case = Case(plan(maker.network(), core=AVX2_CORE), maker.samples)
    variant = case.plan.steps[1].variant
    assert (variant.kernel, variant.weight_bits) == ("conv_lanes", bits)
    case.check(HostRuntime(case.image))


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="this is not an x86-64 Linux")
@pytest.mark.parametrize(
    ("cpu", "answer"), [("Haswell", "True"), ("SandyBridge", "False"), ("Haswell,-xsave", "False")]
)
def test_avx2_needs_the_processor_and_the_operating_system(cpu, answer):
    """Without XSAVE, CPUID still names AVX2, but nothing would save its registers."""
    script = "import runpy, sys; print(runpy.run_path(sys.argv[1])['has_features']('avx2'))"
    command = [sys.executable, "-c", script, ROOT / "edgeq/host/x86.py"]
    assert check_call(require("qemu-x86_64"), "-cpu", cpu, *command).strip() == answer
