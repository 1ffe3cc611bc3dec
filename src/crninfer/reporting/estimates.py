"""Fitted numbers and rate laws, as a reader sees them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from crninfer.network.expressions import (
    NO_AMOUNTS,
    Apply,
    Expression,
    names,
    nodes,
    product,
    substitute,
    write,
)
from crninfer.network.parameters import Parameter
from crninfer.reporting.wording import digits_for, number, typeset, unquoted
from crninfer.results.record import Estimate, Model, Quantity, Record


class Stated(NamedTuple):
    value: str  # with its unit
    interval: str
    flag: str  # its status, unless that is the usual one


def _open_sides(parameter: Parameter | None) -> tuple[str, str, str]:
    """For an interval that is open below, above, and on both sides. Zero is no bound that anybody chose."""
    low, high = (parameter.low, parameter.high) if parameter else (0.0, math.inf)
    has_low, has_high = low not in (0, -math.inf), high < math.inf
    below = f"down to its bound of {number(low)}" if has_low else "no lower limit"
    above = f"up to its bound of {number(high)}" if has_high else "no upper limit"
    if has_high and low > -math.inf:
        return below, above, f"anywhere in its bounds, {number(low)} to {number(high)}"
    return below, above, above if has_high else below if has_low else "no limits"


def stated(quantity: Quantity, parameter: Parameter | None = None) -> Stated:
    """Where a side is open the fitted value is arbitrary, so the limit takes its place.

    If the quantity is a declared `parameter`, an open side ends at its bound.
    """
    value, low, high, status = quantity.value, quantity.low, quantity.high, quantity.status
    digits, unit = digits_for(value or 0.0, low, high), typeset(f" {quantity.unit}".rstrip())
    flag = "" if status == "estimated" else status
    if status == "fixed" or (status, low, high) == ("estimated", None, None):  # the method gives no interval
        return Stated(number(value, digits) + unit, "–", flag)
    below, above, both = _open_sides(parameter)
    if low is None and high is None:
        return Stated("not determined", both, flag)
    if high is None:
        return Stated(f"> {number(low)}{unit}", above, flag)
    if low is None:
        return Stated(f"< {number(high)}{unit}", below, flag)
    return Stated(number(value, digits) + unit, f"{number(low, digits)} to {number(high, digits)}", flag)


def leading_constant(model: Model, estimate: Estimate) -> Expression:
    """The formula that a reaction's k stands for; a number if it has no name."""
    return 1.0 if estimate.reaction.plain else product(model.network.leading(estimate.reaction))


def varies(model: Model, formula: Expression | None) -> bool:
    """Whether it differs from run to run."""
    return any(p.by for name in names(formula) if (p := model.network.declared.get(name)))


def _orders(model: Model) -> dict[str, Expression]:
    """The parameters that one number can stand for, to two decimals, as orders are quoted."""
    settled = (p for p in model.parameters if p.run is None and p.status in ("estimated", "fixed"))
    return {p.name: round(p.value, 2) or float(f"{p.value:.1g}") for p in settled if p.value is not None}


def exponents(estimate: Estimate) -> list[str]:
    """The names in its law's exponents, once for each power that holds them. That of 10^x is no order."""
    parts = () if estimate.reaction.plain else nodes(estimate.reaction.formula)
    powers = (part.args for part in parts if isinstance(part, Apply) and part.op == "^")
    return [name for base, exponent in powers if names(base) for name in names(exponent)]


def rate_law(model: Model, estimate: Estimate) -> str:
    """With numbers for its fitted orders."""
    return unquoted(_rate_law(model, estimate, _orders(model)))


def _rate_law(model: Model, estimate: Estimate, orders: Mapping[str, Expression]) -> str:
    reaction, network = estimate.reaction, model.network
    if not (known := {name: orders[name] for name in exponents(estimate) if name in orders}):
        return estimate.rate_law
    numeric = replace(
        reaction,
        custom_orders=tuple((name, substitute(order, known)) for name, order in reaction.custom_orders),
        rate=None if reaction.rate is None else substitute(reaction.rate, known),
    )
    return numeric.rate_law({*network.species, *network.conditions} - {*NO_AMOUNTS})


@dataclass(frozen=True)
class Row:
    """One reaction of the best network."""

    number: int  # from 1
    estimate: Estimate
    rate_law: str
    constant: str  # with its name, if it has one
    interval: str
    flag: str
    probability: float | None


def _constant(model: Model, estimate: Estimate, partners: list[int]) -> Stated:
    leading = leading_constant(model, estimate)
    name = write(leading, times="·") if names(leading) else ""
    if varies(model, leading):
        return Stated(f"{name} varies", "see below", "")
    k = Quantity(name, estimate.reaction.k, estimate.low, estimate.high, estimate.unit, estimate.status)
    value, interval, flag = stated(
        k, model.network.declared.get(leading) if isinstance(leading, str) else None
    )
    if partners:
        flag = f"inseparable from {', '.join(map(str, partners[:4]))}{' and others' * (len(partners) > 4)}"
    if name:
        value = f"{name} {value}" if value.startswith(("<", ">", "not")) else f"{name} = {value}"
    return Stated(value, interval, flag)


def rows_of(record: Record) -> list[Row]:
    best, orders = record.best, _orders(record.best)
    probability = {entry.equation: entry.probability for entry in reversed(record.reactions)}
    group = {index: members for members in best.inseparable for index in members}
    return [
        Row(
            index + 1,
            estimate,
            unquoted(_rate_law(best, estimate, orders)),
            *_constant(best, estimate, [other + 1 for other in group.get(index, ()) if other != index]),
            probability.get(estimate.reaction.equation),
        )
        for index, estimate in enumerate(best.estimates)
    ]


def leading(rows: list[Row], count: int) -> list[Row]:
    """The most probable rows, or else the first, in their own order."""
    chosen = sorted(rows, key=lambda row: -round(row.probability or 0.0, 2))[:count]
    return sorted(chosen, key=lambda row: row.number)
