"""Each way of saving the same measurements gives the same data set."""

import datetime
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from crninfer.data.dataset import Dataset, Run
from crninfer.data.description import describe
from crninfer.data.read import read_data
from crninfer.data.tables import to_frame

HEADER = "experiment,time,A,B"
ROWS = ["a,0,1.5,0", "a,30,0.75,", "a,90,0.375,1.125", "b,0,2,0", "b,30,1.25,-0.01", "b,60,0.5,1.9"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
FRAME = pd.read_csv(io.StringIO(CLEAN))
A, B = ("".join(row[2:] + "\n" for row in ROWS if row[0] == run) for run in "ab")
LONG = FRAME.melt(["experiment", "time"], var_name="species")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def headed(header):
    return CLEAN.replace(HEADER, header)


def timed(*times, heading="time"):
    return FRAME.assign(time=times).rename(columns={"time": heading}).to_csv(index=False)


def assert_clean(data):
    assert data.columns == ("A", "B")
    assert [run.name for run in data.runs] == ["a", "b"]
    for run, (_, rows) in zip(data.runs, FRAME.groupby("experiment")):
        np.testing.assert_array_equal(run.times, rows["time"])
        np.testing.assert_array_equal(run.values, rows[["A", "B"]])
        assert run.censored is None and run.sd is None


FORMS = {
    "commas": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",\n", ",n/a\n").replace(",", "   "),
    "spaces and units": headed("Run,Time (min),[A] / mM,B [mM]").replace(",\n", ",nd\n").replace(",", " "),
    "spaces and decimal commas": GERMAN.replace(";\n", ";-\n").replace(";", " "),
    "decimal commas": GERMAN,
    "decimal commas under titles": "Runs, week 2\nby A, B, and C\n\n" + GERMAN,
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "old line ends": CLEAN.replace("\n", "\r"),
    "separator line": "sep=;\n" + GERMAN,
    "titles": "Hydrolysis\nDate,2024-01-05\nTime,10:32\nSamples,6\n\n" + CLEAN,
    "comments": '# a "first, try\n' + CLEAN.replace("b,0", "#a,120,1,1\n# time, again\nb,0"),
    "commented header": "# " + CLEAN,
    "blank rows and columns": "\n".join(f",{line.replace(',', ',,')},\n" for line in [HEADER, *ROWS]),
    "unsorted": "\n".join([HEADER, *(ROWS[i] for i in (2, 4, 0, 5, 3, 1))]),
    "row of units": headed(HEADER + "\n,min,mM,(mM)"),
    "row of dashes": headed(HEADER + "\n,-,-,-"),
    "row of groups": ",,Concentrations,Product\n" + CLEAN,
    "total": CLEAN + "Total,210,6.375,3.015\n",
    "footnote": CLEAN + "\nMeasured by NMR\n",
    "repeated header": CLEAN.replace("b,60", HEADER + "\nb,60"),
    "row numbers": FRAME.to_csv(),
    "merged cells": FRAME.assign(experiment=["a", "", "", "b", "", ""]).to_csv(index=False),
    "remarks": FRAME.assign(notes=["", "cloudy", "", "", "", "3"], who="AB").to_csv(index=False),
    "empty column": FRAME.assign(C=np.nan).to_csv(index=False),
    "temperature and pH": FRAME.assign(**{"T (°C)": 25.0, "pH": 7}).to_csv(index=False),
    "sample as run": headed("Sample,t,A,B"),
    "mixed units": headed("Run,hr,A (mM),B (µM)")
    .replace("1.125", "1125")
    .replace("-0.01", "-10")
    .replace("1.9", "1900"),
    "stacked": f"a,,\ntime,A,B\n{A},,\nb,,\ntime,A,B\n{B}",
    "stacked under comments": f"# a\ntime,A,B\n{A}# b\ntime,A,B\n{B}",
    "stacked with details": f"a\nBy Ann\ntime,A,B\n{A}\nb\nBy Ann\ntime,A,B\n{B}",
    "stacked under one header": f"time,A,B\na\n{A}b\n{B}",
    "long": LONG.to_csv(index=False),
    "long, by time": LONG.dropna().sort_values("time", kind="stable").to_csv(index=False),
    "long, with units": LONG.assign(unit="mM").rename(columns={"value": "Conc"}).to_csv(index=False),
    "clock": timed("09:00", "09:30", "10:30", "2:15 PM", "2:45 PM", "3:15 PM"),
    "clock past midnight": timed("23:00:00", "23:30:00", "00:30:00", "10:00:00", "10:30:00", "11:00:00"),
    "stopwatch": timed("0:00:00", "0:30:00", "1:30:00", "0:00:00", "0:30:00", "1:00:00"),
    "minutes and seconds": timed("0:00", "30:00", "90:00", "0:00", "30:00", "60:00", heading="t (mm:ss)"),
    "units in cells": timed("0", "30 min", "1.5 h", "0", "1800 s", "1 h"),
    "dates": timed("2024-01-31", "2024-03-01", "2024-04-30", "2024-01-01", "2024-01-31", "2024-03-01"),
    "day first": timed("31/01/2024", "1/3/2024", "30/4/2024", "1/1/2024", "31/1/2024", "1/3/2024"),
    "month names": timed("31-Jan-24", "1-Mar-24", "30-Apr-24", "1-Jan-24", "31-Jan-24", "1-Mar-24"),
    "date and clock": FRAME.assign(
        time=["23:30", "00:00", "01:00", "08:00", "08:30", "09:00"], Date=["1.2.2024", *["2.2.2024"] * 5]
    ).to_csv(index=False),
    **{
        f"missing as {word}": CLEAN.replace(",\n", f",{word}\n")
        for word in ["nd", "N.D.", "n/a", "-", "#N/A"]
    },
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(read, form):
    assert_clean(read(FORMS[form]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(read, encoding):
    assert_clean(data := read(headed("Run,t/s,A (µM),B (µM)"), encoding))
    assert (data.unit, data.time_unit) == ("µM", "s")
    for text in ["t,é (µM)\n0,1\n", "t,é (µM)\n0,12\n", "t,é (µM),T/°C\n0,1,25\n"]:
        assert (read(text, encoding).columns, read(text, encoding).unit) == (("é",), "µM")


def test_frames_and_parquet(tmp_path):
    FRAME.to_parquet(tmp_path / "runs.parquet")
    assert_clean(read_data(tmp_path / "runs.parquet"))
    for frame in [FRAME, LONG, FRAME.set_index(["experiment", "time"]), FRAME.convert_dtypes()]:
        assert_clean(read_data(frame))
    minutes = pd.to_timedelta(FRAME["time"], unit="min")
    assert_clean(read_data(FRAME.assign(time=minutes)))
    assert_clean(read_data(FRAME.assign(time=pd.Timestamp("2024-03-31 00:30", tz="Europe/Paris") + minutes)))


@pytest.mark.parametrize(
    "cell",
    [
        float,
        lambda minutes: datetime.timedelta(minutes=minutes),
        lambda minutes: datetime.time(9 + minutes // 60, minutes % 60),
        lambda minutes: datetime.datetime(2024, 1, 5, 23, 30) + datetime.timedelta(minutes=minutes),
    ],
)
def test_a_sheet_for_each_run(tmp_path, cell):
    book = Workbook()
    book.active.title = "Read me"
    book.active.append(["Operator", "Ann"])
    for name, rows in FRAME.groupby("experiment"):
        sheet = book.create_sheet(name)
        for row in [["Hydrolysis"], [], [None, "Time (min)", "A", "B"]]:
            sheet.append(row)
        for _, time, a, b in rows.itertuples(index=False):
            sheet.append([None, cell(time), a, "n.d." if np.isnan(b) else b])
    book.save(tmp_path / "runs.xlsx")
    assert_clean(data := read_data(tmp_path / "runs.xlsx"))
    assert "Skipped the sheet 'Read me'" in describe(data)


def test_a_file_for_each_run_in_its_own_units(tmp_path):
    (tmp_path / "a.csv").write_text("t (min),A (mM),B (mM)\n" + A)
    (tmp_path / "b.txt").write_text("t (h);B (M);A (mmol/l)\n0;0;2\n0,5;-1e-5;1,25\n1;0,0019;0,5\n")
    assert_clean(data := read_data([tmp_path / "a.csv", tmp_path / "b.txt"]))
    assert "Converted 'B' from M to mM." in data.notes


def test_a_fill_in_sheet_beside_the_earlier_file(tmp_path):
    (tmp_path / "a.csv").write_text("time,A,B\n" + A)
    (tmp_path / "next.csv").write_text("\n".join([HEADER, *ROWS[3:], "b,70,,", "c,0,1,0", "c,5,,", "d,5,,"]))
    assert_clean(data := read_data([tmp_path / "a.csv", tmp_path / "next.csv"]))
    assert data.notes == (
        "Skipped 1 row without values in run 'b'.",
        "Skipped the run 'c', which has no values after time 0.",
        "Skipped the run 'd', which has no values.",
    )


def test_runs_of_the_same_name_in_two_files_stay_apart(tmp_path):
    for name in ("may", "june"):
        (tmp_path / f"{name}.csv").write_text(CLEAN)
    data = read_data([tmp_path / "may.csv", tmp_path / "june.csv"])
    assert [run.name for run in data.runs] == ["may a", "may b", "june a", "june b"]


def test_a_real_file_of_stacked_runs(shared):
    data = read_data(shared / "data/kinetics/anhydride_raw.csv")
    assert (data.columns, data.time_unit) == (("Anhyd", "acid", "urea", "EDC"), "min")
    assert [run.name[4:] for run in data.runs] == ["4-36-0.5", "4-36-0.75", "4-36-1", "4-42", "4-51"]
    np.testing.assert_array_equal(data.runs[0].values[0], [0, 46.68, 0, np.nan])


NAMES = [*"TSIRPHEKMCDtsh", "X1", "NO", "SE", "Ph", "Total Product", "α-pinene", "Fe3+", "Fe(III)", "1", "2a"]
NAMES += ["NaCl (s)", "H2O (g)", "NAD/NADH", "Na/K", "A_M", "[Fe(CN)6]3-", "<script>", "=1+1", "$x_1$", "H₂O"]


def test_species_keep_their_names(read):
    frame = pd.DataFrame(1.5, index=[0, 1], columns=NAMES).assign(time=[0, 1])
    assert read_data(frame).columns == read(frame.to_csv(index=False)).columns == tuple(NAMES)
    assert read_data(frame.melt("time", var_name="species")).columns == tuple(NAMES)


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("Time (min)", "min"),
        ("t/s", "s"),
        ("hr", "h"),
        ("time_h", "h"),
        ("T [sec]", "s"),
        ("Days", "d"),
        ("T", None),
    ],
)
def test_time_headings(read, heading, unit):
    data = read(f"{heading},S\n0,1\n2,3\n")
    assert (data.time_unit, data.columns, data.runs[0].name) == (unit, ("S",), "run1")


@pytest.mark.parametrize(
    "heading", ["[A] / mM", "A (mmol/L)", "A [mmol l⁻¹]", "A, mM", "A_mM", "[A]/mmol dm-3"]
)
def test_species_headings(read, heading):
    data = read(f"time\t{heading}\n0\t1\n")
    assert (data.columns, data.unit) == (("A",), "mM")


def test_run_names_are_text(read):
    assert [run.name for run in read("run,t,A\n1,0,1\n1.0,1,1\n1.10,0,1\n1_1,0,1\n").runs] == [
        "1",
        "1.10",
        "1_1",
    ]
    assert [run.name for run in read("run,t,A\n#1,0,1\n#2,0,1\n").runs] == ["#1", "#2"]
    assert read_data(pd.DataFrame({"run": [1.0], "t": [0], "A": [1]})).runs[0].name == "1"


@pytest.mark.parametrize(
    "text",
    [
        "time,A,A sd,B\n0,1,0.1,2\n0,3,,<0.05\n",
        "time,sd(A) (µM),A (mM),B\n0,100,1,2\n0,0,3,< 0.05\n",
        "time,A,SD,B,SD\n0,1,0.1,2,\n0,3,,<0.05,\n",
        "time;A;B\n0;1 ± 0,1;2\n0;3;<0,05\n",
        "time,species,value,sd\n0,A,1,0.1\n0,A,3,\n0,B,2,\n0,B,<0.05,\n",
    ],
)
def test_replicates_limits_and_standard_deviations(read, text):
    (run,) = read(text).runs
    assert run.values.tolist() == [[1, 2], [3, 0.05]]
    assert run.censored.tolist() == [[False, False], [False, True]]
    np.testing.assert_array_equal(run.sd, [[0.1, np.nan], [np.nan, np.nan]])


@pytest.mark.parametrize(
    "text", ["t;A\n3.000;2.500,5\n", 't,A\n"3,000","2,500.5"\n', "t;A\n3 000;2\xa0500,5\n"]
)
def test_thousands_where_the_file_shows_them(read, text):
    (run,) = read(text).runs
    assert (run.times[0], run.values[0, 0]) == (3000, 2500.5)


def test_the_standard_deviation_of_a_species_named_like_a_unit(read):
    assert read("t,M (mM),sd(M)\n0,1,0.1\n").runs[0].sd.tolist() == [[0.1]]


def test_ignore(read):
    assert_clean(read(FRAME.assign(**{"IS (a.u.)": "x", "t/s": 1}).to_csv(index=False), ignore=["IS", "t/s"]))
    assert read_data(LONG, ignore=["A"]).columns == ("B",)
    data = read_data(FRAME)
    assert read_data(data) is data
    assert read_data(data, ["A"]).runs[1].values.tolist() == [[0], [-0.01], [1.9]]


@given(
    st.lists(
        st.sampled_from([*NAMES, "time", "pH", "A sd", "[A]", "B (mM)", "min", "run"]),
        min_size=1,
        unique=True,
    ),
    st.sampled_from([None, "µM", "mg/L", "%"]),
    st.integers(0, 99),
)
def test_a_data_set_survives_its_frame(names, unit, seed):
    rng, shape = np.random.default_rng(seed), (3, len(names))
    runs = (
        Run("1", np.arange(3.0), rng.normal(size=shape), np.eye(*shape, dtype=bool), rng.random(shape)),
        Run("b c", rng.random(1), rng.random((1, len(names)))),
    )
    data = Dataset(tuple(names), runs, "h", unit)
    back = read_data(to_frame(data))
    assert (back.digest(), back.unit, back.time_unit) == (data.digest(), unit, "h")
