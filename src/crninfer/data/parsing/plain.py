"""Where a sheet's one plain table is, such as that of initial values, additions or prices."""

from collections import Counter
from collections.abc import Callable

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.draft import Draft, comment_rows, count_filled, has_numbers
from crninfer.data.parsing.numbers import MISSING
from crninfer.data.parsing.sheets import Sheet


def find_table(sheet: Sheet, is_heading: Callable[[str], bool] | None = None) -> Block | None:
    """The one plain table of a sheet, whose header has a cell that passes `is_heading`, if that is given."""
    comments = comment_rows(sheet)
    used = [i for i, row in enumerate(sheet.rows) if any(row) and i not in comments]
    top = [i for i in used[:100] if is_heading is None or any(map(is_heading, sheet.rows[i]))]
    top = [i for i in top if count_filled(sheet.rows[i]) > 1] or top
    if not top:
        return None
    header = top[0] if is_heading else _header(sheet.rows, top)
    draft = Draft(sheet, sheet.rows[header], body=[i for i in used if i > header])
    if draft.body and draft.take_units(sheet.rows[draft.body[0]]):
        del draft.body[0]
    return draft.finish([])


def _header(rows: list[list[str]], top: list[int]) -> int:
    """The first full row, unless words alone lead to a fuller row of words, or to one after a gap."""
    counts = Counter(count_filled(rows[i]) for i in top)
    usual = max(counts, key=lambda count: (counts[count], count))
    if not any(not has_numbers(rows[i]) and count_filled(rows[i]) + (rows[i][0] == "") >= usual for i in top):
        usual = max((count_filled(rows[i]) for i in top if not has_numbers(rows[i])), default=usual)
    header, *others = (i for i in top if count_filled(rows[i]) + (rows[i][0] == "") >= usual)
    for i in others:
        more = count_filled(rows[i]) - count_filled(rows[header])
        if has_numbers(rows[i]) or any(cell and MISSING.fullmatch(cell) for cell in rows[i]):
            break
        if more > 0 or (more == 0 and not any(rows[i - 1]) and any(map(has_numbers, rows[i + 1 : i + 2]))):
            header = i
    return header
