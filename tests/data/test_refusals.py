"""A file that can be read in two ways, or in none, gets a message with the place and the cause."""

import numpy as np
import pandas as pd
import pytest

from crninfer import InputError
from crninfer.data.parsing import limits
from crninfer.data.read import read_data

REFUSALS = [
    ("", "found no time course"),
    ("time,A\n", "found no time course"),
    ("S,I,T\n1,2,3\n", "found no time course"),
    ("time,A\n0,nd\n", "found no measured values"),
    ("time,A\n0,1\n1,about 2\n", "line 3, column 'A': 'about 2' is not a finite number"),
    ("time,A\n0,1\n1,inf\n", "line 3, column 'A'"),
    ("time,A\n0,1\n1,1e308\n", "line 3, column 'A': 1e+308 is too large"),
    ("time,A\n0,1\n1e200,1\n", "line 3, column 'time': 1e+200 is too large"),
    ("time,A\n0,1\n1,1 ± 1e308\n", "line 3, column 'A'"),
    ("time,A,Temp\n0,1,25\n1,1,1e308\n", "line 3, column 'Temp'"),
    ("time,A,Temp\n0,1,25\n1,1,-999\n", "not above absolute zero"),
    ("run,time,A,pH\na,0,1,7\nb,0,1,8\nc,0,1,\n", "run 'c' gives no pH"),
    ("time,A\n0,0.5\n1,25%\n", "line 3, column 'A'"),
    ("time,species,value\n0,parent,1\n1,Parent,2\n", "may be one species or two"),
    ("time,A,B\n0,1,0\n1,1,1 mM\n2,1,2 mM\n3,1,3 mM\n", "line 3, column 'B'"),
    ("time,A\n0,1\n1,>5\n", "line 3, column 'A'"),
    ("time,A\n0,1\n1,10³\n", "line 3, column 'A'"),
    ("time,A,B\n0,1 mM,1\n1,2 mM,1\n", "line 2, column 'A'"),
    ("time,A\n0,1\n,2\n3,4\n", "line 3, column 'time': the row has values but no time"),
    ("time,A\n0,1\novernight,2\n", "line 3, column 'time': 'overnight' is not a time"),
    ("time,A\n0,1,5\n1,2,5\n", "line 2, column 3: a value with no heading"),
    ('time,A\n0,0.5\n1,"1,234"\n', "line 3, column 'A': the mark in '1,234'"),
    ("time;A\n0;0,5\n1.500;2\n", "line 3, column 'time': the mark in '1.500'"),
    ('time,A,notes\n0,1,"open\n1,2,\n', "line 2: a quoted cell"),
    ("time A B\n0 1 2\n1 3\n", "line 3: 2 cells under 3 headings"),
    ("time,A,A\n0,1,2\n", "two columns are named 'A'"),
    ("time,A (mM),B (mg/L)\n0,1,2\n", "'B' is in mg/L and 'A' is in mM"),
    ("time,A,B,sd\n0,1,2,0.1\n", "column 'sd': cannot tell whose"),
    ("time,A,A sd\n0,1,-1\n", "cannot be negative"),
    ("time,A\n0,1\nadded acid\n1,2\n", "line 3: cannot tell whether a new run starts"),
    ("run,time,A\na,0,1\na,1,1\n,2,1\nb,0,1\n", "line 4, column 'run'"),
    ("run,time,A\nfirst,0,1\nFirst,1,1\n", "may be one run or two"),
    ("time,species,value\n0,A,1\n1,,2\n", "line 3, column 'species'"),
    ("run,time,A,T (K)\na,0,1,RT\nb,0,1,313\n", "runs 'a' and 'b' differ in 'T'"),
    ("time,A,temperature\n0,1,25\n0,1,40\n", "column 'temperature': it is both 25 and 40"),
    ("t,species,value,pH\n0,A,1,3\n0,B,1,5\n", "column 'pH': it is both 3 and 5"),
    ("date,A\n01/02/2024,1\n01/03/2024,2\n", "line 3, column 'date': '01/03/2024' may have the day or"),
    ("date,A\n2024-01-05,1\n2024-13-45,2\n", "line 3, column 'date': cannot read"),
    ("time,A\n0:00,1\n0:30,2\n", "may be hours and minutes, or minutes and seconds"),
    ("time,A\n09:00,1\n17:00,2\n09:30,3\n", "line 4, column 'time': the clock goes back"),
]


@pytest.mark.parametrize(("text", "message"), REFUSALS)
def test_refusals(tmp_path, text, message):
    (tmp_path / "runs.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=r"runs\.csv") as caught:
        read_data(tmp_path / "runs.csv")
    assert message in str(caught.value)


@pytest.mark.parametrize("name", ["runs.xlsx", "runs.parquet", "runs.csv"])
def test_absent_and_damaged_files(tmp_path, name):
    with pytest.raises(InputError, match="No such file"):
        read_data(tmp_path / name)
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=name):
        read_data(tmp_path / name)


def test_an_unknown_column_to_ignore():
    with pytest.raises(InputError, match="Did you mean 'standard'"):
        read_data(pd.DataFrame({"time": [0], "A": [1], "standard": [2]}), ignore=["standrad"])


def test_a_frame_with_a_sample_that_has_no_time():
    with pytest.raises(InputError, match="row 1, column 'time'"):
        read_data(pd.DataFrame({"time": [0, np.nan], "A": [1, 2]}))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS", "MAX_RUNS"])
def test_limits(tmp_path, monkeypatch, limit):
    (tmp_path / "runs.csv").write_text("run,time,A\na,0,1\nb,0,1\nc,0,1\n")
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="the limit is 2"):
        read_data(tmp_path / "runs.csv")


@pytest.mark.parametrize("shape", [(2880, 1000), (1_000_000, 3)])
def test_large_records_are_within_the_limits(shape):
    frame = pd.DataFrame(np.ones(shape)).add_prefix("X").assign(time=np.arange(shape[0]))
    assert read_data(frame).runs[0].values.shape == shape
