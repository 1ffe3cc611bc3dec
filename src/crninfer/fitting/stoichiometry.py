"""Learn whole stoichiometric coefficients on a known graph.

Only the products S·k can be known. The weak form gives them, and each reaction's scale is then fixed by
its substrates, which are consumed in the amounts that its equation gives.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from crninfer.errors import InputError
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.fitting.noise import Noise
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.problem import Problem
from crninfer.fitting.starts import weak_start
from crninfer.fitting.weak import WeakForm
from crninfer.network.model import Network, Reaction, side
from crninfer.parallel import Workers


def _rewritten(reaction: Reaction, change: dict[str, float]) -> Reaction:
    """The same rate law with another net change."""
    given = dict(reaction.reactants)
    left = {name: max(given.get(name, 0.0), -change[name]) for name in reaction.species}
    right = {name: left[name] + change[name] for name in (*dict(reaction.products), *reaction.species)}
    orders = tuple(
        (name, reaction.orders.get(name, 0.0)) for name in left if left[name] != reaction.orders.get(name, 0)
    )
    return replace(reaction, reactants=side(left), products=side(right), custom_orders=orders)


def _learn(problem: Problem) -> tuple[Network, list[dict[str, Any]], list[str]]:
    """The network with its coefficients learnt, each one's value before rounding, and notes."""
    reactions = problem.network.reactions
    edges = Counter((reaction.term, name) for reaction in reactions for name in reaction.species)
    # An edge is a reaction of its own, which makes one molecule and whose constant may be negative.
    units = [
        Reaction((), side([name]), custom_orders=orders, kinetics=kinetics, km=km or 1.0)  # type: ignore[arg-type]
        for (kinetics, km, orders), name in edges
    ]
    weak = WeakForm.of(replace(problem, network=Network(problem.network.species, tuple(units))))
    if weak is None:
        raise InputError(
            f"{problem.data.source}: learning the stoichiometry needs every species measured in some run."
        )
    flux = dict(zip(edges, weak_start(replace(weak, signed=True), np.arange(len(units)))[1].k))
    learnt, table, unlearnt = [], [], 0
    for reaction in reactions:
        found = {name: flux[reaction.term, name] for name in reaction.species}
        used = {name: count for name, count in reaction.reactants if name not in dict(reaction.products)}
        k = -sum(found[name] * count for name, count in used.items()) / (
            sum(c * c for c in used.values()) or 1
        )
        change = {name: float(round(value / k)) for name, value in found.items()} if k > 0 else {}
        if (
            len(found) == 1
            or any(edges[reaction.term, name] > 1 for name in found)
            or not any(change.values())
        ):
            learnt.append(reaction)
            unlearnt += len(found) > 1
            continue
        learnt.append(_rewritten(reaction, change))
        table += [
            {"reaction": len(learnt) - 1, "species": name, "coefficient": value / k, "rounded": change[name]}
            for name, value in found.items()
        ]
    unsure = sum(abs(row["coefficient"] - row["rounded"]) > 0.25 for row in table)
    notes = [
        f"{len(table):,} coefficients were learnt and rounded; {unsure:,} of them were over 0.25 from a whole number."
    ]
    if unlearnt:
        notes.append(
            f"{unlearnt:,} reactions keep their given coefficients: they share a rate law, or consume nothing."
        )
    return Network(problem.network.species, tuple(learnt)), table, notes


def fit_stoichiometry(noise: Noise, n_starts: int | None, seed: int, workers: Workers) -> Outcome:
    """Learn the coefficients, and then fit the constants of the network that they make."""
    network, table, notes = _learn(noise.problem)
    outcome = fit_mechanism(
        replace(noise, problem=replace(noise.problem, network=network)), n_starts, seed, workers
    )
    return replace(outcome, notes=(*notes, *outcome.notes), extras={"stoichiometry": table})
