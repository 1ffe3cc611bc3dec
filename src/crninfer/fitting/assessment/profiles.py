"""The profile likelihood of any formula of the unknowns: how far it can go before the fit is clearly worse."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.assessment.targets import slopes_at, tether_of, values_at
from crninfer.fitting.optimisers.levenberg import FAILED, LOWER, POSITIVE, UPPER, Options, Tether
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.expressions import Expression, apply, total

BETTER = 0.05  # a fall in deviance that is more than the optimiser's own slack
_REACH = 1e5  # a profile that stays flat this far past both the estimate and the natural size is unbounded
_LONGEST_STEP = 1.6  # in a logarithm, so that each fit starts near its valley
_MOST_STEPS = 60
_STIFFNESS = 30.0  # a step falls short by about a thirtieth, or less, when it meets the threshold


class End(NamedTuple):
    limit: float | None  # None if the data set none
    inside: list[Fit]  # the points on the way that fit well enough


@dataclass(frozen=True, eq=False)
class Profile:
    shooting: Shooting
    fit: Fit
    curvature: Curvature
    formula: Expression
    magnitude: bool  # whether it cannot be negative, and so moves on a log scale
    se: float

    def _value(self, fit: Fit, formula: Expression) -> float:
        return float(values_at([formula], fit.point[None])[0, 0])

    @cached_property
    def value(self) -> float:
        return self._value(self.fit, self.formula)

    @cached_property
    def _natural(self) -> float:
        """Its size when every unknown has its own natural size."""
        problem = self.shooting.problem
        usual = Fit(self.fit.rows, problem.natural_k[self.fit.rows], problem.parameters.size)
        size = abs(self._value(usual, self.formula))
        return size if 0 < size < np.inf else abs(self.value) or 1.0

    def _rise(self, fit: Fit) -> float:
        """1 at the end of the interval, and linear where the likelihood is normal."""
        return float(np.sqrt(max(fit.deviance - self.fit.deviance, 0.0) / self.curvature.threshold))

    def is_quadratic(self) -> bool:
        """Whether the deviance at both ends of Wald's interval is as the curvature foretells, to within 15%."""
        point, limits = self.fit.point, self.shooting.unknowns(self.fit).limits
        shift = (
            self.curvature.towards(slopes_at([self.formula], point)[0]) * self.curvature.quantile / self.se
        )
        logarithmic = (limits[POSITIVE] > 0) & (np.abs(shift) < point)
        relative = np.divide(shift, point, out=np.zeros_like(shift), where=logarithmic)
        for sign in (-1, 1):
            end = np.where(logarithmic, point * np.exp(sign * relative), point + sign * shift)
            there = self.shooting.measure(self.fit.at(end.clip(limits[LOWER], limits[UPPER])))
            if abs(self._rise(there) - 1) > 0.15:
                return False
        return True

    def end(self, sign: int) -> End:
        """March outwards on a spring. Wherever the spring comes to rest is a point of the profile.

        A bound, or a model that can no longer be integrated, stops the march, and is no limit of the data.
        """
        if not np.isfinite(self.value) or (self.magnitude and sign < 0 and self.value == 0):
            return End(None, [])
        scale, floor = self.formula, 0.0
        step = self.curvature.quantile * self.se
        if self.magnitude and not self.value + step > 0:  # it is zero whatever the unknowns are
            return End(None, [])
        if self.magnitude:
            floor = min(step, self._natural) / 2 if sign > 0 and self.value < step else 0.0
            scale, step = apply("ln", total([self.formula, floor])), min(step / (self.value + floor), 0.7)
        else:
            step = min(step, max(self._natural, abs(self.value)))
        if not step > 0:  # it has no slope here, as at the top of a curve
            step = 0.1 if self.magnitude else 0.1 * self._natural
        tether = tether_of(scale, len(self.fit.point))
        inside: list[Fit] = []
        inner, here, rise = self.fit, self._value(self.fit, scale), 0.0  # the last point that fitted
        beyond = None  # the last that did not
        for _ in range(_MOST_STEPS):
            found = self._pull(inner, tether._replace(target=here + sign * step, stiffness=_STIFFNESS / step))
            moved, level = sign * (self._value(found, scale) - here), self._rise(found)
            if found.deviance < self.fit.deviance - BETTER:
                return End(None, [found])
            if found.status == FAILED or (level < 1 and not moved > 0.02 * step):
                break
            if abs(level - 1) < 0.02 or (level > 1 and level - rise < 0.15):
                limit = here + sign * moved * np.clip((1 - rise) / (level - rise), 0.0, 2.0)
                return End(float(np.exp(limit) - floor if self.magnitude else limit), [*inside, found])
            if level > 1:
                beyond, step = found, max(moved, step / 2) * np.clip((1 - rise) / (level - rise), 0.1, 0.9)
                continue
            aim = moved * (1 - level) / (level - rise) if level > rise else np.inf
            inner, here, rise = found, here + sign * moved, level
            step = min(aim, 2.5 * step, _LONGEST_STEP if self.magnitude else np.inf)
            inside.append(found)
            if self._is_far(self._value(found, self.formula)):
                return End(None, inside)
        # The march has stalled. That is a limit only if the deviance leaps over the threshold just ahead.
        ahead = (
            beyond is not None and 0 <= sign * (self._value(beyond, scale) - here) < 4 * step and rise > 0.5
        )
        return End(self._value(beyond, self.formula) if beyond and ahead else None, inside)

    def _is_far(self, value: float) -> bool:
        low, high = sorted((abs(self.value), self._natural))
        return abs(value) > _REACH * high or (self.magnitude and value < low / _REACH)

    def _pull(self, start: Fit, tether: Tether) -> Fit:
        """Ratios, as of a fast equilibrium, are straight valleys in the logarithms, and sums in the values."""
        found = start
        for log_scale in (True, False):
            options = Options(log_scale, iterations=40, tolerance=1e-3)
            moved = self.shooting.minimise(found, self.shooting.unknowns(found), options, tether)
            found = replace(found, status=FAILED) if moved.status == FAILED else moved
        return found
