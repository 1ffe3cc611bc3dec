"""Reaction text, in and out."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from crninfer.errors import InputError
from crninfer.network.model import Network, Reaction, Side, side
from crninfer.network.names import NAME, NUMBER, QUOTED, format_number, quote, split, unquote

_ARROW = re.compile(rf"{QUOTED}|(?P<both><-{{1,2}}>|<=>|[⇌⇄↔])|(?P<one>-{{1,2}}>|=>|→)")
# An exponent counts only before a space, so that `2E1` is two molecules of E1.
_TERM = re.compile(rf"\s*(?:({NUMBER})[\s*]+|(\d+\.?\d*)?)({NAME})\s*(\+|$)")
_OPTION = re.compile(
    rf"""[\s,;]*(?:
        (?:k\s*=\s*)?(?P<k>-?{NUMBER})(?P<fixed>\s*fixed\b)?(?![\w.])
      | order\s+(?P<orders>(?:[\s,]*{NAME}\s*=\s*{NUMBER})+)
      | (?P<additive>additive\b)
      | saturating\s+(?:[Kk]m\s*=\s*)?(?P<km>{NUMBER})
    )[\s,;]*""",
    re.VERBOSE,
)


def parse_side(text: str) -> Side:
    """`2 A + B` as a side. Raises ValueError with the cause."""
    if text.strip() in ("0", "∅"):
        return ()
    counts: dict[str, float] = {}
    position = 0
    while match := _TERM.match(text, position):
        name, count = unquote(match[3]), float(match[1] or match[2] or 1)
        if not name:
            raise ValueError("a species has an empty name")
        if not 0 < count < math.inf:
            raise ValueError(f"the coefficient of {name} must be a positive number")
        counts[name] = counts.get(name, 0.0) + count
        if not match[4]:
            return side(counts)
        position = match.end()
    if not text.strip():
        raise ValueError("one side is empty; write 0 for nothing")
    raise ValueError(
        f"cannot read {text.strip()!r} as a sum of species; put double quotes round a name "
        "that holds spaces or signs, or starts with a digit"
    )


def _parse_options(text: str) -> tuple[list[tuple[float, bool]], dict[str, Any]]:
    """The constants, each with whether it is fixed, and the fields that shape the rate."""
    constants, fields = [], dict[str, Any]()
    position = 0
    while position < len(text):
        match = _OPTION.match(text, position)
        if match is None:
            raise ValueError(
                f"cannot read {text[position:]!r}; after ';' come constants (each optionally 'fixed'), "
                "'order A=1', 'additive' or 'saturating Km=1'"
            )
        if match["k"]:
            if not 0 <= float(match["k"]) < math.inf:
                raise ValueError(f"a rate constant must be finite and not negative, not {match['k']}")
            constants.append((float(match["k"]), bool(match["fixed"])))
        elif match["orders"]:
            pairs = re.findall(rf"({NAME})\s*=\s*({NUMBER})", match["orders"])
            orders = tuple((unquote(name), float(order)) for name, order in pairs)
            fields["custom_orders"] = fields.get("custom_orders", ()) + orders
        elif match["additive"]:
            fields["kinetics"] = "additive"
        elif float(match["km"]) > 0:
            fields |= {"kinetics": "saturating", "km": float(match["km"])}
        else:
            raise ValueError("Km must be positive")
        position = match.end()
    return constants, fields


def parse_line(line: str) -> list[Reaction]:
    """The reactions on one line: none, one, or two for `<->`. Raises ValueError with the cause."""
    equation, *options = split(split(unicodedata.normalize("NFC", line), "#")[0], ";")
    if equation.startswith("```") or not (equation or any(options)):
        return []
    arrows = [match for match in _ARROW.finditer(equation) if match.lastgroup]
    if len(arrows) != 1:
        raise ValueError("a reaction needs exactly one arrow, '->' or '<->'")
    left, right = parse_side(equation[: arrows[0].start()]), parse_side(equation[arrows[0].end() :])
    constants, fields = _parse_options(";".join(filter(None, options)))
    reactions = [Reaction(left, right, **fields)]
    if not reactions[0].change:
        raise ValueError("the reaction changes nothing")
    if arrows[0]["both"]:
        if "custom_orders" in fields:
            raise ValueError("'order' is ambiguous with '<->'; write the two directions on their own lines")
        reactions.append(Reaction(right, left, **fields))
    if not constants:
        return reactions
    if len(constants) != len(reactions):
        wanted = ("one constant", "two constants")[len(reactions) - 1]
        raise ValueError(f"expected {wanted} but found {len(constants)}; decimals take a point, not a comma")
    return [replace(reaction, k=k, fixed=fixed) for reaction, (k, fixed) in zip(reactions, constants)]


def parse_network(lines: Iterable[str], source: str = "reactions") -> Network:
    reactions = []
    for number, line in enumerate(lines, start=1):
        try:
            reactions += parse_line(line)
        except ValueError as error:
            raise InputError(f"{source}, line {number} ({line.strip()[:80]}): {error}.") from None
    return Network.of(reactions)


def format_reaction(reaction: Reaction, constant: bool = True) -> str:
    parts = [reaction.equation]
    if constant and reaction.k is not None:
        parts.append(format_number(reaction.k) + (" fixed" if reaction.fixed else ""))
    if reaction.custom_orders:
        orders = (f"{quote(name)}={format_number(order)}" for name, order in reaction.custom_orders)
        parts.append(f"order {' '.join(orders)}")
    if reaction.kinetics == "additive":
        parts.append("additive")
    if reaction.kinetics == "saturating":
        parts.append(f"saturating Km={format_number(reaction.km)}")
    return "; ".join(parts)


def format_network(network: Network) -> str:
    return "".join(f"{format_reaction(reaction)}\n" for reaction in network.reactions)
