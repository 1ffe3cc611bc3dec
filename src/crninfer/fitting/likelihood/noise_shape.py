"""Estimate the shape of the noise from a fit's residuals. Each feature must earn its place by BIC."""

from dataclasses import replace

import numpy as np

from crninfer.fitting.likelihood.noise import RESOLUTION, Noise


def _with_prior(noise: Noise, predicted: np.ndarray) -> Noise:
    """Pull each sd towards the typical column's, unless the column is plainly smoother than that."""
    problem, column = noise.problem, noise.problem.samples.column
    counts = np.maximum(np.bincount(column, minlength=len(noise.floor)), 1)
    level = np.median(np.sqrt(np.bincount(column, noise.standardised(predicted) ** 2, len(counts)) / counts))
    typical_sd = np.sqrt(np.bincount(column, noise.sd**2, len(counts)) / counts)
    return replace(noise, prior=np.fmin(problem.roughness / np.maximum(typical_sd, 1e-300), level))


def _with_share(noise: Noise, predicted: np.ndarray, required: bool) -> Noise:
    """Fit sd² = floor² + (share · signal)², with a floor for each column."""
    samples, scale = noise.problem.samples, noise.problem.data.scale
    # A held initial value that was typed into the data has no error, and would drag the floor to zero.
    use = (predicted != samples.value) & ~(samples.censored | noise.exact) & ~noise.known[samples.column]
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
    return replace(noise, floor=scale * sizes[:-1], share=float(sizes[-1]), signal=predicted)


def _with_correlation(noise: Noise, predicted: np.ndarray) -> Noise:
    samples = noise.problem.samples
    steps = np.diff(samples.time)
    if not (steps > 0).any():
        return noise
    gap, z = float(np.median(steps[steps > 0])), noise.standardised(predicted)
    independent = noise.deviance(z, 0.0, 0.0)
    if min(noise.deviance(z, gap, 0.3), noise.deviance(z, 8 * gap, 0.1)) > independent - 1:
        return noise
    from scipy.optimize import minimize

    def deviance(point: np.ndarray) -> float:
        return noise.deviance(z, gap * np.exp(point[0]), point[1])

    longest = np.log(noise.problem.span / gap)
    start = min((np.array([min(t, longest), w]) for t in (0.0, 1.5, 3.0) for w in (0.3, 0.9)), key=deviance)
    found = minimize(deviance, start, method="L-BFGS-B", bounds=[(-2.0, longest), (0.0, 0.999)], tol=1e-7)
    if independent - found.fun < np.log(noise.n_values) + 2:
        return noise
    return replace(
        noise, correlation_time=gap * float(np.exp(found.x[0])), correlated_share=float(found.x[1])
    )


def estimate_shape(noise: Noise, predicted: np.ndarray, try_share: bool = False) -> Noise:
    """The noise that a fit's predictions imply. `try_share` lets the species model grow with the signal too."""
    if noise.model in ("shared", "known"):
        return noise
    problem = noise.problem
    samples = problem.samples
    series = samples.run * len(noise.floor) + samples.column
    errors = (predicted - samples.value) / problem.data.scale[samples.column]
    quiet = (np.bincount(series, errors**2 - (3 * RESOLUTION) ** 2) < 0)[series]
    shaped = Noise(problem, noise.model, problem.data.scale, noise.prior, noise.may_correlate, exact=quiet)
    exact = quiet.all()
    if (noise.model == "proportional" or try_share) and not exact:
        shaped = _with_share(shaped, predicted, required=noise.model == "proportional")
    shaped = _with_prior(shaped, predicted)
    if noise.may_correlate and not exact:
        shaped = _with_correlation(shaped, predicted)
    return shaped.tempered(noise.temperature) if noise.temperature != 1 else shaped


def differs(old: Noise, new: Noise, predicted: np.ndarray) -> bool:
    """Whether changing the noise would change how values are weighted by enough to matter."""
    if old is new:
        return False
    column = old.problem.samples.column
    before, after = (noise.sd * noise.multiplier(predicted)[column] for noise in (old, new))
    reweighted = np.sqrt(np.mean(np.log(after / before) ** 2)) > 0.05
    recorrelated = np.abs(old.weights.filter[:, 3] / new.weights.filter[:, 3] - 1).mean() > 0.03
    return bool(reweighted or recorrelated or bool(old.correlated_share) != bool(new.correlated_share))
