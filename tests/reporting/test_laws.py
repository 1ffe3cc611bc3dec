"""How a search of rate laws is shown, saved and predicted from. The rivals are fitted, so no search decides a test."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer.errors import InputError
from crninfer.reporting.differences import difference_of
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.plots.overlay import overlay_of
from crninfer.reporting.summary import summary_of, unmeasured
from crninfer.reporting.terminal import show
from crninfer.reporting.unlisted import is_untouched
from crninfer.reporting.wording import raised
from crninfer.results.record import Claim, Finding, Inclusion, Order

EQUATION = "A + B -> P"
LAW = f"{EQUATION}; rate = k * A * B^n * cat * exp(-kd * time)"
STARTS = [(1, 1.5, 0.1), (0.5, 1.5, 0.1), (1, 3, 0.1), (1, 1.5, 0.2)]
TRUE_ORDERS = {"A": 1.0, "B": -0.5, "cat": 1.0}


def table_of(lines, settings, columns, sd=0.003):
    rng, frames = np.random.default_rng(0), []
    for i, setting in enumerate(settings):
        frame = crninfer.simulate(lines, setting | {"*": 0}, np.linspace(0, 8, 25)).to_frame()[
            ["time", *columns]
        ]
        frame[columns] += rng.normal(0, sd, (len(frame), len(columns)))
        levels = {name: setting[name] for name in ("cat", "temperature") if name in setting}
        frames.append(frame.assign(experiment=f"r{i}", **levels))
    return pd.concat(frames, ignore_index=True)


def as_searched(fits, shares, orders, equation=EQUATION, **fields):
    models = tuple(replace(fit.best, probability=share) for fit, share in zip(fits, shares))
    return replace(
        fits[0],
        command="infer",
        networks=models,
        reactions=tuple(Inclusion(e.reaction.equation, 1.0) for e in models[0].estimates),
        orders=tuple(Order(equation, name, x, x - 0.1, x + 0.1) for name, x in orders.items()),
        **fields,
    )


@pytest.fixture(scope="module")
def laws():
    settings = [{"A": a, "B": b, "cat": cat, "k": 4, "n": -0.5, "kd": 0.1} for a, b, cat in STARTS]
    data, signed = table_of([LAW], settings, ["A", "B", "P"]), ["n = -0.4 in -3..3", "k = 3", "kd = 0.1"]
    rivals = LAW, LAW.replace("cat", "cat^m")
    fits = [crninfer.fit(data, [law, *signed], condition=["cat"], starts=1, workers=1) for law in rivals]
    return as_searched(
        fits,
        (0.6, 0.4),
        TRUE_ORDERS,
        claims=(Claim("<b> inhibits", 0.02), Claim("The catalyst decays", 0.97)),
        findings=(Finding("unvaried", "Salt never varied."),),
    )


@pytest.fixture(scope="module")
def intermediate():
    lines, settings = ["A -> X1; 0.8", "X1 -> P; 0.4"], [{"A": 1}, {"A": 2}]
    data = table_of(lines, settings, ["A", "P"])
    rivals = lines, ["A -> X1; order A=?", lines[1]]
    fits = [crninfer.fit(data, each, initial="A=?,*=0", starts=1, workers=1) for each in rivals]
    found = as_searched(fits, (0.7, 0.3), {"A": 1.0}, "A -> X1")
    models = (replace(m, network=replace(m.network, initial=(("X1", 0.0),))) for m in found.networks)
    return replace(found, networks=tuple(models))


def scatter(panel):
    """About one straight line, as a share of the range."""
    x, y = np.hstack([series.points for series in panel.series])
    return np.std(y - np.polyval(np.polyfit(x, y, 1), x)) / np.ptp(y)


def test_the_terminal_leads_with_the_law(laws, capsys):
    show(laws)
    text = capsys.readouterr().out
    parts = [
        "The reaction is clear, but its rate law has rivals",
        "k·[A]·[B]^-0.5·[cat]·exp(-kd·time)",
        "Parameters",
        "-0.60 to -0.40",
        "The catalyst decays",
        "cannot separate",
        "Salt never varied",
        "60% with the rate law shown",
    ]
    assert sorted(parts, key=text.index) == parts and text.count("Salt") == 1


def test_the_report_shows_how_a_rival_law_differs(laws, tmp_path):
    laws.save(tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    rivals = page[page.index('id="rivals"') :]
    assert "Rival rate laws" in rivals and "rate = k" in rivals and 'class="adds"' not in rivals
    assert 'id="overlay"' in page
    for html in (page, laws._repr_html_()):
        assert "[B]<sup>−0.5</sup>" in html and "&lt;b&gt; inhibits" in html and "Salt never varied" in html


def test_a_renamed_parameter_is_no_difference(laws):
    renamed = crninfer.read_network([LAW.replace("kd", "kd_1")])
    estimate = replace(laws.best.estimates[0], reaction=renamed.reactions[0])
    assert not any(difference_of(replace(laws.best, estimates=(estimate,)), laws.best))


def test_a_name_keeps_its_caret():
    assert raised("k·[Fe^3]^-0.5·[B]^n") == [("k·[Fe^3]", "−0.5"), ("·[B]^n", "")]


def test_an_empty_network_is_called_empty_even_in_a_misfit(make):
    result = make(findings=(Finding("misfit", "It misses A.", True),))
    empty = replace(result, networks=(replace(result.best, estimates=()),))
    assert "empty" in summary_of(empty).details[0]


def test_runs_overlay_only_at_the_right_orders(laws):
    right = overlay_of(Comparison(laws, laws.roll))
    wrong = as_searched([laws], [1.0], TRUE_ORDERS | {"B": 1.0})
    assert scatter(right.whole[0]) < 0.01 < 0.05 < scatter(overlay_of(Comparison(wrong, wrong.roll)).whole[0])
    compared = [[series.name for series in panel.series] for panel in right.single[::2]]
    assert compared == [["r0", "r1"], ["r0", "r2"], ["r0", "r3"]]


@pytest.mark.parametrize("order", [-1.0, 0.5])
def test_the_overlay_survives_zeros_and_negative_noise(laws, order):
    odd = as_searched([laws], [1.0], {"A": order, "P": order})
    runs = tuple(replace(run, values=np.where(run.values < 0.2, -0.01, run.values)) for run in odd.data.runs)
    odd = replace(odd, data=replace(odd.data, runs=runs))
    for series in overlay_of(Comparison(odd, odd.roll)).whole[0].series:
        assert series.points.shape == (2, 25) and (np.diff(series.points[0]) >= 0).all()


def test_several_temperatures_overlay():
    lines = ["A -> P; 0.2; Ea=50", "reference temperature = 300 K"]
    data = table_of(lines, [{"A": 1, "temperature": t} for t in (290, 300, 310)], ["A", "P"])
    fit = crninfer.fit(data.rename(columns={"temperature": "T (K)"}), ["A -> P"], starts=1, workers=1)
    result = as_searched([fit], [1.0], {"A": 1.0}, "A -> P")
    assert scatter(overlay_of(Comparison(result, result.roll)).whole[0]) < 0.01


def test_claims_and_orders_survive_a_save(laws, tmp_path):
    laws.save(tmp_path)
    loaded = crninfer.load(tmp_path)
    assert (loaded.claims, loaded.orders) == (laws.claims, laws.orders)
    saved = laws.to_dict()
    saved["orders"][0]["name"] = "Z"
    (tmp_path / "result.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        crninfer.load(tmp_path)


def test_what_the_search_added_starts_as_it_did(intermediate, tmp_path):
    intermediate.save(tmp_path)
    loaded = crninfer.load(tmp_path)
    assert loaded.network.initial == (("X1", 0.0),)
    for initial in ({"A": 1, "P": 1}, "*=1", [1, 1]):
        assert loaded.predict([0], initial, bands=True).loc[0, ["A", "P", "X1"]].tolist() == [1, 1, 0]
    assert [loaded.species[i] for i in unmeasured(loaded)] == ["X1"]


def test_a_plan_never_asks_for_what_the_search_added(intermediate):
    plan = crninfer.design(intermediate, ranges="*=0.5:1", samples=4)
    assert plan.runs[0].start[intermediate.species.index("X1")] == 0 and "X1" not in plan.initial


def test_a_plan_chooses_the_loading(laws):
    plan = crninfer.design(laws, ranges="cat=0.4", samples=4)
    assert (plan.sheet["cat"] == 0.4).all() and "cat" not in plan.initial
    assert not any("Hold" in note for note in plan.notes)


def test_a_computed_column_is_predicted(tmp_path):
    data = table_of(["A -> B; 0.5", "B -> C; 0.3"], [{"A": 1}, {"A": 2}], ["A", "B", "C"], 0.01)
    data["total"] = data.A + data.B
    crninfer.infer(data, candidates=["A -> B", "B -> C"], workers=1).save(tmp_path)
    result = crninfer.load(tmp_path)
    for measured in (False, True):
        got = result.predict([1, 4], {"A": 1.5, "total": 7, "*": 0}, bands=True, measured=measured)
        assert np.allclose(got.total, got.A + got.B)
        assert (got.total_low < got.total).all() and (got.total < got.total_high).all()
    # What A loses B gains, so their errors partly cancel.
    assert (got.total_high - got.total_low < got.A_high - got.A_low + got.B_high - got.B_low).all()


def test_the_saved_model_states_the_start_of_what_the_search_added(intermediate, tmp_path):
    intermediate.save(tmp_path)
    found = crninfer.simulate(tmp_path / "model.txt", "A=1,P=0", [2]).to_frame()
    assert found.X1[0] == pytest.approx(2 * (np.exp(-0.8) - np.exp(-1.6)), rel=0.05)
    assert is_untouched(tmp_path / "model.txt")
