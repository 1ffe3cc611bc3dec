from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.long_records import segments_of
from crninfer.fitting.optimisers.starts import weak_start
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.parallel import Workers
from crninfer.problem.flaws import Flaws
from crninfer.problem.initial import with_additions
from crninfer.problem.pose import Measurements

TRUTH = {"A + B -> P": 0.9, "B + P -> Q": 0.25}
LINES = [f"{equation}; {k}" for equation, k in TRUTH.items()]
START = "A=1,volume=10,*=0"
FEED = [{"time": 0, "until": 6, "volume": 5, "B": 3}, {"time": 8, "volume": 2, "A": 2}]


def fed_batch(sd=0.005, seed=0, count=49, additions=FEED):
    frame = crninfer.simulate(LINES, START, np.linspace(0, 12, count), additions=additions).to_frame()
    frame.iloc[:, 1:] += sd * np.random.default_rng(seed).normal(size=(count, 4))
    return frame


def posed(frame):
    data = with_additions(crninfer.read_data(frame), FEED, START)
    return Measurements.of(data, screen=False).pose(crninfer.read_network([*TRUTH]), START)


@pytest.mark.parametrize("seed", range(3))
def test_a_fed_batch_run_gives_back_its_network(seed):
    result = crninfer.infer(fed_batch(seed=seed), initial=START, additions=FEED, workers=1)
    assert {e.reaction.equation: e.reaction.k for e in result.best.estimates} == pytest.approx(
        TRUTH, rel=0.04
    )
    assert result.adequate and not any(finding.kind == "jump" for finding in result.findings)


def test_a_declared_dose_is_no_jump_and_is_saved_and_predicted(tmp_path):
    times, dose = np.arange(0, 32.0, 2), {"time": 15, "A": 1}
    a = np.exp(-0.2 * times) + (times > 15) * np.exp(-0.2 * (times - 15))
    frame = pd.DataFrame({"time": times, "A": a, "B": 1 + (times > 15) - a})
    frame[["A", "B"]] += 0.01 * np.random.default_rng(1).normal(size=(len(times), 2))
    crninfer.infer(frame, additions=dose, workers=1).save(tmp_path)
    result = crninfer.load(tmp_path)
    (estimate,) = result.best.estimates
    assert (
        estimate.reaction.equation == "A -> B" and estimate.low < 0.2 < estimate.high and not result.findings
    )
    np.testing.assert_allclose(result.predict(times)["A"], a, atol=0.02)
    np.testing.assert_allclose(result.predict(times, "A=1,B=0")["A"], np.exp(-0.2 * times), atol=0.01)
    other = result.predict([5, 10], "*=0", additions={"time": 5, "A": 2}, bands=True)
    assert other["A"][0] == 0 and other["A_low"][1] < 2 / np.e < other["A_high"][1]


def test_each_run_has_its_own_rows_and_volume():
    slow = [{"time": 1, "until": 11, "volume": 5, "B": 3}]
    frames = [
        fed_batch().assign(experiment="fast"),
        fed_batch(seed=1, additions=slow).assign(experiment="slow"),
    ]
    rows = pd.concat(
        [pd.DataFrame(FEED).assign(experiment="fast"), pd.DataFrame(slow).assign(experiment="slow")]
    )
    initial = pd.DataFrame(
        {"experiment": ["fast", "slow"], "A": 1, "B": 0, "P": 0, "Q": 0, "Volume (L)": 0.01}
    )
    result = crninfer.fit(
        pd.concat(frames), [*TRUTH], initial, additions=rows.rename(columns={"volume": "volume (mL)"})
    )
    assert [e.reaction.k for e in result.best.estimates] == pytest.approx([*TRUTH.values()], rel=0.02)


def test_a_stock_that_is_too_strong_is_named_and_buys_no_reaction():
    frame = fed_batch(additions=[{**FEED[0], "B": 3.15}, FEED[1]])
    result = crninfer.infer(frame, initial=START, additions=FEED, workers=1)
    assert {e.reaction.equation for e in result.best.estimates} == {*TRUTH}
    assert any("stock of B" in finding.message for finding in result.findings)


def test_the_gradient_crosses_the_breakpoints_with_every_flaw():
    problem = posed(fed_batch()).with_flaws(Flaws(weighed=0.03, speed=0.05, gain=0.02, offset=0.01))
    shooting = Shooting(problem, Noise.of(problem.samples, 0.01), rtol=1e-10)
    fit = Fit(np.arange(2), np.array([0.8, 0.3]), 0.01 * np.sin(np.arange(len(problem.parameters))))
    steps = 1e-6 * np.eye(len(fit.point))
    sides = [
        [shooting.measure(fit.at(fit.point + sign * step)).deviance for step in steps] for sign in (1, -1)
    ]
    np.testing.assert_allclose(
        shooting.evaluate(fit).gradient, np.subtract(*sides) / 4e-6, rtol=1e-4, atol=1e-2
    )


def test_the_weak_form_and_segments_respect_the_additions():
    problem, k = posed(fed_batch(sd=0, count=241)), np.array([*TRUTH.values()])
    fit = weak_start(WeakForm.of(problem), np.arange(2))[1]
    np.testing.assert_allclose(fit.k, k, rtol=1e-4)
    segments, true = segments_of(problem, Noise.of(problem.samples, 0.01), Workers()), replace(fit, k=k)
    path = segments.at(true, segments.first_nodes(true, smooth=False))
    assert len(path.pieces) > 10
    np.testing.assert_allclose(path.predicted, problem.samples.value, atol=1e-5)


def test_a_reagent_that_is_added_but_not_measured_must_be_declared():
    frame = fed_batch().drop(columns="B")
    with pytest.raises(crninfer.InputError, match="'B' is not a species.*--hidden"):
        crninfer.infer(frame, initial=START, additions=FEED)
    result = crninfer.fit(frame, [*TRUTH], START, additions=FEED, workers=1)
    assert [e.reaction.k for e in result.best.estimates] == pytest.approx([*TRUTH.values()], rel=0.05)


def test_an_added_reagent_with_a_stated_start_is_a_species_of_the_search():
    result = crninfer.infer(fed_batch().drop(columns="B"), initial=f"B=0,{START}", additions=FEED, workers=1)
    found = {e.reaction.identity: e.reaction.k for e in result.best.estimates}
    assert found == pytest.approx({r.identity: r.k for r in crninfer.read_network(LINES).reactions}, rel=0.05)


@pytest.fixture(scope="module")
def fed():
    return crninfer.fit(fed_batch(), [*TRUTH], START, additions=FEED, workers=1)


def test_a_plan_repeats_the_first_runs_additions(fed):
    best = crninfer.optimise(fed, maximise="P", ranges="time=6")
    assert best.predicted == pytest.approx(fed_batch(sd=0).set_index("time").P[6], rel=0.01)
    assert "Make the additions of run run1, to a volume of 10." in best.notes
    plan = crninfer.design(fed, ranges="*=0,A=1", samples=4)
    made = plan.additions.set_index("experiment")
    np.testing.assert_array_equal(made.loc["design1"], made.loc["run1"])
    assert plan.initial.volume.tolist() == [10, 10]


def test_a_plan_that_charges_the_fed_reagent_is_a_batch(fed):
    best = crninfer.optimise(fed, maximise="P", ranges="B=1,time=6")
    batch = crninfer.simulate(LINES, "A=1,B=1,*=0", [6]).to_frame()
    assert best.additions is None and best.predicted == pytest.approx(batch.P[0], rel=0.01)
    assert any("the ranges charge B at the start" in note for note in best.notes)


def test_a_run_that_starts_during_a_feed_is_repeated_from_there():
    frame = fed_batch(sd=1e-4).query("time >= 2")
    result = crninfer.fit(frame, [*TRUTH], "volume=10", additions=FEED, workers=1)
    best = crninfer.optimise(result, maximise="P", ranges="time=8")
    assert best.predicted == pytest.approx(frame.set_index("time").P[10], rel=0.005)


CATALYSED, CHARGE = ["A + B + cat -> P + cat; 20"], "A=1,B=0.3,P=0,volume=10"


def catalysed(additions, loading=0.02, sd=0.0):
    """The file gives the loading as it was charged."""
    start = f"{CHARGE},cat={loading}" if additions else f"A=1,B=1.5,P=0,cat={loading}"
    frame = crninfer.simulate(CATALYSED, start, np.linspace(0, 12, 37), additions=additions).to_frame()
    frame[["A", "B", "P"]] += sd * np.random.default_rng(0).normal(size=(37, 3))
    return frame.assign(cat=loading, run=f"with {loading}")


@pytest.mark.parametrize("law", ["order cat=1", "rate = k * A * B * cat"])
def test_a_feed_dilutes_a_loading(law):
    result = crninfer.fit(catalysed(FEED), [f"A + B -> P; {law}"], CHARGE, additions=FEED, workers=1)
    assert result.best.estimates[0].reaction.k == pytest.approx(20, rel=1e-3) and result.adequate


def test_a_stated_condition_is_not_diluted():
    frame = fed_batch(sd=1e-4).assign(light=2.0)
    lines = [f"{equation}; order light=1" for equation in TRUTH]
    result = crninfer.fit(frame, lines, START, additions=FEED, condition=["light"], workers=1)
    assert [2 * e.reaction.k for e in result.best.estimates] == pytest.approx([*TRUTH.values()], rel=0.01)


@pytest.mark.parametrize("loadings", [(0.02,), (0.02, 0.05)])
def test_a_diluted_catalyst_is_not_taken_for_a_fading_one(loadings, tmp_path):
    frame = pd.concat([catalysed(FEED, each, 0.003) for each in loadings])
    crninfer.infer(frame, initial=CHARGE, additions=FEED, workers=1).save(tmp_path)
    result = crninfer.load(tmp_path)
    assert {order.name: order.value for order in result.orders}["cat"] == pytest.approx(1, abs=0.15)
    assert all(claim.probability < 0.3 for claim in result.claims)


def test_a_law_from_batches_predicts_a_run_whose_feed_dilutes_its_catalyst(tmp_path):
    crninfer.fit(catalysed(None), ["A + B -> P; order cat=1"], workers=1).save(tmp_path)
    expected = catalysed(FEED, 0.03)
    found = crninfer.load(tmp_path).predict(expected.time, f"{CHARGE},cat=0.03", additions=FEED)
    np.testing.assert_allclose(found.P, expected.P, atol=1e-3)
