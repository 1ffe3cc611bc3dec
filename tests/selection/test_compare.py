import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint
from scipy.optimize import brentq, curve_fit

import crninfer
from crninfer import InputError

TIMES = np.linspace(0, 10, 15)
DAYS = np.array([0, 1, 3, 7, 14, 28, 56, 90, 120.0])
ROUTES = {"direct": ["A -> C"], "stepwise": ["A -> B", "B -> C"], "second order": ["2 A -> 2 C"]}


def figures(model):
    return {q.name: q for q in (*model.parameters, *model.derived)}


def messages(result):
    return " ".join(finding.message for finding in result.findings)


@pytest.fixture(scope="module")
def chain(measure):
    starts = [{"A": a, "B": 0, "C": 0} for a in (1, 2)]
    return measure(["A -> B; 0.6", "B -> C; 1.5"], starts, TIMES, columns=["A", "C"])


@pytest.fixture(scope="module")
def routes(chain):
    return crninfer.compare(chain[0], ROUTES, initial=chain[1], workers=1)


def test_models_with_other_species_share_one_result(routes, chain, tmp_path):
    networks = routes.to_dict()["networks"]
    assert networks[0]["name"] == "stepwise" and {each["name"] for each in networks} == {*ROUTES}
    assert networks[0]["probability"] > 0.99 and routes.adequate
    alone = crninfer.fit(chain[0], ROUTES["stepwise"], initial=chain[1], workers=1)
    assert [r.k for r in routes.network.reactions] == pytest.approx(
        [r.k for r in alone.network.reactions], 0.01
    )
    place = [model.name for model in routes.networks].index("direct")
    k = routes.networks[place].network.reactions[0].k
    direct = routes.predict([2], initial={"A": 3, "C": 0}, network=place).iloc[0]
    assert pytest.approx([3 * np.exp(-2 * k), 0, 3 - 3 * np.exp(-2 * k)], 1e-5) == [
        direct.A,
        direct.B,
        direct.C,
    ]
    routes.save(tmp_path)
    assert crninfer.load(tmp_path).to_dict() == routes.to_dict()


def test_workers_change_nothing(routes, chain):
    assert crninfer.compare(chain[0], ROUTES, initial=chain[1], workers=2).to_dict() == routes.to_dict()


def test_it_says_when_none_fits(chain, tmp_path):
    models = {"<b>back</b>": ["C -> A"], "loss": ["A -> 0"]}
    result = crninfer.compare(chain[0], models, initial="B=1", workers=1)
    assert not result.adequate and "None of the 2 models fits" in result.problems[0]
    assert "No model has B" in messages(result)
    result.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "None of the models fits the data" in page and "&lt;b&gt;back" in page and "<b>back" not in page


def test_bands_span_rivals_that_only_a_new_run_would_part(measure):
    """With the catalyst at 1 throughout, the data cannot see its order."""
    data = measure(["A -> B; 0.3"], [{"A": 1, "B": 0}], TIMES)[0].assign(cat=1.0)
    models = {f"order {n}": ["A -> B; rate = k * A * cat^n", f"n = {n} fixed"] for n in (1, 2)}
    result = crninfer.compare(data, {"order 0": ["A -> B"], **models}, workers=1)
    assert [model.probability for model in result.networks] == pytest.approx([1 / 3] * 3, abs=0.02)
    found = result.predict([1], initial={"A": 1, "B": 0, "cat": 3}, bands=True).iloc[0]
    assert [found.A_low, found.A_high] == pytest.approx(np.exp([-2.7, -0.3]), abs=0.015)


def test_a_constant_for_each_run_must_earn_its_place(measure):
    models = {"shared": ["A -> B"], "own": ["A -> B; k", "k by run"]}
    for constants, expected in (((0.3, 0.3, 0.3), "shared"), ((0.15, 0.3, 0.9), "own")):
        data = measure(tuple([f"A -> B; {k}"] for k in constants), [{"A": 1, "B": 0}] * 3, TIMES)[0]
        assert crninfer.compare(data, models, workers=1).best.name == expected


def test_a_dose_may_be_of_what_one_model_lacks():
    left = np.exp(-0.1 * TIMES - 0.5 * np.maximum(TIMES - 4, 0))
    data = pd.DataFrame({"time": TIMES, "A": left + np.random.default_rng(0).normal(0, 0.005, len(TIMES))})
    models = {"idle": ["A -> 0"], "catalysed": ["A -> 0", "A + acid -> acid"]}
    doses = pd.DataFrame({"time": [4.0], "acid": [1.0]})
    result = crninfer.compare(data, models, initial="A=1,acid=0", additions=doses, workers=1)
    assert [r.k for r in result.network.reactions] == pytest.approx([0.1, 0.5], rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": {"direct": ["A -> C"]}}, "at least two"),
        ({"models": [["A -> C"], ["C -> A"]]}, "Give each model a name"),
        ({"models": {**ROUTES, "bad": ["A C"]}}, "Model 'bad'"),
        ({"models": ROUTES}, "Model 'stepwise'.*B is not measured"),
        ({"models": ROUTES, "roles": "S=A"}, "needs --family"),
        ({"family": "enzymes"}, "family must be one of"),
        ({"family": "enzyme", "roles": "S=Z"}, "no column or initial value"),
        ({"family": "catalysis"}, "how much catalyst"),
        ({"family": "catalysis", "initial": "Pd=0.01,ligand=0.02"}, "Pd or ligand could be cat"),
    ],
)
def test_bad_input(chain, options, message):
    with pytest.raises(InputError, match=message):
        crninfer.compare(chain[0], **options)


@pytest.mark.parametrize(
    ("name", "free", "bound"),
    [("competitive", 20, np.inf), ("uncompetitive", np.inf, 20), ("mixed", 20, 40)],
)
def test_the_enzyme_family_maps_itself_onto_initial_rates(name, free, bound):
    rng, times, runs = np.random.default_rng(1), np.linspace(0, 60, 5), []

    def rate(p, _, s, i):
        return 10 * 0.005 * (s - p) / (50 * (1 + i / free) + (s - p) * (1 + i / bound))

    for s, i in ((s, i) for s in (20, 60, 300) for i in (0, 20, 60)):
        formed = odeint(rate, 0, times, (s, i))[:, 0] + rng.normal(0, 0.01, 5)
        runs.append(
            pd.DataFrame({"run": f"{s}/{i}", "time": times, "NADH": formed, "L-malate": s, "drug": i})
        )
    result = crninfer.compare(pd.concat(runs).assign(MDH=0.005), family="enzyme", workers=1)
    found = figures(result.best)
    assert result.best.name == f"{name} inhibition" and "drug as the inhibitor" in messages(result)
    assert [found[each].value for each in ("kcat", "Km", "Ki")] == pytest.approx([10, 50, 20], rel=0.15)


@pytest.mark.parametrize(("column", "formula"), [("A405", "0.05 + 0.3 * P"), ("OD 340", "0.1 + 0.2 * S")])
def test_an_absorbance_is_not_taken_for_a_concentration(measure, column, formula):
    starts = [{"S": s, "P": 0} for s in (1, 3, 6)]
    data = measure(["S -> P; rate = S / (2 + S)"], starts, np.linspace(0, 16, 21), sd=0.01)[0]
    charged = data["experiment"].map(dict(zip(data["experiment"].unique(), (1, 3, 6))))
    plate = data[["experiment", "time"]].assign(**{column: data.eval(formula), "substrate": charged})
    result = crninfer.compare(plate, family="enzyme", workers=1)
    assert f"{column} is taken as response" in messages(result)
    assert result.plot().axes[0].get_ylabel() == "Signal"
    assert [figures(result.best)[each].value for each in ("Vmax", "Km")] == pytest.approx([1, 2], rel=0.1)


def test_without_enzyme_or_inhibitor_it_gives_vmax(measure):
    data = measure(["S -> P; rate = S / (2 + S)"], [{"S": s, "P": 0} for s in (1, 6)], TIMES)[0]
    result = crninfer.compare(data, family="enzyme", workers=1)
    assert result.best.name == "Michaelis-Menten" and len(result.networks) == 5
    assert figures(result.best)["Vmax"].value == pytest.approx(1, rel=0.05)
    rivals = {model.name: figures(model) for model in result.networks}
    assert rivals["substrate inhibition"]["Ki"].high is None  # an idle inhibition has no upper limit


def test_the_catalysis_family_finds_a_precatalyst(measure):
    steps = ["Pd -> on; 0.3", "ene + on <-> held; 30, 3", "held -> ane + on; 10"]
    starts = [{"ene": 1, "Pd": loading, "*": 0} for loading in (0.02, 0.04, 0.08)]
    data, initial = measure(steps, starts, TIMES, sd=0.005, columns=["ene", "ane"])
    result = crninfer.compare(data, family="catalysis", initial=initial.drop(columns="*"), workers=1)
    assert result.best.name == "activation" and result.adequate
    assert result.network.reactions[0].k == pytest.approx(0.3, rel=0.2)


def dfop(t, start, g, k1, k2):
    return start * (g * np.exp(-k1 * t) + (1 - g) * np.exp(-k2 * t))


def fomc(t, start, alpha, beta):
    return start * (1 + t / beta) ** -alpha


def hockey_stick(t, start, k1, k2, tb):
    return start * np.exp(-k1 * np.minimum(t, tb) - k2 * np.maximum(t - tb, 0))


@pytest.mark.parametrize(
    ("name", "curve", "truth"),
    [
        ("DFOP", dfop, (100, 0.6, 0.2, 0.015)),
        ("FOMC", fomc, (100, 0.9, 6)),
        ("hockey stick", hockey_stick, (100, 0.09, 0.015, 10)),
    ],
)
def test_two_phases_rule_out_first_order_and_agree_with_closed_forms(name, curve, truth):
    values = curve(DAYS, *truth) + np.random.default_rng(2).normal(0, 1.5, 9)
    data = pd.DataFrame({"time": DAYS, "2,4-D": values})
    assert "first order" not in [m.name for m in crninfer.compare(data, family="degradation").credible]
    result = crninfer.compare(data, family="degradation", noise="shared", workers=1)
    found = figures(next(model for model in result.networks if model.name == name))
    _, *fitted = curve_fit(curve, DAYS, values, truth)[0]
    for endpoint, share in (("DT50", 0.5), ("DT90", 0.1)):
        expected = brentq(lambda t, x: curve(t, 1, *fitted) - x, 0, 1e4, (share,))
        assert found[endpoint].low < found[endpoint].value == pytest.approx(expected, rel=0.02)


def test_a_stable_substance_needs_no_second_phase():
    data = pd.DataFrame({"time": DAYS, "parent": 100 + np.random.default_rng(0).normal(size=9)})
    assert crninfer.compare(data, family="degradation", workers=1).best.name == "first order"


def test_focus_d_has_the_errors_that_mkin_gives(shared):
    """The reference is mkin's test_FOCUS_chi2_error_level.R."""
    result = crninfer.compare(shared / "data/kinetics/focus_d.csv", family="degradation", noise="shared")
    found = [figures(result.best)[f"chi2_error{end}"].value for end in ("", "_parent", "_m1")]
    assert result.best.name == "first order" and found == pytest.approx([6.40, 6.46, 4.69], abs=0.006)
    assert figures(result.best)["DT50"].value == pytest.approx(np.log(2) / (0.04792 + 0.05078), rel=1e-3)
