"""Each feature of PEtab's tables gives the values that its closed form does."""

import re

import numpy as np
import pytest
from scipy.linalg import expm

from crninfer import ComputationError, fit
from crninfer.reporting.estimates import rows_of

from .problems import AFTER, MEASURED, PARTS, assert_gradient, more, observable, product

pytest.importorskip("petab")


CASES = {
    "only steady states": ({"measurements": f"{MEASURED} | y,c,inf,1.3 | y,c,inf,1.4"}, [4 / 3, 4 / 3]),
    "a course and its end": (more("measurements", "y,c,inf,1.3 | y,c,0,0.1"), product([1, 2, np.inf, 0])),
    "only the start": ({"measurements": f"{MEASURED} | y,c,0,1.3"}, [0]),
    "a steady state after a rest": (
        {
            "conditions": "conditionId,A,speed | pre,,1 | c,3,4",
            "model": PARTS["model"].replace("k * A", "speed * k * A") + " | speed = 7",
            "measurements": f"{AFTER} | y,c,inf,4,pre | y,c,0.5,3,pre | y,c,inf,3,",
        },
        [*product([np.inf, 0.5], 3.2, start=4 / 3, total=13 / 3), product(np.inf, 3.2, total=3)],
    ),
    "a steady state after a late input": (
        {
            "model": PARTS["model"].replace("k * A", "piecewise(0, time < 50, k) * A"),
            **more("measurements", "y,c,inf,1.3"),
        },
        [0, 0, 4 / 3],
    ),
    "a steady state after an event": (
        more("model", "at time > 500: A = A + 1") | {"measurements": f"{MEASURED} | y,c,inf,1.3"},
        [2],
    ),
    "a total that only rate rules conserve": (
        {
            "model": "A = 2 | B = 0 | k = 1 | r = 1 | A' = r * B - k * A | B' = k * A - r * B",
            "measurements": f"{MEASURED} | y,c,inf,1.5",
        },
        [4 / 3],
    ),
    "an estimated lag": (
        {
            "model": PARTS["model"].replace("k * A", "on * k * A") + " | on = 0 | lag = 1"
            " | on := piecewise(0, time - lag < 0, 1)",
            "conditions": "conditionId,lag | c,lag_c | d,1.5",
            **more("parameters", "lag_c,log10,0.1,9,0.3,1"),
            **more("measurements", "y,d,1,0.1 | y,d,2,0.5"),
        },
        product([0.7, 1.7, 0, 0.5]),
    ),
    "an estimated dose and time": (
        more("model", "dose = 0 | due = 0 | at time >= due: A = A + dose")
        | more("parameters", "dose,lin,0,9,3,1 | due,lin,0,9,1.2,1"),
        [product(1), product(0.8, start=product(1.2), total=5)],
    ),
    "an estimated constant that an event changes": (
        more("model", "at time >= 1.5: k = 2 * k"),
        [product(1), product(0.5, 1.6, start=product(1.5))],
    ),
    "numbers as ids": (
        {"conditions": "conditionId,A | 1,2 | 02,4", "measurements": f"{AFTER} | y,02,1,2, | y,1,0,1,02"},
        [product(1, total=4), 8 / 3],
    ),
    "blank conditions": (
        {
            "conditions": "conditionId,conditionName,A,r | c,,,NaN | d,named,4,1",
            "parameters": PARTS["parameters"].rsplit(" | ", 1)[0],
            **more("measurements", "y,d,1,1"),
        },
        [*product([1, 2], r=9), product(1, r=1, total=4)],
    ),
    "the table outranks an initial assignment": (more("model", "x0: k = 5 * r"), product([1, 2])),
    "an initial assignment follows the tables": (
        more("model", "n = 1 | q = 0 | x0: q = n * k | x0: A = 2 * q")
        | {"conditions": "conditionId,n | c,3"},
        product([1, 2], total=4.8),
    ),
    "a boundary species stays after a rest": (
        {
            "model": "[X] = 9 boundary | [B] = 0 | k = 1 | r = 1 | X -> B; k * X | B -> ; r * B",
            "conditions": "conditionId,X,B | pre,2, | c,,0",
            "measurements": f"{AFTER} | y,c,1,2,pre | y,c,1,2,",
        },
        np.array([4, 18]) * (1 - np.exp(-0.4)),
    ),
    "molecules in tiny compartments": (
        {
            "model": "out: 8e-12 | cell: 6e-14 | [X] = 0 amount only boundary | [B] = 0 in cell amount only"
            " | k = 1 | r = 1 | X -> B; k * X | B -> ; r * cell * (B / cell)",
            "conditions": "conditionId,X | c,3",
        },
        6 * (1 - np.exp([-0.4, -0.8])),
    ),
    "an estimated size": (
        {
            "model": "cell: 1 | out: 2 | [A] = 4 in out amount | [B] = 0 | [X] = 6 amount boundary | k = 1 | r = 1"
            " | A -> B; out * k * A | B -> A; cell * r * B",
            "observables": "observableId,observableFormula,noiseFormula | y,B + X,0.1",
            **more("parameters", "cell,lin,1,9,3,1"),
        },
        product([1, 2], total=4) / 3 + 2,
    ),
    "overrides for each time": (
        {
            "observables": "observableId,observableFormula,noiseFormula"
            " | y,observableParameter1_y * B + observableParameter2_y,0.1",
            "measurements": f"{MEASURED},observableParameters | y,c,1,1,s;0 | y,c,2,1,2;s | y,c,2,1,s;0 | y,d,1,1,k;1",
            "conditions": "conditionId | c | d",
            **more("parameters", "s,log,0.1,9,3,1"),
        },
        product([1, 2, 2, 1]) * [3, 2, 3, 0.8] + [0, 3, 0, 1],
    ),
    "an override that a condition sets": (
        {
            **observable("observableParameter1_y * B + temperature"),
            "measurements": f"{MEASURED},observableParameters | y,c,1,1,gain | y,d,1,1,2",
            "conditions": "conditionId,gain,temperature | c,k,1 | d,7,r",
        },
        product(1) * np.array([0.8, 2]) + [1, 0.4],
    ),
    "functions of the time and of rules": (
        more("model", "T = 0 | T := A + B")
        | {
            "observables": "observableId,observableFormula,noiseFormula"
            " | y,piecewise(log(B‚ 2)‚ time < 1.5 && T > 1‚ sqrt(B) / T) + 10^-r + max(tanh(B)‚ 0.1) + r1,0.1"
        },
        [np.log2(product(1)), product(2) ** 0.5 / 2]
        + np.tanh(b := product([1, 2]))
        + 10**-0.4
        + 0.8 * (2 - b),
    ),
    "a comparison as a factor, and a root at zero": (
        observable("(time < 1.5) * B^0.5 + sign(A)") | more("measurements", "y,c,0,1"),
        [product(1) ** 0.5 + 1, 1, 1],
    ),
    "a constant": (observable("1", "k"), [1, 1]),
    "powers as Python writes them": (
        observable("B**2 - (A - 1) / 2"),
        (b := product([1, 2])) ** 2 - (1 - b) / 2,
    ),
    "a sum of many terms": (
        {
            "observables": "observableId,observableFormula,noiseFormula | y,"
            + " + ".join(f"{i} * B * p{i}" for i in range(250))
            + ",1e4",
            **more("parameters", " | ".join(f"p{i},lin,,,1,0" for i in range(250))),
        },
        31125 * product([1, 2]),
    ),
    "several files": (
        {
            "conditions": "conditionId | c || conditionId,A | d,4",
            "measurements": f"{PARTS['measurements']} || {MEASURED} | z,d,1,2, | y,c,1,0.9,",
            "observables": f"{PARTS['observables']} || observableId,observableFormula,noiseFormula | z,s * y,1",
            "parameters": f"{PARTS['parameters']} || {PARTS['parameters']} | s,lin,0,9,3,1",
        },
        [*product([1, 2]), 3 * product(1, total=4), product(1)],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_simulations_match_the_closed_form(name, written):
    parts, expected = CASES[name]
    problem = written(**parts)
    np.testing.assert_allclose(problem.simulations().simulation, expected, rtol=1e-7, atol=1e-10)
    assert_gradient(problem)


def test_a_conserved_steady_state_on_a_log_scale(written):
    """Marks come and go at four sites, more readily beside other marks."""
    states, steps, matrix = range(16), [], np.zeros((16, 16))
    for x, y in ((x, x | site) for x in states for site in (1, 2, 4, 8) if not x & site):
        steps += [f"x{x} -> x{y}; {(1 + x) / 100} * k * x{x} - r * x{y}"]
        matrix[[x, y, x, y], [x, x, y, y]] += np.array([-1, 1, 0, 0]) * (1 + x) / 125 + [0, 0, 0.4, -0.4]
    problem = written(
        model=" | ".join([*(f"[x{x}] = {int(x == 0)}" for x in states), "k = 1 | r = 1", *steps]),
        observables="observableId,observableFormula,noiseFormula,observableTransformation"
        + "".join(f" | y{x},x{x},0.2,log" for x in states),
        measurements=MEASURED + "".join(f" | y{x},c,inf,0.01" for x in states),
    )
    np.testing.assert_allclose(problem.simulations().simulation, expm(500 * matrix)[:, 0], rtol=1e-6)
    assert_gradient(problem)


def test_a_logarithm_that_starts_from_zero_can_be_drawn(written, tmp_path):
    written(**observable("B", observableTransformation="log"))
    fit(tmp_path / "problem.yaml", starts=2, workers=1).save(tmp_path / "result")
    assert not re.search(r' d="[^"]*(nan|inf)', (tmp_path / "result/report.html").read_text())


def test_a_parameter_that_is_a_logarithm_is_reported_as_no_order(written, tmp_path):
    written(
        model=PARTS["model"].replace("k * A", "10^k * A"),
        parameters=PARTS["parameters"].split(" | ")[0] + " | k,lin,-3,3,0,1 | r,lin,,,0.4,0",
    )
    assert rows_of(fit(tmp_path / "problem.yaml", starts=2, workers=1))[0].rate_law == "10^k·[A]"


def test_a_model_that_never_rests_has_no_likelihood(written):
    with pytest.raises(ComputationError, match="does not come to rest"):
        written(**more("model", "-> B; 1"), **more("measurements", "y,c,inf,1")).log_likelihood()
