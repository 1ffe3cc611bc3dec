"""A design as files, and as a summary for the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crninfer.data.tables import to_frame
from crninfer.planning.kinetics.design import Design
from crninfer.planning.kinetics.sheet import needs_copy
from crninfer.planning.kinetics.space import loadings
from crninfer.reporting.csv import csv_text
from crninfer.reporting.plots import style
from crninfer.reporting.plots.design import design_figure, difference
from crninfer.results.record import Record
from crninfer.saving.guard import Output

_LISTED = 6  # rivals


class DesignFiles(NamedTuple):
    sheet: Path
    initial: Path
    figure: Path
    earlier: Path | None  # a copy of the result's data, if their own files cannot serve

    @classmethod
    def beside(cls, sheet: Path, record: Record) -> "DesignFiles":
        initial, figure, earlier = (
            sheet.with_name(sheet.stem + end) for end in ("_initial.csv", ".png", "_earlier.csv")
        )
        return cls(sheet, initial, figure, earlier if needs_copy(record) else None)

    def output(self, inputs: Sequence[Path]) -> Output:
        return Output("a plan", [path for path in self if path], inputs)


def design_contents(plan: Design, files: DesignFiles) -> dict[Path, str | bytes]:
    contents: dict[Path, str | bytes] = {
        files.sheet: csv_text(plan.sheet),
        files.initial: csv_text(plan.initial),
        files.figure: style.render(design_figure(plan)),
    }
    if files.earlier:
        contents[files.earlier] = csv_text(to_frame(plan.rivals.record.data))
    return contents


def describe_design(plan: Design) -> str:
    record, models, lines = plan.rivals.record, plan.rivals.models, []
    unit, time_unit = (f" {name}" if name else "" for name in (record.data.unit, record.data.time_unit))
    for run in plan.runs:
        amounts = [f"{name} = {x:g}{unit}" for name, x in zip(record.species, run.start) if x]
        loaded = zip(loadings(record), run.start[len(record.species) :])
        start = ", ".join([*amounts, *(f"{name} = {x:g}" for name, x in loaded)])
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
