"""Arrhenius and Eyring, against their closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.constants import Boltzmann, Planck, R, zero_Celsius
from scipy.integrate import quad

from crninfer import InputError, fit

T, CELSIUS = np.linspace(0, 10, 11), (20, 30, 40)


def arrhenius(celsius):
    return 0.2 * np.exp(-60e3 / R * (1 / (celsius + zero_Celsius) - 1 / (30 + zero_Celsius)))


def runs(curve=lambda x: np.exp(-x), time="time", column="A"):
    tables = ({"run": f"r{c}", "T (°C)": c, time: T, column: curve(arrhenius(c) * T)} for c in CELSIUS)
    return pd.concat(map(pd.DataFrame, tables), ignore_index=True)


@pytest.mark.parametrize(("reference", "celsius"), [(None, 30), (25, 25), (0, 0)])
def test_k_is_given_at_the_reference_temperature(reference, celsius):
    (found,) = fit(runs(), ["A -> 0"], reference_temperature=reference).best.estimates
    assert (found.reaction.k, found.activation.value) == pytest.approx((arrhenius(celsius), 60), rel=1e-4)


def test_a_reference_in_another_unit_is_refused():
    with pytest.raises(InputError, match="must be in °C"):
        fit(runs(), ["A -> 0"], reference_temperature=298)


@pytest.mark.parametrize(
    ("reaction", "curve", "to_standard"),
    [("A -> 0", lambda x: np.exp(-x), 1 / 60), ("2 A -> 0", lambda x: 1 / (1 + 2 * x), 1000 / 60)],
)
def test_eyring_values_are_in_moles_litres_and_seconds(reaction, curve, to_standard):
    (found,) = fit(runs(curve, "time (min)", "A (mM)"), [reaction]).best.estimates
    kelvin = np.array([29.9, 30.1]) + zero_Celsius
    scaled = arrhenius(kelvin - zero_Celsius) * to_standard * Planck / (Boltzmann * kelvin)
    slope, intercept = np.polyfit(1 / kelvin, np.log(scaled), 1)
    assert (found.enthalpy.value, found.entropy.value) == pytest.approx(
        (-slope * R / 1000, intercept * R), rel=1e-4
    )
    assert found.entropy.low < found.entropy.value < found.entropy.high


def test_there_is_no_entropy_without_a_unit_of_time():
    assert fit(runs(), ["A -> 0"]).best.estimates[0].entropy is None


def test_one_run_on_a_ramp_gives_the_energy():
    left = [np.exp(-quad(lambda t: arrhenius(15 + 3 * t), 0, end)[0]) for end in T]
    (found,) = fit(pd.DataFrame({"time": T, "T (°C)": 15 + 3 * T, "A": left}), ["A -> 0"]).best.estimates
    assert (found.reaction.k, found.activation.value) == pytest.approx((0.2, 60), rel=1e-4)


def test_a_constant_by_temperature_has_no_energy():
    best = fit(runs(), ["A -> 0; k", "k by temperature"]).best
    assert best.estimates[0].activation is None
    assert [each.value for each in best.parameters] == pytest.approx([*map(arrhenius, CELSIUS)], rel=1e-4)


def test_temperatures_among_the_initial_values_are_not_passed_over():
    initial = pd.DataFrame({"run": [f"r{c}" for c in CELSIUS], "A": 1, "T (°C)": CELSIUS})
    assert fit(runs(), ["A -> 0"], initial).adequate
    with pytest.raises(InputError, match="differ in 'T'.*column of the data"):
        fit(runs().drop(columns="T (°C)"), ["A -> 0"], initial)
