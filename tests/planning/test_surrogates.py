import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from crninfer.planning.cells import NamedTable
from crninfer.planning.yields import gp
from crninfer.planning.yields.acquisition import expected_improvement, gibbon
from crninfer.planning.yields.belief import Pending
from crninfer.planning.yields.kernels import KERNELS
from crninfer.planning.yields.planner import SURROGATES, Planner
from crninfer.planning.yields.table import read_experiments
from crninfer.planning.yields.validation import held_out, scores


def experiments_of(table):
    return read_experiments(NamedTable(table, "table"), "Yield")


@pytest.mark.parametrize("cells", [0, 10**6])
@pytest.mark.parametrize(("name", "nu"), [("rbf", np.inf), ("matern", 2.5)])
def test_predictions_match_scikit_learn(name, nu, cells, monkeypatch):
    monkeypatch.setattr(gp, "_CACHED_CELLS", cells)
    x = np.random.default_rng(0).random((40, 2))
    x = (x - x.min(axis=0)) / np.ptp(x, axis=0)
    y, known, rows = np.sin(4 * x[:, 0]) + x[:, 1], np.arange(25), np.arange(25, 40)
    factors = experiments_of(pd.DataFrame(x, columns=["a", "b"]).assign(Yield=y)).factors
    process = gp.fit_process(KERNELS[name](factors), known, y[known])
    belief = process.belief(known, y[known], rows)
    kernel = process.amplitude * kernels.Matern(np.exp(process.theta[2:]), nu=nu)
    reference = GaussianProcessRegressor(kernel, alpha=process.noise, optimizer=None)
    mean, covariance = reference.fit(x[known], y[known]).predict(x[rows], return_cov=True)
    np.testing.assert_allclose(belief.mean, mean, atol=1e-9)
    np.testing.assert_allclose(belief.covariance(rows - 25, rows - 25), covariance, atol=1e-9)
    _, sd = reference.fit(x[:27], y[:27]).predict(x[rows], return_std=True)
    np.testing.assert_allclose(Pending(belief).add(0).add(1).variance, sd**2, atol=1e-9)


@pytest.mark.parametrize("name", KERNELS)
def test_gradient_and_diagonal(name, full):
    kernel, rows = KERNELS[name](experiments_of(full).factors), np.arange(0, 60, 4)
    rng = np.random.default_rng(1)
    theta, y, pairs = rng.normal(size=2 + kernel.size), rng.normal(size=15), kernel.compare(rows, rows)
    numeric = approx_fprime(theta, lambda t: gp.GaussianProcess(kernel, t).loss(pairs, y)[0], 1e-7)
    assert gp.GaussianProcess(kernel, theta).loss(pairs, y)[1] == pytest.approx(numeric, rel=1e-3, abs=1e-4)
    assert kernel.diagonal(rows) == pytest.approx(np.diag(kernel.evaluate(theta[2:], pairs)[0]))


def test_acquisitions_match_their_definitions(table):
    belief = Planner().predict(experiments_of(table), np.arange(4, 60), np.random.default_rng(0))
    law, maxima = stats.norm(belief.mean[30], belief.variance[30] ** 0.5), [0.5, 2.0]
    gain = law.expect(lambda v: v - belief.best, lb=belief.best)
    assert expected_improvement(Pending(belief))[30] == pytest.approx(gain)
    capped = [stats.truncnorm(-np.inf, (m - law.mean()) / law.std(), scale=law.std()).var() for m in maxima]
    information = np.log((law.var() + belief.noise) / (np.array(capped) + belief.noise)).mean() / 2
    rows = np.array([31, 30])
    joint = belief.covariance(rows, rows) + belief.noise * np.eye(2)
    repulsion = np.log(np.linalg.det(joint) / np.diag(joint).prod()) / 2
    assert gibbon(belief, np.array(maxima))(Pending(belief).add(31))[30] == pytest.approx(
        information + repulsion
    )


@pytest.mark.parametrize("surrogate", SURROGATES)
def test_held_out_rows_are_predicted_with_honest_bars(surrogate, full):
    found = scores(held_out(experiments_of(full), Planner(surrogate=surrogate)))
    assert found["r2"] > 0.7 and found["coverage"] > 0.8


@pytest.mark.parametrize("few", [0, 256])
def test_shared_fragments_match_rdkit(few, monkeypatch):
    monkeypatch.setattr("crninfer.planning.yields.factors._FEW_LEVELS", few)
    smiles = ["CCCCCCO", "CCCCCCCCCCCCO", "c1ccc(Pc2ccccc2)cc1", "CC(C)(C)P(c1ccccc1)C(C)(C)C"]
    (factor,) = experiments_of(pd.DataFrame({"SMILES": smiles, "Yield": 1.0})).factors
    generator = GetMorganGenerator(radius=2, fpSize=512, includeChirality=True)
    counts = [generator.GetCountFingerprint(Chem.MolFromSmiles(text)) for text in smiles]
    shared = [[(a & b).GetTotalVal() for b in counts] for a in counts]
    rows = np.arange(4)
    np.testing.assert_array_equal(factor.compare(rows, rows, "products"), shared + np.eye(4))
