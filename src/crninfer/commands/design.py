"""`crninfer design`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from crninfer.commands import common
from crninfer.errors import InputError


def command(
    folder: Annotated[Path, typer.Argument(help="A result of infer.")],
    out: common.OutFile,
    prices: Annotated[Path | None, Option(help="A table of item,price; each species is bought once.")] = None,
    batch: Annotated[int, Option(min=1, help="How many runs to plan.")] = 1,
    budget: Annotated[float | None, Option(help="The most that this batch may cost.")] = None,
    ranges: Annotated[
        list[str] | None,
        Option("--range", help="Starting values, as 'A=0:2,B=1,*=0' (default: 0 to the most seen)."),
    ] = None,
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
    """Plan the runs that best tell the credible networks apart."""
    from crninfer.files import located
    from crninfer.planning.kinetics.design import design
    from crninfer.planning.kinetics.sheet import follow_up, lost_files
    from crninfer.reporting.design_output import DesignFiles, describe_design, design_contents
    from crninfer.reporting.result import load
    from crninfer.saving.manifest import inputs_of

    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"{out}: --out must be a file that ends in .csv.")
    saved = folder if folder.is_file() else folder / "result.json"
    result = replace(load(saved), inputs=tuple(inputs_of(saved)))
    files = DesignFiles.beside(out, result)
    output = files.output(located([saved, prices, *result.inputs]))
    output.check()
    plan = design(
        result,
        prices,
        batch,
        budget,
        seed,
        ranges=ranges,
        duration=duration,
        samples=samples,
        run_cost=run_cost,
        sample_cost=sample_cost,
        owned=common.listed(owned),
    )
    output.write(design_contents(plan, files))
    typer.echo(describe_design(plan))
    typer.echo(f"\nThe rivals' predictions are in {files.figure}. Fill in {files.sheet}, then run")
    after = out.with_name(f"{out.stem}_result")
    typer.echo(f"  {follow_up(result, files.sheet, files.initial, after, files.earlier)}")
    if files.earlier:
        typer.echo(
            f"The earlier files are not at hand, or were read by position, so {files.earlier} holds the result's data."
        )
    if lost := lost_files(result):
        typer.echo(f"Not found from here: {', '.join(lost)}. Add the folder to each in that command.")
