import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from scipy.stats import multivariate_normal

import crninfer
from crninfer.compiled.linalg import box_qp
from crninfer.fitting.likelihood.noise import Noise, kalman
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.optimisers.penalties import PENALTIES, make_penalty, penalise
from crninfer.fitting.optimisers.starts import weak_start
from crninfer.fitting.residuals.quadratic import gram_rows
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.problem.pose import Measurements

TRUTH = ["A + B -> C; 0.8", "C -> A; 0.3", "2 A -> B; 0.2"]
STARTS = [{"A": 1, "B": 0.7, "C": 0.1}, {"A": 0.3, "B": 1.2, "C": 0.8}]


@given(st.integers(0, 10**6))
def test_box_qp_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    m = rng.integers(1, 25)
    a, b = rng.normal(size=(rng.integers(1, 30), m)), 3 * rng.normal(size=30)
    lower, upper = (
        -rng.random(m) * (rng.random(m) < 0.5),
        np.where(rng.random(m) < 0.5, np.inf, rng.random(m)),
    )
    b = b[: len(a)]
    x = box_qp(a.T @ a, np.full(m, 1e-9), -a.T @ b, lower, upper)
    assert ((lower <= x) & (x <= upper)).all()
    assert np.sum((a @ x - b) ** 2) / 2 <= lsq_linear(a, b, (lower, upper), "bvls").cost + 1e-5


@pytest.mark.parametrize(
    ("name", "formula"),
    list(
        zip(
            PENALTIES,
            [
                lambda k: 20 * k,
                lambda k: np.log(k / 1e-10),
                lambda k: np.log(303) * k**0.1,
                lambda k: -np.log(np.log(1 + 1 / (20 * k) ** 2)),
            ],
        )
    ),
)
@pytest.mark.parametrize("k", [1e-6, 0.03, 7.0])
def test_penalties_are_the_published_ones(name, formula, k):
    slope = (formula(k * 1.0001) - formula(k * 0.9999)) / (2e-4 * k)
    assert penalise(make_penalty(name, None, 303), k) == pytest.approx((formula(k), slope), rel=1e-6)


def test_the_filter_gives_the_likelihood_of_a_gaussian_process_with_uneven_times_and_replicates():
    times, z = np.array([0, 0.1, 0.1, 0.5, 1.7, 1.8, 1.8, 4]), np.random.default_rng(0).normal(size=8)
    one = np.zeros(8, np.int64)
    out = kalman(one, times, one, np.zeros(8, bool), z, 0.9, 0.7)
    covariance = 0.7 * np.exp(-np.abs(times - times[:, None]) / 0.9) + 0.3 * np.eye(8)
    found = np.sum(np.log(out[:, 3]) - out[:, 0] ** 2 / 2 - np.log(2 * np.pi) / 2)
    assert found == pytest.approx(multivariate_normal(cov=covariance).logpdf(z))


def test_the_library_wide_model_equals_the_one_from_each_reactions_own_sensitivities(measure):
    data, initial = measure(TRUTH, STARTS, np.linspace(0, 4, 9))
    problem = Measurements.of(crninfer.read_data(data)).pose(crninfer.library(["A", "B", "C"]), initial)
    shooting, count = Shooting(problem, Noise.of(problem.samples, 0.01), 1e-10), len(problem.network)
    fit = Fit(np.array([3, 40]), np.array([0.2, 0.5]), np.zeros(0))
    direct = shooting.evaluate(Fit(np.arange(count), fit.dense(count), fit.theta))
    q = shooting.linearise(fit)
    gram = gram_rows(q, np.arange(count))
    np.testing.assert_allclose(gram, direct.hessian, atol=1e-6 * gram.max())
    np.testing.assert_allclose(gram @ fit.dense(count) - q.linear, direct.gradient, atol=1e-6 * gram.max())


def test_both_residuals_find_the_constants_from_uneven_times(measure):
    times = np.linspace(0, 2, 80) ** 2 / 2 + np.linspace(0, 3, 80)
    data, initial = measure(TRUTH, STARTS, times, sd=0)
    problem = Measurements.of(crninfer.read_data(data)).pose(crninfer.read_network(TRUTH), initial)
    noise = Noise.of(problem.samples)
    weak = weak_start(WeakForm.of(problem), np.arange(3))[1]
    shot = Shooting(problem, noise).refine(Fit(np.arange(3), np.ones(3), np.zeros(0)), Options())
    np.testing.assert_allclose([weak.k, shot.k], [[0.8, 0.3, 0.2]] * 2, rtol=1e-4)
