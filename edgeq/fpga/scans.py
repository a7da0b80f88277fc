"""The loops of eq_walker.v that cover a stage's output."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgeq.fpga.format import UnfitError
from edgeq.fpga.stages import Positions, Stage
from edgeq.fpga.taps import Axis, Taps

_POSITIONS = 1 << 16
_LONGEST_PERIOD, _MOST_SCANS = 32, 4096


@dataclass(frozen=True)
class Span:
    """Outputs along one axis that are evenly spaced, as are their pools, which have one size."""

    first_output: int
    outputs: int
    output_stride: int
    first_window: int
    window_stride: int
    pool_size: int

    def part(self, start: int, count: int) -> "Span":
        return replace(
            self,
            first_output=self.first_output + start * self.output_stride,
            outputs=min(count, self.outputs - start),
            first_window=self.first_window + start * self.window_stride,
        )

    def parts(self, most: int) -> list["Span"]:
        return [self.part(start, most) for start in range(0, self.outputs, most)]

    def ends(self, count: int) -> tuple["Span", "Span"]:
        """Its first `count` outputs, and its last."""
        return self.part(0, count), self.part(self.outputs - count, count)


@dataclass(frozen=True)
class Scan:
    """One run of the walker's loops, over a part of the output."""

    y: Span
    x: Span
    twin: "Scan | None" = None
    """The part of the same shape that a double engine computes at the same time."""

    @property
    def windows(self) -> int:
        return self.y.outputs * self.y.pool_size * self.x.outputs * self.x.pool_size

    def tiles(self, most_windows: int) -> list["Scan"]:
        most = most_windows // (self.y.pool_size * self.x.pool_size)
        columns = min(self.x.outputs, most)
        own = [Scan(y, x) for y in self.y.parts(most // columns) for x in self.x.parts(columns)]
        twins = self.twin.tiles(most_windows) if self.twin else [None] * len(own)
        return [replace(tile, twin=twin) for tile, twin in zip(own, twins, strict=True)]

    def halved(self, window_cycles: int, pass_cycles: int) -> list["Scan"]:
        """The fastest way to share the scan with the twin. Two halves may overlap."""

        def by_rows(y: Span) -> Scan:
            top, bottom = y.ends(-(-y.outputs // 2))
            return Scan(top, self.x, Scan(bottom, self.x))

        def by_columns(y: Span) -> Scan:
            left, right = self.x.ends(-(-self.x.outputs // 2))
            return Scan(y, left, Scan(y, right))

        ways = [[self], [by_rows(self.y)], [by_columns(self.y)]]
        if last := self.y.outputs - 1:
            ways.append([by_rows(self.y.part(0, last)), by_columns(self.y.part(last, 1))])
        return min(ways, key=lambda way: sum(x.windows * window_cycles + pass_cycles for x in way))


def _pool_spans(windows: int, outputs: int, size: int, stride: int, pad: int) -> list[Span]:
    """A pool that hangs over the edge is a smaller one, with a span of its own."""
    spans: list[Span] = []
    for output in range(outputs):
        start = max(output * stride - pad, 0)
        count = min(output * stride - pad + size, windows) - start
        last = spans[-1] if spans else None
        if last and (count, start) == (last.pool_size, last.first_window + last.outputs * stride):
            spans[-1] = replace(last, outputs=last.outputs + 1)
        else:
            spans.append(Span(output, 1, 1, start, stride, count))
    return spans


def _even_spans(starts: Positions) -> list[Span]:
    """The fewest spans in which each term's windows, `starts` by (window, term), move on evenly.
    An upsampling by n has n of them, each with every nth output."""

    def spans(period: int) -> list[Span]:
        found = []
        for phase in range(period):
            steps, first = np.diff(starts[phase::period], axis=0).tolist(), 0
            while first <= len(steps):
                last = first
                while last < len(steps) and steps[last] == steps[first] and min(steps[last]) >= 0:
                    last += 1
                output = phase + first * period
                found.append(Span(output, last - first + 1, period, output, period, 1))
                first = last + 1
        return found

    best = spans(1)
    for period in range(2, _LONGEST_PERIOD + 1):
        best = min(best, spans(period), key=len) if period < len(best) else best
    return best


def spans_of(stage: Stage) -> tuple[list[Span], list[Span]]:
    """The spans that cover the output's rows, and those for its columns."""
    rows = np.stack([term.rows for term in stage.terms], axis=1)
    columns = np.stack([term.columns for term in stage.terms], axis=1)
    if stage.pool:
        pool, (height, width, _) = stage.pool.window, stage.output.shape
        return (
            _pool_spans(len(rows), height, pool.height, pool.stride_y, pool.pad_top),
            _pool_spans(len(columns), width, pool.width, pool.stride_x, pool.pad_left),
        )
    y_spans, x_spans = _even_spans(rows), _even_spans(columns)
    if len(y_spans) * len(x_spans) > _MOST_SCANS:
        raise UnfitError("it moves pixels too unevenly. Use a whole factor, or a microcontroller.")
    return y_spans, x_spans


def _extent(axis: Axis) -> int:
    """The pixels that the walker must tell apart. Those before the first wrap around."""
    return int(max(axis.size - min(axis.starts.min(), 0), axis.starts.max() + axis.reach))


def _is_banded(taps: Taps) -> bool:
    """Whether the source has more positions than the walker counts, so a pass sees only a band."""
    return _extent(taps.y) * taps.y.unit >= _POSITIONS


def _aligned_rows(taps: Taps) -> int:
    """Every so many rows of the source start a word."""
    return taps.per_word // math.gcd(taps.per_word, taps.y.unit)


def _steps(span: Span, axis: Axis) -> tuple[int, int]:
    """The pixels from a window to the next of its pool, and from a pool to the next."""
    starts = axis.starts[span.first_window :] - axis.starts[span.first_window]
    in_pool = starts[1] if span.pool_size > 1 else 0
    return int(in_pool), int(starts[span.window_stride] if span.outputs > 1 else 0)


def _reach(span: Span, axis: Axis) -> int:
    return (span.pool_size - 1) * _steps(span, axis)[0] + axis.reach


def bands(span: Span, terms: list[Taps]) -> list[Span]:
    """Cuts a span of rows so that the walker can count to the end of each part."""
    most = span.outputs
    for taps in terms:
        spare = (_POSITIONS - 1) // taps.y.unit - _aligned_rows(taps) + 1 - _reach(span, taps.y)
        if _extent(taps.x) * taps.x.unit >= _POSITIONS or (_is_banded(taps) and spare < 0):
            raise UnfitError(
                f"the rows of one window have more than the {_POSITIONS:,} taps that the engine "
                "counts to. Use a narrower map."
            )
        if _is_banded(taps) and (step := _steps(span, taps.y)[1]):
            most = min(most, spare // step + 1)
    return span.parts(most)


def walk_fields(scan: Scan, taps: Taps) -> dict[str, int]:
    """The fields that walk over a term's source. `source` counts from the tensor's start."""
    y, x, top, end = taps.y, taps.x, 0, taps.y.size
    if _is_banded(taps):
        first = int(y.starts[scan.y.first_window])
        last = int(y.starts[(scan.twin or scan).y.first_window])
        last += (scan.y.outputs - 1) * _steps(scan.y, y)[1]
        top = int(np.clip(first, 0, y.size)) // _aligned_rows(taps) * _aligned_rows(taps)
        end = int(np.clip(last + _reach(scan.y, y), top, y.size))
    fields = {"source": top * y.unit // taps.per_word, "twinned": int(scan.twin is not None)}
    for prefix, part in ("", scan), ("twin_", scan.twin):
        if part:
            fields[f"{prefix}y_start"] = (int(y.starts[part.y.first_window]) - top) * y.unit
            fields[f"{prefix}x_start"] = int(x.starts[part.x.first_window]) * x.unit + taps.first
    for name, span, axis, size in ("y", scan.y, y, end - top), ("x", scan.x, x, x.size):
        in_pool, between = _steps(span, axis)
        fields |= {
            f"{name}_limit": size * axis.unit,
            f"{name}_pool_step": in_pool * axis.unit,
            f"{name}_output_step": between * axis.unit,
            f"last_{name}_pool": span.pool_size - 1,
            f"last_{name}_output": span.outputs - 1,
        }
    return fields


def target_fields(scan: Scan, width: int, pixel_words: int, words: range) -> dict[str, int]:
    """The fields that write some `words` of each pixel. `target` counts from the tensor's start."""

    def start(part: Scan) -> int:
        return (part.y.first_output * width + part.x.first_output) * pixel_words + words.start

    y, x = scan.y, scan.x
    skipped = y.output_stride * width - x.outputs * x.output_stride
    return {
        "target": start(scan),
        "target_step": x.output_stride * pixel_words - len(words) + 1,
        "target_skip": skipped * pixel_words * (y.outputs > 1),
        "twin_offset": start(scan.twin) - start(scan) if scan.twin else 0,
    }
