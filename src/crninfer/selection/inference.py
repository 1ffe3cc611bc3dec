"""Which way of selecting a network the options ask for."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

import numpy as np

from crninfer.errors import InputError, require_choice
from crninfer.fitting.flaw_sizes import are_unusual
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Residual
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.libraries.candidates import Candidates
from crninfer.parallel import Workers
from crninfer.selection.laws.conclusion import conclude_laws
from crninfer.selection.laws.inference import beats_mass_action, may_imitate, misses, search_laws
from crninfer.selection.laws.scope import Scope, varied_inputs
from crninfer.selection.laws.stoichiometry import main_direction
from crninfer.selection.penalised.cutoffs import ratio_cutoff
from crninfer.selection.penalised.recipe import Recipe, infer_by_cutoff
from crninfer.selection.search.pool import Search
from crninfer.selection.search.prior import Prior
from crninfer.selection.search.proposals import Proposer
from crninfer.selection.search.structure import conclude_networks, look_briefly, search_networks

_FEW_SPECIES = 4


@dataclass(frozen=True)
class Selection:
    select: str
    recipe: Recipe | None  # for the search, it only adds seeds
    threshold: float | None
    time_limit: float | None

    @classmethod
    def of(
        cls, select: str | None, threshold: float | None, time_limit: float | None, **recipe: Any
    ) -> Selection:
        """The search, unless a threshold or some part of the recipe is given."""
        given = {name: value for name, value in recipe.items() if value is not None and value is not False}
        select = select or (
            "threshold" if threshold is not None else "ratio" if given.keys() - {"starts"} else "search"
        )
        require_choice("select", select, ("search", "ratio", "threshold"))
        if threshold is not None and not threshold >= 0:
            raise InputError(f"threshold must be zero or more, not {threshold}.")
        if time_limit is not None and not time_limit > 0:
            raise InputError(f"The time limit must be a positive number of seconds, not {time_limit}.")
        return cls(select, Recipe(**given) if given or select != "search" else None, threshold, time_limit)

    @property
    def settings(self) -> dict[str, Any]:
        return {"select": self.select} | (asdict(self.recipe) if self.recipe else {})

    def run(
        self,
        residual: Residual,
        noise: Noise,
        candidates: Candidates,
        scope: Scope | None,
        seed: int,
        workers: Workers,
    ) -> Outcome:
        if self.select == "search" or self.recipe is None:
            outcome = infer_by_search(
                residual, noise, candidates, self.time_limit, seed, workers, self.recipe, scope
            )
            unused = "The threshold was not used, since the search needs none." * (self.threshold is not None)
        else:
            outcome = infer_by_cutoff(
                residual, noise, candidates, self.recipe, self.select, self.threshold, seed, workers
            )
            unused = "The time limit was not used, since it applies to the search." * (
                self.time_limit is not None
            )
        return replace(outcome, notes=(*outcome.notes, unused)) if unused else outcome


def _by_laws(search: Search, scope: Scope) -> Outcome | None:
    """Mass action first, whose networks then seed the laws. None if one of those networks is the answer."""
    problem = search.residual.problem
    direction = main_direction(problem)
    steered = bool(scope.overall or varied_inputs(problem) or problem.network.reference)
    # Where one reaction moves everything, mass action can add little, at a cost that grows fast with the species.
    simple = direction.single and (steered or (scope.laws and bool((problem.samples.evidence < 1).any())))
    if not scope.overall and not (simple and len(problem.scale) > _FEW_SPECIES):
        look_briefly(search)
        if not simple:
            search_networks(search)
    shooting = cast(Shooting, search.residual)
    size = len(search.best[1].rows) if search.pool else 0
    # Columns that move as one reaction would move them need no more reactions than there are columns.
    contrived = scope.laws and direction.single and size > len(problem.scale)
    thorough = steered or simple or contrived or (scope.laws and misses(shooting, search.best[1]))
    if thorough or (scope.laws and may_imitate(search)):
        laws = search_laws(search, shooting, direction, scope, thorough)
        suspect = contrived or are_unusual(shooting.problem.flaws)
        strained = suspect and laws.pool and len(laws.best.mechanism) < size
        if laws.pool and (steered or not search.pool or strained or beats_mass_action(laws, search)):
            return conclude_laws(laws)
    if simple or not search.pool:
        look_briefly(search)
        search_networks(search)
    return None


def _search_all(search: Search, noise: Noise, candidates: Candidates, scope: Scope | None) -> Outcome:
    if isinstance(search.residual, Shooting) and scope:
        return _by_laws(search, scope) or conclude_networks(search, noise, candidates)
    if isinstance(search.residual, Shooting):
        look_briefly(search)
        search_networks(search)
    return conclude_networks(search, noise, candidates)


def infer_by_search(
    residual: Residual,
    noise: Noise,
    candidates: Candidates,
    time_limit: float | None,
    seed: int,
    workers: Workers,
    recipe: Recipe | None = None,
    scope: Scope | None = None,
) -> Outcome:
    """The penalised fits of a `recipe` join the search's own seeds. Without a `scope` it keeps to the library."""
    problem = residual.problem
    proposer = Proposer(problem, Prior.of(problem, candidates, residual.n_values))
    search = Search(residual, proposer, workers, seed, time.monotonic() + (time_limit or np.inf))
    fits, starts = (
        recipe.run(recipe.objective(residual, candidates.n_kept), seed, workers) if recipe else ([], ())
    )
    for fit in fits:
        k = fit.dense(len(candidates.network))
        search.refit([(-np.inf, proposer.start(k * ratio_cutoff(k / problem.natural_k), fit.theta))])
    outcome = replace(_search_all(search, noise, candidates, scope), starts=starts)
    if not (outcome.timed_out or search.timed_out):
        return outcome
    note = (
        f"The time limit of {time_limit:g} s stopped the search; this is the best so far, "
        "and its probability weighs only the rivals seen."
    )
    return replace(outcome, notes=(note, *outcome.notes), timed_out=True)
