"""Recovery on networks in the form of allierc/MetabolismGraph, by our measure and by the source's."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError
from crninfer.results.record import Record
from crninfer.studies.metabolic import FRAMES, Metabolism
from crninfer.studies.metabolism.grid import Cell
from crninfer.studies.metabolism.scores import constants_r2, source_r2

SOURCE_BEST = 0.87  # on rank-50, with no noise and with the true derivatives
_SCORES = ("twins", "r2_constants", "r2_source", "r2_without_twins", "euler_step", "cpu_seconds")


def _scores(made: Metabolism, record: Record) -> dict[str, Any]:
    k, reactions = record.network.table.k[: len(made.k)], made.reactions.reactions
    counts = Counter(reaction.term for reaction in reactions)
    alone = np.array([counts[reaction.term] == 1 for reaction in reactions])
    return {
        "twins": np.sum(~alone),
        "r2_constants": constants_r2(made.k, k),
        "r2_source": source_r2(made.k, k),
        "r2_without_twins": constants_r2(made.k[alone], k[alone]),
        "euler_step": record.extras.get("euler_step", 0.0),
        "adequate": record.adequate,
    }


def recover_source(
    fits: Iterable[Mapping[str, Any]], seed: int, metabolites: int, fit: Callable[..., Record]
) -> pd.DataFrame:
    """A row for each of `fits`, which name a method, an integrator and a noise, by `crninfer.fit` on one run."""
    rows = []
    for case in fits:
        cell = Cell("rank-50", float(case["noise"]), seed, 1, metabolites, FRAMES)
        row = {**case, "noise": cell.noise, "seed": seed, "metabolites": metabolites}
        row |= dict.fromkeys(_SCORES, np.nan) | {"adequate": False, "failure": ""}
        try:
            made, began = cell.generate(published=True, integrator=case["integrator"]), time.process_time()
            record = fit(
                made.data, made.bare, kinetics=case["method"], homeostasis=True, seed=seed, workers=1
            )
            row |= {"cpu_seconds": time.process_time() - began} | _scores(made, record)
        except ComputationError as error:
            row["failure"] = str(error)
        rows.append(row)
    return pd.DataFrame(rows).astype(dict.fromkeys(_SCORES, float))
