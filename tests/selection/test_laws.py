import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import crninfer
from crninfer import InputError, infer

TIMES = np.array([0, 0.15, 0.3, 0.6, 1, 1.5, 2, 3, 4, 6, 8, 10])
STARTS = [[1, 1.5, 0], [0.5, 1.5, 0], [1, 2.5, 0], [1, 1.5, 0], [1, 1.5, 0], [0.6, 1.1, 0.4]]
LOADINGS = [0.02, 0.02, 0.02, 0.01, 0.04, 0.02]


def solved(field, start, setting, times=TIMES):
    rates = lambda t, x: field(np.maximum(x, 0), t, setting)  # noqa: E731
    return solve_ivp(rates, times[[0, -1]], start, t_eval=times, rtol=1e-9, atol=1e-11).y.T


def study(field, columns, starts, settings=None, name="cat", sd=0.01, seed=0):
    """Runs of any right-hand side, by SciPy. States past the columns are not measured."""
    rng, frames = np.random.default_rng(seed), []
    for i, (start, setting) in enumerate(zip(starts, settings or [None] * len(starts))):
        values = solved(field, start, setting)[:, : len(columns)]
        frame = pd.DataFrame(values + sd * rng.normal(size=values.shape), columns=columns)
        frames.append(frame.assign(time=TIMES, experiment=f"r{i}", **({name: setting} if settings else {})))
    return pd.concat(frames, ignore_index=True)


def coupling(law):
    return lambda x, t, setting: law(*x, t, setting) * np.array([-1, -1, 1])


def equations(result):
    return [estimate.reaction.equation for estimate in result.best.estimates]


def claim(result, statement):
    return next(each.probability for each in result.claims if each.statement == statement)


def test_orders_in_reactants_and_a_loading_predict_a_new_run():
    field = coupling(lambda a, b, p, t, cat: 0.4 * a**0.5 / b * (cat / 0.02) ** 2)
    result = infer(study(field, list("ABP"), STARTS, LOADINGS))
    assert equations(result) == ["A + B -> P"] and result.adequate
    assert {order.name: order.value for order in result.orders} == pytest.approx(
        {"A": 0.5, "B": -1, "cat": 2}, abs=0.1
    )
    assert result.to_dict()["conditions"] == ["cat"] and not result.best.estimates[0].mass_action
    new = result.predict(TIMES, initial={"A": 1.4, "B": 3, "P": 0, "cat": 0.03})
    np.testing.assert_allclose(new[list("ABP")], solved(field, [1.4, 3, 0], 0.03), atol=0.04)


@pytest.mark.parametrize(
    ("factor", "true", "false"),
    [
        (lambda p, t: np.exp(-0.3 * t), "The catalyst decays", "P inhibits"),
        (lambda p, t: 1 / (1 + p / 0.2), "P inhibits", "The catalyst decays"),
    ],
)
def test_decay_is_told_from_inhibition_by_a_run_that_starts_with_product(factor, true, false):
    field = coupling(lambda a, b, p, t, cat: 25 * a * b * cat * factor(p, t))
    result = infer(study(field, list("ABP"), STARTS, LOADINGS))
    assert claim(result, true) > 0.9 and claim(result, false) < 0.2


def test_saturation_is_not_imitated_by_autocatalysis_unless_asked_to_be():
    data = study(lambda x, *_: 0.6 * x[0] / (0.5 + x[0]) * np.array([-1, 1]), ["S", "P"], [[4, 0], [1, 0]])
    result = infer(data)
    assert equations(result) == ["S -> P"] and claim(result, "The rate saturates in S") > 0.9
    assert {p.name: p.value for p in result.best.parameters} == pytest.approx({"k": 0.6, "Km": 0.5}, rel=0.1)
    assert all(estimate.mass_action for estimate in infer(data, laws="mass-action").best.estimates)
    assert equations(infer(data, overall="S -> P")) == ["S -> P"]
    with pytest.raises(InputError, match="--overall"):
        infer(data, overall="S -> P", candidates=["S -> P"])


def test_mass_action_stays_the_answer_where_it_is_true():
    result = infer(study(coupling(lambda a, b, *_: 0.5 * a * b), list("ABP"), STARTS))
    assert equations(result) == ["A + B -> P"] and result.best.estimates[0].mass_action
    assert result.best.probability > 0.9


def test_an_intermediate_that_nobody_declared(tmp_path):
    def field(x, *_):
        return np.array([0.7 * x[0] * x[1], 0.5 * x[3]]) @ [[-1, -1, 0, 1], [0, 0, 1, -1]]

    data = study(field, list("ABP"), [[*start, 0] for start in STARTS])
    result = infer(data)
    assert equations(result) == ["A + B -> X1", "X1 -> P"]
    new = result.predict(TIMES, initial={"A": 1.4, "B": 3, "P": 0})
    np.testing.assert_allclose(new[[*"ABP", "X1"]], solved(field, [1.4, 3, 0, 0], None), atol=0.03)
    result.save(tmp_path)
    assert crninfer.fit(data, tmp_path / "model.txt").adequate


def test_each_reaction_gets_its_own_activation_energy():
    def field(x, t, kelvin):
        k = np.array([0.5, 0.07]) * np.exp(-np.array([50, 90]) / 8.314e-3 * (1 / kelvin - 1 / 313))
        return k * x[1] * x[[0, 2]] @ [[-1, -1, 1, 0], [0, -1, -1, 1]]

    starts = [[*start, 0] for start in STARTS]
    result = infer(study(field, list("ABPQ"), starts, [298, 313, 328, 313, 328, 298], "T/K"))
    assert equations(result) == ["A + B -> P", "B + P -> Q"]
    assert [e.activation.value for e in result.best.estimates] == pytest.approx([50, 90], rel=0.08)


def test_computed_columns_show_the_stoichiometry_of_three_reactants():
    starts = [[1, 1.5, 3, 0], [0.5, 1.5, 3, 0], [1, 2.5, 3, 0], [1, 1.5, 4, 0]]
    change = np.array([-1, -1, -2, 1])
    data = study(lambda x, *_: 0.4 * x[0] * x[1] * change, list("ABCP"), starts)
    made = data.P.where(data.time > 0, 0.0).to_numpy()
    data[list("ABCP")] = np.repeat(starts, len(TIMES), axis=0) + np.outer(made, change)
    result = infer(data)
    assert equations(result) == ["A + B + 2 C -> P"]
    assert [order.value for order in result.orders[:3]] == pytest.approx([1, 1, 0], abs=0.2)


def test_formulas_allow_a_half():
    data = study(lambda x, *_: 0.3 * x[0] * np.array([-1, 1, 0.5]), ["H2O2", "H2O", "O2"], [[3, 14, 0]])
    result = infer(data, formulas="H2O2=H2O2,H2O=H2O,O2=O2")
    assert equations(result) == ["H2O2 -> H2O + 0.5 O2"]
    assert result.best.estimates[0].reaction.k == pytest.approx(0.3, rel=0.03)


def test_it_says_what_the_runs_cannot_separate_and_is_the_same_on_any_workers():
    field = coupling(lambda a, b, p, t, cat: 25 * a * b * cat)
    data = study(field, list("ABP"), [[1, 1, 0], [0.5, 0.5, 0], [2, 2, 0]], [0.02, 0.01, 0.04])
    one, two = (infer(data, workers=workers) for workers in (1, 2))
    assert any("only the sum of their orders" in finding.message for finding in one.findings)
    assert one.to_dict() == two.to_dict()


def test_a_level_intermediate_is_no_catalyst(measure):
    truth = ["A -> B; 0.3", "B -> C; 0.6"]
    data, initial = measure(truth, [{"A": 1.0, "B": 0.45, "C": 0.2}], np.linspace(0, 1.2, 120), sd=0.002)
    result = crninfer.infer(data, initial=initial, workers=1)
    assert all(e.mass_action for e in result.best.estimates)


@pytest.mark.parametrize("seed", range(8))
def test_few_samples_of_one_unbalanced_reaction_get_no_more_reactions_than_species(seed):
    rng, times, runs = np.random.default_rng([9, seed]), [0, 0.3, 0.8, 1.6, 3], []
    (a, b), gains = rng.choice([0.5, 1, 1.5, 2], 2), rng.normal(1, 0.15, 3)
    for name, start in enumerate(("A=0.6,B=0.3,P=0", "A=0.36,B=0.3,P=0")):
        frame = crninfer.simulate([f"A + B -> P; rate = 2 * A^{a} * B^{b}"], start, times).to_frame()
        x = frame.iloc[:, 1:].to_numpy()
        frame.iloc[1:, 1:] = (x[0] + (x - x[0]) * gains + rng.normal(0, 0.006, x.shape))[1:]
        runs.append(frame.assign(run=name + 1))
    assert len(crninfer.infer(pd.concat(runs), workers=1).best.estimates) <= 3
