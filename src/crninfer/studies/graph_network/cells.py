"""One cell of the graph-network study: both fits of one simulated metabolism, as tables."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError
from crninfer.results.record import Record
from crninfer.studies.graph_network import scores as neural
from crninfer.studies.metabolic import PRESETS, Metabolism, generate

TABLES = ("scores", "constants", "functions", "embeddings", "rollout")
_SHOWN = 4  # metabolites in the rollout, and in the homeostasis curves
_POINTS = 60  # of a curve


@dataclass(frozen=True)
class GraphCell:
    preset: str
    kinetics: str
    noise: float
    seed: int
    metabolites: int
    runs: int
    frames: int

    def simulate(self, extra_runs: int = 0) -> Metabolism:
        """The preset at this many metabolites, with whole cycles in proportion."""
        full = PRESETS[self.preset]
        cycles = round(full.n_reactions * self.metabolites / full.n_metabolites / 3)
        changes = {"n_metabolites": self.metabolites, "n_reactions": 3 * cycles, "kinetics": self.kinetics}
        return generate(
            self.preset,
            self.noise,
            self.runs + extra_runs,
            self.frames,
            self.seed,
            published=False,
            **changes,
        )


def _functions(made: Metabolism, record: Record) -> pd.DataFrame:
    c = np.linspace(0, made.clean.max(), _POINTS)
    curves = [("substrate", "", c, neural.true_substrate(made, c), neural.fitted_substrate(record, c))]
    x = np.linspace(made.clean.min(axis=(0, 1)), made.clean.max(axis=(0, 1)), _POINTS)
    true, fitted = neural.true_homeostasis(made, x), neural.fitted_homeostasis(record, x)
    curves += [("homeostasis", made.species[i], x[:, i], true[:, i], fitted[:, i]) for i in range(_SHOWN)]
    return pd.concat(
        pd.DataFrame(dict(zip(("function", "species", "c", "true", "fitted"), row))) for row in curves
    )


def _embeddings(made: Metabolism, record: Record) -> pd.DataFrame:
    learned = record.extras["neural"]["embedding"] if "neural" in record.extras else np.empty((0, 2))
    table = pd.DataFrame(learned, columns=["a0", "a1"])
    return table.assign(species=made.species[: len(table)], type=made.types[: len(table)])


def _rollout(made: Metabolism, record: Record, true: np.ndarray) -> pd.DataFrame:
    try:
        fitted = neural.rollout(record, true[0], made.times)
    except ComputationError:
        fitted = np.full_like(true, np.nan)
    return pd.concat(
        pd.DataFrame(
            {"species": made.species[i], "time": made.times, "true": true[:, i], "fitted": fitted[:, i]}
        )
        for i in range(_SHOWN)
    )


def both_methods(cell: GraphCell, fit: Callable[..., Record]) -> dict[str, pd.DataFrame]:
    """Each of `TABLES`, by `crninfer.fit`. A fit that fails has only a row of scores, which says why."""
    made, unseen = cell.simulate(), cell.simulate(extra_runs=1).clean[-1]
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
    for method in ("neural", "mass-action"):
        began = time.process_time()
        try:
            record = fit(
                made.data, neural.graph_of(made), kinetics=method, homeostasis=True, seed=cell.seed, workers=1
            )
        except ComputationError as error:
            scores: dict = dict.fromkeys(("r2_k", "r2_homeostasis", "determined_homeostasis"), np.nan)
            scores |= {"adequate": False, "failure": str(error)}
            tables = {}
            seconds = time.process_time() - began
        else:
            seconds, scores = time.process_time() - began, neural.scores(made, record) | {"failure": ""}
            constants = {"true": neural.true_constants(made), "fitted": neural.fitted_constants(made, record)}
            tables = {
                "constants": pd.DataFrame(constants),
                "functions": _functions(made, record),
                "embeddings": _embeddings(made, record),
                "rollout": _rollout(made, record, unseen),
            }
        tables["scores"] = pd.DataFrame([scores | {"cpu_seconds": seconds}])
        for name, table in tables.items():
            parts[name] += [table.assign(**asdict(cell), rank=made.rank, method=method)] * bool(len(table))
    return {
        name: pd.concat(found, ignore_index=True) if found else pd.DataFrame()
        for name, found in parts.items()
    }
