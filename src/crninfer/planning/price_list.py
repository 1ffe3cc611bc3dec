"""A price list in: a mapping, or a table of `item,price`."""

from collections.abc import Mapping

import pandas as pd

from crninfer.data.tables import TableLike
from crninfer.planning.cells import NamedTable, spelling

type PricesLike = Mapping | pd.Series | TableLike | None


def read_prices(source: PricesLike) -> dict[str, float]:
    if source is None:
        return {}
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["item", "price"], dtype=object)
    sheet = NamedTable.read(source, "prices")
    items, amounts = _columns(sheet)
    prices: dict[str, float] = {}
    for row, (item, price) in enumerate(zip(map(spelling, sheet.column(items)), sheet.amounts(amounts))):
        if not item:
            raise sheet.error("this price has no item.", items, row)
        if prices.setdefault(item, float(price)) != price:
            raise sheet.error(f"{item!r} is priced twice, at {prices[item]:g} and {price:g}.", row=row)
    return prices


def _columns(sheet: NamedTable) -> tuple[str, str]:
    """The item and price columns, which may be headed 'Price (EUR)' or the like."""
    names = list(sheet.frame.columns)
    prices = [name for name in names if str(name).strip().casefold().startswith(("price", "cost"))]
    others = [name for name in names if name not in prices]
    items = [name for name in others if str(name).strip().casefold() == "item"] or others
    if len(prices) != 1 or len(items) != 1:
        raise sheet.error(f"a price list needs the header 'item,price', not {','.join(map(str, names))!r}.")
    return items[0], prices[0]
