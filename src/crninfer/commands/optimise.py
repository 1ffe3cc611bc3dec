"""`crninfer optimise`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from crninfer.commands import common, saved


def command(
    folder: saved.Folder,
    out: common.OutFile,
    maximise: Annotated[str | None, Option(help="A formula, such as 'P' or 'P / A0 - 0.01 * time'.")] = None,
    minimise: Annotated[str | None, Option(help="A formula, such as 'time' or 'cost'.")] = None,
    limits: Annotated[list[str] | None, Option("--limit", help="Such as 'Q < 0.02'; repeat it.")] = None,
    ranges: Annotated[
        list[str] | None,
        Option(
            "--range",
            help="What may vary, as 'temperature=20:60,time=0:90'; the rest is as in the first run.",
        ),
    ] = None,
    additions: saved.Dosing = None,
    prices: Annotated[
        Path | None, Option(help="A table of item,price, by the unit; it gives `cost`.")
    ] = None,
    confidence: Annotated[float, Option(help="The probability with which the limits must hold.")] = 0.9,
    seed: common.Seed = 0,
) -> None:
    """Find the conditions that best meet an objective, with limits that are likely to hold."""
    from crninfer.planning.optimise.optimise import optimise
    from crninfer.reporting.optimum_output import OptimumFiles, describe_optimum, optimum_contents
    from crninfer.saving.guard import Output

    saved.require_csv(out)
    result, inputs = saved.opened(folder, prices, additions)
    files = OptimumFiles.beside(out)
    output = Output("a plan", files, inputs)
    output.check()
    best = optimise(
        result,
        maximise,
        minimise,
        limits,
        ranges,
        additions=additions,
        prices=prices,
        confidence=confidence,
        seed=seed,
    )
    output.write(optimum_contents(best, files))
    typer.echo(describe_optimum(best))
    dosed = f", with the additions in {files.additions}" * (best.additions is not None)
    typer.echo(f"\nSaved in {files.table}{dosed}; {files.figure} draws it.")
