"""A table of initial values, with a row for each run."""

import pandas as pd

from crninfer.data.dataset import Dataset
from crninfer.data.tables import read_table
from crninfer.files import PathLike


def read_initial_table(
    source: PathLike | pd.DataFrame, dataset: Dataset
) -> dict[str, dict[str, float | None]]:
    return {
        str(row.pop("experiment")).removesuffix(".0"): {
            name: None if cell == "?" else float(cell) for name, cell in row.items() if not pd.isna(cell)
        }
        for row in read_table(source).to_dict("records")
    }
