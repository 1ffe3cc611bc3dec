"""Where the tables are in a sheet, among its titles, comments, blank rows and totals."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from crninfer.data.parsing import limits
from crninfer.data.parsing.block import Block, frame_block
from crninfer.data.parsing.headings import parse_heading, time_columns, unit_of
from crninfer.data.parsing.numbers import MISSING, lift_percent
from crninfer.data.parsing.sheets import NUMERIC, Sheet, read_delimited
from crninfer.data.parsing.workbooks import WORKBOOKS, read_workbook
from crninfer.errors import InputError
from crninfer.files import PathLike

TIME = re.compile(
    r"(?:[-+−.,]?\d[-+\d.,:/ \xa0\u202f]*(?:[eET][-+\d:.]+Z?)?"  # a number, a clock time or a date
    r"|(?:\d+[- ])?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-\d,: ]+\d)"
    r" ?(?:[ap]m|[mµ]?s|sec\w*|min\w*|h|hrs?|hours?|d|days?)?",
    re.IGNORECASE,
)
_MOMENT = re.compile(
    r"\d+:\d\d:\d\d|\d+:\d\d(?: ?[AaPp][Mm])?$|\d+([-/.])\d+\1\d+"
)  # a setting's value, never a heading
_SUMMARY = re.compile(r"(?:grand )?totals?:?|sum|mean|average|avg|sd|st\.?dev|slope", re.IGNORECASE)


def open_table(source: PathLike | pd.DataFrame) -> Block | list[Sheet]:
    """A frame or a Parquet file is one block already; other files are sheets to be searched."""
    if isinstance(source, pd.DataFrame):
        return frame_block(source, "data")
    path = Path(source)
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    limit = limits.MAX_WORKBOOK_BYTES if path.suffix.lower() in WORKBOOKS else limits.MAX_BYTES
    limits.require_at_most(str(path), size, limit, "bytes")
    if path.suffix.lower() not in (".parquet", ".pq"):
        return read_workbook(path) if path.suffix.lower() in WORKBOOKS else [read_delimited(path)]
    from pyarrow import ArrowException, parquet

    try:
        about = parquet.read_metadata(path)
        limits.require_size(str(path), about.num_rows, about.num_columns)
        return frame_block(pd.read_parquet(path), str(path))
    except (ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot read it as Parquet ({error}).") from None


@dataclass(eq=False)
class _Draft:
    """A block as row numbers in its sheet."""

    sheet: Sheet
    headings: list[str]
    titles: list[str] = field(default_factory=list)
    units: dict[int, str] = field(default_factory=dict)
    body: list[int] = field(default_factory=list)
    above: list[list[str]] = field(default_factory=list)  # nearest first
    time: int = 0
    below: int | None = None  # a second row of headings
    fault: str = ""  # raised only if this proves to be a table, not an instrument's settings

    def time_in(self, row: int) -> str:
        return "".join(self.sheet.rows[row][self.time : self.time + 1])

    def blame(self, row: int, cause: str = "") -> None:
        cell = self.time_in(row)
        untimed = f"{cell[:40]!r} is not a time" if cell else "the row has values but no time"
        cause = (
            f": {cause}"
            if cause
            else f", column {self.headings[self.time]!r}: {untimed}. Correct or remove the row."
        )
        self.fault = self.fault or self.sheet.place(row) + cause

    def take_units(self, row: list[str]) -> bool:
        """Use the row as the columns' units, if it holds nothing but those and dashes."""
        cells = {j: cell for j, cell in enumerate(row) if cell.strip("-–()[] ")}
        known = [
            j
            for j, cell in cells.items()
            if unit_of(cell) or cell in "$€£¥" or cell[0] + cell[-1] in ("()", "[]")
        ]
        labels = [j for j, cell in cells.items() if parse_heading(cell).role == "unit" or cell == "text"]
        if not any(row) or len(known) + len(labels) < len(cells):
            return False
        self.units = {j: cells[j].strip("()[]/ ") for j in known}
        return True

    def finish(self, notes: list[str]) -> Block:
        if self.fault:
            raise InputError(self.fault)
        sheet, rows = self.sheet, [self.sheet.rows[i] for i in self.body]
        if len(rows) > 1 and is_summary(rows[-1]) and not any(map(is_summary, rows[:-1])):
            notes.append(f"Skipped the summary in {sheet.place(self.body.pop())}.")
            rows.pop()
        width = max([len(self.headings), *map(len, rows)])
        limits.require_size(sheet.source, len(rows), width)
        cells = np.full((len(rows), width), "", object)
        for i, row in enumerate(rows):
            if sheet.separator == " " and len(row) != len(self.headings):
                raise InputError(
                    f"{sheet.place(self.body[i])}: {len(row)} cells under {len(self.headings)} headings. "
                    "Where spaces separate cells, write n/a for an empty one and quote a name with a space."
                )
            cells[i, : len(row)] = row
        headings = self.headings + [""] * (width - len(self.headings))
        lines = [sheet.lines[i] for i in self.body]
        above = self.above
        if self.below is not None:
            lower = (sheet.rows[self.below] + [""] * width)[:width]
            if unit_of(lower[self.time]):
                self.units, lower[self.time] = self.units | {self.time: lower[self.time]}, ""
            headings, above = _join_headings(headings, lower), [headings]
            above = [["" if upper == own else upper for upper, own in zip(above[0], headings)]]
        block = Block(
            sheet.source,
            headings,
            list(cells.T),
            lines,
            sheet.separator,
            dict(self.units),
            self.titles,
            above,
        )
        lift_percent(block)
        return block


def _join_headings(upper: list[str], lower: list[str]) -> list[str]:
    """The lower of two rows, but a unit there is the upper one's."""
    return [
        f"{high} ({low.strip('()[]')})" if high and len(low) > 1 and unit_of(low) else low or high
        for high, low in zip(upper, lower)
    ]


def is_summary(row: list[str]) -> bool:
    return _SUMMARY.fullmatch(next(filter(None, row), "")) is not None


def _has_numbers(row: list[str]) -> bool:
    return any(map(NUMERIC.fullmatch, row))


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _comments(sheet: Sheet) -> set[int]:
    """The rows that start with # or //, but for a heading `#`, an error `#N/A` and names like `#1`."""
    marked = {i: row for i, row in enumerate(sheet.rows) if row and row[0].startswith(("#", "//"))}
    numbered = bool(marked) and not any(row[0][:1].isdigit() for row in sheet.rows if row)
    return {
        i
        for i, row in marked.items()
        if not (row[0] == "#" and _filled(row) > 1)
        and not MISSING.fullmatch(row[0])
        and not (numbered and re.fullmatch(r"#\d+", row[0]))
    }


def _title(row: list[str]) -> str:
    return " ".join(filter(None, row)).lstrip("#/ ").rstrip(":")


def find_table(sheet: Sheet, is_heading: Callable[[str], bool] | None = None) -> Block | None:
    """The one plain table of a sheet, whose header has a cell that passes `is_heading`, if that is given."""
    comments = _comments(sheet)
    used = [i for i, row in enumerate(sheet.rows) if any(row) and i not in comments]
    top = [i for i in used[:100] if is_heading is None or any(map(is_heading, sheet.rows[i]))]
    top = [i for i in top if _filled(sheet.rows[i]) > 1] or top
    if not top:
        return None
    header = top[0] if is_heading else _header(sheet.rows, top)
    draft = _Draft(sheet, sheet.rows[header], body=[i for i in used if i > header])
    if draft.body and draft.take_units(sheet.rows[draft.body[0]]):
        del draft.body[0]
    return draft.finish([])


def _header(rows: list[list[str]], top: list[int]) -> int:
    """The first full row, unless words alone lead to a fuller row of words, or to one after a gap."""
    counts = Counter(_filled(rows[i]) for i in top)
    usual = max(counts, key=lambda count: (counts[count], count))
    if not any(not _has_numbers(rows[i]) and _filled(rows[i]) + (rows[i][0] == "") >= usual for i in top):
        usual = max((_filled(rows[i]) for i in top if not _has_numbers(rows[i])), default=usual)
    header, *others = (i for i in top if _filled(rows[i]) + (rows[i][0] == "") >= usual)
    for i in others:
        more = _filled(rows[i]) - _filled(rows[header])
        if _has_numbers(rows[i]) or any(cell and MISSING.fullmatch(cell) for cell in rows[i]):
            break
        if more > 0 or (more == 0 and not any(rows[i - 1]) and any(map(_has_numbers, rows[i + 1 : i + 2]))):
            header = i
    return header


def find_courses(sheet: Sheet, notes: list[str], named: str | None = None) -> list[Block]:
    """Every table in a sheet that has a time column, or the one `named`. What lies between goes into `notes`."""

    def locate(row: list[str]) -> list[int]:
        if named is None:
            return time_columns(row)
        return [j for j, cell in enumerate(row) if named in (cell, parse_heading(cell).name)]

    rows, comments = sheet.rows, _comments(sheet)
    drafts: list[_Draft] = []
    between: list[int] = []  # the rows since the last header or sample
    for i, row in enumerate(rows):
        if drafts and i not in comments and _is_sample(drafts[-1], i, bool(between)):
            if not between or _resume(drafts, between, i, comments, notes, named is not None):
                drafts[-1].body.append(i)
            between = []
            continue
        if drafts and not drafts[-1].body and not between and drafts[-1].take_units(row):
            continue
        if i in comments:
            # A comment is the header when nothing else is, as NumPy writes it.
            row = [row[0].lstrip("#/ "), *row[1:]]
            following = rows[i + 1] if i + 1 < len(rows) else []
            if drafts or len(following) != len(row) or not _has_numbers(following) or locate(following):
                row = []
        if _filled(row) < 2 or not (columns := locate(row)) or _is_moment(row):
            between.append(i)
            continue
        _close(drafts, between, comments, notes)
        above = [rows[j] for j in reversed(between) if any(rows[j])]
        titles = [_title(line) for line in sorted(above, key=lambda line: _filled(line) > 1)]
        draft = _Draft(sheet, row, titles, above=above[:3], time=columns[0])
        if above and _filled(above[0]) > 1:
            draft.take_units(above[0])
        drafts.append(draft)
        between = []
    _close(drafts, between, comments, notes)
    if drafts and (rest := [i for i in between if any(rows[i]) and i not in comments]):
        notes.append(f"Skipped what follows the data, from {sheet.place(rest[0])}.")
    blocks = []
    for draft in _join_pages(_without_settings(drafts, notes)):
        blocks.append(draft.finish(notes))
        if named is not None:
            blocks[-1].roles = dict.fromkeys(locate(draft.headings) or [draft.time], "time")
    return blocks


def _is_moment(row: list[str]) -> bool:
    """Whether a row is a setting such as `Time, 09:30`."""
    return _filled(row) == 2 and any(map(_MOMENT.match, row))


def _is_sample(draft: _Draft, i: int, after_gap: bool) -> bool:
    row, cell = draft.sheet.rows[i], draft.time_in(i)
    if cell:  # a number alone, far under a header, is more likely a wavelength than a first sample
        return bool(TIME.fullmatch(cell)) and bool(draft.body or not after_gap or _filled(row) > 1)
    # A row without a time may belong to the one above, to a table beside this one, or to a note.
    first = next(filter(None, row), "")
    titled = is_summary(row) or parse_heading(first).role == "run"
    return bool(draft.body) and not after_gap and _has_numbers(row) and not titled


def _close(drafts: list[_Draft], after: list[int], comments: set[int], notes: list[str]) -> None:
    """End the last table. Numbers straight under it are a sample whose time is wrong, or a summary."""
    if drafts and not drafts[-1].body:
        drafts.pop()  # such as `Duration, 600` among an instrument's settings
    elif drafts:
        sheet = drafts[-1].sheet
        for i in list(after):
            row = sheet.rows[i]
            if not any(row) or (_filled(row) == 1 and row[0]):
                break
            if is_summary(row):
                notes.append(f"Skipped the summary in {sheet.place(i)}.")
                after.remove(i)
            elif i not in comments and _has_numbers(row) and parse_heading(row[0]).role != "run":
                drafts[-1].blame(i)


def _goes_back(cell: str, before: str) -> bool:
    try:
        return float(cell.replace(",", ".")) <= float(before.replace(",", "."))
    except ValueError:
        return cell == before


def _resume(
    drafts: list[_Draft], between: list[int], row: int, comments: set[int], notes: list[str], named: bool
) -> bool:
    """Samples go on after other rows, with no new header: begin a new run if need be. False if they are no table's."""
    draft, sheet = drafts[-1], drafts[-1].sheet
    texts = [i for i in between if any(sheet.rows[i]) and i not in comments]
    if (
        len(draft.body) == 1
        and texts
        and _filled(last := sheet.rows[texts[-1]]) > 1
        and not _has_numbers(last)
        and sheet.separator != " "
    ):
        drafts.pop()  # a row of settings, above a header that does not say `time`
        return False
    setting = any(map(TIME.fullmatch, draft.headings))  # such as `Duration, 600`
    if not draft.body and setting and not texts and _filled(draft.headings) < _filled(sheet.rows[row]):
        drafts.pop()
        return False
    if not draft.body and texts and _filled(last := sheet.rows[texts[-1]]) > 1 and sheet.separator != " ":
        cell = draft.time_in(texts[-1])
        if len(texts) == 1 and (not cell or unit_of(cell)) and _is_headings(last):
            draft.below = texts.pop()
        elif named and len(texts) == 1 and not _has_numbers(last):
            draft.headings = sheet.rows[texts.pop()]
        elif setting or (len(texts) > 1 and not _has_numbers(last)):
            drafts.pop()  # a setting, and these samples are under a header that does not say `time`
            return False
        elif not _has_numbers(last):
            draft.blame(texts[-1], "a second row of headings. Give each column one heading.")
    for i in texts:
        words = [cell for cell in sheet.rows[i] if cell]
        if _has_numbers(words) and not (len(words) == 2 and parse_heading(words[0]).role == "run" and i):
            draft.blame(i)
    titles = [_title(sheet.rows[i]) for i in reversed(between) if any(sheet.rows[i]) and i != draft.below]
    roles = {parse_heading(text).role for text in draft.headings}
    restarts = bool(draft.body) and _goes_back(draft.time_in(row), draft.time_in(draft.body[0]))
    if not draft.body:
        draft.titles = titles + draft.titles
    elif restarts and titles and "run" not in roles:
        drafts.append(replace(draft, titles=titles, body=[]))
    elif "run" in roles:
        notes += [f"Skipped the text in {sheet.place(i)}." for i in texts]
    elif texts:
        advice = "If so, add a title and repeat the header; if not, remove the row."
        draft.blame(texts[0], f"cannot tell whether a new run starts here. {advice}")
    return True


def _is_headings(row: list[str]) -> bool:
    """Whether a row holds words, or numbers its columns in turn."""
    numbers = [cell for cell in row if NUMERIC.fullmatch(cell)]
    counted = all(map(str.isdecimal, numbers)) and len(numbers) > 1
    return not numbers or (
        counted
        and all(int(b) in (int(a) + 1, int(numbers[0])) for a, b in pairwise(numbers))
        and numbers[0] != numbers[1]
    )


def _without_settings(drafts: list[_Draft], notes: list[str]) -> list[_Draft]:
    """A table with none of the longest one's species is the instrument's own if it has a row or two, one
    time, or stands above under another word for time."""
    main = max(drafts, key=lambda draft: len(draft.body), default=None)
    if main is None or len(main.body) < 3:
        return drafts
    species = {
        head[:2]
        for head in map(parse_heading, filter(None, main.headings))
        if head.role in ("species", "value")
    }
    above = [d for d in drafts[: drafts.index(main)] if d.headings[d.time] != main.headings[main.time]]
    short = [d for d in drafts if len(d.body) < 3 or d in above or len(set(map(d.time_in, d.body))) == 1]
    settings = [
        d for d in short if d is not main and not species & {parse_heading(text)[:2] for text in d.headings}
    ]
    notes += [f"Skipped the settings or summary in {draft.sheet.place(draft.body[0])}." for draft in settings]
    return [draft for draft in drafts if draft not in settings]


def _join_pages(drafts: list[_Draft]) -> list[_Draft]:
    """A header that is repeated with no title, while time goes on, is only a new page."""
    joined = drafts[:1]
    for draft in drafts[1:]:
        last = joined[-1]
        same = (draft.headings, draft.units, draft.titles) == (last.headings, last.units, [])
        end = next(filter(None, map(last.time_in, reversed(last.body))))
        if same and not _goes_back(draft.time_in(draft.body[0]), end):
            last.body += draft.body
            last.fault = last.fault or draft.fault
        else:
            joined.append(draft)
    return joined
