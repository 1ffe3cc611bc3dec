"""Which run each row of a table is from."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from crninfer.data.parsing import limits
from crninfer.data.parsing.block import Block, Roles, having
from crninfer.data.parsing.headings import folded
from crninfer.data.parsing.numbers import scan
from crninfer.data.parsing.trends import zigzags

_SERIAL = re.compile(r"[-_ .]*t?\d+ ?(?:s|min|h|d)?(?:\.\w{1,4})?$")  # ends a sample's name, as in `X1-003`
_EARLY = 0.25  # the share of the time span within which every run has its first sample


class Runs(NamedTuple):
    codes: np.ndarray  # [row]; an index into `names`
    names: list[str]  # [""] when nothing tells runs apart

    def split(self, other: Runs) -> Runs:
        codes, pairs = pd.factorize(self.codes * len(other.names) + other.codes)
        names = [
            (self.names[pair // len(other.names)], other.names[pair % len(other.names)]) for pair in pairs
        ]
        return Runs(codes, [" ".join(filter(None, name)) for name in names])


def is_text(block: Block, column: int) -> bool:
    numbers = scan(block, column)
    return bool(numbers.unread and np.isnan(numbers.values).all())


def headed_runs(block: Block, roles: Roles) -> Runs:
    """The runs that a column is headed as, or chosen as."""
    columns = having(roles, "run")
    if len(columns) > 1:
        pair = " and ".join(repr(block.headings[j]) for j in columns[:2])
        block.refuse(f"both {pair} name the runs. Choose one with --run, or join them in one column.")
    if not columns:
        return Runs(np.zeros(len(block), int), [""])
    del roles[columns[0]]
    return _read_names(block, columns[0], stems=columns[0] in block.roles)


def _labels(block: Block, column: int, stems: bool = True) -> Runs:
    """A column's labels. Names of single samples stand for their stems, where those repeat."""
    codes, names = block.labels(column)
    if stems and len(names) == len(block):
        shared, stem = pd.factorize(np.array([_SERIAL.sub("", name) for name in names], object))
        if 1 < len(stem) <= len(names) / 2 and all(stem):
            return Runs(shared[codes], list(stem))
    return Runs(codes, names)


def _read_names(block: Block, column: int, stems: bool) -> Runs:
    codes, names = _labels(block, column, stems)
    limits.require_at_most(block.source, len(names), limits.MAX_RUNS, "runs")
    alike: dict[str, str] = {}
    for code, name in enumerate(names):
        other = alike.setdefault(folded(name), name)
        if other != name:
            cause = f"{other!r} and {name!r} may be one run or two. Spell them alike, or further apart."
            block.refuse(cause, column, int((codes == code).argmax()))
    if "" in names and len(names) > 1:
        blank = codes == names.index("")
        timed = blank & np.array([bool(cell) for cell in block.text(block.times()[0])])
        # Merged cells name a run on its first row alone.
        if timed.any() and (blank[0] or (~blank).sum() >= len(names)):
            block.refuse("the row does not say which run it is from.", column, int(timed.argmax()))
        codes = codes[np.maximum.accumulate(np.where(blank, 0, np.arange(len(block))))]
    return Runs(codes, names)


def parts_courses(block: Block, column: int, series: np.ndarray, times: np.ndarray) -> bool:
    """Whether a column's labels tell apart several time courses that would otherwise be merged."""
    codes, names = _labels(block, column)
    rows = pd.DataFrame({"series": series, "time": times, "label": codes})
    rows = rows[np.array([bool(name) for name in names])[codes]].drop_duplicates()
    rows = rows[rows.duplicated(["series", "label"], keep=False)]
    return bool(rows.duplicated(["series", "time"]).any())


def has_courses(block: Block, column: int, series: np.ndarray, times: np.ndarray) -> bool:
    """Whether every row is labelled, and each label has a time course of its own beside the others."""
    text = is_text(block, column)
    if not text and len(np.unique(scan(block, column).values)) > len(block) / 3:
        return False
    codes, names = _labels(block, column, stems=text)
    if "" in names or not 1 < len(names) <= len(block) / 2 or not parts_courses(block, column, series, times):
        return False
    own = pd.Series(times).groupby(codes).agg(["min", "max", "nunique"])
    if text:
        early = own["min"].min() + _EARLY * (own["max"].max() - own["min"].min())
        return bool(own["nunique"].min() > 1 and own["min"].max() <= early)
    # Measured numbers recur by chance, but not at nearly every time.
    return bool(own["nunique"].min() >= max(3, 0.8 * len(np.unique(times))))


def labelled_runs(
    block: Block, roles: Roles, runs: Runs, keys: np.ndarray, order: np.ndarray, notes: list[str]
) -> Runs:
    """Split the runs by any column whose labels each have a time course. `order` is the time, or its rank."""
    headed = runs.names != [""]
    if not headed:
        # `sample` and its like name runs when their labels repeat, and single rows when they do not.
        for j in having(roles, "label"):
            codes, names = block.labels(j)
            if len(names) > 1 and len(set(zip(codes, order))) >= 2 * len(names):
                runs, roles[j] = _read_names(block, j, stems=False), roles[j]._replace(role="run")
                break
    if "run" in block.roles.values():
        return runs
    columns = having(roles, "species", "label", "key", "temperature", "pH", "condition")
    texts = [j for j in columns if block.columns[j].dtype == object and is_text(block, j)]
    # Numbers part runs only where nothing names them, and where some time comes twice.
    numbers = [] if headed or (order[1:] > order[:-1]).all() else [j for j in columns if j not in texts]
    for j in texts + numbers:
        if has_courses(block, j, runs.codes * (keys.max() + 1) + keys, order):
            own = _read_names(block, j, stems=j in texts)
            if j in numbers and not _is_serial(block, roles, j):
                own = own._replace(names=[f"{roles[j].name} {name}" for name in own.names])
            runs = runs.split(own)
            if j in texts or roles[j].role == "label":
                roles[j] = roles[j]._replace(role="run")
            notes.append(f"Told the runs apart by {block.headings[j] or j + 1!r}.")
    return runs


def _is_serial(block: Block, roles: Roles, column: int) -> bool:
    """Whether a column numbers the runs 1, 2, 3 ahead of the time. If so, it becomes a label."""
    if column > block.times()[0] or roles[column][::2] != ("species", None) or "[" in block.headings[column]:
        return False
    levels = np.unique(scan(block, column).values)
    levels = levels[~np.isnan(levels)]
    if len(levels) < 2 or levels[0] < 1 or levels[0] % 1 or (np.diff(levels) != 1).any():
        return False
    roles[column] = roles[column]._replace(role="label")
    return True


def restarted_runs(
    block: Block, roles: Roles, runs: Runs, keys: np.ndarray, times: np.ndarray, notes: list[str]
) -> Runs:
    """Where nothing names the runs, a new one begins wherever time starts again."""
    if runs.names != [""] or not (times[1:] < times[:-1]).any():
        return runs
    series = keys
    for j in having(roles, "remark"):
        if roles[j].name.lower().startswith("rep"):  # each replicate has a course of its own
            series = series * len(block) + block.labels(j)[0]
    groups = [rows[~np.isnan(times[rows])] for rows in pd.Series(series).groupby(series).indices.values()]
    codes, counts, same_start = np.zeros(len(block), int), set(), True
    for rows in filter(len, groups):
        starts = _starts(times[rows])
        codes[rows] = np.searchsorted(starts, np.arange(len(rows)), side="right") - 1
        counts.add(len(starts))
        same_start &= np.ptp(times[rows[starts]]) == 0
    if counts == {1}:
        return runs
    if len(counts) > 1 or not same_start:
        values = [scan(block, j).values for j in having(roles, "species", "value")]
        if not values or not zigzags(times, np.column_stack(values), series, codes):
            return runs
    if len(counts) > 1:
        cause = "time starts again, but not for every species. Name the runs in an 'experiment' column."
        block.refuse(cause, row=int(codes.astype(bool).argmax()))
    notes.append(
        f"Took {max(counts)} runs from {block.source}, since time starts again. "
        "To pool them, give them one name in an 'experiment' column."
    )
    for j in having(roles, "label", "species"):
        names = (is_text(block, j) or roles[j].role == "label") and _shared(block, j, codes, stems=True)
        if not names and (own := _shared(block, j, codes)) and _is_serial(block, roles, j):
            names = own
        if names and len(set(names.values())) == max(counts):
            roles[j] = roles[j]._replace(role="run")
            return Runs(codes, list(names.values()))
    return Runs(codes, [f"run{i + 1}" for i in range(max(counts))])


def _starts(times: np.ndarray) -> np.ndarray:
    """The rows on which a course begins. Rows that are merely out of order make one course."""
    steps = np.diff(times)
    if (steps < 0).sum() > (steps > 0).sum():
        times, steps = -times, -steps  # latest first
    back = np.flatnonzero(steps < 0) + 1
    lengths = np.diff([0, *back, len(times)])
    if lengths.min() > 1 and (times[back] == times[0]).all():
        return np.append(0, back)
    if lengths.mean() < 3.5:  # shuffled rows go back at every other one
        return np.zeros(1, int)
    early = times[back] - times.min() <= _EARLY * (times[back - 1] - times.min())
    starts = np.append(0, back[early & (lengths[1:] > 1)])
    overlap = times[starts].max() < np.maximum.reduceat(times, starts).min()
    return starts if overlap else starts[:1]


def _shared(block: Block, column: int, runs: np.ndarray, stems: bool = False) -> dict[int, str]:
    """Each run's one label in a column, or nothing if some run has none or several."""
    codes, names = block.labels(column)
    if stems and len(set(names) - {""}) > runs.max() + 1:
        names = [_SERIAL.sub("", name) for name in names]
    own: dict[int, str] = {}
    for run, code in dict.fromkeys(zip(runs.tolist(), codes.tolist())):
        if names[code] and folded(own.setdefault(run, names[code])) != folded(names[code]):
            return {}
    return dict(sorted(own.items())) if len(own) == len(np.unique(runs)) else {}


def run_labels(block: Block, columns: list[int], runs: Runs) -> dict[str, dict[int, str]]:
    """By heading and run, the text that stays the same within each run."""
    labels = {block.headings[j]: _shared(block, j, runs.codes) for j in columns if block.headings[j]}
    return {heading: own for heading, own in labels.items() if own}
