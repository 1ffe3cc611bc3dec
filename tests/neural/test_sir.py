import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from typer.testing import CliRunner

from crninfer import ComputationError, InputError, load
from crninfer.api.sir import sir
from crninfer.cli import app

TIMES = np.arange(0.0, 31)


def curve(beta, gamma, first, population, times=TIMES):
    """S, I and R from SciPy, as a reference that shares no code with the package."""

    def rates(_, x):
        infection = beta * x[0] * x[1] / population
        return [-infection, infection - gamma * x[1], gamma * x[1]]

    start = [population - first, first, 0]
    solved = solve_ivp(rates, times[[0, -1]], start, t_eval=times, rtol=1e-11, atol=1e-11, method="DOP853")
    return pd.DataFrame({"time": times, **dict(zip("SIR", solved.y))})


@pytest.fixture(scope="module")
def exact():
    return curve(0.9, 0.3, 5, 1000)


@pytest.mark.parametrize("columns", ["I", "S", "SI", "IR", "SIR"])
def test_any_counts_give_both_rates(exact, columns):
    result = sir(exact[["time", *columns]], 1000, workers=1)
    assert [result.extras[key] for key in ("beta", "gamma", "R0")] == pytest.approx([0.9, 0.3, 3], rel=1e-4)
    assert result.best.initial[0] == pytest.approx([995, 5, 0], abs=0.01)


def test_infected_counts_alone_reach_the_constrained_optimum():
    """With a fifth infected at first, holding S0 at any guess would give another answer."""
    times = TIMES[:15]
    counts = curve(0.9, 0.3, 200, 1000, times).I + np.random.default_rng(3).normal(0, 15, len(times))
    reference = least_squares(
        lambda p: curve(*p, 1000, times).I - counts, [0.9, 0.3, 200], x_scale="jac", diff_step=1e-6
    )
    result = sir(pd.DataFrame({"time": times, "Infected": counts}), 1000, noise=15, workers=1)
    found, (susceptible, first, _) = result.extras, result.best.initial[0]
    assert [found["beta"], found["gamma"], first] == pytest.approx(reference.x, rel=1e-4)
    assert susceptible + first == pytest.approx(1000, rel=1e-12)
    relative = np.linalg.inv(reference.jac.T @ reference.jac)[:2, :2] / np.outer(*[reference.x[:2]] * 2)
    for key, slope in {"beta": [1, 0], "gamma": [0, 1], "R0": [1, -1]}.items():
        width = np.log(found[f"{key}_high"] / found[f"{key}_low"]) / 2
        assert width == pytest.approx(1.96 * 15 * np.sqrt(slope @ relative @ slope), rel=0.01)


def test_early_growth_alone_leaves_r0_wide_open():
    counts = curve(0.9, 0.3, 5, 1e7, TIMES[:8])[["time", "I"]]
    counts["I"] += np.random.default_rng(0).normal(0, 3, 8)
    found = sir(counts, 1e7, workers=1).extras
    assert found["R0_high"] is None
    assert (found["R0_low"] or 0) < 3


def test_cumulative_cases_and_a_fixed_gamma(exact):
    counts = pd.DataFrame({"time": TIMES, "ever": exact.I + exact.R})
    found = sir(counts, 1000, 0.3, observe="ever = I + R", workers=1).extras
    assert found["beta"] == pytest.approx(0.9, rel=1e-5)
    assert found["gamma_low"] == found["gamma_high"] == 0.3
    assert found["R0_high"] == pytest.approx(found["beta_high"] / 0.3)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d, {"population": 0}, "population must be a positive"),
        (lambda d: d, {"gamma": float("nan")}, "gamma must be a positive"),
        (lambda d: d, {"population": 100}, "more than the population"),
        (lambda d: d, {"population": 2000}, r"S \+ I \+ R is about 1000"),
        (lambda d: d, {"method": "pinn"}, "Give --gamma"),
        (lambda d: d, {"method": "mcmc"}, "ode, pinn"),
        (lambda d: d.drop(columns="I"), {"method": "pinn", "gamma": 0.3}, "column of infected"),
        (lambda d: d.assign(deaths=d.R / 9), {}, "what does column 'deaths' count"),
        (lambda d: d.assign(Cases=d.I), {"counts": "current"}, "both 'I' and 'Cases'"),
        (lambda d: d.assign(I=0), {}, "nobody is ever infected"),
        (lambda d: d[["time"]].assign(I=d.I / 1000), {}, "shares, not counts"),
        (lambda d: d.head(3), {}, "four times"),
        (lambda d: pd.concat([d.assign(run="a"), d.assign(run="b")]), {}, "one outbreak at a time"),
    ],
)
def test_bad_input(exact, change, options, message):
    if options.get("method") == "pinn":
        pytest.importorskip("equinox")
    with pytest.raises(InputError, match=message):
        sir(change(exact), **{"population": 1000} | options)


def cases(counts, period=1):
    """An outbreak with β = 0.4 and γ = 0.1, under a heading that does not say what it counts."""
    table = curve(0.4, 0.1, 100, 1e6, np.arange(0.0, 92, period))
    values = {"new": -table.S.diff(), "cumulative": table.I + table.R, "current": table.I}[counts]
    return pd.DataFrame({"day": table.time, "cases": values}).dropna()


@pytest.mark.parametrize(
    ("counts", "period", "missing"),
    [("new", 1, []), ("new", 7, []), ("new", 1, [30]), ("cumulative", 1, []), ("current", 1, [])],
)
def test_each_kind_of_count_gives_both_rates(counts, period, missing):
    result = sir(cases(counts, period).drop(missing), 1e6, counts=counts, workers=1)
    assert [result.extras[key] for key in ("beta", "gamma", "R0")] == pytest.approx([0.4, 0.1, 4], rel=1e-3)
    assert result.adequate


@pytest.mark.parametrize("counts", ["new", "cumulative"])
def test_intervals_hold_for_counts_with_poisson_noise(counts):
    held = []
    for seed in range(12):
        data = cases("new")
        data["cases"] = np.random.default_rng(seed).poisson(data.cases)
        data["cases"] = data.cases.cumsum() + 100 if counts == "cumulative" else data.cases
        found = sir(data, 1e6, counts=counts, workers=1).extras
        held.append(found["R0_low"] < 4 < found["R0_high"])
    assert np.mean(held) >= 0.75


def test_people_are_not_a_concentration():
    best = sir(cases("new"), 1e6, counts="new", workers=1).best
    units = {each.name: each.unit for each in (*best.parameters, *best.derived)}
    assert (units["beta"], units["gamma"], units["R0"]) == ("d^-1", "d^-1", "")
    assert not any("conc" in unit for unit in (*units.values(), best.estimates[0].unit))


@pytest.mark.parametrize("counts", ["new", "cumulative", "current"])
def test_the_question_of_what_is_counted_leads_to_the_answer(counts, tmp_path):
    cases(counts).to_csv(tmp_path / "cases.csv", index=False)
    command = ["sir", str(tmp_path / "cases.csv"), "--population", "1000000", "--out", str(tmp_path / "out")]
    refused = CliRunner().invoke(app, command)
    assert isinstance(refused.exception, InputError) and f"--counts {counts}" in str(refused.exception)
    done = CliRunner().invoke(app, [*command, "--counts", counts])
    assert done.exit_code == 0, done.output
    assert load(tmp_path / "out").extras["R0"] == pytest.approx(4, rel=1e-3)


def test_counts_that_cannot_be_what_they_are_called_are_refused():
    with pytest.raises(InputError, match="falls, so it is not cumulative"):
        sir(cases("new"), 1e6, counts="cumulative")
    with pytest.raises(InputError, match="add up to .* more than the population"):
        sir(cases("cumulative"), 1e6, counts="new")
    with pytest.raises(InputError, match="periods of one length"):
        sir(cases("new").assign(day=lambda table: table.day**1.5), 1e6, counts="new")


def test_influenza_by_command(shared, tmp_path):
    data = shared / "data" / "kinetics" / "influenza.csv"
    done = CliRunner().invoke(app, ["sir", str(data), "--population", "763", "--out", str(tmp_path)])
    assert done.exit_code == 0, done.output
    saved = json.loads((tmp_path / "result.json").read_text())
    # The fit with I held at 1 on day 0 has β = 1.67, γ = 0.4435 and an SSE of 4122.
    assert saved["beta_low"] < 1.67 < saved["beta_high"] and saved["gamma_low"] < 0.4435 < saved["gamma_high"]
    assert saved["networks"][0]["sse"] < 4122
    assert load(tmp_path).extras["R0"] == pytest.approx(saved["beta"] / saved["gamma"])


def test_without_the_extra_only_the_network_is_missing(exact, tmp_path):
    exact.to_csv(tmp_path / "counts.csv", index=False)
    script = """
import sys
sys.modules.update(jax=None, optax=None, equinox=None)
from crninfer.api.sir import sir
print(round(sir("counts.csv", 1000).extras["beta"], 3))
sir("counts.csv", 1000, 0.3, "pinn")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "0.9"
    assert done.stderr.strip().endswith(
        "InputError: This needs the 'neural' extra: install crninfer[neural]."
    )


class TestNetwork:
    @pytest.fixture(autouse=True)
    def _extra(self):
        pytest.importorskip("equinox")

    def test_learns_beta_from_s_and_i(self, exact, tmp_path):
        sir(exact, 1000, 0.3, "pinn", steps=3000).save(tmp_path)
        found = load(tmp_path).extras
        assert found["beta"] == pytest.approx(0.9, rel=0.01)
        assert abs(found["training"]["beta"][0] - 0.9) > 0.1
        assert found["beta_low"] is found["gamma_high"] is found["R0_low"] is None

    def test_takes_infected_counts_with_zeros(self):
        counts = curve(0.9, 0.3, 0.2, 1000, np.arange(0.0, 50))[["time", "I"]].round()
        assert counts.I.iloc[0] == counts.I.iloc[-1] == 0
        result = sir(counts, 1000, 0.3, "pinn", steps=3000)
        assert result.extras["beta"] == pytest.approx(0.9, rel=0.05)
        assert result.best.initial[0, :2].sum() == pytest.approx(1000, rel=1e-5)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"steps": 500, "learning_rate": 1e3}, "diverged"),
            ({"steps": 50, "learning_rate": 1e-9}, "failed"),
        ],
    )
    def test_a_failed_training_is_no_estimate(self, exact, options, message):
        with pytest.raises(ComputationError, match=message):
            sir(exact, 1000, 0.3, "pinn", **options)


def test_errors_that_grow_with_the_counts_need_no_option():
    """With one sd for all counts, the interval of R0 holds in about 70% of such outbreaks."""
    exact, held = curve(1.7, 0.45, 3, 763, TIMES[:14])[["time", "I"]], []
    for seed in range(60):
        counts = exact.I * np.random.default_rng(seed).lognormal(0, 0.1, len(exact))
        found = sir(exact.assign(I=counts), 763, workers=1).extras
        held.append(found["R0_low"] < 1.7 / 0.45 < found["R0_high"])
    assert np.mean(held) > 0.83
