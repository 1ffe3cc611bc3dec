"""Which way of selecting a network the options ask for."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from crninfer.errors import InputError, require_choice
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.outcome import Outcome
from crninfer.network.libraries.candidates import Candidates
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem
from crninfer.selection.penalised.recipe import Recipe, infer_by_cutoff
from crninfer.selection.residuals import choose_residual
from crninfer.selection.search.structure import infer_by_search


@dataclass(frozen=True)
class Selection:
    select: str
    recipe: Recipe | None  # for the search, it only adds seeds
    threshold: float | None
    time_limit: float | None

    @classmethod
    def of(
        cls, select: str | None, threshold: float | None, time_limit: float | None, **recipe: Any
    ) -> "Selection":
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
        self, problem: Problem, noise: Noise, candidates: Candidates, kind: str, seed: int, workers: Workers
    ) -> Outcome:
        residual = choose_residual(problem, noise, kind)
        if self.select == "search" or self.recipe is None:
            outcome = infer_by_search(
                residual, noise, candidates, self.time_limit, seed, workers, self.recipe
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
