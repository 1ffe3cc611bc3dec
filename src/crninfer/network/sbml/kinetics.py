"""A kinetic law as reactions: a constant and orders wherever that says it all, and otherwise a rate."""

from collections.abc import Collection, Mapping

from crninfer.network.expressions import (
    TIME,
    Apply,
    Expression,
    as_power,
    factors,
    names,
    negative,
    product,
    substitute,
)
from crninfer.network.folding import gathered
from crninfer.network.rates import vanishes
from crninfer.network.reaction import Reaction, Side


def reactions_of(left: Side, right: Side, law: Expression, species: Collection[str]) -> list[Reaction]:
    """Two, if the law is one power law less another, and each stops by itself as its reactants run out."""
    parts = gathered(factors(law))
    if single := _directed(left, right, parts, species):
        return [single]
    moving = [part for part in parts if _moves(part, species) and as_power(part)[0] not in species]
    if len(moving) == 1 and isinstance(both := moving[0], Apply) and both.op in ("+", "-"):
        shared = [part for part in parts if part is not both]
        terms = both.args[0], negative(both.args[1]) if both.op == "-" else both.args[1]
        pair = [_directed(left, right, gathered([*shared, *factors(term)]), species) for term in terms]
        by_start = {r.reactants: r for r in pair if r and stops(r, {})}
        if len(by_start) == 2:
            return [by_start[left], by_start[right]]
    return [Reaction(left, right, rate=product(parts))]


def _moves(part: Expression, species: Collection[str]) -> bool:
    return any(name == TIME or name in species for name in names(part))


def stops(reaction: Reaction, values: Mapping[str, float]) -> bool:
    """Whether its law, at these values of the parameters, is plainly zero without any one reactant."""
    law = substitute(reaction.formula, values)
    return all(vanishes(law, name) for name, count in reaction.change.items() if count < 0)


def _directed(left: Side, right: Side, parts: list[Expression], species: Collection[str]) -> Reaction | None:
    """None unless the factors make a power law. A negative one runs from right to left."""
    if parts and isinstance(parts[0], float) and parts[0] < 0:
        return _directed(right, left, [-parts[0], *parts[1:]], species)
    orders: dict[str, Expression] = {}
    for base, order in (as_power(part) for part in parts if _moves(part, species)):
        if (
            not isinstance(base, str)
            or base not in species
            or isinstance(order, Apply)
            or _moves(order, species)
        ):
            return None
        earlier = orders.get(base, 0.0)
        if base not in orders:
            orders[base] = order
        elif isinstance(earlier, float) and isinstance(order, float):
            orders[base] = earlier + order
        else:
            return None
    usual = dict(left)
    custom = tuple(
        (name, n) for name, n in (dict.fromkeys(usual, 0.0) | orders).items() if n != usual.get(name, 0)
    )
    constant = product(part for part in parts if not _moves(part, species))
    if isinstance(constant, float):
        return Reaction(left, right, constant, custom_orders=custom)
    return Reaction(left, right, custom_orders=custom, constant=constant)
