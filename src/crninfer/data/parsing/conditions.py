"""Temperature and pH, which must be the same throughout since no constant depends on them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.headings import Heading
from crninfer.data.parsing.numbers import scan
from crninfer.errors import InputError

# How far the means of two runs may differ, and how far one run may drift.
_TOLERANCES = {"temperature": (0.5, 2.0), "pH": (0.05, 0.5)}


class Condition(NamedTuple):
    heading: Heading
    values: np.ndarray  # [row]; NaN where none is given
    words: np.ndarray | None = None  # [row]; text such as `RT`, or empty

    def at(self, rows: np.ndarray) -> "Condition":
        return Condition(self.heading, self.values[rows], None if self.words is None else self.words[rows])


def read_condition(block: Block, column: int) -> Condition:
    cells = [re.sub(r"(?<=\d)\s*(?:[°º]\s*[CF]?|[CK℃])$", "", cell) for cell in block.text(column)]
    numbers = scan(block, column, cells)
    words = np.full(len(cells), "", object)
    words[list(numbers.unread)] = [cells[row].casefold() for row in numbers.unread]
    return Condition(block.heading(column), numbers.values, words)


def require_same(source: str, runs: Iterable[tuple[str, np.ndarray, Sequence[Condition]]]) -> None:
    """Refuse runs that differ in a condition. Each comes as its name, its rows and its table's conditions."""
    seen: dict[str, dict[str, float | str]] = {}
    for run, rows, conditions in runs:
        for (role, name, unit), values, words in conditions:
            between, within = _TOLERANCES[role]
            advice = f"Rate constants cannot depend on it: fit each {role} apart, or pass --ignore {name!r}."
            given = values[rows][np.isfinite(values[rows])]
            given = given - 273.15 if unit == "K" else (given - 32) / 1.8 if unit == "°F" else given
            if given.size and np.ptp(given) > within:
                span = f"from {given.min():g} to {given.max():g}"
                raise InputError(f"{source}: {name!r} goes {span} within run {run!r}. {advice}")
            levels: list[float | str] = [float(given.mean())] if given.size else []
            levels += [] if words is None else sorted(set(words[rows]) - {""})
            # Two probes may differ from each other; a lone column is compared under any heading.
            twins = sum(other.heading.role == role for other in conditions) > 1
            extremes = seen.setdefault(name if twins else role, {})
            for level in levels:
                for other, known in extremes.items():
                    texts = isinstance(level, str) or isinstance(known, str)
                    if level != known if texts else abs(float(level) - float(known)) > between:
                        pair = " and ".join(x if isinstance(x, str) else f"{x:g}" for x in (known, level))
                        raise InputError(
                            f"{source}: runs {other!r} and {run!r} differ in {name!r} ({pair}). {advice}"
                        )
                if level not in extremes.values():
                    extremes[run] = level
