from dataclasses import replace

import numpy as np
import pytest

import crninfer
from crninfer import InputError, read_network, simulate
from crninfer.network.conversion import in_units
from crninfer.network.expressions import parse
from crninfer.network.sbml import format_sbml


def model(lines, **initial):
    """In mM and minutes."""
    network = read_network(lines.split("|"))
    starts = {name: 1 + 0.5 * i for i, name in enumerate(network.species)} | initial
    return replace(network, unit="mM", time_unit="min", initial=tuple(starts.items()))


@pytest.mark.parametrize(
    "network",
    [
        model("2 A <-> B; 0.4 fixed, 0.1 | 0 -> A; 0.2 | A + B -> 0; 0.1; additive"),
        model("A + E -> B + E; 1; saturating Km=0.3 | B -> 0; 1; saturating Km=K | K = 2"),
        model("A -> B; k | 2 B -> C; k | k = 0.3 fixed"),
        model("A -> B; rate = A - B / 2"),
        model("A -> B; rate = k * A / (0.3 + A) * exp(-time / 2) - 0.1 * B | k = 1"),
        model("A -> B; rate = V * A^n / (K^n + A^n) | V = 1; K = 0.5; n = 2.5"),
        model("A -> B; 0.3; order A=n B=-0.5 | B -> 0; rate = k * B^(n - 1) | n = 1.7; k = 0.2"),
        model("A -> B; 10^logk | B -> 0; rate = ln(1 + B) * sqrt(B) * B^A * min(A, 0.5) / 9 | logk = -1"),
        model("A -> B; k; Ea=E | k = 1; E = 50 | reference temperature = 300 K", temperature=310.0),
        model("A -> B; k * cat | k = 1", cat=0.2),
        model("A -> B; 1 | a0 = 0.3", A="a0", B=parse("1 - a0")),
    ],
)
@pytest.mark.parametrize(("unit", "size"), [("µM", 1000), ("mM", 1), (None, 1)])
def test_the_course_is_the_same(network, unit, size):
    times = np.array([0.5, 2])
    found = simulate(in_units(network, unit, "s"), None, 60 * times).values
    np.testing.assert_allclose(found, size * simulate(network, None, times).values, rtol=1e-6)


def test_parameters_and_bounds_come_out_in_the_new_units():
    lines = "S -> P; rate = V * S / (Km + S) | P -> Q; (1 - f) * k | Q -> 0; kq * X | half := ln(2) / k"
    network = model(f"{lines} | V = 6; Km = 2 in 1..5; f = 0.5 in 0..1; k = 3; kq = 6; X = 2 fixed", X=2.0)
    found = in_units(network, "µM", "s")
    values = {"V": 100, "Km": 2000, "f": 0.5, "k": 0.05, "kq": 1e-4, "X": 2000}
    assert {p.name: p.value for p in found.parameters} == pytest.approx(values)
    assert (found.declared["Km"].low, found.declared["Km"].high) == pytest.approx((1000, 5000))
    assert (found.reactions, found.derived) == (network.reactions, network.derived)
    assert in_units(found, "µM", "s") is found


def test_a_unit_that_either_side_lacks_changes_nothing():
    stated, unstated = model("A -> B; 1"), read_network("A -> B; 1")
    assert in_units(stated, None, None) is stated
    assert in_units(unstated, "M", "h") is unstated


def test_a_multiple_of_a_unit_converts():
    assert in_units(replace(model("A -> B; 1"), time_unit="10 s"), None, "min").reactions[
        0
    ].k == pytest.approx(6)


@pytest.mark.parametrize(
    ("network", "unit", "message"),
    [
        (model("A -> B; 1"), "mg/L", "mM and the data are in mg/L, which do not convert"),
        (model("2 A + B -> C; 1; additive"), "M", "unlike powers"),
        (model("A -> B; k * light | k = 1 fixed", light=2.0), "M", "light may or may not be a concentration"),
    ],
)
def test_what_cannot_be_converted_is_refused(network, unit, message):
    with pytest.raises(InputError, match=message):
        in_units(network, unit, "s")


def test_a_fixed_constant_in_minutes_meets_data_in_seconds(measure, tmp_path):
    path = tmp_path / "model.xml"
    path.write_text(format_sbml(read_network("A -> B; 0.6 fixed"), {}, "min", "mM"))
    data, _ = measure(["A -> B; 0.01", "B -> C; 0.004"], [{"A": 1, "B": 0, "C": 0}], np.linspace(0, 600, 20))
    data = data.rename(columns={"time": "time (s)"})
    for result in (
        crninfer.fit(data.drop(columns=["B", "C"]), path, {"B": 0}),
        crninfer.infer(data, candidates=["B -> C"], keep=path),
    ):
        assert {r.equation: r.k for r in result.network.reactions}["A -> B"] == pytest.approx(0.01, rel=1e-9)
