import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from typer.testing import CliRunner

import crninfer
from crninfer import InputError
from crninfer.cli import app
from crninfer.planning.kinetics.design import design
from crninfer.planning.kinetics.sheet import follow_up
from crninfer.reporting.design_output import describe_design

# With A and B equal throughout, A + B cannot be told from 2 A or 2 B as what sets the rate.
TRUTH = crninfer.read_network(["A + B -> C; 0.8"])
CANDIDATES = ["A + B -> C", "A + B -> C; order A=2, B=0", "A + B -> C; order A=0, B=2", "C -> A + B"]


def measure(start, times, seed=0, truth=TRUTH):
    solution = crninfer.simulate(truth, start, times)
    solution.values += np.random.default_rng(seed).normal(0, 0.01, solution.values.shape)
    return solution.to_frame()


@pytest.fixture(scope="module")
def first():
    return measure([1, 1, 0], np.linspace(0, 6, 13))


@pytest.fixture(scope="module")
def result(first):
    found = crninfer.infer(first, CANDIDATES, initial="A=1,B=1,C=0", workers=1)
    assert found.best.probability < 0.5
    return found


def run(*words):
    done = CliRunner().invoke(app, list(words), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.parametrize("options", [["--initial", "A=1,B=1,C=0"], ["--noise", "shared", "--ignore", "D"]])
def test_the_loop_through_the_command_line(first, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    headings = {"time": "time (min)", **{name: f"{name} (mM)" for name in "ABC"}}
    earlier = first.assign(D=7.0) if "D" in options else first
    earlier.rename(columns=headings).to_csv("old run.csv", index=False)
    (tmp_path / "candidates.txt").write_text("\n".join(CANDIDATES))
    run("infer", "old run.csv", "--candidates", "candidates.txt", *options, "--out", "before")
    assert crninfer.load("before").best.probability < 0.7

    printed = run("design", "before", "--samples", "8", "--out", "next.csv")
    sheet = pd.read_csv("next.csv")
    assert list(sheet) == ["experiment", *headings.values()] and len(sheet) == 9
    assert sheet.iloc[1:, 2:].isna().all(axis=None)
    assert (tmp_path / "next.png").read_bytes().startswith(b"\x89PNG")
    sheet.iloc[1:, 2:] = measure(sheet.iloc[0, 2:].tolist(), sheet.iloc[1:, 1], 1).iloc[:, 1:].to_numpy()
    sheet.to_csv("next.csv", index=False)

    command = next(shlex.split(line) for line in printed.splitlines() if line.startswith("  crninfer infer"))
    run(*command[1:], *["--candidates", "candidates.txt"] * ("--candidates" not in command))
    after = crninfer.load("next_result")
    lacking = [m for m in after.networks if all(e.reaction.custom_orders for e in m.estimates)]
    assert sum(model.probability for model in lacking) < 0.001
    assert [reaction.orders for reaction in after.network.reactions] == [{"A": 1, "B": 1}]
    assert after.best.initial[1].tolist() == sheet.iloc[0, 2:].tolist()
    assert (after.best.initial[0].tolist() == [1, 1, 0]) == ("--initial" in options)
    assert after.settings["noise"] == crninfer.load("before").settings["noise"]


def test_the_expected_deviance_is_what_a_refitted_rival_loses(result):
    """Near-equal amounts keep the linearisation accurate, and let refitting absorb much of the gap."""
    plan = design(result, ranges="A=1,B=0.9,C=0", samples=30)
    planned, old = plan.runs[0], result.data.runs[0]
    sd = np.array(list(result.noise.sd.values()))
    best, rival = (model.network for model in result.networks[:2])

    def misses(k):
        def solved(network, start, times):
            return crninfer.simulate(network, start, times).values / sd

        new = solved(rival.with_k(k), planned.start, planned.times) - solved(
            best, planned.start, planned.times
        )
        return np.append(
            new, solved(rival.with_k(k), [1, 1, 0], old.times) - solved(rival, [1, 1, 0], old.times)
        )

    refitted = 2 * least_squares(misses, rival.table.k).cost
    assert plan.deviance[1, 0] == pytest.approx(refitted, rel=0.15)
    assert refitted < 0.5 * np.sum(misses(rival.table.k) ** 2)


def test_runs_keep_to_the_ranges_and_differ(result):
    plan = design(result, batch=3, ranges={"A": (0.2, 2), "B": 0.5, "*": 0}, duration=2.345, samples=5)
    assert len({planned.start[0] for planned in plan.runs}) == 3
    for planned in plan.runs:
        assert 0.2 <= planned.start[0] <= 2 and planned.start[1:].tolist() == [0.5, 0]
        assert len(set(planned.times)) == 5 and 0 < planned.times.min() <= planned.times.max() <= 2.345


def test_a_needless_purchase_is_not_made(result):
    plan = design(result, {"A": 5, "B": 5, "C": 100}, ranges="A=0:2,B=0:2,C=0:0.01")
    assert plan.total == 0 and plan.runs[0].start[2] == 0


@pytest.mark.parametrize("currency", [1, 0.01])
def test_an_item_is_charged_once_and_the_budget_holds(result, currency):
    costs = {"run_cost": 4 * currency, "sample_cost": 1 * currency, "samples": 6}
    plan = design(result, {"C": 30 * currency}, 5, 65 * currency, ranges="C=0.1:1", **costs)
    assert [planned.cost / currency for planned in plan.runs] == pytest.approx([40, 10, 10])
    assert [planned.purchases for planned in plan.runs] == [{"C": 30 * currency}, {}, {}]
    assert "Only 3 of 5" in describe_design(plan)
    assert design(result, {"C": 30}, budget=0, ranges="C=0.1:1", owned=["C"]).total == 0


def test_it_says_when_nothing_within_the_ranges_helps(result):
    assert "hardly tell network 1 from 2, 3" in design(result, ranges="A=0.5,B=0.5,C=0").notes[0]


def test_one_credible_network_is_tested_against_the_runners_up(result):
    chances = (0.98, 0.015, 0.005)
    sure = replace(
        result, networks=tuple(replace(m, probability=p) for m, p in zip(result.networks, chances))
    )
    plan = design(sure)
    assert "runners-up" in plan.notes[0] and plan.contrasts.if_it_is_true.min() > 10


def test_hidden_species_and_sums(first):
    data = first[["time", "A"]].assign(total=first.B + 3 * first.C)
    given = {"observe": "total = B + 3 C", "workers": 1}
    plan = design(crninfer.infer(data, CANDIDATES, initial="A=1,B=1,C=0", **given))
    (a, b, c), top = plan.runs[0].start, plan.sheet.iloc[0]
    assert a != b and c == 0  # C has no column, and no run started with it
    assert a == top.A and np.isnan(top.total)
    assert plan.initial.iloc[-1].to_dict() == {"experiment": "design1", "A": a, "B": b, "C": c}
    with pytest.raises(InputError, match="--range 'B=VALUE'"):
        design(crninfer.infer(data, CANDIDATES, initial="A=1,B=?,C=0", **given))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": "a=0:1"}, "Did you mean 'A'"),
        ({"ranges": "A=2:1"}, "low <= high"),
        ({"ranges": "A=lots"}, "cannot read"),
        ({"ranges": "*=0"}, "nothing to run"),
        ({"duration": 0}, "duration"),
        ({"samples": 0}, "samples"),
        ({"batch": 0}, "batch"),
        ({"budget": -1}, "budget"),
        ({"run_cost": -1}, "zero or more"),
        ({"budget": 5, "run_cost": 6}, "as little as 5"),
        ({"prices": {"Z": 1}}, "no item is one of the species"),
        ({"owned": ["Z"]}, "'Z' is not a species"),
    ],
)
def test_bad_input(result, options, message):
    with pytest.raises(InputError, match=message):
        design(result, **options)


CHAIN = ["A -> B; k1", "B -> C", "half_life := ln(2) / k1"]


@pytest.fixture(scope="module")
def chain():
    data = measure([1, 0, 0], np.linspace(0, 6, 13), truth=["A -> B; 3", "B -> C; 0.1"])
    return data, crninfer.fit(data, CHAIN, "A=1,*=0", 0.01, starts=2, workers=1, exact_initial=True)


def test_the_expected_intervals_are_those_of_the_refit(chain):
    data, before = chain
    plan = design(before, target=["half_life", "k2"])
    planned = plan.runs[0]
    new = crninfer.simulate(before.network, planned.start, planned.times).to_frame()
    both = pd.concat([data.assign(experiment="run1"), new.assign(experiment=planned.name)])
    after = crninfer.fit(both, CHAIN, plan.initial, 0.01, starts=2, workers=1, exact_initial=True).best
    widths = [(each.high - each.low) / 2 for each in (after.derived[0], after.estimates[1])]
    assert plan.precision.after.tolist() == pytest.approx(widths, rel=0.05)
    assert (plan.precision.after < 0.7 * plan.precision.now).all() and plan.contrasts.empty


def test_the_target_decides_when_to_sample(chain):
    fast, slow = (design(chain[1], target=name).runs[0].times for name in ("half_life", "k2"))
    assert np.median(fast) < 1 and np.median(slow) > 4
    with pytest.raises(InputError, match="Did you mean 'half_life'"):
        design(chain[1], target="halflife")
    with pytest.raises(InputError, match="no run can tighten"):
        design(chain[1], target="2")


def test_the_loop_for_a_fit_with_additions(chain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chain[0].to_csv("old.csv", index=False)
    (tmp_path / "model.txt").write_text("\n".join(CHAIN))
    (tmp_path / "dose.csv").write_text("time,volume,A\nwhen,size,5\n")
    run(
        "fit",
        "old.csv",
        "--reactions",
        "model.txt",
        "--initial",
        "A=1,*=0",
        "--starts",
        "2",
        "--out",
        "before",
    )
    options = ["--target", "k1", "--additions", "dose.csv", "--range", "when=1:5,size=0.1:1,volume=2"]
    printed = run("design", "before", *options, "--out", "next.csv")
    sheet, dose = pd.read_csv("next.csv"), pd.read_csv("next_additions.csv")
    assert dose.volume.tolist() == [1] and ((sheet.time - dose.time[0]).between(0, 1)).sum() > 4
    start = sheet.loc[0, ["A", "B", "C"]].to_dict() | {"volume": 2}
    done = crninfer.simulate(["A -> B; 3", "B -> C; 0.1"], start, sheet.time[1:], additions=dose)
    sheet.iloc[1:, 2:] = done.values + np.random.default_rng(1).normal(0, 0.01, done.values.shape)
    sheet.to_csv("next.csv", index=False)
    run(*next(shlex.split(line) for line in printed.splitlines() if line.startswith("  crninfer fit"))[1:])
    was, now = (crninfer.load(name).best.estimates[0] for name in ("before", "next_result"))
    assert now.reaction.k == pytest.approx(3, rel=0.03) and now.high - now.low < 0.6 * (was.high - was.low)


def test_the_loop_for_compare_varies_a_condition(tmp_path, monkeypatch):
    """With the substrate at Km, the earlier runs cannot show which kind of inhibitor it is."""
    monkeypatch.chdir(tmp_path)
    laws = {"competitive": "S / (0.5 * (1 + I / Ki) + S)", "uncompetitive": "S / (0.5 + S * (1 + I / Ki))"}
    for name, law in laws.items():
        (tmp_path / f"{name}.txt").write_text(f"S -> P; rate = V * {law}")
    times, truth = np.linspace(0, 1, 9), [f"S -> P; rate = 0.2 * {laws['competitive']}", "Ki = 1"]
    runs = (measure({"S": 0.5, "P": 0, "I": x}, times, x, truth).assign(run=f"r{x}", I=x) for x in (0, 2))
    pd.concat(runs).to_csv("old.csv", index=False)
    models = [word for name in laws for word in ("--model", f"{name}.txt")]
    run("compare", "old.csv", *models, "--condition", "I", "--initial", "S=0.5,P=0", "--out", "before")
    assert crninfer.load("before").best.probability < 0.9
    assert design(crninfer.load("before"), ranges="S=0:3,P=0,I=0", duration=10).deviance.max() < 2

    printed = run("design", "before", "--range", "S=0:3,P=0,time=0:10", "--out", "next.csv")
    sheet = pd.read_csv("next.csv")
    assert sheet.I[0] > 0.5 and "competitive" in printed
    start = sheet.loc[0, ["S", "P", "I"]].to_dict()
    sheet.loc[1:, ["S", "P"]] = measure(start, sheet.time[1:], 5, truth)[["S", "P"]].to_numpy()
    sheet.to_csv("next.csv", index=False)
    run(
        *next(shlex.split(line) for line in printed.splitlines() if line.startswith("  crninfer compare"))[1:]
    )
    after = crninfer.load("next_result").best
    assert after.name == "competitive" and after.probability > 0.99


def warm_runs():
    """Two temperatures and two loadings, under headings that the reader must be told about."""
    lines, frames = ["A + B -> C; rate = 4 * cat * A * B; Ea=50", "reference temperature = 25 °C"], []
    for i, (degrees, loading) in enumerate([(20, 0.2), (35, 0.2), (35, 0.1)]):
        start = {"A": 1, "B": 1, "C": 0, "cat": loading, "temperature": degrees}
        frame = measure(start, np.linspace(0, 6, 13), i, lines).rename(columns={"time": "reading"})
        frames.append(frame.assign(flask=f"f{i}", **{"temperature (°C)": degrees, "cat (mol%)": loading}))
    return lines, pd.concat(frames)[["reading", "flask", "temperature (°C)", "cat (mol%)", "A", "B", "C"]]


@pytest.mark.parametrize("layout", [("reading", "flask", "cat (mol%)"), ("1", "2", "4")])
def test_the_loop_with_formulas_conditions_and_named_columns(layout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth, earlier = warm_runs()
    earlier.to_csv("old.csv", index=False)
    laws = ["A * B", "A^2", "B^2"]
    (tmp_path / "laws.txt").write_text(
        "\n".join(f"A + B -> C; rate = k{i} * cat * {x}" for i, x in enumerate(laws))
    )
    named = [word for pair in zip(("--time", "--run", "--condition"), layout) for word in pair]
    others = ["--initial", "A=1,B=1,C=0", "--exact-initial", "--reference-temperature", "25"]
    run("infer", "old.csv", "--candidates", "laws.txt", *named, *others, "--out", "before")

    printed = run("design", "before", "--samples", "8", "--out", "next.csv")
    sheet = pd.read_csv("next.csv")
    (degrees, loading), *others = sheet[["temperature (°C)", "cat"]].drop_duplicates().values.tolist()
    assert 20 <= degrees <= 35 and 0.1 <= loading <= 0.2 and not others
    assert f"temperature = {degrees:g} °C" in printed
    start = sheet.loc[0, ["A", "B", "C", "cat"]].to_dict() | {"temperature": degrees}
    sheet.loc[1:, ["A", "B", "C"]] = measure(start, sheet.time[1:], 9, truth)[["A", "B", "C"]].to_numpy()
    sheet.to_csv("next.csv", index=False)

    command = next(shlex.split(line) for line in printed.splitlines() if line.startswith("  crninfer infer"))
    assert ("--time" in command, "--run" in command) == (layout[0] == "reading",) * 2
    assert ("next_earlier.csv" in command) == (layout[0] == "1")
    run(*command[1:])
    after = crninfer.load("next_result")
    assert len(after.data.runs) == 4 and set(after.data.conditions) == {"temperature", "cat"}
    assert after.settings["exact_initial"] and after.network.reference.value == 25
    assert after.best.estimates[0].rate_law == "k0·[cat]·[A]·[B]"


def test_a_long_table_keeps_its_column_of_names(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first.melt("time", var_name="what").to_csv("old.csv", index=False)
    result = crninfer.infer("old.csv", CANDIDATES, species="what", workers=1)
    assert "--species what" in follow_up(result, "next.csv", "next_initial.csv", "after")


def test_given_amounts_are_given_again_whatever_error_of_weighing_was_fitted(result):
    weighed = replace(result.best, initial=result.best.initial * 1.02)
    noise = replace(result.noise, flaws={"weighed": 0.02, "speed": 0.05})
    plan = design(replace(result, networks=(weighed, *result.networks[1:]), noise=noise), batch=2)
    assert plan.initial.iloc[0, 1:].tolist() == [1, 1, 0]
    assert plan.deviance.sum() < design(result, batch=2).deviance.sum()


@pytest.mark.parametrize("seed", range(3))
def test_a_product_is_asked_for_only_where_it_tells_something(seed):
    def start(line, target):
        data = measure([1, 0], np.linspace(0, 10, 15), seed, crninfer.read_network([line]))
        fitted = crninfer.fit(data, [line.split(";")[0]], "A=1,B=0", workers=1)
        return design(fitted, target=target).runs[0].start.tolist()

    assert start("A -> B; 0.5", "k1") == [1, 0]
    assert start("A <-> B; 0.5, 0.02", "k2")[1] > 0
