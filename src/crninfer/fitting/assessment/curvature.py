"""The likelihood's curvature at a fit: standard errors, and the directions that the data leave free."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from crninfer.compiled.sparse import factorise, inverse_diagonal
from crninfer.fitting.likelihood.evaluate import Evaluation
from crninfer.fitting.residuals.shooting import Shooting

_FLAT = 1e-11  # an eigenvalue of the scaled information that is zero but for rounding
_LOOSE = 1e-4  # one along which the sd is a hundred times what any one unknown would have alone


@dataclass(frozen=True, eq=False)
class Curvature:
    """The shared unknowns come first. Any after those that `information` covers are taken as known."""

    point: np.ndarray  # [unknown]
    information: Any  # [shared, shared], with the runs' own profiled out
    n_values: float
    known_sd: bool = False
    own_places: np.ndarray | None = None  # [run, own] among the unknowns, or −1 as padding
    own_spread: np.ndarray | None = None  # [run, direction, own] shifts of one sd, with the shared ones held
    response: np.ndarray | None = None  # [run, own, shared] how the runs' own follow the shared ones
    precision: np.ndarray | None = None  # [unknown] of the priors

    @classmethod
    def at(cls, shooting: Shooting, point: np.ndarray, found: Evaluation) -> Curvature:
        noise, prior = shooting.noise, shooting.problem.parameters.precision
        precision = np.append(np.zeros(len(point) - len(prior)), prior)
        count, known = noise.n_values, bool(noise.known.all())
        if not found.blocks.size:
            return cls(point, found.hessian, count, known, precision=precision)
        reduced, (runs, most, _), shared = shooting.reduced(found), found.blocks.shape, len(found.hessian)
        places = found.own_start[:-1, None] + np.arange(most)
        places[places >= found.own_start[1:, None]] = -1
        spread = np.linalg.inv(reduced.factors) * (places >= 0)[:, :, None]
        response = -spread.swapaxes(1, 2) @ reduced.coupling.reshape(runs, most, -1)[:, :, :shared]
        return cls(point, reduced.hessian, count, known, places, spread, response, precision)

    @cached_property
    def _used(self) -> float:
        """The values that the fit uses up. An unknown with a prior takes only the share that the data decide."""
        count = np.count_nonzero(self.information.diagonal())
        count += 0 if self.own_places is None else np.count_nonzero(self.own_places >= 0)
        return count - (
            self.precision @ self._variance if self.precision is not None and self.precision.any() else 0.0
        )

    @property
    def saturated(self) -> bool:
        """Whether no value is left over to show the noise, so that nothing is bounded."""
        return not self.known_sd and self.n_values - self._used < 0.5

    @cached_property
    def quantile(self) -> float:
        """Student's t, with the maximum-likelihood variance made unbiased."""
        freedom = max(self.n_values - self._used, 1.0)
        return 1.959964 if self.known_sd else stdtrit(freedom, 0.975) * np.sqrt(self.n_values / freedom)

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
        shifts = np.zeros((np.count_nonzero(values > _FLAT), len(self.point) + 1))
        shifts[:, : len(size)] = (vectors / np.sqrt(values) / size[:, None]).T[values > _FLAT]
        if self.response is not None:
            shifts[:, self.own_places] = (self.response @ shifts[:, : len(size)].T).transpose(2, 0, 1)
        return shifts[:, :-1]

    def own_shifts(self, slopes: np.ndarray) -> np.ndarray:
        """[run, direction, quantity] for `slopes` [quantity, unknown]."""
        if self.own_spread is None:
            return np.zeros((0, 0, len(slopes)))
        return self.own_spread @ slopes.T[self.own_places]

    @cached_property
    def _variance(self) -> np.ndarray:
        variance = np.append((self.spread**2).sum(axis=0), 0.0)
        if self.own_spread is not None:
            variance[self.own_places] += (self.own_spread**2).sum(axis=1)
        return variance[:-1]

    @cached_property
    def se(self) -> np.ndarray:
        """[unknown]."""
        values, vectors, _ = self._eigen
        flat = np.zeros(len(self.point), bool)
        flat[: len(values)] = (vectors[:, values <= _FLAT] ** 2).sum(axis=1) > 1e-4
        return np.where(flat | self.saturated, np.inf, np.sqrt(self._variance))

    @np.errstate(over="ignore", invalid="ignore")  # a slope may be endless, as that of 1/k at zero
    def se_of(self, slopes: np.ndarray) -> np.ndarray:
        """[quantity] from its slopes along the unknowns."""
        values, vectors, size = self._eigen
        scaled = slopes[:, : len(size)] / size
        flat = ((scaled @ vectors[:, values <= _FLAT]) ** 2).sum(axis=1) > 1e-4 * (scaled**2).sum(axis=1)
        variance = ((self.spread @ slopes.T) ** 2).sum(axis=0)
        variance += (self.own_shifts(slopes) ** 2).sum(axis=(0, 1))
        return np.where(flat | self.saturated | np.isnan(variance), np.inf, np.sqrt(variance))

    def towards(self, slopes: np.ndarray) -> np.ndarray:
        """[unknown] The covariance with one quantity: the cheapest way to change it."""
        shift = np.append(self.spread @ slopes @ self.spread, 0.0)
        if self.own_spread is not None:
            shift[self.own_places] += (self.own_spread * self.own_shifts(slopes[None])).sum(axis=1)
        return shift[:-1]

    def inseparable(self, magnitudes: np.ndarray) -> list[tuple[int, ...]]:
        """Groups of poorly determined unknowns, among `magnitudes`, of which the data fix only a combination."""
        values, vectors, _ = self._eigen
        loose, count = vectors[:, values < _LOOSE], len(values)
        poor = (magnitudes & (self.quantile * self.se > self.point))[:count]
        members = np.flatnonzero(((loose**2).sum(axis=1) > 0.01) & poor)
        if len(members) < 2:
            return []
        # Weighting by variance keeps unrelated directions that are both nearly flat from mixing.
        shifts = loose[members] / np.sqrt(np.maximum(values[values < _LOOSE], _FLAT))
        shifts /= np.linalg.norm(shifts, axis=1, keepdims=True)
        return linked_groups(members, np.abs(shifts @ shifts.T) > 0.2)


class SparseCurvature(Curvature):
    """For thousands of constants. Only those whose effects are outright parallel are found to be inseparable."""

    @cached_property
    def se(self) -> np.ndarray:
        variance, diagonal = inverse_diagonal(self.information), self.information.diagonal()
        flat = (variance * (diagonal + 1e-200) > 1 / _FLAT) | (diagonal == 0)
        return np.append(
            np.where(flat, np.inf, np.sqrt(np.abs(variance))), np.zeros(len(self.point) - len(flat))
        )

    def se_of(self, slopes: np.ndarray) -> np.ndarray:
        shared = slopes[:, : self.information.shape[0]]
        return np.sqrt(np.abs((shared.T * factorise(self.information).solve(shared.T)).sum(axis=0)))

    def inseparable(self, magnitudes: np.ndarray) -> list[tuple[int, ...]]:
        diagonal = self.information.diagonal()
        members = np.flatnonzero(np.isinf(self.se[: len(diagonal)]) & (diagonal > 0))
        block = self.information[members][:, members].toarray()
        return linked_groups(members, block**2 > 0.999 * np.outer(block.diagonal(), block.diagonal()))


def linked_groups(members: np.ndarray, linked: np.ndarray) -> list[tuple[int, ...]]:
    from scipy.sparse.csgraph import connected_components

    count, label = connected_components(linked)
    return [tuple(members[label == g].tolist()) for g in range(count) if (label == g).sum() > 1]
