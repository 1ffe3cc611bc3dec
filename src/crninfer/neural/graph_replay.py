"""Replay the measured runs with a trained graph network, whole if it can follow them and else in segments."""

from dataclasses import dataclass

import numpy as np

from crninfer.errors import ComputationError
from crninfer.neural.graph_dynamics import Dynamics
from crninfer.problem.problem import Problem

_SEGMENT = 48  # frames; an oscillating record drifts out of phase over much longer ones
_NEGLIGIBLE = 1e-2  # of each species' range


@dataclass(frozen=True, eq=False)
class Replay:
    segments: tuple[tuple[np.ndarray, np.ndarray], ...]  # by run: start times, and states [segment, species]
    predicted: np.ndarray  # [sample]
    misfit: float  # root mean square, as a share of each column's range
    noise: float  # the data's roughness, likewise
    failed: tuple[str, ...]  # the runs that it cannot roll through, whose segments stay at their first states

    @property
    def initial(self) -> np.ndarray:
        return np.array([states[0] for _, states in self.segments])

    @property
    def whole(self) -> bool:
        return all(len(starts) == 1 for starts, _ in self.segments)

    def follows(self, margin: float) -> bool:
        return not self.failed and self.misfit < max(margin * self.noise, _NEGLIGIBLE)


def _state(dynamics: Dynamics, times: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The state at the first frame, with its noise averaged over the frames that follow closely."""
    first = np.maximum(x[0], 0)
    return np.maximum(first + (x - dynamics.retrace(first, times - times[0])).mean(axis=0), 0)


def _replay(dynamics: Dynamics, problem: Problem, length: int) -> Replay:
    samples, view, segments, predicted = problem.samples, problem.observation.matrix(problem.known), [], []
    failed = []
    for r, ((times, x), held) in enumerate(zip(problem.traces, problem.initial.values)):
        firsts, near = np.arange(0, len(times), length), int(np.clip(len(times) // 10, 1, 12))
        try:
            states = np.array([_state(dynamics, times[i : i + near], x[i : i + near]) for i in firsts])
            states[0] = np.where(np.isnan(held), states[0], held)
            values = dynamics.roll_segments(times[firsts], states, times)
        except ComputationError:
            failed.append(problem.data.runs[r].name)
            states = np.maximum(x[firsts], 0)
            values = states[np.arange(len(times)) // length]
        columns, own = values @ view.T, samples.run == r
        predicted.append(columns[np.searchsorted(times, samples.time[own]), samples.column[own]])
        segments.append((problem.samples.start_times[r] + times[firsts], states))
    misfit = (np.concatenate(predicted) - samples.value) / problem.data.scale[samples.column]
    off, rough = (float(np.sqrt(np.nanmean(v**2))) for v in (misfit, samples.roughness / problem.data.scale))
    return Replay(tuple(segments), np.concatenate(predicted), off, rough, tuple(failed))


def replay(dynamics: Dynamics, problem: Problem) -> Replay:
    longest = max(len(times) for times, _ in problem.traces)
    whole = _replay(dynamics, problem, longest)
    if whole.follows(1.5) or (longest <= 2 * _SEGMENT and not whole.failed):
        return whole
    return _replay(dynamics, problem, _SEGMENT)
