"""The lines of reaction text that are not reactions: parameters, derived quantities, events and settings."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from crninfer.network.events import Event, format_event, parse_event
from crninfer.network.expressions import (
    TEMPERATURE,
    TIME,
    Expression,
    checked,
    names,
    parse,
    substitute,
    write,
)
from crninfer.network.foreign import is_truth
from crninfer.network.model import Network
from crninfer.network.names import NUMBER, QUOTED, format_number, quote, unquote
from crninfer.network.parameters import Parameter
from crninfer.network.reaction import Reaction
from crninfer.network.temperature import Temperature

_NAME = rf"(?P<name>{QUOTED}|[^\W\d]\w*)"
_LIMIT = r"[-−]?(?:inf|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\.\d+)"
_CLAUSE = re.compile(
    rf"""\s*(?:
        =\s*(?:(?P<value>[-−]?{NUMBER})|\?)
      | in\s+(?P<low>{_LIMIT})?\s*\.\.\s*(?P<high>{_LIMIT})?
      | (?P<fixed>fixed\b)
      | by\s+(?P<by>{QUOTED}|[^\s=]+)
    )""",
    re.VERBOSE,
)
_REFERENCE = re.compile(rf"reference[ _-]temperature\s*=\s*([-−]?{NUMBER})\s*(?:°?([CF])|K)")
_EMPTY = re.compile(rf"(?P<name>{QUOTED}|\S+)\s+starts at 0")
_SIGNED = "amounts may be negative"


def _number(text: str) -> float:
    return float(text.replace("−", "-"))


def signed_names(network: Network) -> set[str]:
    """The parameters that may be negative unless bounds are given: orders and activation energies."""
    slots = (each for r in network.reactions for each in (r.activation, *dict(r.custom_orders).values()))
    return {name for name in slots if isinstance(name, str)}


@dataclass
class Declarations:
    species: Collection[str]
    given: dict[str, dict] = field(default_factory=dict)  # by parameter, the fields that were stated
    derived: dict[str, Expression] = field(default_factory=dict)
    reference: Temperature | None = None
    events: list[Event] = field(default_factory=list)
    signed: bool = False
    empty: list[str] = field(default_factory=list)  # the species that start at zero

    def read(self, text: str) -> None:
        """Raises ValueError with the cause."""
        if text == _SIGNED:
            self.signed = True
            return
        if match := _EMPTY.fullmatch(text):
            if (name := unquote(match["name"])) not in self.species:
                raise ValueError(f"{name} is in no reaction")
            self.empty.append(name)
            return
        if event := parse_event(text, self.species):
            self.events.append(event)
            return
        if match := _REFERENCE.fullmatch(text):
            self.reference = Temperature(_number(match[1]), f"°{match[2]}" if match[2] else "K")
            if not 0 < self.reference.kelvin < math.inf:
                raise ValueError("the reference temperature must be above absolute zero")
            return
        match = re.match(rf"{_NAME}\s*(?P<derived>:=)?", text)
        if not match or not (match["derived"] or _CLAUSE.match(text, match.end())):
            raise ValueError(
                "a reaction needs exactly one arrow, '->' or '<->'; a parameter is written as 'Km = 50', "
                "and a formula of parameters as 'K := k1 / k2'"
            )
        name = unquote(match["name"])
        if name in self.species or name in (TIME, TEMPERATURE):
            raise ValueError(f"{name} is no parameter; give initial values and conditions with --initial")
        if name in self.derived or (match["derived"] and name in self.given):
            raise ValueError(f"{name} is defined twice")
        if match["derived"]:
            self.derived[name] = parse(text[match.end() :], self.species)
        else:
            self._read_clauses(self.given.setdefault(name, {}), text, match.end())

    @staticmethod
    def _read_clauses(fields: dict, text: str, position: int) -> None:
        while position < len(text):
            if not (clause := _CLAUSE.match(text, position)):
                raise ValueError(
                    f"cannot read {text[position:].strip()!r}; a parameter takes '= 0.5', 'in 0..1', 'fixed' "
                    "and 'by run', and a formula of parameters is defined with ':='"
                )
            stated = {key: value for key, value in clause.groupdict().items() if value is not None}
            if ".." in clause[0] and "by" not in stated:
                stated = {"low": "-inf", "high": "inf"} | stated
            for key, value in stated.items():
                found = unquote(value) if key == "by" else key == "fixed" or _number(value)
                if fields.setdefault(key, found) != found:
                    raise ValueError("this parameter was already given another value")
            position = clause.end()

    def _parameter(self, name: str, signed: bool) -> Parameter:
        fields = self.given.get(name, {})
        negative = fields.get("value", 0) < 0
        made = replace(Parameter.signed(name) if signed or negative else Parameter(name), **fields)
        if made.fixed and (made.value is None or made.by):
            raise ValueError(f"a fixed parameter needs one value, as in '{quote(name)} = 0.1 fixed'")
        if not made.low < made.high:
            raise ValueError(f"the bounds of {name} must rise, as in 'in 0..1'")
        if made.value is not None and not (made.low <= made.value <= made.high and math.isfinite(made.value)):
            raise ValueError(f"{name} = {made.value:g} is outside its bounds")
        return made

    def complete(self, network: Network) -> Network:
        """The network with these declarations. Derived quantities are written out wherever they are used."""
        derived: dict[str, Expression] = {}
        try:
            order = TopologicalSorter(
                {name: names(each) for name, each in self.derived.items()}
            ).static_order()
            for name in filter(self.derived.__contains__, order):
                derived[name] = checked(substitute(self.derived[name], derived))
        except CycleError as error:
            raise ValueError(f"{error.args[1][0]} is defined by itself") from None

        def written_out(r: Reaction) -> Reaction:
            if any(name in derived for name in names(r.km, r.activation, *dict(r.custom_orders).values())):
                raise ValueError(
                    f"{r.equation}: an order, Km or Ea cannot be a derived quantity; use 'rate ='"
                )
            constant, rate = (
                x if x is None else checked(substitute(x, derived)) for x in (r.constant, r.rate)
            )
            return replace(r, constant=constant, rate=rate)

        reactions = tuple(map(written_out, network.reactions)) if derived else network.reactions
        events = tuple(event.mapped(lambda x: checked(substitute(x, derived))) for event in self.events)
        for event in events:
            if not is_truth(event.condition):
                raise ValueError(
                    f"'when {write(event.condition)}' needs a comparison; join several with min for 'and' "
                    "or max for 'or'"
                )
        species = tuple(dict.fromkeys([*network.species, *(name for e in events for name, _ in e.changes)]))
        for name in {*self.given, *derived, TIME, TEMPERATURE}.intersection(species[len(network.species) :]):
            raise ValueError(
                f"an event can change only species, and {name} is none; give it an initial value instead"
            )
        signed = signed_names(network) - network.index.keys()
        # A definition that holds species or time only abbreviates a rate law.
        reported = [name for name in self.derived if {TIME, *species}.isdisjoint(names(derived[name]))]
        return replace(
            network,
            species=species,
            reactions=reactions,
            events=events,
            signed=self.signed,
            initial=tuple(dict.fromkeys(self.empty, 0.0).items()),
            parameters=tuple(
                self._parameter(n, n in signed) for n in dict.fromkeys([*self.given, *sorted(signed)])
            ),
            derived=tuple((name, derived[name]) for name in reported),
            reference=self.reference,
        )


def format_empty(species: Iterable[str]) -> str:
    """The lines which say that these species start at zero."""
    return "".join(f"{quote(name)} starts at 0\n" for name in species)


def format_declarations(network: Network) -> Iterator[str]:
    signed = signed_names(network)
    for p in network.parameters:
        usual = (p.low, p.high) == (-math.inf if p.name in signed else 0, math.inf)
        clauses = [] if p.value is None else [f"= {format_number(p.value)}"]
        clauses += [] if usual else [f"in {format_number(p.low)}..{format_number(p.high)}"]
        clauses += ["fixed"] * p.fixed + ([f"by {quote(p.by)}"] if p.by else [])
        yield " ".join([quote(p.name), *(clauses or ["= ?"])])
    for name, formula in network.derived:
        yield f"{quote(name)} := {write(formula)}"
    yield from map(format_event, network.events)
    yield from [_SIGNED] * network.signed
    if network.reference is not None:
        yield f"reference temperature = {format_number(network.reference.value)} {network.reference.unit}"
