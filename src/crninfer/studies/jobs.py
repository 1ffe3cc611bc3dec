"""What every job of the workflow does: keep a log, and write tables whole or not at all."""

import time
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING

from crninfer.files import PathLike
from crninfer.saving.atomic import write_file

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def logged(path: PathLike) -> Iterator[None]:
    """Send output and any traceback to a log, which ends with the job's CPU time."""
    imported = time.process_time()
    with open(path, "w", encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
        try:
            yield
        except Exception:
            traceback.print_exc()
            raise
        print(f"CPU seconds: {time.process_time():.2f}, of which imports {imported:.2f}")


def read_tables(paths: Iterable[PathLike]) -> pd.DataFrame:
    """Several tables as one. An empty one says nothing of the columns' types, so it is left out."""
    import pandas as pd

    tables = [pd.read_parquet(path) for path in paths]
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def write_tables(tables: Mapping[str, pd.DataFrame], paths: Mapping[str, PathLike]) -> None:
    for name, table in tables.items():
        write_table(table, paths[name])


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    write_file(path, table.to_parquet(index=False))
