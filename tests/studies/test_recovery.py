import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear

from crninfer import read_network
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.selection.penalised.sindy import reactive_sindy
from crninfer.studies.cells import Question, cells_in, read_truth
from crninfer.studies.cutting import apply_cutoff
from crninfer.studies.evaluation import evaluate_cells
from crninfer.studies.grids import Method, cell_name
from crninfer.studies.jobs import read_tables, write_table
from crninfer.studies.methods import fit_cells
from crninfer.studies.metrics import Judge
from crninfer.studies.recovery.aggregation import aggregate
from crninfer.studies.recovery.problems import random_network, simulate_cells

CELL = {"problem": "case-study", "k1": 1, "k18": 3, "noise": 0.01, "replicate": 1}
PENALISED = Method("penalised", "log-l1", "gauss-newton", "log", "raw", 1, 3)
METHODS = [PENALISED, Method("sindy", units="raw", strength=1), Method("search")]


@pytest.fixture
def cell(tmp_path):
    simulate_cells([CELL], tmp_path / "batch")
    return cells_in(tmp_path / "batch")[0]


def study(batch, methods):
    """The stages in turn, through Parquet as in the workflow."""
    for method in methods:
        for name, table in fit_cells(batch, method).items():
            write_table(table, batch.parent / name / method.name)
    fits, starts, estimates = (
        read_tables((batch.parent / n).iterdir()) for n in ("fits", "starts", "estimates")
    )
    return evaluate_cells(batch, methods, fits, starts, apply_cutoff(estimates, "ratio"))


def test_a_cell_does_not_depend_on_its_batch(cell, tmp_path):
    simulate_cells([CELL | {"k1": 10}, CELL], tmp_path / "other")
    assert (tmp_path / "other" / cell.name / "data.csv").read_bytes() == (cell / "data.csv").read_bytes()


@pytest.mark.parametrize("size", [3, 6])
def test_random_networks_conserve_mass_and_use_every_species(size):
    truth = random_network({"species": size, "runs": 1}, np.random.default_rng(size)).truth
    change = truth.stoichiometry.toarray()
    assert change.shape == (size, size) and np.abs(change).sum(axis=1).all()
    assert lsq_linear(change.T, np.zeros(size), bounds=(1, np.inf), method="bvls").cost < 1e-12


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.family)
def test_methods_fit_without_the_truth(cell, method):
    (cell / "truth.txt").unlink()
    (cell / "parameters.json").unlink()
    tables = fit_cells(cell.parent, method)
    assert tables["fits"]["status"].tolist() == ["fitted"]
    assert tables["estimates"]["k"].min() >= 0 and tables["estimates"]["k"].max() > 0.5


def test_sindy_meets_the_optimality_conditions_of_the_lasso(cell):
    weak = WeakForm.of(Question.read(cell).problem)
    network, unit = weak.problem.network, np.linspace(0.5, 2, 30)
    terms = weak.integrals[:, network.table.term]
    design = np.concatenate([terms * row for row in network.stoichiometry.toarray()])
    target = weak.change.T.ravel()
    k = reactive_sindy(weak, unit, 0.01)
    pull = unit * (design.T @ (target - design @ k)) / (0.01 * (unit * (design.T @ target)).max())
    assert 0 < np.count_nonzero(k) < 30
    np.testing.assert_allclose(pull[k > 0], 1, atol=1e-3)
    assert pull.max() < 1.001


def test_metrics_of_answers_whose_scores_are_known(cell):
    judge = Judge(Question.read(cell), read_truth(cell)[0])
    true = judge.true_k
    assert sorted(true[true > 0]) == [1, 1, 3]
    assert judge.estimate(true) == pytest.approx(
        {"largest_relative_error": 0, "trajectory_error": 0, "share_negligible": 0.9}, abs=1e-5
    )
    assert judge.estimate(1.5 * true)["largest_relative_error"] == pytest.approx(0.5)
    assert judge.structure(true, true > 0) == {"kept": 3, "precision": 1, "recall": 1, "exact": True}
    wrong = true == 1
    wrong[-2:] = True
    assert judge.structure(wrong * 1.0, wrong) == {
        "kept": 4,
        "precision": 0.5,
        "recall": 2 / 3,
        "exact": False,
    }
    assert judge.separable(true + 0.1) and not judge.separable(true + 4 * wrong)


def test_a_true_reaction_counts_for_its_equivalent_candidate(cell):
    (cell / "candidates.txt").write_text("2 X1 -> X1 + X2\nX3 -> X1\n")
    judge = Judge(Question.read(cell), read_network(["2 X1 -> 2 X2; 0.5"]))
    assert judge.true_k.tolist() == [1.0, 0.0]


def test_cutoffs_spare_required_reactions_and_a_search():
    estimates = pd.DataFrame({"cell": "c", "method": list("aaaabb"), "k": [1e-9, 2, 0.005, 1e-9, 1e-3, 0]})
    estimates["scaled"] = estimates["k"].where(estimates["method"] == "a")
    estimates["required"] = estimates.index == 0
    assert apply_cutoff(estimates, "ratio")["kept"].tolist() == [1, 1, 1, 0, 1, 0]
    assert apply_cutoff(estimates, "threshold-1e-2")["kept"].tolist() == [1, 1, 0, 0, 1, 0]


def test_a_cell_whose_fits_all_fail_is_a_row_that_says_so(cell):
    shutil.copytree(cell, broken := cell.with_name("broken"))
    (broken / "keep.txt").write_text("2 X3 -> 3 X3; 1e6 fixed\n")
    tables = study(cell.parent, [PENALISED])
    cells = tables["cells"].set_index("cell")
    assert cells["status"].to_dict() == {"broken": "failed", cell.name: "fitted"}
    assert "None of the 3 starts" in cells.loc["broken", "failure"] and cells.loc["broken", "recall"] == 0
    assert tables["starts"].query("cell == 'broken'")["status"].tolist() == ["failed"] * 3


def test_the_tables_hold_what_is_wanted_and_every_column_is_documented(cell):
    wanted = {cell_name(CELL): [PENALISED.name, "search"]}
    tables = aggregate(study(cell.parent, METHODS), wanted, {})
    assert [len(tables[name]) for name in ("cells", "starts", "estimates", "summary")] == [2, 3, 60, 2]
    search = tables["cells"].set_index("method").loc["search"]
    assert search["exact"] and search["covered"] and -10 < search["loss_offset"] <= 0
    manual = (Path(__file__).parents[2] / "docs/workflow.md").read_text(encoding="utf-8")
    assert {column for table in tables.values() for column in table} <= set(re.findall(r"`(\w+)`", manual))
