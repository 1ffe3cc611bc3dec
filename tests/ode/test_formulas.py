import numpy as np
import pytest
from scipy.integrate import solve_ivp

from crninfer import simulate
from crninfer.network.expressions import COMPARISONS, Apply, apply, nodes, parse
from crninfer.network.tape import OPERATIONS
from crninfer.ode.formulas import Formulas

METHODS = ["explicit", "stiff"]
NAMES = ["x", "y", "z"]
STEP = 1e-30  # of the complex step, whose derivative is exact to rounding


def ramp(a, b):
    share = a / b
    return 1 if share.real >= 1 else share * (2 - share) if share.real > 0 else 2 * share


REFERENCE = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "min": lambda a, b: min(a, b, key=np.real),
    "max": lambda a, b: max(a, b, key=np.real),
    "ramp": ramp,
    "neg": np.negative,
    "abs": lambda a: a * np.sign(a.real),
    "exp": np.exp,
    "ln": np.log,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
    ">": lambda a, b: a.real > b.real,
    ">=": lambda a, b: a.real >= b.real,
    "<": lambda a, b: a.real < b.real,
    "<=": lambda a, b: a.real <= b.real,
    "where": lambda a, b: b if a.real else 0,
    "unless": lambda a, b: 0 if a.real else b,
    "if": lambda a, b, c: b if a.real else c,
}
COMPARED = ("min", "max", *COMPARISONS)
ARGUMENTS = dict.fromkeys([*"+-*/^", "ramp", "where", "unless", *COMPARED], 2) | {"if": 3}


def evaluate(node, at):
    if isinstance(node, Apply):
        return np.complex128(REFERENCE[node.op](*(evaluate(arg, at) for arg in node.args)))
    return np.complex128(at.get(node, node))


def random_tree(rng, at, depth):
    """Each part is of moderate size at the point, and within the domain of what takes it."""
    if depth == 0 or rng.random() < 0.1:
        return [*NAMES, 2.0, float(rng.uniform(-2, 3))][rng.integers(5)]
    while True:
        op = [*REFERENCE][rng.integers(len(REFERENCE))]
        args = [random_tree(rng, at, depth - 1) for _ in range(ARGUMENTS.get(op, 1))]
        if op in ("if", "where", "unless"):  # a condition is often false, which no other part may be
            args[0] = apply(COMPARISONS[rng.integers(4)], args[0], 0.777)
        first, last = (evaluate(arg, at).real for arg in (args[0], args[-1]))
        if (op in ("^", "ln", "log10", "sqrt") and first < 0) or (op in ("ramp", "/") and last <= 0):
            continue
        if op in COMPARED and np.isclose(first, last):
            continue
        with np.errstate(all="ignore"):
            if 1e-2 < abs(evaluate(apply(op, *args), at)) < 1e2:
                return apply(op, *args)


@pytest.mark.parametrize("seed", range(5))
def test_values_and_slopes_match_the_complex_step(seed):
    rng = np.random.default_rng(seed)
    at = dict(zip(NAMES, rng.uniform(0.2, 3, 3)))
    trees = [random_tree(rng, at, 4) for _ in range(100)]
    assert {node.op for tree in trees for node in nodes(tree) if isinstance(node, Apply)} >= set(OPERATIONS)
    formulas = Formulas(trees)
    np.testing.assert_allclose(
        formulas.values(at)[0], [evaluate(tree, at).real for tree in trees], rtol=1e-10
    )
    slopes = [[evaluate(tree, at | {n: at[n] + STEP * 1j}).imag / STEP for n in NAMES] for tree in trees]
    np.testing.assert_allclose(formulas.slopes(at, NAMES), slopes, rtol=1e-8, atol=1e-10)


def test_the_branch_that_is_not_taken_may_be_undefined():
    formulas = Formulas(
        [parse("if(x > 0, x * ln(x) + 1 / x, 3 * x)"), parse("(x >= 0) + 2 * (x < 0) + 4 * (x <= 0)")]
    )
    for x, values in [(0.0, [0, 5]), (-1.0, [-3, 6])]:
        assert formulas.values({"x": x})[0].tolist() == values
        assert formulas.slopes({"x": x}, ["x"])[:, 0].tolist() == [3, 0]


def test_whole_powers_of_zero_and_of_negative_numbers():
    formulas = Formulas([apply("^", "x", n) for n in (0.0, 1.0, 2.0, 3.0)])
    for x, values, slopes in [(0.0, [1, 0, 0, 0], [0, 1, 0, 0]), (-2.0, [1, -2, 4, -8], [0, 1, -4, 12])]:
        np.testing.assert_allclose(formulas.values({"x": x})[0], values)
        np.testing.assert_allclose(formulas.slopes({"x": x}, ["x"])[:, 0], slopes)


LAWS = [
    "A -> B; rate = V * A / (Km * (1 + C / Ki) + A)",
    "B -> C; rate = k * (B - C / 4) * exp(-time / 2)",
    "C -> 0; 0.3; order C=n A=-0.5",
    "0 -> A; rate = feed * time^2 / (1 + time^2)",
    "B -> A; 0.2; Ea=40",
    "V = 0.8; Km = 0.4; Ki = 2; k = 0.9; n = 1.5; feed = 0.25",
    "reference temperature = 300 K",
]


def by_scipy(leading, x0, times, start):
    def slope(t, x):
        a, b, c = x
        warmth = np.exp(40 / 8.314462618e-3 * (1 / 300 - 1 / 310))
        shapes = [
            a / (0.4 * (1 + c / 2) + a),
            (b - c / 4) * np.exp(-t / 2),
            c**1.5 / a**0.5,
            t**2 / (1 + t**2),
            b * warmth,
        ]
        v = leading * shapes
        return [v[3] + v[4] - v[0], v[0] - v[1] - v[4], v[1] - v[2]]

    return solve_ivp(slope, (start, times[-1]), x0 + 0j, "DOP853", times, rtol=1e-12, atol=1e-14).y.T


@pytest.mark.parametrize("start", [0.0, 0.4])
@pytest.mark.parametrize("method", METHODS)
def test_formula_laws_and_their_sensitivities_match_scipy(method, start):
    k, x0, times = np.array([0.8, 0.9, 0.3, 0.25, 0.2]), np.array([1.5, 0.2, 0.6]), np.linspace(0.5, 4, 6)
    initial = dict(zip("ABC", x0), temperature=310)
    found = simulate(
        LAWS, initial, times, 1e-10, None, True, initial_sensitivities=True, method=method, start_time=start
    )
    np.testing.assert_allclose(found.values, by_scipy(k, x0, times, start).real, rtol=1e-7)
    by_k = [by_scipy(k + step, x0, times, start).imag / STEP for step in STEP * 1j * np.eye(5)]
    by_x0 = [by_scipy(k, x0 + step, times, start).imag / STEP for step in STEP * 1j * np.eye(3)]
    np.testing.assert_allclose(found.sensitivities, np.dstack(by_k), atol=1e-6)
    np.testing.assert_allclose(found.initial_sensitivities, np.dstack(by_x0), atol=1e-6)


@pytest.mark.parametrize("method", ["stiff", "auto"])  # the stop is itself stiff
@pytest.mark.parametrize(
    ("law", "order"),
    [
        ("0.2; order A=0", 0),
        ("rate = 0.2", 0),
        ("0.2; order A=-1", -1),
        ("0.2; order A=-3", -3),
        ("rate = 0.2 / sqrt(A)", -0.5),
    ],
)
def test_zero_and_negative_orders_stop_at_zero(law, order, method):
    t = np.array([1, 2, 6, 8.0])
    found = simulate([f"A -> B; {law}"], "A=1,B=0", t, method=method).values
    exact = np.maximum(1 - 0.2 * (1 - order) * t, 0) ** (1 / (1 - order))
    np.testing.assert_allclose(found, np.column_stack([exact, 1 - exact]), atol=1e-6)
    assert found.min() > -1e-9


@pytest.mark.parametrize("method", METHODS)
def test_saturating_leaves_a_catalyst_unsaturated(method):
    t = np.linspace(0, 1, 5)
    s = simulate(["S + E -> P + E; 0.5; saturating Km=0.3"], "S=2,E=4,P=0", t, method=method).values[:, 0]
    np.testing.assert_allclose(0.3 * np.log(2 / s) + 2 - s, 0.5 * 4 * t, atol=1e-6)
