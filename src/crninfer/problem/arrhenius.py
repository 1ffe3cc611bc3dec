"""Which constants get an activation energy, and the temperature at which they are given."""

from collections.abc import Collection
from dataclasses import replace

from crninfer.data.dataset import Dataset
from crninfer.errors import InputError
from crninfer.network.expressions import TEMPERATURE, Expression, names, product
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.network.temperature import Temperature
from crninfer.network.text import unused
from crninfer.problem.conditions import temperatures_differ

_FAR = 200.0  # degrees outside the data, where a number is more likely in another unit than meant


def with_arrhenius(network: Network, data: Dataset, reference: float | None) -> Network:
    """Where temperatures differ, each constant gets an activation energy, unless it already depends on them.

    Reactions that share a constant share its energy.
    """
    stated = any(r.activation is not None for r in network.reactions) if not network.plain else False
    if TEMPERATURE not in data.conditions:
        if reference is not None:
            raise InputError(f"{data.source}: --reference-temperature needs a column of temperatures.")
        return _at_reference(network) if stated else network
    if not (differ := temperatures_differ(data)) and not stated:
        return network
    middle = _reference(network, data, reference)
    taken, energies, reactions = {*network.species, *network.parameter_names}, dict[Expression, str](), []
    for number, r in enumerate(network.reactions, start=1):
        lead = network.leading(r) if not r.plain else []
        grouped = any(p.by in ("run", TEMPERATURE) for p in network.parameters if p.name in names(*lead))
        if differ and r.activation is None and TEMPERATURE not in r.names and not grouped:
            key = product(lead) if names(*lead) else float(number)
            stem = f"Ea_{key}" if isinstance(key, str) else f"Ea_{number}"
            r = replace(r, activation=energies.setdefault(key, unused(stem, taken)))
        reactions.append(r)
    fresh = (Parameter.signed(name) for name in energies.values() if name not in network.declared)
    kept = network.parameters if differ else _held(network, {r.activation for r in reactions})
    made = replace(network, reactions=tuple(reactions), parameters=(*kept, *fresh), reference=middle)
    return made if any(r.activation is not None for r in reactions) else network


def _reference(network: Network, data: Dataset, asked: float | None) -> Temperature:
    """The one asked for, or else the model's own, or else the middle of the data."""
    unit, own = data.temperature_unit or "K", network.reference
    seen = data.condition_values(TEMPERATURE)
    if asked is not None:
        found = Temperature(float(asked), unit)
    else:
        found = (own or Temperature(float(seen.min() + seen.max()) / 2, unit)).to(unit)
    if not (found.kelvin > 0 and seen.min() - _FAR < found.value < seen.max() + _FAR):
        raise InputError(
            f"The reference temperature must be in {unit}, like the data, and near them; not {found}."
        )
    if own and abs(found.kelvin - own.kelvin) > 1e-9 and _holds_constants(network):
        raise InputError(f"The model's fixed constants hold at {own}; drop --reference-temperature.")
    return found


def _holds_constants(network: Network) -> bool:
    fixed = {p.name for p in network.parameters if p.fixed}
    return any(r.fixed or fixed.intersection(names(*network.leading(r))) for r in network.reactions)


def _held(network: Network, energies: Collection[Expression | None]) -> tuple[Parameter, ...]:
    """One temperature says nothing of an energy, so one with a value keeps it."""
    return tuple(
        replace(p, fixed=True) if p.name in energies and p.value is not None and not p.by else p
        for p in network.parameters
    )


def _at_reference(network: Network) -> Network:
    """For data that state no temperature."""
    energies = {r.activation for r in network.reactions}
    return replace(
        network,
        reactions=tuple(replace(r, activation=None) for r in network.reactions),
        parameters=tuple(p for p in network.parameters if p.name not in energies),
        reference=None,
    )


def with_one_energy(network: Network) -> Network:
    """A large library shares one activation energy, since each would cost a sensitivity whether it acts or not."""
    name = unused("Ea", {*network.species, *network.parameter_names})
    reactions = tuple(
        r if r.activation is not None else replace(r, activation=name) for r in network.reactions
    )
    return replace(network, reactions=reactions, parameters=(*network.parameters, Parameter.signed(name)))
