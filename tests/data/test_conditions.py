"""Known inputs and labels come with each run."""

import io

import numpy as np
import pandas as pd
import pytest

from crninfer import InputError
from crninfer.data.description import describe
from crninfer.data.read import read_data
from crninfer.data.tables import to_frame


def frame(text):
    return pd.read_csv(io.StringIO(text))


def conditions(data, name):
    return [run.conditions[name].tolist() for run in data.runs]


@pytest.mark.parametrize(
    ("heading", "low", "high", "unit"),
    [
        ("T (°C)", 25, 40, "°C"),
        ("T/K", 298, 313, "K"),
        ("Temp (°F)", 77, 104, "°F"),
        ("temp_F", 77, 104, "°F"),
        ("TempC", 280, 300, "°C"),
        ("Temperature", 25, 40, "°C"),
        ("Cell temp. 1", 25, 40, "°C"),
        ("T° 405", 25, 40, "°C"),
        ("°C", 25, 40, "°C"),
        ("T", 298, 313, "K"),
        ("T", 4, 37, "°C"),
        ("T_reactor", 25, 40, "°C"),
    ],
)
def test_temperatures(heading, low, high, unit):
    data = read_data(frame(f"run,time,{heading},A\na,0,{low},1\na,1,{low},.5\nb,0,{high},1\nb,1,{high},.2"))
    assert (data.columns, data.conditions, data.temperature_unit) == (("A",), ("temperature",), unit)
    assert conditions(data, "temperature") == [[low, low], [high, high]]
    assert f"Conditions: temperature {low} to {high} {unit}" in describe(data)


def test_a_ramp_is_sorted_and_its_gaps_are_filled():
    data = read_data(frame("time,A,T,pH\n4,.2,,\n0,1,,7\n1,.8,300,\n2,.6,,\n3,,320,"))
    assert conditions(data, "temperature") == [[300, 300, 310, 320]]
    assert conditions(data, "pH") == [[7] * 4]
    assert "Took 'T' to be in K" in describe(data)


def test_two_units_convert_to_the_first():
    data = read_data([frame("t,A,T (°C)\n0,1,25"), frame("t,A,temp\n0,1,313.15 K")])
    assert (conditions(data, "temperature"), data.temperature_unit) == ([[25], [40]], "°C")


def test_conditions_in_long_tables_and_in_headings():
    data = read_data(frame("run,t,species,value,Temp\na,0,A,1,\na,0,pH,3,25\nb,0,A,1,30\nb,0,pH,5,"))
    assert (conditions(data, "pH"), conditions(data, "temperature")) == ([[3], [5]], [[25], [30]])
    assert conditions(read_data(frame("t,25 °C,35 °C\n0,1,1")), "temperature") == [[25], [35]]


def test_a_condition_that_is_the_same_wherever_it_is_given_is_left_out():
    for cells in [("25", ""), ("RT", "rt")]:
        data = read_data(frame("run,t,A,Temp\na,0,1,{}\nb,0,1,{}".format(*cells)))
        assert (data.conditions, data.temperature_unit) == ((), None)
        assert "Left out the condition 'temperature'" in describe(data)


TEXT = "run,soil,t,A (mM),light,cat (µM),T/K\na,clay,0,1,0,10,300\na,clay,2,.5,4,,300\nb,sand,0,1,1,20,310"


def test_named_conditions():
    data = read_data(frame(TEXT), condition=["light", "cat"])
    assert (data.columns, data.conditions) == (("A",), ("light", "cat", "temperature"))
    assert (conditions(data, "light"), conditions(data, "cat")) == ([[0, 4], [1]], [[0.01, 0.01], [0.02]])
    later = read_data(read_data(frame(TEXT)), condition=["light", "cat"])
    assert (later.columns, conditions(later, "cat")) == (("A",), conditions(data, "cat"))
    with pytest.raises(InputError, match="run 'b' gives no light"):
        read_data(frame(TEXT.replace("1,1,20", "1,,20")), condition="light")


def test_labels_files_and_conditions_survive(tmp_path):
    (tmp_path / "may.csv").write_text(TEXT, encoding="utf-8")
    data = read_data(read_data(tmp_path / "may.csv", condition="light"), ["cat"])
    assert [run.file for run in data.runs] == ["may.csv"] * 2
    for own in [data, read_data(to_frame(data), condition="light")]:
        assert [run.labels for run in own.runs] == [{"soil": "clay"}, {"soil": "sand"}]
        assert (own.digest(), own.temperature_unit) == (data.digest(), "K")
        np.testing.assert_array_equal(own.runs[1].conditions["temperature"], [310])
