"""One table of the networks that the user's data sets gave."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from crninfer.files import PathLike
from crninfer.reporting.result import load

_COLUMNS = {
    "dataset": "string",
    "model": "string",
    "reaction": "string",
    **dict.fromkeys(["k", "k_low", "k_high", "probability", "network_probability"], "float64"),
    "adequate": "bool",
    "seed": "int64",
    "version": "string",
}


def best_networks(results: Iterable[PathLike]) -> pd.DataFrame:
    """A row for each reaction of each result's best network, or one empty row where it has none."""
    rows = []
    for path in results:
        result = load(path)
        chance = {inclusion.equation: inclusion.probability for inclusion in result.reactions}
        found: list[tuple] = [
            (one.reaction.equation, one.reaction.k, one.low, one.high, chance.get(one.reaction.equation))
            for one in result.best.estimates
        ]
        rest = result.best.probability, result.adequate, result.seed, result.version
        names = Path(path).parent.name, result.best.name
        rows += [(*names, *reaction, *rest) for reaction in found or [(None,) * 5]]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
