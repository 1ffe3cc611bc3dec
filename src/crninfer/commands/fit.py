"""`crninfer fit`."""

from pathlib import Path
from typing import Annotated

import typer

from crninfer.commands import common


def command(
    data: common.Data,
    reactions: Annotated[Path, typer.Option(help="The mechanism, as reaction text or SBML.")],
    out: common.OutFolder,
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
    homeostasis: common.Homeostasis = False,
    kinetics: Annotated[
        str, typer.Option(help="mass-action (as each line says), additive, or neural to learn the rate law.")
    ] = "mass-action",
    aggregation: Annotated[
        str, typer.Option(help="How a neural rate joins substrates: product or sum.")
    ] = "product",
    learn_stoichiometry: Annotated[
        bool, typer.Option("--learn-stoichiometry", help="Learn whole coefficients on the reactions' graph.")
    ] = False,
    starts: common.Starts = None,
    seed: common.Seed = 0,
    workers: common.WorkerCount = None,
) -> None:
    """Fit the rate constants of a known mechanism."""
    from crninfer.api import fit

    options = {
        name: value for name, value in locals().items() if name not in ("data", "out", "ignore", "fit")
    }
    common.analyse(fit, data, ignore, out, options)
