"""Which run and species each column of values holds, by its heading and the row above that."""

import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.conditions import MAYBE_TEMPERATURE
from crninfer.data.parsing.headings import is_generic, is_time_unit, parse_heading, unit_of
from crninfer.data.parsing.numbers import scan
from crninfer.data.parsing.sheets import NUMERIC
from crninfer.data.parsing.trends import agree, direction, opposed

SIGNAL = "signal"  # the species of runs whose headings name none
_RUN = re.compile(
    r"(?<![^\W_])(?:(?:run|exp(?:eriment|t)?|trial|repeat|rep(?:licate)?|sample|batch|well|vial|flask|reactor|cell"
    r"|cuvette|tube|test|shot)(?:[ _.#-]*\d+|[ _](?-i:[A-Z]\d*))|(?-i:pH)[ _=]*\d[\d.]*"
    r"|\d[\d.,]*[ _]?(?P<unit>[°º] ?[CF]|(?-i:[pnuµμm] M)|[^\W\d_][^\s_()[\]]*|%))(?![^\W_])",
    re.IGNORECASE,
)
_REPLICATE = re.compile(r"rep(?:licate)?[ _.#-]*\w+", re.IGNORECASE)
_STATISTIC = re.compile(r"mean|avg\.?|average|n|count", re.IGNORECASE)
_FAMILY = re.compile(r"(.*[^\s._#-])[ ._#-]+(\d+)( ?[([].*)?")
_WELL = re.compile(r"[A-H](?:0?[1-9]|1[0-2])")


class Column(NamedTuple):
    at: int
    section: int  # which time column it goes with
    heading: str
    run: str = ""
    minor: bool = False  # a bare `sd` or `n`, which belongs to the column before it


@lru_cache(maxsize=4096)
def split_run(heading: str) -> tuple[str, str]:
    """A heading without the part that names a run, such as `Run 2` or `20 µM`, and that part."""
    if re.fullmatch(r"[^\s=]+ ?= ?\d[\d.,]* ?\S*", heading):  # such as `[S]0 = 20`
        return "", heading
    for match in _RUN.finditer("" if re.fullmatch(r"\[.*\](?: \(\D*\))?", heading) else heading):
        unit = match["unit"] and unit_of(match["unit"])
        # `2h` and `3C` are compounds, and `5 min` is no run.
        if match["unit"] and (not unit or is_time_unit(unit) or re.fullmatch(r"\d\d?[CFKM]", match[0])):
            continue
        before, after = heading[: match.start()], heading[match.end() :]
        if before[-1:] + after[:1] in ("()", "[]"):
            before, after = before[:-1], after[1:]
        before = re.sub(r"\s(?:at|@|with)$", "", before.rstrip(" _.,:=-"))
        return f"{before} {after.lstrip(' _.,:-')}".strip(), match[0]
    return heading, ""


@lru_cache(maxsize=4096)
def may_be_run(heading: str) -> bool:
    return bool(
        split_run(heading)[1]
        or _WELL.fullmatch(heading)
        or _FAMILY.fullmatch(heading)
        or NUMERIC.fullmatch(heading)
    )


def assign(
    block: Block, columns: list[Column], order: list[np.ndarray], each: str | None, notes: list[str]
) -> list[Column]:
    """The columns with their runs, under their species' headings. `each` is "run" or "species" if that is known."""
    for i, (last, column) in enumerate(pairwise(columns), start=1):
        counts = column.heading.lower() in ("n", "count") and parse_heading(last.heading).role == "sd"
        columns[i] = column._replace(minor=counts or parse_heading(column.heading)[:2] == ("sd", ""))
    trends = {c.at: direction(order[c.section], scan(block, c.at).values) for c in columns}
    columns = _from_above(block, columns, trends, each)
    if each != "species":
        columns = _from_headings(block, columns, trends, each == "run", notes)
    return _from_repeats(block, columns, each == "run")


def _from_above(
    block: Block, columns: list[Column], trends: dict[int, int], each: str | None
) -> list[Column]:
    """Use a row over the headings, where those repeat or only number their columns. It may be merged."""
    headings = [column.heading for column in columns]
    parts = [text.isdecimal() or _is_part(text) for text in headings]
    names = [column.heading for column in columns if column.heading and not column.minor]
    if not columns or not (all(parts) or len(set(names)) < len(names)):
        return columns
    for row in block.above:
        titles = _titles(row, columns)
        if not all(titles) or len(set(zip(titles, headings))) < len(set(headings)) + (not all(parts)):
            continue
        if all(text.isdecimal() for text in headings) and len(set(titles)) == 1:
            if split_run(f"{titles[0]} 1")[1]:
                return [c._replace(heading=f"{title} {c.heading}") for c, title in zip(columns, titles)]
            if len(columns) < 2 or not all(_agree(block, *pair) for pair in pairwise(columns)):
                continue  # compounds that go by number, under a title
        if all(parts) and not (len(set(titles)) > 1 and all(split_run(title)[1] for title in titles)):
            if len(set(titles)) == 1 and not _is_over(row, columns):
                continue
            joined = [f"{title} {'rep ' * text.isdecimal()}{text}" for title, text in zip(titles, headings)]
            return [c._replace(heading=text, minor=False) for c, text in zip(columns, joined)]
        name, unit = parse_heading(headings[0])[1:]
        named = each == "species"
        if len(set(headings)) == 1 and is_generic(name) and not each and not any(map(may_be_run, titles)):
            named = opposed(trends.values())
            if not named and not columns[-1].section:
                _ask(block, titles)
        if named:
            return [
                c._replace(heading=title + f" ({unit})" * bool(unit)) for c, title in zip(columns, titles)
            ]
        return [c._replace(run=title) for c, title in zip(columns, titles)]
    return columns


def _is_part(heading: str) -> bool:
    """Whether a heading needs a species' name to complete it, as `rep 2`, `mean` and `sd` do."""
    return (
        bool(_STATISTIC.fullmatch(heading))
        or parse_heading(heading)[:2] == ("sd", "")
        or split_run(heading)[0] == "" != heading
    )


def _is_over(row: list[str], columns: list[Column]) -> bool:
    """Whether a row's one title stands over the first values, as a heading does, and not at the margin."""
    return bool("".join(row[columns[0].at : columns[0].at + 1])) and sum(map(bool, row)) == 1


def _titles(row: list[str], columns: list[Column]) -> list[str]:
    """For each column, the nearest cell of the row that is over it or to its left."""
    return [next(filter(None, reversed(row[: column.at + 1])), "") for column in columns]


def _ask(block: Block, names: list[str]) -> None:
    listed = ", ".join(map(repr, list(dict.fromkeys(names))[:3]))
    block.refuse(
        f"the columns {listed} rise or fall together, so each may be a run or a species. "
        "Pass --run columns or --species columns."
    )


def _from_headings(
    block: Block, columns: list[Column], trends: dict[int, int], forced: bool, notes: list[str]
) -> list[Column]:
    """Find runs in headings such as `Run 2`, `A at 20 µM` and `B7`."""
    if any(column.run for column in columns):
        return columns
    splits = [split_run(column.heading) for column in columns]
    if max(Counter(rest for rest, run in set(splits) if run).values(), default=0) < 2:
        splits = _doubtful(block, columns, trends, forced)
    if not any(run for _, run in splits):
        return columns
    found = []
    replicates = all(_REPLICATE.fullmatch(run) for _, run in splits if run)
    nameless = not replicates and any(run and _is_nameless(rest) for rest, run in splits)
    for column, (rest, run) in zip(columns, splits):
        head = parse_heading(rest)
        if not run and (
            _is_part(rest)
            or head.role == "sd"
            or head.name in {parse_heading(r).name for r, own in splits if own}
        ):
            notes.append(f"Skipped {column.heading!r}, which sums up other columns.")
            block.roles[column.at] = "ignored"
            continue
        if (
            not run
            and nameless
            and np.ptp(_given(block, column.at))
            and not MAYBE_TEMPERATURE.fullmatch(rest)
        ):
            rest, run = "", rest  # such as a control
        if run or replicates:
            heading = f"{SIGNAL} {rest}".strip() if _is_nameless(rest) else rest
            found.append(column._replace(heading=heading, run="" if replicates else run, minor=False))
    return found


def _given(block: Block, column: int) -> np.ndarray:
    values = scan(block, column).values
    return values[~np.isnan(values)]


def _is_nameless(rest: str) -> bool:
    return not rest or _is_part(rest) or (rest[0] in "([/" and unit_of(rest) is not None and rest != "[M]")


def _doubtful(
    block: Block, columns: list[Column], trends: dict[int, int], forced: bool
) -> list[tuple[str, str]]:
    """Headings such as `A1`, `A_1` and `20` may be species, which they are unless the columns all go one way."""
    headings = [column.heading for column in columns]
    unsplit = [(text, "") for text in headings]
    if len(set(headings)) < max(2, len(headings)):
        return unsplit
    matches = [match for text in headings if (match := _FAMILY.fullmatch(text))]
    numbered = len(matches) == len(headings) and min(Counter(match[1] for match in matches).values()) > 1
    splits = (
        [(m[1] + (m[3] or ""), f"run{m[2]}") for m in matches] if numbered else [("", t) for t in headings]
    )
    if forced:
        return splits
    wells = all(map(_WELL.fullmatch, headings))
    ways: dict[str, set[int]] = {}
    for (rest, _), column in zip(splits, columns):
        ways.setdefault(rest, set()).add(trends[column.at])
    numbers = all(map(NUMERIC.fullmatch, headings))
    if not (numbered or wells or numbers) or any(map(opposed, ways.values())):
        return unsplit
    if numbers and any(re.fullmatch(r"0|.*[.,].*", text) for text in headings):
        return splits  # doses, since no compound is numbered so
    # A plate reader logs its temperature too, or has more wells than a mechanism has species so named.
    logged = any(block.heading(j).role == "temperature" for j in range(len(block.headings)))
    if wells and (logged or len(columns) >= 8) and any(trends.values()):
        return splits
    if sum(map(bool, trends.values())) > 1:
        _ask(block, headings)
    return unsplit


def _from_repeats(block: Block, columns: list[Column], forced: bool) -> list[Column]:
    """A heading that comes again, or is merged over several columns, marks replicates or else runs."""
    if any(column.run or column.heading != block.headings[column.at] for column in columns):
        return columns
    filled: list[Column] = []
    for column in columns:
        last = filled[-1] if filled and filled[-1].at == column.at - 1 else None
        if last and column.heading in ("", last.heading):
            if not forced and not _agree(block, last, column):
                if not column.heading:
                    return columns
                _refuse_twins(block, column.heading)
            column = column._replace(heading=last.heading)
        filled.append(column)
    counts = Counter(c.heading for c in filled if c.heading and not c.minor)
    beside = any(a.heading == b.heading and a.at + 1 == b.at for a, b in pairwise(filled))
    if max(counts.values(), default=0) < 2 or (beside and not forced):
        return filled
    if columns[-1].section:
        return [column._replace(run=f"run{column.section + 1}") for column in filled]
    if len(set(counts.values())) > 1 or len(block) < 2:
        _refuse_twins(block, counts.most_common(1)[0][0])
    seen: Counter[str] = Counter()
    for i, column in enumerate(filled):
        seen[column.heading] += 1
        filled[i] = column._replace(run=filled[i - 1].run if column.minor else f"run{seen[column.heading]}")
    return filled


def _agree(block: Block, first: Column, second: Column) -> bool:
    return agree(scan(block, first.at).values, scan(block, second.at).values)


def _refuse_twins(block: Block, heading: str) -> None:
    block.refuse(f"two columns are named {heading!r}. Rename one, or pass --run columns if each is a run.")
