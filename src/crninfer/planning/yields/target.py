"""The column of results: which rows have been run, what they gave, and what they could have given."""

import re
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crninfer.errors import InputError
from crninfer.planning.cells import NamedTable, listing
from crninfer.planning.prices import Floats

Span = tuple[float, float]

_NOT_RUN = re.compile(r"to ?do|tbd|planned|untested|not (?:yet )?(?:run|done|tested|tried)(?: yet)?", re.I)
# Programs write these for an empty cell, but beside cells that are empty they say something else.
_FILLER = re.compile(r"[-–—.?]+|#?n/?a|nan|null|none|missing|<na>", re.I)
_BOUND = re.compile(r"^(?:[<>]=?|[≤≥~≈]|ca\.?)\s*(?=[-.\d])")

_SHARE = re.compile("yield|conversion|selectivity|purity", re.I)
_PERCENT = re.compile("%|percent|pct", re.I)
_OTHER_UNIT = re.compile(
    r"(?<![^\W\d_])(?:[kmµμun]?(?:g|mol|L|M)|ml|ppm|ha|[kMG]Pa|(?i:mass|amount|ratio|factor|space.time))(?![^\W\d_])"
)
# Errors of weighing and calibration carry real yields a little past their ends: to -10% and 120%.
_BELOW, _ABOVE = 0.1, 0.2
_LARGEST = 1e100  # the squares of larger results come near overflow


class TargetColumn(NamedTuple):
    values: Floats  # [row]; NaN where there is no number
    failed: NDArray[np.bool_]  # [row]; run, but with a word such as `nd` for a result
    span: Span | None


def read_target(sheet: NamedTable, name: str, span: Span | None = None) -> TargetColumn:
    if span is not None and not -np.inf < span[0] < span[1] < np.inf:
        raise InputError(f"span must be a low and a higher finite value, not {span}.")
    cells = sheet.cells(name)
    bare = [re.sub(r"(?<=\d)\s*%$", "", cell) for cell in cells]
    words = {cell for cell in set(cells) if cell and not re.search(r"\d|^[-+]?inf", cell, re.I)}
    advice = " Write one number, a word such as 'failed', or nothing if the experiment has not been run."
    values = sheet.numbers(name, advice, ["" if cell in words else _BOUND.sub("", cell) for cell in bare])
    if bounds := [row for row, cell in enumerate(bare) if _BOUND.match(cell)]:
        warnings.warn(f"{_quoted(sheet, name, cells, bounds)}: taken at the number given.", stacklevel=4)

    gaps = "" in cells
    outcomes = {
        word for word in words if not _NOT_RUN.fullmatch(word) and (gaps or not _FILLER.fullmatch(word))
    }
    failed = np.array([cell in outcomes for cell in cells], bool)
    if outcomes:
        warnings.warn(
            f"{_quoted(sheet, name, cells, np.flatnonzero(failed).tolist())}: taken as run, so not suggested "
            "again, but not learned from. Write 0 where nothing formed, or empty the cell to allow a repeat.",
            stacklevel=4,
        )
    if len(huge := np.flatnonzero(np.abs(values) > _LARGEST)):
        raise sheet.error(f"{values[huge[0]]:g} is too large. Correct the cell.", name, huge[0])
    if span:
        _require_within(sheet, name, values, span, "Correct the cell, or widen --span.")
    return TargetColumn(values, failed, span or _usual_span(sheet, name, values, bare != cells))


def _quoted(sheet: NamedTable, name: str, cells: list[str], rows: list[int]) -> str:
    texts = listing([repr(text) for text in dict.fromkeys(cells[row] for row in rows)])
    numbers = listing([str(row + 1) for row in rows])
    return f"{sheet.name}, column {name!r}, {texts} in data row{'s' * (len(rows) > 1)} {numbers}"


def _outside(values: Floats, span: Span) -> NDArray[np.intp]:
    low, high = span
    return np.flatnonzero((values < low - _BELOW * (high - low)) | (values > high + _ABOVE * (high - low)))


def _require_within(sheet: NamedTable, name: str, values: Floats, span: Span, advice: str) -> None:
    if len(rows := _outside(values, span)):
        more = f" So are the values in data rows {listing([str(row + 1) for row in rows[1:]])}."
        cause = f"{values[rows[0]]:g} is far outside {span[0]:g} to {span[1]:g}.{more * (len(rows) > 1)}"
        raise sheet.error(f"{cause} {advice}", name, rows[0])


def _usual_span(sheet: NamedTable, name: str, values: Floats, signed: bool) -> Span | None:
    """A yield or the like runs from 0 to 100, or to 1 if it has been written as a fraction so far.

    `signed` says that cells carry a per cent sign.
    """
    share, percent = bool(_SHARE.search(str(name))), signed or bool(_PERCENT.search(str(name)))
    if not percent and (not share or _OTHER_UNIT.search(str(name))):
        return None
    measured = values[~np.isnan(values)]
    possible = (0.0 if share else -100.0, 100.0)  # an enantiomeric excess or a change has a sign
    # A slip is the exception. Where most results are out of range, the column is on another scale.
    if not (share and percent) and len(_outside(measured, possible)) > max(1, len(measured) / 2):
        return None
    advice = "Correct the cell or, if such values are possible, give their range with --span LOW HIGH."
    _require_within(sheet, name, values, possible, advice)
    if len(_outside(measured, (0, 100))):
        return None
    return (0.0, 1.0 if not percent and 0 < measured.max(initial=0) <= 1 else 100.0)
