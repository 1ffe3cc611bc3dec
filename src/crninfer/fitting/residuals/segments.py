"""Multiple shooting (Bock 1981), for records too long or too lively to integrate in one piece.

Each run is cut into segments that start from their own states, the nodes. A segment is an ordinary run
to the likelihood. A penalty on the gaps between segments tightens until they close. Constants and nodes
step on a log scale, and the nodes are eliminated one by one, so the cost is linear in the record's length.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from crninfer.compiled.lanes import LANES
from crninfer.errors import ComputationError
from crninfer.fitting.likelihood.evaluate import NORMALISER, Weights, weigh
from crninfer.fitting.optimisers.damping import damp_until_gain
from crninfer.fitting.optimisers.levenberg import CONVERGED, FAILED, STOPPED
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.steps import Stepper
from crninfer.ode.control import DONE
from crninfer.parallel import Workers
from crninfer.problem.binding import Binding, Schedule, schedule_of
from crninfer.problem.phases import KNOWN
from crninfer.problem.samples import Timetable
from crninfer.problem.trace import trace

_FRAMES = 20  # in a segment, at most, so that a rough start cannot drift far out of phase within one
_NODE_OFFSET = (
    1e-3  # of a species' scale; below it a gap counts as a difference, since a ratio would be noise
)
_LONGEST_STEP = 1.5  # in a logarithm: a factor of 4.5, which a segment can still be integrated from
_TRIES = 6  # of a step, over which the damping grows 30,000-fold
# Damping is the precision of a prior on each step in a logarithm. It starts at an sd of 1, and its floor keeps
# what the data barely see from running away.
_FIRST_DAMPING, _LEAST_DAMPING = 1.0, 0.03
_SMALL_GAIN = 0.2  # in deviance, for each constant: a fifth of what fitting it to mere noise would gain

Traced = tuple[np.ndarray, np.ndarray]  # a segment's values and their slopes, as `trace` gives them


@dataclass(frozen=True, eq=False)
class Segment:
    run: int
    start: float  # since the run's start
    values: slice
    timetable: Timetable  # its values, then each species at its end
    binding: Binding  # its θ is the shared parameters, then its free nodes
    free: np.ndarray  # species
    joins_next: bool


@dataclass(frozen=True, eq=False)
class Piece:
    """One segment at one point. Derivatives are by ln k and the shared parameters, then by its own log node."""

    deviance: float
    predicted: np.ndarray
    end: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    end_slopes: np.ndarray  # [species, unknown] of the log end state


@dataclass(frozen=True, eq=False)
class Path:
    """A point of the multiple-shooting problem."""

    fit: Fit
    nodes: np.ndarray  # [segment, species]
    pieces: list[Piece]

    @property
    def predicted(self) -> np.ndarray:
        return np.concatenate([piece.predicted for piece in self.pieces])

    def moved(self, to: Path) -> Path:
        """At a nearby point, with the derivatives from here."""
        pieces = [replace(old, predicted=new.predicted) for old, new in zip(self.pieces, to.pieces)]
        return Path(to.fit, to.nodes, pieces)


@dataclass(frozen=True, eq=False)
class Segments:
    shooting: Shooting
    workers: Workers
    multiplier: np.ndarray  # [column] of the noise's sd, which is held while the gaps close
    step: float = 0.0  # of the Euler steps that it takes, or 0 to solve the rate equations

    @cached_property
    def parts(self) -> list[Segment]:
        problem = self.shooting.problem
        samples, whole = problem.samples, problem.binding
        n, columns, shared, parts = len(problem.scale), len(problem.data.columns), whole.own_start[0], []
        everything = np.arange(n)
        for run, (frames, _) in enumerate(problem.traces):
            low, high = samples.start[run : run + 2]
            starts = frames[: max(len(frames) - 2, 1) : self._length(frames)]
            cuts = [*(low + np.searchsorted(samples.time[low:high], starts)), high]
            for s, (start, stop) in enumerate(zip(starts, [*starts[1:], frames[-1]])):
                values = slice(cuts[s], cuts[s + 1])
                free = everything if s else np.flatnonzero(problem.initial.free[run])
                times = np.append(samples.time[values], np.full(n, stop)) - start
                signals = np.append(n + samples.column[values], everything)
                source = np.where(whole.source[run] < shared, whole.source[run], KNOWN)
                source[free] = shared + np.arange(len(free))
                own = schedule_of(problem.data.runs[run], samples.start_times[run] + start, problem.rates)
                binding = whole.of_run(run, source, whole.known[run], shared, shared + len(free))._replace(
                    schedule=Schedule.of([own])
                )
                if s:  # each species starts at its own symbol, whose formula follows those of the signals
                    binding = binding._replace(
                        output=np.append(columns + n + everything, whole.output[run, n:])[None]
                    )
                timetable = Timetable.of(np.array([0, len(times)]), times, signals, np.zeros(len(times)))
                parts.append(Segment(run, start, values, timetable, binding, free, s < len(starts) - 1))
        return parts

    @staticmethod
    def _length(frames: np.ndarray) -> int:
        """A short record is likely sparse, so it gets about 30 segments. A long one is smooth over more frames."""
        return min(max(len(frames) // 14, 2), _FRAMES) if len(frames) > 200 else max(len(frames) // 30, 2)

    @cached_property
    def _weights(self) -> list[Weights]:
        whole = self.shooting.noise.weights
        whole = whole._replace(filter=whole.filter.copy())
        whole.filter[:, NORMALISER] /= self.multiplier[whole.column]
        return [whole.part(part.values) for part in self.parts]

    @cached_property
    def _offset(self) -> np.ndarray:
        """Nodes live at ln(x + offset), so that they can come to zero."""
        return _NODE_OFFSET * self.shooting.problem.scale

    def sizes(self, fit: Fit) -> np.ndarray:
        """What a step of 1 is in each constant and shared parameter: its value, if it moves on a log scale."""
        theta = self.shooting.problem.parameters
        return np.append(fit.k, np.where(theta.positive, fit.theta, theta.size)[: theta.n_shared])

    def _solved(self, part: Segment, fit: Fit, node: np.ndarray, derive: bool) -> Traced | None:
        shooting, whole, binding = self.shooting, self.shooting.problem.binding, part.binding
        if len(fit.theta) > whole.own_start[0]:  # a run's own parameters are held
            source = whole.source[part.run]
            binding = binding._replace(known=np.where(source >= 0, fit.theta[source], binding.known))
        theta = np.append(fit.theta[: whole.own_start[0]], node[part.free])
        table, control, m = shooting.problem.table, shooting.likelihood.control, len(fit.rows)
        status, traced, rows = trace(
            table, binding, part.timetable, control, *shooting.acting(fit), m if derive else -1, theta
        )
        return (traced, rows) if status == DONE else None

    def _stepped(self, part: Segment, fit: Fit, node: np.ndarray, derive: bool) -> Traced | None:
        problem, timetable = self.shooting.problem, part.timetable
        k = np.where(problem.fixed, problem.table.k, fit.dense(len(problem.network)))
        frame = np.round(timetable.times / self.step).astype(int)[timetable.row]
        measured = problem.observation.matrix({}).argmax(axis=1)
        species = np.append(np.arange(len(node)), measured)[timetable.signal]
        stepper, count = Stepper(problem.network, k, self.step), (len(fit.rows) + len(part.free)) * derive
        try:
            x = stepper.roll(node, self.step * np.arange(frame.max() + 1))
        except ComputationError:
            return None
        rows = np.zeros((len(frame), (count // LANES + 1) * LANES))
        if derive:
            rows[:, :count] = stepper.slopes(x, fit.rows, part.free)[frame, species]
        return x[frame, species], rows

    def _piece(self, s: int, fit: Fit, node: np.ndarray, derive: bool) -> Piece:
        part, n = self.parts[s], len(node)
        if not (followed := (self._stepped if self.step else self._solved)(part, fit, node, derive)):
            return Piece(np.inf, np.zeros(len(part.timetable.row) - n), node, *[np.empty(0)] * 3)
        (traced, rows), count = followed, (len(self.sizes(fit)) + len(part.free)) * derive
        found = weigh(
            self._weights[s], np.array([0, len(traced) - n]), np.full(2, count), traced[:-n], rows[:-n]
        )
        end, size = traced[-n:], np.append(self.sizes(fit), (node + self._offset)[part.free])[:count]
        slopes = rows[-n:, :count] * size / (np.maximum(end, 0.0) + self._offset)[:, None]
        return Piece(
            found.deviance,
            traced[:-n],
            end,
            found.gradient * size,
            found.hessian * size * size[:, None],
            slopes,
        )

    def at(self, fit: Fit, nodes: np.ndarray, derive: bool = False) -> Path:
        pieces = self.workers.map(lambda s: self._piece(s, fit, nodes[s], derive), range(len(nodes)))
        return Path(replace(fit, deviance=sum(piece.deviance for piece in pieces)), nodes, pieces)

    def first_nodes(self, fit: Fit, smooth: bool) -> np.ndarray:
        """From the data where a species is measured, and from the segment before where it is not."""
        problem, nodes = self.shooting.problem, list[np.ndarray]()
        for s, part in enumerate(self.parts):
            frames, x = problem.traces[part.run]
            at, half = np.searchsorted(frames, part.start), self._length(frames) // 4 * smooth
            near = slice(max(at - half, 0), at + half + 1)
            parabola = np.vander((frames[near] - part.start) / (np.ptp(frames[near]) or 1), 3)
            node = np.maximum(np.linalg.pinv(parabola)[-1] @ x[near], self._offset * smooth)
            if part.start == 0:
                given = problem.initial_state(fit.theta)[part.run]
                node = np.where(problem.initial.free[part.run] & np.isfinite(node), node, given)
            elif np.isnan(node).any():
                before = self._piece(s - 1, fit, nodes[-1], False)
                node = np.where(
                    np.isnan(node), np.maximum(before.end, 0) if before.deviance < np.inf else nodes[-1], node
                )
            nodes.append(node)
        return np.array(nodes)

    def _gaps(self, path: Path) -> np.ndarray:
        """[segment, species] The log of each end state over the next node; zero at the end of a run."""
        ends = np.maximum([piece.end for piece in path.pieces], 0.0)
        gaps = np.log((ends + self._offset) / (np.roll(path.nodes, -1, axis=0) + self._offset))
        return gaps * np.array([part.joins_next for part in self.parts])[:, None]

    def drift(self, path: Path) -> float:
        """The most that a species' gaps add up to in a run, over its scale. A wrong model hides its misfit there."""
        problem = self.shooting.problem
        amounts = self._gaps(path) * (np.roll(path.nodes, -1, axis=0) + self._offset) / problem.scale
        return float(np.abs(amounts.sum(axis=0)).max()) / len(problem.data.runs)

    def merit(self, path: Path, gap: float, prior: LogPrior) -> float:
        if path.fit.deviance == np.inf:
            return np.inf
        return path.fit.deviance + np.sum((self._gaps(path) / gap) ** 2) + prior.deviance(path.fit.k)

    def eliminate(
        self, path: Path, gap: float, damping: float
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """The Gauss-Newton model in ln k and the shared parameters alone, and for each node how to recover its step."""
        n, p = path.nodes.shape[1], len(path.fit.k) + self.shooting.problem.parameters.n_shared
        hessian, gradient, recover, carried = np.zeros((p, p)), np.zeros(p), [], 0.0
        for part, piece, gaps in zip(self.parts, path.pieces, self._gaps(path) / gap):
            slopes = piece.end_slopes / gap * part.joins_next
            whole, tilt = piece.hessian + slopes.T @ slopes, piece.gradient + gaps @ slopes
            # The node's rows, against: the shared unknowns, the gradient, and itself.
            own = np.column_stack([whole[p:, :p], tilt[p:], whole[p:, p:]]) + carried
            coupling = np.column_stack([own[:, : p + 1], -slopes[:, p:].T / gap])
            solved = cho_solve(
                cho_factor(own[:, p + 1 :] + damping * np.eye(len(own))), coupling, check_finite=False
            )
            update = coupling.T @ solved
            hessian += whole[:p, :p] - update[:p, :p]
            gradient += tilt[:p] - update[:p, p]
            following = np.column_stack([-slopes[:, :p], -gaps, np.eye(n) / gap]) / gap - update[p + 1 :]
            carried = following if part.joins_next else 0.0
            recover.append(solved)
        return hessian, gradient, recover

    def _step(self, path: Path, gap: float, prior: LogPrior, damping: float) -> tuple[Path, float]:
        """Where one step leads, and what it gains in merit."""
        fit, m, nodes = path.fit, len(path.fit.k), path.nodes.copy()
        hessian, gradient, recover = self.eliminate(path, gap, damping)
        hessian[np.arange(m), np.arange(m)] += prior.precision
        gradient[:m] += prior.slope(fit.k)
        step, move = -np.linalg.solve(hessian + damping * np.eye(len(hessian)), gradient), np.zeros(0)
        for s, part in reversed(list(enumerate(self.parts))):
            later = move if part.joins_next else np.zeros(nodes.shape[1])
            move, free = -recover[s] @ np.concatenate([step, [1.0], later]), part.free
            factor = np.exp(np.clip(move, -_LONGEST_STEP, _LONGEST_STEP))
            nodes[s, free] = np.maximum((nodes[s] + self._offset)[free] * factor - self._offset[free], 0.0)
        step, problem = np.clip(step, -_LONGEST_STEP, _LONGEST_STEP), self.shooting.problem
        parameters, theta, shared = problem.parameters, fit.theta.copy(), slice(len(step) - m)
        linear = theta[shared] + step[m:] * parameters.size[shared]
        theta[shared] = np.where(parameters.positive[shared], theta[shared] * np.exp(step[m:]), linear)
        first_nodes = nodes[[part.start == 0 for part in self.parts]]
        theta[parameters.having("estimate")] = first_nodes[problem.initial.free]
        trial = self.at(Fit(fit.rows, fit.k * np.exp(step[:m]), theta.clip(*parameters.bounds)), nodes)
        return trial, self.merit(path, gap, prior) - self.merit(trial, gap, prior)

    def close(self, fit: Fit, nodes: np.ndarray, gaps: list[float], prior: LogPrior) -> Path:
        """A damped Gauss-Newton step at each width of gap, stopping early once the last width gains nothing.

        The path that comes back holds the derivatives of its last linearisation.
        """
        damping, status, small = _FIRST_DAMPING, STOPPED, _SMALL_GAIN * len(fit.k)
        for count, gap in enumerate(gaps):
            self.workers.report("Multiple shooting", count, len(gaps))
            path = Path(fit, nodes, [])  # a linearisation is large, so let the last one go first
            path = self.at(fit, nodes, derive=True)
            if self.merit(path, gap, prior) == np.inf:
                return replace(path, fit=replace(path.fit, status=FAILED))
            trial, gain, damping = damp_until_gain(
                partial(self._step, path, gap, prior), damping, _TRIES, small
            )
            if gain > 0:  # the next gap is narrower, and so harder, so the damping eases only slowly
                path, damping = path.moved(trial), max(damping / 3, _LEAST_DAMPING)
            fit, nodes = path.fit, path.nodes
            if gap == gaps[-1] and gain < small:
                status = CONVERGED
                break
        return replace(path, fit=replace(fit, status=status, iterations=count + 1))
