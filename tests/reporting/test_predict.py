"""Predictions against SciPy, and bands against sampling."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import crninfer

RIVAL = ["A -> B; 1", "B -> C; 0.5"]


def reference(x0, times):
    def slope(t, x):
        return [-x[0], x[0] - x[1] ** 2, 0.5 * x[1] ** 2]

    return solve_ivp(slope, (0, max(times)), x0, rtol=1e-11, atol=1e-13, dense_output=True).sol(times).T


def test_a_run_at_times_in_any_order(make):
    result, times = make(runs=2), [7.0, 0.0, 2.5, 2.5]
    table = result.predict(times, run="r1")
    assert table.columns.tolist() == ["time", "A", "B", "C"] and table["time"].tolist() == times
    np.testing.assert_allclose(table.iloc[:, 1:], reference(result.best.initial[1], times), rtol=1e-5)


def test_new_initial_values_start_at_zero_and_a_run_at_its_own_start(make):
    result = make(start_times=(-1.0,), measured={"Total": [0, 1, 2]})
    table = result.predict(initial="A=3,*=0", measured=True)
    assert table["time"].iloc[[0, -1]].tolist() == [0, 6]
    np.testing.assert_allclose(table["Total"], reference([3, 0, 0], table["time"]) @ [0, 1, 2], atol=1e-5)
    np.testing.assert_allclose(
        result.predict(2.0).iloc[:, 1:], reference(result.best.initial[0], [3.0]), 1e-5
    )


def test_each_segment_starts_from_its_own_state(make):
    result, states = make(), np.array([[1.0, 0, 0], [2.0, 1, 0]])
    result = replace(
        result, networks=(replace(result.best, spread=None, segments=((np.array([0, 2.0]), states),)),)
    )
    expected = np.vstack([reference(states[0], [1.0]), reference(states[1], [0.0, 1.0])])
    np.testing.assert_allclose(result.predict([1, 2, 3]).iloc[:, 1:], expected, atol=1e-6)
    with pytest.raises(crninfer.InputError, match="no bands"):
        result.predict(bands=True)


def test_the_band_matches_sampling_over_networks_and_constants(make):
    result, times, rng = make(rival=RIVAL), [0.5, 1.0, 2.0], np.random.default_rng(0)
    draws = []
    for model in rng.choice(result.networks, 3000, p=[0.7, 0.3]):
        network = model.network.with_k([1, 0.5] * rng.normal(1, 0.05, 2))
        draws.append(crninfer.simulate(network, model.initial[0], times).values)
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    table = result.predict(times, bands=True)
    for suffix, limit in (("_low", low), ("_high", high)):
        assert (np.abs(table.filter(like=suffix) - limit) < 0.1 * (high - low)).all(axis=None)


def test_the_band_of_a_fit_covers_the_truth():
    times, rng, inside = np.linspace(0, 5, 15), np.random.default_rng(1), []
    truth = reference([1, 0.2, 0.1], times)
    for _ in range(100):
        data = pd.DataFrame(truth + rng.normal(0, 0.02, truth.shape), columns=list("ABC")).assign(time=times)
        result = crninfer.fit(data, ["A -> B", "2 B -> C"], noise="shared", starts=1, workers=1)
        table = result.predict(times, bands=True)
        inside.append(
            (table.filter(like="_low").values <= truth) & (truth <= table.filter(like="_high").values)
        )
    assert 0.89 < np.mean(inside) < 0.99


def test_a_rival_that_blows_up_leaves_the_band_to_the_rest(make):
    result = make(rival=["A -> B; 1", "2 C -> 3 C; 50"])
    pd.testing.assert_frame_equal(result.predict(bands=True), make().predict(bands=True))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"run": "r00"}, "Did you mean 'r0'"),
        ({"run": 1}, "position from 0 to 0"),
        ({"times": []}, "at least one"),
        ({"times": "soon"}, "finite number"),
        ({"times": [np.nan]}, "finite number"),
        ({"times": [-1]}, "before the start"),
        ({"initial": {"Z": 1}}, "'Z' is not in the network"),
        ({"initial": {"A": 1}}, "B needs"),
        ({"initial": 3}, "each of A, B, C"),
        ({"network": 1}, "from 0 to 0"),
    ],
)
def test_bad_arguments_are_refused(make, arguments, cause):
    with pytest.raises(crninfer.InputError, match=cause):
        make().predict(**arguments)


def test_plot_shows_the_run_and_columns_asked_for(make):
    result = make(runs=3)
    (axes,) = result.plot(run="r2", columns="B").axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Time (min)", "Concentration (mM)")
    np.testing.assert_array_equal(axes.lines[1].get_ydata(), result.data.runs[2].values[:, 1])
    with pytest.raises(crninfer.InputError, match="no column 'Z'"):
        result.plot(columns=["Z"])


def test_a_new_run_takes_conditions_among_its_initial_values(fitted):
    result = fitted("arrhenius").result
    k = 0.3 * np.exp(50 / 8.314462618e-3 * (1 / 303.15 - 1 / 308.15))
    table = result.predict([2], {"A": 2, "B": 0, "temperature": 35})
    assert table.A[0] == pytest.approx(2 * np.exp(-2 * k), rel=0.02)


def test_the_band_of_a_new_run_holds_the_scatter_between_runs(fitted):
    result = fitted("flawed").result
    own, new = (result.predict([2.5], initial, bands=True).iloc[0] for initial in (None, "A=1,B=0"))
    assert new.A_high - new.A_low > 5 * (own.A_high - own.A_low)
    assert new.A_low < np.exp(-1.08) < np.exp(-0.92) < new.A_high
