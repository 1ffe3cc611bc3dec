import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

import crninfer
from crninfer.errors import ComputationError
from crninfer.network.read import read_network
from crninfer.reporting.plots import style
from crninfer.studies.cutting import apply_cutoff
from crninfer.studies.evaluation import evaluate_cells
from crninfer.studies.grids import Method
from crninfer.studies.jobs import write_table
from crninfer.studies.metabolic import generate
from crninfer.studies.metabolism import grid as metabolic_grid
from crninfer.studies.metabolism import preset_figures
from crninfer.studies.metabolism.decoys import score_decoys, with_decoys, write_cells
from crninfer.studies.metabolism.figures import FIGURES
from crninfer.studies.metabolism.files import save
from crninfer.studies.metabolism.grid import Cell, cells_of, measure_ranks, recover_cells
from crninfer.studies.metabolism.scores import constants_r2, source_r2, stoichiometry_scores
from crninfer.studies.metabolism.source import recover_source
from crninfer.studies.methods import fit_cells

AXES = {"noise": [0, 0.01], "seeds": [3], "runs": [6], "metabolites": 32, "frames": 900}
SOURCE = [{"method": "mass-action", "integrator": name, "noise": 0} for name in ("euler", "accurate")]
CELL = Cell("rank-50", 0.01, 3, 6, 32, 900)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Each step as the workflow takes it."""
    folder, method = tmp_path_factory.mktemp("batch"), Method("penalised", "log-l1", units="raw", starts=1)
    write_cells([CELL], folder)
    fitted = fit_cells(folder, method)
    write_table(fitted["starts"], folder / "starts.parquet")
    starts = pd.read_parquet(folder / "starts.parquet")
    cuts = [apply_cutoff(fitted["estimates"], cutoff) for cutoff in ("ratio", "threshold-1")]
    scored = evaluate_cells(folder, [method], fitted["fits"], starts, pd.concat(cuts, ignore_index=True))
    return recover_cells(cells_of(["rank-50"], AXES)) | {
        "decoys": score_decoys(scored["cells"], scored["estimates"]),
        "ranks": measure_ranks(["rank-20"], [3]),
        "source": recover_source(SOURCE, 4, 100, crninfer.fit),
    }


def test_a_cell_of_full_size_is_its_preset():
    made = Cell("rank-70", 0.0, 3, 2, 100, 20).generate()
    assert made.network == generate("rank-70", frames=2, seed=3).network
    assert made.clean.shape == (2, 10, 100)


def test_the_grid_recovers_constants_and_coefficients(tables):
    grid = tables["grid"].set_index("noise")
    assert list(grid["rank"]) == [CELL.generate().rank] * 2
    assert grid["r2_constants"][0] > grid["r2_constants"][0.01] > 0.99
    assert (grid[["r2_stoichiometry", "exact_products"]] > 0.98).all(axis=None)
    assert len(tables["constants"]) == grid["reactions"].sum()


def test_a_failed_fit_keeps_its_row(monkeypatch):
    def blow_up(*arguments):
        raise ComputationError("It blows up.")

    monkeypatch.setattr(metabolic_grid, "fit_mechanism", blow_up)
    row = recover_cells([CELL])["grid"].iloc[0]
    assert row["failure"] == "It blows up." and np.isnan(row["r2_constants"]) and row["rank"] > 1


def test_scores_punish_a_wrong_scale_and_a_coefficient_that_was_not_learnt():
    assert constants_r2(np.array([0.01, 1.0]), np.array([0.1, 10.0])) == pytest.approx(0)
    assert constants_r2(np.array([0.01, 1.0]), np.array([0.0, 1.0])) == pytest.approx(-1)
    truth = read_network(["A + B -> 2 B", "B + C -> 2 C"])
    fitted = read_network(["A + B -> 2 B", "B + C -> C"]).reactions
    scores = stoichiometry_scores(
        truth, fitted, [{"reaction": 0, "species": "B", "coefficient": 1.2, "status": "estimated"}]
    )
    shares = {"exact_products": 0.5, "determined_products": 0.5, "wrongly_determined": 0.0}
    assert scores == pytest.approx({"r2_stoichiometry": 1 - 1.04 / 4} | shares)


def test_the_sources_measure_forgives_a_wrong_scale():
    true, fitted = np.array([0.01, 0.03, 0.1, 0.05]), np.array([0.2, 0.25, 0.9, 0.6])
    assert source_r2(true, fitted) == pytest.approx(linregress(np.log10(true), np.log10(fitted)).rvalue ** 2)
    assert source_r2(true, fitted) > 0.8 > 0 > constants_r2(true, fitted)


def test_the_sources_form_is_recovered_at_full_size_whichever_integrator_made_it(tables):
    rows = tables["source"]
    assert list(rows["euler_step"]) == pytest.approx([0.1, 0.0]) and rows["adequate"].all()
    assert (rows["twins"] > 0).all() and (rows["r2_without_twins"] > 0.9999).all()
    assert (rows[["r2_constants", "r2_source"]] > 0.95).all(axis=None)


def test_decoys_double_the_reactions_and_give_nothing_away():
    true = CELL.generate().bare
    mixed = with_decoys(true, np.random.default_rng(0)).reactions
    assert len({reaction.term for reaction in mixed}) == len(mixed) == 2 * len(true)
    assert set(true.reactions) < set(mixed) and set(true.reactions) != set(mixed[: len(true)])
    assert all(reaction.k is None for reaction in mixed)


def test_a_cutoff_removes_decoys_and_homeostasis_earns_no_credit(tables):
    fair, harsh = tables["decoys"].sort_values("cutoff").to_dict("records")
    assert fair["reactions"] == fair["decoys"] == 81
    assert fair["precision"] > 0.9 and min(fair["recall"], fair["r2_constants"]) > 0.99
    assert harsh["recall"] == 0


def test_ranks_are_measured_under_both_integrators(tables):
    ranks = tables["ranks"].set_index(["integrator", "homeostasis"])
    assert len(ranks) == 4 and set(ranks["published"]) == {20}
    assert ranks["rank"]["euler", True] == generate("rank-20", seed=3, published=True).rank


@pytest.mark.parametrize("name", FIGURES)
def test_each_table_has_a_figure(tables, name):
    made = FIGURES[name](tables[name])
    assert all(axes.lines for axes in made.axes) and style.render(made).startswith(b"\x89PNG")


def test_figures_show_what_the_generator_wrote(tmp_path):
    made = generate("rank-50", frames=200, n_metabolites=12, n_reactions=15)
    save(made, tmp_path)
    read = preset_figures.Generated.read(tmp_path)
    heatmap = preset_figures.activity(read).axes[1].images[0]
    matrix = preset_figures.stoichiometry([read]).axes[0].images[0]
    np.testing.assert_allclose(heatmap.get_array(), made.clean[0].T)
    np.testing.assert_array_equal(matrix.get_array(), made.reactions.stoichiometry.toarray())
    assert preset_figures.singular_values([read]).axes[0].lines[0].get_markevery() == [made.rank - 1]
