"""A network as SBML Level 3. The XML is written directly, since libSBML rounds to 15 digits."""

import math
import re
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from crninfer.network.model import Network
from crninfer.network.names import format_number
from crninfer.network.reaction import Reaction
from crninfer.network.text import format_reaction
from crninfer.network.units import find_unit

NAMESPACE = "urn:crninfer:1"
"""Of the annotation that holds each reaction as text, for what SBML has no words for."""

_CORE = "http://www.sbml.org/sbml/level3/version2/core"
_USABLE_ID = re.compile(r"(?!(?:time|vessel|network)$|(?:k|Km|reaction|species)_\d+$)[A-Za-z_]\w*", re.ASCII)
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Units:
    """A model's unit definitions, made as they are asked for. Units that SBML lacks stay undeclared."""

    def __init__(self, time_unit: str | None, unit: str | None) -> None:
        time, amount = find_unit(time_unit), find_unit(unit)
        kind = {"mol": "mole", "g": "gram"}.get(amount.base.removesuffix("/L")) if amount else None
        self.volume = "dimensionless" if amount and amount.base in ("mol", "g") else "litre"
        self.bases = [
            (kind, float(amount.size)) if amount and kind else None,
            (self.volume, 1.0),
            ("second", float(time.size)) if time and time.base == "s" else None,
        ]
        self.listing = Element("listOfUnitDefinitions")

    def declare(self, attribute: str, name: str, *powers: float) -> dict[str, str]:
        """The attribute for substance, volume and time to these powers; none if one is unknown."""
        factors = [(base, power) for base, power in zip(self.bases, powers) if power]
        known = [(*base, power) for base, power in factors if base]
        if len(known) < len(factors):
            return {}
        if all(definition.get("id") != name for definition in self.listing):
            units = SubElement(SubElement(self.listing, "unitDefinition", id=name), "listOfUnits")
            for kind, size, power in known:
                exponent, multiplier = format_number(power), format_number(size)
                SubElement(units, "unit", kind=kind, exponent=exponent, scale="0", multiplier=multiplier)
        return {attribute: name}

    def of_constant(self, reaction: Reaction) -> dict[str, str]:
        orders = list(reaction.orders.values())
        if reaction.kinetics == "additive" and len(set(orders)) > 1:
            return {}  # no one unit suits unlike terms
        order = sum({"mass-action": orders, "additive": orders[:1], "saturating": []}[reaction.kinetics])
        return self.declare(
            "units", re.sub(r"\W", "_", f"order_{format_number(order)}"), 1 - order, order - 1, -1
        )


def format_sbml(
    network: Network, initial: Mapping[str, float], time_unit: str | None, unit: str | None
) -> str:
    """One vessel of size 1, with explicit kinetic laws. Awkward names go in `name`, under a made-up id."""
    ids = {
        name: name if _USABLE_ID.fullmatch(name) else f"species_{i + 1}" for name, i in network.index.items()
    }
    units = _Units(time_unit, unit)
    root = Element("sbml", {"xmlns": _CORE, "xmlns:sbml": _CORE}, level="3", version="2")
    model = SubElement(root, "model", id="network", volumeUnits=units.volume)
    model.attrib |= units.declare("substanceUnits", "substance", 1) | units.declare(
        "extentUnits", "substance", 1
    )
    model.attrib |= units.declare("timeUnits", "time", 0, 0, 1)
    model.append(units.listing)
    compartments, species, parameters, reactions = (
        SubElement(model, f"listOf{what}") for what in ("Compartments", "Species", "Parameters", "Reactions")
    )
    SubElement(
        compartments,
        "compartment",
        id="vessel",
        spatialDimensions="3",
        size="1",
        units=units.volume,
        constant="true",
    )
    flags = dict.fromkeys(["hasOnlySubstanceUnits", "boundaryCondition", "constant"], "false")
    for name in network.species:
        start = _value("initialConcentration", initial.get(name))
        SubElement(
            species, "species", {"id": ids[name], "name": name, "compartment": "vessel"} | start | flags
        )
    for number, reaction in enumerate(network.reactions, start=1):
        constants = {f"k_{number}": _value("value", reaction.k) | units.of_constant(reaction)}
        if reaction.kinetics == "saturating":
            constants[f"Km_{number}"] = _value("value", reaction.km) | units.declare(
                "units", "concentration", 1, -1
            )
        for name, attributes in constants.items():
            SubElement(parameters, "parameter", {"id": name} | attributes, constant="true")
        reactions.append(_reaction(reaction, number, ids))
    for parent in (model, *reactions):
        parent[:] = [child for child in parent if len(child)]
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _value(attribute: str, value: float | None) -> dict[str, str]:
    return {attribute: format_number(value)} if value is not None and math.isfinite(value) else {}


def _reaction(reaction: Reaction, number: int, ids: Mapping[str, str]) -> Element:
    element = Element("reaction", id=f"reaction_{number}", name=reaction.equation, reversible="false")
    SubElement(SubElement(element, "annotation"), "reaction", xmlns=NAMESPACE, text=format_reaction(reaction))
    for tag, terms in [("listOfReactants", reaction.reactants), ("listOfProducts", reaction.products)]:
        listing = SubElement(element, tag)
        for name, count in terms:
            SubElement(
                listing,
                "speciesReference",
                species=ids[name],
                stoichiometry=format_number(count),
                constant="true",
            )
    modifiers = SubElement(element, "listOfModifiers")
    for name in reaction.orders:
        if name not in dict(reaction.reactants + reaction.products):
            SubElement(modifiers, "modifierSpeciesReference", species=ids[name])
    factors = []
    for name, order in reaction.orders.items():
        base: Element | str = ids[name]
        if reaction.kinetics == "saturating":
            base = _apply("divide", base, _apply("plus", f"Km_{number}", base))
        factors.append(base if order == 1 else _apply("power", base, order))
    if reaction.kinetics == "additive" and len(factors) > 1:
        factors = [_apply("plus", *factors)]
    law = SubElement(SubElement(element, "kineticLaw"), "math", xmlns="http://www.w3.org/1998/Math/MathML")
    law.append(_apply("times", "vessel", f"k_{number}", *factors))
    return element


def _apply(operator: str, *operands: Element | str | float) -> Element:
    element = Element("apply")
    SubElement(element, operator)
    for operand in operands:
        if isinstance(operand, Element):
            element.append(operand)
        elif isinstance(operand, str):
            SubElement(element, "ci").text = operand
        else:
            SubElement(element, "cn", {"sbml:units": "dimensionless"}).text = format_number(operand)
    return element
