"""Default answers on files with a laboratory's ordinary errors, which the manual's script simulates."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import crninfer
from crninfer.data.read import read_data
from crninfer.problem.pose import Measurements
from crninfer.reporting.design_output import describe_design
from crninfer.reporting.summary import summary_of
from crninfer.selection.laws.mechanism import Step
from crninfer.selection.laws.scope import Scope, space_of
from crninfer.selection.laws.stoichiometry import main_direction, parallel_steps

EXAMPLES = Path(__file__).parents[2] / "examples"
STABILITY = EXAMPLES / "temperatures/stability.csv"
CHARGED = [[100, 150, 0, 0], [100, 150, 0, 0], [100, 250, 0, 0], [50, 150, 0, 0]]


def simulated(name, seed, monkeypatch):
    simulate, generator = runpy.run_path(EXAMPLES / "simulate.py")[name], np.random.default_rng
    with monkeypatch.context() as patch:
        patch.setattr(np.random, "default_rng", lambda _: generator(seed))
        return simulate()


def acylation(seed, monkeypatch, typed=False):
    table = simulated("acylation", seed, monkeypatch)
    if typed:
        table.loc[table["time (min)"] == 0, table.columns[3:]] = CHARGED
    return table


def equations(result):
    return [estimate.reaction.equation for estimate in result.best.estimates]


def is_typed(table):
    return Measurements.of_study(read_data(table), (), True).typed


@pytest.mark.parametrize("seed", range(5))
def test_first_rows_count_as_typed_only_if_they_were(seed, monkeypatch):
    measured = acylation(seed, monkeypatch)
    measured.loc[measured["time (min)"] == 0, measured.columns[5:]] = 0.0  # no peak was seen
    assert not is_typed(measured) and is_typed(acylation(seed, monkeypatch, typed=True))


def test_typed_first_rows_leave_weighing_and_calibration_in_doubt(monkeypatch):
    result = crninfer.infer(acylation(4, monkeypatch, typed=True), workers=1)
    assert equations(result) == ["diol + Ac2O -> monoester", "Ac2O + monoester -> diester"]
    assert result.adequate and [f.kind for f in result.findings].count("calibration") <= 1


def test_parallel_reactions_keep_their_own_activation_energies():
    result = crninfer.infer(STABILITY, workers=1)
    assert equations(result) == ["drug -> acid", "drug -> epimer"] and result.adequate
    assert [e.activation.value for e in result.best.estimates] == pytest.approx([85, 105], rel=0.05)


@pytest.fixture
def parallel():
    network = crninfer.read_network(["drug -> acid", "drug -> epimer"])
    return Measurements.of_study(read_data(STABILITY), (), True).pose(network)


def test_products_that_keep_their_ratio_are_tried_as_parallel_reactions(parallel):
    steps = parallel_steps(direction := main_direction(parallel), parallel.network.species)
    assert direction.single and [s.reaction.equation for s in steps] == ["drug -> acid", "drug -> epimer"]


def test_a_law_may_saturate_in_the_intermediate(parallel):
    space = space_of(parallel, main_direction(parallel), [], Scope())
    step = Step((("X1", 1.0),), (("acid", 1.0),), saturating="X1")
    assert space.strain((step,), {(step.sides, "Km"): parallel.scale.min() / 3}) == pytest.approx(0)


def test_a_network_that_imitates_an_undeclared_feed_is_not_to_be_relied_on():
    result = crninfer.infer(EXAMPLES / "dosing/fed_batch.csv", workers=1)
    assert summary_of(result).headline == "Do not rely on this model"
    assert any("--additions" in problem for problem in result.problems)


@pytest.mark.parametrize("seed", [0, 28])
def test_noise_that_grows_with_the_signal_is_not_taken_for_outliers_or_a_calibration(seed, monkeypatch):
    law = "substrate -> P; rate = kcat * enzyme * substrate / (Km * (1 + inhibitor / Ki) + substrate)"
    data, signal = simulated("phosphatase", seed, monkeypatch), "A405 = 0.018 * P + blank"
    result = crninfer.fit(data, [law], "P=0", observe=signal, workers=1)
    assert {finding.kind for finding in result.findings} == {"scatter"}
    assert result.best.parameters[0].value == pytest.approx(10, rel=0.05)


def test_a_design_doubles_the_loading_that_never_varied_and_gives_its_unit():
    plan = crninfer.design(crninfer.infer(EXAMPLES / "heck_pilot.csv", workers=1))
    assert "Pd = 4 mM" in describe_design(plan)
