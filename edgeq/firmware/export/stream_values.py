"""What the templates need to write the functions of a model's stream."""

from dataclasses import dataclass
from typing import Any

from edgeq.firmware.export import c_text, coding
from edgeq.plan.image import Image
from edgeq.plan.layout import round_up
from edgeq.streaming.events import EventRule
from edgeq.streaming.scores import FLOAT_LIMIT, FLOAT_UNIT
from edgeq.streaming.stream import Stream


@dataclass(frozen=True)
class ExportedStream:
    stream: Stream
    image: Image
    rule: EventRule | None
    """None for a model that gives no events."""

    @property
    def memory_bytes(self) -> int:
        """As eq_stream_reset() lays it out."""
        header, rule = self.image.header, self.rule
        scores = (rule.smoothing * 2 + 4) * len(rule.is_background) if rule else 0
        parts = header["arena_bytes"], header["input_bytes"], header["output_bytes"], scores
        return self.image.state_bytes + sum(round_up(size, 4) for size in parts)


def stream_values(exported: ExportedStream) -> dict[str, Any]:
    stream, tables = exported.stream, c_text.Tables()
    network, silence = stream.hops.network, stream.silence.tolist()
    values = {
        **vars(exported),
        "hops": stream.hops,
        "rate": stream.rate,
        "labels": stream.labels,
        "scoring": stream.scoring,
        "memory_bytes": exported.memory_bytes,
        "image_words": c_text.words(exported.image.data),
        "row_count": len(silence),
        "silence": c_text.initializer(map(c_text.real if network.input.is_float else str, silence)),
    }
    if scoring := stream.scoring:
        values |= {
            "score_type": c_text.type_name(network.outputs[scoring.output.number].dtype),
            "score_offset": coding.byte_offset(scoring.output, network, tables),
            "float_limit": FLOAT_LIMIT,
            "float_unit": FLOAT_UNIT,
        }
    return values | {"tables": tables.definitions}
