"""What the report and the terminal say, for results of every shape."""

import html
import io
import re
from dataclasses import replace

import numpy as np
import pytest

import crninfer
from crninfer.reporting.html.drawing import draw
from crninfer.reporting.html.report import report_html
from crninfer.reporting.html.rivals import rivals_of
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.terminal import show
from crninfer.reporting.wording import constant_unit, number
from crninfer.results.record import Inclusion

RIVAL = ["A -> B; 1", "B -> C; 0.5"]


def page(result):
    return report_html(Comparison(result, result.roll))


def words(result):
    body = page(result).split("<body>")[1]
    assert not re.search(r"\b(nan|inf|None)\b", body)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def printed(result, capsys):
    show(result)
    return " ".join(capsys.readouterr().out.split())


def with_best(result, **fields):
    return replace(result, networks=(replace(result.best, **fields), *result.networks[1:]))


def ring(species, reactions):
    return [f"X{j % species} -> X{(j + 1 + j // species) % species}; 0.3" for j in range(reactions)]


def test_warnings_come_before_the_ranking_and_the_reactions(make, capsys):
    result = make(rival=RIVAL, problems=("The runs disagree.",), timed_out=True)
    for text in (words(result), printed(result, capsys)):
        order = [text.index(part) for part in ("The runs disagree.", "time limit", "70%", "0.5 mM⁻¹ min⁻¹")]
        assert order == sorted(order) and "Do not rely on this model" in text
    assert (
        repr(result)
        == "<Result of infer: 2 reactions, 3 species, probability 70%, does not fit adequately, timed out>"
    )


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
        assert "– fixed" in text and "0 min⁻¹ below 0.2 unbounded" in text
        assert "above 0.3 inseparable from 4" in text and "not bounded inseparable from 3" in text
        assert "probability" not in text.lower()


def test_an_empty_network(make, tmp_path, capsys):
    result = make(rival=RIVAL)
    result = with_best(result, estimates=(), spread=np.zeros((0, 3)))
    result.save(tmp_path)
    loaded = crninfer.load(tmp_path)
    assert "No reaction stands out" in words(loaded) and "No reaction stands out" in printed(loaded, capsys)
    assert loaded.predict([4.0]).iloc[0, 1:].tolist() == result.best.initial[0].tolist()


def test_sums_hidden_species_gaps_and_censored_values(make):
    result = make(measured={"A": [1, 0, 0], "Total": [0, 1, 2]})
    run = result.data.runs[0]
    run.values[3, 1] = np.nan
    censored = np.zeros(run.values.shape, bool)
    censored[-2:, 0] = True
    result = replace(result, data=replace(result.data, runs=(replace(run, censored=censored),)))
    comparison = Comparison(result, result.roll)
    series = {s.name: s for panel in comparison.fit_panels(0) for s in panel.series}
    counts = {name: (s.points.shape[1], s.limits.shape[1], s.dashed) for name, s in series.items()}
    assert counts == {"A": (10, 2, False), "Total": (11, 0, False), "B": (0, 0, True), "C": (0, 0, True)}
    np.testing.assert_allclose(series["Total"].curve[1], series["B"].curve[1] + 2 * series["C"].curve[1])
    assert "Total = B + 2 C" in words(result) and "known only to lie below" in words(result)


def test_residuals_are_in_units_of_the_noise(make):
    result = make(runs=5, rows=30)
    panels = Comparison(result, result.roll).residual_panels()
    assert np.std([s.points[1] for panel in panels for s in panel.series]) == pytest.approx(1, abs=0.1)


def test_a_model_that_blows_up_still_gets_its_report(make):
    result = make()
    first, second = result.best.estimates
    runaway = replace(second, reaction=crninfer.read_network(["2 C -> 3 C; 50"]).reactions[0])
    assert "could not be integrated over 1 run" in words(with_best(result, estimates=(first, runaway)))


def test_rivals_alternatives_stand_ins_and_conservation(make):
    result = make(rival=RIVAL, conservation=("A + B + 2 C",))
    result = with_best(result, alternatives=(("A -> B; 1", "2 B -> B + C; 0.5"),))
    result = replace(result, reactions=(Inclusion("2 B -> C", 0.7, ("B -> C",)),))
    text = words(result)
    assert "2 30% yes adds B → C drops 2 B → C" in text
    assert "2 B → B + C in place of 2 B → C" in text
    assert "one of 2 B → C 70% B → C" in text and "A + B + 2 C" in text
    parting = rivals_of(result, result.roll)[1].parting
    assert parting.trial == "the run starts with B at 1.1 mM"
    start = result.best.initial[0] * [1, 0, 1] + [0, 1.1, 0]
    ours, theirs = (result.predict(parting.time, start, network=i)[parting.column][0] for i in (0, 1))
    assert parting.gap == pytest.approx(abs(ours - theirs) / 0.01, rel=1e-4)


def test_homeostasis_is_a_table_and_is_not_drawn(make):
    table = [{"species": "A", "lambda": 0.25, "baseline": None, "type": "decays"}]
    result = make(["A -> B; 1", "0 -> A; 0.1", "A -> 0; 0.25"], extras={"homeostasis": table})
    assert "Baseline (mM) Type A 0.25 – decays" in words(result)
    assert [node.label for node, *_ in draw(result).nodes] == ["A", "B", "1"]


def test_epidemic_quantities(make, capsys):
    result = make(extras={"beta": 1.67, "beta_low": 1.5, "beta_high": None, "R0": 3.76})
    for text in (words(result), printed(result, capsys)):
        assert "beta: 1.67 min⁻¹" in text and "above 1.5" in text and "R0: 3.76" in text


def test_a_large_result_shows_a_stated_selection(make, capsys):
    result = make(ring(100, 455), rows=2880)
    starts = np.arange(0, 5, 0.25)
    result = with_best(result, spread=None, segments=((starts, result.roll(result.best, starts).values),))
    result.data.runs[0].values[:, 57] += 0.5
    text = words(result)
    assert "30 of 100 columns" in text and "first 60 of 455" in text and "no bands" in text
    assert 57 in Comparison(result, result.roll).columns
    assert len(page(result)) < 600_000
    assert "430 more reactions" in printed(result, capsys)


def test_many_runs_show_the_worst(make):
    result = make(runs=50)
    result.data.runs[37].values[:] += 0.1
    assert "30 of 50 runs" in words(result)
    assert "Run r37" in [axes.get_title("right") for axes in result.plot().axes]


def test_no_two_nodes_of_a_drawing_overlap(make):
    nodes = draw(make(ring(30, 45))).nodes
    places, sizes = np.array([place for _, *place in nodes]), np.array([node.size for node, *_ in nodes])
    overlap = (np.abs(places - places[:, None]) < (sizes + sizes[:, None]) / 2).all(axis=2)
    assert overlap.sum() == len(nodes) == 75


def test_a_terminal_that_knows_only_ascii(make, monkeypatch):
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "ascii"))
    show(make())
    assert b"0.5 mM^-1 min^-1" in stream.buffer.getvalue()


@pytest.mark.parametrize(
    ("line", "unit"),
    [
        ("0 -> A", "mg/L h^-1"),
        ("A -> B", "h^-1"),
        ("2 A + B -> C", "(mg/L)^-2 h^-1"),
        ("A -> B; order A=1.5", "(mg/L)^-0.5 h^-1"),
        ("A + B -> C; additive", "h^-1"),
        ("2 A + B -> C; additive", ""),
        ("A -> B; saturating Km=2", "mg/L h^-1"),
    ],
)
def test_units_of_constants(make, line, unit):
    data = replace(make().data, unit="mg/L", time_unit="h")
    assert constant_unit(crninfer.read_network([line]).reactions[0], data) == unit


def test_numbers():
    values = [0.0, 0.5, 99.96, 36420.0, 1e6, -2.5e-5, 1e-10, 1.234e20]
    assert list(map(number, values)) == ["0", "0.5", "100", "36420", "1e6", "-2.5e-5", "1e-10", "1.23e20"]
