import functools

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer import InputError, infer
from crninfer.network.libraries.candidates import Candidates
from crninfer.problem.pose import Measurements
from crninfer.selection.search.prior import Prior
from crninfer.studies.recovery.problems import random_network

CHAIN, T = ["A -> B; 0.5", "B -> C; 0.3"], np.linspace(0, 10, 41)
STARTS = [{"A": 1, "B": 0, "C": 0}, {"A": 2, "B": 0.5, "C": 0}, {"A": 0.5, "B": 1, "C": 0.2}]
PYRIDINE = (
    "pyridine=C5H5N,piperidine=C5H11N,pentylamine=C5H13N,"
    "N_pentylpiperidine=C10H21N,dipentylamine=C10H23N,ammonia=NH3"
)


def equations(model):
    return {estimate.reaction.equation for estimate in model.estimates}


@pytest.mark.parametrize(
    ("suite", "cases", "exact"), [("study", 50, 0.85), ("small", 40, 0.8), ("medium", 15, 0.7)]
)
def test_recovery(recovery, suite, cases, exact):
    figures = recovery.measure(suite, cases, seed=101)
    assert figures["exact"] >= exact and figures["missed"] <= 0.05
    assert figures["covered"] >= 0.85 and figures["claimed"] <= figures["exact"] + 0.15


def test_the_published_recipe(recovery, monkeypatch):
    recipe = functools.partial(infer, penalty="log-l1", optimiser="bfgs", raw_units=True, noise=0.01)
    monkeypatch.setattr(crninfer, "infer", recipe)
    assert recovery.measure("study", 12, seed=101)["exact"] >= 0.5


@pytest.mark.parametrize("optimiser", ["gauss-newton", "bfgs"])
@pytest.mark.parametrize("scale", ["log", "linear"])
@pytest.mark.parametrize("penalty", ["l1", "log-l1", "approx-l0", "horseshoe"])
def test_every_recipe_finds_an_easy_network_and_records_its_starts(measure, optimiser, scale, penalty):
    data, initial = measure(CHAIN, STARTS, T, sd=0.002)
    library = crninfer.library(between=["A", "B", "C"])
    options = {"penalty": penalty, "optimiser": optimiser, "scale": scale, "starts": 4}
    result = infer(data, library, initial=initial, select="threshold", **options)
    if (optimiser, scale) != ("bfgs", "linear") or penalty == "l1":  # as published, those often go astray
        assert equations(result.best) == {"A -> B", "B -> C"}
    assert [len(start.k) for start in result.starts] == [6] * 4


@pytest.mark.parametrize("options", [{}, {"penalty": "log-l1"}])
def test_units_and_workers_change_nothing(measure, options):
    data, initial = measure(["A + B -> C; 0.6", "C -> A; 0.1"], STARTS[1:], T, sd=0.04)
    plain = infer(data, initial=initial, workers=1, **options)
    assert plain.to_dict() == infer(data, initial=initial, workers=3, **options).to_dict()
    data["time"] *= 3600
    data[["A", "B", "C"]] *= 1e-6
    initial[["A", "B", "C"]] *= 1e-6
    scaled = infer(data, initial=initial, **options)
    assert [equations(model) for model in scaled.credible] == [equations(model) for model in plain.credible]
    assert scaled.best.probability == pytest.approx(plain.best.probability, abs=0.01)


def test_probabilities_add_up_and_rivals_stand_in_for_one_another(measure):
    data, initial = measure(["A + K -> B + K; 0.5"], [{"A": 1, "K": 1, "B": 0}], T)
    result = infer(data, ["A -> B", "A + K -> B + K", "B -> A"], initial=initial)
    assert sum(model.probability for model in result.networks) == pytest.approx(1)
    for entry in result.reactions:
        share = sum(model.probability for model in result.networks if entry.equation in equations(model))
        assert entry.probability == pytest.approx(share)
    assert result.reactions[0].stand_ins == ("A + K -> B + K",) and len(result.credible) >= 2


def test_identical_dynamics_are_one_entry(measure):
    data, initial = measure(["A -> B; 0.5", "A -> C; 0.2"], STARTS, T)
    best = infer(data, ["A -> B", "A -> C", "A + B -> C", "2 A -> B + C; order A=1"], initial=initial).best
    assert equations(best) == {"A -> B", "A -> C"} and best.probability > 0.9
    assert len(best.alternatives) == 1


@pytest.mark.parametrize("made", [{"rho": 0.8, "sd": 0.03}, {"sd": 0.0, "share": 0.08}, {"sd": 0.0}])
def test_real_noise_buys_no_spurious_reactions(measure, made):
    results = [
        infer(data, initial=x0) for data, x0 in (measure(CHAIN, STARTS, T, seed=s, **made) for s in range(8))
    ]
    assert sum(equations(result.best) == {"A -> B", "B -> C"} and result.adequate for result in results) >= 7


def test_an_sd_does_not_collapse_on_eight_points(measure):
    for seed in range(10):
        data, initial = measure(CHAIN, STARTS[:1], T[5::5], sd=0.02, seed=seed)
        assert min(infer(data, initial=initial).noise.sd.values()) > 0.005


def test_computed_columns_count_once(measure):
    data, _ = measure(["A -> B; 0.5"], [{"A": 1, "B": 0}], T)
    with_total = infer(data.assign(Sum=data.A + data.B))
    assert with_total.species == ("A", "B") and with_total.conservation == ("A + B",)
    alone = crninfer.fit(data.drop(columns="B"), ["A -> B"], "A=1,B=0").best.estimates[0]
    twice = crninfer.fit(data.assign(B=1 - data.A), ["A -> B"], "A=1,B=0").best.estimates[0]
    assert twice.high - twice.low == pytest.approx(alone.high - alone.low, rel=0.03)


def test_misfit_is_said_first_and_not_patched(measure):
    data, initial = measure((CHAIN, CHAIN, ["A -> B; 0.8", "B -> C; 0.45"]), STARTS, T)
    result = infer(data, initial=initial)
    assert "runs disagree" in result.problems[0] and equations(result.best) == {"A -> B", "B -> C"}
    data, initial = measure(CHAIN, STARTS, T)
    result = infer(data, ["A -> C", "A -> B", "C -> A", "2 B -> C", "A + B -> 2 C"], initial=initial)
    assert "No candidate network fits" in result.problems[0] and result.best.probability < 0.9
    t = np.linspace(0, 100, 500)
    waves = pd.DataFrame(
        {"time": t, "A": 2 + np.sin(2 * t) + 0.05 * np.random.default_rng(0).normal(size=500)}
    )
    assert not infer(waves).adequate


def test_a_long_oscillating_record(measure):
    truth = ["A -> 2 A; 1.1", "A + B -> 2 B; 0.9", "B -> 0; 1.3"]
    data, _ = measure(truth, [{"A": 3, "B": 0.5}], np.linspace(0, 100, 400), sd=0.15)
    assert equations(infer(data).best) == {line.split(";")[0] for line in truth}


def test_keep_and_exclude(measure):
    data, initial = measure(CHAIN, STARTS, T)
    result = infer(data, keep=["C -> A", "A -> B; 0.5 fixed"], initial=initial)
    assert all({"C -> A", "A -> B"} <= equations(model) for model in result.networks)
    assert equations(result.best) == {"C -> A", "A -> B", "B -> C"}
    assert not any(
        "B -> C" in equations(m) for m in infer(data, exclude=["B -> C"], initial=initial).networks
    )
    with pytest.raises(InputError, match="both kept and excluded"):
        infer(data, keep=["A -> B"], exclude=["A -> B"])


@pytest.mark.parametrize("unbinding", [0.0, 1.5])
def test_a_hidden_enzyme(measure, unbinding):
    starts = [{"S": s, "E": e, "ES": 0, "P": 0} for s, e in [(2, 0.3), (2, 1), (1, 0.6), (3, 1.5)]]
    data, initial = measure([f"S + E <-> ES; 3, {unbinding}", "ES -> E + P; 1.5"], starts, T, columns="SP")
    credible = infer(data, initial=initial, hidden=["E", "ES"]).credible
    assert any(equations(model) - {"ES -> S + E"} == {"S + E -> ES", "ES -> P + E"} for model in credible)


def test_limits(measure):
    data, initial = measure(CHAIN, STARTS, T)
    result = infer(data, initial=initial, time_limit=1e-6)
    assert result.timed_out and "time limit" in result.notes[0] and result.best.estimates
    wide = pd.DataFrame(np.random.default_rng(0).random((20, 40))).add_prefix("X").assign(time=range(20))
    with pytest.raises(InputError, match="limit is 250,000.*--formulas"):
        infer(wide)


def test_pinene(shared):
    result = infer(shared / "data" / "kinetics" / "pinene.csv", initial="pinene=100,*=0")
    probability = {entry.equation: entry.probability for entry in result.reactions}
    assert min(probability["pinene -> dipentene"], probability["pinene -> alloocimene"]) > 0.9
    assert result.adequate and result.best.sse < 19.87  # the accepted mechanism's least


def test_pyridine(shared):
    folder, initial = shared / "data" / "kinetics", "pyridine=1,*=0"
    found = infer(folder / "pyridine.csv", initial=initial, formulas=PYRIDINE, reservoirs="H2,C5H12")
    accepted = crninfer.fit(folder / "pyridine.csv", folder / "pyridine.txt", initial)
    ours, theirs = (-2 * r.best.log_likelihood + len(r.network) * np.log(72) for r in (found, accepted))
    assert ours <= theirs


def test_steps_ten_decades_apart(measure):
    data, initial = measure(["A -> B; 1e6", "B -> C; 1e-4"], STARTS[:1], np.geomspace(1e-8, 1e5, 60))
    assert equations(infer(data, initial=initial).best) == {"A -> B", "B -> C"}


def test_keep_and_exclude_follow_a_mass_basis(measure):
    data, initial = measure(["2 A -> 2 B; 0.4"], [{"A": 1, "B": 0}], T)
    options = {"initial": initial, "formulas": "A=28,B=56", "basis": "mass"}
    assert equations(infer(data, keep=["2 A -> B"], **options).best) == {"2 A -> 2 B"}
    assert not infer(data, exclude=["2 A -> B"], **options).adequate


@pytest.mark.parametrize("species", [6, 14])
def test_totals_that_are_constant_by_accident_cost_the_true_reactions_nothing(species):
    """One run leaves many totals constant, and the simplest of them is seldom the true mass."""
    charged = 0
    for seed in range(6):
        made = random_network({"species": species, "runs": 1}, rng := np.random.default_rng(seed))
        frame = crninfer.simulate(made.truth, made.initial[0], made.times).to_frame()
        frame.iloc[:, 1:] += 0.02 * frame.iloc[:, 1:].max().to_numpy() * rng.normal(size=(41, species))
        problem = Measurements.of(crninfer.read_data(frame)).pose(made.truth)
        charged += Prior.of(problem, Candidates(made.truth, 0, {}), 100).is_unbalanced(np.arange(species))
    assert charged <= 1
