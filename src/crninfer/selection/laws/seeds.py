"""Where the search of laws begins: the overall reactions, and what the mass-action search found."""

from collections.abc import Sequence

from crninfer.fitting.residuals.residual import Fit
from crninfer.network.model import Network
from crninfer.selection.laws.mechanism import FITTED, Step, mechanism_of
from crninfer.selection.laws.scope import Scope
from crninfer.selection.laws.space import MOST_STEPS, Move, Space
from crninfer.selection.laws.stoichiometry import (
    Direction,
    net_step,
    overall_steps,
    pairs_of_steps,
    parallel_steps,
)
from crninfer.selection.search.pool import Search


def as_steps(network: Network, fit: Fit, net: bool) -> list[Step]:
    reactions = [network.reactions[row] for row in fit.rows]
    return [net_step(r, network.species) if net else Step(r.reactants, r.products) for r in reactions]


def move_to(search: Search, space: Space, steps: Sequence[Step], fit: Fit | None) -> Move:
    paces = fit.k / search.residual.problem.natural_k[fit.rows] if fit else []
    guesses = {(step.sides, "pace"): float(pace) for step, pace in zip(steps, paces)}
    return mechanism_of(steps, space.species), guesses


def seeds_of(search: Search, space: Space, direction: Direction, scope: Scope, thorough: bool) -> list[Move]:
    """The overall reaction; the best networks as they are; and the best of each size, as their net changes alone."""
    network, seeds = search.residual.problem.network, list[Move]()

    def add(steps: Sequence[Step], fit: Fit | None = None) -> None:
        if steps and all(scope.allowed(step.reaction) for step in steps):
            seeds.append(move_to(search, space, [*map(space.with_catalysts, steps)], fit))

    if scope.overall:
        add([Step(r.reactants, r.products) for r in scope.overall])
        return seeds
    for step in overall_steps(direction, space.species):
        add([step])
        for name, _ in step.reactants if scope.laws else ():
            step = step.with_order(name, FITTED)
        add([step])
    if direction.single:
        add(parallel_steps(direction, space.species))
    for pair in pairs_of_steps(search.residual.problem) if thorough and not direction.single else ():
        add(pair)
    ranked = [fit for _, fit in search.ranked()] if search.pool else []
    for fit in ranked[:3]:
        add(as_steps(network, fit, False), fit)
    for fit in {len(fit.rows): fit for fit in reversed(ranked) if len(fit.rows) <= MOST_STEPS}.values():
        add(as_steps(network, fit, True), fit)
    return seeds
