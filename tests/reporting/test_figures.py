"""What the report's charts and its drawing of the network hold."""

import io

import numpy as np
import pytest
from PIL import Image

import crninfer
from crninfer.reporting.html.drawing import draw
from crninfer.reporting.html.report import figure_files
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.plots.residuals import residual_panels
from crninfer.results.record import Finding

from .shown import page, ring, words


def test_residuals_are_in_units_of_the_noise(make):
    result = make(runs=5, rows=30)
    panels = residual_panels(Comparison(result, result.roll))
    assert np.std([s.points[1] for panel in panels for s in panel.series]) == pytest.approx(1, abs=0.1)


def test_no_two_nodes_of_a_drawing_overlap(make):
    nodes = draw(make(ring(30, 45))).nodes
    places, sizes = np.array([place for _, *place in nodes]), np.array([node.size for node, *_ in nodes])
    overlap = (np.abs(places - places[:, None]) < (sizes + sizes[:, None]) / 2).all(axis=2)
    assert overlap.sum() == len(nodes) == 75


def test_the_image_of_a_long_chain_stays_small(make):
    result = make(ring(40, 39))
    image = Image.open(io.BytesIO(figure_files(Comparison(result, result.roll))["network.png"]))
    assert draw(result).box[2] > 2000 and max(image.size) < 5100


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
