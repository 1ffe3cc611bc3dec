"""A file or a frame, opened by its kind and within the limits of size."""

from pathlib import Path

import pandas as pd

from crninfer.data.parsing import limits
from crninfer.data.parsing.block import Block, frame_block
from crninfer.data.parsing.sheets import Sheet, read_delimited
from crninfer.data.parsing.workbooks import WORKBOOKS, read_workbook
from crninfer.errors import InputError
from crninfer.files import PathLike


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
