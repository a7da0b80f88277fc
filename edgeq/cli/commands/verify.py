"""`edgeq verify`."""

from typing import Annotated

import typer

import edgeq
from edgeq.cli.data_options import DataOptions
from edgeq.cli.options import Inputs, Json, ModelArgument, Port, Target
from edgeq.cli.plan_options import PlanOptions
from edgeq.cli.printing import progress_bar, say, show
from edgeq.cli.stream_options import Hop, Stream


def command(
    model: ModelArgument = None,
    inputs: Inputs = None,
    on: Target = "host",
    port: Port = None,
    samples: Annotated[int, typer.Option(min=1, help="Random samples, without --input.")] = 4,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the random samples.")] = 0,
    stream: Stream = False,
    hop: Hop = None,
    as_json: Json = False,
    *,
    reading: DataOptions,
    planning: PlanOptions,
) -> None:
    """Compare every layer on a target with the reference."""
    loaded, data = planning.load(model), reading.of(inputs)
    with progress_bar() as progress:
        result = edgeq.verify(
            loaded,
            data,
            on=on,
            port=port,
            samples=samples,
            seed=seed,
            progress=progress,
            stream=stream,
            hop=hop,
        )
    show(result, as_json, print_result)
    if not result.verified:
        raise typer.Exit(1)


def print_result(result: "edgeq.VerifyResult") -> None:
    if (found := result.mismatch) is None:
        say(
            f"{result.target} equals the reference in all {result.layers} layers, on "
            f"{result.samples:,} samples."
        )
    else:
        say(
            f"{result.target} first differs from the reference in {found.layer!r} "
            f"({found.kernel}): {found.actual}, not {found.expected}, at {found.position} of "
            f"sample {found.sample}. Please report this, with the model."
        )
