"""Where the time courses are in a sheet, among its titles, settings, comments, blank rows and totals."""

import re
from dataclasses import replace
from itertools import pairwise

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.draft import Draft, comment_rows, count_filled, has_numbers, is_summary
from crninfer.data.parsing.headings import parse_heading, time_columns, unit_of
from crninfer.data.parsing.sheets import NUMERIC, Sheet

TIME = re.compile(
    r"(?:[-+−.,]?\d[-+\d.,:/ \xa0\u202f]*(?:[eET][-+\d:.]+Z?)?"  # a number, a clock time or a date
    r"|(?:\d+[- ])?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-\d,: ]+\d)"
    r" ?(?:[ap]m|[mµ]?s|sec\w*|min\w*|h|hrs?|hours?|d|days?)?",
    re.IGNORECASE,
)
_MOMENT = re.compile(
    r"\d+:\d\d:\d\d|\d+:\d\d(?: ?[AaPp][Mm])?$|\d+([-/.])\d+\1\d+"
)  # a setting's value, never a heading


def _title(row: list[str]) -> str:
    return " ".join(filter(None, row)).lstrip("#/ ").rstrip(":")


def find_courses(sheet: Sheet, notes: list[str], named: str | None = None) -> list[Block]:
    """Every table in a sheet that has a time column, or the one `named`. What lies between goes into `notes`."""

    def locate(row: list[str]) -> list[int]:
        if named is None:
            return time_columns(row)
        return [j for j, cell in enumerate(row) if named in (cell, parse_heading(cell).name)]

    rows, comments = sheet.rows, comment_rows(sheet)
    drafts: list[Draft] = []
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
            if drafts or len(following) != len(row) or not has_numbers(following) or locate(following):
                row = []
        if count_filled(row) < 2 or not (columns := locate(row)) or _is_moment(row):
            between.append(i)
            continue
        _close(drafts, between, comments, notes)
        above = [rows[j] for j in reversed(between) if any(rows[j])]
        titles = [_title(line) for line in sorted(above, key=lambda line: count_filled(line) > 1)]
        draft = Draft(sheet, row, titles, above=above[:3], time=columns[0])
        if above and count_filled(above[0]) > 1:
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
    return count_filled(row) == 2 and any(map(_MOMENT.match, row))


def _is_sample(draft: Draft, i: int, after_gap: bool) -> bool:
    row, cell = draft.sheet.rows[i], draft.time_in(i)
    if cell:  # a number alone, far under a header, is more likely a wavelength than a first sample
        return bool(TIME.fullmatch(cell)) and bool(draft.body or not after_gap or count_filled(row) > 1)
    # A row without a time may belong to the one above, to a table beside this one, or to a note.
    first = next(filter(None, row), "")
    titled = is_summary(row) or parse_heading(first).role == "run"
    return bool(draft.body) and not after_gap and has_numbers(row) and not titled


def _close(drafts: list[Draft], after: list[int], comments: set[int], notes: list[str]) -> None:
    """End the last table. Numbers straight under it are a sample whose time is wrong, or a summary."""
    if drafts and not drafts[-1].body:
        drafts.pop()  # such as `Duration, 600` among an instrument's settings
    elif drafts:
        sheet = drafts[-1].sheet
        for i in list(after):
            row = sheet.rows[i]
            if not any(row) or (count_filled(row) == 1 and row[0]):
                break
            if is_summary(row):
                notes.append(f"Skipped the summary in {sheet.place(i)}.")
                after.remove(i)
            elif i not in comments and has_numbers(row) and parse_heading(row[0]).role != "run":
                drafts[-1].blame(i)


def _goes_back(cell: str, before: str) -> bool:
    try:
        return float(cell.replace(",", ".")) <= float(before.replace(",", "."))
    except ValueError:
        return cell == before


def _resume(
    drafts: list[Draft], between: list[int], row: int, comments: set[int], notes: list[str], named: bool
) -> bool:
    """Samples go on after other rows, with no new header: begin a new run if need be. False if they are no table's."""
    draft, sheet = drafts[-1], drafts[-1].sheet
    texts = [i for i in between if any(sheet.rows[i]) and i not in comments]
    if (
        len(draft.body) == 1
        and texts
        and count_filled(last := sheet.rows[texts[-1]]) > 1
        and not has_numbers(last)
        and sheet.separator != " "
    ):
        drafts.pop()  # a row of settings, above a header that does not say `time`
        return False
    setting = any(map(TIME.fullmatch, draft.headings))  # such as `Duration, 600`
    if (
        not draft.body
        and setting
        and not texts
        and count_filled(draft.headings) < count_filled(sheet.rows[row])
    ):
        drafts.pop()
        return False
    if (
        not draft.body
        and texts
        and count_filled(last := sheet.rows[texts[-1]]) > 1
        and sheet.separator != " "
    ):
        cell = draft.time_in(texts[-1])
        if len(texts) == 1 and (not cell or unit_of(cell)) and _is_headings(last):
            draft.below = texts.pop()
        elif named and len(texts) == 1 and not has_numbers(last):
            draft.headings = sheet.rows[texts.pop()]
        elif setting or (len(texts) > 1 and not has_numbers(last)):
            drafts.pop()  # a setting, and these samples are under a header that does not say `time`
            return False
        elif not has_numbers(last):
            draft.blame(texts[-1], "a second row of headings. Give each column one heading.")
    for i in texts:
        words = [cell for cell in sheet.rows[i] if cell]
        if has_numbers(words) and not (len(words) == 2 and parse_heading(words[0]).role == "run" and i):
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


def _without_settings(drafts: list[Draft], notes: list[str]) -> list[Draft]:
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


def _join_pages(drafts: list[Draft]) -> list[Draft]:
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
