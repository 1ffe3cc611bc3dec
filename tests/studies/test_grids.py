import pytest

from crninfer.studies.grids import GridPlan, cell_name, cell_seed


def section(k1=(1, 3), strength=(1,), cells_per_job=100):
    cells = {"problem": "case-study", "k1": list(k1), "k18": [1, 10], "noise": [0.01], "replicate": [1]}
    methods = [{"family": "sindy", "units": ["raw"], "strength": list(strength)}, {"family": "search"}]
    return {
        "cells_per_job": cells_per_job,
        "cutoffs": ["ratio"],
        "grids": [{"cells": cells, "methods": methods}],
    }


def fits(plan):
    """What each job would fit."""
    return {
        (name, method.name): [cell_name(cell) for cell in batch.cells]
        for name, batch in plan.batches.items()
        for method in batch.methods
    }


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "batches.json"


def test_every_cell_meets_every_method_once(ledger):
    jobs = fits(GridPlan(section(cells_per_job=3), ledger))
    pairs = [(cell, method) for (_, method), cells in jobs.items() for cell in cells]
    assert len(pairs) == len(set(pairs)) == 4 * 2
    assert sorted(map(len, jobs.values())) == [1, 1, 3, 3]


@pytest.mark.parametrize(
    ("change", "mark", "count"), [({"k1": (1, 2, 3)}, "_k1-2_", 4), ({"strength": (1, 10)}, "_x10", 4)]
)
def test_a_new_grid_value_adds_only_its_own_fits(ledger, change, mark, count):
    before = GridPlan(section(), ledger)
    before.save()
    after = fits(GridPlan(section(**change), ledger))
    assert fits(before).items() <= after.items()
    added = [cell + method for batch, method in after.keys() - fits(before) for cell in after[batch, method]]
    assert len(added) == count and all(mark in name for name in added)


def test_a_removed_value_refits_nothing_and_leaves_the_tables(ledger):
    before = GridPlan(section(), ledger)
    before.save()
    after = GridPlan(section(k1=[3]), ledger)
    assert fits(after) == fits(before)
    assert len(after.wanted) == 2 and after.example[1].startswith("case-study_k1-3_k18-1_")


def test_a_seed_depends_on_the_values_and_not_on_how_they_are_written():
    cell = {"problem": "case-study", "k1": 1, "k18": 3, "noise": 0.01, "replicate": 1}
    assert cell_seed(cell) == cell_seed(dict(reversed((cell | {"k1": 1.0}).items())))
    assert len({cell_seed(cell | {key: 2}) for key in ("k1", "k18", "noise", "replicate")}) == 4
