"""A text file as rows of text cells, before any meaning is given to them."""

import csv
import datetime
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from crninfer.data.parsing import limits
from crninfer.errors import InputError
from crninfer.files import read_text
from crninfer.network.units import find_unit

NUMERIC = re.compile(r"[-+−<]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?(?: ?%)?")
_TOKEN = re.compile(r'"([^"]*)"|(\([^()]*\)(?!\S)|\S+)')
_INVISIBLE = re.compile("[\0\x1a\u200b\ufeff]|\x1b\\[[\\d;]*m")


@dataclass(frozen=True)
class Sheet:
    source: str  # what messages call it
    name: str  # of a sheet in a workbook
    rows: list[list[str]]
    lines: list[int | str]  # [row]; where the user finds it
    separator: str = ""  # none in a workbook, whose numbers are not text
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)

    def place(self, row: int) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'} {self.lines[row]}"


def spell(cell: object) -> str:
    """A typed cell as the text that a CSV file would hold. A sign marks a duration as no time of day."""
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:+.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return _tidy(str(cell)).strip()


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def read_delimited(path: Path) -> Sheet:
    text = _tidy(read_text(path)).replace("\r\n", "\n").replace("\r", "\n")
    # Code fences and Excel's `sep=` line hold no cells, and a quote in a comment opens none.
    text = re.sub(r'(?m)^(?:```.*|"?sep=.?"?[,;\t]*)$', "", text)
    text = re.sub(r"(?m)^ *(?:# |//).*", lambda line: line[0].replace('"', ""), text)
    separator = _separator(text)
    cells = text.count("\n") + (0 if separator == " " else text.count(separator))
    limits.require_at_most(str(path), cells, limits.MAX_CELLS, "cells")
    rows = []
    lines: list[int | str] = [1]
    try:
        for end, row in _split(text, separator, strict=True):
            rows.append(row)
            lines.append(end + 1)
    except csv.Error as error:
        raise InputError(
            f"{path}, line {lines[-1]}: a quoted cell is not closed properly ({error})."
        ) from None
    return Sheet(str(path), "", rows, lines[:-1], separator)


def _split(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it ends."""
    lines = (line + "\n" for line in text.split("\n"))
    if separator == " ":
        return enumerate(map(_words, lines), start=1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def _words(line: str) -> list[str]:
    """Split at spaces, but for those in `Time (min)`, `[A] / mM`, `< 0.05` and `1 ± 0.1`."""
    words: list[str] = []
    for quoted, word in _TOKEN.findall(line):
        unit = word.startswith("(") or (word.startswith("[") and word != "[M]" and find_unit(word[1:-1]))
        if words and (unit or word in ("/", "±") or words[-1].endswith(("/", "±", "<")) or words == ["#"]):
            words[-1] += f" {word or quoted}"
        else:
            words.append(word or quoted)
    return words


def _separator(text: str) -> str:
    """Tabs, semicolons, commas or spaces, in that order, since a cell can hold the later ones."""
    lines = (line.strip(" ") for line in io.StringIO(text[:1_000_000]))
    sample = list(islice((line for line in lines if line.strip() and not line.startswith(("# ", "//"))), 300))
    splits = {}
    for mark in "\t;,| ":
        try:
            splits[mark] = [row for _, row in _split("".join(sample), mark) if len(row) > 1]
        except csv.Error:  # a cell too long to be one
            splits[mark] = []
    for mark in "\t;,":
        if len(splits[mark]) == len(sample) and any(any(row[1:]) for row in splits[mark]):
            return mark
    # Some lines are titles: go by the rows that yield numbers, given a line that could head them.
    numeric = Counter(
        {
            mark: sum(any(map(NUMERIC.fullmatch, row)) for row in rows)
            for mark, rows in splits.items()
            if any(cell and not re.search(r"\d", cell) for row in rows for cell in row)
        }
    )
    likely = [mark for mark, count in numeric.items() if 2 * count > max(numeric.values())]
    return likely[0] if likely else max("\t;, ", key=lambda mark: len(splits[mark]))
