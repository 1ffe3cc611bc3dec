"""What the report and the terminal say, for results of every shape."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer.reporting.html.drawing import draw
from crninfer.reporting.html.rivals import rivals_of
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.terminal import show
from crninfer.results.record import Finding, Inclusion

from .shown import page, printed, ring, with_best, words

RIVAL = ["A -> B; 1", "B -> C; 0.5"]


def test_warnings_come_before_the_ranking_and_the_reactions(make, capsys):
    result = make(rival=RIVAL, findings=(Finding("runs", "The runs disagree.", True),), timed_out=True)
    for text in (words(result), printed(result, capsys)):
        order = [
            text.index(part)
            for part in ("Do not rely", "The runs disagree.", "time limit", "70%", "0.5 mM⁻¹ min⁻¹")
        ]
        assert order == sorted(order) and "Do not rely on this model" in text
    assert (
        repr(result)
        == "<Result of infer: 2 reactions, 3 species, probability 70%, does not fit adequately, timed out>"
    )


def test_an_empty_network(make, tmp_path, capsys):
    result = make(rival=RIVAL)
    spread = replace(result.best.spread, constants=np.zeros((0, 0)), runs=np.zeros((0, 1, 3)))
    result = with_best(result, network=result.network.subset([]), estimates=(), spread=spread)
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
    assert "Total = B + 2·C" in words(result) and "known only to lie below" in words(result)


def test_a_model_that_blows_up_still_gets_its_report(make):
    result = make()
    runaway = crninfer.read_network(["A -> B; 1", "2 C -> 3 C; 50"])
    assert "could not be integrated over 1 run" in words(with_best(result, network=runaway))


def test_rivals_alternatives_stand_ins_and_conservation(make):
    result = make(rival=RIVAL, conservation=("A + B + 2 C",))
    result = with_best(result, alternatives=(("A -> B; 1", "2 B -> B + C; 0.5"),))
    result = replace(result, reactions=(Inclusion("2 B -> C", 0.7, ("B -> C",)),))
    text = words(result)
    assert "2 30% yes adds B → C drops 2 B → C" in text
    assert "2 B → B + C in place of 2 B → C" in text
    assert "one of 2 B → C 70% B → C" in text and "A + B + 2 C" in text
    parting = rivals_of(result, result.roll)[1].parting
    start = crninfer.simulate(RIVAL, parting.trial.replace(" mM", ""), [0, 1]).values[0]
    assert np.isclose(start, result.best.initial[0], rtol=5e-3).sum() == 2
    ours, theirs = (result.predict(parting.time, start, network=i)[parting.column][0] for i in (0, 1))
    assert parting.gap == pytest.approx(abs(ours - theirs) / 0.01, rel=1e-4)


def test_homeostasis_is_a_table_and_is_not_drawn(make):
    table = [{"species": "A", "lambda": 0.25, "baseline": None, "type": "decays"}]
    result = make(["A -> B; 1", "0 -> A; 0.1", "A -> 0; 0.25"], extras={"homeostasis": table})
    assert "Baseline (mM) Type Status A 0.25 – decays" in words(result)
    assert [node.label for node, *_ in draw(result).nodes] == ["A", "B", "1"]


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


def test_a_terminal_that_knows_only_ascii(make, monkeypatch):
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "ascii"))
    show(make())
    assert b"0.5 mM^-1 min^-1" in stream.buffer.getvalue()


def test_every_kind_of_fit_is_shown_without_inner_names(case, capsys):
    for text in (
        words(case.result),
        printed(case.result, capsys),
        case.result._repr_html_().split("</style>")[1],
    ):
        assert "~" not in text and "Do not rely" not in text
    assert case.result.plot().axes


def test_a_plain_result_shows_none_of_the_further_parts(make):
    assert not re.search("Parameters|Activation|Arrhenius|Conditions|equally well|outlier", words(make()))


def test_the_verdict_is_graded_and_a_long_list_is_capped(make, capsys):
    findings = *(Finding("outlier", f"Stray {i}.") for i in range(20)), Finding("misfit", "It is close.")
    result = make(findings=findings, held_out=0.034)
    for text in (words(result), printed(result, capsys)):
        assert "fits closely, but not exactly" in text and "Do not rely" not in text
        assert text.index("It is close.") < text.index("Stray 0.") and "15 more findings" in text
        assert "typical error of 3.4%" in text
    assert "Stray 19." in words(result) and "Stray 19." not in printed(result, capsys)


def top_box(result):
    return words(result).split(" Reactions #")[0]


def test_the_top_box_marks_what_is_sure_and_gives_a_run_that_parts_the_rivals(make):
    result = make(rival=RIVAL)
    box = top_box(result)
    assert "✓ sure, >99% A → B" in box and "? doubtful, 70% 2 B → C" in box
    mixture, column, time, gap = re.search(
        r"Next experiment. Start with (.*?)\. Measure (\w), above all near (\S+) min.* by (\S+) times", box
    ).groups()
    ours, theirs = (
        result.predict(float(time), mixture.replace(" mM", ""), network=i)[column][0] for i in (0, 1)
    )
    assert abs(ours - theirs) / 0.01 == pytest.approx(float(gap), rel=0.03)


def test_no_experiment_is_advised_without_a_rival_or_from_a_wrong_model(make):
    wrong = make(rival=RIVAL, findings=(Finding("misfit", "It misses.", True),))
    for result in (make(), wrong):
        assert not re.search("Next experiment|sure,", top_box(result))


def test_a_large_ratio_in_a_message_has_no_exponent():
    data = pd.DataFrame({"time": np.arange(12.0), "A": 1 / (1 + np.arange(12.0))})
    assert re.search(r"are \d{3} times", crninfer.fit(data, ["A -> 0"], noise=1e-4, workers=1).problems[0])
