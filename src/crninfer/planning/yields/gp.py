"""Gaussian process regression, with the most probable hyperparameters under normal priors."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.optimize import minimize

from crninfer.planning.prices import Floats, Rows
from crninfer.planning.yields.belief import Belief
from crninfer.planning.yields.factors import blocks
from crninfer.planning.yields.kernels import Kernel

_NOISE_SD = 0.15  # the prior's median, in standard units
# Narrow, or a first batch of zero yields would teach the model that nothing can ever differ.
_AMPLITUDE_SPREAD = 0.1
_NOISE_SPREAD = 0.3
_TUNING_ROWS = 300
_TRAINING_ROWS = 2000
_CACHED_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    kernel: Kernel
    theta: Floats  # amplitude, noise, then the kernel's own

    @property
    def amplitude(self) -> float:
        """The prior variance of a row."""
        return float(np.exp(2 * _AMPLITUDE_SPREAD * self.theta[0]))

    @property
    def noise(self) -> float:
        return float(_NOISE_SD**2 * np.exp(2 * _NOISE_SPREAD * self.theta[1]))

    def prior(self, a: Rows, b: Rows) -> Floats:
        return self.amplitude * self.kernel.evaluate(self.theta[2:], self.kernel.compare(a, b))[0]

    def loss(self, pairs: list[Floats], values: Floats) -> tuple[float, Floats]:
        """Minus the log posterior of `theta`, up to a constant, and its gradient."""
        matrix, gradient = self.kernel.evaluate(self.theta[2:], pairs)
        whiten = self._whitening(self.amplitude * matrix)
        inverse = whiten.T @ whiten
        alpha = inverse @ values
        outer = (inverse - np.outer(alpha, alpha)) / 2
        slope = np.r_[
            2 * _AMPLITUDE_SPREAD * self.amplitude * np.vdot(outer, matrix),
            2 * _NOISE_SPREAD * self.noise * np.trace(outer),
            self.amplitude * gradient(outer),
        ]
        value = (values @ alpha + self.theta @ self.theta) / 2 - np.log(np.diag(whiten)).sum()
        return float(value), slope + self.theta

    def belief(self, known: Rows, values: Floats, rows: Rows) -> Belief:
        whiten = self._whitening(self.prior(known, known))
        width = len(known) * len(self.kernel.factors)

        def project(part: Rows) -> Floats:
            return self.prior(rows[part], known) @ whiten.T

        weights, keep = whiten @ values, len(rows) * len(known) <= _CACHED_CELLS
        mean, variance = np.zeros(len(rows)), self.amplitude * self.kernel.diagonal(rows)
        cache = np.empty((len(rows) if keep else 0, len(known)))
        for part in blocks(np.arange(len(rows)), width):
            projected = project(part)
            mean[part] = projected @ weights
            variance[part] -= np.einsum("ij,ij->i", projected, projected)
            if keep:
                cache[part] = projected

        def covariance(a: Rows, b: Rows) -> Floats:
            right = cache[b].T if keep else whiten.T @ project(b).T
            return np.vstack(
                [
                    self.prior(rows[part], rows[b])
                    - (cache[part] if keep else self.prior(rows[part], known)) @ right
                    for part in blocks(a, width)
                ]
            )

        best = float(values.max()) if len(values) else 0.0
        return Belief(mean, np.maximum(variance, 1e-12), self.noise, covariance, best)

    def _whitening(self, covariance: Floats) -> Floats:
        """The inverse Cholesky factor of the measurements' covariance."""
        if not len(covariance):
            return covariance
        factor = cholesky(covariance + self.noise * np.eye(len(covariance)), lower=True, check_finite=False)
        return dtrtri(factor, lower=1)[0]


def fit_process(kernel: Kernel, known: Rows, values: Floats) -> GaussianProcess:
    theta = np.zeros(2 + kernel.size)
    if len(known) > 1:
        pairs = kernel.compare(known, known)
        theta = minimize(
            lambda theta: GaussianProcess(kernel, theta).loss(pairs, values),
            theta,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-8, 8)] * len(theta),
            options={"ftol": 1e-4},
        ).x
    return GaussianProcess(kernel, theta)


def process_belief(
    kernel: Kernel, known: Rows, values: Floats, rows: Rows, rng: np.random.Generator
) -> Belief:
    """Fit and predict. Past a few thousand measurements, the best and a random sample stand for all."""
    tuning = rng.permutation(len(known))[:_TUNING_ROWS]
    best, rest = np.split(np.argsort(-values, kind="stable"), [_TRAINING_ROWS // 2])
    training = np.r_[best, rng.permutation(rest)[: _TRAINING_ROWS // 2]]
    return fit_process(kernel, known[tuning], values[tuning]).belief(known[training], values[training], rows)
