"""An SBML model as a network."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import libsbml

from crninfer.errors import InputError
from crninfer.network.declarations import signed_names
from crninfer.network.expressions import TIME, Expression, apply, checked, factors, names, product, substitute
from crninfer.network.folding import folded, gathered
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, Side, side
from crninfer.network.sbml.annotations import (
    OWN_K,
    OWN_KM,
    all_saturating,
    annotation_of,
    match_law,
    with_stand_ins,
    written_law,
)
from crninfer.network.sbml.kinetics import reactions_of
from crninfer.network.sbml.symbols import Identifiers
from crninfer.network.sbml.unit_reader import read_units
from crninfer.network.text import parse_network

# The packages that change what a model does. A port only labels a part for other models to use.
_PACKAGES = ("comp", "multi", "qual", "spatial", "arrays")
_HARMLESS = ("port", "listOfPorts")


@contextmanager
def _reading(where: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{where}: {error}.") from None
    except RecursionError:
        raise InputError(f"{where}: its definitions are circular, or nested too deeply.") from None


def _place(source: str, reaction: Any) -> str:
    law = reaction.getKineticLaw()
    formula = f" (rate {libsbml.formulaToL3String(law.getMath())[:120]})" if law and law.isSetMath() else ""
    label = f" {reaction.getName()!r}" if reaction.isSetName() else ""
    return f"{source}, reaction {reaction.getId()}{label}{formula}"


def read_model(text: str, source: str) -> Network:
    document = _document(text, source)  # it owns the model, so it must outlive it
    model = document.getModel()
    symbols = Identifiers(model)
    reference = parse_network([annotation_of(model).get("text", "")], source).reference
    network = Network(tuple(symbols.species.values()), (), reference=reference)
    found = []
    for element in model.getListOfReactions():
        with _reading(_place(source, element)):
            if equation := _equation(symbols, element):
                found.append((element, equation))
    uses = Counter(name for _, equation in found for name in names(equation.rate))
    own = {name: value for name, value in symbols.values.items() if name not in symbols.fixed}
    shared = {name for name, count in uses.items() if count > 1}
    reactions: list[Reaction] = []
    for element, r in found:
        with _reading(_place(source, element)):
            as_written = _as_annotated(network, element, r, own, shared)
            reactions += (
                [as_written]
                if as_written
                else reactions_of(r.reactants, r.products, r.formula, network.index)
            )
    with _reading(source):
        unit, time_unit = read_units(model, symbols.species)
        return _completed(
            replace(network, reactions=tuple(reactions), unit=unit, time_unit=time_unit), symbols
        )


def _document(text: str, source: str) -> Any:
    # The text is decoded already, whatever its declaration says.
    document = libsbml.readSBMLFromString(re.sub(r"^\s*<\?xml.*?\?>", "", text, count=1))
    model = document.getModel()
    for error in (document.getError(i) for i in range(document.getNumErrors())):
        if (
            model is None
            or error.isFatal()
            or (error.isError() and (error.isXML() or "MathML" in error.getCategoryAsString()))
        ):
            raise InputError(f"{source}: not valid SBML ({error.getShortMessage().rstrip('.')}).")
    if model is not None and (construct := _unsupported(document)):
        raise InputError(f"{source}: cannot import {construct}; only reactions and assignments are read.")
    if model is None or not model.getNumReactions():
        raise InputError(f"{source}: the SBML holds no reactions.")
    return document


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
    for element in model.getListOfAllElements() if any(map(document.isPackageEnabled, _PACKAGES)) else ():
        if element.getPackageName() in _PACKAGES and element.getElementName() not in _HARMLESS:
            return f"the {element.getElementName()} of the package {element.getPackageName()}"
    return (
        "a required package"
        if document.getNumUnknownPackages() and document.getNumErrors(libsbml.LIBSBML_SEV_ERROR)
        else None
    )


def _side(symbols: Identifiers, references: Any) -> Side:
    """Without the species that are held, whose concentrations go into the constant."""
    model, counts = symbols.model, dict[str, float]()
    for reference in references:
        key, own = reference.getSpecies(), reference.getId()
        count = reference.getStoichiometry() / reference.getDenominator()
        assigned = own and (model.getRuleByVariable(own) or model.getInitialAssignment(own))
        if assigned or reference.isSetStoichiometryMath() or not 0 <= count < math.inf:
            raise ValueError(f"the coefficient of {key} is not a plain number")
        if model.getSpecies(key) is None:
            raise ValueError(f"there is no species {key}")
        if name := symbols.species.get(key):
            counts[name] = counts.get(name, 0.0) + count
    return side(counts)


def _equation(symbols: Identifiers, element: Any) -> Reaction | None:
    """With its whole law as a `rate`; None if it changes nothing."""
    if element.isSetFast() and element.getFast():
        raise ValueError("fast reactions are not supported")
    if not element.isSetKineticLaw():
        raise ValueError("it has no kinetic law")
    reaction = Reaction(
        _side(symbols, element.getListOfReactants()), _side(symbols, element.getListOfProducts())
    )
    if not reaction.change:
        return None
    size, *others = {symbols.volume(key) for key, name in symbols.species.items() if name in reaction.change}
    if others:
        raise ValueError("it joins compartments of different sizes")
    # A kinetic law gives an amount per time, and ours a concentration per time.
    return replace(reaction, rate=checked(product(gathered(factors(apply("/", symbols.law(element), size))))))


def _as_annotated(
    network: Network, element: Any, found: Reaction, values: Mapping[str, float | None], shared: set[str]
) -> Reaction | None:
    """The reaction as this package wrote it, unless another tool has changed its law since."""
    try:
        (own,) = parse_network([annotation_of(element).get("text", "")]).reactions
    except (InputError, ValueError):
        return None
    if (own.reactants, own.products) != (found.reactants, found.products):
        return None
    # Files of version 0.1 do not stop a zero order at zero, and they let a catalyst saturate.
    laws = [written_law(network, own), *[with_stand_ins(own).formula] * (own.activation is None)]
    older = [all_saturating(own)] * (own.kinetics == "saturating" and isinstance(own.km, float))
    for law in (*laws, *older):
        pairs = match_law(law, found.formula)
        if (
            pairs is None
            or not values.keys() >= {*pairs.values()}
            or shared & {pairs.get(OWN_K), pairs.get(OWN_KM)}
        ):
            continue
        k = values[pairs[OWN_K]] if OWN_K in pairs else None
        km = values[pairs[OWN_KM]] if OWN_KM in pairs else own.km
        if km is None or (isinstance(km, float) and not 0 < km < math.inf) or not 0 <= (k or 0) < math.inf:
            return None
        if law in laws:
            return replace(own, k=k, km=km, fixed=own.fixed and k is not None)
        lead = k if own.fixed and k is not None else pairs[OWN_K]
        return replace(found, rate=substitute(law, {OWN_K: lead, OWN_KM: km}))
    return None


def _initial(symbols: Identifiers) -> dict[str, Expression]:
    """Formulas of parameters alone."""
    starts = {name: x for key, name in symbols.species.items() if (x := symbols.start(key)) is not None}
    try:
        order = [*TopologicalSorter({name: names(x) for name, x in starts.items()}).static_order()]
    except CycleError as error:
        raise ValueError(f"the initial value of {error.args[1][0]} is defined by itself") from None
    for name in filter(starts.__contains__, order):
        starts[name] = folded(checked(substitute(starts[name], starts)))
    return {name: x for name, x in starts.items() if set(symbols.species.values()).isdisjoint(names(x))}


def _derived(symbols: Identifiers, in_rates: set[str]) -> Iterator[tuple[str, Expression]]:
    """The assigned parameters that can be reported: formulas of what the rates' parameters settle."""
    for key, name in symbols.names.items():
        with suppress(ValueError, RecursionError):  # the rates do not need it, or they would have failed
            if name not in symbols.held and (formula := symbols.meaning(key)) != name:
                used = set(names(formula))
                steady = used.isdisjoint([TIME, *symbols.species.values()])
                if steady and (symbols.notes[name] or (used and used <= in_rates)):
                    yield name, formula


def _completed(network: Network, symbols: Identifiers) -> Network:
    """With initial values, derived quantities, conditions, and the parameters that any of them uses."""
    initial, in_rates = _initial(symbols), {name for r in network.reactions for name in r.names}
    derived = dict(_derived(symbols, in_rates))
    used = {*in_rates, *names(*initial.values(), *derived.values())}
    roles = {name: symbols.notes.get(name, {}).get("role", "parameter") for name in symbols.values}
    for name, value in symbols.values.items():
        if value is not None and (
            roles[name] == "condition" or name in used and (roles[name] == "input" or name in symbols.held)
        ):
            initial[name] = value
    signed = signed_names(network)
    declared = (name for name, role in roles.items() if name in used and role == "parameter")
    return replace(
        network,
        parameters=tuple(symbols.parameter(name, name in signed) for name in declared),
        derived=tuple(derived.items()),
        conditions=tuple(name for name, role in roles.items() if role == "condition"),
        initial=tuple(initial.items()),
    )
