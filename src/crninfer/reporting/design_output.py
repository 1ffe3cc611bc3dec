"""A design as files, and as a summary for the terminal."""

from pathlib import Path
from typing import NamedTuple

from crninfer.files import PathLike, staged
from crninfer.planning.kinetics.design import Design
from crninfer.reporting.csv import csv_text
from crninfer.reporting.plots import style
from crninfer.reporting.plots.design import design_figure, difference

_LISTED = 6  # rivals


class DesignFiles(NamedTuple):
    sheet: Path
    initial: Path
    figure: Path

    @classmethod
    def beside(cls, sheet: PathLike) -> "DesignFiles":
        path = Path(sheet)
        return cls(path, path.with_name(f"{path.stem}_initial.csv"), path.with_name(f"{path.stem}.png"))


def save_design(plan: Design, sheet: PathLike) -> DesignFiles:
    """Write the sheet, with the initial values and the figure beside it."""
    files = DesignFiles.beside(sheet)
    with staged(files.sheet.parent) as scratch:
        for path, table in ((files.sheet, plan.sheet), (files.initial, plan.initial)):
            (scratch / path.name).write_text(csv_text(table), encoding="utf-8", newline="")
        (scratch / files.figure.name).write_bytes(style.render(design_figure(plan)))
    return files


def describe_design(plan: Design) -> str:
    record, models, lines = plan.rivals.record, plan.rivals.models, []
    unit, time_unit = (f" {name}" if name else "" for name in (record.data.unit, record.data.time_unit))
    for run in plan.runs:
        start = ", ".join(f"{name} = {x:g}{unit}" for name, x in zip(record.species, run.start) if x)
        lines.append(
            f"{run.name}: start with {start}; {len(run.times)} samples in {run.times[-1]:g}{time_unit}."
        )
    lines += ["", "The deviance that the true one of a pair should gain (10 is odds of about 150 to 1):"]
    lines.append("network  probability  if 1 is true  if it is true  against network 1")
    for number, chance, first, own in plan.contrasts.head(_LISTED).itertuples(index=False):
        change = difference(models[number - 1], models[0])
        lines.append(f"{number:7}  {chance:11.1%}  {first:12,.1f}  {own:13,.1f}  {change}")
    bought = [f"Buy {item}: {price:,.10g}" for run in plan.runs for item, price in run.purchases.items()]
    return "\n".join(
        [*lines, "", *plan.notes, *(bought or ["Nothing to buy."]), f"Total: {plan.total:,.10g}"]
    )
