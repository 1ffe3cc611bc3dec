"""A table while it is being found: row numbers in a sheet, which become a `Block`."""

import re
from dataclasses import dataclass, field

import numpy as np

from crninfer.data.parsing import limits
from crninfer.data.parsing.block import Block
from crninfer.data.parsing.headings import parse_heading, unit_of
from crninfer.data.parsing.numbers import MISSING, lift_percent
from crninfer.data.parsing.sheets import NUMERIC, Sheet
from crninfer.errors import InputError

_SUMMARY = re.compile(r"(?:grand )?totals?:?|sum|mean|average|avg|sd|st\.?dev|slope", re.IGNORECASE)


@dataclass(eq=False)
class Draft:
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


def has_numbers(row: list[str]) -> bool:
    return any(map(NUMERIC.fullmatch, row))


def count_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def comment_rows(sheet: Sheet) -> set[int]:
    """The rows that start with # or //, but for a heading `#`, an error `#N/A` and names like `#1`."""
    marked = {i: row for i, row in enumerate(sheet.rows) if row and row[0].startswith(("#", "//"))}
    numbered = bool(marked) and not any(row[0][:1].isdigit() for row in sheet.rows if row)
    return {
        i
        for i, row in marked.items()
        if not (row[0] == "#" and count_filled(row) > 1)
        and not MISSING.fullmatch(row[0])
        and not (numbered and re.fullmatch(r"#\d+", row[0]))
    }
