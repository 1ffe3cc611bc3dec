import numpy as np
import pytest

import crninfer
from crninfer.fitting.homeostasis import with_homeostasis
from crninfer.fitting.optimisers.starts import weak_estimate
from crninfer.fitting.residuals.steps import Stepper, clamped
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.problem.pose import Measurements
from crninfer.studies.metabolic import generate
from crninfer.studies.metabolism.scores import constants_r2

SMALL = {"n_metabolites": 24, "n_reactions": 45, "frames": 600}


def estimate(made, network):
    problem = Measurements.of(made.data).pose(with_homeostasis(network, ()))
    return weak_estimate(WeakForm.of(problem), np.arange(len(problem.network)))


def test_steps_match_the_generator_and_their_slopes_match_differences():
    made = generate("rank-50", frames=30, integrator="euler", n_metabolites=6, n_reactions=6)
    k, x0, rows, free = made.network.table.k, made.initial[0], np.array([1, 4, 7]), np.array([0, 3])
    stepper = Stepper(made.network, k, 0.1)
    x = stepper.roll(x0, made.times)
    np.testing.assert_allclose(x, made.clean[0], rtol=1e-12)
    shifts = 1e-6 * np.eye(len(k) + len(x0))[[*rows, *(len(k) + free)]]
    for shift, slopes in zip(shifts, np.moveaxis(stepper.slopes(x, rows, free), 2, 0)):
        up, down = (
            Stepper(made.network, k + s[: len(k)], 0.1).roll(x0 + s[len(k) :], made.times)
            for s in (shift, -shift)
        )
        np.testing.assert_allclose(slopes, (up - down) / 2e-6, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize(("integrator", "step"), [("euler", 0.1), ("accurate", 0.0)])
def test_the_data_show_which_integrator_made_them(integrator, step, noise):
    made = generate("rank-50", noise, seed=1, integrator=integrator, **SMALL)
    assert estimate(made, made.bare)[0].step == pytest.approx(step)


@pytest.mark.parametrize("seed", range(4))
def test_a_wrong_network_is_not_excused_as_euler_steps(seed):
    made = generate("rank-50", 0.01, seed=seed, **SMALL)
    assert estimate(made, made.bare.subset(range(5, 45)))[0].step == 0


def test_steps_that_were_cut_short_at_zero_do_not_count():
    made = generate("rank-50", seed=2, published=True)
    assert len(clamped(made.clean[0]))
    np.testing.assert_allclose(estimate(made, made.bare)[1].k[256::2], made.lambdas, rtol=1e-4)


def test_noisy_steps_are_fitted_and_replayed_as_steps():
    made = generate("rank-50", 0.02, seed=1, integrator="euler", **SMALL)
    result = crninfer.fit(made.data, made.bare, homeostasis=True)
    assert result.adequate and result.findings[0].kind == "steps"
    assert constants_r2(made.k, result.network.table.k[:45]) > 0.99
    errors = result.predict(made.times)[list(made.species)].to_numpy() - made.data.runs[0].values
    assert np.sum(errors**2) == pytest.approx(result.best.sse)
    assert errors.std() == pytest.approx(made.sd, rel=0.03)
