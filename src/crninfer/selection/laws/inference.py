"""From the mass-action search to the search over laws, and whether a law beats mass action."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from crninfer.fitting.assessment.adequacy import lack_of_fit
from crninfer.fitting.flaw_sizes import FlawModel, are_unusual
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.expressions import NO_AMOUNTS
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction
from crninfer.problem.conditions import level
from crninfer.problem.problem import Problem
from crninfer.selection.inexact import ordinary
from crninfer.selection.laws.mechanism import FITTED, Mechanism, Step, mechanism_of, network_of
from crninfer.selection.laws.search import LawSearch, Tried
from crninfer.selection.laws.space import MOST_STEPS, Move, Space
from crninfer.selection.laws.stoichiometry import (
    Direction,
    net_step,
    overall_steps,
    pairs_of_steps,
    parallel_steps,
)
from crninfer.selection.search.pool import Search

_VARIED = 1.1  # the least ratio between runs' loadings from which an order can be learnt
_MOST_EXTRA = 8
_MARGIN = (
    8.0  # by which a law must beat a plain network that fits: the plain ones' rivals are not counted here
)
_DEPARTURE = 12.0  # the gain in deviance, from freeing the orders, that is worth a search


@dataclass(frozen=True)
class Scope:
    """What the search may find beyond its library."""

    laws: bool = True  # anything but mass action
    overall: Sequence[Reaction] = ()  # if given, these are the reactions, and only their laws are sought
    allowed: Callable[[Reaction], bool] = lambda _: True


def varied_inputs(problem: Problem) -> list[str]:
    """The conditions, other than temperature, that differ between runs or within one."""
    data, found = problem.data, []
    for name in data.conditions:
        values = np.concatenate([run.conditions[name] for run in data.runs])
        if name not in NO_AMOUNTS and values.min() >= 0 and values.max() > _VARIED * values.min():
            found.append(name)
    return found


def _space(problem: Problem, direction: Direction, extra: Sequence[Step], scope: Scope) -> Space:
    species, inputs = problem.network.species, varied_inputs(problem)
    overall = [*overall_steps(direction, species)]
    idle = [name for name, still in zip(species, direction.idle) if still]
    losses = [Step(((name, 1.0),), ()) for name in species] * direction.single
    scale = dict(zip(species, problem.scale.tolist())) | {
        name: float(level(problem.data, name).max()) for name in inputs
    }
    hidden = next(
        name for i in range(1, len(scale) + 2) if (name := f"X{i}") not in (*scale, *problem.data.conditions)
    )
    scale[hidden] = float(problem.with_species(hidden).scale[-1])
    extra = [step for step in extra if dict(step.products).keys().isdisjoint(idle)]
    steps = [*dict.fromkeys([*overall, *extra[:_MOST_EXTRA], *losses])]
    return Space(
        species,
        (*inputs, *idle),
        hidden,
        scale,
        problem.span,
        steps,
        scope.allowed,
        scope.laws,
        bool(scope.overall),
    )


def _as_steps(network: Network, fit: Fit, net: bool) -> list[Step]:
    reactions = [network.reactions[row] for row in fit.rows]
    return [net_step(r, network.species) if net else Step(r.reactants, r.products) for r in reactions]


def _move(search: Search, space: Space, steps: Sequence[Step], fit: Fit | None) -> Move:
    paces = fit.k / search.residual.problem.natural_k[fit.rows] if fit else []
    guesses = {(step.sides, "pace"): float(pace) for step, pace in zip(steps, paces)}
    return mechanism_of(steps, space.species), guesses


def _seeds(search: Search, space: Space, direction: Direction, scope: Scope, thorough: bool) -> list[Move]:
    """The overall reaction; the best networks as they are; and the best of each size, as their net changes alone."""
    network, seeds = search.residual.problem.network, list[Move]()

    def add(steps: Sequence[Step], fit: Fit | None = None) -> None:
        if steps and all(scope.allowed(step.reaction) for step in steps):
            seeds.append(_move(search, space, [*map(space.with_catalysts, steps)], fit))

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
        add(_as_steps(network, fit, False), fit)
    for fit in {len(fit.rows): fit for fit in reversed(ranked) if len(fit.rows) <= MOST_STEPS}.values():
        add(_as_steps(network, fit, True), fit)
    return seeds


def misses(shooting: Shooting, fit: Fit) -> bool:
    """Whether the best mass-action network leaves something over that another law might explain."""
    noise = shooting.noise
    if not len(fit.rows) or noise.correlated_share or are_unusual(shooting.problem.flaws):
        return True
    missed = lack_of_fit(noise, shooting.predicted(fit), len(fit.point)) is not None
    return missed or (len(fit.rows) <= MOST_STEPS and _gain_from_orders(shooting, fit) > _DEPARTURE)


def may_imitate(search: Search) -> bool:
    """Whether the best network fits by what typically stands in for a law: odd reactions, twins, or flaws."""
    problem, fit = search.residual.problem, search.best[1]
    if (
        search.is_dear and len(fit.rows) > MOST_STEPS
    ):  # hundreds of slow fits, of mechanisms that are too small
        return False
    steps = _as_steps(problem.network, fit, True)
    odd = problem.network.catalysed[fit.rows].any() or search.proposer.prior.is_unbalanced(fit.rows)
    return bool(odd or len(set(steps)) < len(steps) or (any(problem.flaws) and len(steps) <= 2))


def _gain_from_orders(shooting: Shooting, fit: Fit) -> float:
    """What the deviance would gain, to first order, if every order were free; less what chance would give."""
    problem, steps = shooting.problem, _as_steps(shooting.problem.network, fit, False)
    free = tuple(replace(step, orders=tuple((name, FITTED) for name, _ in step.reactants)) for step in steps)
    other = replace(
        shooting, problem=problem.with_network(network_of(free, problem.network, {}, ())[0], problem.flaws)
    )
    start = Fit(np.arange(len(free)), fit.k, other.problem.parameters.carried(fit.theta, problem.parameters))
    gain = fit.deviance - other.refine(start, Options(True, iterations=2, tolerance=0.5)).deviance
    return gain - sum(len(step.reactants) for step in steps)


def _is_round(allowed: Callable[[Reaction], bool], reaction: Reaction) -> bool:
    """Where whole reactions fit, coefficients as they were measured would only merge two of them."""
    return all((2 * count).is_integer() for count in reaction.change.values()) and allowed(reaction)


def search_laws(
    search: Search, shooting: Shooting, direction: Direction, scope: Scope, thorough: bool
) -> LawSearch:
    problem, network = shooting.problem, shooting.problem.network
    if not thorough:  # a species that a fitting network makes and uses is level as an intermediate is
        made = {name for row in search.best[1].rows for name in network.reactions[row].change}
        direction = direction._replace(idle=direction.idle & [name not in made for name in network.species])
        scope = replace(scope, allowed=partial(_is_round, scope.allowed))
    seen = (
        step
        for _, fit in (search.ranked() if search.pool else [])[:40]
        for step in _as_steps(network, fit, True)
    )
    space = _space(problem, direction, [*dict.fromkeys(seen)], scope)
    noise = replace(shooting.noise, may_correlate=False, correlated_share=0.0, correlation_time=0.0)
    laws = LawSearch(problem, space, noise, ordinary(problem.flaws), search.workers, search.deadline)
    laws.run(_seeds(search, space, direction, scope, thorough), thorough)
    return laws


def beats_mass_action(laws: LawSearch, search: Search) -> bool:
    """Whether a law is better than every plain network, when each may have the flaws that suit it."""

    def is_plain(mechanism: Mechanism) -> bool:
        return not laws.space.has_intermediate(mechanism) and all(
            s.is_power_law and not s.orders for s in mechanism
        )

    def score(tried: Tried) -> float:
        own = FlawModel(tried.shooting).sizes(tried.fit).score if laws.noise.flaws else tried.fit.deviance
        return tried.score - tried.fit.deviance + own

    if not laws.pool:
        return False
    best, plain = laws.best, [tried for tried in laws.ranked() if is_plain(tried.mechanism)][:3]
    if not plain and len(search.best[1].rows):  # the seeds all had orders in a catalyst
        steps = _as_steps(search.residual.problem.network, search.best[1], False)
        plain = [*filter(None, [laws.fitted(*_move(search, laws.space, steps, search.best[1]), best)])]
    halves = any(
        count != round(count) for step in best.mechanism for _, count in step.reactants + step.products
    )
    large = any(sum(count for _, count in side) > 2 for step in best.mechanism for side in step.sides)
    if is_plain(best.mechanism):
        return halves or large  # no library holds it
    return all(score(best) + _MARGIN < score(tried) for tried in plain)
