"""Do the runs agree on their constants?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.fitting.assessment.causes import cause_of
from crninfer.fitting.likelihood.evaluate import NORMALISER, Likelihood, evaluate
from crninfer.fitting.optimisers.levenberg import LOWER, UPPER, Options, Tether, Unknowns, levenberg_marquardt
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.problem.flaws import SPEED
from crninfer.problem.samples import Timetable
from crninfer.results.record import Finding

PRICE = 5.0  # in deviance, of giving a run its own value of a constant: between AIC's and BIC's
MARGIN = 10.0  # by which separate constants must win: odds of 150 to 1
_APART = 1.25  # a ratio between two runs' constants that no ordinary error explains; more among many runs


@dataclass(frozen=True, eq=False)
class SeparateRuns:
    """Fits in which each run has its own constants, under the noise and the shared parameters of one fit."""

    shooting: Shooting
    variance: np.ndarray  # [group]

    @cached_property
    def _parts(self) -> list[tuple[Likelihood, np.ndarray]]:
        """For each run, its likelihood and the part of θ that it uses."""
        whole, parts = self.shooting.likelihood, []
        weights, binding, timetable = (
            whole.weights._replace(filter=whole.weights.filter.copy()),
            whole.binding,
            whole.timetable,
        )
        weights.filter[:, NORMALISER] /= np.sqrt(self.variance[weights.group[weights.column]])
        shared = binding.own_start[0]
        for r, (first, end) in enumerate(zip(binding.own_start, binding.own_start[1:])):
            used, values = (
                np.append(np.arange(shared), np.arange(first, end)),
                slice(*timetable.value_start[r : r + 2]),
            )
            source = np.where(
                binding.source[r] >= shared, binding.source[r] - first + shared, binding.source[r]
            )
            one = binding.of_run(r, source, binding.known[r], shared, len(used))
            one.prior[shared:] = binding.prior[first:end]
            count = np.array([0, values.stop - values.start])
            wanted = Timetable(
                timetable.time_start[r : r + 2],
                timetable.times,
                count,
                *(each[values] for each in timetable[3:]),
            )
            parts.append((whole._replace(binding=one, timetable=wanted, weights=weights.part(values)), used))
        return parts

    def fit(self, start: Fit, iterations: int = 25) -> tuple[float, list[np.ndarray]]:
        """The summed deviance, and each run's constants followed by its part of θ."""
        shooting, m, total, points = self.shooting, len(start.rows), 0.0, []
        everything, options = shooting.unknowns(start), Options(iterations=iterations, tolerance=0.02)
        held = slice(m, m + shooting.problem.parameters.n_shared)
        everything.limits[LOWER, held] = everything.limits[UPPER, held] = everything.start[held]
        for model, used in self._parts:
            unknowns = Unknowns(
                *(each.take(np.append(np.arange(m), m + used), axis=-1) for each in everything)
            )
            point, deviance, _, _ = levenberg_marquardt(
                model, *shooting.acting(start), m, unknowns, options, Tether()
            )
            total += deviance
            points.append(point)
        return total, points

    def predicted(self, start: Fit) -> np.ndarray:
        """[value] With each run at its own constants."""
        fits = [start.at(point) for point in self.fit(start)[1]]
        pairs = zip(self._parts, fits)
        return np.concatenate(
            [
                evaluate(model, *self.shooting.acting(fit), -1, fit.theta).predicted
                for (model, _), fit in pairs
            ]
        )

    def score(self, start: Fit) -> float:
        """The deviance with separate constants, plus their price."""
        return self.fit(start)[0] + PRICE * len(start.rows) * (len(self._parts) - 1)

    def shared(self, fit: Fit) -> float:
        """The deviance with shared constants, on the same scale."""
        return self.fit(fit, iterations=0)[0]

    def finding(self, fit: Fit) -> Finding:
        """The constant that differs most surely between two runs."""
        problem, m, points = self.shooting.problem, len(fit.rows), self.fit(fit)[1]
        theta = fit.theta.copy()
        for (_, used), point in zip(self._parts, points):
            theta[used] = point[m:]
        speeds = np.exp(problem.parameters.by_name(theta).get(SPEED, np.zeros(len(points))))
        k = np.array([point[:m] for point in points]) * speeds[:, None]
        weight = np.add.reduceat(self.shooting.evaluate(fit).rows[:, :m] ** 2, problem.samples.start[:-1])
        j = int(np.argmax((weight * np.minimum(np.abs(k - fit.k), fit.k) ** 2).sum(axis=0)))
        seen = np.flatnonzero(weight[:, j] >= 1e-3 * weight[:, j].max())
        low, high = seen[k[seen, j].argmin()], seen[k[seen, j].argmax()]
        serious = bool(k[high, j] > _APART ** np.sqrt(np.log2(len(k))) * k[low, j])
        slow, fast = (f"{k[r, j]:.3g} in run {problem.data.runs[r].name}" for r in (low, high))
        message = (
            f"The runs {'disagree on' if serious else 'differ a little in'} their constants: that of "
            f"{problem.network.reactions[fit.rows[j]].equation} is {slow} but {fast}."
        )
        if not serious:
            return Finding("scatter", message, False)
        logs = np.log(np.maximum(k[seen, j], 1e-3 * k[high, j]))
        advice = cause_of(problem, seen, logs, "that constant") or (
            "Check their temperatures, catalyst loadings and initial values, or fit that constant 'by run'."
        )
        return Finding("runs", f"{message} {advice}", True)


def separate_runs(shooting: Shooting, fit: Fit) -> SeparateRuns:
    return SeparateRuns(shooting, shooting.evaluate(fit, derivatives=False).variance)
