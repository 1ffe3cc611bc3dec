"""A network as SBML Level 3. The XML is written directly, since libSBML rounds to 15 digits."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from crninfer.network.conversion import in_units
from crninfer.network.declarations import format_declarations
from crninfer.network.dimensions import AMOUNT, DURATION, OTHER, dimensions_of, native_dimension
from crninfer.network.events import Event
from crninfer.network.expressions import (
    COMPARISONS,
    TEMPERATURE,
    TIME,
    Apply,
    Expression,
    apply,
    names,
    substitute,
)
from crninfer.network.foreign import is_truth
from crninfer.network.model import Network
from crninfer.network.names import format_number
from crninfer.network.parameters import RESERVED, Parameter
from crninfer.network.rates import TRACE, may_be_negative, traces
from crninfer.network.reaction import Reaction
from crninfer.network.sbml.annotations import NAMESPACE, OWN_K, OWN_KM, with_stand_ins, written_law
from crninfer.network.sbml.unit_writer import Units
from crninfer.network.text import format_reaction, unused

_CORE = "http://www.sbml.org/sbml/level3/version2/core"
_MATHML = "http://www.w3.org/1998/Math/MathML"
_CLOCK = {"encoding": "text", "definitionURL": "http://www.sbml.org/sbml/symbols/time"}
_USABLE_ID = re.compile(r"(?!(?:time|vessel|network)$)[A-Za-z_]\w*", re.ASCII)
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"+": "plus", "-": "minus", "neg": "minus", "*": "times", "/": "divide", "^": "power"}
_TAGS |= {"sqrt": "root", "log10": "log"}  # whose degree and base are 2 and 10 by default
_TAGS |= dict(zip(COMPARISONS, ("lt", "leq", "gt", "geq")))
_LISTS = ("Compartments", "Species", "Parameters", "InitialAssignments", "Rules", "Reactions", "Events")
_VESSEL = f"{RESERVED}vessel"


def format_sbml(
    network: Network, initial: Mapping[str, float], time_unit: str | None, unit: str | None
) -> str:
    """One vessel of size 1, with explicit kinetic laws. `initial` gives species and conditions by name."""
    network = in_units(network, unit, time_unit)
    writer = _Writer(network, initial, Units(time_unit or network.time_unit, unit or network.unit))
    root = Element("sbml", {"xmlns": _CORE, "xmlns:sbml": _CORE}, level="3", version="2")
    root.append(writer.model())
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _value(attribute: str, value: Expression | None) -> dict[str, str]:
    return (
        {attribute: format_number(value)} if isinstance(value, int | float) and math.isfinite(value) else {}
    )


def _annotate(element: Element, **attributes: str) -> None:
    SubElement(SubElement(element, "annotation"), element.tag, attributes, xmlns=NAMESPACE)


def _note(parameter: Parameter) -> dict[str, str]:
    note = {"low": format_number(parameter.low), "high": format_number(parameter.high)}
    return (
        note | ({"fixed": "true"} if parameter.fixed else {}) | ({"by": parameter.by} if parameter.by else {})
    )


def _dimensions(
    network: Network, inputs: Iterable[str], values: Mapping[str, Expression | None]
) -> dict[str, np.ndarray | None]:
    """Of each parameter, and of each reaction's own constant, where the laws settle it."""
    own = {f"{OWN_K}{row}": r for row, r in enumerate(network.reactions)}
    laws = [substitute(with_stand_ins(r).formula, {OWN_K: name}) for name, r in own.items() if not r.plain]
    known = (
        {TIME: DURATION} | dict.fromkeys(inputs, OTHER) | dict.fromkeys([*network.species, OWN_KM], AMOUNT)
    )
    unknown = {n: x if isinstance(x := values.get(n), float) else 1.0 for n in names(*laws) if n not in known}
    found = (
        dimensions_of(unknown, unknown, known, [(law, AMOUNT - DURATION) for law in laws]) if unknown else []
    )
    return {name: native_dimension(r) for name, r in own.items() if r.plain} | dict(zip(unknown, found))


class _Writer:
    def __init__(self, network: Network, initial: Mapping[str, float], units: Units) -> None:
        self.network, self.units = network, units
        self.lists = {what: Element(f"listOf{what}") for what in _LISTS}
        self.values = {p.name: p.value for p in network.parameters} | dict(network.initial) | dict(initial)
        if network.reference:
            self.values.setdefault(TEMPERATURE, network.reference.value)
        self.laws = [written_law(network, reaction) for reaction in network.reactions]
        self.derived = dict(network.derived)
        energies, starts = (r.activation for r in network.reactions), map(self.values.get, network.species)
        used = names(*self.laws, *energies, *starts, *self.derived.values(), *network.event_names)
        self.symbols = [
            name
            for name in dict.fromkeys([*network.declared, *network.conditions, *used])
            if name not in network.index
            and name != TIME
            and name not in (OWN_K, OWN_KM)
            and not name.startswith(TRACE)
        ]
        self.dimensions = _dimensions(network, [*network.conditions, TEMPERATURE], self.values)
        # An awkward name goes in `name`, under a made-up id.
        named = [*network.species, *self.symbols, *self.derived]
        self.ids = {name: name for name in named if _USABLE_ID.fullmatch(name)} | {_VESSEL: "vessel"}
        self.taken = set(self.ids.values())
        for number, name in enumerate(named, start=1):
            if name not in self.ids:
                self.ids[name] = self._fresh(
                    f"{'species' if name in network.index else 'parameter'}_{number}"
                )
        amounts = [
            x if isinstance(x := self.values.get(name), int | float) else 0.0 for name in network.species
        ]
        self.traces = {
            name: x for name, x in traces(network.species, np.array(amounts)).items() if name in used
        }

    def _fresh(self, stem: str) -> str:
        self.taken.add(key := unused(stem, self.taken))
        return key

    def model(self) -> Element:
        network, units = self.network, self.units
        model = Element("model", id="network", volumeUnits=units.volume)
        model.attrib |= units.declare("substanceUnits", "substance", 1)
        model.attrib |= units.declare("extentUnits", "substance", 1)
        model.attrib |= units.declare("timeUnits", "time", 0, 0, 1)
        if text := "; ".join(format_declarations(replace(network, parameters=(), derived=(), events=()))):
            _annotate(model, text=text)
        vessel = {"id": "vessel", "spatialDimensions": "3", "size": "1", "units": units.volume}
        SubElement(self.lists["Compartments"], "compartment", vessel, constant="true")
        for name in network.species:
            self._species(name)
        for name in self.symbols:
            element = self._parameter(
                self.ids[name], self.values.get(name), self.dimensions.get(name), name=name
            )
            if name in network.declared:
                _annotate(element, **_note(network.declared[name]))
            else:
                _annotate(element, role="condition" if name in network.conditions else "input")
        for name, formula in self.derived.items():
            _annotate(
                self._parameter(self.ids[name], None, None, name=name, constant="false"), role="derived"
            )
            self._math(SubElement(self.lists["Rules"], "assignmentRule", variable=self.ids[name]), formula)
        for name, amount in self.traces.items():
            self.ids[name] = self._fresh(f"trace_{self.ids[name.removeprefix(TRACE)]}")
            _annotate(self._parameter(self.ids[name], amount, AMOUNT[:2]), fixed="true")
        for row, reaction in enumerate(network.reactions):
            self._reaction(row, reaction)
        for event in network.events:
            self._event(event)
        model.extend(listing for listing in (units.listing, *self.lists.values()) if len(listing))
        return model

    def _species(self, name: str) -> None:
        start, flags = self.values.get(name), ["hasOnlySubstanceUnits", "boundaryCondition", "constant"]
        attributes = {"id": self.ids[name], "name": name, "compartment": "vessel"}
        attributes |= _value("initialConcentration", start) | dict.fromkeys(flags, "false")
        SubElement(self.lists["Species"], "species", attributes)
        if isinstance(start, str | Apply):
            self._math(
                SubElement(self.lists["InitialAssignments"], "initialAssignment", symbol=self.ids[name]),
                start,
            )

    def _parameter(
        self, key: str, value: Expression | None, powers: np.ndarray | None, **more: str
    ) -> Element:
        attributes = {
            "id": key,
            **_value("value", value),
            **self.units.of_dimension(powers),
            "constant": "true",
        }
        return SubElement(self.lists["Parameters"], "parameter", attributes | more)

    def _reaction(self, row: int, reaction: Reaction) -> None:
        law, number = self.laws[row], row + 1
        for stand_in, value, powers in [
            (OWN_K, reaction.k, self.dimensions.get(f"{OWN_K}{row}")),
            (OWN_KM, reaction.km, AMOUNT[:2]),
        ]:
            if stand_in in names(law):
                self.ids[stand_in] = self._fresh(f"{stand_in.removeprefix(RESERVED)}_{number}")
                self._parameter(self.ids[stand_in], value, powers)
        key = self._fresh(f"reaction_{number}")
        backwards = "true" if reaction.rate is not None and may_be_negative(reaction.rate) else "false"
        element = SubElement(
            self.lists["Reactions"], "reaction", id=key, name=reaction.equation, reversible=backwards
        )
        _annotate(element, text=format_reaction(reaction))
        for tag, terms in [("listOfReactants", reaction.reactants), ("listOfProducts", reaction.products)]:
            listing = SubElement(element, tag)
            for name, count in terms:
                attributes = {"species": self.ids[name], "stoichiometry": format_number(count)}
                SubElement(listing, "speciesReference", attributes, constant="true")
        modifiers = SubElement(element, "listOfModifiers")
        for name in names(law):
            if name in self.network.index and name not in dict(reaction.reactants + reaction.products):
                SubElement(modifiers, "modifierSpeciesReference", species=self.ids[name])
        self._math(SubElement(element, "kineticLaw"), apply("*", _VESSEL, law))
        element[:] = [child for child in element if len(child)]

    def _event(self, event: Event) -> None:
        element = SubElement(
            self.lists["Events"], "event", id=self._fresh("event"), useValuesFromTriggerTime="true"
        )
        trigger = SubElement(
            element, "trigger", initialValue=str(not event.at_start).lower(), persistent="true"
        )
        self._truth(SubElement(trigger, "math", xmlns=_MATHML), event.condition)
        listing = SubElement(element, "listOfEventAssignments")
        for name, formula in event.changes:
            self._math(SubElement(listing, "eventAssignment", variable=self.ids[name]), formula)

    def _math(self, parent: Element, formula: Expression) -> None:
        self._node(SubElement(parent, "math", xmlns=_MATHML), formula)

    def _truth(self, parent: Element, node: Expression) -> None:
        """SBML keeps truths apart from numbers."""
        element = SubElement(parent, "apply")
        if isinstance(node, Apply) and node.op in ("min", "max") and is_truth(node):
            SubElement(element, "and" if node.op == "min" else "or")
            for arg in node.args:
                self._truth(element, arg)
            return
        tag, args = (
            (_TAGS[node.op], node.args)
            if isinstance(node, Apply) and node.op in COMPARISONS
            else ("neq", (node, 0.0))
        )
        SubElement(element, tag)
        for arg in args:
            self._node(element, arg)

    def _node(self, parent: Element, node: Expression, is_exponent: bool = False) -> None:
        if isinstance(node, Apply) and node.op in ("if", *COMPARISONS):
            condition, value, otherwise = node.args if node.op == "if" else (node, 1.0, 0.0)
            piece = SubElement(element := SubElement(parent, "piecewise"), "piece")
            self._node(piece, value)
            self._truth(piece, condition)
            self._node(SubElement(element, "otherwise"), otherwise)
        elif isinstance(node, Apply):
            element = SubElement(parent, "apply")
            SubElement(element, _TAGS.get(node.op, node.op))
            for i, arg in enumerate(node.args):
                self._node(element, arg, node.op == "^" and i == 1)
        elif not isinstance(node, str):  # any other number may carry a unit, which formulas do not state
            SubElement(
                parent, "cn", {"sbml:units": "dimensionless"} if is_exponent else {}
            ).text = format_number(node)
        elif node in self.ids:
            SubElement(parent, "ci").text = self.ids[node]
        else:
            SubElement(parent, "csymbol", _CLOCK).text = TIME
