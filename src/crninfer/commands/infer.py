"""`crninfer infer`."""

from pathlib import Path
from typing import Annotated

import typer

from crninfer.commands import common


def command(
    data: common.Data,
    out: common.OutFolder,
    candidates: Annotated[
        Path | None,
        typer.Option(help="Reactions to choose from (default: all of up to two molecules a side)."),
    ] = None,
    keep: Annotated[Path | None, typer.Option(help="Reactions that every network must hold.")] = None,
    exclude: Annotated[Path | None, typer.Option(help="Reactions that no network may hold.")] = None,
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
    formulas: Annotated[
        str | None,
        typer.Option(help="Allow only balanced reactions: 'A=C2H4,B=28.05', or a table of the same."),
    ] = None,
    reservoirs: Annotated[
        str | None, typer.Option(help="Unmeasured substances that may balance either side, as 'H2,H2O'.")
    ] = None,
    basis: Annotated[str, typer.Option(help="Whether concentrations are molar or mass.")] = "molar",
    hidden: Annotated[
        list[str] | None,
        typer.Option(help="An unmeasured intermediate or catalyst; give its initial value too."),
    ] = None,
    homeostasis: common.Homeostasis = False,
    laws: Annotated[str, typer.Option(help="any, or mass-action to seek no other rate law.")] = "any",
    overall: Annotated[
        str | None,
        typer.Option(help="The known reaction, as 'A + B -> P' or a file; only its law is sought."),
    ] = None,
    residual: Annotated[str, typer.Option(help="auto, shooting or weak.")] = "auto",
    time_limit: Annotated[float | None, typer.Option(help="Seconds after which the search stops.")] = None,
    select: Annotated[
        str | None,
        typer.Option(help="search, ratio or threshold (default: search; ratio with any option below)."),
    ] = None,
    penalty: Annotated[str | None, typer.Option(help="l1, log-l1 (default), approx-l0 or horseshoe.")] = None,
    strength: Annotated[
        float | None, typer.Option(help="The penalty's λ (default: the published one).")
    ] = None,
    optimiser: Annotated[str | None, typer.Option(help="gauss-newton (default) or bfgs.")] = None,
    scale: Annotated[str | None, typer.Option(help="Optimise on the log (default) or linear scale.")] = None,
    raw_units: Annotated[
        bool, typer.Option("--raw-units", help="Penalise constants as they are, so that units matter.")
    ] = False,
    threshold: Annotated[float | None, typer.Option(help="For --select threshold (default 0.01).")] = None,
    starts: common.Starts = None,
    seed: common.Seed = 0,
    workers: common.WorkerCount = None,
) -> None:
    """Find which reactions are happening, and how sure that is."""
    hidden = common.listed(hidden)
    arguments = locals()
    from crninfer.api.infer import infer

    common.analyse(infer, arguments)
