"""How near an answer is to the truth."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.errors import ComputationError
from crninfer.fitting.optimisers.penalties import SMALLEST
from crninfer.fitting.residuals.residual import Fit, Residual
from crninfer.network.libraries.candidates import direction
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction
from crninfer.network.read import read_network
from crninfer.ode.simulate import simulate
from crninfer.selection.penalised.objective import Objective
from crninfer.studies.cells import Question

SAME_OPTIMUM = 0.01  # in the loss, which is a log-likelihood
ABNORMAL = 5.0  # times the largest true constant


def signed_terms(reactions: Iterable[Reaction]) -> frozenset[tuple]:
    """The terms of the rate equations with their signs, which equivalent networks share."""
    total: Counter[tuple] = Counter()
    for reaction in reactions:
        total.update({(reaction.term, name): (reaction.k or 0.0) * n for name, n in reaction.change.items()})
    return frozenset((*key, value > 0) for key, value in total.items() if value)


def curves(network: Network, initial: np.ndarray, times: np.ndarray) -> np.ndarray:
    """[time, species], or infinity for a network that blows up."""
    try:
        return simulate(network, initial, times, rtol=1e-7, max_steps=100_000).values
    except ComputationError:
        return np.full((len(times), len(initial)), np.inf)


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores constants `k` [candidate] against one cell's truth."""

    question: Question
    truth: Network

    @cached_property
    def library(self) -> Network:
        return self.question.candidates.network

    @cached_property
    def true_k(self) -> np.ndarray:
        """[candidate] A true reaction counts for the candidate that no data can tell from it."""
        rows = {direction(reaction): row for row, reaction in enumerate(self.library.reactions)}
        k = np.zeros(len(self.library))
        for reaction in self.truth.reactions:
            if (row := rows.get(direction(reaction))) is not None:
                name, count = next(iter(reaction.change.items()))
                k[row] += (reaction.k or 0.0) * count / self.library.reactions[row].change[name]
        return k

    @cached_property
    def _true_terms(self) -> frozenset[tuple]:
        return signed_terms(self.truth.reactions)

    def network(self, k: np.ndarray) -> Network:
        rows = np.flatnonzero(k > 0)
        return self.library.subset(rows).with_k(k[rows])

    def _curves(self, network: Network) -> np.ndarray:
        problem = self.question.problem
        starts = problem.initial_state(problem.parameters.guess)
        return np.concatenate([curves(network, x0, times) for x0, (times, _) in zip(starts, problem.traces)])

    @cached_property
    def _true_curves(self) -> np.ndarray:
        return self._curves(Network(self.library.species, self.truth.reactions))

    def estimate(self, k: np.ndarray) -> dict[str, float]:
        """What does not depend on a cutoff."""
        true = self.true_k > 0
        errors = np.abs(k[true] / self.true_k[true] - 1)
        return {
            "largest_relative_error": errors.max(initial=0.0),
            "trajectory_error": np.abs(self._curves(self.network(k)) - self._true_curves).sum(axis=1).max(),
            "share_negligible": np.mean(k < 2 * SMALLEST),
        }

    def structure(self, k: np.ndarray, kept: np.ndarray) -> dict[str, float]:
        found = np.sum(kept & (self.true_k > 0))
        return {
            "kept": kept.sum(),
            "precision": found / max(kept.sum(), 1),
            "recall": found / len(set(map(direction, self.truth.reactions))),
            "exact": signed_terms(self.network(np.where(kept, k, 0.0)).reactions) == self._true_terms,
        }

    def separable(self, scaled: np.ndarray) -> bool:
        """Whether some cutoff would keep the true reactions and no other."""
        true = self.true_k > 0
        return bool(scaled[true].min(initial=np.inf) > scaled[~true].max(initial=0.0))

    def _at(self, residual: Residual, k: np.ndarray) -> Fit:
        problem = residual.problem
        return residual.measure(Fit.of(np.where(problem.fixed, 0.0, k), problem.parameters.guess))

    def optimisation(self, objective: Objective, losses: np.ndarray) -> dict[str, float]:
        """`losses` has one for each start, NaN where it failed."""
        best = np.nanmin(losses)
        return {
            "loss": best,
            "loss_offset": best - objective.value(self._at(objective.residual, self.true_k)),
            "share_at_best": np.mean(losses < best + SAME_OPTIMUM),
        }

    def _half_bic(self, residual: Residual, k: np.ndarray) -> float:
        """The extended BIC of Chen and Chen (2008), as a yardstick that no prior of the search can move."""
        size = int(np.count_nonzero(k))
        ways = math.log(math.comb(len(k), size))
        return (self._at(residual, k).deviance + size * math.log(residual.n_values)) / 2 + ways

    def search(
        self, residual: Residual, k: np.ndarray, networks: Sequence[tuple[float, list[str]]]
    ) -> dict[str, float]:
        loss, at_truth = self._half_bic(residual, k), self._half_bic(residual, self.true_k)
        chances = np.array([chance for chance, _ in networks])
        terms = [signed_terms(read_network(lines).reactions if lines else ()) for _, lines in networks]
        return {
            "loss": loss,
            "loss_offset": loss - at_truth,
            "missed": not loss <= at_truth + 1,
            "claimed": chances[[other == terms[0] for other in terms]].sum(),
            "covered": self._true_terms in terms[: np.searchsorted(chances.cumsum(), 0.95) + 1],
        }
