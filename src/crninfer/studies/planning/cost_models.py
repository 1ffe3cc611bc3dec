"""The same campaigns under other costs than the price list."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crninfer.planning.prices import Costs
from crninfer.planning.yields.pricing import price_table
from crninfer.studies.planning.campaigns import GOAL, YieldProblem, campaigns, summarise


def shuffled(problem: YieldProblem, rng: np.random.Generator) -> Costs:
    """The same prices on other ligands, so that no policy gains from where the winner happens to rank."""
    prices = rng.permutation(problem.costs.listed)
    return replace(problem.costs, listed=prices, prices=prices)


def fixed(problem: YieldProblem, rng: np.random.Generator) -> Costs:
    """As in lcmd-epfl/cibo, a sample costs 0 or 1 at random, and the best are never free."""
    values, free = problem.truth.values, np.zeros(len(problem.costs.items))
    each = np.where(values >= GOAL * values.max(), 1.0, rng.integers(2, size=len(values)))
    return replace(problem.costs, listed=free, prices=free, fixed=each)


def similarity(problem: YieldProblem, rng: np.random.Generator) -> Costs:
    """A ligand costs its distance to the nearest one in hand, over the largest distance."""
    factors = problem.truth.factors
    return price_table(factors, {}, made=[f.name for f in factors if problem.costs.items[0] in f.labels])


COST_MODELS: dict[str, Callable[[YieldProblem, np.random.Generator], Costs]] = {
    model.__name__: model for model in (shuffled, fixed, similarity)
}


def repriced(problem: YieldProblem, model: str, seed: int) -> YieldProblem:
    return replace(problem, costs=COST_MODELS[model](problem, np.random.default_rng([seed, 1])))


def compare_costs(
    problem: YieldProblem,
    models: Sequence[Mapping],
    policies: Sequence[str],
    seeds: Sequence[int],
    batches: int,
    size: int,
) -> pd.DataFrame:
    """A summary for each of `models`, which has `costs`, `starts` and a `budget`. Each seed draws new costs."""
    summaries = []
    for model in models:
        name, starts, budget = model["costs"], model["starts"], model["budget"]
        histories = pd.concat(
            campaigns(repriced(problem, name, seed), policies, starts, [seed], batches, size, budget)
            for seed in seeds
        )
        summaries.append(summarise(histories).assign(costs=name, budget=float(budget)))
    return pd.concat(summaries, ignore_index=True)
