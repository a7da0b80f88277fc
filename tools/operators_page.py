"""Prints the page of supported operators, from the tables that the code itself uses.

python tools/operators_page.py > docs/operators.md
"""

import textwrap
from collections.abc import Iterable

from edgeq.frontend.advice import INSTEAD
from edgeq.frontend.onnx_reader import OPSETS
from edgeq.frontend.tflite_ops import OPERATORS
from edgeq.frontend.tflite_variables import VARIABLE_OPERATORS
from edgeq.ops.reading.constants import FOLDS
from edgeq.ops.reading.table import HANDLERS, SUPPORTED


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def main() -> None:
    print("# Operators\n\n`tools/operators_page.py` generates this page.\n")
    print(f"## ONNX and QONNX\n\nOpsets {OPSETS[0]} to {OPSETS[-1]}; a later one gets a warning.\n")
    print("| Kind | Operators | Limits |\n|---|---|---|")
    for kind, group in SUPPORTED.items():
        for row, support in enumerate(group):
            names = listed(support.handlers)
            print(f"| {'' if row else kind} | {names} | {support.limits} |")
    on_constants = listed(sorted(FOLDS.keys() - HANDLERS.keys()))
    print(f"\n{textwrap.fill(f'On constants alone: {on_constants}.', 100)}")
    tflite = f"These have the limits of their ONNX forms: {listed(OPERATORS)}."
    print(f"\n## TFLite\n\n{textwrap.fill(tflite, 100)}")
    print(f"\nFor [state](streaming.md#models-with-state): {listed(VARIABLE_OPERATORS)}.")
    print("\n## Not supported\n\n| Operators | Instead |\n|---|---|")
    for operators, advice in INSTEAD.items():
        print(f"| {listed(operators.split())} | {advice} |")


if __name__ == "__main__":
    main()
