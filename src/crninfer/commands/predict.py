"""`crninfer predict`."""

from typing import Annotated

import typer
from typer import Option

from crninfer.commands import common, saved


def command(
    folder: saved.Folder,
    out: common.OutFile,
    times: Annotated[
        str | None, Option(help="START:STOP:COUNT, or a list (default: the run's length).")
    ] = None,
    initial: Annotated[
        str | None, Option(help="A new run's start and conditions, as 'A=1,*=0,temperature=40'.")
    ] = None,
    additions: common.Additions = None,
    run: Annotated[
        str | None, Option(help="The run to follow, or to model a new one on (default: the first).")
    ] = None,
    bands: Annotated[
        bool | None, Option("--bands/--no-bands", help="95% limits (default: if the result has them).")
    ] = None,
    measured: Annotated[
        bool, Option("--measured", help="The data's columns, in place of the species.")
    ] = False,
    network: Annotated[int, Option(min=1, help="Which network, by its rank from 1.")] = 1,
) -> None:
    """Predict a fitted run or a new one, with 95% bands."""
    from crninfer.errors import InputError
    from crninfer.reporting.csv import csv_text
    from crninfer.saving.guard import Output

    saved.require_csv(out)
    asked = None if times is None else common.times_of(times)
    result, inputs = saved.opened(folder, additions)
    if network > len(result.networks):
        raise InputError(f"--network must be from 1 to {len(result.networks)}, not {network}.")
    output = Output("a prediction", [out], inputs)
    output.check()
    bands = result.best.spread is not None if bands is None else bands
    table = result.predict(
        asked,
        initial,
        0 if run is None else run,
        additions=additions,
        bands=bands,
        measured=measured,
        network=network - 1,
    )
    output.write({out: csv_text(table)})
    typer.echo(
        table.iloc[:: -(len(table) // 8 + 1)][::-1].to_string(index=False, float_format="{:.4g}".format)
    )
    if not result.adequate:
        typer.echo("The model does not fit its data adequately, so treat this with care.")
    typer.echo(f"Wrote {out}: {len(table)} times{', with 95% bands' * bands}.")
