"""Columns that remark on experiments rather than describe them: notes, dates, other results, numbering."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from crninfer.planning.cells import NamedTable, number
from crninfer.planning.prices import Rows

_NOTES = re.compile(r"(?<![a-z])(?:(?:note|comment|remark|observation)s?|status)(?![a-z])", re.IGNORECASE)
_BLANK = re.compile(r"[-–—]*")
_FAILURE = re.compile(r"\b(?:failed|no (?:reaction|product|conversion)|decomposed)\b", re.IGNORECASE)
# Numbering parts planned repeats from their originals too. Up to a tenth of the rows may be such repeats.
_WITH_REPEATS = 1.1


def untried(columns: Iterable[Rows], run: NDArray[np.bool_]) -> Rows:
    """Rows not yet run, without any whose levels repeat those of a row that was, or of an earlier one."""
    conditions = np.zeros(len(run), dtype=np.intp)
    for codes in columns:
        conditions = np.unique(conditions * (codes.max() + 1) + codes, return_inverse=True)[1]
    first = np.unique(conditions, return_index=True)[1]
    return np.sort(np.delete(first, conditions[run]))


def remarks(
    sheet: NamedTable, names: Sequence[str], run: NDArray[np.bool_], kept: Collection[str]
) -> dict[str, str]:
    """The columns to skip, each with the reason. One that tells experiments apart stays, unless it is notes."""
    levels = {name: sheet.levels(name) for name in names}
    skipped = {name: "holds notes" for name in names if name not in kept and _NOTES.search(str(name))}
    doubts = {name: _doubt(*levels[name], run) for name in names if name not in (*kept, *skipped)}
    rest = [levels[name][0] for name in names if name not in skipped and not doubts.get(name)]
    # Numbering tells all rows apart, so it is judged last, once the true conditions are back.
    for name in sorted(filter(doubts.get, doubts), key=lambda name: len(levels[name][1])):
        codes, labels = levels[name]
        without, wanted = len(untried(rest, run)), len(untried([*rest, codes], run))
        needed = wanted > without * (_WITH_REPEATS if len(labels) == len(run) else 1)
        if needed or not rest:
            rest.append(codes)
        else:
            skipped[name] = doubts[name]
    return skipped


def noted_failures(sheet: NamedTable, name: str) -> NDArray[np.bool_]:
    """[row] Where a column of remarks says that the experiment failed."""
    codes, labels = sheet.levels(name)
    return np.array([_FAILURE.search(label) is not None for label in labels])[codes]


def _doubt(codes: Rows, labels: list[str], run: NDArray[np.bool_]) -> str:
    """What makes a column look like a remark, or ''."""
    filled = np.array([not _BLANK.fullmatch(label) for label in labels])[codes]
    values = np.array([number(label) for label in labels])
    text, ahead = np.isnan(values).all(), np.unique(codes[~run])
    if not filled.any():
        return "is empty"
    if len(ahead) and not filled[~run].any():
        return "is filled only where an experiment has been run"
    ticks = len(labels) <= 3 if text else set(labels) == {"0", "1"}  # such as to do, done and failed
    if ticks and len(ahead) == 1 and run.any() and ahead[0] not in codes[run]:
        return "only marks which experiments have been run"
    if text and 2 * filled.sum() < len(codes):
        return "is text in a few rows"
    if len(labels) == len(codes) > 2 and (text or (values[0] in (0, 1) and (np.diff(values) == 1).all())):
        return "names or numbers the rows"
    return ""
