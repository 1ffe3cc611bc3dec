"""Starts of the optimiser for a PEtab problem. Each has its own random stream, so they can run anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from io import StringIO

import numpy as np
import pandas as pd

from crninfer.errors import InputError
from crninfer.files import PathLike, read_text
from crninfer.fitting.optimisers.levenberg import FAILED, LOWER, UPPER, Options
from crninfer.fitting.optimisers.starts import generator, random_start
from crninfer.fitting.outcome import STATUSES
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.sbml.reader import reading
from crninfer.parallel import Workers
from crninfer.petab.parameters import Distribution, distribution
from crninfer.petab.problem import PetabProblem

DEFAULT_STARTS = 100
_DRAWS, _MOST_DRAWS = (
    4,
    24,
)  # points of which the best is kept, and tries at finding that many that can be integrated
_HOPS = 3  # more gave no more optima for the time on the benchmark collection
# The chance that a hop draws a parameter anew. One that the data no longer see has often switched a process off.
_IF_IDLE, _IF_ACTIVE = 0.7, 0.2
_ROUGH, _FINE = Options(True, 300, 1e-2), Options(True, 500, 1e-4)
_NONE = np.empty(0, int)
_COLUMNS = ["start", "status", "iterations", "objective"]


def read_ends(paths: Sequence[PathLike], count: int | None) -> pd.DataFrame:
    """The tables that `crninfer starts` wrote, as one."""
    parts = []
    for path in paths:
        with reading(str(path)):
            parts.append(pd.read_csv(StringIO(read_text(path)), engine="pyarrow"))  # it keeps every digit
    ends = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    if not len(ends) or count not in (None, len(ends)):
        raise InputError(f"The ends hold {len(ends):,} starts, so some part is missing.")
    return ends


@dataclass(frozen=True, eq=False)
class Starts:
    petab: PetabProblem
    seed: int

    @cached_property
    def shooting(self) -> Shooting:
        return Shooting(self.petab.posed.problem, self.petab.posed.noise, rtol=1e-6, max_steps=5_000)

    @cached_property
    def _distributions(self) -> list[Distribution]:
        tables, found = self.petab.tables, []
        for key in self.petab.unknowns:
            with reading(f"{tables.source}, parameter {key}"):
                found.append(distribution(tables.parameters.loc[key], "initialization"))
                if not np.isfinite([found[-1].a, found[-1].b]).all():
                    raise ValueError(
                        "no start can be drawn; give it finite bounds, or an initialisation prior"
                    )
        return found

    @cached_property
    def _advised(self) -> np.ndarray:
        """[θ] Whether the problem says where to draw it from."""
        table = self.petab.tables.parameters.reindex(columns=["initializationPriorParameters"])
        return table.iloc[:, 0].notna()[self.petab.unknowns].to_numpy()

    def _draw(self, rng: np.random.Generator, natural: bool) -> np.ndarray:
        """From the whole box, or else near the sizes at which every term of the model matters."""
        problem, theta = self.shooting.problem, np.array([each.draw(rng) for each in self._distributions])
        if natural:
            theta = np.where(self._advised, theta, random_start(problem, _NONE, rng).theta)
        return theta.clip(*problem.parameters.bounds)

    def _descend(self, start: Fit) -> Fit:
        """Scales, offsets and sds first, so that the dynamics are not bent to make up for them."""
        shooting, unknowns = self.shooting, self.shooting.unknowns(start)
        held = ~shooting.problem.parameters.having("signal")
        if not held.all():
            unknowns.limits[LOWER, held] = unknowns.limits[UPPER, held] = start.theta[held]
            start = shooting.minimise(start, unknowns, Options(True, 10, 0.5))
        return start if start.status == FAILED else shooting.refine(start, _ROUGH)

    def run(self, index: int) -> Fit:
        shooting, rng, drawn = self.shooting, generator(self.seed, index), list[Fit]()
        while len(drawn) < _MOST_DRAWS and sum(fit.deviance < np.inf for fit in drawn) < _DRAWS:
            drawn.append(shooting.measure(Fit(_NONE, np.empty(0), self._draw(rng, index % 2 == 0))))
        best = self._descend(min(drawn, key=lambda fit: fit.deviance))
        if best.status == FAILED:
            return best
        iterations = best.iterations
        for _ in range(_HOPS):
            idle = shooting.evaluate(best).hessian.diagonal() * best.theta**2 < 1
            anew = rng.random(len(idle)) < np.where(idle, _IF_IDLE, _IF_ACTIVE)
            other = self._descend(best.at(np.where(anew, self._draw(rng, True), best.theta)))
            best, iterations = min(best, other, key=lambda fit: fit.deviance), iterations + other.iterations
        fit = shooting.refine(best, _FINE)
        return replace(fit, iterations=iterations + fit.iterations)

    def ends(self, indices: Sequence[int], workers: Workers) -> pd.DataFrame:
        """A row for each start: how it ended, its −ln L with any priors, and the parameters."""
        constant, fits = self.shooting.noise.stated_constant, workers.map(self.run, indices, "Fitting")
        rows = [
            (i, STATUSES[f.status], f.iterations, f.deviance / 2 - constant, *f.theta)
            for i, f in zip(indices, fits)
        ]
        return pd.DataFrame(rows, columns=[*_COLUMNS, *self.petab.unknowns])

    def fits(self, ends: pd.DataFrame) -> list[Fit]:
        """From such rows, in the order of their starts."""
        if [*ends.columns] != [*_COLUMNS, *self.petab.unknowns] or not ends.iloc[:, 1].isin(STATUSES).all():
            raise InputError(f"These ends are not those of {self.petab.tables.source}.")
        if sorted(ends.iloc[:, 0]) != [*range(len(ends))]:
            raise InputError("The ends lack a part, or hold one twice.")
        fits = []
        for _, status, iterations, _, *theta in sorted(ends.itertuples(index=False)):
            fit = Fit(_NONE, np.empty(0), np.array(theta, float), np.inf, STATUSES.index(status), iterations)
            fits.append(fit if fit.status == FAILED else self.shooting.measure(fit))
        return fits
