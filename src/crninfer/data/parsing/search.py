"""Time courses that no known heading announces: under another word, under none, or with times across the top."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise, zip_longest

import numpy as np

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.choices import Choices
from crninfer.data.parsing.draft import is_summary
from crninfer.data.parsing.headings import parse_heading, time_rank, time_unit, unit_of
from crninfer.data.parsing.layout import TIME, find_courses
from crninfer.data.parsing.numbers import MISSING, scan
from crninfer.data.parsing.sheets import NUMERIC, Sheet
from crninfer.data.parsing.times import time_order
from crninfer.errors import InputError

_TIME_WORD = re.compile(r"(?<![a-z])(?:time|zeit|elapsed)|(?-i:Time|^t ?\d+$)|^(?:tau|τ)$", re.IGNORECASE)
_TIME_PREFIX = re.compile(r"^(?:t|time) ?[=_]? ?(?=\d)", re.IGNORECASE)
_CLOCK_OR_UNIT = re.compile(r"\d:\d\d|\d ?(?:[mµ]?s|sec|min|h|hr|hour|d|day)s?$")


def find_blocks(
    opened: Block | list[Sheet], choices: Choices, notes: list[str]
) -> list[tuple[str, list[Block]]]:
    """The tables with a time column on each sheet, with the user's choices marked. There is at least one."""
    name = choices.one("time")
    if isinstance(opened, Block) and _lies_across(opened):
        rows = [opened.headings, *map(list, zip(*map(opened.text, range(len(opened.headings)))))]
        opened = [Sheet(opened.source, "", rows, list(range(len(rows))))]
    if isinstance(opened, Block):
        choices.mark(opened)
        if not opened.times() and (time := _guess_time(opened, notes)) is not None:
            opened.roles[time] = "time"
        if not opened.times() or not len(opened):
            raise _ask(opened.source, [opened])
        return [("", [opened])]
    found = [(name and _chosen(sheet, name, notes)) or find_courses(sheet, notes) for sheet in opened]
    if not any(found):  # beside sheets that say `time`, others are summaries
        found = [_unannounced(sheet, notes) for sheet in opened]
    if not any(found):
        raise _ask(
            opened[0].source.split(", sheet '")[0],
            [shape[1] for shape in map(_by_shape, opened) if shape],
            opened,
        )
    for block in (block for blocks in found for block in blocks):
        if name and name.isdecimal() and {int(name) - 2, int(name) - 1} <= block.roles.keys():
            block.roles[int(name) - 2] = "ignored"  # its neighbour has the same heading
        if name and "time" in block.roles.values():
            choices.takes("time", name)
        choices.mark(block, ["ignore", "run", "species", "condition"])
    return [(sheet.name, blocks) for sheet, blocks in zip(opened, found)]


def _lies_across(frame: Block) -> bool:
    """Whether a frame's headings end in times, and no column of times stands before them."""
    if len(frame.headings) < 4 or not len(frame) or not all(map(TIME.fullmatch, frame.headings[-3:])):
        return False
    return frame.columns[0].dtype == object and not any(
        TIME.fullmatch(frame.text(j)[0]) for j in frame.times()
    )


def _chosen(sheet: Sheet, name: str, notes: list[str]) -> list[Block]:
    if not name.isdecimal():
        if blocks := find_courses(sheet, notes, name):
            return blocks
    elif (heading := _time_heading(sheet, int(name))) and (blocks := find_courses(sheet, notes, heading)):
        return blocks
    elif (shape := _by_shape(sheet)) and 1 <= int(name) <= len(shape[1].headings):
        headed, block = shape
        if blocks := find_courses(headed, notes, block.headings[int(name) - 1]):
            return blocks
    turned = _turned(sheet, name, notes)
    return find_courses(turned, notes, "time") or find_courses(turned, notes) if turned else []


def _time_heading(sheet: Sheet, position: int) -> str | None:
    """The heading at this position that says `time` over a time, if there is one."""
    for cell, under in pairwise("".join(row[position - 1 : position]) for row in sheet.rows):
        if time_rank(cell) and TIME.fullmatch(under):
            return cell
    return None


def _unannounced(sheet: Sheet, notes: list[str]) -> list[Block]:
    if turned := _turned(sheet, None, notes):
        notes.append(f"Read the times across the top of {sheet.source}.")
        return find_courses(turned, notes)
    if (shape := _by_shape(sheet)) and (time := _guess_time(shape[1], notes)) is not None:
        return find_courses(shape[0], notes, shape[1].headings[time])
    return []


def _rising(block: Block) -> list[int]:
    """The columns that could be the time: they go up from most rows to the next, and seldom back."""
    columns = []
    for j in range(len(block.headings)):
        if block.roles.get(j) or not all(map(TIME.fullmatch, filter(None, block.text(j)))):
            continue
        steps = np.diff(time_order(block, j))
        if (steps > 0).sum() > 2 * (steps < 0).sum():
            columns.append(j)
    return columns


def _counts(block: Block, column: int) -> bool:
    values = scan(block, column).values
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _guess_time(block: Block, notes: list[str]) -> int | None:
    """A rising column that its heading or cells hint at. Rising alone is not enough: so do doses."""
    rising = _rising(block)
    leading = [
        j for j in rising if not _counts(block, j) or time_unit(block.units.get(j, block.headings[j]))
    ][:1]
    hinted = [j for j in rising if _TIME_WORD.search(block.headings[j]) and (j in leading or j == rising[0])]
    for j in leading:
        ahead = all(i in rising or not np.isfinite(scan(block, i).values).any() for i in range(j))
        index = (
            j == 0 and block.headings[0] in ("column 1", "Unnamed: 0") and block.headings[1:2] != ["column 2"]
        )
        timed = _CLOCK_OR_UNIT.search(block.text(j)[-1]) or time_unit(block.units.get(j, block.headings[j]))
        hinted += [j] if index or (ahead and timed) else []
    hinted += [j for j in rising if re.search(r"\btime\b", block.headings[j], re.IGNORECASE)]
    if hinted:
        notes.append(f"Took {block.headings[hinted[0]]!r} for the time. If it is not, pass --time.")
    return next(iter(hinted), None)


def _ask(source: str, blocks: list[Block], sheets: list[Sheet] | None = None) -> InputError:
    advice = (
        "It needs a heading such as 'time' or 'Time (min)' beside those of the species, and rows of numbers "
        "under them. --time names another column, by heading or position."
    )
    for block in blocks:
        if rising := sorted(_rising(block), key=lambda j: _counts(block, j)):
            heading, position = block.headings[rising[0]], rising[0] + 1
            what = f"column {position}" + f", {heading!r}," * (heading != f"column {position}")
            advice = f"No heading says 'time'. If {what} holds the times, pass --time {position}."
    for sheet in sheets or []:
        if top := next(_tops(sheet), None):
            advice = f"If the times run across {sheet.place(top[0]).split(', ')[-1]}, pass --time 1."
    return InputError(f"{source}: found no time course. {advice}")


def _by_shape(sheet: Sheet) -> tuple[Sheet, Block] | None:
    """The longest stretch of numbers, and the sheet with a heading over each of its columns."""

    def lead(i: int) -> int | None:
        row = sheet.rows[i]
        numbers = [
            j for j, cell in enumerate(row) if cell and (TIME.fullmatch(cell) or MISSING.fullmatch(cell))
        ]
        return numbers[0] if len(numbers) > 1 else None

    used = [i for i, row in enumerate(sheet.rows) if any(row)]
    stretches = [(key, list(own)) for key, own in groupby(used, lead) if key is not None]
    if not stretches:
        return None
    key, longest = max(stretches, key=lambda stretch: len(stretch[1]))
    width = max(len(sheet.rows[i]) for i in longest)
    body = next(own for k, own in stretches if k == key and 2 * len(own) >= len(longest))
    cells = np.array([(sheet.rows[i] + [""] * width)[:width] for i in body], object).T
    filled = [any(column) for column in cells]
    above = [sheet.rows[i] for i in reversed(used) if i < body[0]]
    units = {}
    if len(above) > 1 and all(unit_of(cell) for cell in above[0] if cell):
        units = {j: cell.strip("()[]") for j, cell in enumerate(above.pop(0)) if cell}
    header = above[0] if above else []
    words = [cell for cell in header if cell]
    setting = len(words) == 2 and TIME.fullmatch(words[1])
    if setting or len(words) < sum(filled) - 1 or (len(words) == 1 and header[0]):
        header = []
    headings = [text.removeprefix("# ") for text in (header + [""] * width)[:width]]
    for j in range(width):
        if filled[j] and not headings[j] and (not header or j == key):
            headings[j] = f"column {j + 1}"
    block = Block(sheet.source, headings, list(cells), [sheet.lines[i] for i in body], sheet.separator, units)
    if header:
        return replace(sheet, rows=[headings if row == header else row for row in sheet.rows]), block
    first = body[0]
    return replace(
        sheet, rows=[headings, *sheet.rows[first:]], lines=[sheet.lines[first], *sheet.lines[first:]]
    ), block


def _labelled(row: list[str], start: int) -> bool:
    """Whether a row is a name, then values from column `start` on."""
    names = [cell for cell in row[:start] if cell]
    return bool(names) and not all(map(NUMERIC.fullmatch, names)) and any(map(TIME.fullmatch, row[start:]))


def _tops(sheet: Sheet) -> Iterator[tuple[int, int]]:
    """Each row of three rising times or more over a named row of values, and the column where they start."""
    for (i, row), (_, under) in pairwise((i, row) for i, row in enumerate(sheet.rows) if any(row)):
        cells = [_TIME_PREFIX.sub("", cell) for cell in row]
        start = next((j for j, cell in enumerate(cells) if TIME.fullmatch(cell)), 0)
        times = [cell for cell in cells[start:] if cell]
        if start and len(times) > 2 and all(map(TIME.fullmatch, times)) and _labelled(under, start):
            steps = np.diff(time_order(Block("", [""], [np.array(times, object)], times, ";"), 0))
            follows = i and _labelled(sheet.rows[i - 1], start) and sum(map(bool, sheet.rows[i - 1])) > 3
            if (steps > 0).sum() > 2 * (steps < 0).sum() and (
                not follows or any(map(time_rank, row[:start]))
            ):
                while start > 1 and MISSING.fullmatch(row[start - 1]) and NUMERIC.fullmatch(under[start - 1]):
                    start -= 1  # a time is missing
                yield i, start


def _under(sheet: Sheet, top: int, start: int) -> list[int]:
    """The rows of values under a row of times. After a gap, only those about as full, unlike a result."""
    body: list[int] = []
    header = sheet.rows[top]
    for i, row in enumerate(sheet.rows[top + 1 :], start=top + 1):
        if not _labelled(row, start):
            continue
        sparse = 2 * sum(map(bool, row[start:])) < sum(map(bool, header[start:]))
        if row[:start] == header[:start] or (sparse and body and i > body[-1] + 1):
            break
        body.append(i)
    return body


def _turned(sheet: Sheet, name: str | None, notes: list[str]) -> Sheet | None:
    """The sheet with each table whose times run across the top turned to stand upright."""
    rows: list[list[str]] = []
    lines: list[int | str] = []
    done = 0
    for top, start in _tops(sheet):
        labels, cells = sheet.rows[top][:start], sheet.rows[top][start:]
        heading = next((text for text in labels if time_rank(text) or _TIME_WORD.search(text)), "")
        marked = all(_CLOCK_OR_UNIT.search(cell) or _TIME_PREFIX.match(cell) for cell in cells[1:] if cell)
        if top < done or not (heading or marked or name in ("1", *labels)):
            continue
        if not (own := _under(sheet, top, start)):
            continue
        notes += [f"Skipped the summary in {sheet.place(i)}." for i in own if is_summary(sheet.rows[i])]
        body = [sheet.rows[i] for i in own if not is_summary(sheet.rows[i])]
        unit = time_unit(heading)
        time = [heading if parse_heading(heading).role == "date" else f"time ({unit})" if unit else "time"]
        time += [_TIME_PREFIX.sub("", cell) for cell in cells]
        named = [j for j in range(start) if any(row[j] for row in body)]
        if len(named) == 1:
            columns = [time, *([row[named[0]], *row[start:]] for row in body)]
            table = [list(row) for row in zip_longest(*columns, fillvalue="")]
        else:
            table = [[time[0], *("" if labels[j] == heading else labels[j] for j in named), "value"]]
            table += [
                [at, *(row[j] for j in named), cell]
                for row in body
                for at, cell in zip(time[1:], row[start:])
            ]
        titles = [i for i in range(done, top) if not _labelled(sheet.rows[i], start)]
        rows += [[], *(sheet.rows[i] for i in titles), *table]
        span = f"{sheet.lines[top]} to {sheet.lines[own[-1]]}"
        lines += [span, *(sheet.lines[i] for i in titles), *[span] * len(table)]
        done = own[-1] + 1
    return replace(sheet, rows=rows, lines=lines) if rows else None
