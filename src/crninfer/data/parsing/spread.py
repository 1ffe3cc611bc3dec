"""Runs and replicates that stand side by side, as blocks in which each species has one column."""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.choices import COLUMNS, Choices
from crninfer.data.parsing.headings import is_generic, is_time_unit, parse_heading, unit_of
from crninfer.data.parsing.margins import fill_times, without_margin
from crninfer.data.parsing.numbers import scan
from crninfer.data.parsing.times import time_order
from crninfer.data.parsing.trends import agree, direction, opposed

SIGNAL = "signal"  # the species of runs whose headings name none
_RUN = re.compile(
    r"(?<![^\W_])(?:(?:run|exp(?:eriment|t)?|trial|repeat|rep(?:licate)?|sample|batch|well|vial|flask|reactor|cell"
    r"|cuvette|tube|test|shot)(?:[ _.#-]*\d+|[ _](?-i:[A-Z]\d*))|(?-i:pH)[ _=]*\d[\d.]*"
    r"|\d[\d.,]*[ _]?(?P<unit>[°º] ?[CF]|[^\W\d_][^\s_()[\]]*|%))(?![^\W_])",
    re.IGNORECASE,
)
_REPLICATE = re.compile(r"rep(?:licate)?[ _.#-]*\w+", re.IGNORECASE)
_STATISTIC = re.compile(r"mean|avg\.?|average|n|count", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?[^\d\s._#-])[ ._#-]*(\d+)( ?[([].*)?")
_FAMILY = re.compile(r"(.*[^\s._#-])[ ._#-]+(\d+)( ?[([].*)?")
_WELL = re.compile(r"[A-H](?:0?[1-9]|1[0-2])")


class _Column(NamedTuple):
    at: int
    section: int  # which time column it goes with
    heading: str
    run: str = ""


@lru_cache(maxsize=4096)
def _split_run(heading: str) -> tuple[str, str]:
    """A heading without the part that names a run, such as `Run 2` or `20 µM`, and that part."""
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
    return bool(_split_run(heading)[1] or _WELL.fullmatch(heading) or _FAMILY.fullmatch(heading))


def spread(block: Block, choices: Choices, notes: list[str]) -> list[Block]:
    """One block for each run that has columns of its own. Replicates become rows."""
    each = next((option for option in ("run", "species") if choices.one(option) == COLUMNS), None)
    block, plate = fill_times(without_margin(block, notes), notes)
    names = block.headings
    if not (each or "" in names or len(set(names)) < len(names) or len(block.times()) > 1 or block.above):
        plain = not any(may_be_run(name) or ": " in name for name in names)
        if plain and not _NUMBERED.fullmatch(names[block.times()[0]]):
            return [block]
    block, sections = _sections(block)
    columns = [
        _Column(j, k, block.headings[j])
        for k, (time, own) in enumerate(sections)
        for j in own
        if _holds_values(block, j) and (j > time or len(sections) > 1)
    ]
    order = [time_order(block, time) for time, _ in sections]
    trends = {c.at: direction(order[c.section], scan(block, c.at).values) for c in columns}
    columns = _from_above(block, columns, trends, each)
    if each != "species":
        columns = _from_headings(block, columns, trends, plate or each == "run", notes)
    columns = _from_repeats(block, columns, each == "run")
    if (
        len(sections) == 1
        and not any(c.run for c in columns)
        and len({c.heading for c in columns}) == len(columns)
    ):
        headings = dict(enumerate(block.headings)) | {c.at: c.heading for c in columns}
        return [block.select({j: text for j, text in headings.items() if block.roles.get(j) != "ignored"})]
    runs = dict.fromkeys(column.run for column in columns)
    if len(runs) > 1:
        notes.append(f"Took {len(runs)} runs from columns that stand side by side in {block.source}.")
    taken = {column.at for column in columns}
    shared = [[j for j in own if j not in taken and block.roles.get(j) != "ignored"] for _, own in sections]
    return [_gather(block, run, [c for c in columns if c.run == run], shared) for run in runs] or [block]


def _holds_values(block: Block, column: int) -> bool:
    text = block.headings[column]
    if column in block.roles:
        return False
    measured = block.heading(column).role in ("species", "value", "sd") or _split_run(text)[1]
    return bool(measured) and bool(np.isfinite(scan(block, column).values).any())


def _untag(heading: str) -> tuple[str, str]:
    """`Time` and `Run 1` for `Run 1: Time`; `t` and `2` for `t2`."""
    if ": " in heading:
        return heading.partition(": ")[::-2]  # type: ignore[return-value]
    match = _NUMBERED.fullmatch(heading)
    return (match[1] + (match[3] or ""), match[2]) if match else _split_run(heading)


def _sections(block: Block) -> tuple[Block, list[tuple[int, list[int]]]]:
    """Each time column, with the columns of its table. A tag that a table's headings share becomes its title."""
    first, width = block.times()[0], len(block.headings)
    stem = _untag(block.headings[first])[0]
    alike = [j for j, text in enumerate(block.headings) if j not in block.roles and _untag(text)[0] == stem]
    times = sorted({*block.times(), *alike})
    lead = next(j for j in range(width) if block.headings[j] or j == first)
    repeats = all(block.headings[j - first + lead] == block.headings[lead] for j in times)
    cuts = [0, *(j - (first - lead) * repeats for j in times[1:]), width]
    sections = [(time, list(range(*cuts[k : k + 2]))) for k, time in enumerate(times)]
    if not all(any(_holds_values(block, j) and j not in times for j in own) for _, own in sections):
        return block, [(first, list(range(width)))]
    headings, tags = list(block.headings), [""] * width
    for time, own in sections:
        tag = _untag(headings[time])[1]
        for j in own if tag else ():
            if _untag(headings[j])[1] == tag and (len(times) > 1 or ": " in headings[j]):
                headings[j], tags[j] = _untag(headings[j])[0], f"run{tag}" if tag.isdecimal() else tag
    roles = block.roles | (dict.fromkeys(times, "time") if len(times) > 1 else {})
    above = [tags] * (len(set(tags) - {""}) == len(times) > 1) + block.above
    return replace(block, headings=headings, roles=roles, above=above), sections


def _from_above(
    block: Block, columns: list[_Column], trends: dict[int, int], each: str | None
) -> list[_Column]:
    """Use a row over the headings, where those repeat or only number their columns. It may be merged."""
    headings = [column.heading for column in columns]
    parts = [text.isdecimal() or _is_part(text) for text in headings]
    names = [text for text in headings if text and not _is_part(text)]
    if not columns or not (all(parts) or len(set(names)) < len(names)):
        return columns
    for row in block.above:
        titles = _titles(row, columns)
        if not all(titles) or len(set(zip(titles, headings))) < len(set(headings)) + (not all(parts)):
            continue
        if all(text.isdecimal() for text in headings) and len(set(titles)) == 1:
            if not _split_run(f"{titles[0]} 1")[1]:
                continue  # compounds that go by number, under a title
            return [c._replace(heading=f"{title} {c.heading}") for c, title in zip(columns, titles)]
        if all(parts) and not (len(set(titles)) > 1 and all(_split_run(title)[1] for title in titles)):
            if len(set(titles)) == 1 and not _is_over(row, columns):
                continue
            joined = [f"{title} {'rep ' * text.isdecimal()}{text}" for title, text in zip(titles, headings)]
            return [c._replace(heading=text) for c, text in zip(columns, joined)]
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
        or _split_run(heading)[0] == "" != heading
    )


def _is_over(row: list[str], columns: list[_Column]) -> bool:
    """Whether a row's one title stands over the first values, as a heading does, and not at the margin."""
    return bool("".join(row[columns[0].at : columns[0].at + 1])) and sum(map(bool, row)) == 1


def _titles(row: list[str], columns: list[_Column]) -> list[str]:
    """For each column, the nearest cell of the row that is over it or to its left."""
    return [next(filter(None, reversed(row[: column.at + 1])), "") for column in columns]


def _ask(block: Block, names: list[str]) -> None:
    listed = ", ".join(map(repr, list(dict.fromkeys(names))[:3]))
    block.refuse(
        f"the columns {listed} rise or fall together, so each may be a run or a species. "
        "Pass --run columns or --species columns."
    )


def _from_headings(
    block: Block, columns: list[_Column], trends: dict[int, int], forced: bool, notes: list[str]
) -> list[_Column]:
    """Find runs in headings such as `Run 2`, `A at 20 µM` and `B7`."""
    if any(column.run for column in columns):
        return columns
    splits = [_split_run(column.heading) for column in columns]
    if max(Counter(rest for rest, run in set(splits) if run).values(), default=0) < 2:
        splits = _doubtful(block, columns, trends, forced)
    if not any(run for _, run in splits):
        return columns
    found = []
    nameless = any(run and _is_nameless(rest) for rest, run in splits)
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
        if not run and nameless and np.ptp(_given(block, column.at)):
            rest, run = "", rest  # such as a control
        if run:
            heading = f"{SIGNAL} {rest}".strip() if _is_nameless(rest) else rest
            found.append(column._replace(heading=heading, run="" if _REPLICATE.fullmatch(run) else run))
    return found


def _given(block: Block, column: int) -> np.ndarray:
    values = scan(block, column).values
    return values[~np.isnan(values)]


def _is_nameless(rest: str) -> bool:
    return not rest or _is_part(rest) or (rest[0] in "([/" and unit_of(rest) is not None and rest != "[M]")


def _doubtful(
    block: Block, columns: list[_Column], trends: dict[int, int], forced: bool
) -> list[tuple[str, str]]:
    """Headings such as `A1` and `A_1` may be species, which they are unless the columns all go one way."""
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
    if not (numbered or wells) or any(map(opposed, ways.values())) or sum(map(bool, trends.values())) < 2:
        return unsplit
    # A plate reader logs its temperature too, or has more wells than a mechanism has species so named.
    logged = any(block.heading(j).role == "temperature" for j in range(len(block.headings)))
    if not (wells and (logged or len(columns) >= 8)):
        _ask(block, headings)
    return splits


def _from_repeats(block: Block, columns: list[_Column], forced: bool) -> list[_Column]:
    """A heading that comes again, or is merged over several columns, marks replicates or else runs."""
    if any(column.run or column.heading != block.headings[column.at] for column in columns):
        return columns
    filled: list[_Column] = []
    adjacent = True
    for column in columns:
        last = filled[-1] if filled and filled[-1].at == column.at - 1 else None
        if last and column.heading in ("", last.heading):
            adjacent = adjacent and agree(scan(block, last.at).values, scan(block, column.at).values)
            if not adjacent and not forced:
                if not column.heading:
                    return columns
                _refuse_twins(block, column.heading)
            column = column._replace(heading=last.heading)
        filled.append(column)
    counts = Counter(c.heading for c in filled if c.heading and not _is_part(c.heading))
    beside = any(a.heading == b.heading and a.at + 1 == b.at for a, b in zip(filled, filled[1:]))
    if max(counts.values(), default=0) < 2 or (beside and not forced):
        return filled
    if columns[-1].section:
        return [column._replace(run=f"run{column.section + 1}") for column in filled]
    if len(set(counts.values())) > 1 or len(block) < 2:
        _refuse_twins(block, counts.most_common(1)[0][0])
    seen: Counter[str] = Counter()
    for i, column in enumerate(filled):
        seen[column.heading] += 1
        filled[i] = column._replace(
            run=filled[i - 1].run if i and _is_part(column.heading) else f"run{seen[column.heading]}"
        )
    return filled


def _refuse_twins(block: Block, heading: str) -> None:
    block.refuse(f"two columns are named {heading!r}. Rename one, or pass --run columns if each is a run.")


def _gather(block: Block, run: str, columns: list[_Column], shared: list[list[int]]) -> Block:
    """One run's block. Each further column of a species, and each further time column, adds rows."""
    layers: dict[tuple[int, int], dict[int, str]] = {}
    seen: Counter[tuple[int, str]] = Counter()
    for j, section, heading, _ in columns:
        if not (layers and (_is_part(heading) or not heading)):
            seen[section, heading] += 1
            layer = layers.setdefault(
                (section, seen[section, heading]), {i: block.headings[i] for i in shared[section]}
            )
        layer[j] = heading
    own = _stack(
        [block.select(dict(sorted(layer.items()))) for layer in layers.values()]
    ).without_blank_rows()
    own.name = run
    if match := re.fullmatch(r"pH[ _=]*([\d.]+)|[\d.,]+ ?(?:[°º] ?[CF]|K)", run):
        own.headings.append("pH" if match[1] else "temperature")
        own.columns.append(np.full(len(own), match[1] or run, object))
    return own


def _stack(blocks: list[Block]) -> Block:
    """Blocks with their rows interleaved, and the columns of the same heading joined."""
    if len(blocks) == 1:
        return blocks[0]
    if len({block.heading(block.times()[0]) for block in blocks}) > 1:
        blocks[0].refuse("tables side by side head their times differently. Use one heading and unit.")
    stacked = replace(blocks[0], headings=[], columns=[], units={}, roles={}, above=[])
    stacked.lines = [line for line in blocks[0].lines for _ in blocks]
    places: dict[tuple[str, int], int] = {}
    for k, block in enumerate(blocks):
        for j, heading in enumerate(block.headings):
            i = places.setdefault(
                (
                    heading,
                    k * len(block.headings) + j if _is_part(heading) else block.headings[:j].count(heading),
                ),
                len(places),
            )
            if i == len(stacked.headings):
                stacked.headings.append(heading)
                stacked.columns.append(np.full(len(stacked), "", object))
                stacked.units |= {i: block.units[j]} if j in block.units else {}
                stacked.roles |= {i: block.roles[j]} if j in block.roles else {}
            elif stacked.units.get(i) != block.units.get(j):
                block.refuse("its columns are in different units. Use one.", j)
            stacked.columns[i][k :: len(blocks)] = block.text(j)
    return stacked
