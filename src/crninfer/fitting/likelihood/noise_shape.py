"""Estimate the shape of the noise from a fit's residuals. Each feature must earn its place by BIC."""

from dataclasses import replace

import numpy as np

from crninfer.fitting.likelihood.noise import RESOLUTION, Noise, is_estimated


def _with_prior(noise: Noise, predicted: np.ndarray) -> Noise:
    """Pull each sd towards the typical column's, unless the column is plainly smoother than that."""
    samples, columns = noise.samples, len(noise.floor)
    counts = np.maximum(np.bincount(samples.column, noise.counts, columns), 1e-300)

    def root_mean_square(values: np.ndarray) -> np.ndarray:
        return np.sqrt(np.bincount(samples.column, noise.counts * values**2, columns) / counts)

    level = np.median(root_mean_square(noise.standardised(predicted)))
    typical_sd = root_mean_square(noise.sd(predicted) * (samples.value if noise.logarithmic else 1.0))
    return replace(noise, prior=np.fmin(samples.roughness / np.maximum(typical_sd, 1e-300), level))


def _with_share(noise: Noise, predicted: np.ndarray, required: bool) -> Noise:
    """Fit sd² = floor² + (share · signal)², with a floor for each column."""
    samples, scale = noise.samples, noise.samples.data.scale
    # A held initial value that was typed into the data has no error, and would drag the floor to zero.
    use = (
        (predicted != samples.value)
        & ~(samples.censored | noise.exact | noise.dropped)
        & ~noise.known[samples.column]
    )
    column = samples.column[use]
    signal = (predicted[use] / scale[column]) ** 2
    squares = ((predicted - samples.value)[use] / scale[column]) ** 2 + RESOLUTION**2
    counts = np.maximum(np.bincount(column, minlength=len(scale)), 1)
    plain = np.maximum(np.bincount(column, squares, len(scale)) / counts, RESOLUTION**2)
    centred = signal - (np.bincount(column, signal, len(scale)) / counts)[column]
    trend = centred @ (squares / plain[column]) / np.sqrt(2 * centred @ centred + 1e-300)  # Breusch-Pagan
    if not use.any() or (trend < 2 and not required):
        return noise
    from scipy.optimize import minimize

    def deviance(logs: np.ndarray) -> tuple[float, np.ndarray]:
        parts = np.exp(logs)
        variance = parts[column] + parts[-1] * signal
        slope = 1 / variance - squares / variance**2
        gradient = np.append(np.bincount(column, slope, len(scale)), slope @ signal) * parts
        return float(np.sum(np.log(variance) + squares / variance)), gradient

    start = np.log(np.append(plain / 4, np.median(plain)))
    bounds = [*((np.log(max(1e-4 * v, RESOLUTION**2)), 5.0) for v in plain), (-40.0, 5.0)]
    found = minimize(deviance, start, jac=True, method="L-BFGS-B", bounds=bounds)
    gain = deviance(np.append(np.log(plain), -np.inf))[0] - found.fun
    if gain < np.log(len(column)) + 4 and not required:
        return noise
    sizes = np.exp(found.x / 2)
    return replace(noise, floor=scale * sizes[:-1], share=float(sizes[-1]))


def without_share(noise: Noise) -> Noise:
    """One sd for each column. The prior is a multiple of the floor, so it must change with it."""
    if not noise.share:
        return noise
    samples = noise.samples
    column, scale = samples.column, samples.data.scale
    squares = np.bincount(column, noise.sd(samples.value) ** 2, len(scale))
    typical = np.sqrt(squares / np.maximum(np.bincount(column, minlength=len(scale)), 1))
    return replace(noise, floor=scale, share=0.0, prior=noise.prior * typical / scale)


def _with_correlation(noise: Noise, predicted: np.ndarray) -> Noise:
    samples, weights = noise.samples, noise.weights
    steps = np.diff(samples.time)
    if not (steps > 0).any():
        return noise
    gap, measured = float(np.median(steps[steps > 0])), noise.counts * ~samples.censored
    found, group = noise.weighed(predicted), weights.group[samples.column]
    z, prior = found.rows[:, -1] * ~samples.censored, weights.prior / found.variance

    def deviance(tau: float, share: float) -> float:
        filtered = noise.filter(z, tau, share)
        squares = np.bincount(group, filtered[:, 0] ** 2, len(prior)) + prior
        return weights.counted @ np.log(squares + 1e-300) - 2 * measured @ np.log(filtered[:, 3])

    independent = deviance(0.0, 0.0)
    if min(deviance(gap, 0.3), deviance(8 * gap, 0.1)) > independent - 1:
        return noise
    from scipy.optimize import minimize

    def at(point: np.ndarray) -> float:
        return deviance(gap * np.exp(point[0]), point[1])

    longest = np.log(samples.span / gap)
    start = min((np.array([min(t, longest), w]) for t in (0.0, 1.5, 3.0) for w in (0.3, 0.9)), key=at)
    found = minimize(at, start, method="L-BFGS-B", bounds=[(-2.0, longest), (0.0, 0.999)], tol=1e-7)
    if independent - found.fun < np.log(noise.n_values) + 2:
        return noise
    return replace(
        noise, correlation_time=gap * float(np.exp(found.x[0])), correlated_share=float(found.x[1])
    )


def _with_aliquot(noise: Noise, predicted: np.ndarray) -> tuple[Noise, np.ndarray]:
    """Fit a factor that all columns of a sample share, by EM. Also returns the predictions times their factors."""
    samples, use = noise.samples, (noise.counts > 0) & ~(noise.samples.censored | noise.exact)
    sample = np.cumsum(np.append(True, (np.diff(samples.row) != 0) | (np.diff(samples.run) != 0)))[use]
    column, z = samples.column[use], -noise.standardised(predicted)[use]
    loading = ((1.0 if noise.logarithmic else predicted) / noise.sd(predicted))[use]
    counts = np.maximum(np.bincount(column, minlength=len(noise.floor)), 1)
    variance = plain = np.bincount(column, z**2, len(counts)) / counts + RESOLUTION**2
    parts = z * loading / plain[column]
    shared = np.bincount(sample, parts) ** 2 - np.bincount(sample, parts**2)  # between columns only
    # Computed columns share their errors too, but for another reason.
    if noise.known.any() or (samples.evidence < 1).any() or not shared.sum() > 3 * np.sqrt(shared @ shared):
        return noise, predicted
    size = np.mean(plain) / np.mean(loading**2)
    for _ in range(25):
        doubt = 1 / (1 / size + np.bincount(sample, loading**2 / variance[column]))
        factor = doubt * np.bincount(sample, z * loading / variance[column])
        left = (z - loading * factor[sample]) ** 2 + loading**2 * doubt[sample]
        variance = np.bincount(column, left, len(counts)) / counts + RESOLUTION**2
        size = np.mean(factor**2 + doubt)
    gain = counts @ np.log(plain / variance) + np.log(doubt / size).sum()
    if gain < np.log(len(z)) + 2:
        return noise, predicted
    corrected = predicted.copy()
    corrected[use] *= 1 + factor[sample]
    return replace(noise, aliquot=float(np.sqrt(size)), level=np.sqrt(variance)), corrected


def estimate_shape(noise: Noise, predicted: np.ndarray) -> Noise:
    """The noise that a fit's predictions imply."""
    if not is_estimated(noise.model):
        return noise
    samples, scale = noise.samples, noise.samples.data.scale
    errors = (predicted - samples.value) / (samples.value if noise.logarithmic else scale[samples.column])
    excess = np.bincount(samples.series, errors**2 * (noise.counts > 0) - (3 * RESOLUTION) ** 2)
    quiet = excess[samples.series] < 0
    floor = noise.floor if noise.logarithmic else scale
    shaped = Noise(samples, noise.model, floor, noise.prior, noise.may_correlate, noise.flaws)
    shaped, corrected = replace(shaped, exact=quiet, dropped=noise.dropped, signal=predicted), predicted
    if not quiet.all():
        if noise.model != "proportional":
            shaped, corrected = _with_aliquot(shaped, predicted)
        if not noise.logarithmic and not shaped.aliquot:
            shaped = _with_share(shaped, predicted, required=noise.model == "proportional")
    shaped = _with_prior(shaped, corrected)
    if noise.may_correlate and not quiet.all():
        shaped = _with_correlation(shaped, predicted)
    return shaped.tempered(noise.temperature) if noise.temperature != 1 else shaped


def differs(old: Noise, new: Noise, predicted: np.ndarray, by: float = 0.05) -> bool:
    """Whether changing the noise would change the values' weights by more than this share."""
    if old is new:
        return False
    before, after = (
        noise.sd(predicted) * noise.multiplier(predicted)[old.samples.column] for noise in (old, new)
    )
    reweighted = np.sqrt(np.mean(np.log(after / before) ** 2)) > by
    recorrelated = np.abs(old.weights.filter[:, 3] - new.weights.filter[:, 3]).mean() > by / 2
    had, has = ((bool(noise.correlated_share), bool(noise.aliquot)) for noise in (old, new))
    return bool(reweighted or recorrelated or had != has)
