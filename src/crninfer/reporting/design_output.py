"""A design as files, and as a summary for the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crninfer.data.tables import to_frame
from crninfer.planning.kinetics.design import Design
from crninfer.planning.kinetics.sheet import needs_copy
from crninfer.planning.runs.space import stated
from crninfer.reporting.csv import csv_text
from crninfer.reporting.plots import style
from crninfer.reporting.plots.design import design_figure, difference
from crninfer.reporting.wording import number
from crninfer.results.record import Record
from crninfer.saving.guard import Output

_LISTED = 6  # rivals


class DesignFiles(NamedTuple):
    sheet: Path
    initial: Path
    figure: Path
    earlier: Path | None  # a copy of the result's data, if their own files cannot serve
    additions: Path | None

    @classmethod
    def beside(cls, sheet: Path, record: Record, dosed: bool = False) -> DesignFiles:
        ends = "_initial.csv", ".png", "_earlier.csv", "_additions.csv"
        initial, figure, earlier, additions = (sheet.with_name(sheet.stem + end) for end in ends)
        dosed = dosed or record.data.dosed
        return cls(
            sheet, initial, figure, earlier if needs_copy(record) else None, additions if dosed else None
        )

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
    if files.additions and (additions := plan.additions) is not None:
        contents[files.additions] = csv_text(additions)
    return contents


def _contrasts(plan: Design) -> list[str]:
    models = plan.rivals.models
    lines = ["The deviance that the true one of a pair should gain (10 is odds of about 150 to 1):"]
    lines.append("network  probability  if 1 is true  if it is true  against network 1")
    for rank, chance, first, own in plan.contrasts.head(_LISTED).itertuples(index=False):
        change = difference(models[rank - 1], models[0])
        lines.append(f"{rank:7}  {chance:11.1%}  {first:12,.1f}  {own:13,.1f}  {change}")
    return lines


def _precision(plan: Design) -> list[str]:
    table = plan.precision.to_string(index=False, float_format=number)
    return ["Half the width of each 95% interval, now and as expected afterwards:", table]


def describe_design(plan: Design) -> str:
    space, record, lines = plan.rivals.space, plan.rivals.record, []
    time_unit = f" {record.data.time_unit}" if record.data.time_unit else ""
    for run in plan.runs:
        values = space.values(run.start).items()
        start = {n: x for n, x in values if (x or n not in record.species) and n not in space.inherited}
        lines.append(
            f"{run.name}: start with {stated(record, start)}; {len(run.times)} samples in {run.times[-1]:g}{time_unit}."
        )
    lines += ["", *(_precision(plan) if len(plan.precision) else _contrasts(plan))]
    bought = [f"Buy {item}: {price:,.10g}" for run in plan.runs for item, price in run.purchases.items()]
    return "\n".join(
        [*lines, "", *plan.notes, *(bought or ["Nothing to buy."]), f"Total: {plan.total:,.10g}"]
    )
