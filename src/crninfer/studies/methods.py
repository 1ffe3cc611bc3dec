"""Fit a batch of cells with one method. Nothing here reads the truth."""

import json
import time
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError, InputError
from crninfer.files import PathLike
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.network.text import format_reaction
from crninfer.parallel import Workers, team
from crninfer.results.record import Start
from crninfer.selection.inference import infer_by_search
from crninfer.selection.penalised.objective import Objective
from crninfer.selection.penalised.recipe import Recipe
from crninfer.selection.penalised.sindy import DEFAULT_STRENGTH, reactive_sindy
from crninfer.selection.residuals import choose_residual
from crninfer.studies.cells import Question, cells_in
from crninfer.studies.grids import Method

START_COLUMNS = ["cell", "method", "start", "status", "loss", "iterations", "k"]


@dataclass(frozen=True, eq=False)
class Answer:
    """Arrays run over the candidates. NaN stands for what a method does not give, or failed to."""

    k: np.ndarray | float = np.nan
    scaled: np.ndarray | float = np.nan  # what a cutoff sees; NaN where the method chose its own network
    probability: np.ndarray | float = np.nan
    starts: tuple[Start, ...] = ()
    networks: tuple[tuple[float | None, list[str]], ...] = ()  # probability and reaction text, best first
    failure: str = ""


def objective_of(method: Method, question: Question) -> tuple[Recipe, Objective]:
    given = {key: getattr(method, key) for key in ("penalty", "optimiser", "scale", "starts")}
    recipe = Recipe(raw_units=method.units == "raw", **{key: value for key, value in given.items() if value})
    objective = recipe.objective(
        choose_residual(question.problem, question.noise), question.candidates.n_kept
    )
    penalty = objective.penalty._replace(strength=objective.penalty.strength * (method.strength or 1.0))
    return recipe, replace(objective, penalty=penalty)


def _penalised(method: Method, question: Question, workers: Workers) -> Answer:
    recipe, objective = objective_of(method, question)
    _, starts = recipe.run(objective, question.seed, workers)
    finished = [(start.objective, start.k) for start in starts if start.objective is not None]
    if not finished:
        return Answer(starts=starts, failure=f"None of the {len(starts)} starts could be integrated.")
    k = np.array(min(finished)[1])
    return Answer(k, k / objective.unit, starts=starts)


def _sindy(method: Method, question: Question, workers: Workers) -> Answer:
    weak, n_kept = WeakForm.of(question.problem), question.candidates.n_kept
    if weak is None:
        return Answer(failure="Reactive SINDy needs every species measured.")
    unit = Recipe(raw_units=method.units == "raw").objective(weak).unit
    k = reactive_sindy(weak, unit, DEFAULT_STRENGTH * (method.strength or 1.0), n_kept)
    return Answer(k, k / unit)


def _search(method: Method, question: Question, workers: Workers) -> Answer:
    noise, candidates = question.noise, question.candidates
    outcome = infer_by_search(
        choose_residual(question.problem, noise), noise, candidates, None, question.seed, workers
    )
    best = {estimate.reaction.identity: estimate.reaction.k for estimate in outcome.networks[0].estimates}
    chance = {inclusion.equation: inclusion.probability for inclusion in outcome.reactions or ()}
    return Answer(
        k=np.array([best.get(reaction.identity, 0.0) for reaction in candidates.network.reactions]),
        probability=np.array(
            [chance.get(reaction.equation, 0.0) for reaction in candidates.network.reactions]
        ),
        networks=tuple(
            (model.probability, [format_reaction(estimate.reaction) for estimate in model.estimates])
            for model in outcome.networks
        ),
    )


FAMILIES = {"penalised": _penalised, "sindy": _sindy, "search": _search}


def fit_cells(batch: PathLike, method: Method, workers: int = 1) -> dict[str, pd.DataFrame]:
    """The tables `fits`, `starts` and `estimates`. A fit that fails has its rows too, and says why."""
    fits, starts, estimates = [], [], []
    for cell in cells_in(batch):
        question, key = Question.read(cell), {"cell": cell.name, "method": method.name}
        with team(workers) as threads:
            began = time.process_time()
            try:
                answer = FAMILIES[method.family](method, question, threads)
            except (InputError, ComputationError) as error:
                answer = Answer(failure=str(error))
            seconds = time.process_time() - began
        status = {"status": "failed" if answer.failure else "fitted", "failure": answer.failure}
        rest = {"cpu_seconds": seconds, "seed": question.seed, "networks": json.dumps(answer.networks)}
        fits.append(key | asdict(method) | status | rest)
        starts += [(*key.values(), s.index, s.status, s.objective, s.iterations, s.k) for s in answer.starts]
        reactions = question.candidates.network.reactions
        columns = {
            "candidate": np.arange(len(reactions)),
            "reaction": [reaction.equation for reaction in reactions],
            "required": np.arange(len(reactions)) < question.candidates.n_kept,
            "k": answer.k,
            "scaled": answer.scaled,
            "probability": answer.probability,
        }
        estimates.append(pd.DataFrame(key | columns))
    texts = dict.fromkeys(["penalty", "optimiser", "scale", "units"], "string")
    return {
        "fits": pd.DataFrame(fits).astype(texts | {"strength": float, "starts": "Int64"}),
        "starts": pd.DataFrame(starts, columns=START_COLUMNS).astype(
            {"start": int, "loss": float, "iterations": int}
        ),
        "estimates": pd.concat(estimates, ignore_index=True),
    }
