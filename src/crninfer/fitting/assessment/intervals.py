"""95% intervals for constants, and the groups of constants that the data cannot split."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from crninfer.compiled.sparse import sparse_solver
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.parallel import Workers

Interval = tuple[float | None, float | None]
_FLAT = 1e-11  # an eigenvalue of the scaled information that is zero but for rounding
_QUADRATIC = 0.2  # up to this relative error, the likelihood is close enough to quadratic in ln k
_REACH = 1e5  # a profile that stays flat over this factor is taken as unbounded


@dataclass(frozen=True, eq=False)
class Curvature:
    """The likelihood's curvature at a fit, whose first unknowns are the constants `k`."""

    k: np.ndarray
    information: Any  # [unknown, unknown]
    n_values: float
    known_sd: bool = False

    @cached_property
    def _freedom(self) -> float:
        return max(self.n_values - self.information.shape[0], 1.0)

    @property
    def saturated(self) -> bool:
        """Whether no value is left over to show the noise, so that nothing is bounded."""
        return not self.known_sd and self.n_values - int(np.count_nonzero(self.information.diagonal())) < 0.5

    @cached_property
    def quantile(self) -> float:
        """Student's t, with the maximum-likelihood variance made unbiased."""
        return (
            1.959964
            if self.known_sd
            else stdtrit(self._freedom, 0.975) * np.sqrt(self.n_values / self._freedom)
        )

    @property
    def threshold(self) -> float:
        """The rise in deviance at the ends of an interval."""
        return (
            self.quantile**2 if self.known_sd else self.n_values * np.log1p(self.quantile**2 / self.n_values)
        )

    @cached_property
    def _eigen(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        size = np.sqrt(np.maximum(np.diag(self.information), 1e-200))
        values, vectors = np.linalg.eigh(self.information / size / size[:, None])
        return np.maximum(values, 1e-16), vectors, size

    @cached_property
    def spread(self) -> np.ndarray:
        """[direction, unknown]: independent shifts of one sd, leaving out directions that change nothing."""
        values, vectors, size = self._eigen
        return (vectors / np.sqrt(values) / size[:, None]).T[values > _FLAT]

    @cached_property
    def se(self) -> np.ndarray:
        values, vectors, size = self._eigen
        flat = ((vectors[:, values <= _FLAT] ** 2).sum(axis=1) > 1e-4) | self.saturated
        return np.where(flat, np.inf, np.sqrt((self.spread**2).sum(axis=0)))[: len(self.k)]

    def wald(self) -> list[Interval]:
        """Symmetric in ln k while that is accurate, and in k beyond."""
        intervals: list[Interval] = []
        for k, width in zip(self.k.tolist(), (self.quantile * self.se).tolist()):
            if width < 0.6 * k:
                intervals.append((k * float(np.exp(-width / k)), k * float(np.exp(width / k))))
            else:
                intervals.append((k - width if width < k else None, k + width if width < np.inf else None))
        return intervals

    def inseparable(self) -> list[tuple[int, ...]]:
        """Groups of poorly determined constants of which the data fix only a combination."""
        values, vectors, _ = self._eigen
        loose = vectors[: len(self.k), values < 1e-4]
        members = np.flatnonzero(((loose**2).sum(axis=1) > 0.01) & (self.quantile * self.se > self.k))
        if len(members) < 2:
            return []
        # Weighting by variance keeps unrelated directions that are both nearly flat from mixing.
        shifts = loose[members] / np.sqrt(np.maximum(values[values < 1e-4], _FLAT))
        shifts /= np.linalg.norm(shifts, axis=1, keepdims=True)
        return _groups(members, np.abs(shifts @ shifts.T) > 0.2)


class SparseCurvature(Curvature):
    """For thousands of constants. Only those whose effects are outright parallel are found to be inseparable."""

    @cached_property
    def se(self) -> np.ndarray:
        solve, m = sparse_solver(self.information), len(self.k)
        variance = np.concatenate(
            [solve(np.eye(m, min(128, m - i), -i)).diagonal(-i) for i in range(0, m, 128)]
        )
        flat = variance * (self.information.diagonal() + 1e-200) > 1 / _FLAT
        return np.where(flat | (self.information.diagonal() == 0), np.inf, np.sqrt(np.abs(variance)))

    def inseparable(self) -> list[tuple[int, ...]]:
        members = np.flatnonzero(np.isinf(self.se) & (self.information.diagonal() > 0))
        block = self.information[members][:, members].toarray()
        return _groups(members, block**2 > 0.999 * np.outer(block.diagonal(), block.diagonal()))


def _groups(members: np.ndarray, linked: np.ndarray) -> list[tuple[int, ...]]:
    from scipy.sparse.csgraph import connected_components

    count, label = connected_components(linked)
    return [tuple(members[label == g].tolist()) for g in range(count) if (label == g).sum() > 1]


def _profile_end(shooting: Shooting, fit: Fit, curvature: Curvature, index: int, sign: int) -> float | None:
    """Where the deviance, minimised over everything else, crosses the threshold; None if it never does."""
    natural, k = shooting.problem.natural_k[fit.rows[index]], fit.k[index]

    def held_at(value: float, start: Fit) -> tuple[Fit, float]:
        unknowns = shooting.unknowns(start)
        unknowns.lower[index] = unknowns.upper[index] = value
        found = shooting.minimise(start, unknowns, Options(iterations=60, tolerance=1e-4))
        if found.deviance - fit.deviance > curvature.threshold and start.k[index] > 0 and value > 0:
            # Along a ratio, such as that of a fast equilibrium, steps in ln k follow the valley better.
            unknowns.lower[: len(fit.k)] = np.maximum(
                unknowns.lower[: len(fit.k)], 1e-10 * unknowns.unit[: len(fit.k)]
            )
            other = shooting.minimise(start, unknowns, Options(True, iterations=30, tolerance=1e-4))
            found = min(found, other, key=lambda candidate: candidate.deviance)
        return found, np.sqrt(max(found.deviance - fit.deviance, 0.0) / curvature.threshold)

    if sign < 0 and k == 0:
        return None
    base = max(k, min(curvature.se[index], natural) / 2) if sign > 0 else k
    step = min(curvature.quantile * curvature.se[index] / base, 0.7)
    inside, inner, inner_rise, outer = fit, k, 0.0, base * np.exp(sign * step)
    while True:
        found, rise = held_at(outer, inside)
        if rise >= 1:
            break
        if outer > _REACH * max(k, natural) or outer < k / _REACH:
            return None
        step = min(2 * step, 1.5)
        inside, inner, inner_rise, outer = found, outer, rise, outer * np.exp(sign * step)
    for _ in range(12):
        middle = inner + (outer - inner) * np.clip((1 - inner_rise) / (rise - inner_rise), 0.1, 0.9)
        found, level = held_at(middle, inside)
        if abs(level - 1) < 0.005:
            break
        if level < 1:
            inside, inner, inner_rise = found, middle, level
        else:
            outer, rise = middle, level
    return float(middle)


def profile_intervals(shooting: Shooting, fit: Fit, curvature: Curvature, workers: Workers) -> list[Interval]:
    """Wald's intervals for well-determined constants, and the profile likelihood's for the rest."""
    intervals = curvature.wald()
    poor = np.flatnonzero(~(curvature.se < _QUADRATIC * fit.k))
    if len(poor) and not curvature.saturated:
        quick = replace(shooting, rtol=max(shooting.rtol, 1e-7))
        fit = quick.refine(fit, Options(iterations=0))
        jobs = [(index, sign) for index in poor.tolist() for sign in (-1, 1)]
        ends = workers.map(
            lambda job: _profile_end(quick, fit, curvature, *job), jobs, "Profiling the likelihood"
        )
        for position, index in enumerate(poor):
            intervals[index] = ends[2 * position], ends[2 * position + 1]
    return intervals
