"""Named parameters: by run and by group, within bounds, and in observations and initial values."""

import numpy as np
import pandas as pd
import pytest

from crninfer import InputError, fit

T = np.linspace(0, 10, 11)


def decays(rates, sd=0.002, **columns):
    """A -> B, with a run for each rate. Each of `columns` has a value for each run."""
    left = np.exp(-np.outer(rates, T)).ravel()
    errors = np.random.default_rng(0).normal(0, sd, (2, len(left)))
    each = {"run": [f"r{i}" for i in range(len(rates))], **columns}
    steady = {name: np.repeat(values, len(T)) for name, values in each.items()}
    return pd.DataFrame(
        {**steady, "time": np.tile(T, len(rates)), "A": left + errors[0], "B": 1 - left + errors[1]}
    )


def values(quantities):
    return {each.run or each.name: each.value for each in quantities}


def test_by_run():
    best = fit(decays([0.2, 0.6]), ["A -> B; k", "k by run", "DT50 := ln(2) / k"]).best
    assert values(best.parameters) == pytest.approx({"r0": 0.2, "r1": 0.6}, rel=0.02)
    assert values(best.derived) == pytest.approx({"r0": np.log(2) / 0.2, "r1": np.log(2) / 0.6}, rel=0.02)
    assert all(each.high < 1.05 * each.low for each in best.parameters)


def test_by_group():
    data = decays([0.2, 0.6, 0.2, 0.6], soil=["clay", "sand", "clay", "sand"])
    result = fit(data, ["A -> B; k", "k by soil"])
    assert result.adequate
    assert values(result.best.parameters) == pytest.approx({"clay": 0.2, "sand": 0.6}, rel=0.02)
    with pytest.raises(InputError, match="Did you mean 'soil'"):
        fit(data, ["A -> B; k", "k by soils"])


def test_a_loading_has_an_order():
    loads = np.array([0.01, 0.02, 0.04])
    result = fit(decays(2 * np.sqrt(loads), cat=loads), ["A -> B; order A=1 cat=?"])
    assert values(result.best.parameters) == pytest.approx({"order_cat": 0.5}, rel=0.02)


def test_a_bound_holds_and_does_not_pass_for_a_limit_of_the_data():
    (k,) = fit(decays([0.5]), ["A -> B; k", "k in 0.1..0.4"], noise="shared").best.parameters
    assert k.value == pytest.approx(0.4) and k.high is None and k.low < 0.4


def test_a_parameter_may_be_negative_within_its_bounds():
    data = decays(0.3 - 0.1 * np.arange(1, 3), salt=[1.0, 2.0])
    found = values(fit(data, ["A -> B; k + slope * salt", "slope in -1..1"]).best.parameters)
    assert found == pytest.approx({"k": 0.3, "slope": -0.1}, rel=0.03)


def test_an_observation_with_a_scale_and_a_negative_offset():
    data = pd.DataFrame({"time": T, "signal": 40 * np.exp(-0.3 * T) - 3})
    best = fit(data, ["A -> 0; k"], "A=1", observe="signal = e * A + offset").best
    assert values(best.parameters) == pytest.approx({"k": 0.3, "e": 40, "offset": -3}, rel=1e-4)


def test_initial_values_that_share_a_parameter():
    data = pd.DataFrame({"time": T[1:], "B": 1 - 0.8 * np.exp(-0.3 * T[1:])})
    best = fit(data, ["A -> B; k"], "A=a0,B=1-a0").best
    assert values(best.parameters) == pytest.approx({"k": 0.3, "a0": 0.8}, rel=1e-4)
    assert best.initial[0] == pytest.approx([0.8, 0.2], rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("formula", ["ln(2) / k", "sqrt(k - 1)", "1 / (k - k)", "max(k, 5)"])
def test_a_derived_quantity_may_have_no_value_or_no_slope(formula):
    """Nothing reacts, so k is zero."""
    data = decays([-0.001])
    (found,) = fit(data, ["A -> B; rate = k * A / (Km + A)", f"x := {formula}"], starts=3).best.derived[:1]
    assert found.name == "x" and all(
        x is None or np.isfinite(x) for x in (found.value, found.low, found.high)
    )


def test_units_follow_from_the_formulas():
    data = decays([0.3]).rename(columns={"time": "time (min)", "A": "A (mM)", "B": "B (mM)"})
    lines = ["A -> B; rate = V * A / (Km + A)", "Km = 5 fixed", "slope := V / Km", "DT50 := ln(2) * Km / V"]
    best = fit(data, lines).best
    units = {each.name: each.unit for each in (*best.parameters, *best.derived)}
    assert units == {"V": "mM min^-1", "Km": "mM", "slope": "min^-1", "DT50": "min"}


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["A -> B; rate = k * a"], {}, "Did you mean 'A'"),
        (["A -> B; rate = k * A * catalist"], {}, "Did you mean 'catalyst'"),
        (["A -> B; k1", "k2 = 3"], {}, "No formula uses the parameter 'k2'"),
        (["A -> B; k1", "t := 1 / k2"], {}, "'k2', which is no parameter"),
        (["A -> B"], {"observe": "B = B + Z"}, "'Z' is not a species"),
        (["A -> B"], {"initial": "A=1,B=1-A"}, "formula of the species A"),
        (["A -> B"], {"initial": "catalyst=3"}, "the data give catalyst as 0.1"),
        (["A -> B; k * temperature"], {}, "no column of temperatures"),
        (["A -> B"], {"reference_temperature": 300}, "needs a column of temperatures"),
    ],
)
def test_slips_are_refused(lines, options, message):
    with pytest.raises(InputError, match=message):
        fit(decays([0.2, 0.4], catalyst=[0.1, 0.2]), lines, **options)
