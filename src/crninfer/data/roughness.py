"""Each column's noise, judged from the data alone."""

from collections.abc import Iterator

import numpy as np

from crninfer.data.dataset import Dataset

_ORDER = 4


def _contrasts(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Combinations of neighbouring rows that cancel a smooth signal and keep the noise's variance."""
    repeated = times[1:] == times[:-1]
    if repeated.sum() >= len(times) / 4:
        return np.diff(values, axis=0)[repeated] / np.sqrt(2)
    fresh = np.append(True, ~repeated)
    times, values = times[fresh], values[fresh]
    order = min(_ORDER, len(times) - 1)
    stencil = np.arange(len(times) - order)[:, None] + np.arange(order + 1)
    t = times[stencil]
    gaps = (t[:, :, None] - t[:, None, :]) / (t[:, -1] - t[:, 0])[:, None, None]
    weights = 1 / (gaps + np.eye(order + 1)).prod(axis=2)  # those of a divided difference
    weights /= np.sqrt((weights**2).sum(axis=1, keepdims=True))
    return sum(weights[:, j, None] * values[j : len(t) + j] for j in range(order + 1))  # type: ignore[return-value]


def _all_contrasts(data: Dataset) -> Iterator[tuple[slice, np.ndarray]]:
    for run in data.undosed.runs:
        values = run.measured
        present = np.isfinite(values)
        for columns in (
            [slice(None)] if present.all() else [slice(c, c + 1) for c in range(len(data.columns))]
        ):
            rows = present[:, columns].all(axis=1)
            if rows.sum() >= 3:
                yield columns, _contrasts(run.times[rows], values[rows, columns])


def roughness(data: Dataset) -> np.ndarray:
    """[column] The sd of independent noise, from replicates or high-order differences.

    A signal that is sampled too sparsely adds to it, so it errs high. NaN where a column has too few values.
    """
    squares, counts = np.zeros((2, len(data.columns)))
    for columns, contrasts in _all_contrasts(data):
        squares[columns] += (contrasts**2).sum(axis=0)
        counts[columns] += len(contrasts)
    return np.sqrt(squares / np.where(counts > 0, counts, np.nan))


def looks_noisy(data: Dataset) -> bool:
    """Whether the roughness is noise, whose neighbouring contrasts alternate in sign, and not curvature."""
    product = square = 0.0
    for columns, contrasts in _all_contrasts(data):
        scaled = contrasts / data.scale[columns]
        product, square = product + (scaled[1:] * scaled[:-1]).sum(), square + (scaled**2).sum()
    replicated = any((np.diff(run.times) == 0).any() for run in data.runs)
    return bool(square > 0 and (replicated or product < -0.4 * square))
