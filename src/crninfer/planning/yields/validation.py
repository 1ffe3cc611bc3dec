"""How well a surrogate predicts measurements that it has not seen."""

import numpy as np
import pandas as pd

from crninfer.errors import InputError
from crninfer.planning.yields.planner import Experiments, Planner

_FOLDS = 5


def held_out(experiments: Experiments, planner: Planner, seed: int = 0) -> pd.DataFrame:
    """Each measured row, with its prediction and standard deviation from the other four fifths."""
    known = experiments.known
    if len(known) < _FOLDS:
        raise InputError(f"A regression report needs {_FOLDS} measured rows; the table has {len(known)}.")
    rng = np.random.default_rng(seed)
    folds = []
    for rows in np.array_split(rng.permutation(known), _FOLDS):
        rest = experiments.showing(np.setdiff1d(known, rows))
        mean, sd = rest.forecast(planner.predict(rest, rows, rng))
        folds.append(
            pd.DataFrame({"measured": experiments.values[rows], "predicted": mean, "uncertainty": sd}, rows)
        )
    model = f"gp, {planner.kernel}" if planner.surrogate == "gp" else planner.surrogate
    return pd.concat(folds).sort_index().assign(model=model)


def scores(predictions: pd.DataFrame) -> dict[str, float]:
    """R² (NaN for constant measurements), the root-mean-square error, and the share within 1.96 sd."""
    errors = predictions["predicted"] - predictions["measured"]
    error, spread = float((errors**2).mean()), float(predictions["measured"].var(ddof=0))
    return {
        "r2": 1 - error / spread if spread else np.nan,
        "rmse": error**0.5,
        "coverage": float((errors.abs() <= 1.96 * predictions["uncertainty"]).mean()),
    }
