import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import crninfer
from crninfer import ComputationError, InputError, simulate

METHODS = ["explicit", "stiff", "auto"]
ROBER = ["A -> B; 0.04", "2 B -> B + C; 3e7", "B + C -> A + C; 1e4"]
MIXED = [
    "2 A + B -> C; 0.4",
    "C -> A + 0.5 D; 0.3; order C=1.5",
    "A + D -> B; 0.2; additive",
    "B + C -> 2 D; 0.7; saturating Km=0.6",
    "0 -> A; 0.3",
    "2 A + D -> C; 0.1; order A=1",
]


def reference(network, x0, times, k=None):
    """SciPy's LSODA on a right side written from the definitions."""
    k = network.table.k if k is None else k

    def rhs(_, x):
        at, dx = dict(zip(network.species, x)), np.zeros(len(x))
        for constant, reaction in zip(k, network.reactions):
            km, saturating = reaction.km, reaction.kinetics == "saturating"
            parts = [(at[s] / (km + at[s]) if saturating else at[s]) ** n for s, n in reaction.orders.items()]
            rate = constant * (sum(parts) if reaction.kinetics == "additive" else np.prod(parts))
            for name, count in reaction.change.items():
                dx[network.index[name]] += count * rate
        return dx

    return solve_ivp(rhs, (0, times[-1]), x0, "LSODA", times, rtol=1e-12, atol=1e-16).y.T


@pytest.mark.parametrize("method", METHODS)
def test_dimerisation_has_no_factor_of_a_half(method):
    t = np.linspace(0, 5, 37)
    solution = simulate(["2 A -> B; 0.7"], {"A": 2, "B": 0}, t, 1e-10, sensitivities=True, method=method)
    exact = 2 / (1 + 2 * 0.7 * 2 * t)
    np.testing.assert_allclose(solution.values[:, 0], exact, rtol=1e-7)
    np.testing.assert_allclose(solution.sensitivities[:, 0, 0], -2 * t * exact**2, rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("lines", "x0", "times"),
    [(MIXED, [1.0, 0.8, 0.5, 0.6], np.linspace(0, 2, 5)), (ROBER, [1.0, 1e-6, 0.1], np.array([0.1, 1, 4]))],
)
def test_values_and_sensitivities_match_scipy(lines, x0, times, method):
    network, x0 = crninfer.read_network(lines), np.array(x0)
    found = simulate(network, x0, times, 1e-10, 1e-16, True, initial_sensitivities=True, method=method)
    np.testing.assert_allclose(found.values, reference(network, x0, times), rtol=1e-6)
    k, scale = network.table.k, found.values.max(axis=0)
    for j, step in enumerate(1e-4 * np.diag(k)):
        change = (reference(network, x0, times, k + step) - reference(network, x0, times, k - step)) / 2e-4
        np.testing.assert_allclose(found.sensitivities[:, :, j] * k[j] / scale, change / scale, atol=2e-6)
    for j, step in enumerate(1e-4 * np.diag(x0)):
        change = (reference(network, x0 + step, times) - reference(network, x0 - step, times)) / 2e-4
        np.testing.assert_allclose(
            found.initial_sensitivities[:, :, j] * x0[j] / scale, change / scale, atol=2e-6
        )


@pytest.mark.parametrize("name", ["rober", "pollu"])
def test_published_stiff_problems(shared, name):
    state = pd.read_csv(shared / "data" / "stiff" / f"{name}_state.csv", index_col="species")
    found = simulate(shared / "data" / "stiff" / f"{name}.txt", state["initial"], [state["t_end"].iloc[0]])
    np.testing.assert_allclose(found.values[-1], state["reference"][list(found.species)], rtol=1e-5)
    assert found.steps < 3000  # only the stiff method can do that


def test_the_explicit_method_is_of_fifth_order():
    lines, times = ["A -> 2 A; 1", "A + B -> 2 B; 1", "B -> 0; 1"], [30.0]
    exact = reference(crninfer.read_network(lines), [2, 1], times)
    runs = [simulate(lines, [2, 1], times, rtol, method="explicit") for rtol in (1e-7, 1e-10)]
    errors = [np.abs(run.values - exact).max() for run in runs]
    assert 4.5 < np.log(errors[0] / errors[1]) / np.log(runs[1].steps / runs[0].steps) < 6.5


def test_the_switch_returns_to_the_explicit_method_when_stiffness_ends():
    lines = [
        "A -> 2 A; 1",
        "A + B -> 2 B; 1",
        "B -> 0; 1",
        "F -> 0; 2",
        "F + X -> F + Y; 1e5",
        "F + Y -> F + X; 1e5",
    ]
    start = {"A": 2, "B": 1, "F": 1, "X": 1, "Y": 0}
    found = {method: simulate(lines, start, [300], 1e-11, 1e-11, method=method) for method in METHODS}
    assert found["auto"].steps < 0.9 * min(found["explicit"].steps, found["stiff"].steps)
    np.testing.assert_allclose(found["auto"].values, found["explicit"].values, atol=1e-6)


def test_sensitivities_are_right_when_the_run_starts_at_equilibrium():
    t = np.linspace(0, 10, 6)
    found = simulate(["A <-> B; 2, 2"], [1, 1], t, sensitivities=True)
    np.testing.assert_allclose(found.sensitivities[:, 0, 0], -(1 - np.exp(-4 * t)) / 4, atol=1e-6)


@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1.0, 1e6]))
def test_linear_networks_match_the_matrix_exponential_in_any_units(seed, unit):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 12)
    rates = 10 ** rng.uniform(-2, 4, (n, n)) * (rng.random((n, n)) < 0.3) + np.roll(np.eye(n), 1, 0)
    np.fill_diagonal(rates, 0)
    lines = [f"X{j} -> X{i}; {rates[i, j]}" for j in range(n) for i in range(n) if rates[i, j]]
    x0 = rng.random(n) * unit
    found = simulate(lines, {f"X{i}": x for i, x in enumerate(x0)}, [0.7])
    exact = expm(0.7 * (rates - np.diag(rates.sum(axis=0)))) @ x0
    np.testing.assert_allclose(found.values[0], [exact[int(name[1:])] for name in found.species], rtol=2e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_blow_up_is_reported_with_its_time(method):
    with pytest.raises(ComputationError, match=r"time (1|0\.9999\d*): the solution blows up"):
        simulate(["2 A -> 3 A; 1"], [1], [5], method=method)


@pytest.mark.parametrize(
    ("lines", "initial", "times", "message"),
    [
        (["A -> B"], [1, 0], [1], "no rate constant"),
        (["A -> B; 1"], {"A": 1}, [1], r"B needs.*\*=0"),
        (["A -> B; 1"], {"a": 1, "*": 0}, [1], "Did you mean 'A'"),
        (["A -> B; 1"], [1, -1], [1], "zero or more"),
        (["A -> B; 1"], [1, 0], [2, 1], "rising"),
        (["A -> B; 1"], [1, 0], [0, np.nan, 2], "finite"),
    ],
)
def test_bad_input(lines, initial, times, message):
    with pytest.raises(InputError, match=message):
        simulate(lines, initial, times)
