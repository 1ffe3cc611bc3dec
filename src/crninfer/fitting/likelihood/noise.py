"""Noise models: each value's sd, and the correlation of errors in time.

Errors in a column follow an Ornstein-Uhlenbeck process with a nugget, so uneven times and replicates
need no special care. Sizes are profiled out by the likelihood; `noise_shape` estimates the rest.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel
from crninfer.compiled.lanes import LANES
from crninfer.errors import InputError, require_choice
from crninfer.fitting.likelihood.evaluate import LOG_FLOOR, NORMALISER, PRECISION, Evaluation, Weights, weigh
from crninfer.problem.flaws import NO_FLAWS, Flaws
from crninfer.problem.samples import Samples
from crninfer.results.record import NoiseEstimate

# Of a column's range. No sd is taken as smaller, since integration error would pass for signal.
RESOLUTION = 2e-5
MODELS = ("species", "proportional", "lognormal", "shared")
_PRIOR_VALUES = 2.0  # the weight of the prior that stops a column's sd from collapsing
_LARGEST_GUESS = 0.05  # of a column's range; more roughness is usually curvature between sparse samples
_SANE = 1e12  # the most that a stated sd may differ from the data's size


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


@kernel
def _aliquot_filter(fresh: np.ndarray, loading: np.ndarray, multiplier: np.ndarray) -> np.ndarray:
    """As `Weights.aliquot`, for a factor of unit variance that is drawn anew at each `fresh` value."""
    out, doubt = np.empty((len(fresh), 4)), 1.0
    for v in range(len(fresh)):
        doubt = 1.0 if fresh[v] else doubt
        total = multiplier[v] ** 2 + loading[v] ** 2 * doubt
        out[v, 0], out[v, 1], out[v, 2] = 0.0 if fresh[v] else 1.0, loading[v], doubt * loading[v] / total
        out[v, 3] = multiplier[v] / np.sqrt(total)
        doubt *= out[v, 3] ** 2
    return out


def is_estimated(noise: str | float) -> bool:
    """Whether this choice of noise learns its shape, and a laboratory's flaws, or is plain least squares."""
    return noise in ("species", "proportional", "lognormal", "log-normal")


class Stated(NamedTuple):
    """Noise whose sd a problem gives as formulas, which multiply any sds of the data."""

    laplace: (
        np.ndarray
    )  # [column] whether the distribution is Laplace's, of which the formula is then the scale
    stretch: float  # ln of the factor by which a density changes because the data were transformed
    spread: np.ndarray  # [value] the formulas at the latest fit


@dataclass(frozen=True, eq=False)
class Noise:
    """sd² = multiplier² · (floor² + (share · signal)²), with a multiplier for each group of columns.

    For the log-normal model that is the sd of the logarithm.
    """

    samples: Samples
    model: str  # one of MODELS, known or stated
    floor: np.ndarray  # [column]
    prior: np.ndarray  # [column] the sd towards which the prior pulls, in units of the floor
    may_correlate: bool
    flaws: tuple[str, ...] = ()  # the kinds of error, as Flaws names them, that may be learnt
    share: float = 0.0
    correlation_time: float = 0.0
    correlated_share: float = 0.0
    aliquot: float = 0.0  # the sd of a factor that all columns of one sample share
    temperature: float = 1.0
    resolution: float = RESOLUTION  # of a column's range; it is added to each sd in squares
    exact: np.ndarray | bool = False  # [value] in a series without error, such as one that stays at zero
    dropped: np.ndarray | bool = False  # [value] an outlier
    signal: np.ndarray | None = None  # [value] the predictions from which the shape was learnt
    level: np.ndarray | None = None  # [column] the multipliers that they implied
    stated: Stated | None = None

    @classmethod
    def of(
        cls,
        samples: Samples,
        noise: str | float = "species",
        correlation: str = "auto",
        exact_initial: bool = False,
    ) -> Noise:
        require_choice("correlation", correlation, ("auto", "none"))
        scale, none = samples.data.scale, np.zeros(len(samples.evidence))
        guess = np.fmin(samples.roughness / scale, _LARGEST_GUESS)
        if is_estimated(noise):
            flaws = tuple(
                kind for kind in Flaws._fields if not (exact_initial and kind in ("weighed", "delay"))
            )
            made = cls(
                samples, str(noise), scale, guess, correlation == "auto", flaws, dropped=samples.absurd
            )
            if noise not in ("species", "proportional"):
                made = replace(made, samples=_positive(samples), model="lognormal", floor=none + 1)
            return replace(made, flaws=()) if made.known.all() else made
        if noise == "shared":
            return cls(samples, "shared", none + scale.max(), none, False)
        try:
            sd = float(noise)
        except TypeError, ValueError:
            sd = math.nan
        if not 0 < sd < math.inf:
            raise InputError(f"noise must be {', '.join(MODELS)} or a positive sd, not {noise!r}.")
        if not scale.max() / _SANE < sd < scale.max() * _SANE:
            raise InputError(
                f"A noise of {sd:g} is out of all proportion to data that reach {scale.max():g}."
            )
        return cls(samples, "known", none + sd, none, False)

    @classmethod
    def as_stated(cls, samples: Samples, laplace: np.ndarray, stretch: float) -> Noise:
        ones = np.ones(len(laplace))
        return cls(
            samples,
            "stated",
            ones,
            0 * ones,
            False,
            stated=Stated(laplace, stretch, np.ones(len(samples.value))),
        )

    def at(self, found: Evaluation) -> Noise:
        """With its formulas, if it has any, at their values in a fit."""
        return replace(self, stated=self.stated._replace(spread=found.spread)) if self.stated else self

    @property
    def logarithmic(self) -> bool:
        return self.model == "lognormal"

    @property
    def robust(self) -> bool:
        """Whether outliers are sought."""
        return bool(self.flaws)

    @cached_property
    def known(self) -> np.ndarray:
        """[column] Whether the user gave its sd, as one number or value by value."""
        samples = self.samples
        return (np.bincount(samples.column, np.isfinite(samples.sd), len(self.floor)) > 0) | (
            self.model in ("known", "stated")
        )

    @cached_property
    def _floor(self) -> np.ndarray:
        """[value]."""
        samples = self.samples
        sd, given = self.floor[samples.column], samples.sd / samples.value if self.logarithmic else samples.sd
        if self.model not in ("known", "stated"):
            for c in np.flatnonzero(self.known):  # gaps among the given sds take the column's largest
                sd[samples.column == c] = np.nanmax(given[samples.column == c])
        return np.where(np.isfinite(given), given, sd)

    @cached_property
    def _growth(self) -> np.ndarray:
        return (self.share * ~self.known / self.floor)[self.samples.column]

    def sd(self, predicted: np.ndarray | None) -> np.ndarray:
        """[value] Before the group's multiplier."""
        if self.stated:
            return (
                self._floor
                * self.stated.spread
                * np.where(self.stated.laplace, np.sqrt(2), 1.0)[self.samples.column]
            )
        return self._floor * np.hypot(1.0, self._growth * predicted) if self.share else self._floor

    @cached_property
    def counts(self) -> np.ndarray:
        """[value] How much it counts as evidence."""
        return self.samples.evidence[self.samples.column] * np.logical_not(self.dropped)

    @cached_property
    def n_values(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def independent_values(self) -> float:
        """How many independent values would fix a mean as well as these do."""
        ones = np.ones(len(self.counts))
        return float(self.counts @ self.filter(ones, self.correlation_time, self.correlated_share)[:, 0] ** 2)

    def filter(self, z: np.ndarray, tau: float, share: float) -> np.ndarray:
        samples = self.samples
        independent = samples.censored | self.known[samples.column] | self.exact | self.dropped | (share == 0)
        return kalman(samples.run, samples.time, samples.column, independent, z, tau or 1.0, share)

    def _aliquots(self) -> np.ndarray:
        if not self.aliquot or self.signal is None or self.level is None:
            return np.empty((0, 4))
        samples = self.samples
        fresh = np.append(True, (np.diff(samples.row) != 0) | (np.diff(samples.run) != 0))
        loading = self.aliquot * (1.0 if self.logarithmic else self.signal) / self.sd(self.signal)
        loading *= ~(samples.censored | self.exact | self.dropped)
        return _aliquot_filter(fresh, loading, self.level[samples.column])

    @cached_property
    def weights(self) -> Weights:
        samples, column, columns = self.samples, self.samples.column, len(self.floor)
        filter_ = self.filter(self._floor, self.correlation_time, self.correlated_share)
        filter_[:, PRECISION] = 1 / self._floor
        filter_[:, NORMALISER] *= np.sqrt(self.counts)
        censored, apart = samples.censored & (self.counts > 0), self.model in ("species", "lognormal")
        measured = self.counts * ~censored
        growth = np.column_stack([self._growth, measured]) if self.share else np.empty((0, 2))
        finest = (
            self.resolution * (1.0 if self.logarithmic else samples.data.scale[column]) / self.sd(self.signal)
        )
        extra = _PRIOR_VALUES * apart * samples.evidence
        count = (np.bincount(column, measured, columns) + extra) * ~self.known
        prior = (np.bincount(column, self.counts * finest**2, columns) + extra * self.prior**2) * ~self.known
        group = np.where(self.known, columns, np.arange(columns) if apart else 0)
        count, prior = (np.bincount(group, each, columns + 1) for each in (count, prior))
        arrays = samples.value, column, censored, filter_, growth, self._aliquots(), group, count, prior
        return Weights(
            *arrays,
            self.stated.laplace if self.stated else np.empty(0, bool),
            self.temperature,
            self.logarithmic,
        )

    def standardised(self, predicted: np.ndarray) -> np.ndarray:
        """[value] Residuals over `sd`; a censored value has one only where the model is above its limit."""
        value = self.samples.value
        residual = np.log(np.maximum(predicted / value, LOG_FLOOR)) if self.logarithmic else predicted - value
        return np.where(self.samples.censored & (residual < 0), 0.0, residual / self.sd(predicted))

    def weighed(self, predicted: np.ndarray) -> Evaluation:
        """The likelihood of any predictions, untempered and without slopes."""
        traced = np.append(predicted, self.stated.spread) if self.stated else predicted
        start, rows = self.samples.start, np.zeros((len(traced), LANES))
        return weigh(self.weights._replace(temperature=1.0), start, 0 * start, traced, rows)

    def multiplier(self, predicted: np.ndarray) -> np.ndarray:
        """[column] What `sd` must be multiplied by."""
        return np.sqrt(self.weighed(predicted).variance[self.weights.group])

    @cached_property
    def stated_constant(self) -> float:
        """ln L + deviance / 2, where the noise is stated."""
        assert self.stated
        widths = self._floor * np.where(self.stated.laplace, 2.0, np.sqrt(2 * np.pi))[self.samples.column]
        return self.stated.stretch - float(self.counts @ np.log(widths))

    def log_likelihood(self, predicted: np.ndarray) -> float:
        """At the best multipliers."""
        if self.stated:
            return self.stated_constant - self.weighed(predicted).deviance / 2
        found, weights = self.weighed(predicted), self.weights
        measured, estimated = self.counts * ~weights.censored, weights.counted > 0
        # The kernel's deviance lacks the constants, and holds the sds' prior.
        prior_values = weights.counted - np.bincount(weights.group[weights.column], measured, len(estimated))
        prior = weights.prior / found.variance + prior_values * np.log(found.variance) - weights.counted
        width = self._floor * (self.samples.value if self.logarithmic else 1.0)
        width *= np.sqrt(2 * np.pi * self.counts) / np.maximum(weights.filter[:, NORMALISER], 1e-300)
        width = width / weights.aliquot[:, 3] if len(weights.aliquot) else width
        return float(prior[estimated].sum() - found.deviance) / 2 - float(
            measured @ np.log(width + (measured == 0))
        )

    def summary(self, predicted: np.ndarray, flaws: Flaws = NO_FLAWS) -> NoiseEstimate:
        names, multiplier = self.samples.data.columns, self.multiplier(predicted)
        floor, share = multiplier * self.floor, multiplier * self.share * ~self.known
        for c in np.flatnonzero(self.known):
            floor[c] = np.median(self.sd(predicted)[self.samples.column == c])
        if self.logarithmic:
            floor, share = 0 * floor, floor
        shares = dict(zip(names, share.tolist())) if share.any() else {}
        sd = dict(zip(names, floor.tolist()))
        sizes = {kind: size for kind, size in (flaws._asdict() | {"aliquot": self.aliquot}).items() if size}
        return NoiseEstimate(
            self.model, sd, shares, self.correlation_time or None, self.correlated_share, sizes
        )

    def tempered(self, temperature: float) -> Noise:
        return replace(self, temperature=temperature)


def _positive(samples: Samples) -> Samples:
    """A value of zero or less has no logarithm, and says only that it is under its column's smallest."""
    low, smallest = samples.value <= 0, np.full(len(samples.evidence), np.inf)
    np.minimum.at(smallest, samples.column[~low], samples.value[~low])
    for c in np.unique(samples.column[low & np.isinf(smallest)[samples.column]]):
        raise InputError(
            f"{samples.data.source}: log-normal noise needs positive values in {samples.data.columns[c]}."
        )
    value = np.where(low, smallest[samples.column], samples.value)
    return replace(samples, value=value, censored=samples.censored | low)
