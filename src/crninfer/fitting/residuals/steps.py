"""Data that were made by Euler steps: x(t + h) = max(x + h·f(x), 0), with one step from frame to frame.

They solve no rate equation. An oscillation gains on every turn, which a continuous fit can match only with
wrong constants. So a fit that finds such steps in its data takes them too.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from crninfer.errors import ComputationError, InputError
from crninfer.fitting.outcome import Outcome
from crninfer.network.model import Network
from crninfer.ode.rates import evaluate_terms
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding

_EVEN = 1e-4  # of a step: what rounding the times in a file may do


def even_step(problem: Problem) -> float:
    """The time from frame to frame, if the data could be Euler steps of the network as it stands; else 0."""
    direct, gaps = problem.observation.direct, np.concatenate([np.diff(t) for t, _ in problem.traces])
    bare = len(direct) == len(problem.data.columns) and all(factor == 1 for _, factor in direct.values())
    simple = problem.network.plain and not problem.data.dosed and problem.parameters.having("estimate").all()
    step = float(gaps.mean()) if bare and simple and len(gaps) else 0.0
    return step if step and np.ptp(gaps) < _EVEN * step else 0.0


def clamped(x: np.ndarray) -> np.ndarray:
    """The frames of x [frame, species] that a step cut short at zero may have led to."""
    return 1 + np.flatnonzero(((x[1:] == 0) & (x[:-1] > 0)).any(axis=1))


def with_steps(outcome: Outcome, step: float) -> Outcome:
    """The outcome of a fit that took Euler steps says so."""
    if not step:
        return outcome
    message = (
        f"The data follow Euler steps of {step:.6g}, not the rate equations, so the constants were fitted to such "
        "steps. The measured runs are replayed with them; a new run solves the rate equations, and will differ."
    )
    findings = (Finding("steps", message), *outcome.findings)
    return replace(outcome, findings=findings, extras={**outcome.extras, "euler_step": step})


@np.errstate(over="ignore", invalid="ignore")
def march(
    rates: Callable[[np.ndarray], np.ndarray], x0: np.ndarray, step: float, elapsed: np.ndarray
) -> np.ndarray:
    """[time, species] at `elapsed` times, on straight lines between the frames."""
    if elapsed.min() < 0:
        raise InputError("times must be finite, and none may be before the start of the run.")
    place = np.round(elapsed / step, 3)  # so that a frame's time, as a file rounds it, is that frame
    x = np.tile(x0, (int(np.ceil(place.max())) + 1, 1))
    for t in range(len(x) - 1):
        x[t + 1] = np.maximum(x[t] + step * rates(x[t : t + 1])[0], 0.0)
    if not np.isfinite(x).all():
        raise ComputationError("The Euler steps blow up.")
    before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
    return x[before] + (place - before)[:, None] * (x[after] - x[before])


def in_segments(
    roll: Callable[[np.ndarray, np.ndarray], np.ndarray],
    starts: np.ndarray,
    states: np.ndarray,
    times: np.ndarray,
) -> np.ndarray:
    """[time, species] at rising `times`, by `roll` from each of `states` over the times since its start."""
    parts = zip(states, np.split(times, np.searchsorted(times, starts[1:])), starts)
    return np.concatenate([roll(x0, part - start) for x0, part, start in parts if len(part)])


@dataclass(frozen=True, eq=False)
class Stepper:
    """Euler steps of a plain network, with their sensitivities."""

    network: Network
    k: np.ndarray  # [reaction]
    step: float

    @cached_property
    def _by_term(self) -> sparse.csr_array:
        """[species, term] S · k."""
        table, change = self.network.table, self.network.stoichiometry.tocoo()
        places = change.row, table.term[change.col]
        return sparse.csr_array(
            (change.data * self.k[change.col], places), (table.n_species, len(table.kind))
        )

    def rates(self, x: np.ndarray) -> np.ndarray:
        return (self._by_term @ evaluate_terms(self.network.table, x, False)[0].T).T

    def roll(self, x0: np.ndarray, elapsed: np.ndarray) -> np.ndarray:
        return march(self.rates, x0, self.step, elapsed)

    def slopes(self, x: np.ndarray, rows: np.ndarray, free: np.ndarray) -> np.ndarray:
        """[frame, species, ·] of the frames x: along the constants of `rows`, then the first values of `free`."""
        table, change = self.network.table, self.network.stoichiometry[:, rows].tocoo()
        phi, partial = evaluate_terms(table, x, True)
        owner = np.repeat(np.arange(len(table.kind)), np.diff(table.factor_start))
        by_factor = self.step * self._by_term[:, owner]
        # A species may stand several times in a row of this Jacobian, and a product adds those up.
        layout = by_factor.data.copy(), table.factor_species[by_factor.indices].astype(int), by_factor.indptr
        jacobian = sparse.csr_array(layout, (table.n_species,) * 2)
        found = np.zeros((*x.shape, len(rows) + len(free)))
        found[0, free, len(rows) + np.arange(len(free))] = 1.0
        for t in range(len(x) - 1):
            jacobian.data = by_factor.data * partial[t, by_factor.indices]
            np.add(found[t], jacobian @ found[t], out=found[t + 1])
            found[t + 1, change.row, change.col] += (
                self.step * change.data * phi[t, table.term[rows[change.col]]]
            )
            found[t + 1, (x[t + 1] == 0) & (x[t] > 0)] = 0.0
        return found
