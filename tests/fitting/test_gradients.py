"""The likelihood's derivatives against finite differences, and its block algebra against dense algebra."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import crninfer
from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.likelihood.blocks import eliminate
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.problem.flaws import NO_FLAWS, Flaws
from crninfer.problem.pose import Measurements

CHAIN, START, TIMES = ["A -> B", "B -> C"], "A=1,B=0.2,C=0.1", np.array([0.5, 1, 2, 3, 4.5, 6])
EVERY_FLAW = Flaws(0.05, 0.1, 0.1, 0.05, 0.03)


def table(**extra):
    """Three runs that are near a chain, though no model here fits them."""
    t, rng = np.tile(TIMES, 3), np.random.default_rng(0)
    curves = {"A": np.exp(-0.4 * t), "B": 0.2 + 0.5 * t * np.exp(-0.4 * t), "C": 0.1 + 0.1 * t}
    noisy = {name: x * np.exp(0.1 * rng.normal(size=len(t))) for name, x in curves.items()}
    return pd.DataFrame({"experiment": np.repeat(list("xyz"), 6), "time": t, **noisy, **extra})


def censored():
    data = table()
    return data.assign(A=[f"{x:.5f}" if x > 0.3 else "<0.3" for x in data.A])


def posed(
    reactions=CHAIN,
    data=None,
    initial=START,
    observe=None,
    flaws=NO_FLAWS,
    noise="species",
    periods=(),
    **shape,
):
    """The likelihood, and a point away from both the optimum and the guesses."""
    network, condition = crninfer.read_network(reactions), ["light"] * (data is not None and "light" in data)
    dataset = crninfer.read_data(table() if data is None else data, condition=condition)
    measured = replace(Measurements.of(dataset, observe, network), periods=dict(periods))
    problem = measured.pose(network, initial).with_flaws(flaws)
    errors = Noise.of(problem.samples, noise)
    errors = replace(errors, signal=problem.samples.value, level=np.full(len(errors.floor), 0.1), **shape)
    rows, theta, rng = np.flatnonzero(~problem.fixed), problem.parameters, np.random.default_rng(1)
    values = theta.guess + 0.2 * theta.size * rng.uniform(-1, 1, len(theta))
    return Shooting(problem, errors, 1e-11), Fit(rows, rng.uniform(0.2, 0.5, len(rows)), values)


SHAPED = {"correlation_time": 1.0, "correlated_share": 0.6}
CASES = {
    "estimated starts": {"initial": None},
    "a shared constant": {"reactions": ["A -> B; f * k", "A -> C; (1 - f) * k", "B -> C; k", "f in 0..1"]},
    "by run": {"reactions": ["A -> B; k1", "B -> C", "k1 by run"], "initial": "A=?,B=0.2,C=0.1"},
    "by group": {
        "reactions": ["A -> B; k1", "B -> C; k2", "k1 by soil"],
        "data": table(soil=np.repeat(["clay", "sand", "clay"], 6)),
    },
    "a formula law": {"reactions": ["A -> B; rate = V * A / (Km * (1 + C / Ki) + A)", "B -> C"]},
    "fitted orders": {"reactions": ["A -> B; order A=? C=?", "B -> C; saturating Km=?"]},
    "a law of time": {"reactions": ["A -> B; k * exp(-kd * time)", "B -> C"]},
    "formula observations": {"observe": ["B = e * B + offset", "C = C / (C + w * A)"]},
    "a scale under correlation": {"observe": "C = ? * C", "initial": "C=?", **SHAPED},
    "formula starts": {"reactions": [*CHAIN, "a0 = 0.7 in 0..1"], "initial": "A=a0,B=1-a0,C=0.1"},
    "a loading": {
        "reactions": ["A -> B; order A=1 cat=?", "B -> C; k * cat"],
        "data": table(cat=np.repeat([0.5, 1.0, 2.0], 6)),
    },
    "a condition that varies": {
        "reactions": ["A -> B; k * light / (half + light)", "B -> C"],
        "data": table(light=np.tile([1, 3, 2, 2, 0.5, 1], 3)),
    },
    "temperatures": {"data": table(**{"T (K)": np.repeat([300, 310, 320], 6)})},
    "a temperature ramp": {"data": table(**{"T (K)": np.tile([300, 304, 310, 318, 312, 305], 3)})},
    "a ramp with every flaw": {"data": table(**{"T (K)": np.tile(300 + 3 * TIMES, 3)}), "flaws": EVERY_FLAW},
    **{kind: {"flaws": Flaws(**{kind: 0.1})} for kind in Flaws._fields},
    "aliquots": {"aliquot": 0.05},
    "correlation": SHAPED,
    "proportional": {"noise": "proportional", "share": 3.0},
    "log-normal": {"noise": "lognormal"},
    "censored": {"data": censored()},
    "censored at a known sd": {"data": censored(), "noise": 0.05},
    "censored and log-normal": {"data": censored(), "noise": "lognormal"},
    "censored and proportional": {"data": censored(), "noise": "proportional", "share": 3.0},
    "new in each period": {"periods": {"C": 0.5}},
    "everything": {
        "reactions": ["A -> B; rate = V * A / (Km + A)", "B -> C", "V by run"],
        "data": censored(),
        "flaws": EVERY_FLAW,
        "aliquot": 0.05,
        **SHAPED,
    },
}


def differences(shooting, fit, measure):
    """[unknown, ·] Central differences of something about an evaluation."""
    steps = 1e-5 * np.diag(np.append(fit.k, shooting.problem.parameters.size))
    ends = ([measure(shooting.evaluate(fit.at(fit.point + s))) for s in (step, -step)] for step in steps)
    return np.array([(up - down) / (2 * step.sum()) for (up, down), step in zip(ends, steps)])


@pytest.mark.parametrize("case", CASES)
def test_the_gradient_matches_finite_differences(case):
    shooting, fit = posed(**CASES[case])
    found, slopes = shooting.evaluate(fit), differences(shooting, fit, lambda found: found.deviance / 2)
    assert np.isfinite(found.deviance) and slopes.all()
    assert shooting.measure(fit).deviance == pytest.approx(found.deviance, abs=1e-6)
    np.testing.assert_allclose(found.gradient, slopes, rtol=2e-4, atol=2e-4)


@pytest.fixture(scope="module")
def dense():
    """Runs with unlike numbers of their own unknowns, and their information as one matrix."""
    initial = pd.DataFrame({"experiment": list("xyz"), "A": ["?", 1, "?"], "B": [0.2, 0, "?"], "C": 0.1})
    shooting, fit = posed(["A -> B; k1", "B -> C", "k1 by run"], None, initial, None, EVERY_FLAW, 0.05)
    slopes = differences(shooting, fit, lambda found: found.predicted) / 0.05
    prior = np.append(np.zeros(len(fit.k)), shooting.problem.parameters.precision)
    return shooting, fit, slopes @ slopes.T + np.diag(prior)


def test_elimination_gives_the_schur_complement(dense):
    shooting, fit, information = dense
    found = shooting.evaluate(fit)
    reduced, n = eliminate(found, np.zeros(len(fit.point)), found.gradient), len(found.hessian)
    own, coupling, gradient = np.linalg.inv(information[n:, n:]), information[:n, n:], found.gradient
    assert len(set(np.diff(found.own_start))) > 1
    np.testing.assert_allclose(reduced.hessian, information[:n, :n] - coupling @ own @ coupling.T, atol=1e-2)
    np.testing.assert_allclose(reduced.gradient, gradient[:n] - coupling @ own @ gradient[n:], atol=1e-3)
    assert reduced.gain == pytest.approx(gradient[n:] @ own @ gradient[n:], rel=1e-5)


def test_standard_errors_are_those_of_the_whole_covariance(dense):
    shooting, fit, information = dense
    curvature, covariance = (
        Curvature.at(shooting, fit.point, shooting.evaluate(fit)),
        np.linalg.inv(information),
    )
    slopes = np.random.default_rng(2).normal(size=len(fit.point))
    np.testing.assert_allclose(curvature.se, np.sqrt(covariance.diagonal()), rtol=1e-4)
    np.testing.assert_allclose(curvature.se_of(slopes[None]) ** 2, slopes @ covariance @ slopes, rtol=1e-4)
    np.testing.assert_allclose(curvature.towards(slopes), covariance @ slopes, rtol=1e-3, atol=1e-6)


def test_the_optimum_by_blocks_is_that_of_dense_least_squares_within_bounds():
    data = table().assign(C=lambda table: table.C - 0.2 * (table.experiment == "y"))
    shooting, fit = posed(["A -> B; k1", "B -> C", "k1 by run"], data, "A=?,B=?,C=?", noise=0.05)

    fit = fit.at(np.abs(fit.point))

    def residuals(point):
        return shooting.predicted(fit.at(point)) - shooting.problem.samples.value

    best = least_squares(
        residuals, fit.point, bounds=(0, np.inf), method="dogbox", diff_step=1e-6, ftol=1e-12
    )
    assert best.active_mask.any()
    np.testing.assert_allclose(shooting.refine(fit, Options()).point, best.x, atol=1e-4)
