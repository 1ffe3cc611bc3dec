import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from crninfer import InputError, simulate
from crninfer.data.additions_table import read_additions

METHODS = ["explicit", "stiff"]
TIMES = np.linspace(0, 10, 21)
START = {"A": 1.0, "B": 0.1, "C": 0.0, "volume": 2.0}
SCHEDULE = pd.DataFrame(
    [
        {"time": 0, "until": 4, "volume": 1.0, "B": 2.0},
        {"time": 3, "volume": -0.5},
        {"time": 3, "volume": 0.5, "A": 1.0, "C": 0.2},
        {"time": 2, "until": 8.2, "A": 0.6},
        {"time": 6, "until": 9, "volume": -1.0},
        {"time": 7.1, "C": 0.3},
    ]
)


def by_scipy(k, x0):
    """In amounts, with the volume as a state."""

    def slope(t, y, middle):
        *x, volume = *(y[:3] / y[3]), y[3]
        feed, drain, solid = (middle < 4) / 4, (6 < middle < 9) / 3, (2 < middle < 8.2) * 0.6 / 6.2
        made = (k[0] * x[0] * x[1] - k[1] * x[2]) * volume * np.array([-1, -1, 1])
        return [*(made + [solid * volume, 2 * feed, 0] - drain * np.array(x)), feed - drain]

    y, found, edges = np.append(2 * np.array(x0), 2.0), [x0], [0, 2, 3, 4, 6, 7.1, 8.2, 9, 10]
    for begin, end in zip(edges, edges[1:]):
        if begin == 3:
            y = y * (1 - 0.5 / y[3]) + 0.5 * np.array([1, 0, 0.2, 1])
        y[2] += 0.3 * y[3] * (begin == 7.1)
        path = solve_ivp(
            slope, (begin, end), y, args=((begin + end) / 2,), rtol=1e-12, atol=1e-14, dense_output=True
        )
        found += [path.sol(t)[:3] / path.sol(t)[3] for t in TIMES if begin < t <= end]
        y = path.y[:, -1]
    return np.array(found)


@pytest.mark.parametrize("method", METHODS)
def test_doses_feeds_and_withdrawals_with_their_sensitivities_match_scipy(method):
    point = np.array([0.8, 0.3, 1.0, 0.1, 0.0])
    found = simulate(
        "A + B <-> C; 0.8, 0.3",
        START,
        TIMES,
        1e-10,
        None,
        True,
        additions=SCHEDULE,
        initial_sensitivities=True,
        method=method,
    )
    np.testing.assert_allclose(found.values, by_scipy(point[:2], point[2:]), atol=1e-7)
    slopes = np.concatenate([found.sensitivities, found.initial_sensitivities], axis=2)
    for i, step in enumerate(1e-4 * np.eye(5)):
        above, below = (by_scipy(each[:2], each[2:]) for each in (point + step, point - step))
        np.testing.assert_allclose(slopes[:, :, i], (above - below) / 2e-4, atol=1e-5)


def test_a_stirred_tank_follows_its_exact_solution():
    rows = [{"time": 0, "until": 10, "volume": 20, "A": 1}, {"time": 0, "until": 10, "volume": -20}]
    found = simulate("A -> B; 0.5", "volume=4,*=0", TIMES, additions=rows).values
    np.testing.assert_allclose(found[:, 0], 0.5 * (1 - np.exp(-TIMES)), atol=1e-8)
    np.testing.assert_allclose(found.sum(axis=1), 1 - np.exp(-TIMES / 2), atol=1e-8)


def test_a_sample_comes_before_the_dose_of_its_moment():
    rows = {"time": [0, 0.1 + 0.2], "A": [1, 1]}
    found = simulate("A -> B; 0", "*=0", [0, 0.1, 0.3, 0.31], additions=rows).values
    assert found[:, 0].tolist() == [0, 1, 1, 2]


def test_a_dosed_reactant_restarts_a_zero_order_reaction():
    found = simulate("A -> B; 0.5; order A=0", "*=0", [1, 2, 5], additions={"time": 1, "A": 1}).values
    np.testing.assert_allclose(found, [[0, 0], [0.5, 0.5], [0, 1]], atol=1e-6)


def test_what_additions_alone_do_is_known_without_the_solver():
    rows = SCHEDULE.drop(index=3)
    kept, gained = read_additions(rows, {"": (2.0, "")})[""].passive(["A", "B", "C"], TIMES)
    found = simulate("A + B -> C; 0", START, TIMES, additions=rows).values
    np.testing.assert_allclose(kept[:, None] * found[:-1] + gained, found[1:], atol=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        "Time (h);Until (h);Volume (mL);[A] (M);Notes\n0,5;1,5;2,5;0,002;slowly\n;;;;\n",
        "experiment\tt (s)\tuntil\tvol （µ L）\tA (mM)\nr\t1800\t5400\t2500\t2\n",
        "Feed log\n\ntime,until,Volume,A\n30 min,1.5 h,2.5,2\n",
    ],
)
def test_a_table_as_people_type_it(tmp_path, text):
    (path := tmp_path / "doses.csv").write_text(text)
    found = read_additions(path, {"r": (10.0, "ml")}, "min", "mM")["r"]
    assert found.species == ("A",)
    np.testing.assert_allclose(
        [*found.time, *found.until, *found.volume / found.start_volume, *found.amounts[0]], [30, 90, 0.25, 2]
    )


@pytest.mark.parametrize(
    ("rows", "initial", "message"),
    [
        ({"time": 1, "volume": 1, "A": 1}, "*=0", "give the starting one"),
        ({"time": 1, "volume": -2}, START, "empties the vessel"),
        ({"time": 1, "until": 3, "volume": -2}, START, "empties the vessel"),
        ({"time": 1, "volume": -1, "A": 1}, START, "needs a positive volume"),
        ({"time": 2, "until": 1, "A": 1}, START, "cannot end before"),
        ({"time": 1, "A": -1}, START, "cannot be negative"),
        ({"time": 1, "a": 1}, START, "'a' is not a species. Did you mean 'A'"),
        ({"time": -1, "A": 1}, START, "comes before the initial values"),
        ({"A": 1}, START, "needs a 'time' column"),
        ({"time": [1, np.nan], "A": [1, 1]}, START, "has no time"),
        ({"time": 1, "volume": "n/a", "A": 1}, START, "'n/a' is no number"),
        ({"time": 1, "A": "some"}, START, "some"),
        ({"time": 1, "temperature": 300}, START, "must name one species"),
        ({"time": [1, 2], "experiment": ["a", "b"], "A": [1, 1]}, START, "one experiment"),
        ({"time": np.arange(10_001), "A": 1}, START, "limit is 10,000 rows"),
    ],
)
def test_bad_additions_are_refused_with_the_cause(rows, initial, message):
    with pytest.raises(InputError, match=message):
        simulate("A + B -> C; 1", initial, TIMES, additions=rows)
