"""One record for each processor core that edgeq plans, compiles or emulates for."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class KernelCosts:
    """What the kernels' parts cost on a core, in cycles, as tools/profile_cycles.py counts them."""

    qwords: tuple[int, ...]
    """The table kernel's cost for one qword of fields, by the words that it sums, from one up."""
    widenings: tuple[int, ...]
    """The table kernel's cost at the end of a run, by the same number."""
    look_up_call: int
    plane: int
    """The cost of reading a unit's plane, and building its tables."""
    row: int
    """The fixed cost of a unit's input row."""
    threshold: float
    """The cost of finishing one sum."""
    multiply: float
    """The cost of one MAC in the direct kernels."""
    scratch_allowance: int = 32 * 1024
    """The bytes that the arena may grow beyond what the tensors need. Larger tables gain little."""
    shuffle: float = 0
    """The cost of one look-up for a block of channels in lanes; 0 if the core cannot shuffle."""
    has_avx512: bool = False
    """Whether it has AVX-512 with VBMI and VNNI."""

    @property
    def has_dsp(self) -> bool:
        """Whether the core multiplies two pairs of 16-bit numbers at once."""
        return self.multiply < 2

    def chunks(self, words: int) -> Iterator[int]:
        """The words in each chunk of a strip, as eq_chunk_words() cuts it."""
        while words:
            most = len(self.qwords)
            if most == 5 and not 0 < 5 * (words % 4) <= words:
                most = 4
            yield min(words, most)
            words -= min(words, most)


class CycleTable(enum.Enum):
    """The instruction timings that the emulator's cycle model has."""

    CORTEX_M4 = enum.auto()
    CORTEX_M0PLUS = enum.auto()


@dataclass(frozen=True)
class Core:
    name: str
    """The name that `export --core` takes, and that reports and tuning files give."""
    costs: KernelCosts
    """A core that has not been profiled takes the costs of the nearest one that has."""
    triple: str = ""
    """The --target of clang, for a microcontroller's core."""
    flags: tuple[str, ...] = ()
    """The options that select a microcontroller's core, in clang and in GCC."""
    fpu: str | None = None
    """The -mfpu of the floating-point unit that edgeq's firmware may switch on."""
    host_flags: tuple[str, ...] = ("-mcpu=baseline", "-DEQ_PORTABLE")
    """The options of the host library that runs this core's plans. None names one very CPU, so
    a cache that several computers share is valid on all of them."""
    unicorn_model: str | None = None
    """The name of Unicorn's constant for the core, if Unicorn emulates it."""
    cycle_table: CycleTable | None = None
    has_cycle_counter: bool = False
    """Whether the core has the DWT's counter. The firmware otherwise counts with SysTick."""


_WITH_DSP = KernelCosts(
    (40, 35, 45, 56, 70),
    (27, 26, 34, 41, 48),
    215,
    355,
    250,
    7.7,
    1.05,
    scratch_allowance=64 * 1024,
)
_PORTABLE = KernelCosts((66, 84, 102, 125), (30, 45, 60, 75), 400, 1300, 600, 20, 7)
_WITH_VECTORS = KernelCosts(
    tuple(22 + 12 * (1 + word // 4) for word in range(16)),
    tuple(12 + 11 * (word // 4) + (16, 24, 32, 11)[word % 4] for word in range(16)),
    160, 190, 300, 4, 1.05,
    scratch_allowance=48 * 1024,
)  # fmt: skip
"""These costs are instructions of the Cortex-M55, as tools/helium_instructions.py counts them."""
_WITH_SHUFFLES = replace(_WITH_VECTORS, shuffle=1)


def _cortex_m(model: str, costs: KernelCosts, unicorn_model: str | None) -> Core:
    name = f"cortex-{model}"
    flags = "-mthumb", f"-mcpu={name}"
    return Core(
        name, costs, "arm-none-eabi", flags, unicorn_model=unicorn_model, has_cycle_counter=True
    )


CORTEX_M0PLUS = replace(
    _cortex_m("m0plus", _PORTABLE, "UC_CPU_ARM_CORTEX_M0"),
    cycle_table=CycleTable.CORTEX_M0PLUS,
    has_cycle_counter=False,
)
CORTEX_M4 = replace(
    _cortex_m("m4", _WITH_DSP, "UC_CPU_ARM_CORTEX_M4"),
    fpu="fpv4-sp-d16",
    cycle_table=CycleTable.CORTEX_M4,
)

DEFAULT_CORE, AVX2_CORE, NEON_CORE = CORTEX_M4.name, "x86-64-avx2", "aarch64"
AVX512_CORE = "x86-64-avx512"
AVX512_FEATURES = "avx2", "bmi2", "avx512f", "avx512bw", "avx512vbmi", "avx512vnni"
"""The names that LLVM gives to what that core has."""
CORES = {
    core.name: core
    for core in [
        CORTEX_M0PLUS,
        _cortex_m("m3", _PORTABLE, "UC_CPU_ARM_CORTEX_M3"),
        CORTEX_M4,
        replace(_cortex_m("m7", _WITH_DSP, "UC_CPU_ARM_CORTEX_M7"), fpu="fpv5-sp-d16"),
        replace(_cortex_m("m33", _WITH_DSP, "UC_CPU_ARM_CORTEX_M33"), fpu="fpv5-sp-d16"),
        _cortex_m("m55", _WITH_VECTORS, None),
        Core("rv32imc", _PORTABLE, "riscv32-unknown-elf", ("-march=rv32imc", "-mabi=ilp32")),
        Core("xtensa-lx7", _PORTABLE),
        Core(AVX2_CORE, _WITH_SHUFFLES, host_flags=("-mcpu=baseline+avx2",)),
        Core(
            AVX512_CORE,
            replace(_WITH_SHUFFLES, has_avx512=True),
            host_flags=("+".join(["-mcpu=baseline", *AVX512_FEATURES]),),
        ),
        Core(NEON_CORE, _WITH_SHUFFLES, host_flags=("-mcpu=baseline",)),
    ]
}
