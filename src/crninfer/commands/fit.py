"""`crninfer fit`."""

from pathlib import Path
from typing import Annotated

import typer

from crninfer.commands import common


def command(
    data: common.Data,
    out: common.OutFolder,
    reactions: Annotated[
        Path | None, typer.Option(help="The mechanism, as reaction text or SBML; none for a PEtab problem.")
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
    ends: Annotated[
        list[Path] | None, typer.Option(help="For a PEtab problem, a file from `crninfer starts`; repeat it.")
    ] = None,
    seed: common.Seed = 0,
    workers: common.WorkerCount = None,
) -> None:
    """Fit the rate constants of a known mechanism, or a PEtab problem given by its YAML file."""
    arguments = locals()
    from crninfer.api.fit import fit

    common.analyse(fit, arguments)
