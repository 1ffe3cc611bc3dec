"""Constants and their intervals, where a plain fit is tight and wrong."""

import numpy as np
import pandas as pd
import pytest

from crninfer import fit

T, ENZYME = np.linspace(0, 10, 21), ["E + S <-> ES", "ES -> E + P"]
LOADS = [{"S": s, "E": 0.05, "ES": 0, "P": 0} for s in (15, 50, 150)]


def holds(found, value):
    return (found.low or 0) <= value <= (found.high or np.inf)


def named(result):
    return {each.name: each for each in (*result.best.parameters, *result.best.derived)}


@pytest.fixture(scope="module")
def enzyme(measure):
    truth = ["E + S <-> ES; 8, 390", "ES -> E + P; 10"]
    return measure(truth, LOADS, np.linspace(0, 600, 21), sd=0.3, columns=["P"], seed=1)


def test_no_cap_on_a_constant_moves_another(enzyme):
    result = fit(enzyme[0], ["E + S -> ES; 8 fixed", "ES -> E + S", "ES -> E + P"], enzyme[1])
    _, release, turnover = result.best.estimates
    assert holds(release, 390) and holds(turnover, 10) and turnover.high < 10.5


def test_fast_binding_has_no_upper_limit_and_km_is_given(enzyme):
    best = fit(enzyme[0], ENZYME, enzyme[1]).best
    assert best.estimates[0].high is None and best.estimates[0].low < 8
    (km,) = best.derived
    assert km.name == "(k2 + k3) / k1" and 45 < km.low < 50 < km.high < 55


def test_separate_valleys_are_separate_groups(measure):
    truth = ["E + S <-> ES; 8, 390", "ES -> E + P; 10", "E + I <-> EI; 5, 100"]
    loads = [load | {"I": i, "EI": 0} for load in LOADS for i in (0, 40)]
    data, initial = measure(truth, loads, np.linspace(0, 600, 21), sd=0.3, columns=["P"], seed=1)
    assert fit(data, [*ENZYME, "E + I <-> EI"], initial).best.inseparable == ((0, 1), (3, 4))


def test_branches_too_fast_to_see_have_lower_limits_and_a_ratio(measure):
    truth = ["A -> M; 0.4", "M -> B; 700", "M -> C; 300"]
    data, _ = measure(truth, [{"A": 1, "M": 0, "B": 0, "C": 0}], T, sd=0.005, columns="ABC")
    best = fit(data, ["A -> M", "M -> B", "M -> C"], "A=1,*=0").best
    assert all(each.low > 1 and each.high is None for each in best.estimates[1:])
    assert best.derived[0].name == "k2 / k3" and best.derived[0].value == pytest.approx(7 / 3, rel=0.03)


def test_a_second_optimum_is_named(measure):
    data, _ = measure(["A -> B; 0.6", "B -> C; 0.15"], [{"A": 1, "B": 0, "C": 0}], T, sd=0.002, columns="C")
    result = fit(data, ["A -> B", "B -> C"], "A=1,*=0")
    np.testing.assert_allclose(sorted(o.k for o in result.best.optima), [(0.15, 0.6), (0.6, 0.15)], rtol=0.05)
    assert {each.status for each in result.best.estimates} == {"ambiguous"}
    assert [finding.kind for finding in result.findings] == ["ambiguous"]


def test_a_name_is_one_parameter(measure):
    data, _ = measure(["A -> B; 0.3", "B -> C; 0.3"], [{"A": 1, "B": 0, "C": 0}], T)
    best = fit(data, ["A -> B; k", "B -> C; k"], "A=1,*=0").best
    (k,) = best.parameters
    assert holds(k, 0.3) and [each.reaction.k for each in best.estimates] == [k.value] * 2


def test_a_formation_fraction(measure):
    data, _ = measure(["A -> B; 0.09", "A -> 0; 0.21"], [{"A": 1, "B": 0}], T, sd=0.003)
    found = named(fit(data, ["A -> B; f * k", "A -> 0; (1 - f) * k", "f in 0..1", "DT50 := ln(2) / k"]))
    assert [found[name].value for name in ("f", "k", "DT50")] == pytest.approx([0.3, 0.3, 2.31], rel=0.02)


def test_a_zero_order_stops_when_its_reactant_is_gone():
    left = np.maximum(1 - 0.2 * T, 0)
    errors = np.random.default_rng(0).normal(0, 0.01, (2, len(T)))
    result = fit(
        pd.DataFrame({"time": T, "A": left + errors[0], "B": 1 - left + errors[1]}), ["A -> B; order A=0"]
    )
    assert result.adequate and result.best.estimates[0].reaction.k == pytest.approx(0.2, rel=0.02)
    assert result.predict(T).A.min() > -1e-6


@pytest.mark.parametrize(("amount", "span"), [(1, 1), (1e-6, 1e5), (1e6, 1e-3)])
def test_km_and_an_order_need_no_guess_in_any_units(amount, span):
    left = np.linspace(1, 0.05, 20)
    data = pd.DataFrame({"time": span * (5 * (1 - left) - 2 * np.log(left)) / 0.2, "S": 5 * amount * left})
    found = named(fit(data, ["S -> 0; rate = Vmax * S / (Km + S)"]))
    assert [found["Vmax"].value * span, found["Km"].value] == pytest.approx(
        [0.2 * amount, 2 * amount], rel=1e-3
    )
    data = pd.DataFrame({"time": span * T, "A": amount * (1 + 0.15 * T) ** -2})
    found = named(fit(data, ["A -> 0; k; order A=?"]))
    assert found["order_A"].value == pytest.approx(1.5, rel=1e-4)
    assert found["k"].value * span * np.sqrt(amount) == pytest.approx(0.3, rel=1e-3)


def test_a_ratio_of_products_gives_both_constants(measure):
    truth, start = ["A + B -> C; 0.3", "C + B -> D; 0.1"], {"A": 1, "B": 2, "C": 0, "D": 0}
    data = measure(truth, [start], np.linspace(0, 30, 31), sd=0)[0][1:]
    ratio = data.C / (data.C + 2 * data.D) + np.random.default_rng(0).normal(0, 1e-4, 30)
    seen = pd.DataFrame({"time": data.time, "y": ratio})
    result = fit(seen, ["A + B -> C", "C + B -> D"], start, observe="y = C / (C + 2*D)")
    assert [each.reaction.k for each in result.best.estimates] == pytest.approx([0.3, 0.1], rel=0.02)


CRAUSTE = {
    "mu_N": "N -> 0",
    "delta_NE": "N + P -> E + P",
    "rho_E": "E + P -> 2 E + P",
    "mu_EE": "2 E -> E",
    "delta_EL": "E -> L",
    "mu_LL": "2 L -> L",
    "mu_LE": "E + L -> E",
    "delta_LM": "L -> M",
    "rho_P": "2 P -> 3 P",
    "mu_PE": "E + P -> E",
    "mu_PL": "L + P -> L",
    "mu_P": "P -> 0",
}


def test_the_intervals_hold_a_published_optimum_that_is_close_to_blowing_up(shared):
    folder = shared / "data" / "petab" / "problems" / "Crauste"
    values, parameters = (pd.read_csv(next(folder.glob(f"{n}*")), sep="\t") for n in ("measurement", "param"))
    published = parameters.set_index("parameterId").nominalValue
    wide = values.assign(species=values.observableId.str[len("observable_")]).pivot(
        index="time", columns="species"
    )
    data = wide.measurement.join(wide.noiseParameters.add_suffix(" sd")).reset_index()
    reactions = [f"{equation}; {published[name]}" for name, equation in CRAUSTE.items()]
    result = fit(data, reactions, "N=8090,P=1,*=0", starts=1)
    assert result.best.log_likelihood > -190.97
    assert [name for name, k in zip(CRAUSTE, result.best.estimates) if not holds(k, published[name])] == []


def test_many_runs_that_start_without_the_product_leave_the_constant_unbiased(measure):
    starts = [{"A": a, "B": 0.0} for a in np.linspace(0.5, 1.5, 300)]
    data, _ = measure(["A -> B; 0.3"], starts, np.linspace(0, 8, 7), sd=0.03)
    (estimate,) = fit(data, ["A -> B"], starts=2, workers=1).best.estimates
    assert estimate.low < 0.3 < estimate.high
