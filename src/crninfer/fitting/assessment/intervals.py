"""95% intervals for formulas of the unknowns, with what makes one misleading: a valley, or a second optimum."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from crninfer.fitting.assessment.combinations import known_combinations
from crninfer.fitting.assessment.curvature import Curvature, linked_groups
from crninfer.fitting.assessment.profiles import BETTER, Profile
from crninfer.fitting.assessment.targets import Targets, place_of, slopes_at, unknown, values_at
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.expressions import Apply, Expression, names
from crninfer.parallel import Workers

MAX_PROFILED = 60  # quantities; the rest get Wald's intervals
_QUADRATIC = 0.2  # past this relative error, the likelihood is seldom close to quadratic in a logarithm
_MOST_OPTIMA = 6


class Interval(NamedTuple):
    """None is a side that the data do not bound."""

    value: float
    low: float | None
    high: float | None

    def holds(self, value: float) -> bool:
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)

    def joined(self, other: Interval) -> Interval:
        low = None if self.low is None or other.low is None else min(self.low, other.low)
        return Interval(
            self.value, low, None if self.high is None or other.high is None else max(self.high, other.high)
        )


@dataclass(frozen=True, eq=False)
class Intervals:
    fit: Fit
    curvature: Curvature
    of: dict[Expression, Interval]
    groups: list[tuple[int, ...]]  # of unknowns that the data cannot split
    combinations: list[Expression] = field(default_factory=list)  # of those, that the data do fix
    optima: list[Fit] = field(default_factory=list)  # others that fit as well
    ambiguous: set[Expression] = field(default_factory=set)


def _errors(formulas: Sequence[Expression], curvature: Curvature) -> np.ndarray:
    se = np.array([curvature.se[place_of(each)] if isinstance(each, str) else 0.0 for each in formulas])
    if built := [i for i, each in enumerate(formulas) if isinstance(each, Apply)]:
        se[built] = curvature.se_of(slopes_at([formulas[i] for i in built], curvature.point))
    return se


def wald(targets: Targets, formulas: Sequence[Expression], fit: Fit, curvature: Curvature) -> Intervals:
    """For a magnitude, symmetric in its logarithm while that is accurate."""
    values, found = values_at(formulas, curvature.point[None])[0].tolist(), {}
    for formula, value, width in zip(
        formulas, values, (curvature.quantile * _errors(formulas, curvature)).tolist()
    ):
        magnitude = targets.is_magnitude(formula)
        if not width + abs(value) < np.inf:
            found[formula] = Interval(value, None, None)
        elif magnitude and width < 0.6 * value:
            found[formula] = Interval(
                value, value * float(np.exp(-width / value)), value * float(np.exp(width / value))
            )
        else:
            found[formula] = Interval(
                value, None if magnitude and 0 < width >= value else value - width, value + width
            )
    return Intervals(fit, curvature, found, curvature.inseparable(targets.magnitudes))


def _profiled(
    shooting: Shooting, targets: Targets, rough: Intervals, formulas: Sequence[Expression], workers: Workers
) -> tuple[dict[Expression, Interval], list[Fit]]:
    """Wald's intervals where the deviance bears them out, and the profile likelihood's for the rest.

    Also returns the points that the profiles passed.
    """
    fit, curvature, bounds = rough.fit, rough.curvature, targets.problem.parameters.bounds

    def is_sure(profile: Profile) -> bool:
        if not 0 < profile.se < (_QUADRATIC * profile.value if profile.magnitude else np.inf):
            return profile.se == 0 and not names(profile.formula)
        if isinstance(profile.formula, str) and (j := place_of(profile.formula) - len(fit.k)) >= 0:
            _, low, high = rough.of[profile.formula]
            if low is None or high is None or low < bounds[0, j] or high > bounds[1, j]:
                return False
        return profile.is_quadratic()

    errors = _errors(formulas, curvature)
    profiles = [
        Profile(shooting, fit, curvature, each, targets.is_magnitude(each), se)
        for each, se in zip(formulas, errors)
    ]
    doubtful = [profile for profile in profiles if not is_sure(profile)]
    jobs = [(profile, sign) for profile in doubtful for sign in (-1, 1)]
    ends = workers.map(lambda job: job[0].end(job[1]), jobs, "Profiling the likelihood" if jobs else None)
    found = {
        p.formula: Interval(p.value, low.limit, high.limit)
        for p, low, high in zip(doubtful, ends[::2], ends[1::2])
    }
    passed = [point for end in ends for point in end.inside]
    fitting = [each.point for each in passed if each.deviance < fit.deviance + 0.9 * curvature.threshold]
    for formula, values in zip(found, values_at([*found], np.array(fitting)).T if fitting else ()):
        # One profile may find a way round what stopped another.
        value, low, high = found[formula]
        low = None if low is None or values.min() < low - 0.5 * (value - low) else min(low, values.min())
        high = None if high is None or values.max() > high + 2 * (high - value) else max(high, values.max())
        found[formula] = Interval(value, low and float(low), high and float(high))
    return rough.of | found, passed


def _around(
    shooting: Shooting, targets: Targets, formulas: Sequence[Expression], fit: Fit, workers: Workers
) -> tuple[Intervals, list[Fit]]:
    found = shooting.evaluate(fit)
    fit = replace(fit, deviance=found.deviance)
    rough = wald(targets, formulas, fit, Curvature.at(shooting, fit.point, found))
    if rough.curvature.saturated:
        return rough, []
    of, passed = _profiled(shooting, targets, rough, formulas[:MAX_PROFILED], workers)
    return replace(rough, of=of), passed


def _with_combinations(
    shooting: Shooting, targets: Targets, found: Intervals, passed: list[Fit], workers: Workers
) -> Intervals:
    fit, count = found.fit, len(found.curvature.information)
    places = np.flatnonzero([targets.magnitudes[i] and unknown(i) in found.of for i in range(count)])
    formulas = known_combinations(np.array([each.point for each in (fit, *passed)]), places) if passed else []
    if not formulas:
        return found
    of = _profiled(shooting, targets, wald(targets, formulas, fit, found.curvature), formulas, workers)[0]
    formulas = [each for each in formulas if None not in of[each]]
    linked = np.zeros((count, count), bool)
    tied = [[place_of(name) for name in names(each) if _is_wide(found.of[name])] for each in formulas]
    # The curvature can run two valleys together, so where combinations explain a group, they divide it too.
    explained = {place for group in tied for place in group}
    for group in (*(each for each in found.groups if not explained.issuperset(each)), *tied):
        linked[np.ix_(group, group)] = True
    return replace(
        found, of=of | found.of, combinations=formulas, groups=linked_groups(np.arange(count), linked)
    )


def _is_wide(interval: Interval) -> bool:
    return not interval.low or interval.high is None or interval.high > 10 * interval.low


def profile_intervals(
    shooting: Shooting,
    targets: Targets,
    formulas: Sequence[Expression],
    fit: Fit,
    workers: Workers,
    others: Sequence[Fit] = (),
    final: bool = False,
) -> Intervals | Fit:
    """The intervals at a fit; or a better fit, if one turns up and this one is not `final`.

    `others` are where other starts ended, best first.
    """
    found, passed = _around(shooting, targets, formulas, fit, workers)
    fit = found.fit
    best = min([fit, *passed], key=lambda each: each.deviance)
    if not final and best.deviance < fit.deviance - BETTER:
        return best
    found = _with_combinations(shooting, targets, found, passed, workers)
    varied = [formula for formula in found.of if names(formula)]

    def outside(other: Fit, intervals: dict[Expression, Interval]) -> set[Expression]:
        values = values_at(varied, other.point[None])[0]
        return {formula for formula, value in zip(varied, values) if not intervals[formula].holds(value)}

    whole = dict(found.of)
    for other in others:
        if len(found.optima) == _MOST_OPTIMA or not outside(other, whole):
            continue
        other = shooting.refine(other, Options(iterations=100, tolerance=1e-5))
        if other.deviance < fit.deviance - BETTER:
            return other
        # An end of an interval is found to 2%, so a point near the threshold may be just past it.
        fits = other.status != FAILED and other.deviance < fit.deviance + 0.8 * found.curvature.threshold
        if fits and outside(other, whole):
            found.optima.append(other)
            found.ambiguous.update(outside(other, found.of))
            theirs = _around(shooting, targets, varied, other, workers)[0].of
            whole |= {formula: whole[formula].joined(theirs[formula]) for formula in varied}
    return replace(found, of=whole)
