"""Learn whole stoichiometric coefficients on a known graph.

Only the products S·k can be known. The weak form gives them, and each reaction's scale is then fixed by
its substrates, which are consumed in the amounts that its equation gives.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from crninfer.errors import InputError
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.fitting.optimisers.starts import weak_start
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, side
from crninfer.network.table import Term
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem


def _rewritten(reaction: Reaction, change: dict[str, float]) -> Reaction:
    """The same rate law with another net change."""
    given = dict(reaction.reactants)
    left = {name: max(given.get(name, 0.0), -change[name]) for name in reaction.species}
    right = {name: left[name] + change[name] for name in (*dict(reaction.products), *reaction.species)}
    orders = tuple(
        (name, reaction.orders.get(name, 0.0)) for name in left if left[name] != reaction.orders.get(name, 0)
    )
    return replace(reaction, reactants=side(left), products=side(right), custom_orders=orders)


def _consumed(reaction: Reaction) -> dict[str, float]:
    """The substrates that fix a reaction's scale, by being consumed as its equation says."""
    return {name: count for name, count in reaction.reactants if name not in dict(reaction.products)}


def learnable(network: Network) -> set[int]:
    """The reactions that consume something, and that share no edge with another of the same rate law."""
    edges = Counter((r.term, name) for r in network.reactions for name in r.species)
    return {
        j
        for j, r in enumerate(network.reactions)
        if not r.fixed and _consumed(r) and all(edges[r.term, name] == 1 for name in r.species)
    }


def rounded(
    network: Network, fluxes: Mapping[int, Mapping[str, float]]
) -> tuple[Network, list[dict[str, Any]]]:
    """From S·k by reaction and species: the network with whole coefficients, and each before rounding."""
    reactions, table = list(network.reactions), []
    for j, found in sorted(fluxes.items()):
        consumed = _consumed(reactions[j])
        k = -sum(found[name] * count for name, count in consumed.items()) / sum(
            c * c for c in consumed.values()
        )
        change = (
            {name: float(round(found.get(name, 0.0) / k)) for name in reactions[j].species} if k > 0 else {}
        )
        if any(change.values()):
            reactions[j] = _rewritten(reactions[j], change)
            table += [
                {"reaction": j, "species": name, "coefficient": value / k, "rounded": change[name]}
                for name, value in found.items()
            ]
    return Network(network.species, tuple(reactions)), table


@dataclass(frozen=True)
class _Edge(Reaction):
    """It has the term of its `source`."""

    source: Reaction | None = None

    @cached_property
    def term(self) -> Term:
        assert self.source is not None
        return self.source.term


def _fluxes(problem: Problem) -> dict[int, dict[str, float]]:
    """S·k for each learnable reaction that joins two species or more, by the weak form."""
    reactions = problem.network.reactions
    edges = list(dict.fromkeys((reaction.term, name) for reaction in reactions for name in reaction.species))
    # An edge is a reaction of its own, which makes one molecule and whose constant may be negative.
    like = {reaction.term: reaction for reaction in reactions}
    units = [_Edge((), side([name]), source=like[term]) for term, name in edges]
    weak = WeakForm.of(replace(problem, network=Network(problem.network.species, tuple(units))))
    if weak is None:
        raise InputError(
            f"{problem.data.source}: learning the stoichiometry needs every species measured in some run."
        )
    flux = dict(zip(edges, weak_start(replace(weak, signed=True), np.arange(len(units)))[1].k.tolist()))
    chosen = (j for j in learnable(problem.network) if len(reactions[j].species) > 1)
    return {j: {name: flux[reactions[j].term, name] for name in reactions[j].species} for j in chosen}


def fit_stoichiometry(
    problem: Problem, noise: Noise, n_starts: int | None, seed: int, workers: Workers
) -> Outcome:
    """Learn the coefficients, and then fit the constants of the network that they make."""
    network, table = rounded(problem.network, _fluxes(problem))
    unsure = sum(abs(row["coefficient"] - row["rounded"]) > 0.25 for row in table)
    notes = [
        f"{len(table):,} coefficients were learnt and rounded; {unsure:,} were over 0.25 from a whole number."
    ]
    if left := sum(len(r.species) > 1 for r in network.reactions) - len({row["reaction"] for row in table}):
        notes.append(
            f"{left:,} reactions keep their coefficients: they share a rate law, or consume nothing."
        )
    outcome = fit_mechanism(replace(problem, network=network), noise, n_starts, seed, workers)
    return replace(outcome, notes=(*notes, *outcome.notes), extras={"stoichiometry": table})
