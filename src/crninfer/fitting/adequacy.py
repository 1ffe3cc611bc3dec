"""Does the model fit? A fitted correlation can hide a wrong model, so this is tested apart from it."""

import numpy as np
from scipy.special import chdtrc

from crninfer.fitting.noise import Noise

_NEGLIGIBLE = 1e-3  # a misfit under this share of a column's range is not worth a warning
_POINTS = 64  # of a series, for the test of smoothness
_LENGTHS = 2.0 ** np.arange(-5, 1.0)  # as shares of a run
_RATIOS = np.append(0.0, 4.0 ** np.arange(-1, 7.0))  # of the trend's variance to the independent noise's


def _spectra(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and vectors, by [kind, length], of the covariance of a smooth trend and of correlated noise."""
    distance = np.abs(times - times[:, None]) / _LENGTHS[:, None, None]
    values, vectors = np.linalg.eigh(np.array([np.exp(-(distance**2) / 2), np.exp(-distance / 2)]))
    return np.maximum(values, 0.0), vectors


def _trends(noise: Noise, z: np.ndarray, suspects: np.ndarray, stride: int) -> list[tuple[int, float, float]]:
    """For columns that hold a trend larger than their noise: how much better it reads as smooth, and its size.

    Correlated noise wanders roughly, while what a wrong model leaves behind is smooth.
    Each series is read at every `stride`-th value, over the stretch where its residuals are largest.
    """
    samples, spectra, found = noise.problem.samples, {}, []
    for c in suspects:
        squares, volume, count = 0.0, 0.0, 0
        chosen = np.flatnonzero((samples.column == c) & ~samples.censored)
        for series in np.split(chosen, np.flatnonzero(np.diff(samples.run[chosen])) + 1):
            series = series[::stride]
            first = int(np.convolve(z[series] ** 2, np.ones(min(_POINTS, len(series))), "valid").argmax())
            series = series[first : first + _POINTS]
            times = (
                (samples.time[series] - samples.time[series[0]]) / (np.ptp(samples.time[series]) or 1)
            ).round(9)
            if times.tobytes() not in spectra:
                spectra[times.tobytes()] = _spectra(times)
            values, vectors = spectra[times.tobytes()]
            variance = 1 + _RATIOS[:, None, None, None] * values
            squares = squares + ((z[series] @ vectors) ** 2 / variance).sum(axis=-1)
            volume, count = volume + np.log(variance).sum(axis=-1), count + len(series)
        deviance = count * np.log(squares + 1e-300) + volume  # [ratio, kind, length]
        smooth, rough = deviance.min(axis=(0, 2))
        ratio = _RATIOS[deviance[:, 0].min(axis=1).argmin()]
        if ratio >= 1 and deviance[0, 0, 0] - smooth > 10:
            found.append((c, rough - smooth, ratio))
    return found


def lack_of_fit(noise: Noise, predicted: np.ndarray, n_unknowns: int) -> str | None:
    """Why the predictions do not explain the data, or None if they do."""
    samples, data = noise.problem.samples, noise.problem.data
    z, columns = noise.standardised(predicted), len(data.columns)
    counts = np.maximum(np.bincount(samples.column, minlength=columns), 1)
    squares = np.bincount(samples.column, z**2, columns)
    if noise.known.any():
        total, freedom = squares[noise.known].sum(), max(counts[noise.known].sum() - n_unknowns, 1)
        if total > 1.5 * freedom and chdtrc(freedom, total) < 1e-4:
            return f"the residuals are {np.sqrt(total / freedom):.2g} times the stated standard deviation"
    misfit = np.sqrt(np.bincount(samples.column, (z * noise.sd) ** 2, columns) / counts) / data.scale
    order = np.argsort(samples.column, kind="stable")
    lagged = np.bincount(samples.column[order[1:]], z[order[1:]] * z[order[:-1]], columns)
    suspects = np.flatnonzero((lagged > 0.3 * squares) & (misfit > _NEGLIGIBLE))
    suspects = suspects[np.argsort(-misfit[suspects])][:12]
    stride = 1 + max(len(run.times) for run in data.runs) // _POINTS
    while stride and len(
        suspects
    ):  # the whole series first, then finer, since a fast misfit hides between values
        trends = _trends(noise, z, suspects, stride)
        smoothness = [gain for _, gain, _ in trends]
        if sum(smoothness) > 8 or max(smoothness, default=0) > 12 or any(ratio > 200 for *_, ratio in trends):
            worst = [c for c, gain, ratio in trends if gain > 0 or ratio > 200][:4]
            names = ", ".join(f"{data.columns[c]} (by {100 * misfit[c]:.2g}% of its range)" for c in worst)
            return f"it misses {names} in a smooth pattern that noise does not explain"
        stride //= 4
    return None
