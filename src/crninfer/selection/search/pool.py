"""The structure search: propose networks on a quadratic model, and refit the promising ones exactly.

Work goes in rounds whose content is fixed before they start, so no result depends on the number of workers.
"""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np

from crninfer.errors import ComputationError
from crninfer.fitting.long_records import segments_of, shoot
from crninfer.fitting.mechanism import descend, is_poor
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.optimisers.starts import generator, random_start
from crninfer.fitting.residuals.quadratic import Quadratic
from crninfer.fitting.residuals.residual import Fit, Residual
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import FEWEST_SAMPLES, WeakForm
from crninfer.parallel import Workers
from crninfer.selection.search.proposals import Proposal, Proposer
from crninfer.selection.search.survey import survey

WINDOW = 12.0  # a network that scores this much worse than the best has 1/400 of its probability
_BREADTH = 2  # networks expanded in a round
_NEIGHBOURS = 24
_FIXED_EFFORT = 5e3  # a species, for the work that does not grow with the data
_MOST_IDLE = 12  # fruitless rounds of restarts, however small the problem
_EFFORT = 1e6  # values × candidates, summed over fruitless rounds of restarts
_CONFIRMED = 2  # searches from scratch that must end at the best network
_REBUILDING = 40  # fruitless rebuilds a species; the hardest chains of 7 to 10 species needed about as many
MOST_REBUILT = 12  # species, past which such a search costs more than all the rest
_RUGGED = 4.0  # the odds against the best network, plus one
_DEAR = 3e9  # values × directions², at which a linearisation takes as long as a round's refits
_REFIT = Options(iterations=30, tolerance=0.01)
_SEEDS, _RANDOM_SEEDS, _JUMPS, _RESTARTS, _REBUILDS = range(5)  # streams of random numbers

Scored = tuple[float, Fit]


@dataclass(eq=False)
class Search:
    residual: Residual
    proposer: Proposer
    workers: Workers
    seed: int
    deadline: float = np.inf
    pool: dict[bytes, Scored] = field(default_factory=dict)
    tried: dict[bytes, tuple[int, float]] = field(default_factory=dict)  # attempts, and best score
    expanded: set[bytes] = field(default_factory=set)
    seeds: list[Fit] = field(default_factory=list)  # distinct, and best first by the weak form
    arrivals: Counter[bytes] = field(default_factory=Counter)  # of searches from scratch, at each network
    dissent: list[np.ndarray] = field(default_factory=list)  # the reactions at which long searches ended
    surveyed: tuple[float, Quadratic] | None = None  # the best score when a dear model was made, and that
    pruned: Fit | None = None
    visits: int = 0
    restarts: int = 0
    drawn: int = 0
    timed_out: bool = False

    def ranked(self) -> list[Scored]:
        return sorted(self.pool.values(), key=lambda entry: entry[0])

    @property
    def best(self) -> Scored:
        if not self.pool:
            raise ComputationError("No candidate network could be integrated.")
        return min(self.pool.values(), key=lambda entry: entry[0])

    def late(self) -> bool:
        self.timed_out = self.timed_out or time.monotonic() > self.deadline
        return self.timed_out

    @property
    def _is_dear(self) -> bool:
        if not isinstance(shooting := self.residual, Shooting):
            return False
        return len(shooting.directions.rows) ** 2 * shooting.problem.data.n_values > _DEAR

    def model_near(self, fit: Fit) -> Quadratic:
        """Networks that fit about as well have nearly the same curves, so a dear model serves them all."""
        if not self._is_dear:
            return self.residual.linearise(fit)
        if self.surveyed is None or self.best[0] < self.surveyed[0] - WINDOW:
            leaders = [fit for _, fit in self.ranked()[: 2 * _BREADTH]]
            q = survey(cast(Shooting, self.residual), leaders, self.proposer.rules, self.workers)
            self.surveyed = self.best[0], q
        return self.surveyed[1]

    def admit(self, fit: Fit) -> float:
        """Add a fit to the pool, without the reactions that it set to zero or that cannot fire. Returns its score."""
        if fit.status == FAILED:
            return np.inf
        if not fit.k.all():
            fit = fit.select((fit.k > 0) | (fit.rows < self.proposer.rules.n_kept))
        if not (fires := self.proposer.can_fire(fit.rows)).all():
            fit = fit.select(fires | (fit.rows < self.proposer.rules.n_kept))
        key, score = fit.rows.tobytes(), fit.deviance + self.proposer.cost(fit.rows)
        known = self.pool.get(key, (np.inf,))[0]
        if score < known:
            self.pool[key] = score, fit
        if score < known - 2:
            self.expanded.discard(key)
        return score

    def refit(self, proposals: Iterable[Proposal]) -> None:
        """Refit each proposal that is new, or that now promises much more than it delivered before."""
        jobs: dict[bytes, Fit] = {}
        for expected, start in proposals:
            key = start.rows.tobytes()
            attempts, reached = self.tried.get(key, (0, np.inf))
            reached = min(reached, self.pool.get(key, (np.inf,))[0])
            if key not in jobs and attempts < 2 and (reached == np.inf or -np.inf < expected < reached - 6):
                jobs[key] = start
                self.tried[key] = attempts + 1, reached
        bar = self.best[0] + WINDOW if self.pool else np.inf

        def run(start: Fit) -> Fit | None:
            if bar < np.inf and self.late():
                return None
            limit = bar - self.proposer.cost(start.rows)
            return self.residual.refine(start, _REFIT._replace(give_up=limit))

        for key, fit in zip(jobs, self.workers.map(run, jobs.values())):
            if fit is not None:
                self.tried[key] = self.tried[key][0], self.admit(fit)

    def seed_pool(self, count: int) -> None:
        """Start from sparse fits of the weak form, or from random networks where species are unmeasured."""
        problem, proposer = self.residual.problem, self.proposer
        guess = problem.parameters.guess
        self.refit([(-np.inf, proposer.start(np.zeros(len(problem.network)), guess))])
        weak = self.residual if isinstance(self.residual, WeakForm) else WeakForm.of(problem)
        if weak is not None:
            q = (
                weak if weak is self.residual else proposer.guide(weak, generator(self.seed, _SEEDS))
            ).quadratic

            def seed(i: int) -> Proposal | None:
                return (
                    None
                    if i and self.late()
                    else proposer.jump(q, guess, generator(self.seed, _SEEDS, i), min(i / 2, 1))
                )

            found = sorted(
                filter(None, self.workers.map(seed, range(2 if self._is_dear else count), "Finding starts")),
                key=lambda entry: entry[0],
            )
            self.arrivals.update(fit.rows.tobytes() for _, fit in found)
            self.seeds = list({fit.rows.tobytes(): fit for _, fit in found}.values())
            self.admit(self.residual.refine(self.seeds[0], _REFIT))  # whatever the time
            self.refit((-np.inf, fit) for fit in self.seeds[1:])
        elif self.pool:  # what one reaction would explain, routed through each unmeasured species
            score, empty = self.best
            singles = proposer.near(self.model_near(empty), empty, score, _NEIGHBOURS)
            self.refit(detour for _, single in singles for detour in proposer.detours(single))
        if weak is None or len(proposer.kept):
            self.add_random(6 * count if weak is None else 1)

    def add_random(self, count: int) -> None:
        shooting, problem = self.residual, self.residual.problem
        if not isinstance(shooting, Shooting):
            return
        others = np.arange(self.proposer.rules.n_kept, len(problem.network))
        first, self.drawn = self.drawn, self.drawn + count

        def run(i: int) -> Fit | None:
            rng = generator(self.seed, _RANDOM_SEEDS, i)
            extra = rng.permutation(others)[: 0 if i == 0 else rng.integers(2, 2 * len(problem.scale) + 2)]
            start = random_start(problem, np.union1d(self.proposer.kept, extra), rng)
            return None if self.late() else descend(shooting, start, patience=12)

        for fit in filter(None, self.workers.map(run, range(first, first + count), "Finding starts")):
            self.admit(fit)

    def expand(self, chosen: list[Scored], jumps: int) -> None:
        """Refit the best neighbours of the chosen networks, and some long jumps from the first."""
        best, proposer = self.best[0], self.proposer
        self.expanded.update(fit.rows.tobytes() for _, fit in chosen)

        def look(entry: Scored) -> tuple:
            score, fit = entry
            q = self.model_near(fit)
            near = proposer.near(q, fit, score, _NEIGHBOURS)
            fresh = [move for move in near if move[1].rows.tobytes() not in self.tried]
            bar = min(best, near[0][0] if near else best) + WINDOW + proposer.prior.surcharge(fit.rows)
            return q, [move for move in near if move[0] < bar] + fresh[:2] + proposer.detours(
                fit
            ) + proposer.merges(fit)

        def leap(i: int) -> Proposal | None:
            rng, which = generator(self.seed, _JUMPS, self.visits, i), i % len(chosen)
            return None if self.late() else proposer.jump(looks[which][0], chosen[which][1].theta, rng, 1.0)

        if self._is_dear:  # with every worker, and before they can race to it
            self.model_near(self.best[1])
        looks = self.workers.map(look, chosen)
        leaps = [
            found for found in self.workers.map(leap, range(jumps)) if found and found[0] < best + 10 * WINDOW
        ]
        self.arrivals.update(fit.rows.tobytes() for _, fit in leaps)
        self.refit([*leaps, *(move for _, moves in looks for move in moves)])
        self.visits += len(chosen)
        self.workers.report(f"Searching: {len(self.pool):,} networks fitted", self.visits)

    def explore(self, patience: int, jumps: bool = True) -> None:
        """Expand the best unexpanded networks until `patience` of them in a row bring no better one.

        Serious rivals are expanded for up to four times as long, since probabilities rest on their neighbours.
        """
        idle, record = 0, self.best[0]
        leaps = 8 if 100 < len(self.residual.problem.network) < 2_000 else 4  # small: few optima; large: dear
        while not self.late():
            waiting = [entry for entry in self.ranked() if entry[1].rows.tobytes() not in self.expanded][
                :_BREADTH
            ]
            if not waiting or idle >= (4 * patience if waiting[0][0] < record + WINDOW / 3 else patience):
                return
            self.expand(waiting, jumps * leaps // (2 if idle else 1))
            idle = 0 if self.best[0] < record - 0.5 else idle + len(waiting)
            record = min(record, self.best[0]) if idle == 0 else record

    def prune(self, patience: int) -> None:
        """Refit the best network without each reaction in turn, however bad the quadratic model makes that look.

        The way there can be a long curved valley, as when a bypass stands in for a fast intermediate.
        """
        shooting, n_kept = self.residual, self.proposer.rules.n_kept
        while isinstance(shooting, Shooting) and not self.late():
            record, best = self.best
            if self.pruned is best:
                return
            self.pruned = best
            starts = [best.select(best.rows != row) for row in best.rows if row >= n_kept]
            for fit in self.workers.map(partial(descend, shooting, patience=20), starts):
                self.admit(fit)
            if not self.best[0] < record - 0.5:
                return
            self.explore(patience)

    @property
    def confirmed(self) -> bool:
        return self.arrivals[self.best[1].rows.tobytes()] >= _CONFIRMED

    @property
    def is_odd(self) -> bool:
        """Whether the best network has catalysts, or more reactions than species, as an imitation does."""
        rows, network = self.best[1].rows[len(self.proposer.kept) :], self.proposer.prior.candidates.network
        return len(rows) > len(network.species) or bool(network.catalysed[rows].any())

    def rebuild_while_unsure(self, patience: int) -> None:
        """Long searches, until they agree on the best network.

        They are made where there are few runs for the species, or a small network has more than it should need.
        """
        problem, proposer = self.residual.problem, self.proposer
        n = len(problem.scale)
        few = n > 2 * len(problem.data.runs) + 2
        if not (few or (n <= MOST_REBUILT // 2 and self.is_odd)) or n > MOST_REBUILT:
            return
        dense = min(len(times) for times, _ in problem.traces) >= FEWEST_SAMPLES and not any(problem.flaws)
        weak, first = WeakForm.of(problem) if dense else None, len(self.dissent)
        while len(self.dissent) < first + (2 if not few else 18 if self.is_odd else 6) and not self.late():
            record, best = self.best
            q = weak.guided(best).quadratic if weak else self.model_near(best)

            def run(i: int, q: Quadratic = q, best: Fit = best) -> Fit:
                simple, rng = few and i % 4 < 3, generator(self.seed, _REBUILDS, i)
                return proposer.rebuilt(q, best.theta, rng, simple, _REBUILDING * n // (1 if simple else 4))

            found = self.workers.map(run, range(len(self.dissent), len(self.dissent) + 2), "Searching afresh")
            self.arrivals.update(fit.rows.tobytes() for fit in found)
            self.dissent += (fit.rows for fit in found)
            self.refit((-np.inf, fit) for fit in found)
            if self.best[0] < record - 0.5:
                self.explore(patience)
            if self.confirmed:
                return

    def fit_in_segments(self) -> None:
        """On a long oscillating record a good seed drifts out of phase, so fit the seeds in segments first."""
        shooting = self.residual
        if isinstance(shooting, Shooting) and self.seeds and is_poor(shooting, self.best[1]):
            segments = segments_of(shooting.problem, shooting.noise, Workers())

            def run(seed: Fit) -> Fit | None:
                return (
                    None
                    if self.late()
                    else descend(shooting, shoot(segments, seed, LogPrior.flat(len(seed.k)), 6).fit)
                )

            for fit in filter(
                None, self.workers.map(run, [seed for seed in self.seeds[:3] if len(seed.rows)])
            ):
                self.admit(fit)

    def restart_while_useful(self) -> None:
        """Where many networks fit about equally, or values are scarce, search afresh until that stops paying.

        The effort is bounded by the problem's size, not by the clock, so that results stay reproducible.
        """
        problem, idle = self.residual.problem, 0
        budget = int(
            min(
                _EFFORT / (problem.data.n_values * len(problem.network) + _FIXED_EFFORT * len(problem.scale)),
                _MOST_IDLE,
            )
        )
        while idle < budget and self.restarts < 4 * budget and not self.late():
            scores = np.array([score for score, _ in self.pool.values()])
            # With under ten values a constant, or hundreds of near misses, the best optimum is easily missed.
            scarce = problem.data.n_values < 10 * len(self.best[1].rows) and len(self.best[1].rows) > 3
            if np.exp((scores.min() - scores) / 2).sum() < _RUGGED and len(self.pool) < 400 and not scarce:
                return
            self.restart(2)
            idle = 0 if self.best[0] < scores.min() - 1 else idle + 1

    def restart(self, count: int) -> None:
        for other in self.workers.map(self._restart, range(self.restarts, self.restarts + count)):
            for _, fit in other.pool.values():
                self.admit(fit)
            self.expanded |= other.expanded
            if other.pool:
                self.arrivals[other.best[1].rows.tobytes()] += 1
                self.dissent.append(other.best[1].rows)
        self.restarts += count
        self.explore(2)

    def _restart(self, index: int) -> "Search":
        """A short search of its own, from random networks, that the present best cannot draw in."""
        seed = int(generator(self.seed, _RESTARTS, index).integers(2**62))
        other = Search(self.residual, self.proposer, Workers(), seed, self.deadline)
        other.add_random(3)
        if other.pool:
            other.explore(2)
        return other

    def change_residual(self, residual: Residual, first: Iterable[Fit] = (), keep: int = 24) -> None:
        """Go on under other errors: from the fits `first`, the best networks so far, and the best of each size."""
        ranked = self.ranked()
        smaller = {
            len(fit.rows): fit for _, fit in reversed(ranked) if len(fit.rows) < len(ranked[0][1].rows)
        }
        old, new = self.residual.problem.parameters, residual.problem.parameters
        starts = [*(fit for _, fit in ranked[:keep]), *list(smaller.values())[-keep:]]
        starts += (self.pool[key][1] for rows in self.dissent if (key := rows.tobytes()) in self.pool)
        starts = [*first, *(replace(fit, theta=new.carried(fit.theta, old)) for fit in starts)]
        self.proposer = replace(self.proposer, prior=replace(self.proposer.prior, n_values=residual.n_values))
        self.residual, self.pool, self.tried, self.expanded = residual, {}, {}, set()
        self.surveyed = None
        self.refit((-np.inf, start) for start in starts[:1])
        self.refit((-np.inf, start) for start in starts[1:])
