"""Reaction text, in and out."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from crninfer.errors import InputError
from crninfer.network.declarations import Declarations, format_declarations
from crninfer.network.expressions import Expression, is_number, names, parse, write
from crninfer.network.model import Network
from crninfer.network.names import NAME, NUMBER, QUOTED, format_number, quote, split, unquote
from crninfer.network.reaction import Reaction, Side, side

_ARROW = re.compile(rf"{QUOTED}|(?P<both><-{{1,2}}>|<=>|[⇌⇄↔])|(?P<one>-{{1,2}}>|=>|→)")
# An exponent counts only before a space, so that `2E1` is two molecules of E1.
_TERM = re.compile(rf"\s*(?:({NUMBER})[\s*]+|(\d+\.?\d*)?)({NAME})\s*(\+|$)")
_VALUE = rf"(?:[-−]?{NUMBER}|\?|{QUOTED}|[^\W\d]\w*)"
_KEYWORD = r"(?:order\s|additive\b|saturating\b|Ea\s*=)"
_ORDER = rf"{NAME}\s*=\s*{_VALUE}"
_SHAPE = re.compile(
    rf"""[\s,]*(?:
        order\s+(?P<orders>{_ORDER}(?:[\s,]*(?!{_KEYWORD}|k\s*=){_ORDER})*)
      | (?P<additive>additive\b)
      | saturating\s+(?:[Kk]m\s*=\s*)?(?P<km>{_VALUE})
      | Ea\s*=\s*(?P<activation>{_VALUE})
    )(?![\w.])""",
    re.VERBOSE,
)
_OWN = rf"[\s,]*(?:k\s*=\s*)?(-?{NUMBER})(\s*fixed\b)?(?![\w.])"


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


def _parse_shape(text: str, fields: dict[str, Any]) -> str:
    """Move what shapes the rate into `fields`, and return the rest of the text."""
    for match in re.finditer(rf"{QUOTED}|(?<!\w)(?P<word>{_KEYWORD})", text):
        if match["word"] and (shape := _SHAPE.match(text, match.start())):
            if shape["orders"]:
                pairs = re.findall(rf"({NAME})\s*=\s*({_VALUE})", shape["orders"])
                orders = tuple((unquote(name), parse(order)) for name, order in pairs)
                fields["custom_orders"] = fields.get("custom_orders", ()) + orders
            elif shape["additive"]:
                fields["kinetics"] = "additive"
            elif shape["activation"]:
                fields["activation"] = parse(shape["activation"])
            else:
                fields |= {"kinetics": "saturating", "km": parse(shape["km"])}
                if isinstance(fields["km"], float) and fields["km"] <= 0:
                    raise ValueError("Km must be positive")
            return _parse_shape(f"{text[: match.start()]} {text[shape.end() :]}", fields)
        if match["word"]:
            raise ValueError(
                f"cannot read {text.strip()!r}; write 'order A=1', 'saturating Km=1' or 'Ea=50', or '?'"
            )
    return text.strip(" ,\t")


def _parse_constants(text: str, species: Iterable[str]) -> list[dict[str, Any]]:
    """Numbers, each with whether it is fixed, or formulas."""
    if re.fullmatch(f"(?:{_OWN})*", text):
        found = [(float(k), bool(fixed)) for k, fixed in re.findall(_OWN, text)]
        for k, _ in found:
            if not 0 <= k < math.inf:
                raise ValueError(f"a rate constant must be finite and not negative, not {k:g}")
        return [{"k": k, "fixed": fixed} for k, fixed in found]
    if len(parts := split(text, ",", outside_brackets=True)) > 1:
        return [constant for part in parts for constant in _parse_constants(part, species)]
    if "=" in (bare := re.sub(f"{QUOTED}|[<>]=", "", text)) or re.search(r"\bfixed\b", bare):
        raise ValueError(
            f"cannot read {text!r}; after ';' come constants, 'rate = ...', 'order A=1', 'additive' or "
            "'saturating Km=1'. A parameter gets its value on a line of its own, as in 'k1 = 0.1 fixed'"
        )
    return [{} if text == "?" else {"constant": parse(text, species)}]


def _parse_equation(text: str) -> list[Reaction]:
    """Its one direction or two; none if it has no arrow."""
    arrows = [match for match in _ARROW.finditer(text) if match.lastgroup]
    if not arrows:
        return []
    if len(arrows) > 1:
        raise ValueError("a reaction needs exactly one arrow, '->' or '<->'")
    left, right = parse_side(text[: arrows[0].start()]), parse_side(text[arrows[0].end() :])
    if not (forward := Reaction(left, right)).change:
        raise ValueError("the reaction changes nothing")
    return [forward, Reaction(right, left)] if arrows[0]["both"] else [forward]


def _with_options(reactions: list[Reaction], options: list[str], species: Iterable[str]) -> list[Reaction]:
    fields, constants = dict[str, Any](), list[dict[str, Any]]()
    for option in options:
        if law := re.match(r"rate\s*=(.*)", option):
            fields["rate"] = parse(law[1], species)
        else:
            constants += _parse_constants(_parse_shape(option, fields), species)
    if "rate" in fields:
        if constants or fields.keys() - {"rate", "activation"}:
            raise ValueError("'rate =' gives the whole rate, so it takes no constant or order beside it")
        reactions = reactions[:1]  # the net rate, forwards
    if len(reactions) == 2 and "custom_orders" in fields:
        raise ValueError("'order' is ambiguous with '<->'; write the two directions on their own lines")
    if constants and len(constants) != len(reactions):
        wanted = ("one constant", "two constants")[len(reactions) - 1]
        raise ValueError(f"expected {wanted} but found {len(constants)}; decimals take a point, not a comma")
    shaped = [replace(r, **fields, **constant) for r, constant in zip(reactions, constants or [{}, {}])]
    if any("?" in names(r.constant, r.rate) for r in shaped):
        raise ValueError("in a formula, give each unknown a name in place of '?'")
    return shaped


def _name_unknowns(reactions: list[Reaction], taken: set[str]) -> list[Reaction]:
    """Each `?` becomes a parameter such as `Km` or `order_A`, with the reaction's number if there are several."""

    def asked(r: Reaction) -> list[str]:
        slots = [("Km", r.km), ("Ea", r.activation), *((f"order_{name}", n) for name, n in r.custom_orders)]
        return [stem for stem, value in slots if value == "?"]

    stems = [stem for reaction in reactions for stem in asked(reaction)]

    def named(r: Reaction, number: int) -> Reaction:
        def name(stem: str, value: Any) -> Expression:
            alone = value == "?" and stems.count(stem) == 1 and stem not in taken
            return value if value != "?" else stem if alone else unused(f"{stem}_{number}", taken)

        orders = tuple((each, name(f"order_{each}", n)) for each, n in r.custom_orders)
        return replace(r, km=name("Km", r.km), activation=name("Ea", r.activation), custom_orders=orders)

    return [named(r, number) if stems and asked(r) else r for number, r in enumerate(reactions, start=1)]


def unused(name: str, taken: set[str]) -> str:
    return unused(f"{name}_", taken) if name in taken else name


def parse_network(lines: Iterable[str], source: str = "reactions") -> Network:
    @contextmanager
    def at(number: int, line: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise InputError(f"{source}, line {number} ({line.strip()[:80]}): {error}.") from None

    statements = []
    for number, line in enumerate(lines, start=1):
        first, *options = split(split(unicodedata.normalize("NFC", line), "#")[0], ";")
        if not first.startswith("```") and (first or any(options)):
            with at(number, line):
                statements.append((number, line, _parse_equation(first), first, [*filter(None, options)]))
    species = {name for _, _, found, _, _ in statements for r in found for name in r.species}
    reactions, declarations = list[Reaction](), Declarations(species)
    for number, line, found, first, options in statements:
        with at(number, line):
            for text in [] if found else filter(None, [first, *options]):
                declarations.read(text)
            reactions += _with_options(found, options, species) if found and options else found
    taken = species | {name for r in reactions if not r.plain for name in r.names}
    try:
        return declarations.complete(Network.of(_name_unknowns(reactions, taken)))
    except ValueError as error:
        raise InputError(f"{source}: {error}.") from None


def _spell(name: str) -> str:
    """In quotes where it could be taken for an option."""
    return f'"{name}"' if name in ("order", "additive", "saturating", "fixed") else quote(name)


def format_reaction(reaction: Reaction, constant: bool = True) -> str:
    """Its line of reaction text. Without `constant`, a number of its own is left out."""
    parts = [reaction.equation]
    if reaction.rate is not None:
        parts.append(f"rate = {write(reaction.rate)}")
    elif reaction.constant is not None:
        text = write(reaction.constant, _spell)
        parts.append(f"({text})" if is_number(reaction.constant) else text)  # bare, it would be a guess
    elif constant and reaction.k is not None:
        parts.append(format_number(reaction.k) + (" fixed" if reaction.fixed else ""))
    if reaction.custom_orders:
        spelt = {
            name: f'"{name}"' if name in ("k", "Ea") else _spell(name) for name, _ in reaction.custom_orders
        }
        parts.append("order " + " ".join(f"{spelt[name]}={write(n)}" for name, n in reaction.custom_orders))
    if reaction.kinetics == "additive":
        parts.append("additive")
    if reaction.kinetics == "saturating":
        parts.append(f"saturating Km={write(reaction.km)}")
    if reaction.activation is not None:
        parts.append(f"Ea={write(reaction.activation)}")
    return "; ".join(parts)


def format_network(network: Network) -> str:
    return "".join(
        f"{line}\n" for line in (*map(format_reaction, network.reactions), *format_declarations(network))
    )
