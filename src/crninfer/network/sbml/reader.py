"""A mass-action SBML model as a network."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import libsbml

from crninfer.errors import InputError
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, Side, side
from crninfer.network.sbml.laws import Product, Sum, expand, is_held, volume
from crninfer.network.sbml.writer import NAMESPACE
from crninfer.network.text import parse_line


def read_model(text: str, source: str) -> Network:
    # The text is decoded already, whatever its declaration says.
    document = libsbml.readSBMLFromString(re.sub(r"^\s*<\?xml.*?\?>", "", text, count=1))
    errors = [document.getError(i) for i in range(document.getNumErrors())]
    model = document.getModel()
    for error in errors:
        if (
            model is None
            or error.isFatal()
            or (error.isError() and (error.isXML() or "MathML" in error.getCategoryAsString()))
        ):
            raise InputError(f"{source}: not valid SBML ({error.getShortMessage().rstrip('.')}).")
    if model is None or not model.getNumReactions():
        raise InputError(f"{source}: the SBML holds no reactions.")
    if construct := _unsupported(document):
        raise InputError(f"{source}: cannot import {construct}; only mass-action reactions are read.")
    free = [s for s in model.getListOfSpecies() if not is_held(s) and not model.getRuleByVariable(s.getId())]
    names = {species.getId(): species.getName() or species.getId() for species in free}
    if len(set(names.values())) < len(names):
        names = {key: key for key in names}
    reactions = []
    for reaction in model.getListOfReactions():
        try:
            reactions += _reactions(model, reaction, names)
        except (ValueError, ArithmeticError, RecursionError) as error:
            law = reaction.getKineticLaw()
            formula = (
                f" (rate {libsbml.formulaToL3String(law.getMath())[:120]})" if law and law.isSetMath() else ""
            )
            label = f" {reaction.getName()!r}" if reaction.isSetName() else ""
            raise InputError(f"{source}, reaction {reaction.getId()}{label}{formula}: {error}.") from None
    return Network.of(reactions, names.values())


def _unsupported(document: Any) -> str | None:
    """The first construct that would make the model behave unlike its reactions."""
    model = document.getModel()
    for event in model.getListOfEvents():
        return f"the event {event.getId()}".strip()
    for rule in model.getListOfRules():
        if not rule.isAssignment():
            return f"the rate rule for {rule.getVariable()}" if rule.isRate() else "an algebraic rule"
    if model.isSetConversionFactor() or any(s.isSetConversionFactor() for s in model.getListOfSpecies()):
        return "a conversion factor"
    for package in ("comp", "multi", "qual", "spatial", "arrays", "distrib"):
        if document.isPackageEnabled(package):
            return f"the package {package}"
    return (
        "a required package"
        if document.getNumUnknownPackages() and document.getNumErrors(libsbml.LIBSBML_SEV_ERROR)
        else None
    )


def _side(model: Any, references: Any, names: Mapping[str, str]) -> Side:
    """Without the species that are held, whose concentrations go into the constant."""
    counts: dict[str, float] = {}
    for reference in references:
        key, own, count = reference.getSpecies(), reference.getId(), reference.getStoichiometry()
        assigned = own and (model.getRuleByVariable(own) or model.getInitialAssignment(own))
        if assigned or reference.isSetStoichiometryMath() or not 0 <= count < math.inf:
            raise ValueError(f"the coefficient of {key} is not a plain number")
        if model.getSpecies(key) is None:
            raise ValueError(f"there is no species {key}")
        if key in names:
            counts[names[key]] = counts.get(names[key], 0.0) + count
    return side(counts)


def _reactions(model: Any, element: Any, names: Mapping[str, str]) -> list[Reaction]:
    """One reaction for each direction that the kinetic law has."""
    if element.isSetFast() and element.getFast():
        raise ValueError("fast reactions are not supported")
    if not element.isSetKineticLaw():
        raise ValueError("it has no kinetic law")
    references = element.getListOfReactants(), element.getListOfProducts()
    left, right = (_side(model, listing, names) for listing in references)
    if not Reaction(left, right).change:
        return []
    keys = {reference.getSpecies() for listing in references for reference in listing} & set(names)
    size, *others = {volume(model, model.getSpecies(key)) for key in keys}
    if others:
        raise ValueError("it joins compartments of different sizes")
    # A kinetic law gives an amount per time, and ours a concentration per time.
    terms = [
        Product(
            term.size / size,
            {(names[key], km): power for (key, km), power in term.powers.items()},
            term.negative,
        )
        for term in expand(model, element.getKineticLaw())
    ]
    own = _annotated(element)
    if own and (own.reactants, own.products) == (left, right) and _has_form(terms, own):
        return [replace(own, k=_k(terms[0]), fixed=own.fixed and _k(terms[0]) is not None)]
    plain = all(not km and power > 0 for term in terms for (_, km), power in term.powers.items())
    if not plain or sorted(term.negative for term in terms) not in ([False], [True], [False, True]):
        raise ValueError("it is not mass action")
    terms.sort(key=lambda term: term.negative)
    return [_directed(right, left, term) if term.negative else _directed(left, right, term) for term in terms]


def _k(term: Product) -> float | None:
    if math.isinf(term.size):
        raise ValueError("its constant is infinite")
    return None if math.isnan(term.size) else term.size


def _directed(reactants: Side, products: Side, term: Product) -> Reaction:
    usual = dict(reactants)
    orders = dict.fromkeys(usual, 0.0) | {name: power for (name, _), power in term.powers.items()}
    custom = tuple((name, order) for name, order in orders.items() if order != usual.get(name))
    return Reaction(reactants, products, _k(term), custom_orders=custom)


def _annotated(element: Any) -> Reaction | None:
    """The reaction as this package wrote it, which another tool may have changed since."""
    annotation = element.getAnnotation()
    for i in range(annotation.getNumChildren() if annotation else 0):
        if annotation.getChild(i).getURI() == NAMESPACE:
            with suppress(ValueError, IndexError):
                return parse_line(annotation.getChild(i).getAttrValue("text"))[0]
    return None


def _has_form(terms: Sum, reaction: Reaction) -> bool:
    """Whether the terms are the reaction's own rate law, for some constant."""
    powers = {(name, 0.0): order for name, order in reaction.orders.items()}
    if reaction.kinetics == "saturating":
        powers |= {(name, reaction.km): -order for name, order in reaction.orders.items()}
    expected = (
        [{key: order} for key, order in powers.items()]
        if reaction.kinetics == "additive" and powers
        else [powers]
    )
    constants = {(_k(term), term.negative) for term in terms}
    return [term.powers for term in terms] == expected and constants == {(_k(terms[0]), False)}
