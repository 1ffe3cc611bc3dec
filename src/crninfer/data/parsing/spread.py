"""Runs and replicates that stand side by side, as blocks in which each species has one column."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.choices import COLUMNS, Choices
from crninfer.data.parsing.column_runs import Column, assign, may_be_run, split_run
from crninfer.data.parsing.counters import drop_counters
from crninfer.data.parsing.headings import parse_heading
from crninfer.data.parsing.margins import fill_times, without_margin
from crninfer.data.parsing.numbers import scan
from crninfer.data.parsing.times import time_order

_NUMBERED = re.compile(r"(.*?[^\d\s._#-])[ ._#-]*(\d+)( ?[([].*)?")


def spread(block: Block, choices: Choices, notes: list[str]) -> list[Block]:
    """One block for each run that has columns of its own. Replicates become rows."""
    each = next((option for option in ("run", "species") if choices.one(option) == COLUMNS), None)
    block, plate = fill_times(without_margin(block, notes), notes)
    if not each and _is_plain(block):
        return [block]
    block, sections = _sections(block)
    order = [time_order(block, time) for time, _ in sections]
    if len(sections) == 1:
        roles = {j: block.heading(j) for j in sections[0][1] if j != sections[0][0]}
        block.roles |= dict.fromkeys(drop_counters(block, roles, sections[0][0], order[0], notes), "ignored")
    columns = [
        Column(j, k, block.headings[j])
        for k, (_, own) in enumerate(sections)
        for j in own
        if _holds_values(block, j)
    ]
    if len(sections) == 1:  # what comes before the time describes the runs, unless nothing comes after it
        columns = [column for column in columns if column.at > sections[0][0]] or columns
    columns = assign(block, columns, order, "run" if plate else each, notes)
    runs: dict[str, list[Column]] = {}
    for column in columns:
        runs.setdefault(column.run, []).append(column)
    if len(runs) > 1:
        notes.append(f"Took {len(runs)} runs from columns that stand side by side in {block.source}.")
    taken = {column.at for column in columns}
    shared = [[j for j in own if j not in taken and block.roles.get(j) != "ignored"] for _, own in sections]
    return [_gather(block, own, shared, notes) for own in runs.values()] or [block]


def _is_plain(block: Block) -> bool:
    """Whether the headings are plainly those of one table, with a column for each species."""
    names, times = block.headings, block.times()
    if "" in names or len(set(names)) < len(names) or len(times) > 1 or block.above:
        return False
    return not any(may_be_run(name) or ": " in name for name in names) and not _NUMBERED.fullmatch(
        names[times[0]]
    )


def _holds_values(block: Block, column: int) -> bool:
    text = block.headings[column]
    if column in block.roles:
        return False
    measured = block.heading(column).role in ("species", "value", "sd") or split_run(text)[1]
    return bool(measured) and bool(np.isfinite(scan(block, column).values).any())


def _untag(heading: str) -> tuple[str, str]:
    """`Time` and `Run 1` for `Run 1: Time`; `t` and `2` for `t2`."""
    if ": " in heading:
        return heading.partition(": ")[::-2]  # type: ignore[return-value]
    match = _NUMBERED.fullmatch(heading)
    return (match[1] + (match[3] or ""), match[2]) if match else split_run(heading)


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
    roles = dict(block.roles)
    roles.update(dict.fromkeys(times if len(times) > 1 else [], "time"))
    above = [tags] * (len(set(tags) - {""}) == len(times) > 1) + block.above
    return replace(block, headings=headings, roles=roles, above=above), sections


def _gather(block: Block, columns: list[Column], shared: list[list[int]], notes: list[str]) -> Block:
    """One run's block. Each further column of a species, and each further time column, adds rows."""
    cells = {
        c.section: [block.text(j) for j in shared[c.section] if block.headings[j]]
        for c in columns
        if len(shared) > 1
    }
    layers: dict[tuple[int, int], dict[int, str]] = {}
    seen: Counter[tuple[int, str]] = Counter()
    for j, section, heading, _, minor in columns:
        if not (layers and (minor or not heading)):
            section = next((k for k in cells if cells[k] == cells[section]), section)  # with the same times
            seen[section, heading] += 1
            layer = layers.setdefault(
                (section, seen[section, heading]), {i: block.headings[i] for i in shared[section]}
            )
        layer[j] = heading
    own = _stack(
        [block.select(dict(sorted(layer.items()))) for layer in layers.values()]
    ).without_blank_rows()
    own.name = run = columns[0].run
    notes += [f"Took {n} columns as replicates of {text!r}." for (_, text), n in seen.items() if n > 1]
    if match := re.fullmatch(r"pH[ _=]*([\d.]+)|(?:T ?= ?)?([\d.,]+ ?(?:[°º] ?[CF]|K))", run):
        own.headings.append("pH" if match[1] else "temperature")
        own.columns.append(np.full(len(own), match[1] or match[2], object))
    return own


def _stack(blocks: list[Block]) -> Block:
    """Blocks with their rows interleaved, and the columns of the same heading joined."""
    if len(blocks) == 1:
        return blocks[0]
    if len({block.heading(block.times()[0]) for block in blocks}) > 1:
        blocks[0].refuse("tables side by side head their times differently. Use one heading and unit.")
    stacked = replace(blocks[0], headings=[], columns=[], units={}, roles={}, above=[])
    stacked.lines = [line for line in blocks[0].lines for _ in blocks]
    places: dict[tuple[str, str], int] = {}
    for k, block in enumerate(blocks):
        for j, heading in enumerate(block.headings):
            owner = block.headings[j - 1] if parse_heading(heading)[:2] == ("sd", "") or not heading else ""
            i = places.setdefault((heading, owner), len(places))
            if i == len(stacked.headings):
                stacked.headings.append(heading)
                stacked.columns.append(np.full(len(stacked), "", object))
                stacked.units |= {i: block.units[j]} if j in block.units else {}
                stacked.roles |= {i: block.roles[j]} if j in block.roles else {}
            elif stacked.units.get(i) != block.units.get(j):
                block.refuse("its columns are in different units. Use one.", j)
            stacked.columns[i][k :: len(blocks)] = block.text(j)
    return stacked
