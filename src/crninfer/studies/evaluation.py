"""Score every fit of a batch against its cell's truth."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crninfer.files import PathLike
from crninfer.selection.residuals import choose_residual
from crninfer.studies.cells import Question, cells_in, read_truth
from crninfer.studies.grids import Method
from crninfer.studies.methods import objective_of
from crninfer.studies.metrics import ABNORMAL, Judge

METRICS = {
    "kept": "Int64",
    "precision": "float64",
    "recall": "float64",
    "exact": "bool",
    "separable": "boolean",
    "largest_relative_error": "float64",
    "trajectory_error": "float64",
    "share_negligible": "float64",
    "loss": "float64",
    "loss_offset": "float64",
    "share_at_best": "float64",
    "share_abnormal": "float64",
    "missed": "boolean",
    "claimed": "float64",
    "covered": "boolean",
}
_FAILED = {"kept": 0, "precision": 0.0, "recall": 0.0, "exact": False}


def _scores(
    judge: Judge, method: Method, fit: pd.Series, starts: pd.DataFrame, estimates: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    """One fit's metrics under each cutoff."""
    cuts = dict(list(estimates.groupby("cutoff")))
    if fit["status"] == "failed":
        yield from ({"cutoff": cutoff, **_FAILED} for cutoff in cuts)
        return
    k, scaled = next(iter(cuts.values()))[["k", "scaled"]].to_numpy().T
    scores = judge.estimate(k)
    if method.family == "search":
        scores |= judge.search(
            choose_residual(judge.question.problem, judge.question.noise), k, json.loads(fit["networks"])
        )
    else:
        scores["separable"] = judge.separable(scaled)
    if method.family == "penalised":
        scores |= judge.optimisation(objective_of(method, judge.question)[1], starts["loss"].to_numpy())
        scores["share_abnormal"] = np.mean(starts["inflation"] > ABNORMAL)
    for cutoff, rows in cuts.items():
        yield {"cutoff": cutoff, **scores, **judge.structure(k, rows["kept"].to_numpy())}


def evaluate_cells(
    batch: PathLike,
    methods: Sequence[Method],
    fits: pd.DataFrame,
    starts: pd.DataFrame,
    estimates: pd.DataFrame,
) -> dict[str, pd.DataFrame]:
    """The tables `cells`, `starts` and `estimates`, from the fits and the estimates with their cutoffs."""
    rows, all_starts, all_estimates = [], [], []
    by_key, estimates_of = fits.set_index(["cell", "method"]), estimates.groupby("cell")
    for cell in cells_in(batch):
        truth, parameters = read_truth(cell)
        judge = Judge(Question.read(cell), truth)
        tried = starts[starts["cell"] == cell.name]
        tried = tried.assign(inflation=np.array([k.max() for k in tried["k"]]) / judge.true_k.max())
        found = estimates_of.get_group(cell.name)
        true_k = pd.Series(judge.true_k[found["candidate"]], found.index)
        found = found.assign(true_k=true_k, relative_error=found["k"] / true_k.where(true_k > 0) - 1)
        all_starts.append(tried)
        all_estimates.append(found)
        for method in methods:
            own = (table[table["method"] == method.name] for table in (tried, found))
            scores = _scores(judge, method, by_key.loc[cell.name, method.name], *own)
            key = {"cell": cell.name, **parameters, "candidates": len(judge.library), "method": method.name}
            rows += [key | score for score in scores]
    cells = pd.DataFrame(rows)
    cells = cells.reindex(columns=[*cells.columns.drop(list(METRICS), errors="ignore"), *METRICS]).astype(
        METRICS
    )
    return {
        "cells": cells.merge(fits.drop(columns="networks"), on=["cell", "method"]),
        "starts": pd.concat(all_starts, ignore_index=True),
        "estimates": pd.concat(all_estimates, ignore_index=True),
    }
