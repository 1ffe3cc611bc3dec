"""Replay a planner on a table whose every result is known, revealing only the rows that it asks for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from crninfer.errors import require_choice
from crninfer.parallel import team
from crninfer.planning.cells import NamedTable
from crninfer.planning.prices import Basket, Costs, Rows
from crninfer.planning.yields.kernels import KERNELS
from crninfer.planning.yields.planner import Experiments, Planner
from crninfer.planning.yields.policies import POLICIES
from crninfer.planning.yields.pricing import price_table
from crninfer.planning.yields.table import read_experiments
from crninfer.planning.yields.trees import ENSEMBLES
from crninfer.planning.yields.validation import held_out

GOAL = 0.99
"""A campaign succeeds on reaching this share of the table's best yield."""

PLANNERS = {name: Planner(name) for name in POLICIES} | {
    "price-subtracted-ei": Planner("price-subtracted", acquisition="ei")
}


@dataclass(frozen=True, eq=False)
class YieldProblem:
    truth: Experiments
    costs: Costs

    @classmethod
    def of(cls, table: pd.DataFrame, prices: Mapping[str, float]) -> YieldProblem:
        """From a table with a full `Yield` column and one priced column, its ligands."""
        truth = read_experiments(NamedTable(table, "table"), "Yield")
        return cls(truth, price_table(truth.factors, prices))

    @property
    def ligands(self) -> Rows:
        return self.costs.needs[:, 0]


def _worst_ligand(problem: YieldProblem, rng: np.random.Generator) -> Rows:
    worst = pd.Series(problem.truth.values).groupby(problem.ligands).max().idxmin()
    return np.flatnonzero(problem.ligands == worst)


def _other_ligand(problem: YieldProblem, rng: np.random.Generator) -> Rows:
    losers = np.setdiff1d(problem.ligands, problem.ligands[problem.truth.values.argmax()])
    return np.flatnonzero(problem.ligands == rng.choice(losers))


def _low_yield(problem: YieldProblem, rng: np.random.Generator) -> Rows:
    return np.flatnonzero(problem.truth.values <= np.quantile(problem.truth.values, 0.25))


def _far_half(problem: YieldProblem, rng: np.random.Generator) -> Rows:
    rows, best = np.arange(len(problem.ligands)), problem.truth.values.argmax(axis=0, keepdims=True)
    distance = np.sum([factor.compare(rows, best, "distances")[:, 0] for factor in problem.truth.factors], 0)
    return np.argsort(distance, kind="stable")[len(rows) // 2 :]


STARTS: dict[str, tuple[Callable[[YieldProblem, np.random.Generator], Rows], int | None]] = {
    "A": (_worst_ligand, 48),
    "B": (_other_ligand, 10),
    "worst-ligand": (_worst_ligand, None),
    "low-yield": (_low_yield, 5),
    "far": (_far_half, 5),
    "empty": (_far_half, 0),
}
"""The rows that a start draws from, and how many it takes (None for all)."""


def start_rows(problem: YieldProblem, start: str, rng: np.random.Generator) -> Rows:
    require_choice("start", start, STARTS)
    pool, count = STARTS[start]
    return rng.permutation(pool(problem, rng))[:count]


def replay(
    problem: YieldProblem,
    planner: Planner,
    start: str,
    seed: int,
    batches: int = 20,
    size: int = 5,
    budget: float | None = None,
) -> pd.DataFrame:
    """A row for the start, which is free, and for each batch until the goal. Unspent budget carries over."""
    rng, values = np.random.default_rng(seed), problem.truth.values
    known = start_rows(problem, start, rng)
    costs, given, spent, history = problem.costs.after(known), len(known), 0.0, []
    for done in range(batches + 1):
        best = values[known].max(initial=0.0)
        reached = best >= GOAL * values.max()
        history.append((done, len(known) - given, spent, best, reached))
        if reached or done == batches:
            break
        empty = Basket(costs, size, None if budget is None else max(budget * (done + 1) - spent, 0.0))
        plan = planner.choose(
            problem.truth.showing(known), np.delete(np.arange(len(values)), known), empty, rng
        )
        known, costs, spent = np.r_[known, plan.rows], costs.after(plan.rows), spent + plan.batch.total
    return pd.DataFrame(history, columns=["batch", "experiments", "spent", "best", "reached"])


def campaigns(
    problem: YieldProblem,
    policies: Iterable[str],
    starts: Iterable[str],
    seeds: Iterable[int],
    batches: int = 20,
    size: int = 5,
    budget: float | None = None,
) -> pd.DataFrame:
    """Every policy from the same starts. `budget`, a batch, binds scan and greedy, which are made for one."""
    histories = []
    with team(1):
        for policy, start, seed in product(policies, starts, seeds):
            limit = budget if policy in ("scan", "greedy") else None
            history = replay(problem, PLANNERS[policy], start, seed, batches, size, limit)
            histories.append(history.assign(policy=policy, start=start, seed=seed))
    return pd.concat(histories, ignore_index=True)


def summarise(histories: pd.DataFrame) -> pd.DataFrame:
    """Means over campaigns, in which one that missed the goal counts all that it used."""
    ends = histories.groupby(["start", "policy", "seed"], sort=False).last()
    means = ends.groupby(["start", "policy"], sort=False).agg(
        campaigns=("reached", "size"),
        reached=("reached", "sum"),
        spent=("spent", "mean"),
        spent_error=("spent", "sem"),
        median_spent=("spent", "median"),
        experiments=("experiments", "mean"),
        best=("best", "mean"),
    )
    return means.reset_index().sort_values("start", kind="stable", ignore_index=True)


def compare_surrogates(problem: YieldProblem, measured: int, seed: int = 0) -> pd.DataFrame:
    """Held-out predictions of every kernel and ensemble, on one random sample of rows."""
    sample = problem.truth.showing(np.random.default_rng(seed).permutation(len(problem.ligands))[:measured])
    planners = [*(Planner(kernel=name) for name in KERNELS), *(Planner(surrogate=name) for name in ENSEMBLES)]
    with team(1):
        return pd.concat([held_out(sample, planner, seed) for planner in planners], ignore_index=True)
