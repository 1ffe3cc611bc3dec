from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

import crninfer
from crninfer.fitting import long_records, stoichiometry
from crninfer.fitting.assessment.curvature import SparseCurvature
from crninfer.fitting.homeostasis import with_homeostasis
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals import weak
from crninfer.network.libraries.candidates import autocatalytic
from crninfer.network.model import Network
from crninfer.problem.pose import Measurements
from crninfer.studies.metabolic import generate, r_squared
from crninfer.studies.metabolism.scores import graph_of, stoichiometry_scores

SMALL = {"n_metabolites": 33, "n_reactions": 66}


def score(truth, result):
    return r_squared(np.log10(truth.k), np.log10(result.network.table.k[: len(truth.k)]))


@pytest.mark.parametrize("sparse", [False, True])
def test_clean_data_give_constants_homeostasis_and_types(sparse, monkeypatch):
    for module in (weak, long_records) if sparse else ():
        monkeypatch.setattr(module, "MAX_DENSE", 10)
    truth = generate("rank-50", frames=1000, seed=11, **SMALL)
    twice = Network.of([*truth.bare.reactions, truth.bare.reactions[4]], truth.species)
    result = crninfer.fit(truth.data, twice, homeostasis=True)
    k = result.network.table.k.copy()
    k[4] += k[66]
    np.testing.assert_allclose(k[:66], truth.k, rtol=1e-3)
    assert result.best.inseparable == ((4, 66),)
    rows = result.extras["homeostasis"]
    np.testing.assert_allclose([row["lambda"] for row in rows], truth.lambdas, rtol=0.02)
    np.testing.assert_allclose([row["baseline"] for row in rows], truth.baselines, rtol=0.02)
    assert [row["type"] for row in rows] == truth.types.tolist()
    assert {row["status"] for row in rows} == {"estimated"} and not result.findings
    assert result.network.table.k[4] == pytest.approx(result.network.table.k[66], rel=1e-3)


def test_multiple_shooting_recovers_constants_from_one_noisy_run():
    truth = generate("rank-50", noise=0.02, frames=1500, seed=12, **SMALL)
    result = crninfer.fit(truth.data, truth.bare, homeostasis=True)
    assert result.adequate and result.best.segments is not None
    assert score(truth, result) > 0.99
    assert "undetermined" in {row["status"] for row in result.extras["homeostasis"]}
    assert [finding.kind for finding in result.findings] == ["undetermined"]
    assert np.mean([e.low < k < e.high for e, k in zip(result.best.estimates, truth.k)]) > 0.85


def test_stoichiometry_is_learnt_from_the_graph_alone():
    truth = generate("rank-50", noise=0.01, runs=6, frames=150, seed=13, **SMALL)
    graph = [replace(r, products=((r.products[0][0], 1.0),)) for r in truth.bare.reactions]
    result = crninfer.fit(
        truth.data, Network.of(graph, truth.species), homeostasis=True, learn_stoichiometry=True
    )
    assert [r.change for r in result.network.reactions[:66]] == [r.change for r in truth.bare.reactions]
    assert score(truth, result) > 0.99


def test_coefficients_that_one_noisy_run_cannot_show_are_called_undetermined():
    truth = generate("rank-20", noise=0.05, seed=15, **SMALL)
    graph = with_homeostasis(graph_of(truth.reactions), ())
    network, table = stoichiometry.rounded(
        graph, stoichiometry._fluxes(Measurements.of(truth.data).pose(graph))
    )
    scores = stoichiometry_scores(truth.reactions, network.reactions, table)
    assert 0.2 < scores["determined_products"] < 0.9 and scores["wrongly_determined"] == 0
    assert scores["r2_stoichiometry"] > 0.95
    (finding,) = stoichiometry.with_coefficients(Outcome((), None), network, table).findings
    assert finding.kind == "undetermined"


def test_a_determined_coefficient_is_not_drawn_towards_its_peers():
    network = crninfer.read_network([f"A{i} -> B{i}" for i in range(13)])
    made = [(2.0, 0.01)] * 11 + [(3.0, 0.1), (0.0, 50.0)]
    fluxes = {i: {f"A{i}": (-1.0, 0.01), f"B{i}": flux} for i, flux in enumerate(made)}
    rows = stoichiometry.rounded(network, fluxes)[1][1::2]
    assert [(row["rounded"], row["status"]) for row in rows[-2:]] == [(3, "estimated"), (2, "undetermined")]


def test_many_constants_with_dense_curves_need_only_the_weak_start():
    truth = generate("rank-50", noise=0.01, runs=3, frames=60, seed=16, n_metabolites=10, n_reactions=21)
    result = crninfer.fit(truth.data, truth.bare, homeostasis=True)
    assert len(result.starts) == 1 and result.adequate and score(truth, result) > 0.95


def test_the_network_is_found_with_no_graph():
    truth = generate("rank-50", noise=0.01, runs=6, frames=200, seed=14, **SMALL)
    result = crninfer.infer(truth.data, autocatalytic(truth.species), homeostasis=True)
    found = {r.identity for r in result.network.reactions if len(r.reactants) == 2}
    assert found == {r.identity for r in truth.bare.reactions}
    assert "weak form" in result.notes[0]


@pytest.mark.parametrize("seed", range(4))
def test_sparse_variances_are_those_of_the_dense_inverse_even_beside_twins(seed):
    rng = np.random.default_rng(seed)
    slopes = rng.normal(size=(300, 80)) * (rng.random((300, 80)) < 0.03) + np.eye(300, 80)
    expected = np.diag(np.linalg.inv(slopes.T @ slopes))
    slopes = np.column_stack([slopes, slopes[:, 0], np.zeros(300)])
    found = SparseCurvature(np.ones(82), csr_array(slopes.T @ slopes), 300).se
    np.testing.assert_allclose(found[1:80] ** 2, expected[1:], rtol=1e-3)
    assert np.isinf(found[[0, 80, 81]]).all()


@pytest.mark.parametrize("lacking", [0, 8])
def test_homeostasis_is_named_only_if_it_explains_the_misfit(lacking):
    truth = generate("rank-50", noise=0.002, frames=600, seed=11, n_metabolites=33, n_reactions=72)
    result = crninfer.fit(truth.data, truth.bare.subset(range(lacking, 72)), workers=1)
    assert not result.adequate and ("--homeostasis" in result.problems[0]) == (not lacking)
