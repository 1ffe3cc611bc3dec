"""Cells that lie outside a table's own rows and columns: notes at its side, and rows that share a time."""

from dataclasses import replace
from itertools import groupby
from string import ascii_uppercase

import numpy as np

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.runs import is_text


def without_margin(block: Block, notes: list[str]) -> Block:
    """Empty what stands beyond a blank column, if it has no headings or is a short list of names and numbers."""
    if "" not in block.headings:
        return block
    counts = [int(block.filled(j).sum()) for j in range(len(block.headings))]
    groups = [
        list(own)
        for used, own in groupby(range(len(counts)), lambda j: bool(counts[j] or block.headings[j]))
        if used
    ]
    last_time = block.times()[-1]
    headings, columns = list(block.headings), list(block.columns)
    for group in groups:
        if group[0] <= last_time + 2 or block.roles.keys() & group:
            continue
        listed = len(group) > 1 and (is_text(block, group[0]) or not counts[group[0]])
        if not any(headings[j] for j in group) or (listed and counts[group[-1]] < counts[last_time]):
            notes.append(f"Skipped the notes beside the table in {block.source}, from column {group[0] + 1}.")
            for j in group:
                headings[j], columns[j] = "", np.full(len(block), "", object)
    return replace(block, headings=headings, columns=columns).without_blank_rows()


def fill_times(block: Block, notes: list[str]) -> tuple[Block, bool]:
    """Where each time heads equally many rows, it holds for them all. True if those are the rows of a plate."""
    time, *others = block.times()
    (timed,) = block.filled(time).nonzero()
    depth, rest = divmod(len(block), max(len(timed), 1))
    if others or rest or depth < 2 or len(timed) < 2 or (timed != np.arange(0, len(block), depth)).any():
        return block, False
    wells = [j for j, text in enumerate(block.headings) if text.isdecimal()]
    numbers = [int(block.headings[j]) for j in wells]
    if (
        not wells
        or depth > len(ascii_uppercase)
        or numbers != list(range(numbers[0], numbers[0] + len(wells)))
    ):
        columns = list(block.columns)
        columns[time] = np.repeat(columns[time][timed], depth)
        notes.append(f"Took each time in {block.source} to hold for {depth} rows.")
        return replace(block, columns=columns), False
    plate = block.rows(timed).select({j: text for j, text in enumerate(block.headings) if j not in wells})
    for row, letter in enumerate(ascii_uppercase[:depth]):
        plate.headings += [letter + block.headings[j] for j in wells]
        plate.columns += [block.columns[j][row::depth] for j in wells]
    notes.append(f"Read {block.source} as a plate, with a grid of wells at each time.")
    return replace(plate, above=[]), True
