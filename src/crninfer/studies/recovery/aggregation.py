"""Join the batches into the study's tables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from crninfer.studies.grids import digest
from crninfer.version import VERSION

_ORDER = ["cell", "method", "cutoff", "start", "candidate"]
_PARAMETERS = {"k1": "float64", "k18": "float64", "noise": "float64", "species": "int64", "runs": "int64"}
_MEANS = ["exact", "precision", "recall", "separable", "share_at_best", "share_abnormal", "share_negligible"]
_MEANS += ["missed", "claimed", "covered"]
_MEDIANS = ["largest_relative_error", "trajectory_error", "loss_offset", "cpu_seconds"]


def summarise(cells: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem, size, noise level, method and cutoff."""
    groups = cells.assign(failed=cells["status"] == "failed").groupby(
        ["problem", "species", "runs", "noise", "method", "cutoff"]
    )
    counts = groups.agg(cells=("cell", "size"), failed=("failed", "sum"))
    return counts.join(groups[_MEANS].mean().astype(float)).join(groups[_MEDIANS].median()).reset_index()


def aggregate(
    parts: Mapping[str, pd.DataFrame], wanted: Mapping[str, Sequence[str]], section: Mapping[str, Any]
) -> dict[str, pd.DataFrame]:
    """Keep the `wanted` methods of each cell, in an order that no batching changes, and add provenance."""
    pairs = pd.DataFrame(
        [(cell, name) for cell in wanted for name in wanted[cell]], columns=["cell", "method"]
    )
    tables = {
        name: table.merge(pairs).sort_values([key for key in _ORDER if key in table], ignore_index=True)
        for name, table in parts.items()
    }
    first = ["cell", "problem", *_PARAMETERS, "replicate"]
    cells = (
        tables["cells"].reindex(columns=list(dict.fromkeys([*first, *tables["cells"]]))).astype(_PARAMETERS)
    )
    seeds = cells[["cell", "seed"]].drop_duplicates()
    tables = {name: table.merge(seeds) for name, table in tables.items()}
    tables |= {"cells": cells, "summary": summarise(cells)}
    for name, table in tables.items():
        tables[name] = table.assign(version=VERSION, configuration=digest(section))
        tables[name].attrs["configuration"] = json.dumps(section, sort_keys=True)
    return tables
