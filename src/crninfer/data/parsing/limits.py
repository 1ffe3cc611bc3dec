"""How much the reader takes on."""

from crninfer.errors import InputError

MAX_BYTES = 400_000_000
MAX_WORKBOOK_BYTES = 60_000_000  # compressed
MAX_CELLS = 20_000_000
MAX_COLUMNS = 10_000
MAX_RUNS = 10_000


def require_at_most(source: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{source}: {count:,} {what}, and the limit is {limit:,}. Thin or split the data.")


def require_size(source: str, rows: int, columns: int) -> None:
    require_at_most(source, columns, MAX_COLUMNS, "columns")
    require_at_most(source, rows * columns, MAX_CELLS, "cells")
