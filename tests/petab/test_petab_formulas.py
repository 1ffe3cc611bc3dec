import numpy as np
import pytest

from crninfer.network.folding import number_of
from crninfer.petab.formulas import read_formula

VALUES = {"a": 0.7, "b_2": 1.9, "e1": 0.3}
ATOMS = [*VALUES, "2", "0.5", "1.5e-1", "3E0"]
FORMS = ["{} + {}", "{}-{}", "{} * {}", "{}/{}", "{}^{}", "-{}", "+{}", "({})", "exp({})", "log({})"]
FORMS += ["log({}, 3)", "log2({})", "log10({})", "sqrt({})", "abs({})", "pow({}, {})", "min({}, {})"]
FORMS += ["max({}, {})", "tanh({})", "sign({})", "piecewise({}, {} <= {}, {})"]
FORMS += ["piecewise(1, {} > {} || {} < 1 && !({} >= 1), 2, a != e1, 3)"]


def value_of(text):
    return number_of(read_formula(text, str), VALUES)


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice(ATOMS)
    form = rng.choice(FORMS[: 8 if rng.random() < 0.5 else None])
    return form.format(*(random_formula(rng, rng.integers(depth)) for _ in range(form.count("{}"))))


def test_random_formulas_mean_what_the_petab_library_says():
    library, rng, compared = pytest.importorskip("petab.v1.math"), np.random.default_rng(0), 0
    for text in (random_formula(rng, 3) for _ in range(120)):
        try:
            ours = value_of(text)
        except ValueError as error:
            assert "no finite value" in str(error)
            continue
        theirs, compared = library.sympify_petab(text), compared + 1
        assert ours == pytest.approx(float(theirs.subs({x: VALUES[x.name] for x in theirs.free_symbols})))
    assert compared > 100


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^2", -4),
        ("2^3**2", 512),
        ("2^-1*4", 2),
        ("8/4/2", 1),
        ("true || true && false", 0),
        ("!0 + 1", 2),
        ("3 * (a < 1) + (a == 0.7)", 4),
        ("piecewise(1/0, false, a)", 0.7),
        (" - ".join(["a"] * 1000), -998 * 0.7),
    ],
    ids=lambda each: str(each)[:30],
)
def test_precedence_and_truth(text, value):
    assert value_of(text) == pytest.approx(value)


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9^9",
        "a / (1 + pow(9, 9^9^9))",
        "exp(exp(exp(exp(9))))",
        "sin(1e999999999)",
        "piecewise(a, a < 1e200 * 1e200, 0)",
        "a * inf",
        "a / (1 - 1)",
        "a + log(0)",
    ],
)
def test_a_constant_part_must_be_finite(text):
    with pytest.raises(ValueError, match="has no finite value"):
        read_formula(text, str)


def test_so_must_one_that_the_model_fills_in():
    with pytest.raises(ValueError, match="has no finite value"):
        read_formula("q^q^q^q", lambda _: 9.0)


@pytest.mark.parametrize("text", ["", "a b", "2a", "(a", "a)", "a & b", "a = 1", "min(a,)", "a.b", "a ^"])
def test_bad_syntax_is_refused(text):
    with pytest.raises(ValueError, match="cannot read"):
        read_formula(text, str)
