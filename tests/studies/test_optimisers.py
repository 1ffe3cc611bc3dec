import pytest

from crninfer.studies.cells import Question, cells_in, read_truth
from crninfer.studies.metrics import Judge
from crninfer.studies.optimisers.trials import summarise, trial, trials
from crninfer.studies.recovery.problems import simulate_cells


@pytest.fixture
def judge(tmp_path):
    simulate_cells([{"problem": "case-study", "k1": 1, "k18": 1, "noise": 0.01, "replicate": 201}], tmp_path)
    (cell,) = cells_in(tmp_path)
    return Judge(Question.read(cell), read_truth(cell)[0])


def test_our_bfgs_and_scipys_reach_one_optimum_where_the_penalty_has_no_cusp(judge):
    ours, theirs = (trial(judge, "l1", name, "log", 2)["loss"] for name in ("bfgs", "scipy-bfgs"))
    assert ours == pytest.approx(theirs, abs=0.5)  # a flat valley; a stall is hundreds above


def test_on_the_linear_scale_both_stall_unless_the_constants_are_rescaled(judge):
    ours, theirs, restarted = (
        trial(judge, "log-l1", name, "linear", 3)["loss_offset"]
        for name in ("bfgs", "scipy-bfgs", "restarted-bfgs")
    )
    assert restarted < min(ours, theirs) / 2


def test_gauss_newton_reaches_the_truths_loss_on_random_networks():
    grid = {"species": [4, 5], "runs": 3, "noise": 0.02, "replicate": [201, 202]}
    found = summarise(trials("log-l1", {"random": grid}, 5)).set_index("optimiser")
    assert found.loc["gauss-newton", "solved"] == 4 and found.loc["gauss-newton", "exact"] >= 3
