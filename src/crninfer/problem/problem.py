"""A network tied to a data set, with the scales that make every later step free of units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.network.model import Network
from crninfer.ode.rates import evaluate_terms
from crninfer.problem.initial import InitialValues
from crninfer.problem.observe import Observation


@dataclass(frozen=True, eq=False)
class Samples:
    """The measured values as flat arrays, by run, then time, then column."""

    start: np.ndarray  # [run + 1]
    run: np.ndarray
    time: np.ndarray  # since the run's start
    column: np.ndarray
    value: np.ndarray
    censored: np.ndarray
    sd: np.ndarray  # NaN where the user gave none


@dataclass(frozen=True, eq=False)
class Problem:
    """The unknowns are the constants, and the nuisance: signal scales, then estimated initial values."""

    network: Network
    data: Dataset
    observation: Observation
    initial: InitialValues
    roughness: np.ndarray  # [column]
    evidence: np.ndarray  # [column] 1, or less for columns that were computed from one another

    @cached_property
    def samples(self) -> Samples:
        parts = []
        for r, (run, start) in enumerate(zip(self.data.runs, self.initial.times)):
            at = rows, columns = np.nonzero(np.isfinite(run.values))
            censored = np.zeros(len(rows), bool) if run.censored is None else run.censored[at]
            sd = np.full(len(rows), np.nan) if run.sd is None else run.sd[at]
            parts.append(
                (np.full(len(rows), r), run.times[rows] - start, columns, run.values[at], censored, sd)
            )
        return Samples(np.cumsum([0, *(len(part[0]) for part in parts)]), *map(np.concatenate, zip(*parts)))

    @cached_property
    def span(self) -> float:
        return float(self.samples.time.max())

    @cached_property
    def resolution(self) -> float:
        """The longest run over the earliest sample."""
        return self.span / float(self.samples.time[self.samples.time > 0].min())

    @cached_property
    def largest_k(self) -> np.ndarray:
        """[reaction] Far beyond anything that the samples could resolve."""
        return 1e7 * max(self.resolution, 100.0) * self.natural_k

    @cached_property
    def scale(self) -> np.ndarray:
        """[species] A typical concentration: the largest seen, or for the unseen the largest of any."""
        scale = np.fmax.reduce(self.initial.values, initial=0.0)
        for species, (column, coefficient) in self.observation.direct.items():
            scale[species] = max(scale[species], self.data.scale[column] / coefficient)
        return np.where(scale > 0, scale, scale.max() or self.data.scale.max())

    @cached_property
    def traces(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each run, its distinct times and [time, species] as the data give it; NaN for the unmeasured.

        Replicates are averaged, gaps are bridged by lines, and held initial values come first.
        """
        species = list(self.observation.direct)
        columns, coefficients = np.array(list(self.observation.direct.values())).reshape(-1, 2).T
        traces = []
        for run, start, held in zip(self.data.runs, self.initial.times, self.initial.values):
            elapsed = np.append(0.0, run.times - start)
            first = np.flatnonzero(np.append(True, elapsed[1:] > elapsed[:-1]))
            values = (
                run.values if run.censored is None else np.where(run.censored, run.values / 2, run.values)
            )
            x = np.full((len(elapsed), len(self.scale)), np.nan)
            x[1:, species] = values[:, columns.astype(int)] / coefficients
            counts = np.add.reduceat(np.isfinite(x), first, dtype=float)
            x = np.add.reduceat(np.where(np.isfinite(x), x, 0.0), first) / np.where(
                counts > 0, counts, np.nan
            )
            times, seen = elapsed[first], counts.any(axis=0)
            x[0] = np.where(np.isnan(held), x[0], held)
            for i in np.flatnonzero(seen & np.isnan(x).any(axis=0)):
                known = np.isfinite(x[:, i])
                x[:, i] = np.interp(times, times[known], x[known, i])
            traces.append((times, x))
        return traces

    @cached_property
    def natural_k(self) -> np.ndarray:
        """[reaction] The constant at which it alone would turn over its scarcest species during a run."""
        table = self.network.table
        x = np.concatenate([x[:: 1 + len(x) // 50] for _, x in self.traces])
        x = np.where(np.isnan(x), self.scale / 2, np.maximum(np.abs(x), 1e-3 * self.scale))
        phi = evaluate_terms(table, x[:: 1 + len(x) // 400].copy(), False)[0].mean(axis=0)
        effect = np.abs(table.change) / self.scale[table.change_species]
        return 1 / (
            self.span * phi[table.term] * np.maximum.reduceat(effect, table.change_start[:-1].astype(int))
        )

    @cached_property
    def nuisance_guess(self) -> np.ndarray:
        first = np.array([x[0] for _, x in self.traces])
        first = np.where(np.isnan(first), self.scale / 2, np.maximum(first, 1e-4 * self.scale))
        return np.append(self.nuisance_unit[: self.observation.n_scales], first[self.initial.free])

    @cached_property
    def nuisance_unit(self) -> np.ndarray:
        seen = self.observation
        size = np.bincount(seen.column, seen.coefficient * self.scale[seen.species])
        scales = [(self.data.scale / size)[seen.column[seen.scale == s][0]] for s in range(seen.n_scales)]
        return np.append(scales, self.scale[np.nonzero(self.initial.free)[1]])

    @cached_property
    def fixed(self) -> np.ndarray:
        """[reaction] Whether its constant is never fitted."""
        return np.array([reaction.fixed for reaction in self.network.reactions], bool)

    def initial_state(self, nuisance: np.ndarray) -> np.ndarray:
        """[run, species], with the estimates filled in."""
        values = self.initial.values.copy()
        values[self.initial.free] = nuisance[self.observation.n_scales :]
        return values
