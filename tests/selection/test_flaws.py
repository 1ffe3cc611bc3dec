from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer import infer

T = np.linspace(0, 20, 21)
DIMER = ["A -> B; 0.4", "2 B <-> C; 0.8, 0.1"]
START = [{"A": 1, "B": 0, "C": 0}]


def equations(result):
    return {estimate.reaction.equation for estimate in result.best.estimates}


def found(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


def noisy(**columns):
    rng = np.random.default_rng(3)
    return pd.DataFrame(
        {"time": T} | {name: x + 0.005 * rng.normal(size=len(T)) for name, x in columns.items()}
    )


@pytest.mark.parametrize(("row", "column"), [(1, "A"), (6, "B"), (15, "C")])
def test_a_stray_point_is_named_and_buys_no_reaction(measure, row, column):
    data, _ = measure(DIMER, START, T, sd=0.005)
    data.loc[row, column] /= 2
    result = infer(data)
    assert equations(result) == {"A -> B", "2 B -> C", "C -> 2 B"}
    assert [(each.time, each.column) for each in found(result, "outlier")] == [(T[row], column)]


def test_an_offset_is_no_second_order_reaction():
    result = infer(noisy(A=0.9 * np.exp(-0.25 * T) + 0.06))
    assert equations(result) == {"A -> 0"} and found(result, "offset")[0].size == pytest.approx(
        0.06, abs=0.01
    )


def test_a_dead_time_is_no_autocatalysis():
    left = np.exp(-0.3 * np.maximum(T - 2.5, 0))
    result = infer(noisy(A=left, B=1 - left))
    assert equations(result) == {"A -> B"} and found(result, "delay")
    assert result.best.estimates[0].reaction.k == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize("kind", ["dose", "dilution"])
def test_a_jump_is_named_and_not_explained(kind):
    left, late = np.exp(-0.2 * T), T > 9.5
    added = 0.8 * late * np.exp(-0.2 * (T - 9.5))
    dosed = {"A": left + added, "B": 1 - left + 0.8 * late - added}
    result = infer(
        noisy(
            **dosed if kind == "dose" else {"A": left * (1 - 0.3 * late), "B": (1 - left) * (1 - 0.3 * late)}
        )
    )
    assert equations(result) == {"A -> B"}
    assert [(jump.time, kind in jump.message) for jump in found(result, "jump")] == [(9.5, True)]


def test_runs_that_differ_in_rate_buy_no_reaction(measure):
    runs = tuple([f"A -> B; {0.5 * speed}", f"B -> C; {0.3 * speed}"] for speed in (0.9, 1.0, 1.1))
    starts = [{"A": 1, "B": 0, "C": 0}, {"A": 2, "B": 0.5, "C": 0}, {"A": 0.5, "B": 1, "C": 0.2}]
    data, initial = measure(runs, starts, T / 2)
    result = infer(data, initial=initial)
    assert equations(result) == {"A -> B", "B -> C"} and result.adequate
    assert found(result, "scatter")[0].size == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_fast_intermediate_needs_no_bypass(seed):
    frame = crninfer.simulate(["A -> B; 0.25", "B -> C; 15"], {"A": 100, "*": 0}, T).to_frame()
    frame[list("ABC")] += [0.5, 0.005, 0.5] * np.random.default_rng(1).normal(size=(len(T), 3))
    result = infer(frame, seed=seed)
    assert {"A -> B", "B -> C"} in [
        {e.reaction.equation for e in model.estimates} for model in result.credible
    ]


def test_one_long_run_of_a_chain(measure):
    truth = [
        "A -> B; 0.9",
        "B -> C; 0.4",
        "B + C -> D; 0.8",
        "D -> E; 0.3",
        "D + E -> F; 0.6",
        "E + F -> G; 0.7",
    ]
    data, initial = measure(
        truth, [dict(zip("ABCDEFG", [1.2, 0.5, 0.3, 0.9, 1.4, 0.6, 0.8]))], np.linspace(0, 10, 200)
    )
    assert equations(infer(data, initial=initial)) == {line.split(";")[0] for line in truth}


def test_a_reaction_that_cannot_fire_is_never_reported_and_unseen_ones_are_bounded(measure):
    data, initial = measure(["A -> B; 0.3"], [{"A": 1, "B": 0}], T)
    result = infer(data, ["A -> B", "Z -> B", "2 A -> B"], initial=initial.assign(Z=0.0), hidden="Z")
    assert "Z -> B" not in {each.equation for each in result.reactions}
    assert any("could hide" in note for note in result.notes)


def test_the_same_call_gives_the_same_result_whatever_ran_before(measure):
    data, _ = measure(DIMER, START, T[::3], sd=0.03)
    first = infer(data).to_dict()
    infer(measure(DIMER, START, T, seed=1)[0])
    assert infer(data).to_dict() == first


@pytest.mark.parametrize(("flaw", "index"), [("response", 97), ("faster", 69), ("baseline", 62)])
def test_errors_learnt_at_a_wrong_network_do_not_make_it_sure(shared, monkeypatch, flaw, index):
    monkeypatch.syspath_prepend(shared / "bench")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    laboratory = import_module("laboratory")
    assert laboratory.score(laboratory.flawed_case(flaw, index, 77))["exact"]
