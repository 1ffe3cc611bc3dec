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
from crninfer.fitting.mechanism import descend
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.starts import generator
from crninfer.fitting.residuals.quadratic import Quadratic
from crninfer.fitting.residuals.residual import Fit, Residual
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.parallel import Workers
from crninfer.selection.search.proposals import Proposal, Proposer
from crninfer.selection.search.survey import survey

WINDOW = 12.0  # a network that scores this much worse than the best has 1/400 of its probability
_BREADTH = 2  # networks expanded in a round
NEIGHBOURS = 24
_CONFIRMED = 2  # searches from scratch that must end at the best network
# Rebuilds on a dear model: whether from the best network or from nothing, and how many may be fruitless.
_BRIEF = (True, 4), (False, 2)  # while fresh models bring gains
_THOROUGH = (True, 50), (True, 50)  # before an odd network is believed; repairs at 19 species took up to 100
_DEAR = 3e9  # values × directions², at which a linearisation takes as long as a round's refits
REFIT = Options(iterations=30, tolerance=0.01)
SEEDS, RANDOM_SEEDS, JUMPS, RESTARTS, REBUILDS = range(5)  # streams of random numbers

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
    def is_dear(self) -> bool:
        """Whether the data and the library are so large that optional work must be spared."""
        if not isinstance(shooting := self.residual, Shooting):
            return False
        return len(shooting.directions.rows) ** 2 * shooting.problem.data.n_values > _DEAR

    @property
    def _is_outdated(self) -> bool:
        return self.is_dear and (self.surveyed is None or self.best[0] < self.surveyed[0] - WINDOW)

    def model_near(self, fit: Fit) -> Quadratic:
        """Networks that fit about as well have nearly the same curves, so a dear model serves them all."""
        if not self.is_dear:
            return self.residual.linearise(fit)
        if self.surveyed is None or self._is_outdated:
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
            return self.residual.refine(start, REFIT._replace(give_up=limit))

        for key, fit in zip(jobs, self.workers.map(run, jobs.values())):
            if fit is not None:
                self.tried[key] = self.tried[key][0], self.admit(fit)

    def expand(self, chosen: list[Scored], jumps: int) -> None:
        """Refit the best neighbours of the chosen networks, and some long jumps from the first."""
        best, proposer = self.best[0], self.proposer
        self.expanded.update(fit.rows.tobytes() for _, fit in chosen)

        def look(entry: Scored) -> tuple:
            score, fit = entry
            q = self.model_near(fit)
            near = proposer.near(q, fit, score, NEIGHBOURS)
            fresh = [move for move in near if move[1].rows.tobytes() not in self.tried]
            bar = min(best, near[0][0] if near else best) + WINDOW + proposer.prior.surcharge(fit.rows)
            return q, [move for move in near if move[0] < bar] + fresh[:2] + proposer.detours(
                fit
            ) + proposer.merges(fit)

        def leap(i: int) -> Proposal | None:
            rng, which = generator(self.seed, JUMPS, self.visits, i), i % len(chosen)
            return None if self.late() else proposer.jump(looks[which][0], chosen[which][1].theta, rng, 1.0)

        looks = self.workers.map(look, chosen)
        leaps = [
            found for found in self.workers.map(leap, range(jumps)) if found and found[0] < best + 10 * WINDOW
        ]
        self.arrivals.update(fit.rows.tobytes() for _, fit in leaps)
        self.refit([*leaps, *(move for _, moves in looks for move in moves)])
        self.visits += len(chosen)
        self.workers.report(f"Searching: {len(self.pool):,} networks fitted", self.visits)

    def _rebuild_on_survey(self, plan: tuple[tuple[bool, int], ...]) -> None:
        """On a large library, a jump lands far from any sparse network."""
        q = self.model_near(best := self.best[1])

        def run(i: int) -> Fit:
            (from_best, patience), rng = plan[i], generator(self.seed, JUMPS, self.visits, i)
            return self.proposer.rebuilt(
                q, best.select(np.full(len(best.rows), from_best)), rng, False, patience
            )

        self.refit((-np.inf, fit) for fit in self.workers.map(run, range(len(plan)), "Searching afresh"))
        self.visits += 1

    def explore(self, patience: int, jumps: bool = True) -> None:
        """Expand the best unexpanded networks until `patience` of them in a row bring no better one.

        Serious rivals are expanded for up to four times as long, since probabilities rest on their neighbours.
        """
        idle, record = 0, self.best[0]
        leaps = 8 if 100 < len(self.residual.problem.network) < 2_000 else 4  # small: few optima; large: dear
        jumps = jumps and not self.is_dear
        while not self.late():
            while self._is_outdated and not self.late():
                self._rebuild_on_survey(_BRIEF)
                if self.is_odd and not self._is_outdated:
                    self._rebuild_on_survey(_THOROUGH)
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
