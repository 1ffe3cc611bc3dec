"""Do the runs agree on their constants?"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.fitting.likelihood.evaluate import Design, Weights, evaluate
from crninfer.fitting.optimisers.levenberg import Options, Unknowns, levenberg_marquardt
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting

PRICE = 3.5  # in deviance, of giving a run its own value of a constant: between AIC's and BIC's
MARGIN = 10.0  # by which separate constants must win


@dataclass(frozen=True, eq=False)
class SeparateRuns:
    """Fits in which each run has its own constants, under the noise of one shared fit."""

    shooting: Shooting
    variance: np.ndarray  # [group]

    @cached_property
    def _parts(self) -> list[tuple[Design, Weights, np.ndarray]]:
        design, weights = self.shooting.design, self.shooting.noise.weights
        scaled = weights.filter.copy()
        scaled[:, 3] /= np.sqrt(self.variance[weights.group[design.column]])
        parts = []
        for r in range(len(design.x0)):
            free, values = slice(*design.free_start[r : r + 2]), slice(*design.value_start[r : r + 2])
            one = design._replace(
                x0=design.x0[r : r + 1],
                free_start=np.array([0, free.stop - free.start]),
                free=design.free[free],
                time_start=design.time_start[r : r + 2],
                value_start=np.array([0, values.stop - values.start]),
                **{name: getattr(design, name)[values] for name in ("row", "column", "value", "censored")},
            )
            own = np.append(np.arange(design.n_scales), design.n_scales + np.arange(free.start, free.stop))
            parts.append((one, weights._replace(filter=scaled[values], counted=0 * weights.counted), own))
        return parts

    def fit(self, start: Fit, iterations: int = 25) -> tuple[float, list[np.ndarray]]:
        """The summed deviance, and each run's constants followed by its nuisance."""
        shooting, m = self.shooting, len(start.rows)
        table, everything, total, constants = (
            shooting.problem.network.table,
            shooting.unknowns(start),
            0.0,
            [],
        )
        for design, weights, own in self._parts:
            unknowns = Unknowns(*(array[np.append(np.arange(m), m + own)] for array in everything))
            options = Options(iterations=iterations, tolerance=0.02)
            point, deviance, _, _ = levenberg_marquardt(
                table, design, weights, shooting.control, *shooting.acting(start), m, unknowns, options
            )
            total += deviance
            constants.append(point)
        return total, constants

    def predicted(self, start: Fit) -> np.ndarray:
        """[value] With each run at its own constants."""
        shooting, m, parts = self.shooting, len(start.rows), []
        for (design, weights, _), point in zip(self._parts, self.fit(start)[1]):
            rows, k = shooting.acting(replace(start, k=point[:m]))
            table = shooting.problem.network.table
            parts.append(evaluate(table, design, weights, shooting.control, rows, k, -1, point[m:]).predicted)
        return np.concatenate(parts)

    def score(self, start: Fit) -> float:
        """The deviance with separate constants, plus their price."""
        return self.fit(start)[0] + PRICE * len(start.rows) * (len(self._parts) - 1)

    def shared(self, fit: Fit) -> float:
        """The deviance with shared constants, on the same scale."""
        return self.fit(fit, iterations=0)[0]

    def describe(self, fit: Fit) -> str:
        """The constant that differs most surely between two runs."""
        problem, k = self.shooting.problem, np.array([point[: len(fit.rows)] for point in self.fit(fit)[1]])
        rows, design = self.shooting.evaluate(fit).rows, self.shooting.design
        weight = np.add.reduceat(rows[:, : len(fit.rows)] ** 2, design.value_start[:-1])
        j = int(np.argmax((weight * np.minimum(np.abs(k - fit.k), fit.k) ** 2).sum(axis=0)))
        seen = np.flatnonzero(weight[:, j] >= 1e-3 * weight[:, j].max())
        low, high = seen[k[seen, j].argmin()], seen[k[seen, j].argmax()]
        return (
            f"The runs disagree on their constants: that of {problem.network.reactions[fit.rows[j]].equation} is "
            f"{k[low, j]:.3g} in run {problem.data.runs[low].name} but {k[high, j]:.3g} in run "
            f"{problem.data.runs[high].name}. Check their temperatures, catalyst loadings and initial values."
        )


def separate_runs(shooting: Shooting, fit: Fit, white: bool) -> SeparateRuns:
    """With `white`, the fitted correlation is set aside, since a disagreement between runs would feed it."""
    if white and shooting.noise.correlated_share:
        shooting = shooting.with_noise(replace(shooting.noise, correlated_share=0.0))
    return SeparateRuns(shooting, shooting.evaluate(fit, derivatives=False).variance)
