"""Networks worth refitting: seeds, neighbours, long jumps, and routes through hidden species."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from crninfer.fitting.levenberg import Options
from crninfer.fitting.penalties import Penalty, make_penalty
from crninfer.fitting.problem import Problem
from crninfer.fitting.quadratic import Quadratic, gram_block, sparse_minimum
from crninfer.fitting.residual import Fit
from crninfer.fitting.weak import WeakForm
from crninfer.network.library import Candidates
from crninfer.selection.moves import Rules, neighbours, walk_downhill

Proposal = tuple[float, Fit]
"""A start for a refit, with the score that it is expected to reach (−∞ if there is no telling)."""

_LOG_L1 = make_penalty("log-l1", None, 2).kind


def bic_rules(problem: Problem, candidates: Candidates, n_values: float) -> Rules:
    """The extended BIC of Chen and Chen (2008): m of R reactions cost m ln N + 2 ln C(R, m)."""
    count = len(problem.network) - candidates.n_kept
    sizes = np.minimum(np.arange(count + 2), count // 2)  # past half, a larger network would cost less
    ways = gammaln(count + 1) - gammaln(sizes + 1) - gammaln(count - sizes + 1)
    size_price = np.arange(count + 2) * np.log(max(n_values, 8.0)) + 2 * ways
    return Rules(candidates.n_kept, size_price, np.where(problem.fixed, np.inf, 0.0))


@dataclass(frozen=True, eq=False)
class Proposer:
    problem: Problem
    rules: Rules

    @cached_property
    def kept(self) -> np.ndarray:
        return np.flatnonzero(~self.problem.fixed[: self.rules.n_kept])

    def cost(self, rows: np.ndarray) -> float:
        """What the score adds to the deviance, for rows that include the kept ones."""
        return float(self.rules.size_price[len(rows) - len(self.kept)] + self.rules.price[rows].sum())

    def start(self, k: np.ndarray, nuisance: np.ndarray) -> Fit:
        """The kept reactions, and the others whose constant in k [reaction] is positive."""
        chosen = k > 0
        chosen[self.kept] = True
        rows = chosen.nonzero()[0]
        return Fit(rows, k[rows], nuisance)

    def near(self, q: Quadratic, fit: Fit, score: float, count: int) -> list[Proposal]:
        """The best single moves from a fit, best first."""
        active = fit.rows[fit.k > 0]
        moves, _ = neighbours(q, active, self.rules, count)
        proposals, k = [], np.zeros(len(q.pull) + 1)  # the last entry takes the amount when nothing is added
        for slot in np.argsort(moves.change)[: np.isfinite(moves.change).sum()].tolist():
            added = moves.added[slot]
            k[active], k[added] = moves.k[slot, :-1], moves.k[slot, -1]
            proposals.append((score + moves.change[slot], self.start(k[:-1], fit.nuisance)))
            k[added] = 0.0
        return proposals

    def jump(self, q: Quadratic, nuisance: np.ndarray, rng: np.random.Generator, spread: float) -> Proposal:
        """A sparse fit of the quadratic from scratch, under randomly weighted log penalties, then walked downhill."""
        price = np.exp(spread * rng.standard_normal(len(q.pull))) + np.where(self.problem.fixed, np.inf, 0.0)
        price[self.kept] = 0.0
        unit = 1 / np.sqrt(q.diagonal + 1e-100)  # k / unit is a reaction's effect, in standard deviations
        penalty = Penalty(_LOG_L1, 4 * 10 ** (spread * rng.uniform(-0.5, 1.5)), 10 ** (1.3 + spread * rng.uniform(-1, 1)))
        k = sparse_minimum(q, np.zeros(len(price)), price, unit, penalty, 4)
        walk_downhill(q, k, self.rules, 200)
        fit = self.start(k, nuisance)
        deviance = q.constant + fit.k @ (gram_block(q, fit.rows) @ fit.k - 2 * q.pull[fit.rows])
        return deviance + self.cost(fit.rows), fit

    def guide(self, weak: WeakForm, rng: np.random.Generator) -> WeakForm:
        """The weak form, whitened by a first sparse fit of its own."""
        _, start = self.jump(weak.quadratic, self.problem.nuisance_guess, rng, 0.0)
        return weak.guided(weak.refine(start, Options()))

    @cached_property
    def _unmeasured(self) -> list[str]:
        species = self.problem.network.species
        return [name for i, name in enumerate(species) if i not in self.problem.observation.species]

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
                    proposals.append((-np.inf, self.start(dense * ~self.problem.fixed, fit.nuisance)))
        return proposals
