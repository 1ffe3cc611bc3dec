import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crninfer import InputError, read_network
from crninfer.network.dimensions import AMOUNT, DURATION, dimensions_of
from crninfer.network.expressions import FUNCTIONS, MAX_DEPTH, MAX_SIZE, apply, negative, parse, write
from crninfer.network.folding import folded, number_of

leaves = (
    st.floats(-1e30, 1e30)
    | st.text(min_size=1, max_size=4)
    | st.sampled_from(["E", "I", "exp", "lambda", "e5"])
)
unary = st.sampled_from([name for name, count in FUNCTIONS.items() if count == 1])
binary = st.sampled_from([*"+-*/^", "min", "max"])
trees = st.recursive(
    leaves,
    lambda inner: (
        st.builds(apply, binary, inner, inner) | st.builds(apply, unary, inner) | inner.map(negative)
    ),
    max_leaves=12,
)


@settings(max_examples=300)
@given(trees)
def test_a_written_formula_reads_back_as_the_same_tree(tree):
    try:
        assert parse(write(tree)) == tree
    except ValueError:  # only for an overflow
        with pytest.raises(ValueError, match="has no finite value"):
            folded(tree)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2", -9),
        ("2^x^2", 512),
        ("2^-1", 0.5),
        ("12 / x / 2", 2),
        ("1 - x - 1", -3),
        ("min(5, x, 4) · [x]", 9),
    ],
)
def test_precedence(text, value):
    assert number_of(parse(text), {"x": 3.0}) == value


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "__import__(os)",
        'open("{path}", "w")',
        'eval("1")',
        "k.real",
        "(1).__class__",
        "lambda: 1",
        "(lambda x: x)(1)",
        "k if k else 1",
        "min(k for k in k)",
        "k[0]",
        "exp(k)(k)",
        "exp(*k)",
        "exp(**k)",
        "exp(x=1)",
        "k // 2",
        "(k, k)",
        "(k := 1)",
    ],
)
def test_python_is_refused(text, tmp_path):
    with pytest.raises(InputError, match="line 1"):
        read_network([f"A -> B; rate = {text.format(path=(tmp_path / 'made').as_posix())}"])
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "lines",
    [
        ["A -> B; " + " + ".join(["k"] * 20 * MAX_SIZE)],
        ["A -> B; " + " + ".join(["k"] * (MAX_DEPTH + 2))],
        ["A -> B; " + "exp(" * (MAX_DEPTH + 1) + "k" + ")" * (MAX_DEPTH + 1)],
        ["A -> B; " + "(" * 2000 + "k" + ")" * 2000],
        ["A -> B; " + "-" * 4000 + "k"],
        ["A -> B; " + "k^" * 2000 + "k"],
        ["A -> B; q99", *(f"q{i + 1} := q{i} * q{i}" for i in range(99))],
        ["A -> B; q999", *(f"q{i + 1} := exp(q{i})" for i in range(999))],
    ],
    ids=["long", "sum", "deep", "brackets", "signs", "powers", "doubling", "chain"],
)
def test_a_formula_past_the_limits_is_refused_quickly(lines):
    began = time.process_time()
    with pytest.raises(InputError, match=f"may hold {MAX_SIZE:,}|at most {MAX_DEPTH} deep"):
        read_network(lines)
    assert time.process_time() - began < 2


@pytest.mark.parametrize(
    "lines",
    [
        ["A -> B; 9^9^9^9"],
        ["A -> B; rate = A / (1 + exp(1000))"],
        ["A -> B; rate = if(time < 1, 1e200 * 1e200, k) * A"],
        ["A -> B; q^q^q^q", "q := 9"],
        ["A -> B; k", "when time > 1: A = 9^9^9^9"],
    ],
)
def test_a_constant_part_that_overflows_is_refused(lines):
    with pytest.raises(InputError, match="has no finite value"):
        read_network(lines)


def test_formulas_at_odds_give_no_unit():
    equations = [
        (parse("a"), AMOUNT),
        (parse("a * b"), AMOUNT),
        (parse("b"), AMOUNT),
        (parse("k"), -DURATION),
    ]
    a, k = dimensions_of(["a", "k"], dict.fromkeys("abk", 1.0), {}, equations)
    assert a is None and k.tolist() == [0, -1]
