"""An SBML model as a network."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

import libsbml

from crninfer.errors import InputError
from crninfer.network.declarations import signed_names
from crninfer.network.expressions import (
    TIME,
    Expression,
    checked,
    names,
    substitute,
)
from crninfer.network.folding import folded, number_of
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction
from crninfer.network.sbml.annotations import (
    OWN_K,
    OWN_KM,
    all_saturating,
    annotation_of,
    match_law,
    with_stand_ins,
    written_law,
)
from crninfer.network.sbml.document import open_document
from crninfer.network.sbml.equations import equations_of
from crninfer.network.sbml.events import read_event
from crninfer.network.sbml.kinetics import reactions_of, stops
from crninfer.network.sbml.mathml import read_math
from crninfer.network.sbml.symbols import Identifiers
from crninfer.network.sbml.unit_reader import read_units
from crninfer.network.text import parse_network


@contextmanager
def reading(where: str) -> Iterator[None]:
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
    document = open_document(text, source)  # it owns the model, so it must outlive it
    with reading(source):
        symbols = Identifiers(document.getModel())
    network = read_dynamics(symbols, source)
    with reading(source):
        unit, time_unit = read_units(symbols.model, filter(symbols.model.getSpecies, symbols.species))
        return _completed(replace(network, unit=unit, time_unit=time_unit), symbols)


def read_dynamics(symbols: Identifiers, source: str) -> Network:
    """Its reactions, its rate rules as reactions, and its events."""
    model = symbols.model
    noted = parse_network([annotation_of(model).get("text", "")], source)
    network = Network(tuple(symbols.species.values()), (), reference=noted.reference, signed=noted.signed)
    found: list[tuple[Any, Reaction]] = []
    for element in model.getListOfReactions():
        with reading(_place(source, element)):
            found += ((element, equation) for equation in equations_of(symbols, element))
    uses = Counter(name for _, equation in found for name in names(equation.rate))
    own = {name: value for name, value in symbols.values.items() if name not in symbols.fixed}
    shared = {name for name, count in uses.items() if count > 1}
    reactions, foreign = list[Reaction](), list[Reaction]()
    for element, r in found:
        with reading(_place(source, element)):
            as_written = None if symbols.outside else _as_annotated(network, element, r, own, shared)
            made = (
                [as_written]
                if as_written
                else reactions_of(r.reactants, r.products, r.formula, network.index)
            )
        reactions += made
        foreign += [] if as_written else made
    rules = [rule for rule in model.getListOfRules() if rule.isRate()]
    for rule in rules:
        with reading(f"{source}, the rate rule for {(key := rule.getVariable())}"):
            rate = symbols.as_concentration(key, read_math(model, rule.getMath(), symbols.meaning))
            reactions += reactions_of((), ((symbols.species[key], 1.0),), rate, network.index)
    events = []
    for element in model.getListOfEvents():
        with reading(f"{source}, event {element.getId()}".strip()):
            events.append(read_event(symbols, element))
    if not reactions:
        raise InputError(f"{source}: the SBML holds no reactions or rate rules that change anything.")
    # SBML stops no reaction at zero, and a rule or an event may make anything of a parameter.
    unstopped = not all(map(partial(stops, values=symbols.numbers), foreign))
    signed = network.signed or unstopped or bool(rules) or any(map(model.getParameter, symbols.species))
    return replace(network, reactions=tuple(reactions), events=tuple(filter(None, events)), signed=signed)


def _as_annotated(
    network: Network, element: Any, found: Reaction, values: Mapping[str, float | None], shared: set[str]
) -> Reaction | None:
    """The reaction as this package wrote it, unless another tool has changed its law since."""
    try:
        (own,) = parse_network([annotation_of(element).get("text", "")]).reactions
    except InputError, ValueError:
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


def initial_values(symbols: Identifiers, given: Mapping[str, Expression]) -> dict[str, Expression]:
    """Formulas of parameters alone. Those that are `given` replace the model's."""
    own = {
        name: x
        for key, name in symbols.species.items()
        if name not in given and (x := symbols.start(key)) is not None
    }
    starts = {**own, **given}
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
    initial = initial_values(symbols, {})
    in_rates = {*network.event_names, *(name for r in network.reactions for name in r.names)}
    derived = dict(_derived(symbols, in_rates))
    used = {*in_rates, *names(*initial.values(), *derived.values())}
    roles = {name: symbols.notes.get(name, {}).get("role", "parameter") for name in symbols.values}
    for name, value in symbols.values.items():
        if value is not None and (
            roles[name] == "condition" or name in used and (roles[name] == "input" or name in symbols.held)
        ):
            initial[name] = value
    signed = signed_names(network)
    starts = (number_of(initial.get(name, 0.0), symbols.numbers) for name in network.species)
    declared = (name for name, role in roles.items() if name in used and role == "parameter")
    return replace(
        network,
        parameters=tuple(symbols.parameter(name, name in signed) for name in declared),
        derived=tuple(derived.items()),
        conditions=tuple(name for name, role in roles.items() if role == "condition"),
        initial=tuple(initial.items()),
        signed=network.signed or any(x is not None and x < 0 for x in starts),
    )
