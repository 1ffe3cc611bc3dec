"""`crninfer suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from crninfer.commands.common import Ignore, OutFile, Seed
from crninfer.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_POLICIES = "value, random, cost-blind, price-scaled, price-subtracted, scan, greedy or cheapest-first."


def command(
    table: Annotated[Path, typer.Argument(help="Every possible experiment, with the results so far.")],
    out: OutFile,
    target: Annotated[str, Option(help="The column to improve; empty where not yet run.")] = "Yield",
    prices: Annotated[Path | None, Option(help="A table of item,price; each item is paid once.")] = None,
    batch: Annotated[int, Option(min=1, help="How many experiments to choose.")] = 5,
    budget: Annotated[float | None, Option(help="The most that this batch may cost.")] = None,
    policy: Annotated[str, Option(help=_POLICIES)] = "value",
    surrogate: Annotated[str, Option(help="gp, forest or xgboost.")] = "gp",
    kernel: Annotated[str, Option(help="product, tanimoto, rbf, matern or linear.")] = "product",
    acquisition: Annotated[
        str | None, Option(help="ei or gibbon (default: ei for the value policy).")
    ] = None,
    minimise: Annotated[bool, Option("--minimise", "--minimize", help="Lower is better.")] = False,
    span: Annotated[
        tuple[float, float] | None, Option(help="The lowest and highest possible result.")
    ] = None,
    row_cost: Annotated[str, Option(help="Paid for every experiment: a number, or a column.")] = "0",
    made: Annotated[list[str] | None, Option(help="SMILES columns to cost by similarity.")] = None,
    owned: Annotated[list[str] | None, Option(help="An item already in stock; repeat it for more.")] = None,
    categories: Annotated[list[str] | None, Option(help="Columns to read as plain labels.")] = None,
    ignore: Ignore = None,
    report: Annotated[Path | None, Option(help="PNG file for held-out predictions.")] = None,
    seed: Seed = 0,
) -> None:
    """Choose the next batch of experiments: the best yield for the money."""
    import warnings

    from crninfer.files import located
    from crninfer.planning.yields.suggest import suggest
    from crninfer.reporting.csv import csv_text
    from crninfer.saving.guard import Output

    if report and report.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{report}: --report must end in .png, .svg or .pdf.")
    output = Output("a plan", [out, report] if report else [out], located([table, prices]))
    output.check()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        rows = suggest(
            table,
            target,
            prices,
            batch,
            seed,
            budget=budget,
            policy=policy,
            surrogate=surrogate,
            kernel=kernel,
            acquisition=acquisition,
            minimise=minimise,
            span=span,
            row_cost=row_cost,
            made=_columns(made),
            owned=owned or (),
            ignore=_columns(ignore),
            categories=_columns(categories),
            validate=report is not None,
        )
    target = rows.attrs["target"]
    for warning in caught:
        typer.echo(f"warning: {warning.message}", err=True)
    sheet = rows.drop(columns="row", errors="ignore")
    sheet.insert(0, "row", rows.index + 1)
    contents: dict[Path, str | bytes] = {out: csv_text(sheet)}
    if report:
        import pandas as pd

        from crninfer.reporting.plots.style import render
        from crninfer.studies.planning.figures import regression_figure

        figure = regression_figure(pd.DataFrame(rows.attrs["held_out"]), target)
        contents[report] = render(figure, report.suffix[1:].lower())
    output.write(contents)
    typer.echo(_summary(sheet.drop(columns=[target, "to_buy"]), rows.attrs, batch))


def _columns(options: list[str] | None) -> list[str]:
    return [name.strip() for option in options or () for name in option.split(",")]


def _summary(sheet: pd.DataFrame, attrs: dict, wanted: int) -> str:
    lines = [sheet.to_string(index=False, float_format="{:.4g}".format, na_rep="", max_colwidth=28), ""]
    if len(sheet) < wanted:
        lines.append(f"Only {len(sheet)} of {wanted}: no other experiment is left within the budget.")
    lines += [f"Buy {item}: {price:,.10g}" for item, price in attrs["purchases"].items()] or [
        "Nothing to buy."
    ]
    return "\n".join([*lines, f"Total: {attrs['total']:,.10g}"])
