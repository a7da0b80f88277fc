"""The loops of eq_walker.v that cover a stage's output."""

from dataclasses import dataclass

from edgeq.fpga.format import UnfitError, check_fields
from edgeq.fpga.stages import Stage
from edgeq.fpga.taps import Taps
from edgeq.network import Window

_POSITIONS = 1 << 16


@dataclass(frozen=True)
class Span:
    """Outputs along one axis whose pools have the same size. The unit is one window."""

    first_output: int
    outputs: int
    first_window: int
    pool_size: int
    pool_stride: int


@dataclass(frozen=True)
class Scan:
    """One run of the walker's loops, over a part of the output."""

    fields: dict[str, int]
    first_pixel: int
    """The first pixel of the output that the scan writes."""
    windows: int


def _spans(windows: int, outputs: int, size: int, stride: int, pad: int) -> list[Span]:
    """A pool that hangs over the edge is a smaller one, with a span of its own."""
    spans: list[Span] = []
    for output in range(outputs):
        start = max(output * stride - pad, 0)
        count = min(output * stride - pad + size, windows) - start
        last = spans[-1] if spans else None
        if last and (count, start) == (last.pool_size, last.first_window + last.outputs * stride):
            spans[-1] = Span(last.first_output, last.outputs + 1, last.first_window, count, stride)
        else:
            spans.append(Span(output, 1, start, count, stride))
    return spans


def _single_outputs(span: Span) -> list[Span]:
    return [
        Span(span.first_output + i, 1, span.first_window + i * span.pool_stride, span.pool_size, 0)
        for i in range(span.outputs)
    ]


def _axis(name: str, span: Span, stride: int, pad: int, size: int, unit: int) -> dict[str, int]:
    """The fields of one axis. `unit` is the taps of one pixel or one row."""
    return {
        f"{name}_start": (span.first_window * stride - pad) * unit,
        f"{name}_limit": size * unit,
        f"{name}_pool_step": stride * unit * (span.pool_size > 1),
        f"{name}_output_step": span.pool_stride * stride * unit * (span.outputs > 1),
        f"last_{name}_pool": span.pool_size - 1,
        f"last_{name}_output": span.outputs - 1,
    }


def scans_of(stage: Stage, taps: Taps) -> list[Scan]:
    window, (height, width) = taps.window, taps.map_shape
    pool = stage.pool.window if stage.pool else Window(1, 1)
    rows, columns, _ = stage.conv.output.shape
    out_rows, out_columns, _ = (stage.pool or stage.conv).output.shape
    pitch = width * taps.depth
    extents = (
        (max(height + window.pad_top, (rows - 1) * window.stride_y + window.height)) * pitch,
        (max(width + window.pad_left, (columns - 1) * window.stride_x + window.width)) * taps.depth,
    )
    if max(extents) > _POSITIONS:
        raise UnfitError(
            f"its padded input has {max(extents):,} taps, and the engine counts to {_POSITIONS:,}. "
            "Use a smaller map."
        )
    y_spans = _spans(rows, out_rows, pool.height, pool.stride_y, pool.pad_top)
    x_spans = _spans(columns, out_columns, pool.width, pool.stride_x, pool.pad_left)
    if len(x_spans) > 1:  # a pass writes pixels that follow each other
        y_spans = [row for span in y_spans for row in _single_outputs(span)]

    scans = []
    for y in y_spans:
        for x in x_spans:
            fields = _axis("y", y, window.stride_y, window.pad_top, height, pitch)
            fields |= _axis("x", x, window.stride_x, window.pad_left, width, taps.depth)
            fields["last_y_tap"] = window.height - 1
            check_fields(fields)
            windows = y.outputs * y.pool_size * x.outputs * x.pool_size
            scans.append(Scan(fields, y.first_output * out_columns + x.first_output, windows))
    return scans
