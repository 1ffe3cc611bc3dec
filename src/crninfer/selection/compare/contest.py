"""Fit every mechanism under the same errors, and spend the starts on those that could still matter.

Work goes in rounds whose content is fixed before they start, so no result depends on the number of workers.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from crninfer.errors import ComputationError, InputError
from crninfer.fitting.assessment.adequacy import relative_misfit
from crninfer.fitting.flaw_sizes import flaws_differ
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.mechanism import descend
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.starts import generator, informed_starts, random_start, slowed_until_stable
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import MAX_SHOOTING_SIZE, Shooting
from crninfer.fitting.settling import with_flaws
from crninfer.parallel import Workers
from crninfer.problem.flaws import NO_FLAWS, Flaws
from crninfer.problem.problem import Problem
from crninfer.selection.compare.error_model import shared_errors, with_prior_at
from crninfer.selection.compare.scores import Entry, ranking, score_of
from crninfer.selection.inexact import noise_differs

_FIT = Options(log_scale=True, iterations=30, tolerance=0.02)
_ROUGH, _FINE = 1e-4, 1e-7  # the integrator's tolerances; its error must stay well under the noise
_HOPELESS = 25.0  # in score; a model this far behind has under a ten-thousandth of the leader's probability
_CLOSE = 6.0  # in deviance; another optimum this near may belong in an interval
# Starts for each model. One that could be credible gets more, since a small gain changes its probability.
_STARTS, _CONTENDER_STARTS = 5, 12
_FEW = 60  # values; with fewer, starts are so cheap that each model gets twice as many as a contender
_RELEARNINGS = 3  # the leader seldom changes more than once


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
    ) -> Contest:
        for name, each in problems.items():
            if (len(each.network) + len(each.scale)) * each.data.n_values > MAX_SHOOTING_SIZE:
                raise InputError(
                    f"Model {name!r} is past the limit of {MAX_SHOOTING_SIZE:,} values × unknowns."
                )
        shootings = {
            name: Shooting(each, noise, rtol=_ROUGH, max_steps=3_000) for name, each in problems.items()
        }
        return cls(shootings, noise, seed, workers, starts, ends={name: [] for name in problems})

    def ranked(self) -> list[str]:
        return list(ranking(self.entries))

    @property
    def leader(self) -> Entry:
        return self.entries[self.ranked()[0]]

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
            held = self.entries.get(name)
            if np.isfinite(entry.score) and (held is None or entry.score < held.score):
                self.entries[name] = entry
        self.workers.report("Comparing the models", sum(map(len, self.ends.values())))

    def _wants_more(self, name: str) -> bool:
        contends = name not in self.entries or self.entries[name].score < self.leader.score + _HOPELESS
        usual = _CONTENDER_STARTS if contends else _STARTS
        return len(self.ends[name]) < (self.starts or (2 * _CONTENDER_STARTS if self._is_small else usual))

    @property
    def _is_small(self) -> bool:
        return self.stated.n_values < _FEW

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

    def _refit(self, noise: Noise, flaws: Flaws, rtol: float) -> None:
        jobs = []
        for name, shooting in self.shootings.items():
            start = self.entries[name].fit if name in self.entries else self._start(name)
            self.shootings[name], start = with_flaws(replace(shooting, noise=noise, rtol=rtol), start, flaws)
            jobs.append((name, start))
        self.entries, self.ends = {}, {name: [] for name in self.shootings}
        self._round(jobs, finish=True)

    def relearn(self) -> bool:
        """Learn the errors at the leader. If they changed, refit every model under them."""
        _, old, fit = self.leader
        noise, flaws = shared_errors(old.with_noise(self.stated), fit)
        predicted = old.predicted(fit)
        rtol = _FINE if relative_misfit(noise, predicted).min() < 20 * _ROUGH else old.rtol
        same = not flaws_differ(old.problem.flaws, flaws) and not noise_differs(old.noise, noise, predicted)
        if same and rtol == old.rtol:
            return False
        self._refit(noise, flaws, rtol)
        return True

    def run(self) -> None:
        """New errors may be excusing a wrong leader, so its rivals then get fresh starts."""
        self.explore()
        if self._is_small:
            _, shooting, fit = min(self.entries.values(), key=lambda entry: entry.fit.deviance)
            self.stated = with_prior_at(shooting, fit)
            self._refit(self.stated, NO_FLAWS, _ROUGH)
        for _ in range(_RELEARNINGS):
            leader = self.ranked()[0]
            if not self.relearn():
                break
            self.explore()
            if self.ranked()[0] == leader:
                break
