"""Which measured columns are known inputs, though the user did not say so."""

import warnings
from collections.abc import Collection, Mapping

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.data.roughness import roughness
from crninfer.network.model import Network
from crninfer.problem.naming import in_equations


def loadings(data: Dataset) -> list[str]:
    """The columns that repeat one value throughout each run, which no measurement does.

    One that is always zero is a species that never appears.
    """
    steady, repeated = np.ones(len(data.columns), bool), np.zeros(len(data.columns), bool)
    used = repeated.copy()
    for run in data.runs:
        top = np.fmax.reduce(run.measured)
        steady &= (top == np.fmin.reduce(run.measured)) & (top >= 0)
        repeated |= np.isfinite(run.measured).sum(axis=0) >= 3
        used |= top > 0
    found = steady & repeated & used & [name not in data.added for name in data.columns]
    return [] if (found | ~used).all() else [name for name, chosen in zip(data.columns, found) if chosen]


def steady_columns(data: Dataset) -> list[str]:
    """Those that look like loadings, whether typed or measured."""
    return [*dict.fromkeys([*loadings(data), *catalysts_among(data)])]


def catalysts_among(data: Dataset) -> list[str]:
    """Measured columns that stay within 5% of their level in every run, and under the sd of another column."""
    with warnings.catch_warnings(action="ignore"):  # a run may lack a column, which is then no catalyst
        means, sds = (
            np.array([each(run.measured, axis=0) for run in data.runs]) for each in (np.nanmean, np.nanstd)
        )
    level = (sds <= 0.05 * means).all(axis=0) & (means.max(axis=0) > 0) & (data.scale < np.nanmax(sds))
    return [name for name, steady in zip(data.columns, level) if steady and name not in data.added]


def followed(data: Dataset, network: Network, signals: Collection[str]) -> list[str]:
    """Columns that a rate depends on and no equation holds, but that plainly change during the runs."""
    used = {
        name for r in network.reactions if r.custom_orders or not r.plain for name in (*r.names, *r.species)
    }
    outside = (used & set(data.columns)) - in_equations(network) - {*signals, *data.added} if used else set()
    if not outside or len(outside) == len(data.columns):
        return []
    variance = np.mean(
        [np.ma.masked_invalid(run.measured).var(axis=0).filled(np.nan) for run in data.runs], axis=0
    )
    moving = variance > 4 * roughness(data) ** 2  # twice the noise's sd, which chance hardly gives
    return [name for name, moves in zip(data.columns, moving) if moves and name in outside]


def held_at(data: Dataset, levels: Mapping[str, np.ndarray]) -> Dataset:
    """With each of these conditions steady, at [run] its level."""
    return data.with_conditions(
        {name: np.full(len(run.times), x[r]) for name, x in levels.items()} for r, run in enumerate(data.runs)
    )
