"""A prediction that averages over the credible networks and their parameters."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from crninfer.errors import ComputationError
from crninfer.network.expressions import Apply, Expression
from crninfer.results.predict import Z_95, Roll, Setting, roll
from crninfer.results.record import Record


@dataclass(frozen=True, eq=False)
class Band:
    """[time, species] or [time, column] each: the average over networks, and its 95% limits."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _quantile(weights: np.ndarray, means: np.ndarray, sds: np.ndarray, z: float) -> np.ndarray:
    """Where a mixture of normal distributions reaches the probability that one reaches at `z`."""
    own = means + z * sds
    if len(weights) == 1:
        return own[0]
    from scipy.optimize.elementwise import find_root
    from scipy.special import ndtr

    low, high, count = own.min(axis=0), own.max(axis=0), len(weights)

    def excess(x: np.ndarray, *parts: np.ndarray) -> np.ndarray:
        return np.tensordot(weights, ndtr((x - np.array(parts[:count])) / np.array(parts[count:])), 1) - ndtr(
            z
        )

    narrowest = 1e-4 * (high - low) + 1e-150
    found = find_root(excess, (low, high), args=(*means, *np.maximum(sds, narrowest)), maxiter=12)
    return np.where(np.isfinite(found.x), found.x, low if z < 0 else high)


def is_amount(signal: Expression, species: Collection[str]) -> bool:
    """Whether it is a species, or a sum of their multiples."""
    if isinstance(signal, Apply):
        return signal.op in ("+", "*") and all(is_amount(part, species) for part in signal.args)
    return signal in species if isinstance(signal, str) else signal >= 0


def band(
    record: Record,
    times: np.ndarray,
    run: int = 0,
    setting: Setting | None = None,
    measured: bool = False,
    roller: Roll | None = None,
) -> Band:
    """The band of each species, or each measured column, over the credible networks and their parameters."""
    roller, found = roller or partial(roll, record), []
    for model in record.credible:
        try:
            path = roller(model, times, run, setting, True, measured)
        except ComputationError:  # a rival may blow up away from the data
            if model is record.best:
                raise
            continue
        sd = np.zeros_like(path.values) if path.shifts is None else np.linalg.norm(path.shifts, axis=2)
        found.append((model.probability or 1.0, path.values, sd))
    weights, means, sds = map(np.array, zip(*found))
    weights = weights / weights.sum()
    low, high = (_quantile(weights, means, sds, z) for z in (-Z_95, Z_95))
    # A linearised limit can cross zero. An amount cannot, but a signal with an offset or a logarithm can.
    amounts = [is_amount(signal, record.species) for signal in record.best.signals] if measured else True
    low = np.where(
        np.logical_and(amounts, not record.network.signed),
        np.maximum(low, np.minimum(means.min(axis=0), 0.0)),
        low,
    )
    return Band(np.tensordot(weights, means, 1), low, high)
