"""`crninfer design`."""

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
    from crninfer.planning.kinetics.design import design
    from crninfer.planning.kinetics.sheet import follow_up, sources
    from crninfer.reporting.design_output import DesignFiles, describe_design, save_design
    from crninfer.reporting.result import load

    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"{out}: --out must be a file that ends in .csv.")
    result = load(folder)
    inputs = {Path(path).resolve() for path in (*sources(result), prices) if path}
    for path in DesignFiles.beside(out):
        if path.resolve() in inputs:
            raise InputError(f"{path}: --out would overwrite an input.")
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
    files = save_design(plan, out)
    typer.echo(describe_design(plan))
    typer.echo(f"\nThe rivals' predictions are in {files.figure}. Fill in {files.sheet}, then run")
    typer.echo(f"  {follow_up(result, files.sheet, files.initial, out.with_name(f'{out.stem}_result'))}")
