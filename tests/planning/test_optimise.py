import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import norm
from typer.testing import CliRunner

import crninfer
from crninfer import ComputationError, InputError
from crninfer.cli import app
from crninfer.results.draws import Draws

SERIES = ["A -> P; 0.5; Ea=40", "P -> Q; 0.05; Ea=80", "reference temperature = 315 K"]


def measure(truth, starts, noise=0.004, end=10):
    rng, frames = np.random.default_rng(1), []
    for i, start in enumerate(starts):
        solution = crninfer.simulate(truth, start | {"*": 0}, np.linspace(0, end, 16))
        solution.values += rng.normal(0, noise, solution.values.shape)
        conditions = {name: x for name, x in start.items() if name not in solution.species}
        frames.append(solution.to_frame().assign(experiment=f"r{i}", **conditions))
    return pd.concat(frames)


def fit(data, reactions, initial="A=1,*=0", **options):
    return crninfer.fit(data, reactions, initial, starts=3, workers=1, **options)


def run(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).output


@pytest.fixture(scope="module")
def series():
    data = measure(SERIES, [{"A": 1, "temperature": t} for t in (300, 315, 330)])
    return fit(data, ["A -> P", "P -> Q"])


@pytest.fixture(scope="module")
def decay():
    return fit(measure(["A -> P; 0.3"], [{"A": 1}], 0.02), ["A -> P"], noise=0.02, exact_initial=True)


def test_it_finds_the_best_of_the_closed_form(series):
    def amounts(kelvin, t):
        a, b = [0.5, 0.05] * np.exp(np.array([40, 80]) / 8.314462e-3 * (1 / 315 - 1 / kelvin))
        p = a / (b - a) * (np.exp(-a * t) - np.exp(-b * t))
        return p, 1 - np.exp(-a * t) - p

    def most(kelvin):
        t = np.linspace(0, 5, 20001)
        p, q = amounts(kelvin, t)
        return p[q < 0.06].max()

    true = minimize_scalar(lambda kelvin: -most(kelvin), bounds=(290, 350))
    best = crninfer.optimise(
        series, maximise="P", limits=["Q < 0.06"], ranges={"temperature": (290, 350), "time": (0, 5)}
    )
    p, q = amounts(best.conditions["temperature"], best.conditions["time"])
    assert p == pytest.approx(-true.fun, rel=0.02) and best.predicted == pytest.approx(p, rel=0.02)
    assert q == pytest.approx(0.06, rel=0.05) and 0.9 <= best.probability < 0.92
    assert best.conditions["A"] == 1 and best.chosen == ["temperature", "time"] and not best.extrapolated


@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.97])
def test_a_limit_is_backed_off_by_the_uncertainty_of_the_constant(decay, confidence):
    k, sd = decay.network.reactions[0].k, np.linalg.norm(decay.best.spread.constants)
    best = crninfer.optimise(decay, minimise="time", limits="A < 0.2", confidence=confidence)
    slowest = np.log(5) / best.conditions["time"]
    assert (k - slowest) / sd == pytest.approx(norm.ppf(confidence), abs=0.2)
    assert best.probability == pytest.approx(confidence, abs=0.005)


def test_two_limits_share_the_risk_and_scatter_between_runs_counts(decay):
    k, scattered = (
        decay.network.reactions[0].k,
        replace(decay, noise=replace(decay.noise, flaws={"speed": 0.1})),
    )
    sd = np.hypot(0.1, np.linalg.norm(decay.best.spread.constants) / k)

    def chance(t):
        return np.diff(norm.cdf(np.log(-np.log([0.6, 0.35]) / (k * t)) / sd))[0]

    best = crninfer.optimise(scattered, maximise="time", limits=["A < 0.6", "A > 0.35"])
    assert best.conditions["time"] == pytest.approx(brentq(lambda t: chance(t) - 0.9, 2.5, 4), rel=0.02)
    assert best.probability <= best.limits.probability.min()


def test_networks_count_by_their_probability(decay):
    slow = replace(decay.best, network=decay.network.with_k([0.03]), probability=0.3)
    both = replace(decay, networks=(replace(decay.best, probability=0.7), slow))
    best = crninfer.optimise(both, maximise="P", limits=["P > 0.5"], ranges="time=5")
    assert best.probability == pytest.approx(0.7) and "No run" in best.notes[0]
    assert best.predicted == pytest.approx(1 - 0.7 * np.exp(-1.5) - 0.3 * np.exp(-0.15), abs=0.01)


@pytest.mark.parametrize(
    ("truth", "model", "start"),
    [
        (["A -> P; 0.3"], ["A -> P; rate = V * A / (K + A)"], 1.0),  # only a ratio is known
        (["A -> P; 0.003; order A=2"], ["A -> P; order A=?"], 100.0),  # only k · 100^order is
    ],
)
def test_draws_of_loose_parameters_still_fit_the_data(truth, model, start):
    result = fit(measure(truth, [{"A": start}], 0.02 * start, end=3), model, {"A": start, "P": 0})
    setting, times = {"A": start, "P": 0.0}, np.array([1.5])
    drawn = Draws.of(result, 0, setting, 400, np.random.default_rng(0)).solved(setting, times)[:, 0, 0]
    assert np.quantile(np.abs(drawn - result.predict(times).A[0]), 0.68) < 0.01 * start


def test_a_dose_and_its_cost(decay):
    """What is added at time s leaves exp(−k (5 − s)) of itself, in a vessel that it has made larger."""
    k = decay.network.reactions[0].k
    best = crninfer.optimise(
        decay,
        minimise="cost",
        limits=["P * volume > 3"],
        ranges="volume=2,time=5,when=1:4,size=0:2",
        additions=[{"time": "when", "volume": "size", "A": 4}],
        prices={"A": 10, "time": 1},
        confidence=0.5,
    )
    size = (3 - 2 * (1 - np.exp(-5 * k))) / (4 * (1 - np.exp(-4 * k)))
    assert (best.conditions["when"], best.conditions["size"]) == pytest.approx((1, size), rel=0.01)
    assert best.cost == pytest.approx(10 * (2 + 4 * size) + 5, rel=0.01) == best.predicted
    again = decay.predict([5], "A=1,P=0,volume=2", additions=best.additions)
    assert again.P[0] * (2 + size) == pytest.approx(3, rel=0.01) and "additions" in best.extrapolated


def test_formulas_may_hold_starting_values_and_measured_columns():
    data = measure(["A -> P; 0.3"], [{"A": 1}])
    result = fit(data.assign(signal=3 * data.P).drop(columns="P"), ["A -> P"], observe="signal = e * P")
    best = crninfer.optimise(result, maximise="signal / A0", limits=["A0 >= 2"], ranges="A=1:3,time=0:4")
    assert best.predicted == pytest.approx(3 * (1 - np.exp(-1.2)), rel=0.02) and best.probability == 1


def test_it_says_when_it_extrapolates(series):
    best = crninfer.optimise(series, minimise="time", limits="A < 0.1", ranges={"temperature": (290, 350)})
    assert best.extrapolated == ("temperature",) and "where the data have 300 to 330" in best.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maximise": None}, "either to maximise"),
        ({"minimise": "Q"}, "either to maximise"),
        ({"maximise": "p"}, "Did you mean 'P'"),
        ({"maximise": "P +"}, "cannot read"),
        ({"maximise": "P - cost"}, "needs prices"),
        ({"limits": ["Q"]}, "must be a comparison"),
        ({"ranges": "temp=1:2"}, "Did you mean 'temperature'"),
        ({"ranges": "temperature=-5:20"}, "absolute zero"),
        ({"ranges": "time=0"}, "above zero"),
        ({"confidence": 90}, "confidence"),
        ({"prices": {"Z": 1}}, "no item"),
        ({"additions": [{"time": "when", "A": 1}]}, "'when' has no range"),
        ({"additions": [{"time": 1, "Z": 1}]}, "'Z' is not a species"),
        ({"additions": [{"time": 1, "volume": 1, "A": 1}]}, "among the ranges"),
        ({"additions": [{"time": 1, "A": "x - 1"}], "ranges": "x=0:2"}, "below zero"),
    ],
)
def test_bad_input(series, options, message):
    with pytest.raises(InputError, match=message):
        crninfer.optimise(series, **{"maximise": "P"} | options)


def test_an_objective_without_a_value_is_an_error(decay):
    with pytest.raises(ComputationError, match="no value"):
        crninfer.optimise(decay, maximise="P / P0")


def test_the_commands_spare_files_and_keep_text_as_text(series, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    series.save("result")
    run("predict result --initial 'A=2,*=0,temperature=320' --times 1,3 --out p.csv")
    expected = series.predict([1, 3], "A=2,*=0,temperature=320", bands=True)
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), expected)
    with pytest.raises(InputError, match="in use for a prediction"):
        run("optimise result --maximise P --out p.csv")
    with pytest.raises(InputError, match="from 1 to 1"):
        run("predict result --network 2 --out p.csv")
    run("optimise result --maximise '-Q + P' --out best.csv")
    assert "\u200b-Q + P" in Path("best.csv").read_text(encoding="utf-8")
