"""Networks worth refitting: seeds, neighbours, long jumps, and routes through hidden species."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.optimisers.penalties import Penalty, make_penalty
from crninfer.fitting.residuals.quadratic import Quadratic, gram_block, sparse_minimum
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.network.reaction import Reaction
from crninfer.problem.problem import Problem
from crninfer.selection.search.moves import Rules, narrowed, neighbours, walk_downhill
from crninfer.selection.search.prior import Prior
from crninfer.selection.search.rebuild import rebuild
from crninfer.selection.search.stepwise import stepwise

Proposal = tuple[float, Fit]
"""A start for a refit, with the score that it is expected to reach (−∞ if there is no telling)."""

_STEPWISE = 16  # species, past which the L1 fits on the way to a sparse one hold too many reactions
_LOG_L1 = make_penalty("log-l1", None, 2).kind


@dataclass(frozen=True, eq=False)
class Proposer:
    problem: Problem
    prior: Prior

    @property
    def rules(self) -> Rules:
        return self.prior.rules

    @cached_property
    def kept(self) -> np.ndarray:
        return np.flatnonzero(~self.problem.fixed[: self.rules.n_kept])

    @cached_property
    def _largest_k(self) -> np.ndarray:
        """[reaction] A quadratic model that asks for more, far beyond what the samples resolve, has broken down."""
        return 1e7 * max(self.problem.samples.resolution, 100.0) * self.problem.natural_k

    def cost(self, rows: np.ndarray) -> float:
        """What the score adds to the deviance, for rows that include the kept ones."""
        return self.prior.cost(rows, len(rows) - len(self.kept))

    def start(self, k: np.ndarray, theta: np.ndarray) -> Fit:
        """The kept reactions, and the others whose constant in k [reaction] is positive."""
        chosen = k > 0
        chosen[self.kept] = True
        rows = chosen.nonzero()[0]
        return Fit(rows, k[rows], theta)

    def near(self, q: Quadratic, fit: Fit, score: float, count: int) -> list[Proposal]:
        """The best single moves from a fit, best first."""
        active = fit.rows[fit.k > 0]
        moves = neighbours(q, active, self.rules, count)
        proposals, k = (
            [],
            np.zeros(len(q.linear) + 1),
        )  # the last entry takes the amount when nothing is added
        for slot in np.argsort(moves.change)[: np.isfinite(moves.change).sum()].tolist():
            added = moves.added[slot]
            k[active], k[added] = moves.k[slot, :-1], moves.k[slot, -1]
            proposals.append((score + moves.change[slot], self.start(k[:-1], fit.theta)))
            k[added] = 0.0
        return proposals

    def jump(self, q: Quadratic, theta: np.ndarray, rng: np.random.Generator, spread: float) -> Proposal:
        """A sparse fit of the quadratic from scratch, with randomly weighted reactions, then walked downhill."""
        n, k = len(self.problem.scale), np.zeros(len(q.linear))
        rows = np.flatnonzero((np.diff(q.start) > 0) | (np.arange(len(k)) < self.rules.n_kept))
        part, rules = (q, self.rules) if len(rows) == len(k) else narrowed(q, self.rules, rows)
        # How far the prior is heeded varies too, from not at all to well past its odds (an exponent of 0.5),
        # since it can both show the way and mislead.
        price = np.exp(rng.uniform(0, 0.8) * (rules.price - rules.price.min()))
        if n > _STEPWISE:
            found = stepwise(
                part, self.kept, rules, np.exp(0.3 * spread * rng.standard_normal(len(rows))) / price
            )
        else:
            barred = np.where(self.problem.fixed[rows], np.inf, 0.0)
            price *= np.exp(spread * rng.standard_normal(len(rows))) + barred
            price[self.kept] = 0.0
            unit = 1 / np.sqrt(part.diagonal + 1e-100)  # k / unit is a reaction's effect, in sds
            # A reaction must gain about 4 in deviance, and counts as present from an effect of about 20 sds.
            # Each varies over two decades between jumps, so that they land on networks of different sizes.
            strength = 4 * 10 ** (spread * rng.uniform(-0.5, 1.5))
            penalty = Penalty(_LOG_L1, strength, 20 * 10 ** (spread * rng.uniform(-1, 1)))
            found = sparse_minimum(
                part, np.zeros(len(rows)), price, unit, penalty, 4, len(self.kept) + 10 * n
            )
        walk_downhill(part, found, rules, 150)
        k[rows] = found
        fit = self.start(np.where(k < self._largest_k, k, 0.0), theta)
        deviance = q.constant + fit.k @ (gram_block(q, fit.rows) @ fit.k - 2 * q.linear[fit.rows])
        return deviance + self.cost(fit.rows), fit

    @cached_property
    def simple(self) -> np.ndarray:
        """[reaction] Those with at most one product and no catalyst."""
        network = self.prior.candidates.network
        return (network.shapes % 100 <= 1) & ~network.catalysed

    def rebuilt(
        self, q: Quadratic, theta: np.ndarray, rng: np.random.Generator, simple: bool, patience: int
    ) -> Fit:
        """From nothing, among the simple reactions or among all without a catalyst."""
        k = np.zeros(len(q.linear))
        k[self.kept] = np.maximum(k[self.kept], 1e-3 * self.problem.natural_k[self.kept])
        allowed = self.simple if simple else ~self.prior.candidates.network.catalysed
        k = rebuild(q, self.rules, k, allowed, rng, patience)
        return self.start(np.where(k < self._largest_k, k, 0.0), theta)

    @cached_property
    def _absent(self) -> frozenset[str]:
        """The species that no run starts with, or is given."""
        problem = self.problem
        return (
            frozenset(np.array(problem.network.species)[(problem.initial.values == 0).all(axis=0)].tolist())
            - problem.data.added
        )

    def can_fire(self, rows: np.ndarray) -> np.ndarray:
        """[row] Whether all that its rate needs is there at the start, or can be made."""
        reactions, absent = self.problem.network.reactions, set(self._absent)
        acting = (
            [reactions[row] for row in (*rows.tolist(), *np.flatnonzero(self.problem.fixed))]
            if absent
            else []
        )

        def fires(r: Reaction) -> bool:
            return r.kinetics == "additive" or absent.isdisjoint(dict(r.reactants))

        while made := absent.intersection(name for r in acting if fires(r) for name in r.change):
            absent -= made
        return np.array([fires(r) for r in acting[: len(rows)]], bool) if absent else np.ones(len(rows), bool)

    def guide(self, weak: WeakForm, rng: np.random.Generator) -> WeakForm:
        """The weak form, whitened by a first sparse fit of its own: the best of a few, where they are cheap."""
        spreads = (0.0,) if len(self.problem.scale) > _STEPWISE // 2 else (0.0, 0.5, 0.5)
        tried = (self.jump(weak.quadratic, self.problem.parameters.guess, rng, spread) for spread in spreads)
        return weak.guided(weak.refine(min(tried, key=lambda entry: entry[0])[1], Options()))

    @cached_property
    def _unmeasured(self) -> list[str]:
        species = self.problem.network.species
        return [name for name in species if name not in self.problem.observation.names]

    @cached_property
    def _by_sides(self) -> dict[tuple, int]:
        reactions = self.problem.network.reactions
        return {(frozenset(r.reactants), frozenset(r.products)): row for row, r in enumerate(reactions)}

    def detours(self, fit: Fit) -> list[Proposal]:
        """Split a reaction in two, through an unmeasured species. No slope points that way while it is absent."""
        proposals, network = [], self.problem.network
        for name in self._unmeasured:
            middle = frozenset([(name, 1.0)])
            for row, k in zip(fit.rows, fit.k):
                reaction = network.reactions[row]
                into = self._by_sides.get((frozenset(reaction.reactants), middle))
                out = self._by_sides.get((middle, frozenset(reaction.products)))
                if into is not None and out is not None and row >= self.rules.n_kept:
                    dense = fit.dense(len(network))
                    dense[row], dense[into] = 0.0, dense[into] + 1.5 * k
                    dense[out] += 20 / self.problem.span
                    proposals.append((-np.inf, self.start(dense * ~self.problem.fixed, fit.theta)))
        return proposals

    def merges(self, fit: Fit) -> list[Proposal]:
        """Make one molecule of an unmeasured species, and let it fall apart in one step.

        Its scale is free, so several steps through a multiple of it can mimic these two, and no single move helps.
        """
        proposals, network = [], self.problem.network
        chosen = [(row, network.reactions[row]) for row in fit.rows.tolist() if row >= self.rules.n_kept]
        for name in self._unmeasured:
            middle = frozenset([(name, 1.0)])
            making = [(row, r) for row, r in chosen if r.change.get(name, 0) > 0]
            breaking = [(row, r) for row, r in chosen if frozenset(r.reactants) == middle]
            if len(making) != 1 or len(breaking) < 2:
                continue
            into = self._by_sides.get((frozenset(making[0][1].reactants), middle))
            out = self._by_sides.get((middle, frozenset(part for _, r in breaking for part in r.products)))
            if into is not None and out is not None:
                dense, ends = fit.dense(len(network)), [row for row, _ in breaking]
                speeds = dense[making[0][0]], dense[ends].sum()
                dense[[making[0][0], *ends]] = 0.0
                dense[[into, out]] = speeds
                proposals.append((-np.inf, self.start(dense * ~self.problem.fixed, fit.theta)))
        return proposals
