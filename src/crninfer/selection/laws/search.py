"""A best-first search over mechanisms, each fitted as an ordinary problem with the one likelihood.

Work goes in rounds whose content is fixed before they start, so no result depends on the number of workers.
"""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.optimisers.levenberg import FAILED
from crninfer.fitting.optimisers.starts import slowed_until_stable
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.parallel import Workers
from crninfer.problem.flaws import Flaws
from crninfer.problem.problem import Problem
from crninfer.selection.inexact import LAW_FIT, errors_at, noise_differs
from crninfer.selection.laws.mechanism import Key, Mechanism, network_of
from crninfer.selection.laws.space import Move, Space
from crninfer.selection.search.evidence import occam

WINDOW = 6.0  # a rival this close to the best is worth expanding: a twentieth of its probability
_USUAL_PACE, _NEW_PACE = 3.0, 0.3  # natural constants, for a first fit and for a reaction that joins others
_MOST_FITS = 700  # a few seconds; the searches that need more are polishing what no one would report


class Tried(NamedTuple):
    score: float
    mechanism: Mechanism
    shooting: Shooting
    fit: Fit
    values: dict[Key, float]  # its parameters, and each step's `pace`: its constant over the natural one


@dataclass(eq=False)
class LawSearch:
    base: Problem  # of the measured species
    space: Space
    noise: Noise
    flaws: Flaws
    workers: Workers
    deadline: float = np.inf
    pool: dict[Mechanism, Tried] = field(default_factory=dict)
    attempts: dict[Mechanism, int] = field(default_factory=dict)
    expanded: set[Mechanism] = field(default_factory=set)
    fits: int = 0
    timed_out: bool = False

    def __post_init__(self) -> None:
        self._wider = self.base.with_species(self.space.intermediate)
        for name in self.base.data.diluted:
            if name in self.space.catalysts:
                self.base, self._wider = self.base.with_species(name), self._wider.with_species(name)

    def ranked(self) -> list[Tried]:
        return sorted(self.pool.values(), key=lambda tried: tried.score)

    @property
    def best(self) -> Tried:
        return min(self.pool.values(), key=lambda tried: tried.score)

    @property
    def exhausted(self) -> bool:
        return self.fits >= _MOST_FITS

    def late(self) -> bool:
        self.timed_out = self.timed_out or time.monotonic() > self.deadline
        return self.timed_out

    def fitted(
        self,
        mechanism: Mechanism,
        values: Mapping[Key, float],
        parent: Tried | None,
        bar: float = np.inf,
        wide: bool = False,
    ) -> Tried | None:
        """From a parent's values. Each constant starts where its reaction is as fast as before, whatever its law."""
        base = self._wider if wide or self.space.has_intermediate(mechanism) else self.base
        network, names = network_of(mechanism, base.network, values, self.space.catalysts)
        problem = base.with_network(network, self.flaws)
        shooting = Shooting(problem, self.noise, rtol=self._rtol, max_steps=3_000)
        theta = problem.parameters.guess
        if parent is not None:
            carried = problem.parameters.carried(parent.fit.theta, parent.shooting.problem.parameters)
            theta = np.where(problem.parameters.having("rate"), theta, carried)
        paces = [self._pace(step.reactants, step.sides, values) for step in mechanism]
        start = Fit(np.arange(len(mechanism)), problem.natural_k * paces, theta)
        cost = self.space.cost(mechanism)
        options = LAW_FIT._replace(give_up=bar - cost - 2 * len(mechanism))
        fit = slowed_until_stable(problem, lambda each: shooting.refine(each, options), start)
        if fit.status == FAILED or not np.isfinite(score := fit.deviance + cost + occam(shooting, fit, True)):
            return None
        by_name = problem.parameters.by_name(fit.theta)
        found = {key: float(by_name[name][0]) for key, name in names.items()}
        natural = problem.natural_constants(fit.theta) if names else problem.natural_k
        found |= {(step.sides, "pace"): float(pace) for step, pace in zip(mechanism, fit.k / natural)}
        return Tried(score + self.space.strain(mechanism, found), mechanism, shooting, fit, found)

    @property
    def _rtol(self) -> float:
        """Integration error must stay well under the noise."""
        rough = np.nanmedian(np.append(self.base.samples.roughness / self.base.data.scale, 1.0))
        return 1e-5 if rough > 2e-3 else 1e-7

    def _pace(self, reactants: tuple, sides: tuple, values: Mapping[Key, float]) -> float:
        """That of the same reaction, or else of one with the same reactants."""
        known = {key[0]: x for key, x in values.items() if key[1] == "pace"}
        like = [x for (left, _), x in known.items() if dict(left).keys() == dict(reactants).keys()]
        if self.space.intermediate in dict(reactants):
            return known.get(sides, 3 * _USUAL_PACE)
        return float(
            np.clip(known.get(sides, like[0] if like else _NEW_PACE if known else _USUAL_PACE), 1e-3, 1e6)
        )

    def offer(self, moves: Iterable[Move], parent: Tried | None = None) -> None:
        """Fit each mechanism that is new, or that has been tried only once and from elsewhere."""
        jobs = {
            mechanism: guesses
            for mechanism, guesses in moves
            if self.attempts.get(mechanism, 0) < 2 and mechanism not in self.expanded
        }
        bar = self.best.score + 3 * WINDOW if self.pool and parent else np.inf
        jobs = {m: x for m, x in jobs.items() if m not in self.pool or self.pool[m].score > bar}

        def run(mechanism: Mechanism) -> Tried | None:
            values = (parent.values if parent else {}) | jobs[mechanism]
            return None if self.pool and self.late() else self.fitted(mechanism, values, parent, bar)

        for mechanism, tried in zip(jobs, self.workers.map(run, jobs)):
            self.attempts[mechanism] = self.attempts.get(mechanism, 0) + 1
            if tried and (mechanism not in self.pool or tried.score < self.pool[mechanism].score):
                self.pool[mechanism] = tried
        self.fits += len(jobs)
        self.workers.report(f"Searching rate laws: {self.fits:,} fitted", self.fits)

    def expand(self, tried: Tried) -> None:
        """Its other laws; and unless one of those is better, other reactions."""
        record = self.best.score
        self.expanded.add(tried.mechanism)
        self.offer(self.space.law_moves(tried.mechanism, tried.values), tried)
        if self.best.score > record - WINDOW or len(self.expanded) == 1:
            self.offer(self.space.reaction_moves(tried.mechanism), tried)

    def descend(self, patience: int) -> None:
        """Expand the best, and then close rivals until `patience` of them in a row bring no better one."""
        idle = 0
        while not self.exhausted and not self.late():
            record = self.best.score
            waiting = [each for each in self.ranked() if each.mechanism not in self.expanded]
            if not waiting or (
                waiting[0].score > record and (idle >= patience or waiting[0].score > record + WINDOW)
            ):
                return
            self.expand(waiting[0])
            idle = 0 if self.best.score < record - 0.5 else idle + (waiting[0].score > record)

    def relearn(self, keep: int = 12) -> bool:
        """Learn the errors at the best mechanism. If they changed, go on from the best few, and of each kind."""
        ranked = self.ranked()
        noise, flaws = errors_at(ranked[0].shooting, ranked[0].fit)
        if flaws == self.flaws and not noise_differs(
            self.noise, noise, ranked[0].shooting.predicted(ranked[0].fit)
        ):
            return False
        kinds = {
            (tuple(step.sides for step in each.mechanism), self.space.departs(each.mechanism)): each
            for each in reversed(ranked)
        }
        chosen = {
            each.mechanism: each
            for each in (*ranked[:keep], *sorted(kinds.values(), key=lambda each: each.score)[:keep])
        }
        old = self.noise, self.flaws
        self.noise, self.flaws = noise, flaws
        found = [
            *filter(
                None,
                self.workers.map(
                    lambda each: self.fitted(each.mechanism, each.values, each), chosen.values()
                ),
            )
        ]
        if not found:
            self.noise, self.flaws = old
            return False
        self.pool, self.attempts, self.expanded = {each.mechanism: each for each in found}, {}, set()
        return True

    def run(self, seeds: Iterable[Move], thorough: bool) -> None:
        """Unless `thorough`, a plain network of several reactions is only checked against simpler ones with laws."""
        self.offer(seeds)
        if not self.pool:
            return
        if thorough:
            self.relearn()
        # A seed with few reactions starts far behind one that imitates a law with many.
        by_size = {len(each.mechanism): each for each in reversed(self.ranked())}
        for size in sorted(size for size in by_size if size < len(self.best.mechanism))[:3]:
            if thorough or self._could_catch_up(by_size[size]):
                self._climb(by_size[size])
        if not thorough and len(self.best.mechanism) > 2 and not self.space.departs(self.best.mechanism):
            return
        for attempt in range(4):
            self.descend(0 if attempt == 0 else 3)
            if not self.relearn() and attempt:
                return
        self.descend(3)

    def _could_catch_up(self, tried: Tried) -> bool:
        """Whether, with every order free, its residuals are within a factor of the best's that laws can make up."""
        free = tuple(step.with_free_orders() for step in tried.mechanism)
        found = self.fitted(free, tried.values, tried)
        factor = 2.5 if len(free) == 1 else 1.5 if len(free) == 2 else 1.05
        allowed = 2 * np.log(factor) * self.noise.n_values / self.noise.temperature
        return found is not None and found.fit.deviance < self.best.fit.deviance + allowed

    def _climb(self, tried: Tried) -> None:
        """Improve the laws of one set of reactions, however it ranks."""
        for _ in range(4):
            moves = [
                (other, tried.values | guesses)
                for other, guesses in dict(self.space.law_moves(tried.mechanism, tried.values)).items()
            ]
            refit = partial(self.fitted, parent=tried, bar=tried.score)
            found = self.workers.map(lambda move: refit(*move), moves)  # noqa: B023
            self.fits += len(moves)
            better = min([tried, *filter(None, found)], key=lambda each: each.score)
            gain, tried = tried.score - better.score, better
            self.pool[tried.mechanism] = tried
            if not tried.score - 4 * gain < self.best.score + WINDOW or gain <= 0 or self.late():
                return
