"""Plain tables in, and a data set back out as one."""

import io

import numpy as np
import pandas as pd

from crninfer.data.dataset import Dataset
from crninfer.files import PathLike, read_text


def read_table(source: PathLike | pd.DataFrame) -> pd.DataFrame:
    """Any user's table: numeric columns as floats with NaN for empty cells, the others as text."""
    if isinstance(source, pd.DataFrame):
        return source
    frame = pd.read_csv(io.StringIO(read_text(source)), float_precision="round_trip")
    return frame.astype(dict.fromkeys(frame.select_dtypes("number"), float))


def to_frame(dataset: Dataset) -> pd.DataFrame:
    frame = pd.DataFrame(np.concatenate([run.values for run in dataset.runs]), columns=dataset.columns)
    frame.insert(0, "time", np.concatenate([run.times for run in dataset.runs]))
    frame.insert(0, "experiment", [run.name for run in dataset.runs for _ in run.times])
    return frame
