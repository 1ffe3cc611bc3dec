"""Tables as instruments and people lay them out: each is read right."""

import numpy as np
import pandas as pd
import pytest

from crninfer.data.read import read_data

from .curves import (
    CLOCK,
    COUNT,
    FOUR,
    LATE,
    NEAR,
    SETTINGS,
    SLOW,
    XY,
    A,
    B,
    T,
    across,
    assert_runs,
    long,
    stacked,
    table,
    turned,
)

PLAIN = ["run1", "run2"]
TWO_RUNS = {
    "no label": (table("time,A,B", T, A, B) + table("", T, SLOW, LATE), PLAIN),
    "blank row": (table("time,A,B", T, A, B) + "\n" + table("", T, SLOW, LATE), PLAIN),
    "stopwatch": (table("time,A,B", CLOCK, A, B) + table("", CLOCK, SLOW, LATE), PLAIN),
    "unknown heading": (stacked("Ansatz", "x", "y"), XY),
    "named once": (stacked("Ansatz", ["x"] + [""] * 6, ["y"] + [""] * 6), XY),
    "numbered": (stacked("Versuch", 1, 2), ["1", "2"]),
    "doses": (stacked("dose", "5 mM", "10 mM"), ["5 mM", "10 mM"]),
    "sample names": (stacked("File", [f"x_{t}min.d" for t in T], [f"y_{t}min.d" for t in T]), XY),
    "running counter": (stacked("Messung", COUNT, COUNT + 7), PLAIN),
    "restarting counter": (stacked("Zyklus", COUNT, COUNT), PLAIN),
    "sorted by time": (
        "soil,time,A,B\n" + "".join(f"x,{t},{a},{b}\ny,{t},{c},{d}\n" for t, a, b, c, d in zip(T, *FOUR)),
        XY,
    ),
    "long": (long("species,time,value") + long("", "AB", (SLOW, LATE)), PLAIN),
    "long, unknown headings": (long("soil,what,time,value", "AB", (A, B), "x") + long("", "AB", FOUR[2:], "y"), XY),
    "side by side": ("x,,,,y\n" + table("time,A,B,,time,A,B", T, A, B, "", T, SLOW, LATE), XY),
    "side by side, untitled": (table("time,A,B,time,A,B", T, A, B, T, SLOW, LATE), PLAIN),
    "side by side, labelled": (table("run,t,A,B,run,t,A,B", "x", T, A, B, "y", T, SLOW, LATE), XY),
    "side by side, numbered": (table("t1,A1,B1,t2,A2,B2", T, A, B, T, SLOW, LATE), PLAIN),
    "side by side, from pandas": (table("time,A,B,time.1,A.1,B.1", T, A, B, T, SLOW, LATE), None),
    "side by side, prefixed": (table("x: Time (s),x: A,x: B,y: Time (s),y: A,y: B", T, A, B, T, SLOW, LATE), XY),
    "counter beside groups": ("Messung,time,x,,y,\n" + table(",,A,B,A,B", COUNT, T, *FOUR), XY),
    "groups above": (",x,,y,\n" + table("time,A,B,A,B", T, *FOUR), XY),
    "groups beside the time": ("time,x,,y,\n" + table(",A,B,A,B", T, *FOUR), XY),
    "repeated headings": (table("time,A,B,A,B", T, *FOUR), PLAIN),
    "runs in headings": (table("time,A_run1,B_run1,A_run2,B_run2", T, *FOUR), PLAIN),
    "doses in headings": (table("time,A (1 mM),B (1 mM),A (2 mM),B (2 mM)", T, *FOUR), ["1 mM", "2 mM"]),
    "runs under species": (",A,,B,\n" + table("time,Run 1,Run 2,Run 1,Run 2", T, A, SLOW, B, LATE), None),
    "across, stacked": (
        "x\n" + turned("time,A,B", T, A, B) + "y\n" + turned("time,A,B", T, SLOW, LATE),
        XY,
    ),
    "across, labelled": (
        across("run,species", [f"{t} min" for t in T]) + "".join(map(across, ["x,A", "x,B", "y,A", "y,B"], FOUR)),
        XY,
    ),
}  # fmt: skip


@pytest.mark.parametrize("form", TWO_RUNS)
def test_two_runs(read, form):
    text, names = TWO_RUNS[form]
    assert_runs(read(text), (A, B), (SLOW, LATE), columns="AB", names=names)


@pytest.mark.parametrize(
    ("header", "species"),
    [
        ("time,Run 1,Run 2", "signal"),
        ("time,0.5 mM,1 mM", "signal"),
        ("time,5 mol%,10 mol%", "signal"),
        ("time,25 °C,35 °C", "signal"),
        ("time,0.5,1", "signal"),
        ("time,[S]0 = 5,[S]0 = 10", "signal"),
        ("time,pH 7,pH 8", "signal"),
        ("time,Trial 1 (mM),Trial 2 (mM)", "signal"),
        ("time,A at 25°C,A at 35°C", "A"),
        ("time,Run 1,Run 2\n,A,A", "A"),
        ("time,Pd,Ni\n,A,A", "A"),
        ("Time,Repeat\n,0,1", "signal"),
    ],
)
def test_a_column_for_each_run(read, header, species):
    assert_runs(read(table(header, T, A, SLOW)), [A], [SLOW], columns=[species])


def test_replicates_of_one_species_do_not_multiply_another(read):
    (run,) = read(table("Messung,time,A rep1,A rep2,B", COUNT, T, A, NEAR, B)).runs
    assert np.isfinite(run.values).sum(axis=0).tolist() == [14, 7]


def test_doses_before_the_time(read):
    assert_runs(data := read(table("1 mM,2 mM,TIME (S)", A, SLOW, T)), [A], [SLOW], columns=["signal"])
    assert data.time_unit == "s"


def test_means_side_by_side(read):
    data = read(table("time,mean,sd,n,time,mean,sd,n", T, A, 0.1, 3, T, SLOW, 0.2, 3))
    assert_runs(data, [A], [SLOW], columns=["mean"])
    assert [run.sd[0, 0] for run in data.runs] == [0.1, 0.2]


def test_a_control_beside_doses_is_a_run_and_their_mean_is_not(read):
    data = read(table("time,control,1 mM,2 mM,mean", T, NEAR, A, SLOW, A))
    assert_runs(data, [NEAR], [A], [SLOW], columns=["signal"], names=["control", "1 mM", "2 mM"])


@pytest.mark.parametrize(
    "header", ["time,A,A", "time,A,", "time,A rep1,A rep2", "time,A,\n,1,2", ",A,\ntime,Rep 1,Rep 2"]
)
def test_replicate_columns(read, header):
    values = np.column_stack([A, NEAR]).ravel()
    assert_runs(read(table(header, T, A, NEAR)), [values], columns="A", times=T.repeat(2))


ONE_RUN = {
    "counter": table("Messung,time,A,B", COUNT, T, A, B),
    "counter at the end": table("time,A,B,Scan", T, A, B, COUNT),
    "counter from 101": table("Inj,time,A,B", COUNT + 100, T, A, B),
    "notes with a number": table("time,A,B,seen", T, A, B, ["clear", "", "cloudy", "3", "", "red", ""]),
    "note at the side": table("time,A,B,,MW,106.1", T, A, B, "", ["mass"] + [""] * 6, [25] + [""] * 6),
    "two times": table("Time (s),Time (min),A,B", T, (T / 60).round(4), A, B),
    "clock and elapsed": table("Time,Elapsed (min),A,B", [f"09:{t:02}" for t in T], T, A, B),
    "settings": SETTINGS + table("time,A,B", T, A, B),
    "settings, own word": SETTINGS + table("Age (s),A,B", T, A, B),
    "settings, own clock": SETTINGS + table("Cycle,Kinetic read,A,B", COUNT, CLOCK, A, B),
    "settings in a row": "Date,Time,Temp\n2024-01-05,10:32,25\nGain,50\n\n" + table("t,A,B", T, A, B),
    "summary above": "Well,Max V,Lag time\nA,0.2,0:01:00\nB,0.1,0:02:00\n\n" + table("Time,A,B", T, A, B),
    "timed summary above": "Well,Duration,Rate\na,1,0.2\nb,2,0.1\nc,3,0.3\n\n" + table("t,A,B", T, A, B),
    "settings in a row, own word": "Date,Time,User\n2024-01-05,10:32,Ann\n\n" + table("Age (s),A,B", T, A, B),
    "date beside the headings": table("time,A,B,,2024-01-05", T, A, B),
    "units twice": table("time,A (mM),B (mM)\ns,mM,mM", T, A, B),
    "capitals and wide brackets": table("TIME（s）,A (MM),B（mM）,t (°c)", T, A, B, 25),
    "summary below": table("time,A,B", T, A, B) + "Mean,0.4,0.6\nSD,0.3,0.3\n\nResults\nMax V,0.2,0.2\n",
    "own word": table("RelTime,A,B", T, A, B),
    "own word, units below": table("x,A,B\ns,mM,mM", T, A, B),
    "index": table(",A,B", T, A, B),
    "across": across("Time [s]", T) + across("A", A) + across("B", B),
    "across, with gaps": turned("Time,A", T, A).replace("\n", "\n\n") + turned("B,Total", B, A + B) + "\nk,0.2\n",
    "across, with units": across("", [f"t={t}" for t in T]) + across("A", A) + across("B", B),
    "across, from a reader": SETTINGS + turned("Cycle Nr.,Time [s],Temp. [°C],A,B", COUNT, T, [25] * 7, A, B),
    "a time for each species": table("time,A,time,B", T, A, T, B),
    "species over their tables": "A,,B,\n" + table("time,conc,time,conc", T, A, T, B),
    "long": long("Observed,time,value"),
    "long, areas": long("Peak,time,Area"),
    "long, as samples": long("Sample,time,Conc (mM)"),
    "percent signs": table("time,A (%),B", T, A, [f"{b}%" for b in B]),
}  # fmt: skip


@pytest.mark.parametrize("form", ONE_RUN)
def test_one_run(read, form):
    assert_runs(read(ONE_RUN[form]), (A, B), columns="AB")


@pytest.mark.parametrize(
    "header",
    ["time,A_MEAN,A_SD,A_N,B_MEAN,B_SD,B_N", "time,A,SD,n,B,SD,n", ",A,,,B,,\ntime,mean,sd,N,mean,sd,N"],
)
def test_means_with_their_deviations_and_counts(read, header):
    assert_runs(data := read(table(header, T, A, 0.01, 3, B, 0.02, 3)), (A, B), columns="AB")
    assert data.runs[0].sd.tolist() == [[0.01, 0.02]] * 7


@pytest.mark.parametrize("product", [COUNT - 1, T / 2 + 0.5, 10 * COUNT, 7 - COUNT])
def test_a_linear_species_is_no_counter(read, product):
    assert_runs(read(table("time,A,P", T, A, product)), (A, product), columns="AP")


@pytest.mark.parametrize(
    "names", [("A1", "A2"), ("A_1", "A_2"), ("1", "2"), ("2a", "3C"), ("TEMPO", "N"), ("T", "PEG 5%")]
)
def test_species_that_look_like_something_else(read, names):
    assert_runs(read("Title\n" + table(",".join(["time", *names]), T, A, B)), (A, B), columns=names)


def test_rows_out_of_order_and_replicates_are_one_run():
    frame = pd.DataFrame({"time": T.repeat(2), "A": np.column_stack([A, NEAR]).ravel()})
    for seed in range(200):
        assert len(read_data(frame.sample(frac=1, random_state=seed)).runs) == 1
        assert len(read_data(frame[::2].sample(frac=1, random_state=seed)).runs) == 1
    for rows in [frame[::-1], pd.concat([frame[::4], frame[2::4]]), pd.concat([frame[1:], frame[:1]])]:
        assert len(read_data(rows).runs) == 1
    assert len(read_data(pd.concat([frame[::2].assign(rep=1), frame[1::2].assign(rep=2)])).runs) == 1


def test_stacked_runs_at_their_own_times(read):
    data = read(table("time,A", T + 0.1, A) + table("", T[:5] + 0.7, SLOW))
    assert [run.values[:, 0].tolist() for run in data.runs] == [A.tolist(), SLOW[:5].tolist()]


def test_tables_side_by_side_may_differ_in_length(read):
    data = read(table("time,A,time,A", [0, 2, 4, "", "", "", ""], [*A[:3], "", "", "", ""], T, SLOW))
    assert [run.values[:, 0].tolist() for run in data.runs] == [A[:3].tolist(), SLOW.tolist()]


def test_a_loading_stays_a_column(read):
    for first, second in [(0.01, 0.02), ([0.01] + [""] * 6, [0.02] + [""] * 6)]:
        data = read(stacked("cat", first, second))
        assert (data.columns, [run.values[0, 0] for run in data.runs]) == (("cat", "A", "B"), [0.01, 0.02])


def test_a_grid_of_wells_at_each_time(read):
    text = "Time\tTemperature(°C)\t1\t2\n" + "".join(
        f"{t}\t30\t{a}\t{b}\n\t\t{c}\t{d}\n\n" for t, a, b, c, d in zip(CLOCK, *FOUR)
    )
    for data in [read(text), read(text, time=1)]:
        assert_runs(data, *([x] for x in FOUR), columns=["signal"], names=["A1", "A2", "B1", "B2"])


def test_a_frame_with_times_across_the_top():
    frame = pd.DataFrame([A, B], pd.Index(["A", "B"], name="time"), T)
    assert_runs(read_data(frame), (A, B), columns="AB")
