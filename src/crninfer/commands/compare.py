"""`crninfer compare`."""

from pathlib import Path
from typing import Annotated

import typer

from crninfer.commands import common


def command(
    data: common.Data,
    out: common.OutFolder,
    models: Annotated[
        list[Path] | None, typer.Option("--model", help="A mechanism, named after its file; repeat it.")
    ] = None,
    family: Annotated[str | None, typer.Option(help="enzyme, catalysis or degradation.")] = None,
    roles: Annotated[
        str | None, typer.Option(help="Which name has which role in the family, as 'S=glucose,I=drug'.")
    ] = None,
    initial: common.Initial = None,
    additions: common.Additions = None,
    start_time: common.StartTime = None,
    exact_initial: common.ExactInitial = False,
    reference_temperature: common.ReferenceTemperature = None,
    noise: common.Noise = "species",
    correlation: common.Correlation = "auto",
    observe: common.Observe = None,
    ignore: common.Ignore = None,
    time: common.Time = None,
    run: common.Run = None,
    species: common.Species = None,
    condition: common.Condition = None,
    starts: common.Starts = None,
    seed: common.Seed = 0,
    workers: common.WorkerCount = None,
) -> None:
    """Rank a few mechanisms, or a family of them, by their evidence."""
    arguments = locals()
    from crninfer.api.compare import compare

    common.analyse(compare, arguments)
