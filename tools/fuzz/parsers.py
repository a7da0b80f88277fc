"""Harnesses for the parsers in Python. Each says whether it took its input. A fault is raised.

python tools/fuzz/parsers.py NAME [libFuzzer's options] runs one under atheris.
"""

import itertools
import json
import random
import sys
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path
from unittest import mock

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(["edgeq"]) if __name__ == "__main__" else nullcontext():
    from edgeq import EdgeqError
    from edgeq.device import link
    from edgeq.device.agent import Agent
    from edgeq.device.runtime import BoardRuntime
    from edgeq.hardware.board import load_board
    from edgeq.plan.image import Image
    from edgeq.plan.tuning import parse_tuning, tuning_file

BOARD = load_board("stm32")
IMAGE = Image((Path(__file__).resolve().parents[2] / "tests/formats/image-1.eqb").read_bytes())


class ScriptedPort:
    """Answers each request with the next piece of `script`: a flag, a length and data. An odd flag
    frames the data as a valid reply, whose status is the rest of the flag."""

    port, in_waiting = "script", 0

    def __init__(self, script):
        self.script, self.waiting = script, b""

    def reset_input_buffer(self):
        pass

    def write(self, frame):
        version, command, sequence, *_ = link.decode_frame(frame[1:-1])
        flag, length = self.script[:2].ljust(2, b"\0")
        self.waiting, self.script = self.script[2 : 2 + length], self.script[2 + length :]
        if flag & 1:
            header = bytes([version, command | 0x80, sequence, flag >> 1])
            self.waiting = link.encode_frame(header + self.waiting)

    def read(self, _):
        data, self.waiting = self.waiting, b""
        return data


def replies(data):
    port, clock = ScriptedPort(data), itertools.count(step=0.2)

    def now():
        """Once the script has run out, every time-out passes at once."""
        return next(clock) * (1 if port.script or port.waiting else 1e12)

    with mock.patch.object(link.time, "monotonic", now), suppress(EdgeqError):
        runtime = BoardRuntime(port, BOARD, IMAGE)
        cost = runtime.run()
        assert cost.cycles / runtime.clock_hz >= 0
        assert len(runtime.read_output()) == IMAGE.header["output_bytes"]
        agent = Agent(port)
        if not agent.why_not_storing(BOARD, IMAGE):
            agent.store(IMAGE, lambda *_: None)
        return True
    return False


def tuning(data):
    with suppress(EdgeqError):
        entries = parse_tuning(data, "The file")
        written = tuning_file(entries)
        assert tuning_file(parse_tuning(written, "Its copy")) == written
        return True
    return False


def changed_json(data, most, seed):
    """Changes to bytes seldom leave valid JSON, so most of these replace or drop one value."""
    rng, places = random.Random(seed), []

    def note(fields):
        places.extend((fields, key) for key in fields)
        return fields

    with suppress(ValueError, RecursionError, IndexError):
        whole = json.loads(data, object_hook=note)
        (fields, key), (others, other) = rng.choice(places), rng.choice(places)
        odd = [
            None,
            True,
            -1,
            10**400,
            0.5,
            float("nan"),
            "",
            "\ud800",
            [],
            {},
            [whole],
            others[other],
        ]
        fields[rng.choice([key, key, key, other])] = json.loads(json.dumps(rng.choice(odd)))
        if seed % 7 == 0:
            del fields[key]
        if seed % 4 and len(changed := json.dumps(whole).encode()) <= most:
            return changed
    return atheris.Mutate(data, most)


if __name__ == "__main__":
    warnings.simplefilter("error")
    mutator = {"custom_mutator": changed_json} if sys.argv[1] == "tuning" else {}
    atheris.Setup(sys.argv[:1] + sys.argv[2:], globals()[sys.argv[1]], **mutator)
    atheris.Fuzz()
