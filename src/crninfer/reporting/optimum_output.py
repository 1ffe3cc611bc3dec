"""The best conditions as files, and as a summary for the terminal."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from crninfer.planning.optimise.optimise import BestRun
from crninfer.planning.runs.space import stated, unit_of_name
from crninfer.reporting.csv import csv_text
from crninfer.reporting.plots import style
from crninfer.reporting.plots.optimum import optimum_figure
from crninfer.reporting.wording import digits_for, number, percent


class OptimumFiles(NamedTuple):
    table: Path
    figure: Path
    additions: Path

    @classmethod
    def beside(cls, table: Path) -> OptimumFiles:
        return cls(table, *(table.with_name(table.stem + end) for end in (".png", "_additions.csv")))


def _table(best: BestRun) -> pd.DataFrame:
    record, goal = best.goal.space.record, best.goal
    rows: list[dict] = [
        {
            "kind": "chosen" if name in best.chosen else "held",
            "name": name,
            "value": x,
            "unit": unit_of_name(record, name),
        }
        for name, x in best.conditions.items()
    ]
    low, high = best.interval
    rows.append(
        {"kind": "objective", "name": goal.objective, "value": best.predicted, "low": low, "high": high}
    )
    rows += ({"kind": "limit", "name": row.pop("limit"), **row} for row in best.limits.to_dict("records"))
    rows += [{"kind": "all limits", "probability": best.probability}] * bool(goal.limits)
    rows += [{"kind": "cost", "value": best.cost}] * (best.cost is not None)
    rows += ({"kind": "note", "name": note} for note in best.notes)
    return pd.DataFrame(rows, columns=["kind", "name", "value", "unit", "low", "high", "probability"])


def optimum_contents(best: BestRun, files: OptimumFiles) -> dict[Path, str | bytes]:
    contents: dict[Path, str | bytes] = {
        files.table: csv_text(_table(best)),
        files.figure: style.render(optimum_figure(best)),
    }
    if (additions := best.additions) is not None:
        contents[files.additions] = csv_text(additions)
    return contents


def _estimate(value: float, low: float, high: float) -> str:
    value_text, *ends = (number(x, min(digits_for(value, low, high), 5)) for x in (value, low, high))
    return value_text if ends[0] == ends[1] else f"{value_text} (95%: {' to '.join(ends)})"


def describe_optimum(best: BestRun) -> str:
    goal, record = best.goal, best.goal.space.record
    chosen = {name: best.conditions[name] for name in best.chosen}
    held = {name: x for name, x in best.conditions.items() if name not in chosen and x}
    lines = [
        f"{word}: {stated(record, values)}" for word, values in (("Choose", chosen), ("Hold", held)) if values
    ]
    lines += ["", f"{goal.objective} = {_estimate(best.predicted, *best.interval)}"]
    for text, value, low, high, chance in best.limits.itertuples(index=False):
        lines.append(
            f"{text} holds with probability {percent(chance)}; its left side is {_estimate(value, low, high)}"
        )
    lines += [f"All the limits hold with probability {percent(best.probability)}"] * (len(goal.limits) > 1)
    lines += [f"Cost: {number(best.cost, 4)}"] * (best.cost is not None)
    return "\n".join([*lines, *[""] * bool(best.notes), *best.notes])
