"""Fit every mechanism under the same errors, and spend the starts on those that could still matter.

Work goes in rounds whose content is fixed before they start, so no result depends on the number of workers.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from crninfer.errors import ComputationError
from crninfer.fitting.flaw_sizes import flaws_differ
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.assessment.adequacy import lack_of_fit, relative_misfit
from crninfer.problem.flaws import Flaws
from crninfer.fitting.mechanism import descend
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.starts import generator, informed_starts, random_start, slowed_until_stable
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.settling import settle, with_flaws
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem
from crninfer.selection.laws.search import errors_at, noise_differs, ordinary
from crninfer.selection.search.evidence import occam

_FIT = Options(log_scale=True, iterations=30, tolerance=0.02)
_ROUGH, _FINE = 1e-4, 1e-7  # the integrator's tolerances; its error must stay well under the noise
_HOPELESS = 25.0  # in score; a model this far behind has under a ten-thousandth of the leader's probability
# Before the data, each further parameter makes a model e times less probable. Laplace's approximation alone
# charges nothing for one that the data cannot see, which would leave a model level with its own special case.
_EACH = 2.0
_CLOSE = 6.0  # in deviance; another optimum this near may belong in an interval
# Starts for each model. One that could be credible gets more, since a small gain changes its probability.
_STARTS, _CONTENDER_STARTS = 5, 12
_RELEARNINGS = 3  # the leader seldom changes more than once


class Entry(NamedTuple):
    score: float  # −2 ln of the evidence
    shooting: Shooting
    fit: Fit


def score_of(shooting: Shooting, fit: Fit) -> float:
    """Laplace's approximation for the rates' shared parameters, and BIC's charge for every other unknown."""
    theta = shooting.problem.parameters
    shared = theta.having("rate")[: theta.n_shared].sum()
    others = np.count_nonzero(~theta.having("flaw")) - shared
    charge = occam(shooting, fit, laws=True, centred=True) + others * np.log(shooting.n_values)
    charge += _EACH * (len(fit.k) + shared)
    return float(np.nan_to_num(fit.deviance + charge, nan=np.inf))


def _keys(problem: Problem, rows: np.ndarray) -> list:
    """What each unknown is known by in other models: its name, or else its reaction."""
    reactions, own = problem.network.reactions, problem.rates.own
    constants = [(own[row], None) if row in own else reactions[row].identity for row in rows.tolist()]
    return [*constants, *((slot.name, slot.label) for slot in problem.parameters.slots)]


def _inherited(problem: Problem, start: Fit, relative: Entry) -> Fit:
    """With the relative's values for what they share."""
    other = relative.shooting.problem
    known = dict(zip(_keys(other, relative.fit.rows), relative.fit.point))
    point = np.array([known.get(key, x) for key, x in zip(_keys(problem, start.rows), start.point)])
    return Fit(start.rows, point[: len(start.rows)], point[len(start.rows) :])


def _errors(shooting: Shooting, fit: Fit) -> tuple[Noise, Flaws]:
    """As `fit` learns them. But a smooth misfit is a few errors, not many, and must not make a ranking sure."""
    learnt, settled = settle(shooting, fit, tolerance=1e-2)
    noise = learnt.noise
    if noise.may_correlate and lack_of_fit(noise, learnt.predicted(settled), len(settled.point)):
        return errors_at(shooting.with_noise(replace(shooting.noise, may_correlate=False)), fit)
    return noise, ordinary(learnt.problem.flaws)


@dataclass(eq=False)
class Contest:
    shootings: dict[str, Shooting]
    stated: Noise  # before anything was learnt
    seed: int
    workers: Workers
    starts: int | None = None  # for each model; by default, as many as it seems to need
    entries: dict[str, Entry] = field(default_factory=dict)
    ends: dict[str, list[Fit]] = field(default_factory=dict)  # of every start under the present errors
    tries: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(
        cls, problems: Mapping[str, Problem], noise: Noise, starts: int | None, seed: int, workers: Workers
    ) -> "Contest":
        shootings = {
            name: Shooting(each, noise, rtol=_ROUGH, max_steps=3_000) for name, each in problems.items()
        }
        return cls(shootings, noise, seed, workers, starts, ends={name: [] for name in problems})

    def ranked(self) -> list[str]:
        return sorted(self.entries, key=lambda name: self.entries[name].score)

    @property
    def leader(self) -> Entry:
        return min(self.entries.values(), key=lambda entry: entry.score)

    def others(self, name: str) -> list[Fit]:
        """Where its other starts ended, if that is nearly as good."""
        best = self.entries[name].fit
        return [fit for fit in self.ends[name] if fit is not best and fit.deviance < best.deviance + _CLOSE]

    def _start(self, name: str) -> Fit:
        """The user's guesses first. Then every other start takes what it can from one of the leading rivals."""
        problem, count = self.shootings[name].problem, self.tries[name]
        rows, relatives = np.flatnonzero(~problem.fixed), [each for each in self.ranked() if each != name]
        start = random_start(problem, rows, generator(self.seed, count))
        self.tries[name] += 1
        if count == 0:
            return [*informed_starts(problem, rows), start][0]
        if count % 2 == 0 or not relatives:
            return start
        return _inherited(problem, start, self.entries[relatives[count // 4 % min(len(relatives), 3)]])

    def _round(self, jobs: list[tuple[str, Fit]], finish: bool = False) -> None:
        """A start is dropped once it is plainly hopeless, unless it is to `finish`."""
        options = _FIT._replace(give_up=self.leader.fit.deviance + _HOPELESS) if self.entries else _FIT

        def fitted(job: tuple[str, Fit]) -> Entry:
            shooting, start = self.shootings[job[0]], job[1]
            if finish:
                fit = descend(shooting, start)
            else:
                fit = slowed_until_stable(
                    shooting.problem, lambda each: shooting.refine(each, options), start
                )
            return Entry(np.inf if fit.status == FAILED else score_of(shooting, fit), shooting, fit)

        for (name, _), entry in zip(jobs, self.workers.map(fitted, jobs)):
            self.ends[name].append(entry.fit)
            if np.isfinite(entry.score) and (
                name not in self.entries or entry.score < self.entries[name].score
            ):
                self.entries[name] = entry
        self.workers.report("Comparing the models", sum(map(len, self.ends.values())))

    def _wants_more(self, name: str) -> bool:
        contends = name not in self.entries or self.entries[name].score < self.leader.score + _HOPELESS
        return len(self.ends[name]) < (self.starts or (_CONTENDER_STARTS if contends else _STARTS))

    def _spend_starts(self) -> None:
        while waiting := [name for name in self.shootings if self._wants_more(name)]:
            self._round([(name, self._start(name)) for name in waiting])

    def explore(self) -> None:
        """A slow valley can look hopeless, so each model's best start is followed to its end."""
        self._spend_starts()
        self._round([(name, entry.fit) for name, entry in self.entries.items()], finish=True)
        self._spend_starts()
        if not self.entries:
            raise ComputationError("None of the models could be integrated: they blow up.")

    def relearn(self) -> bool:
        """Learn the errors at the leader. If they changed, refit every model under them."""
        _, old, fit = self.leader
        noise, flaws = _errors(old.with_noise(self.stated), fit)
        predicted = old.predicted(fit)
        rtol = _FINE if relative_misfit(noise, predicted).min() < 20 * _ROUGH else old.rtol
        same = not flaws_differ(old.problem.flaws, flaws) and not noise_differs(old.noise, noise, predicted)
        if same and rtol == old.rtol:
            return False
        jobs = []
        for name, shooting in self.shootings.items():
            start = self.entries[name].fit if name in self.entries else self._start(name)
            self.shootings[name], start = with_flaws(replace(shooting, noise=noise, rtol=rtol), start, flaws)
            jobs.append((name, start))
        self.entries, self.ends = {}, {name: [] for name in self.shootings}
        self._round(jobs, finish=True)
        return True

    def run(self) -> None:
        """New errors may be excusing a wrong leader, so its rivals then get fresh starts."""
        self.explore()
        for _ in range(_RELEARNINGS):
            leader = self.ranked()[0]
            if not self.relearn():
                break
            self.explore()
            if self.ranked()[0] == leader:
                break
