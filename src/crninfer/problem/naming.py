"""What each name in a model stands for, given the data: a species, a condition or a parameter."""

import re
from dataclasses import replace

from crninfer.data.dataset import Dataset
from crninfer.errors import InputError, nearest
from crninfer.network.expressions import TEMPERATURE, TIME, names
from crninfer.network.model import Network
from crninfer.network.parameters import mistaken_for
from crninfer.problem.initial import Given


def with_added_species(network: Network, data: Dataset) -> Network:
    """What a search added, and named X1, X2 and so on, starts at zero when its model is fitted again."""
    added = [name for name in network.species if re.fullmatch(r"X\d+", name) and name not in data.columns]
    return (
        replace(network, initial=(*dict.fromkeys(added, 0.0).items(), *network.initial)) if added else network
    )


def in_equations(network: Network) -> set[str]:
    changed = (name for event in network.events for name, _ in event.changes)
    return {*changed, *(name for r in network.reactions for name, _ in r.reactants + r.products)}


def resolved(network: Network, data: Dataset, given: Given) -> Network:
    """With each name outside the equations known for a species, a condition or a parameter."""
    if network.plain and not data.conditions:
        return network
    amounts = {*data.columns, *data.added, *data.diluted, *(name for each in given for name in each)}
    reacting = in_equations(network)
    used = [name for name in network.formula_names if name in amounts]
    species = [
        name
        for name in dict.fromkeys([*network.species, *used])
        if name in reacting or name in data.diluted or name not in data.conditions
    ]
    for name in network.declared.keys() & {*species, *data.conditions}:
        raise InputError(
            f"{name} is both a parameter of the model and a column or an initial value. Drop one of them."
        )
    return replace(
        network, species=tuple(species), conditions=tuple(n for n in data.conditions if n not in species)
    )


def check_names(network: Network, elsewhere: list[str]) -> None:
    """Refuse a parameter that is probably a slip, and a line about one that nothing uses."""
    formulas = [r for r in network.reactions if not r.plain]
    used = [*(name for r in formulas for name in r.names), *network.event_names, *elsewhere]
    derived = names(*(formula for _, formula in network.derived))
    if TEMPERATURE in (*used, *derived) and TEMPERATURE not in network.conditions:
        raise InputError("A formula uses the temperature, but the data have no column of temperatures.")
    known = [*network.species, *network.conditions]
    fresh = {name for name in used if network.is_parameter(name) and name not in network.declared}
    slips = {name: mistaken_for(name, known) for name in sorted(fresh)}
    for r in formulas:  # a reactant is missing from its own rate, and there in another case
        lacking = {name.casefold(): name for name, _ in r.reactants if name not in r.names}
        slips |= {
            name: lacking[name.casefold()]
            for name in fresh.intersection(r.names)
            if name.casefold() in lacking and name != "k"
        }
    for name, meant in slips.items():
        if meant:
            raise InputError(
                f"{name!r} is not a species or a condition. Did you mean {meant!r}? "
                f"If it is a parameter, add the line '{name} = ?' to the reactions."
            )
    for p in network.parameters:
        if p.name not in used and not (p.fixed and p.name in derived):
            raise InputError(f"No formula uses the parameter {p.name!r}.{nearest(p.name, sorted(set(used)))}")
    for name in set(derived) - {*used, *network.declared, *network.conditions} | set(derived) & {
        TIME,
        *network.species,
    }:
        raise InputError(
            f"A derived quantity uses {name!r}, which is no parameter.{nearest(name, sorted(fresh))}"
        )
