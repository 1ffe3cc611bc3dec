"""How fitted numbers and their intervals are shown."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import crninfer
from crninfer.problem.flaws import GAIN, OFFSET, as_measured
from crninfer.reporting.plots.arrhenius import arrhenius_panels
from crninfer.reporting.wording import number
from crninfer.results import serial
from crninfer.results.record import Quantity

from .shown import printed, with_best, words


def test_flags_zero_constants_and_open_intervals(make, capsys):
    result = make(["A -> B; 1 fixed", "B -> C; 0", "B -> 0; 1", "C -> 0; 1"])
    changes = [
        (1, 1, "fixed"),
        (None, 0.2, "unbounded"),
        (0.3, None, "inseparable"),
        (None, None, "inseparable"),
    ]
    pairs = zip(result.best.estimates, changes)
    estimates = tuple(replace(e, low=low, high=high, status=status) for e, (low, high, status) in pairs)
    result = with_best(result, estimates=estimates, inseparable=((2, 3),))
    for text in (words(result), printed(result, capsys)):
        assert "– fixed" in text and "< 0.2 min⁻¹ no lower limit unbounded" in text
        assert (
            "> 0.3 min⁻¹ no upper limit inseparable from 4" in text
            and "not determined no limits inseparable from 3" in text
        )
        assert "probability" not in text.lower()


def test_epidemic_quantities(make, capsys):
    result = make(extras={"beta": 1.67, "beta_low": 1.5, "beta_high": None, "R0": 3.76})
    for text in (words(result), printed(result, capsys)):
        assert "beta: > 1.5 min⁻¹" in text and "no upper limit" in text and "R0: 3.76" in text


def test_named_parameters_are_shown_once(fitted, capsys):
    result = fitted("formula").result
    for text in (words(result), printed(result, capsys)):
        assert re.search(r"Vmax·\[S\]/\(Km \+ \[S\]\) Vmax = 0\.\d+ .* Km 1\.\d+ .* efficiency 0\.3", text)
        assert "Vmax" not in text.split("Parameters")[1].split("Network")[0]
    assert "P = e·P + background" in words(result)


def test_fitted_orders_are_shown_as_numbers_and_conditions_by_run(fitted, capsys):
    result = fitted("orders").result
    for text in (words(result), printed(result, capsys)):
        assert re.search(r"k·\[A\][ ^]1\.[45]\d? ?·\[cat\]", text)
    assert "Conditions Run cat r0 0.1 r1 0.2 r2 0.4" in words(result)


def test_a_parameter_that_varies_has_a_row_for_each_group(fitted, capsys):
    result = fitted("grouped").result
    for text in (words(result), printed(result, capsys)):
        assert (
            "k1 varies" in text
            and re.search(r"k1 loam 0\.(19|2)", text)
            and re.search(r"k1 sand 0\.(59|6)", text)
        )


def test_each_optimum_is_listed(fitted):
    text = words(fitted("ambiguous").result)
    assert "do not settle every constant" in text and "Optimum 1 Optimum 2" in text


def test_activation_and_the_arrhenius_plot(fitted, capsys):
    result = fitted("arrhenius").result
    for text in (words(result), printed(result, capsys)):
        assert re.search(r"Activation, at 30 °C .*Ea ΔH‡ ΔS‡ .* kJ/mol .* kJ/mol .* J/\(mol K\)", text)
        assert "Ea_1" not in text
    ((line,),), estimate = (panel.series for panel in arrhenius_panels(result)), result.best.estimates[0]
    assert -8.314462618 * np.polyfit(*line.curve, 1)[0] == pytest.approx(estimate.activation.value)
    limits = [np.exp(np.interp(1000 / 303.15, line.curve[0], side)) for side in line.band]
    assert np.ptp(limits) == pytest.approx(estimate.high - estimate.low, rel=0.2)


def test_a_signal_is_shown_without_its_errors_of_calibration(make):
    signals = tuple(
        as_measured(name, name, {GAIN + "A": 0, OFFSET + "A": 0, OFFSET + "B": 0}) for name in "ABC"
    )
    values = {name: np.zeros(1) for name in (GAIN + "A", OFFSET + "A", OFFSET + "B")}
    assert "What the columns measure" not in words(
        with_best(make(), signals=signals, values=values, spread=None)
    )


def test_a_combination_with_an_open_side_leads_with_its_limit(make):
    derived = (Quantity("k1 / k2", 8.4e8, 26.0, None, "mM", "unbounded"),)
    text = words(with_best(make(), derived=derived))
    assert "k1 / k2 > 26 mM no upper limit" in text and "8.4e8" not in text


def test_an_epidemic_shows_each_rate_once(capsys):
    ever = crninfer.simulate(
        ["S + I -> 2 I; 0.0009", "I -> R; 0.3"], "S=995,I=5,R=0", np.arange(25.0)
    ).to_frame()
    counts = ever[["time"]].assign(new=-ever.S.diff().round())[1:]
    result = crninfer.sir(counts, 1000, workers=1)
    for text in (words(result), printed(result, capsys)):
        assert text.count("R0") == text.count("beta") == 1 and "Parameters" not in text
    assert "new = the rise in I + R over the last 1" in words(result)
    assert (
        crninfer.Result(**vars(serial.from_dict(result.to_dict())))
        .predict(measured=True)
        .equals(result.predict(measured=True))
    )


def test_a_fitted_initial_value_has_the_interval_of_a_standard_fit():
    times = np.linspace(0, 6, 40)
    values = 2 * np.exp(-0.5 * times) + np.random.default_rng(0).normal(0, 0.02, len(times))
    data = pd.DataFrame({"time": times, "A": values})
    text = words(crninfer.fit(data, ["A -> B"], initial="A=?,B=0", correlation="none", workers=1))
    shown = re.search(r"Initial values A B (\S+) \((\S+) to (\S+)\) 0 \(given\)", text).groups()
    (start, _), covariance = curve_fit(lambda t, a, k: a * np.exp(-k * t), times, values)
    expected = start + np.array([0, -1.96, 1.96]) * covariance[0, 0] ** 0.5
    assert [*map(float, shown)] == pytest.approx(expected, abs=0.002)
    assert re.search(r"k·\[A\] 0\.\d+ time⁻¹", text)


def test_an_initial_value_that_trades_with_a_parameter_has_no_interval():
    times = np.linspace(0, 6, 20)
    values = 2 * np.exp(-0.5 * times) + np.random.default_rng(0).normal(0, 0.02, len(times))
    data = pd.DataFrame({"time": times, "signal": values})
    result = crninfer.fit(data, ["A -> 0"], observe="signal = e * A", initial="A=?", workers=1)
    assert re.search(r"Initial values A \S+ \(not determined\)", words(result))


def test_numbers():
    values = [0.0, 0.5, 99.96, 36420.0, 1e6, -2.5e-5, 1e-10, 1.234e20]
    assert list(map(number, values)) == ["0", "0.5", "100", "36420", "1e6", "-2.5e-5", "1e-10", "1.23e20"]
