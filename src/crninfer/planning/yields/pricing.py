"""Match a price list to the cells of a table."""

import difflib
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from crninfer.errors import InputError, nearest
from crninfer.planning.cells import listing, number, spelling
from crninfer.planning.prices import NOTHING, Costs, Floats, Rows
from crninfer.planning.yields.factors import Factor, blocks
from crninfer.planning.yields.molecules import parse_smiles

_ALIKE = 0.65  # difflib's ratio; one wrong letter in three, as in DBU and DBN, gives 0.67
_COMPARISONS = 1_000_000  # of names, which takes a few seconds


def price_table(
    factors: Sequence[Factor],
    prices: Mapping[str, float],
    fixed: Floats | float = 0.0,
    made: Collection[str] = (),
    owned: Collection[str] = (),
    source: str = "prices",
) -> Costs:
    """A column is priced in full or not at all; an empty cell needs nothing.

    A compound of a column in `made` costs its price (1 if the column has none) times its distance to the
    nearest one in hand, over the column's largest distance.
    """
    for name in set(made) - {factor.name for factor in factors if factor.kind == "molecule"}:
        raise InputError(f"made: {name!r} is not a column of SMILES.")
    listed: dict[str, float] = {}
    columns = {}
    for factor in factors:
        items = _items(factor, prices, source)
        if any(items):
            _require_all(factor, items, prices, source)
        elif factor.name in made:
            items = list(factor.labels)
        listed |= {item: prices.get(item, 1.0) for item in items if item}
        columns[factor] = items
    _check_unused(columns, prices, source)

    place = {item: i for i, item in enumerate(listed)} | {"": NOTHING}
    levels = {factor: np.array([place[item] for item in items]) for factor, items in columns.items()}
    needs = np.sort([items[factor.codes] for factor, items in levels.items()], axis=0).T
    needs[:, 1:][needs[:, 1:] == needs[:, :-1]] = NOTHING  # one compound in two roles is bought once
    amounts = np.array(list(listed.values()), dtype=float)
    costs = Costs(
        tuple(listed),
        amounts,
        amounts,
        needs[:, (needs != NOTHING).any(axis=0)],
        np.zeros(len(needs)) + fixed,
        _remoteness({f: levels[f] for f in factors if f.name in made}, len(listed)) if made else None,
    )
    for item in owned:
        if item not in prices and item not in listed:
            raise InputError(f"owned: {item!r} is not on the price list.{nearest(item, listed)}")
    return costs.owning(owned)


def _identity(factor: Factor, text: str) -> str:
    """What two spellings of one value of this column have in common."""
    if factor.kind == "molecule" and (molecule := parse_smiles(text)):
        return molecule.smiles
    if factor.kind == "number" and not np.isnan(value := number(text)):
        return spelling(value)
    return text


def _items(factor: Factor, prices: Mapping[str, float], source: str) -> list[str]:
    """Each level's name on the price list, or ''."""
    names: dict[str, str] = {}
    for item, price in prices.items():
        first = names.setdefault(_identity(factor, item), item)
        if prices[first] != price:
            raise InputError(f"{source}: {first!r} and {item!r} are one item at two prices.")
    return [names.get(_identity(factor, label), "") for label in factor.labels]


def _require_all(factor: Factor, items: list[str], prices: Mapping[str, float], source: str) -> None:
    if unpriced := [label for label, item in zip(factor.labels, items) if label and not item]:
        more = f" and {len(unpriced) - 1} more" if len(unpriced) > 1 else ""
        raise InputError(
            f"{source}: column {factor.name!r} is partly priced: {next(filter(None, items))!r} has a price, "
            f"but {unpriced[0]!r}{more} has none. Price them all, with 0 for what is free."
            f"{nearest(unpriced[0], prices.keys() - set(items))}"
        )


def _check_unused(columns: Mapping[Factor, list[str]], prices: Mapping[str, float], source: str) -> None:
    """An item that is in no cell may be spare stock, or a misspelling that would leave a cell free."""
    used = {item for items in columns.values() for item in items}
    cells = {
        factor: {_identity(factor, label) for label in factor.labels}
        for factor in columns
        if any(columns[factor])
    }
    unused = [i for i in prices if i not in used and not any(_identity(f, i) in cells[f] for f in cells)]
    named = [factor for factor in columns if factor.kind == "category"]
    free = [factor for factor, items in columns.items() if factor.kind != "number" and not any(items)]
    looks = {_look(label): (factor, label) for factor in named for label in factor.labels if label}
    for item in unused[: _COMPARISONS // len(looks)] if free and looks else ():
        for look in difflib.get_close_matches(_look(item), looks, 1, _ALIKE):
            factor, label = looks[look]
            if factor in free:
                others = listing([repr(other) for other in factor.labels if other and other != label])
                rest = f" and price the column's other values too ({others}), with 0 for what is free"
                raise InputError(
                    f"{source}: {item!r} is in no cell of the table. Did you mean {label!r}, in column "
                    f"{factor.name!r}? If so, spell them alike{rest * bool(others)}. If not, remove its price."
                )
    if prices and used.isdisjoint(prices):
        warnings.warn(f"{source}: no item is a cell of the table, so nothing has a price.", stacklevel=4)
    elif unused and free:
        warnings.warn(
            f"{source}: no cell of the table holds {listing(list(map(repr, unused)))}, "
            f"and everything in {listing([repr(factor.name) for factor in free])} is taken as free.",
            stacklevel=4,
        )


def _look(name: str) -> str:
    """A name without what people type in several ways: case, spacing, subscripts, and 0 or 1 for O or l."""
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())
    return plain.replace("0", "o").replace("1", "l")


def _remoteness(columns: Mapping[Factor, Rows], count: int) -> Callable[[int], Floats]:
    largest = {}
    for factor, items in columns.items():
        real = np.flatnonzero(items != NOTHING)
        largest[factor] = max(factor.level_distances(part, real).max() for part in blocks(real, len(real)))

    def shares(item: int) -> Floats:
        share = np.ones(count)
        for factor, items in columns.items():
            real = np.flatnonzero(items != NOTHING)
            for level in np.flatnonzero(items == item):
                distances = factor.level_distances(real, np.array([level]))[:, 0] / (largest[factor] or 1)
                share[items[real]] = np.minimum(share[items[real]], distances)
        return share

    return shares
