"""A laboratory's ordinary errors are allowed for and named, and never excuse a wrong mechanism."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crninfer import fit

CHAIN, BARE, T = ["A -> B; 0.5", "B -> C; 0.3"], ["A -> B", "B -> C"], np.linspace(0, 10, 21)
STARTS = [{"A": a, "B": b, "C": 0} for a, b in [(1, 0), (0.5, 0.5), (2, 0), (1.5, 0.3)]]


def kinds(result):
    return [finding.kind for finding in result.findings]


def constants(result):
    return [each.reaction.k for each in result.best.estimates]


def decay(values, times=T):
    return pd.DataFrame({"time": times, "A": values + np.random.default_rng(0).normal(0, 0.003, len(times))})


@pytest.mark.parametrize("runs", [1, 4])
def test_clean_data_seldom_give_a_finding(measure, runs):
    cases = (measure(CHAIN, STARTS[:runs], T, seed=seed) for seed in range(20))
    results = [fit(data, BARE, initial, starts=1) for data, initial in cases]
    assert all(result.adequate for result in results)
    assert sum(bool(result.findings) for result in results) <= 1


@pytest.mark.parametrize("stray", [-999, 0.15])
def test_an_outlier_is_named_and_left_out(measure, stray):
    data, initial = measure(CHAIN, STARTS[:2], T, sd=0.005)
    data.loc[6, "B"] = stray
    result = fit(data, BARE, initial)
    assert [(f.kind, f.run, f.time, f.column) for f in result.findings] == [("outlier", "r0", 3, "B")]
    assert result.adequate and constants(result) == pytest.approx([0.5, 0.3], rel=0.02)


@pytest.mark.parametrize("column", "ABC")
def test_one_outlier_yields_no_false_conservation_law(measure, column):
    data, initial = measure(CHAIN, STARTS[:1], T, sd=0.005)
    data.loc[6, column] += 2
    assert fit(data, BARE, initial).conservation == ("A + B + C",)


def test_an_offset_is_named():
    result = fit(decay(np.exp(-0.2 * 3 * T) + 0.05, 3 * T), ["A -> 0"])
    assert result.adequate and kinds(result) == ["offset"]
    assert result.findings[0].size == pytest.approx(0.05, abs=0.01)
    assert constants(result) == pytest.approx([0.2], rel=0.02)


def test_a_calibration_is_named(measure):
    data, initial = measure(CHAIN, STARTS, T, sd=0.003)
    result = fit(data.assign(B=1.08 * data.B), BARE, initial)
    assert result.adequate and ("calibration", "B") in [(f.kind, f.column) for f in result.findings]
    assert constants(result) == pytest.approx([0.5, 0.3], rel=0.01)


def test_a_late_clock_is_named(measure):
    data, initial = measure(CHAIN, STARTS[:1], T, sd=0.003)
    result = fit(data[1:].assign(time=data.time - 0.25), BARE, initial)
    assert result.adequate and "delay" in kinds(result)
    assert constants(result) == pytest.approx([0.5, 0.3], rel=0.02)


def test_aliquots_are_named(measure):
    data, initial = measure(CHAIN, STARTS, T, sd=0.003)
    data[list("ABC")] *= np.random.default_rng(1).normal(1, 0.05, (len(data), 1))
    result = fit(data, BARE, initial)
    assert result.adequate and result.noise.flaws["aliquot"] == pytest.approx(0.05, rel=0.25)


def test_runs_that_differ_a_little_in_rate_still_fit(measure):
    speeds = [0.96, 1.03, 1.04, 0.97]
    data, initial = measure(
        tuple([f"A -> B; {0.5 * x}", f"B -> C; {0.3 * x}"] for x in speeds), STARTS, T, 0.002
    )
    result = fit(data, BARE, initial)
    assert result.adequate and kinds(result) == ["scatter"]
    assert result.findings[0].size == pytest.approx(0.04, abs=0.01)
    assert result.best.estimates[0].low < 0.49 and result.best.estimates[0].high > 0.51


def test_weighed_amounts_move_unless_they_are_exact(measure):
    weighed = [start | {"A": start["A"] * x} for start, x in zip(STARTS, [1.04, 0.97, 0.96, 1.03])]
    data, stated = measure(CHAIN, weighed, T, sd=0.003)
    stated["A"] = [start["A"] for start in STARTS]
    result = fit(data, BARE, stated)
    assert result.adequate and (result.best.initial[:, 2] == 0).all()
    np.testing.assert_allclose(result.best.initial[:, 0], [start["A"] for start in weighed], rtol=0.01)
    assert (fit(data, BARE, stated, exact_initial=True).best.initial == stated[list("ABC")]).all(axis=None)


@pytest.mark.parametrize(("factor", "dose", "word"), [(1, 1, "dose"), (0.5, 0, "dilution")])
def test_a_jump_is_named_and_the_constant_survives(factor, dose, word):
    t, jump = np.arange(0.0, 31), 5.5
    after = (factor * np.exp(-0.1 * jump) + dose) * np.exp(-0.1 * (t - jump))
    left, total = np.where(t < jump, np.exp(-0.1 * t), after), np.where(t < jump, 1, factor + dose)
    data = decay(left, t).assign(B=total - left + np.random.default_rng(1).normal(0, 0.003, len(t)))
    result = fit(data, ["A -> B"])
    (finding,) = result.findings
    assert (finding.kind, finding.time) == ("jump", jump) and word in finding.message
    assert constants(result) == pytest.approx([0.1], rel=0.02)


def test_first_order_is_not_adequate_for_two_phases_of_nine_points():
    t = np.array([0, 1, 3, 7, 14, 28, 63, 91, 119.0])
    data = decay(0.85 * np.exp(-0.45 * t) + 0.15 * np.exp(-0.018 * t), t)
    assert kinds(result := fit(data, ["A -> 0"])) == ["misfit"] and not result.adequate
    assert fit(decay(np.exp(-0.2 * t), t), ["A -> 0"]).adequate


@pytest.mark.parametrize(
    ("truth", "wrong"),
    [
        (CHAIN, ["A -> B", "A -> C"]),
        (["A -> B; 0.5; order A=2", "B -> C; 0.3"], BARE),
        (["A <-> B; 0.5, 0.4", "B -> C; 0.3"], BARE),
    ],
)
def test_a_wrong_mechanism_is_not_blamed_on_the_runs(measure, truth, wrong):
    data, initial = measure(truth, STARTS, T)
    result = fit(data, wrong, initial)
    assert not result.adequate and kinds(result)[0] == "misfit" and "runs" not in kinds(result)


def test_a_wrong_model_makes_no_outlier_of_a_value_that_it_nearly_meets():
    result = fit(Path(__file__).parents[2] / "examples/runs.csv", ["A -> B", "A -> C"], workers=1)
    assert not result.adequate and not any(finding.kind == "outlier" for finding in result.findings)
