"""Columns that count rows or replicates, and so measure nothing."""

import re

import numpy as np

from crninfer.data.parsing.block import Block, Roles
from crninfer.data.parsing.numbers import scan

_COUNTER = re.compile(
    r"(?:kinetic[ _])?(?:cycle|scan|frame|point|step|read(?:ing)?|record|spectrum|seq(?:uence)?|line|obs|number"
    r"|idx|counter)s?|.*(?:[ _.](?-i:[Nn][or])\.?|[ _](?:number|num|index|id)|#)|(?-i:No)",
    re.IGNORECASE,
)
_REPLICATES = re.compile(
    r"(?:(.+?)[ _.(]+)?(?:n|count)\)?|n[ _(]+(.+?)\)?|(?:.+[ _])?rep(?:licate|eat)?s", re.I
)
_SURE = 6  # rows; fewer whole numbers may step by one by chance


def is_whole(values: np.ndarray) -> bool:
    given = values[~np.isnan(values)]
    return bool(given.size and (given == np.round(given)).all())


def may_count(name: str, values: np.ndarray) -> bool:
    """Whether a species needs square brackets to be safe from being taken for a counter."""
    if not is_whole(values):
        return False
    return bool(_COUNTER.fullmatch(name) or _REPLICATES.fullmatch(name) or (np.diff(values) == 1).sum() > 1)


def drop_counters(block: Block, roles: Roles, time: int, order: np.ndarray, notes: list[str]) -> list[int]:
    """Take them out of `roles`, and say which they were. `order` is the time, or its rank."""
    species = [j for j, head in roles.items() if head.role == "species"]
    for j in species:
        if block.headings[j].startswith("[") or roles[j].unit or not _starts_whole(block, j):
            continue
        others = [i for i, head in roles.items() if i != j and head.role in ("species", "value")]
        values = scan(block, j).values
        if not is_whole(values) or not any(np.isfinite(scan(block, i).values).any() for i in others):
            continue
        if _counts_replicates(roles, j, values):
            notes.append(f"Skipped {block.headings[j]!r}, which counts replicates.")
        elif _counts_rows(block, j, values, order, j == species[0] < time, others):
            notes += [f"Skipped {block.headings[j]!r}, which counts the rows."] if block.headings[j] else []
        else:
            continue
        del roles[j]
    return [j for j in species if j not in roles]


def _starts_whole(block: Block, column: int) -> bool:
    """A glance at the first cells, which spares most columns a full reading."""
    cells = block.columns[column][:3].tolist()
    return all(cell.is_integer() or cell != cell for cell in cells if isinstance(cell, float))


def _counts_replicates(roles: Roles, column: int, values: np.ndarray) -> bool:
    match = _REPLICATES.fullmatch(roles[column].name)
    if not match or np.nanmax(values) > 100:  # more is a population, or a count of cells
        return False
    owner = match[1] or match[2]
    if owner:
        return any(head.name == owner for head in roles.values())
    steady = np.nanmin(values) == np.nanmax(values) and roles[column].name != "N"  # which may be a species
    return steady or any(head.role == "sd" for head in roles.values())


def _counts_rows(
    block: Block, column: int, values: np.ndarray, order: np.ndarray, leads: bool, others: list[int]
) -> bool:
    """Stepping by one is not enough, since a product may: its heading, place or pace must show it too."""
    steps, start = np.diff(values), values[0]
    pace = np.diff(order)
    anew = (values[1:] == start) & (pace < 0)
    if _COUNTER.fullmatch(block.headings[column]):
        return len(values) > 2 and bool(
            (np.isin(steps, (0, 1)) | anew).all() or np.ptp(steps) == 0 < steps[0]
        )
    if len(values) < (3 if block.headings[column] else 2) or not ((steps == 1) | anew).all():
        return False
    if leads:
        return True
    if len(values) < _SURE or all(is_whole(scan(block, i).values) for i in others):
        return False
    # Time that jitters by a tenth is still even; a counter takes no notice of longer waits, or of a new run.
    pace = pace[~anew]
    if pace.size and np.ptp(pace) > 0.1 * np.abs(pace).max():
        return True
    if start == 1:
        cause = "this may count the rows. If so, drop it with --ignore; if it is a species"
        block.refuse(f"{cause}, put its name in square brackets.", column)
    return False
