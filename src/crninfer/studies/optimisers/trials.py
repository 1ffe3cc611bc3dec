"""Several optimisers on one loss, from the same starts, on the cells of the recovery study."""

import time
from collections.abc import Iterator, Mapping
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from crninfer.parallel import team
from crninfer.selection.penalised.cutoffs import ratio_cutoff
from crninfer.selection.penalised.objective import OPTIMISERS, Optimiser, anneal, bfgs, penalised_fits
from crninfer.studies.cells import Question, cells_in, read_truth
from crninfer.studies.grids import Method, combinations
from crninfer.studies.methods import objective_of
from crninfer.studies.metrics import SAME_OPTIMUM, Judge
from crninfer.studies.optimisers.peer import scipy_bfgs
from crninfer.studies.recovery.problems import simulate_cells

CONTENDERS: dict[str, Optimiser] = OPTIMISERS | {
    "scipy-bfgs": scipy_bfgs,
    "restarted-bfgs": partial(bfgs, restart=True),
    "annealing": anneal,
}
TRIALS = {
    "case-study": {
        "log": ["bfgs", "scipy-bfgs", "gauss-newton"],
        "linear": ["bfgs", "scipy-bfgs", "restarted-bfgs", "gauss-newton"],
    },
    "random": {"log": ["annealing", "gauss-newton"]},
}
"""For each problem and scale, the optimisers that meet."""


def trial(judge: Judge, penalty: str, optimiser: str, scale: str, starts: int) -> dict[str, float]:
    """In raw units, at the published strength, and with the ratio cutoff."""
    question = judge.question
    _, objective = objective_of(Method("penalised", penalty, scale=scale, units="raw"), question)
    with team(1) as workers:
        began = time.process_time()
        fits = penalised_fits(objective, CONTENDERS[optimiser], starts, question.seed, workers)
        seconds = time.process_time() - began
    losses = np.array([objective.value(fit) for fit in fits])
    k = fits[losses.argmin()].dense(len(objective.unit))
    return (
        judge.structure(k, ratio_cutoff(k)) | judge.optimisation(objective, losses) | {"cpu_seconds": seconds}
    )


def _judges(problem: str, grid: Mapping[str, Any]) -> Iterator[tuple[str, Judge]]:
    with TemporaryDirectory() as batch:
        simulate_cells(combinations({"problem": problem, **grid}), batch)
        for cell in cells_in(batch):
            yield cell.name, Judge(Question.read(cell), read_truth(cell)[0])


def trials(penalty: str, grids: Mapping[str, Mapping[str, Any]], starts: int) -> pd.DataFrame:
    """A row for each cell, scale and optimiser."""
    return pd.DataFrame(
        {"problem": problem, "penalty": penalty, "scale": scale, "optimiser": optimiser, "cell": cell}
        | trial(judge, penalty, optimiser, scale, starts)
        for problem, grid in grids.items()
        for cell, judge in _judges(problem, grid)
        for scale, optimisers in TRIALS[problem].items()
        for optimiser in optimisers
    )


def summarise(cells: pd.DataFrame) -> pd.DataFrame:
    """`solved` counts the cells whose loss is no worse than the truth's. There, a miss is not the optimiser's."""
    groups = cells.assign(solved=cells["loss_offset"] < SAME_OPTIMUM).groupby(
        ["problem", "penalty", "scale", "optimiser"], sort=False
    )
    return groups.agg(
        cells=("cell", "size"),
        exact=("exact", "sum"),
        solved=("solved", "sum"),
        kept=("kept", "mean"),
        loss_offset=("loss_offset", "median"),
        cpu_seconds=("cpu_seconds", "median"),
    ).reset_index()
