"""Noise models: each value's sd, and the correlation of errors in time.

Errors in a column follow an Ornstein-Uhlenbeck process with a nugget, so uneven times and replicates
need no special care. Sizes are profiled out by the likelihood; `noise_shape` estimates the rest.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.compiled.jit import kernel
from crninfer.errors import InputError, require_choice
from crninfer.fitting.likelihood.evaluate import Weights
from crninfer.problem.problem import Problem
from crninfer.results.record import NoiseEstimate

RESOLUTION = (
    2e-5  # of a column's range: no sd is taken as smaller, since integration error would pass for signal
)
_PRIOR_VALUES = 2.0  # the weight of the prior that stops a column's sd from collapsing


@kernel
def kalman(
    run: np.ndarray,
    time: np.ndarray,
    column: np.ndarray,
    skip: np.ndarray,
    z: np.ndarray,
    tau: float,
    share: float,
) -> np.ndarray:
    """[value, 4]: the innovation of `z`, then the decay, gain and normaliser of a unit-variance filter."""
    out, columns = np.empty((len(z), 4)), 0
    for c in column:
        columns = max(columns, c + 1)
    last, mean, spread = np.empty(columns), np.empty(columns), np.empty(columns)
    gap = decay = 0.0
    for v in range(len(z)):
        if v == 0 or run[v] != run[v - 1]:
            for c in range(columns):
                last[c], mean[c], spread[c] = time[v], 0.0, share
        c = column[v]
        if skip[v]:
            out[v, 0], out[v, 1], out[v, 2], out[v, 3] = z[v], 0.0, 0.0, 1.0
            continue
        if v == 0 or decay == 0 or time[v] - last[c] != gap:
            gap = time[v] - last[c]
            decay = np.exp(-gap / tau)
        prior = decay**2 * spread[c] + share * (1 - decay**2)
        total, surprise = prior + 1 - share, z[v] - decay * mean[c]
        last[c], mean[c], spread[c] = (
            time[v],
            decay * mean[c] + prior / total * surprise,
            prior * (1 - share) / total,
        )
        out[v, 0], out[v, 1], out[v, 2], out[v, 3] = (
            surprise / np.sqrt(total),
            decay,
            prior / total,
            1 / np.sqrt(total),
        )
    return out


@dataclass(frozen=True, eq=False)
class Noise:
    """sd² = multiplier · (floor² + (share · signal)²), with a multiplier for each group of columns."""

    problem: Problem
    model: str  # species, proportional, shared or known
    floor: np.ndarray  # [column]
    prior: np.ndarray  # [column] the sd towards which the prior pulls, in units of the floor
    may_correlate: bool
    share: float = 0.0
    signal: np.ndarray | None = None  # [value]
    correlation_time: float = 0.0
    correlated_share: float = 0.0
    temperature: float = 1.0
    exact: np.ndarray | bool = (
        False  # [value] in a series without error, such as a species that stays at zero
    )

    @classmethod
    def of(cls, problem: Problem, noise: str | float = "species", correlation: str = "auto") -> "Noise":
        require_choice("correlation", correlation, ("auto", "none"))
        scale = problem.data.scale
        if noise in ("species", "proportional"):
            return cls(
                problem, str(noise), scale, np.fmin(problem.roughness / scale, 0.05), correlation == "auto"
            )
        if noise == "shared":
            return cls(problem, "shared", np.full(len(scale), scale.max()), np.zeros(len(scale)), False)
        try:
            sd = float(noise)
        except (TypeError, ValueError):
            sd = math.nan
        if not 0 < sd < math.inf:
            raise InputError(f"noise must be species, proportional, shared or a positive sd, not {noise!r}.")
        return cls(problem, "known", np.full(len(scale), sd), np.zeros(len(scale)), False)

    @cached_property
    def known(self) -> np.ndarray:
        """[column] Whether the user gave its sd, as one number or value by value."""
        samples = self.problem.samples
        return (np.bincount(samples.column, np.isfinite(samples.sd), len(self.floor)) > 0) | (
            self.model == "known"
        )

    @cached_property
    def sd(self) -> np.ndarray:
        """[value] Before the group's multiplier."""
        samples = self.problem.samples
        sd = self.floor[samples.column]
        if self.signal is not None:
            sd = np.hypot(sd, self.share * self.signal)
        if self.model != "known":
            for c in np.flatnonzero(self.known):  # gaps among the given sds take the column's largest
                sd[samples.column == c] = np.nanmax(samples.sd[samples.column == c])
        return np.where(np.isfinite(samples.sd), samples.sd, sd)

    @cached_property
    def n_values(self) -> float:
        return float(self.problem.evidence[self.problem.samples.column].sum())

    @cached_property
    def independent_values(self) -> float:
        """How many independent values would fix a mean as well as these do."""
        worth = self.filter(np.ones(len(self.sd)), self.correlation_time, self.correlated_share)[:, 0] ** 2
        return float(self.problem.evidence[self.problem.samples.column] @ worth)

    def filter(self, z: np.ndarray, tau: float, share: float) -> np.ndarray:
        samples = self.problem.samples
        independent = samples.censored | self.known[samples.column] | self.exact | (share == 0)
        return kalman(samples.run, samples.time, samples.column, independent, z, tau or 1.0, share)

    @cached_property
    def weights(self) -> Weights:
        problem, column, columns = self.problem, self.problem.samples.column, len(self.floor)
        filter_ = self.filter(self.sd, self.correlation_time, self.correlated_share)
        filter_[:, 0] = 1 / self.sd
        filter_[:, 3] *= np.sqrt(problem.evidence)[column]
        group = np.where(self.known, columns, np.arange(columns) if self.model == "species" else 0)
        counts = np.bincount(column, ~problem.samples.censored, columns)
        resolution = np.bincount(column, (RESOLUTION * problem.data.scale[column] / self.sd) ** 2, columns)
        extra = _PRIOR_VALUES * (self.model == "species")
        weight = problem.evidence * ~self.known
        count = np.bincount(group, weight * (counts + extra), columns + 1)
        prior = np.bincount(group, weight * (resolution + extra * self.prior**2), columns + 1)
        return Weights(filter_, group, count, prior, self.temperature)

    def standardised(self, predicted: np.ndarray) -> np.ndarray:
        """[value] Residuals over `sd`; a censored value has one only where the model is above its limit."""
        samples = self.problem.samples
        residual = predicted - samples.value
        return np.where(samples.censored & (residual < 0), 0.0, residual / self.sd)

    def variance(self, innovations: np.ndarray) -> np.ndarray:
        """[column] The multiplier that these innovations imply."""
        weights, column = self.weights, self.problem.samples.column
        squares = np.bincount(
            weights.group[column], self.problem.evidence[column] * innovations**2, len(weights.counted)
        )
        estimated = weights.counted > 0
        return np.where(estimated, (squares + weights.prior) / np.where(estimated, weights.counted, 1), 1.0)[
            weights.group
        ]

    def deviance(self, z: np.ndarray, tau: float, share: float) -> float:
        """−2 ln L of standardised residuals under some correlation, with the multipliers profiled out."""
        column, filtered = self.problem.samples.column, self.filter(z, tau, share)
        variance = self.variance(filtered[:, 0])[column]
        size = np.log(2 * np.pi * variance * (self.sd / filtered[:, 3]) ** 2) * ~self.problem.samples.censored
        return float(self.problem.evidence[column] @ (filtered[:, 0] ** 2 / variance + size))

    def log_likelihood(self, predicted: np.ndarray) -> float:
        return -self.deviance(self.standardised(predicted), self.correlation_time, self.correlated_share) / 2

    def multiplier(self, predicted: np.ndarray) -> np.ndarray:
        """[column] What `sd` must be multiplied by."""
        z = self.standardised(predicted)
        return np.sqrt(self.variance(self.filter(z, self.correlation_time, self.correlated_share)[:, 0]))

    def summary(self, predicted: np.ndarray) -> NoiseEstimate:
        names, multiplier, column = (
            self.problem.data.columns,
            self.multiplier(predicted),
            self.problem.samples.column,
        )
        floor = multiplier * self.floor
        for c in np.flatnonzero(self.known):
            floor[c] = np.median(self.sd[column == c])
        share = dict(zip(names, (multiplier * self.share * ~self.known).tolist())) if self.share else {}
        sd = dict(zip(names, floor.tolist()))
        return NoiseEstimate(self.model, sd, share, self.correlation_time or None, self.correlated_share)

    def tempered(self, temperature: float) -> "Noise":
        return replace(self, temperature=temperature)
