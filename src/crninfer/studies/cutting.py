"""Cutoff determination: which reactions each fit keeps. It refits nothing."""

import numpy as np
import pandas as pd

from crninfer.selection.penalised.cutoffs import CUTOFFS, DEFAULT_THRESHOLD


def apply_cutoff(estimates: pd.DataFrame, cutoff: str) -> pd.DataFrame:
    """Add the columns `cutoff` and `kept`. A cutoff is `ratio`, or a fixed one such as `threshold-0.01`."""
    rule, _, value = cutoff.partition("-")
    scaled = estimates["scaled"].to_numpy()
    kept = ((estimates["k"] > 0) | (estimates["required"] & estimates["k"].notna())).to_numpy(copy=True)
    open_to_cut = np.isfinite(scaled) & ~estimates["required"].to_numpy()
    for rows in estimates.groupby(["cell", "method"]).indices.values():
        rows = rows[open_to_cut[rows]]
        kept[rows] = CUTOFFS[rule](scaled[rows], float(value or DEFAULT_THRESHOLD))
    return estimates.assign(cutoff=cutoff, kept=kept)
