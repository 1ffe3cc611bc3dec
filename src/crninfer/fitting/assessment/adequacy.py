"""Does the model fit? A fitted correlation can hide a wrong model, so this is tested apart from it."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from crninfer.data.dataset import Dataset
from crninfer.errors import roughly
from crninfer.fitting.likelihood.noise import Noise

_NEGLIGIBLE = 1e-3  # a misfit under this share of a column's range is not worth a warning
_LAGGED = 0.3  # a lower correlation between neighbours leaves no room for a trend as large as the noise
_CLEAR = 12.0  # in deviance: odds of 400 to 1, since many columns and strides are tried
_ALL_SMOOTH = 8.0  # over all columns together, which is one test: odds of 50 to 1
_MOST_COLUMNS = 12  # the worst fitted, which bounds the cost for wide tables
_POINTS = 64  # of a series, for the test of smoothness
_LENGTHS = 2.0 ** np.arange(-5, 1.0)  # as shares of a series
_RATIOS = np.append(0.0, 2.0 ** np.arange(-2, 13.0))  # of the trend's variance to the independent noise's


class _Trend(NamedTuple):
    column: int
    smoothness: float  # how much lower the deviance is as a smooth trend than as correlated noise
    ratio: float

    @property
    def is_large(self) -> bool:
        """Correlated noise keeps enough jitter that it does not look this much larger than its jitter.

        The smaller the ratio, the more the smoothness must add.
        """
        return (
            self.ratio >= 128
            or (self.ratio >= 32 and self.smoothness > -5)
            or (self.ratio >= 16 and self.smoothness > 3)
        )


@cache
def _spectra(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and vectors, by [kind, length], of the covariance of a smooth trend and of correlated noise.

    Distance is counted in samples, since people sample densely where the signal is fast.
    """
    place = np.linspace(0, 1, count)
    distance = np.abs(place - place[:, None]) / _LENGTHS[:, None, None]
    values, vectors = np.linalg.eigh(np.array([np.exp(-(distance**2) / 2), np.exp(-distance / 2)]))
    return np.maximum(values, 0.0), vectors


def _trend(noise: Noise, z: np.ndarray, column: int, stride: int) -> _Trend | None:
    """The trend in a column's residuals, if it is larger than their independent noise.

    Correlated noise wanders roughly, while what a wrong model leaves behind is smooth.
    Each series is read at every `stride`-th value, over the stretch where its residuals are largest.
    """
    samples, squares, volume, count = noise.samples, 0.0, 0.0, 0
    chosen = np.flatnonzero((samples.column == column) & ~samples.censored & (noise.counts > 0))
    for series in (
        np.split(z[chosen], np.flatnonzero(np.diff(samples.run[chosen])) + 1) if len(chosen) else ()
    ):
        series = series[::stride]
        first = int(np.convolve(series**2, np.ones(min(_POINTS, len(series))), "valid").argmax())
        series = series[first : first + _POINTS]
        values, vectors = _spectra(len(series))
        variance = 1 + _RATIOS[:, None, None, None] * values
        squares = squares + ((series @ vectors) ** 2 / variance).sum(axis=-1)
        volume, count = volume + np.log(variance).sum(axis=-1), count + len(series)
    if not count:
        return None
    deviance = count * np.log(squares + 1e-300) + volume  # [ratio, kind, length]
    smooth, rough = deviance.min(axis=(0, 2))
    ratio = _RATIOS[deviance[:, 0].min(axis=1).argmin()]
    return (
        _Trend(column, rough - smooth, ratio) if ratio >= 1 and deviance[0, 0, 0] - smooth > _CLEAR else None
    )


def ranges(data: Dataset) -> np.ndarray:
    """[column] How far it moves; at least a fifth of its size, so that a level column's wobble is not magnified."""
    values = np.concatenate([run.values for run in data.runs])
    return np.fmax(np.fmax.reduce(values) - np.fmin.reduce(values), 0.2 * data.scale)


def _errors(noise: Noise, predicted: np.ndarray) -> np.ndarray:
    samples = noise.samples
    errors = np.where(samples.censored, np.maximum(predicted, samples.value), predicted) - samples.value
    return errors * (noise.counts > 0) / ranges(samples.data)[samples.column]


def relative_misfit(noise: Noise, predicted: np.ndarray) -> np.ndarray:
    """[column] The root mean square of the residuals, as a share of the column's range."""
    column, columns = noise.samples.column, len(noise.floor)
    return np.sqrt(
        np.bincount(column, _errors(noise, predicted) ** 2, columns)
        / np.bincount(column, None, columns).clip(1)
    )


def systematic_misfit(noise: Noise, predicted: np.ndarray) -> np.ndarray:
    """Likewise, without the part that independent noise explains."""
    samples, total = noise.samples, relative_misfit(noise, predicted)
    order = np.argsort(samples.column, kind="stable")
    errors, inside = _errors(noise, predicted)[order], np.diff(samples.series[order]) == 0
    column, steps = samples.column[order][1:], np.diff(errors) ** 2 / 2 * inside
    jitter = np.bincount(column, steps, len(total)) / np.bincount(column, inside, len(total)).clip(1)
    return np.sqrt(
        np.maximum(total**2 - np.fmin(jitter, (samples.roughness / ranges(samples.data)) ** 2), 0.0)
    )


def lack_of_fit(noise: Noise, predicted: np.ndarray, n_unknowns: int) -> str | None:
    """How it shows that the predictions do not explain the data, or None if they do."""
    samples, data = noise.samples, noise.samples.data
    z, columns = noise.standardised(predicted) * (noise.counts > 0), len(data.columns)
    squares = np.bincount(samples.column, z**2, columns)
    if noise.known.any():
        total, freedom = squares[noise.known].sum(), max(noise.known[samples.column].sum() - n_unknowns, 1)
        if total > 1.5 * freedom and chdtrc(freedom, total) < 1e-4:  # a stated sd is seldom good to a fifth
            return (
                f"The residuals are {roughly(np.sqrt(total / freedom))} times the stated standard deviation"
            )
    misfit, order = relative_misfit(noise, predicted), np.argsort(samples.column, kind="stable")
    lagged = np.bincount(samples.column[order[1:]], z[order[1:]] * z[order[:-1]], columns)
    suspects = [
        c
        for c in np.argsort(-misfit).tolist()
        if lagged[c] > _LAGGED * squares[c] and misfit[c] > _NEGLIGIBLE
    ]
    stride = 1 + max(len(run.times) for run in data.runs) // _POINTS
    while stride and suspects:  # the whole series first, then finer, since a fast misfit hides between values
        trends = [trend for c in suspects[:_MOST_COLUMNS] if (trend := _trend(noise, z, c, stride))]
        if sum(t.smoothness for t in trends) > _ALL_SMOOTH or any(
            t.smoothness > _CLEAR or t.is_large for t in trends
        ):
            return "The residuals follow a smooth pattern that noise does not explain"
        stride //= 4
    return None
