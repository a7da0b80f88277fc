"""The float kernels. Firmware has them only where its model uses one."""

from collections.abc import Iterator

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import FloatConv, FloatMap
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core
from edgeq.plan.kernels.packing import pack_window
from edgeq.plan.kernels.variant import Variant


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    layer = operation.layer
    if isinstance(layer, FloatConv):
        # Half the bytes wherever that loses nothing, as in a model that was saved in float16.
        with np.errstate(over="ignore"):
            halves = layer.weights.astype("<f2")
        weights = halves if (halves == layer.weights).all() else layer.weights.astype("<f4")
        bits = 8 * weights.itemsize
        params = FORMAT.pack(
            "eq_conv_float_params",
            window=pack_window(layer.window),
            groups=layer.groups,
            weight_bits=bits,
        )
        yield Variant(
            "conv_float",
            lambda: params,
            layer.output.size * by_core(core, 150, 200) + layer.macs * by_core(core, 36, 330),
            weights=weights.tobytes,
            weight_bits=bits,
            weight_bytes=weights.nbytes,
        )
    elif isinstance(layer, FloatMap):
        kinds = np.array([FORMAT[f"FUNCTION_{kind.upper()}"] for kind in layer.kinds], "<u4")
        records = np.hstack([layer.gains, layer.operands]).astype("<f4")
        params = FORMAT.pack("eq_map_float_params", functions=len(kinds))
        curves = int((kinds >= FORMAT["FUNCTION_SIGMOID"]).sum())
        terms = len(layer.inputs) + len(kinds)
        each = by_core(core, 80 + 30 * terms + 200 * curves, 200 + 150 * terms + 8000 * curves)
        yield Variant(
            "curve_float" if (kinds > FORMAT["FUNCTION_TANH"]).any() else "map_float",
            lambda: params + kinds.tobytes() + records.tobytes(),
            layer.output.size * each,
        )
