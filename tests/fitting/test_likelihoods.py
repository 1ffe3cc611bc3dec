"""Likelihoods, optima and profiles against SciPy, on a decay whose solution is exact."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, least_squares, minimize, minimize_scalar
from scipy.stats import lognorm, norm

from crninfer import InputError, fit

TIMES, DECAY = np.linspace(0.2, 8, 80), ["A -> 0"]
CLEAN, ERRORS = 3 * np.exp(-0.5 * TIMES), np.random.default_rng(1).normal(size=80)


def curve(k, start):
    return start * np.exp(-k * TIMES)


def fitted(values, noise):
    """The result, and its constant and initial value."""
    result = fit(
        pd.DataFrame({"time": TIMES, "A": values}), DECAY, None, noise, start_time=0, correlation="none"
    )
    return result, (result.best.estimates[0].reaction.k, result.best.initial[0, 0])


def optimum(log_likelihood, *start):
    options = {"xatol": 1e-8, "fatol": 1e-10}
    return np.exp(
        minimize(lambda p: -log_likelihood(*np.exp(p)), np.log(start), (), "Nelder-Mead", options=options).x
    )


def test_proportional_noise():
    values = CLEAN + np.hypot(0.02, 0.1 * CLEAN) * ERRORS

    def log_likelihood(k, start, floor, share):
        return norm.logpdf(values, curve(k, start), np.hypot(floor, share * curve(k, start))).sum()

    result, point = fitted(values, "proportional")
    found = *point, result.noise.sd["A"], result.noise.share["A"]
    best = optimum(log_likelihood, 0.5, 3, 0.02, 0.1)
    assert result.best.log_likelihood == pytest.approx(log_likelihood(*found), abs=1e-4)
    assert result.best.log_likelihood == pytest.approx(log_likelihood(*best), abs=0.01)
    assert point == pytest.approx(best[:2], rel=5e-4)


def test_log_normal_noise():
    values = CLEAN * np.exp(0.2 * ERRORS)
    result, point = fitted(values, "lognormal")
    slope, intercept = np.polyfit(TIMES, np.log(values), 1)
    assert point == pytest.approx((-slope, np.exp(intercept)), rel=1e-5)
    exact = lognorm.logpdf(values, result.noise.share["A"], scale=curve(*point)).sum()
    assert result.best.log_likelihood == pytest.approx(exact, abs=1e-4)
    assert result.noise.share["A"] == pytest.approx(np.log(values / curve(*point)).std(), rel=0.02)


@pytest.mark.parametrize("noise", ["shared", "species", 0.1])
def test_censored_values(noise):
    values = CLEAN + 0.1 * ERRORS
    low = values < 0.4

    def log_likelihood(k, start, sd=0.1):
        mean = curve(k, start)
        return norm.logpdf(values, mean, sd)[~low].sum() + norm.logcdf(0.4, mean, sd)[low].sum()

    result, point = fitted(np.where(low, "<0.4", values.astype(str)), noise)
    best = optimum(log_likelihood, 0.5, 3, *([] if noise == 0.1 else [0.1]))
    assert result.best.log_likelihood == pytest.approx(log_likelihood(*point, result.noise.sd["A"]), abs=1e-4)
    assert point == pytest.approx(best[:2], rel=1e-3 if noise == "species" else 1e-5)  # its sd has a prior


@pytest.mark.parametrize(
    ("name", "rate"), [("DT50", lambda x: np.log(2) / x), ("left", lambda x: -np.log(x) / 4)]
)
def test_a_derived_interval_is_a_profile(name, rate):
    values, sd = CLEAN + 1.5 * ERRORS, 1.5
    lines = ["A -> 0; k", "DT50 := ln(2) / k", "left := exp(-4 * k)"]
    result = fit(pd.DataFrame({"time": TIMES, "A": values}), lines, None, sd, start_time=0)
    found = next(each for each in result.best.derived if each.name == name)

    def deviance(x):
        return minimize_scalar(lambda start: np.sum((curve(rate(x), start) - values) ** 2)).fun / sd**2

    limit = deviance(found.value) + norm.ppf(0.975) ** 2
    ends = [brentq(lambda x: deviance(x) - limit, found.value, found.value * far) for far in (0.01, 5)]
    assert [found.low, found.high] == pytest.approx(ends, rel=0.05)


@pytest.mark.parametrize("noise", ["shared", 0.01])
def test_least_squares_stay_plain_whatever_the_flaws(noise):
    """The runs differ in rate and in amount, and there is an offset and an outlier."""
    t = np.tile(np.linspace(0.5, 10, 20), 2)
    values = (
        np.repeat([1.05, 0.95], 20) * np.exp(-np.repeat([0.45, 0.55], 20) * t) + 0.03 + 0.01 * ERRORS[:40]
    )
    values[7] += 0.5
    result = fit(
        pd.DataFrame({"run": np.repeat(["a", "b"], 20), "time": t, "A": values}), DECAY, "A=1", noise
    )
    best = least_squares(lambda k: np.exp(-k * t) - values, [1.0], xtol=1e-14, ftol=1e-14)
    assert result.best.estimates[0].reaction.k == pytest.approx(best.x[0], rel=1e-4)
    assert result.best.sse == pytest.approx(2 * best.cost, rel=1e-6)
    assert (result.best.initial == 1).all() and not result.noise.flaws
    assert "outlier" not in {finding.kind for finding in result.findings}


@pytest.mark.parametrize("noise", [1e300, "1e300", 1e-300])
def test_an_absurd_sd_is_refused(noise):
    with pytest.raises(InputError, match="out of all proportion"):
        fitted(CLEAN, noise)
