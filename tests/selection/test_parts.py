import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crninfer
from crninfer import InputError
from crninfer.fitting.residuals.quadratic import make_quadratic
from crninfer.network.libraries.balance import Balance, parse_formula
from crninfer.network.libraries.candidates import Candidates
from crninfer.selection.penalised.cutoffs import ratio_cutoff
from crninfer.selection.search.moves import Rules, neighbours
from crninfer.selection.search.prior import conserves_mass


@pytest.mark.parametrize(
    ("estimates", "kept"),
    [
        ([1e-10, 2.0, 3e-10, 0.1], [1, 3]),
        ([0.0, 0.0, 0.5], [2]),
        ([0.5], [0]),
        ([1e-9], []),
        ([1.0, 1.2, 0.9], [0, 1, 2]),
        ([0.0, 0.0], []),
        ([1e-6, 1e-3, 1.0], [1, 2]),
    ],
)
def test_ratio_cutoff(estimates, kept):
    assert np.flatnonzero(ratio_cutoff(np.array(estimates))).tolist() == kept


@given(st.integers(0, 10**6))
def test_closed_form_moves_equal_least_squares(seed):
    rng, count = np.random.default_rng(seed), 9
    a = rng.normal(size=(30, count)) + rng.normal(size=(30, 1))
    y = a[:, :4] @ rng.uniform(1, 2, 4) + rng.normal(size=30)
    steps = np.arange(count + 1, dtype=np.uint32)
    q = make_quadratic(
        y @ y, a.T @ y, np.array([count]), (a.T @ a).ravel(), steps, steps[:-1], np.ones(count)
    )
    rules, rows = Rules(0, 3.0 * np.arange(count + 2), rng.random(count)), [0, 1, 2, 5]

    def solved(chosen):
        k = np.linalg.lstsq(a[:, chosen], y)[0]
        return np.sum((a[:, chosen] @ k - y) ** 2) + 3 * len(chosen) + rules.price[chosen].sum(), k

    expected = {}
    for new, size in itertools.product(set(range(count)) - set(rows), (2, 3, 4)):
        for stay in itertools.combinations(rows, size):
            value, k = solved([*stay, new])
            if (k > 0).all():
                expected[(*stay, new)] = value - solved(rows)[0]
    moves = neighbours(q, np.array(rows), rules, 100)
    found = {
        (*np.array(rows)[k[:-1] > 0].tolist(), added): change
        for change, added, k in zip(*moves)
        if np.isfinite(change) and added >= 0
    }
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["A + B <-> C", "A -> B"], True),
        (["A -> 0"], False),
        (["A -> B", "B -> 2 A"], False),
        (["5 A -> B"], True),
    ],
)
def test_conserves_mass(lines, expected):
    network = crninfer.read_network(lines)
    assert conserves_mass(network.table, np.arange(len(network))) == expected


def test_libraries():
    assert len(crninfer.library(["A", "B", "C"])) == 9 * 9
    assert len(crninfer.library(between=["A", "B", "C", "A + B", "B + C", "A + C"])) == 30
    candidates = Candidates.of(crninfer.library(["A", "B"]))
    row = [r.equation for r in candidates.network.reactions].index("2 A -> 2 B")
    assert candidates.equivalents[row] == ("2 A -> A + B",)
    with pytest.raises(InputError, match="Narrow it"):
        crninfer.library([f"X{i}" for i in range(200)])


def test_formulas_allow_only_balanced_reactions():
    assert +parse_formula("Ca(OH)2") == {"Ca": 1, "O": 2, "H": 2}
    assert parse_formula("SO4^2-")["charge"] == -2
    formulas = {"ene": "C2H4", "ane": "C2H6", "dimer": "C4H8"}

    def equations(reservoirs=(), basis="molar", given=formulas):
        library = Balance(given, list(given), reservoirs, basis).library()
        return {r.equation: r.orders for r in library.reactions}

    assert set(equations()) == {"2 ene -> dimer", "dimer -> 2 ene"}
    assert set(equations(given={"ene": 28.05, "ane": 30.07, "dimer": 56.1})) == set(equations())
    assert "ene -> ane" in equations(["H2"]) and "ene -> dimer" not in equations(["H2"])
    assert equations(basis="mass") == {"2 ene -> 2 dimer": {"ene": 2}, "dimer -> ene": {"dimer": 1}}
    with pytest.raises(InputError, match="none for ane"):
        Balance({"ene": "C2H4"}, ["ene", "ane"], [], "molar")
