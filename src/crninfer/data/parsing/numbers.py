"""Cells as numbers: decimal marks, missing values, limits of detection and `±`."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crninfer.data.parsing.block import Block
from crninfer.network.names import NUMBER
from crninfer.network.units import ratio

MISSING = re.compile(
    r"|[-–—.]+|n[./]? ?[adm]\.?|nan|null|none|missing|not (?:detected|determined|measured)|bdl|bql|blq"
    r"|(?:<|below)? ?(?:l?lo[dq]|dl)|#(?:n/a|nv|div/0!|value!|ref!|num!|null!|name\?)",
    re.IGNORECASE,
)
_PLAIN = re.compile(rf"[-+]?{NUMBER}")
_NOT_PLAIN = re.compile(r"[^-+.\deE\n]")
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is a thousand and more, or one and a bit
LARGEST = 1e50  # beyond any measurement, and the square of a third-order rate still fits in a float
_OTHER = {".": ",", ",": "."}


class Numbers(NamedTuple):
    values: np.ndarray  # [row]; NaN is missing
    censored: np.ndarray | None = None  # [row]
    sd: np.ndarray | None = None  # [row]
    unread: tuple[int, ...] = ()  # the rows that hold text


def _grouped(mark: str) -> str:
    """A pattern for numbers with this decimal mark and their thousands set apart."""
    return rf"[-+]?[1-9]\d{{0,2}}(?:[{_OTHER[mark]} '’]\d{{3}})+(?:[{mark}]\d*)?"


@lru_cache(maxsize=2)
def _marks(text: str) -> tuple[set[str], set[str]]:
    """The marks that some line of `text` shows to be decimal, and to group thousands."""

    def shown(pattern: str) -> bool:
        return re.search(rf"(?m)^[<≤]? ?(?!{_EITHER}$)(?:{pattern})(?:$| ?±)", text) is not None

    present = [mark for mark in ".," if mark in text]
    grouping = {mark for mark in present if shown(rf"(?=.*[{mark}]){_grouped(_OTHER[mark])}")}
    decimal = {mark for mark in present if shown(rf"[-+−]?\d*[{mark}]\d+(?:[eE][-+]?\d+)?")}
    return decimal | {_OTHER[mark] for mark in grouping}, grouping


def _meaning(mark: str, text: str, block: Block) -> str | None:
    """Whether the mark in a number like 1,234 is "decimal" or "thousands": by its column, else its table."""
    if mark == "." and not (block.separator and "," in block.all_text):
        return "decimal"
    decimal = _marks(text)[0] or _marks(block.all_text)[0]
    if decimal == {mark} or (not decimal and (mark == "." or block.separator == ";")):
        return "decimal"
    return "thousands" if mark not in decimal and mark in _marks(block.all_text)[1] else None


def _number(cell: str, meanings: dict[str, str | None]) -> float:
    """Raises ValueError for text, and LookupError for a number that can be read in two ways."""
    cell = re.sub(r"^[−–]|(?<=[eE])−", "-", cell.strip())
    if re.fullmatch(_EITHER, cell):
        if meanings[cell[-4]] is None:
            raise LookupError
        return float(cell[:-4] + ("." if meanings[cell[-4]] == "decimal" else "") + cell[-3:])
    if _PLAIN.fullmatch(cell.replace(",", ".")):
        return float(cell.replace(",", "."))
    for mark in ".,":
        if re.fullmatch(_grouped(mark), cell):
            return float(re.sub(rf"[{_OTHER[mark]} '’]", "", cell).replace(",", "."))
    raise ValueError


def scan(block: Block, column: int, cells: list[str] | None = None) -> Numbers:
    """A column's numbers, and which of its cells are text. `cells` stands in for the column's own."""
    if cells is None and block.columns[column].dtype != object:
        return Numbers(block.columns[column])
    cells = block.text(column) if cells is None else cells
    text = "\n".join(cells)
    meanings = {mark: _meaning(mark, text, block) if mark in text else "decimal" for mark in ".,"}
    if set(meanings.values()) == {"decimal"} and not _NOT_PLAIN.search(pointed := text.replace(",", ".")):
        try:
            return Numbers(
                np.array([cell or "nan" for cell in pointed.split("\n")], float).reshape(len(cells))
            )
        except ValueError:
            pass  # such as a dash for a missing value
    values, sd = np.full((2, len(cells)), np.nan)
    censored, unread = np.zeros(len(cells), bool), []
    for row, cell in enumerate(cells):
        if meanings["."] == "decimal" and _PLAIN.fullmatch(cell):
            values[row] = float(cell)
        elif not MISSING.fullmatch(cell):
            # Superscripts stay as they are, or 10³ would become 103.
            plain = re.sub(
                "[！-～\xa0\u2009\u202f]", lambda wide: unicodedata.normalize("NFKC", wide[0]), cell
            )
            value, *spread = re.split(r"±|\+/-", re.sub("^(?:<=?|≤)", "", plain), maxsplit=1)
            try:
                sd[row] = _number(spread[0], meanings) if spread else np.nan
                values[row], censored[row] = _number(value, meanings), plain[0] in "<≤"
            except ValueError:
                unread.append(row)
            except LookupError:
                cause = f"the mark in {cell!r} may be decimal or set thousands apart"
                block.refuse(
                    f"{cause}. Use one decimal mark throughout, and none for thousands.", column, row
                )
    return Numbers(
        values, censored if censored.any() else None, sd if (sd == sd).any() else None, tuple(unread)
    )


def require_numbers(block: Block, column: int, numbers: Numbers, plain: bool = False) -> Numbers:
    """Refuse text and numbers near overflow; if `plain`, limits and standard deviations too."""
    bad = np.abs(numbers.values) > LARGEST
    if numbers.sd is not None:
        bad |= numbers.sd > LARGEST
    if numbers.unread:
        bad[list(numbers.unread)] = True
    if plain and numbers.censored is not None:
        bad |= numbers.censored
    if plain and numbers.sd is not None:
        bad |= ~np.isnan(numbers.sd)
    if bad.any():
        row = int(bad.argmax())
        cause = f"{block.text(column)[row][:40]!r} is not a {'plain' if plain else 'finite'} number"
        if LARGEST < abs(numbers.values[row]) < np.inf:
            cause = f"{numbers.values[row]:g} is too large to compute with"
        block.refuse(f"{cause}. Correct the cell or leave it empty.", column, row)
    return numbers


def lift_percent(block: Block) -> None:
    """Where a column's numbers carry a percent sign, make that its unit."""
    for j, cells in enumerate(block.columns):
        if cells.dtype != object or "%" not in block.all_text or not any(cell[-1:] == "%" for cell in cells):
            continue
        bare = [cell.removesuffix("%").rstrip() for cell in cells]
        numbers, headed = scan(block, j, bare), "%" in block.headings[j] + block.units.get(j, "")
        unsigned = np.nan_to_num(numbers.values[cells == np.array(bare, object)]).any()
        if not numbers.unread and (headed or not unsigned):
            block.columns[j] = np.array(bare, object)
            block.units |= {} if headed else {j: "%"}
    vars(block).pop("all_text", None)


def convert(values: np.ndarray, unit: str | None, target: str | None) -> np.ndarray | None:
    """Values in the target unit, or None if there is no way. Those without a unit stay as written."""
    if unit is None or target is None or unit == target:
        return values
    factor = ratio(unit, target)
    return None if factor is None else values * float(factor.numerator) / float(factor.denominator)
