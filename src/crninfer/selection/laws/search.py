"""A best-first search over mechanisms, each fitted as an ordinary problem with the one likelihood.

Work goes in rounds whose content is fixed before they start, so no result depends on the number of workers.
"""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from crninfer.fitting.flaw_sizes import FlawModel, flaws_differ
from crninfer.fitting.likelihood.noise import RESOLUTION, Noise
from crninfer.fitting.likelihood.noise_shape import differs, estimate_shape, without_share
from crninfer.fitting.likelihood.outliers import find_outliers
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.starts import slowed_until_stable
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.parallel import Workers
from crninfer.problem.flaws import Flaws
from crninfer.problem.problem import Problem
from crninfer.selection.laws.mechanism import FITTED, Key, Mechanism, network_of
from crninfer.selection.laws.space import Move, Space
from crninfer.selection.search.evidence import occam

WINDOW = 6.0  # a rival this close to the best is worth expanding: a twentieth of its probability
_FIT = Options(log_scale=True, iterations=25, tolerance=0.02)
_USUAL_PACE, _NEW_PACE = 3.0, 0.3  # natural constants, for a first fit and for a reaction that joins others
_MOST_FITS = 700  # a few seconds; the searches that need more are polishing what no one would report
_ALIKE = 0.015  # of a column's range: two laws that differ by less are the same to a chemist
_INEXACT_PACE = 0.1  # about how well published rate constants repeat
_LARGEST_FLAWS = Flaws(weighed=0.06, speed=0.15, delay=np.inf, gain=0.1, offset=0.08)
_A_RUN = 12.0  # independent values that a run is worth at most, where misfit outweighs noise
_FEWEST = 5.0  # independent values that a series is worth, however smooth its misfit


class Tried(NamedTuple):
    score: float
    mechanism: Mechanism
    shooting: Shooting
    fit: Fit
    values: dict[Key, float]  # its parameters, and each step's `pace`: its constant over the natural one


def smoothness(noise: Noise, predicted: np.ndarray) -> float:
    """How many values make one independent one, from the correlation of neighbouring residuals.

    What a law leaves over is smooth, and more samples of the same run must not buy more parameters.
    """
    samples = noise.samples
    order = np.argsort(samples.series, kind="stable")
    z = (noise.standardised(predicted) / noise.multiplier(predicted)[samples.column] * np.sqrt(noise.counts))[
        order
    ]
    correlation = (z[1:] * z[:-1]) @ (np.diff(samples.series[order]) == 0) / max(z @ z, 1e-300)
    if correlation < 2.5 / np.sqrt(noise.n_values):  # as much as chance gives
        return 1.0
    length = len(z) / len(np.unique(samples.series))
    least = noise.n_values / len(samples.data.runs) / _A_RUN if correlation > 0.5 else 1.0
    return max(
        least, float(np.clip((1 + correlation) / max(1 - correlation, 1e-3), 1.0, max(length / _FEWEST, 1.0)))
    )


def _noise_at(noise: Noise, predicted: np.ndarray, shaped: bool) -> Noise:
    """Where the residuals are a smooth misfit, their size says nothing of the noise's shape, and there is a floor."""
    dropped = find_outliers(noise, predicted) if noise.robust else noise.dropped
    plain = replace(noise, dropped=dropped, temperature=1.0, resolution=RESOLUTION)
    if (temperature := smoothness(plain, predicted)) == 1:
        return estimate_shape(plain, predicted) if shaped else plain
    return replace(without_share(plain), aliquot=0.0, temperature=temperature, resolution=_ALIKE)


def at_least(flaws: Flaws, noise: Noise) -> Flaws:
    """A law that is only nearly right misjudges each run's pace a little, and a new run's too."""
    inexact = noise.temperature > 1 and noise.flaws and len(noise.samples.data.runs) > 1
    return flaws._replace(speed=max(flaws.speed, _INEXACT_PACE)) if inexact else flaws


def ordinary(flaws: Flaws) -> Flaws:
    """No larger than a laboratory's. Differences between runs are what orders are read from, and must count."""
    return Flaws(*map(min, flaws, _LARGEST_FLAWS))


def errors_at(shooting: Shooting, fit: Fit) -> tuple[Noise, Flaws]:
    """The errors of a law that may be only nearly right."""
    noise, flaws = shooting.noise, shooting.problem.flaws
    for count in range(4):  # the flaws come first, since a shape of the noise would hide them
        predicted, before = shooting.predicted(fit), noise
        shooting = shooting.with_noise(noise := _noise_at(noise, predicted, count > 0))
        learnt = (sizes := (model := FlawModel(shooting)).sizes(fit)).flaws if noise.flaws else flaws
        if flaws_differ(flaws, learnt := ordinary(at_least(learnt, noise))):
            (shooting, fit), flaws = model.applied(sizes, learnt), learnt
        elif count and not noise_differs(before, noise, predicted):
            break
        fit = refit if (refit := shooting.refine(fit, _FIT)).status != FAILED else fit
    return noise, flaws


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
        shooting, theta = (
            Shooting(problem, self.noise, rtol=self._rtol, max_steps=3_000),
            problem.parameters.guess,
        )
        if parent is not None:
            carried = problem.parameters.carried(parent.fit.theta, parent.shooting.problem.parameters)
            theta = np.where(problem.parameters.having("rate"), theta, carried)
        paces = [self._pace(step.reactants, step.sides, values) for step in mechanism]
        start, cost = (
            Fit(np.arange(len(mechanism)), problem.natural_k * paces, theta),
            self.space.cost(mechanism),
        )
        options = _FIT._replace(give_up=bar - cost - 2 * len(mechanism))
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
            record, waiting = (
                self.best.score,
                [each for each in self.ranked() if each.mechanism not in self.expanded],
            )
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
        free = tuple(
            replace(step, orders=tuple((name, FITTED) for name, _ in sorted(step.reactants)))
            for step in tried.mechanism
        )
        found, factor = (
            self.fitted(free, tried.values, tried),
            2.5 if len(free) == 1 else 1.5 if len(free) == 2 else 1.05,
        )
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


def noise_differs(old: Noise, new: Noise, predicted: np.ndarray) -> bool:
    changed = np.any(old.dropped != new.dropped) or abs(np.log(old.temperature / new.temperature)) > 0.25
    return bool(changed) or differs(old, new, predicted, 0.15)
