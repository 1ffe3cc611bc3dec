"""What the figures show of one cell, and of the penalties."""

from pathlib import Path

import numpy as np
import pandas as pd

from crninfer.fitting.optimisers.penalties import PENALTIES, make_penalty, penalise
from crninfer.studies.cells import Question, read_truth
from crninfer.studies.metrics import Judge, curves


def trajectories(cell: Path, estimates: pd.DataFrame) -> pd.DataFrame:
    """The cell's first run: its `data`, the `truth`, and each method's estimate before any cutoff."""
    judge = Judge(Question.read(cell), read_truth(cell)[0])
    problem, species = judge.question.problem, judge.library.species
    run, start = problem.data.runs[0], problem.initial_state(problem.parameters.guess)[0]
    own = (
        estimates[estimates["cell"] == cell.name].drop_duplicates(["method", "candidate"]).dropna(subset="k")
    )
    constants = {"truth": judge.true_k} | {name: rows["k"].to_numpy() for name, rows in own.groupby("method")}
    times = np.linspace(0, run.times[-1], 201)
    frames = [pd.DataFrame(run.values, columns=problem.data.columns).assign(time=run.times, source="data")]
    frames += [
        pd.DataFrame(curves(judge.network(k), start, times), columns=species).assign(time=times, source=name)
        for name, k in constants.items()
    ]
    return pd.concat(frames).assign(cell=cell.name).melt(["cell", "source", "time"], var_name="species")


def penalty_curves(cell: Path) -> pd.DataFrame:
    """Each penalty at its published strength for this cell, from the lower bound to the upper."""
    n_values = Question.read(cell).problem.data.n_values
    grid = np.union1d(np.logspace(-10, 2, 241), np.linspace(0.005, 2, 400))
    rows = [(name, k, penalise(make_penalty(name, None, n_values), k)[0]) for name in PENALTIES for k in grid]
    return pd.DataFrame(rows, columns=["penalty", "k", "value"])
