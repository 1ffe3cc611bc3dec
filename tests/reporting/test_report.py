"""What the report and the terminal say, for results of every shape."""

import html
import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.optimize import curve_fit

import crninfer
from crninfer.problem.flaws import GAIN, OFFSET, as_measured
from crninfer.reporting.html.drawing import draw
from crninfer.reporting.html.report import figure_files, report_html
from crninfer.reporting.html.rivals import rivals_of
from crninfer.reporting.plots.arrhenius import arrhenius_panels
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.plots.residuals import residual_panels
from crninfer.reporting.terminal import show
from crninfer.reporting.wording import number
from crninfer.results import serial
from crninfer.results.record import Finding, Inclusion, Quantity

RIVAL = ["A -> B; 1", "B -> C; 0.5"]


def page(result):
    return report_html(Comparison(result, result.roll))


def words(result):
    body = re.sub(
        r'<wbr>|<span class="(?:tight|long)">([^<]*)</span>', r"\1", page(result).split("<body>")[1]
    )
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


def test_residuals_are_in_units_of_the_noise(make):
    result = make(runs=5, rows=30)
    panels = residual_panels(Comparison(result, result.roll))
    assert np.std([s.points[1] for panel in panels for s in panel.series]) == pytest.approx(1, abs=0.1)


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


def test_epidemic_quantities(make, capsys):
    result = make(extras={"beta": 1.67, "beta_low": 1.5, "beta_high": None, "R0": 3.76})
    for text in (words(result), printed(result, capsys)):
        assert "beta: > 1.5 min⁻¹" in text and "no upper limit" in text and "R0: 3.76" in text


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


def test_the_image_of_a_long_chain_stays_small(make):
    result = make(ring(40, 39))
    image = Image.open(io.BytesIO(figure_files(Comparison(result, result.roll))["network.png"]))
    assert draw(result).box[2] > 2000 and max(image.size) < 5100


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


def test_the_verdict_is_graded_and_a_long_list_is_capped(make, capsys):
    findings = *(Finding("outlier", f"Stray {i}.") for i in range(20)), Finding("misfit", "It is close.")
    result = make(findings=findings, held_out=0.034)
    for text in (words(result), printed(result, capsys)):
        assert "fits closely, but not exactly" in text and "Do not rely" not in text
        assert text.index("It is close.") < text.index("Stray 0.") and "15 more findings" in text
        assert "typical error of 3.4%" in text
    assert "Stray 19." in words(result) and "Stray 19." not in printed(result, capsys)


def test_an_outlier_is_marked_and_sets_no_scale(fitted):
    result = fitted("flawed").result
    comparison = Comparison(result, result.roll)
    (fit,), (residuals,) = comparison.fit_panels(0), residual_panels(comparison)
    assert fit.series[1].outliers[1].tolist() == [-999] and residuals.series[1].outliers.shape == (2, 1)
    assert fit.extent[1][0] > -0.1 and residuals.extent[1][0] > -6 and comparison.rms.max() < 0.01
    assert page(result).count('class="outlier"') == 2
    (axes,) = result.plot(run=0).axes
    assert [line.get_ydata()[0] for line in axes.lines if line.get_marker() == "x"] == [axes.get_ylim()[0]]


def test_of_replicates_only_the_stray_one_is_marked(make):
    result = make(findings=(Finding("outlier", "Stray.", run="r0", time=0.0, column="A"),))
    run = result.data.runs[0]
    run.times[1], run.values[1] = 0.0, run.values[0] + [5, 0, 0]
    marked = [s.outliers for panel in Comparison(result, result.roll).fit_panels(0) for s in panel.series]
    assert np.hstack(marked).tolist() == [[0.0], [run.values[1, 0]]]


def test_log_normal_residuals_are_in_units_of_the_noise(fitted):
    result = fitted("lognormal").result
    (panel,) = residual_panels(Comparison(result, result.roll))
    assert np.std(panel.series[0].points[1]) == pytest.approx(1, abs=0.15)
    assert "log-normal" in words(result) and "Noise floor" not in words(result)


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


def test_a_wrong_models_residuals_leave_the_strip():
    rng, times = np.random.default_rng(0), np.linspace(0, 10, 25)
    data = crninfer.simulate(["2 A -> 0; 1"], "A=1", times).to_frame()
    data["A"] += rng.normal(0, 0.005, len(times))
    result = crninfer.fit(data, ["A -> 0"], workers=1)
    (panel,) = residual_panels(Comparison(result, result.roll))
    shown, errors = panel.series[0].points[1], (data.A - result.predict(times).A).to_numpy()
    assert not result.adequate and np.mean(np.abs(shown) > panel.guide) > 0.5
    assert np.ptp(errors) / np.ptp(shown) == pytest.approx(0.005, rel=0.5)


@pytest.mark.parametrize("runs", [3, 14])
def test_the_worst_runs_each_have_a_marker_among_the_residuals(make, runs):
    result = make(runs=runs)
    result.data.runs[-1].values[:] += 0.2
    (panel,) = residual_panels(Comparison(result, result.roll))
    series, marker = panel.series[0], panel.marked.index(f"Run r{runs - 1}")
    assert ((series.points[1] > 10) == (series.markers == marker)).all()
    assert len(panel.marked) == len(set(series.markers) - {-1}) == min(runs, 10)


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


def test_a_large_ratio_in_a_message_has_no_exponent():
    data = pd.DataFrame({"time": np.arange(12.0), "A": 1 / (1 + np.arange(12.0))})
    assert re.search(r"are \d{3} times", crninfer.fit(data, ["A -> 0"], noise=1e-4, workers=1).problems[0])


def test_numbers():
    values = [0.0, 0.5, 99.96, 36420.0, 1e6, -2.5e-5, 1e-10, 1.234e20]
    assert list(map(number, values)) == ["0", "0.5", "100", "36420", "1e6", "-2.5e-5", "1e-10", "1.23e20"]
