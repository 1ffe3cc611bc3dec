"""`crninfer design`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from crninfer.commands import common, saved


def command(
    folder: saved.Folder,
    out: common.OutFile,
    target: Annotated[
        list[str] | None, Option(help="A parameter, derived quantity or formula to tighten; repeat it.")
    ] = None,
    prices: Annotated[Path | None, Option(help="A table of item,price; each species is bought once.")] = None,
    batch: Annotated[int, Option(min=1, help="How many runs to plan.")] = 1,
    budget: Annotated[float | None, Option(help="The most that this batch may cost.")] = None,
    ranges: Annotated[
        list[str] | None,
        Option("--range", help="What may vary, as 'A=0:2,*=0,temperature=20:60' (default: as seen)."),
    ] = None,
    additions: saved.Dosing = None,
    duration: Annotated[float | None, Option(help="The latest sample (default: as in the data).")] = None,
    samples: Annotated[
        int | None, Option(help="Samples in a run (default: as in the data, up to 30).")
    ] = None,
    run_cost: Annotated[float, Option(help="Paid for every run.")] = 0.0,
    sample_cost: Annotated[float, Option(help="Paid for every sample.")] = 0.0,
    owned: Annotated[
        list[str] | None, Option(help="Species in stock that no earlier run started with.")
    ] = None,
    seed: common.Seed = 0,
) -> None:
    """Plan the runs that best tell the credible networks apart, or tighten the parameters."""
    from crninfer.planning.kinetics.design import design
    from crninfer.planning.kinetics.sheet import follow_up, lost_files
    from crninfer.reporting.design_output import DesignFiles, describe_design, design_contents

    saved.require_csv(out)
    result, inputs = saved.opened(folder, prices, additions)
    files = DesignFiles.beside(out, result, additions is not None)
    output = files.output(inputs)
    output.check()
    plan = design(
        result,
        prices,
        batch,
        budget,
        seed,
        target=target or (),
        ranges=ranges,
        additions=additions,
        duration=duration,
        samples=samples,
        run_cost=run_cost,
        sample_cost=sample_cost,
        owned=common.listed(owned),
    )
    output.write(design_contents(plan, files))
    typer.echo(describe_design(plan))
    typer.echo(f"\nThe predictions are in {files.figure}. Fill in {files.sheet}, then run")
    after = out.with_name(f"{out.stem}_result")
    dosed = None if plan.additions is None else files.additions
    typer.echo(f"  {follow_up(result, files.sheet, files.initial, after, files.earlier, dosed)}")
    if files.earlier:
        typer.echo(
            f"The earlier files are not at hand, or were read by position, so {files.earlier} holds the result's data."
        )
    if lost := lost_files(result):
        typer.echo(f"Not found from here: {', '.join(lost)}. Add the folder to each in that command.")
