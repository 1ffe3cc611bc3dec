"""A PEtab problem's noise and priors, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

from .problems import MEASURED, assert_gradient, more, product, with_prior

pytest.importorskip("petab")


@pytest.mark.parametrize("shape", ["normal", "laplace"])
@pytest.mark.parametrize("scale", ["lin", "log", "log10"])
def test_noise_matches_scipy(shape, scale, written):
    """One sd grows with the observable, and the other is a number or a parameter, row by row."""
    problem = written(
        observables="observableId,observableFormula,noiseFormula,observableTransformation,noiseDistribution"
        f" | y,2 * B,noiseParameter1_y + noiseParameter2_y * y,{scale},{shape} | z,B,noiseParameter1_z,{scale},{shape}"
        " | plain,B,s,,",
        measurements=f"{MEASURED},noiseParameters | y,c,1,1.5,s;0.1 | y,c,2,2.9,0.2;s"
        " | z,c,1,0.7,0.25 | z,c,1,1.1,s | z,c,2,1.5,0.5 | plain,c,2,1,",
        **more("parameters", "s,log10,0.01,9,0.3,1"),
    )
    measured, model = np.array([1.5, 2.9, 0.7, 1.1, 1.5]), product([1, 2, 1, 1, 2]) * [2, 2, 1, 1, 1]
    sd = [0.3 + 0.1 * model[0], 0.2 + 0.3 * model[1], 0.25, 0.3, 0.5]
    f, slope = {"lin": (np.array, 1), "log": (np.log, measured), "log10": (np.log10, measured * np.log(10))}[
        scale
    ]
    density = (stats.norm if shape == "normal" else stats.laplace).pdf(f(measured), f(model), sd) / slope
    expected = np.log(density).sum() + stats.norm.logpdf(1, product(2), 0.3)
    assert problem.log_likelihood() == pytest.approx(expected, abs=1e-7)
    assert_gradient(problem)


@pytest.mark.parametrize(
    ("kind", "scale", "density"),
    [
        ("normal", "log10", stats.norm(0.3, 0.7).logpdf),
        ("laplace", "lin", stats.laplace(0.3, 0.7).logpdf),
        ("logNormal", "log10", stats.lognorm(0.7, scale=np.exp(0.3)).logpdf),
        ("logLaplace", "lin", stats.loglaplace(1 / 0.7, scale=np.exp(0.3)).logpdf),
        ("parameterScaleNormal", "log10", lambda x: stats.norm(0.3, 0.7).logpdf(np.log10(x))),
        ("parameterScaleNormal", "lin", stats.norm(0.3, 0.7).logpdf),
        ("parameterScaleLaplace", "log", lambda x: stats.laplace(0.3, 0.7).logpdf(np.log(x))),
    ],
)
def test_priors_match_scipy_and_stay_out_of_the_likelihood(kind, scale, density, written):
    from crninfer.fitting.residuals.residual import Fit
    from crninfer.fitting.residuals.shooting import Shooting

    problem, points = written(**with_prior(kind, "0.3;0.7", scale=scale)), [0.1, 0.8, 5.0]
    shooting = Shooting(problem.posed.problem, problem.posed.noise, 1e-11)
    fits = [shooting.measure(Fit(np.empty(0, int), np.empty(0), np.array([k]))) for k in points]
    priors = [-fit.deviance / 2 - problem.log_likelihood({"k": k}) for fit, k in zip(fits, points)]
    np.testing.assert_allclose(np.diff(priors), np.diff(density(points)), rtol=1e-6)
    assert problem.log_likelihood() == pytest.approx(
        stats.norm.logpdf([0.9, 1.2], product([1, 2]), 0.1).sum()
    )


@pytest.mark.parametrize(
    ("kind", "numbers", "bounds"),
    [
        ("uniform", "-1;3", (0.01, 3)),
        ("parameterScaleUniform", "-1;3", (0.1, 100)),
        ("uniform", "", (0.01, 100)),
    ],
)
def test_a_uniform_prior_narrows_the_bounds(kind, numbers, bounds, written):
    k = written(**with_prior(kind, numbers)).posed.problem.network.declared["k"]
    assert (k.low, k.high) == pytest.approx(bounds)


@pytest.mark.parametrize(
    ("kind", "numbers", "cdf"),
    [
        ("", "", stats.loguniform(0.01, 100).cdf),
        ("uniform", "1;3", stats.uniform(1, 2).cdf),
        ("logNormal", "1;0.5", stats.lognorm(0.5, scale=np.e).cdf),
        ("parameterScaleLaplace", "1;0.5", lambda x: stats.laplace(1, 0.5).cdf(np.log10(x))),
    ],
)
def test_starts_follow_the_initialization_prior(kind, numbers, cdf, written):
    from crninfer.petab.parameters import distribution

    row = written(**with_prior(kind, numbers, "initialization")).tables.parameters.loc["k"]
    source, rng = distribution(row, "initialization"), np.random.default_rng(0)
    assert stats.kstest([source.draw(rng) for _ in range(1000)], cdf).pvalue > 1e-3
