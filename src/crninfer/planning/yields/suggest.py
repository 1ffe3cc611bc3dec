"""The next batch of experiments: the best yield for the money."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crninfer.data.tables import TableLike
from crninfer.errors import InputError
from crninfer.parallel import team
from crninfer.planning.cells import NamedTable, number, spelling
from crninfer.planning.price_list import PricesLike, read_prices
from crninfer.planning.prices import Basket, Floats
from crninfer.planning.yields.planner import Planner
from crninfer.planning.yields.pricing import price_table
from crninfer.planning.yields.table import open_rows, read_experiments
from crninfer.planning.yields.validation import held_out

Names = str | Sequence[str]


def suggest(
    table: TableLike,
    target: str = "Yield",
    prices: PricesLike = None,
    batch: int = 5,
    seed: int = 0,
    *,
    budget: float | None = None,
    policy: str = "value",
    surrogate: str = "gp",
    kernel: str = "product",
    acquisition: str | None = None,
    minimise: bool = False,
    span: tuple[float, float] | None = None,
    row_cost: float | str = 0.0,
    made: Names = (),
    owned: Names = (),
    ignore: Names = (),
    categories: Names = (),
    validate: bool = False,
) -> pd.DataFrame:
    """Choose up to `batch` rows of `table` whose `target` is empty, for at most `budget` in all.

    They keep their index and gain `predicted`, `uncertainty` (one standard deviation), `to_buy` and
    `spend`. `attrs` holds the `target`, `total`, `purchases` by item and, with `validate`, `held_out` predictions.

    An item in `prices` is a cell value, paid once; it is in hand if a row that was run uses it or `owned`
    names it. `row_cost`, a number or a column, is paid for every row. Compounds in the columns `made`
    cost less the more they resemble one in hand. `span` is the range that the target can take.
    A word such as `nd` in the target marks a row as run. Such rows and skipped columns are named in warnings.
    """
    planner = Planner(policy, surrogate, kernel, acquisition)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number of zero or more, not {seed!r}.")
    sheet = NamedTable.read(table, "table")
    if target == "Yield" and target not in sheet.frame.columns:  # the default, in whatever case
        target = next((name for name in sheet.frame.columns if str(name).casefold() == "yield"), target)
    fixed, cost_column = _row_costs(sheet, row_cost)
    listed = read_prices(prices)
    experiments = read_experiments(
        sheet, target, [*_names(ignore), *cost_column], _names(categories), span, minimise, listed
    )
    costs = price_table(
        experiments.factors,
        listed,
        fixed,
        _names(made),
        [spelling(item) for item in _names(owned)],
        str(prices) if isinstance(prices, str | os.PathLike) else "prices",
    )
    empty = Basket(costs.after(np.flatnonzero(experiments.run)), batch, budget)
    candidates = open_rows(experiments)
    if not len(candidates):
        raise sheet.error(
            "every experiment has been measured or tried; leave this cell empty in those still to run.",
            target,
        )
    if not empty.allowed[candidates].any():
        cheapest = empty.costs.marginal[candidates].min()
        raise sheet.error(f"a budget of {budget:g} buys no experiment; the cheapest costs {cheapest:g}.")

    with team(1):
        plan = planner.choose(experiments, candidates, empty, np.random.default_rng(seed))
        mean, sd = experiments.forecast(plan.choice.belief)
        checks = {"held_out": held_out(experiments, planner, seed).to_dict("list")} if validate else {}
    chosen = list(plan.batch.rows)
    rows = sheet.frame.iloc[plan.rows].assign(
        predicted=mean[chosen],
        uncertainty=sd[chosen],
        to_buy=["; ".join(items) for items in plan.batch.purchases],
        spend=plan.batch.charges,
    )
    purchases = {item: price for items in plan.batch.purchases for item, price in items.items()}
    rows.attrs = {"target": target, "total": plan.batch.total, "purchases": purchases, **checks}
    return rows


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _row_costs(sheet: NamedTable, row_cost: float | str) -> tuple[Floats | float, list[str]]:
    """The costs, and the column that they come from, if any."""
    amount = number(spelling(row_cost))
    if isinstance(row_cost, str) and np.isnan(amount):
        return sheet.amounts(row_cost), [row_cost]
    if not amount >= 0:
        raise InputError(f"row cost must be a column or a finite number of zero or more, not {row_cost!r}.")
    return amount, []
