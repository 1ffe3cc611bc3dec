"""Whether mass action leaves a law to be sought, and whether the law that was found beats it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from crninfer.fitting.assessment.adequacy import lack_of_fit
from crninfer.fitting.flaw_sizes import FlawModel, are_unusual
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.reaction import Reaction
from crninfer.selection.inexact import ordinary
from crninfer.selection.laws.mechanism import Mechanism, network_of
from crninfer.selection.laws.scope import Scope, space_of
from crninfer.selection.laws.search import LawSearch, Tried
from crninfer.selection.laws.seeds import as_steps, move_to, seeds_of
from crninfer.selection.laws.space import MOST_STEPS
from crninfer.selection.laws.stoichiometry import Direction
from crninfer.selection.search.pool import Search

# By which a law must beat a plain network that fits: the plain ones' rivals are not counted here.
_MARGIN = 8.0
_DEPARTURE = 12.0  # the gain in deviance, from freeing the orders, that is worth a search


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
    steps = as_steps(problem.network, fit, True)
    odd = problem.network.catalysed[fit.rows].any() or search.proposer.prior.is_unbalanced(fit.rows)
    return bool(odd or len(set(steps)) < len(steps) or (any(problem.flaws) and len(steps) <= 2))


def _gain_from_orders(shooting: Shooting, fit: Fit) -> float:
    """What the deviance would gain, to first order, if every order were free; less what chance would give."""
    problem, steps = shooting.problem, as_steps(shooting.problem.network, fit, False)
    free = tuple(step.with_free_orders() for step in steps)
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
        for step in as_steps(network, fit, True)
    )
    space = space_of(problem, direction, [*dict.fromkeys(seen)], scope)
    noise = replace(shooting.noise, may_correlate=False, correlated_share=0.0, correlation_time=0.0)
    laws = LawSearch(problem, space, noise, ordinary(problem.flaws), search.workers, search.deadline)
    laws.run(seeds_of(search, space, direction, scope, thorough), thorough)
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
        steps = as_steps(search.residual.problem.network, search.best[1], False)
        plain = [*filter(None, [laws.fitted(*move_to(search, laws.space, steps, search.best[1]), best)])]
    halves = any(
        count != round(count) for step in best.mechanism for _, count in step.reactants + step.products
    )
    large = any(sum(count for _, count in side) > 2 for step in best.mechanism for side in step.sides)
    if is_plain(best.mechanism):
        return halves or large  # no library holds it
    return all(score(best) + _MARGIN < score(tried) for tried in plain)
