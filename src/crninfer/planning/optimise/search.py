"""The best expected objective among the runs whose limits hold in enough of the draws.

The search works on linearised draws, which cost one solve for each network. At each answer the draws are solved in
full, and each one's error is added to it for the next round, so that the last answer rests on no linearisation.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.stats import qmc

from crninfer.errors import ComputationError
from crninfer.planning.optimise.goal import Goal, expected
from crninfer.planning.runs.space import Space
from crninfer.results.draws import Draws

_SCREENED, _TIMES = 128, 20  # runs, and the times in each
_CLIMBS, _ROUNDS = 3, 4
_PENALTY = (
    100.0  # for missing a limit by its own size, in sizes of the objective; far more than that could gain
)
_MARGIN = 1e-5  # by which a limit must hold, so that the optimiser's tolerance does not break it
_STEP = 1e-4  # of differences, well over the integrator's error
_WIDE = 20.0  # a range whose ends differ by more than this factor is searched in its logarithm
_WORST = 1e6  # stands for what has no value


@dataclass(frozen=True, eq=False)
class Cube:
    """The values that are free, time last, as coordinates from 0 to 1."""

    low: np.ndarray  # [name, and then time]
    high: np.ndarray

    @classmethod
    def of(cls, space: Space) -> Cube:
        return cls(np.append(space.low, space.span[0]), np.append(space.high, space.span[1]))

    @cached_property
    def free(self) -> np.ndarray:
        return np.flatnonzero(self.low < self.high)

    def along(self, i: int, u: np.ndarray) -> np.ndarray:
        """Times are closer together at first, when rates are highest."""
        low, high = self.low[i], self.high[i]
        if 0 < low < high / _WIDE:
            return (low * (high / low) ** u).clip(low, high)
        share = u**3 if i == len(self.low) - 1 else u
        return (low * (1 - share) + high * share).clip(low, high)

    def run(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The point of the space, and its one time."""
        x = self.low.copy()
        x[self.free] = [self.along(i, each) for i, each in zip(self.free, u.clip(0, 1).round(9))]
        return x[:-1], x[-1:]


class _Sizes(NamedTuple):
    objective: float
    limits: np.ndarray


@dataclass(frozen=True, eq=False)
class Search:
    goal: Goal
    draws: Draws
    cube: Cube
    confidence: float
    rng: np.random.Generator

    def best(self) -> np.ndarray:
        """[free] The coordinates of the best run; if none meets the limits, of that which comes nearest."""
        if not len(self.cube.free):
            return np.empty(0)
        screened, gains, margins, sizes = self._screen()
        scores = _score(gains, margins, sizes)
        # Each run's best time, so that the climbs start from different runs.
        leaders = [screened[run, scores[run].argmax()] for run in np.argsort(-scores.max(axis=1))[:_CLIMBS]]
        climbed = [self._climb(u, self._linearised(u), sizes) for u in leaders]
        tried = [(u, self._solved(u)) for u in {u.round(2).tobytes(): u for u in climbed}.values()]

        def merit(pair: tuple[np.ndarray, np.ndarray]) -> tuple[bool, float]:
            gain, margin = self._summary(pair[1])
            met = self.goal.holds(pair[1]).all(axis=1).mean() >= self.confidence and np.isfinite(gain)
            return bool(met), float(_score(gain, margin, sizes))

        u, solved = max(tried, key=lambda pair: merit(pair)[1])
        for _ in range(_ROUNDS):
            before, u = u, self._climb(u, solved, sizes)
            tried.append((u, solved := self._solved(u)))
            if np.abs(u - before).max() < _STEP and merit(tried[-1])[0]:
                break
        return max(tried, key=merit)[0]

    def _linearised(self, u: np.ndarray) -> np.ndarray:
        return self.goal.outcomes(self.draws.linearised, *self.cube.run(u))[:, 0]

    def _solved(self, u: np.ndarray) -> np.ndarray:
        return self.goal.outcomes(self.draws.solved, *self.cube.run(u))[:, 0]

    def _summary(self, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The signed objective, and [..., limit] the least slack among the draws that must hold."""
        slack = self.goal.slack(outcomes)
        margins = np.where(self._kept(slack)[..., None], slack, np.inf).min(axis=0)
        return self.goal.sign * expected(outcomes[..., 0]), margins

    def _kept(self, slack: np.ndarray) -> np.ndarray:
        """[draw, ...] Those that must hold: all but the ones that miss some limit by the most standard deviations."""
        finite = np.where(np.isfinite(slack), slack, 0.0)
        sd = finite.std(axis=0)
        doubtful = sd > 1e-9 * np.abs(finite).max(axis=0)
        standard = np.where(
            doubtful, slack / np.where(doubtful, sd, 1.0), np.where(slack > -np.inf, np.inf, slack)
        )
        order, kept = standard.min(axis=-1, initial=np.inf).argsort(axis=0), np.ones(slack.shape[:-1], bool)
        np.put_along_axis(kept, order[: int((1 - self.confidence) * len(slack))], False, axis=0)
        return kept

    def _screen(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, _Sizes]:
        """[run, time, ·] Coordinates that fill the cube, with the objective and the margins there."""
        cube, timed = self.cube, self.cube.low[-1] < self.cube.high[-1]
        count, steps = len(cube.free) - timed, np.linspace(0, 1, _TIMES if timed else 1)
        runs = (
            qmc.Sobol(count, seed=self.rng).random(min(_SCREENED, 16 * 2**count))
            if count
            else np.empty((1, 0))
        )
        runs = (1.2 * runs - 0.1).clip(0, 1)  # the best is often at an end
        times, found, sides = cube.along(len(cube.low) - 1, steps), [], []
        points = np.array([[np.append(run, [step] * int(timed)) for step in steps] for run in runs])
        for u in points[:, 0]:
            outcomes = self.goal.outcomes(self.draws.linearised, cube.run(u)[0], times)
            found.append(self._summary(outcomes))
            sides.append(np.abs(outcomes[0, :, 1:]))
        gains, margins = map(np.array, zip(*found))
        if not np.isfinite(gains).any():
            raise ComputationError(
                f"{self.goal.objective} has no value in any run that was tried: the model blows up, or the "
                "formula divides by zero."
            )
        # A limit's size is that of its smaller side, which is usually the threshold.
        typical = np.array([_typical(side) for side in np.concatenate(sides).T]).reshape(-1, 2).min(axis=1)
        sizes = np.nan_to_num([_typical(gains - np.nanmedian(gains)), *typical], posinf=1.0)
        return points, gains, margins, _Sizes(sizes[0], sizes[1:])

    def _climb(self, start: np.ndarray, outcomes: np.ndarray, sizes: _Sizes) -> np.ndarray:
        """By SLSQP, with one more unknown that lets the limits be missed at a price. `outcomes` are at `start`."""
        with np.errstate(invalid="ignore"):
            error = outcomes - self._linearised(start)
        error, kept = np.where(np.isfinite(error), error, 0.0), self._kept(self.goal.slack(outcomes))

        @cache
        def judged(*u: float) -> np.ndarray:
            found = self._linearised(np.array(u)) + error
            gain = self.goal.sign * expected(found[:, 0]) / sizes.objective
            margins = self.goal.slack(found)[kept].min(axis=0) / sizes.limits - _MARGIN
            return np.nan_to_num(np.append(gain, margins), nan=-_WORST, posinf=_WORST, neginf=-_WORST)

        def missed(u: np.ndarray) -> float:
            return -judged(*u)[1:].min(initial=0.0)

        end = minimize(
            lambda x: _PENALTY * x[-1] - judged(*x[:-1])[0],
            np.append(start, missed(start)),
            method="SLSQP",
            bounds=[*[(0, 1)] * len(start), (0, None)],
            constraints=[{"type": "ineq", "fun": lambda x: judged(*x[:-1])[1:] + x[-1]}]
            * bool(self.goal.limits),
            options={"eps": _STEP, "ftol": 1e-7, "maxiter": 40},
        ).x[:-1]
        return max(start, np.nan_to_num(end).clip(0, 1), key=lambda u: judged(*u)[0] - _PENALTY * missed(u))


def _typical(values: np.ndarray) -> float:
    """The median size of those that are neither zero nor endless; ∞ if there are none."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else np.inf


def _score(gains: np.ndarray, margins: np.ndarray, sizes: _Sizes) -> np.ndarray:
    missed = -(margins / sizes.limits).clip(min=-_WORST).min(axis=-1, initial=0.0)
    return np.where(np.isnan(gains), -np.inf, gains / sizes.objective - _PENALTY * missed)
