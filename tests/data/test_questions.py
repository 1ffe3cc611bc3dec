"""Where the reader cannot tell, it asks a question whose answer reads the table right."""

import re

import pandas as pd
import pytest

from crninfer import InputError
from crninfer.data.read import read_data

from .curves import COUNT, LATE, SETTINGS, SLOW, XY, A, B, T, across, assert_runs, long, table


def followed(error):
    """The options that a refusal advises, in its order."""
    found = re.findall(r"--(time|run|species) ('[^']*'|\d+|columns)", str(error))
    return [{option: name.strip("'")} for option, name in found]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (table("", T, A, B, sep="\t"), ["column 2", "column 3"]),
        (table("", T, A, B, sep=" "), ["column 2", "column 3"]),
        (SETTINGS + table("", T, A, B), ["column 2", "column 3"]),
        (SETTINGS + table("x,A,B", T, A, B), "AB"),
        ("#,X(I),Y(X),Y1(X)\n" + table("Model,ARR_DATA(I),A,B", COUNT, T, A, B), "AB"),
        (across("species", T) + across("A", A) + across("B", B), "AB"),
    ],
)
def test_asking_for_the_time(read, text, columns):
    with pytest.raises(InputError) as caught:
        read(text)
    assert_runs(read(text, **followed(caught.value)[0]), (A, B), columns=columns)


@pytest.mark.parametrize(
    ("text", "species"),
    [
        (table("time,A1,A2", T, A, SLOW), ["A1", "A2"]),
        (table("time,20,60", T, A, SLOW), ["20", "60"]),
        (table("time,A_1,A_2", T, A, SLOW), ["A_1", "A_2"]),
        (table("time,x,y\n,conc,conc", T, A, SLOW), XY),
        (long("Treatment,time,value", XY, (A, SLOW)), XY),
    ],
)
def test_asking_whether_runs_or_species(read, text, species):
    with pytest.raises(InputError) as caught:
        read(text)
    as_runs, as_species = sorted(followed(caught.value), key=list)
    assert_runs(read(text, **as_species), (A, SLOW), columns=species)
    assert [run.values[:, 0].tolist() for run in read(text, **as_runs).runs] == [A.tolist(), SLOW.tolist()]


def test_asking_about_a_stopwatch(read):
    times = [f"{t + 1}:00" for t in T]
    with pytest.raises(InputError, match=r"'clock time', or else 'time \(h:mm\)' or 'time \(mm:ss\)'"):
        read(table("time,A", times, A))
    for heading, minutes in [("clock time", 60 * T), ("time (h:mm)", 60 * (T + 1)), ("time (mm:ss)", T + 1)]:
        assert_runs(read(table(f"{heading},A", times, A)), [A], columns="A", times=minutes)


def test_asking_about_a_counter(read):
    with pytest.raises(InputError, match="may count the rows"):
        read(table("time,A,P", T, A, COUNT))
    assert read(table("time,A,P", T, A, COUNT), ignore=["P"]).columns == ("A",)
    assert read(table("time,A,[P]", T, A, COUNT)).columns == ("A", "P")


@pytest.mark.parametrize(
    "options", [{"time": "when", "run": "pot", "species": "what"}, {"time": 3, "run": "1", "species": 2}]
)
def test_columns_by_heading_or_position(read, tmp_path, options):
    text = long("pot,what,when,much", "AB", (A, B), 7) + long("", "AB", (SLOW, LATE), 3)
    for data in [read(text, **options), read_data(pd.read_csv(tmp_path / "runs.csv"), **options)]:
        assert_runs(data, (A, B), (SLOW, LATE), columns="AB", names=["7", "3"])


def test_choosing_between_two_times_with_one_heading(read):
    text = table("time,time,A", T**2, T, A)
    assert_runs(read(text, time=2), [A], columns="A")
    assert_runs(read(text, time=1), [A], columns="A", times=T**2)


def test_choosing_between_two_times(read):
    text = table("time,t (s),A", T[::-1], T, A)
    with pytest.raises(InputError, match="Choose one with --time"):
        read(text)
    for time in ["t (s)", 2]:
        assert_runs(read(text, time=time), [A], columns="A")


@pytest.mark.parametrize("option", ["time", "run", "species", "condition"])
def test_a_chosen_column_must_exist(read, option):
    for name in ["Bx", "9"]:
        with pytest.raises(InputError, match=f"no column '{name}' for --{option}"):
            read(table("time,A,B", T, A, B), **{option: name})
