"""Known inputs: which columns are conditions, and how each goes through a run."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from crninfer.data.dataset import Dataset, Run
from crninfer.errors import InputError, nearest
from crninfer.network.expressions import TEMPERATURE, TIME, Expression, names, product
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.network.temperature import Temperature
from crninfer.network.text import unused

# In kelvin. A bath holds no better than this, and a usual rate changes by only 3% over it.
_SAME_TEMPERATURE = 0.5
_FAR = 200.0  # degrees outside the data, where a number is more likely in another unit than meant
_SAME_THROUGHOUT = 2.0  # the swing within a run that a thermostat may show, with no trend to learn from


def loadings(data: Dataset) -> list[str]:
    """The columns that repeat one value throughout each run, which no measurement does.

    One that is always zero is a species that never appears.
    """
    steady, repeated = np.ones(len(data.columns), bool), np.zeros(len(data.columns), bool)
    used = repeated.copy()
    for run in data.runs:
        top = np.fmax.reduce(run.measured)
        steady &= (top == np.fmin.reduce(run.measured)) & (top >= 0)
        repeated |= np.isfinite(run.measured).sum(axis=0) >= 3
        used |= top > 0
    found = steady & repeated & used & [name not in data.added for name in data.columns]
    return [] if (found | ~used).all() else [name for name, chosen in zip(data.columns, found) if chosen]


def as_conditions(data: Dataset, columns: Collection[str]) -> Dataset:
    """With these columns as known inputs. Replicates are averaged, and gaps are bridged by lines."""
    if not columns:
        return data
    keep = [c for c, name in enumerate(data.columns) if name not in columns]

    def moved(run: Run) -> Run:
        found = {}
        for name in columns:
            known = np.isfinite(values := run.values[:, data.columns.index(name)])
            found[name] = np.interp(run.times, *_by_time(run.times[known], values[known]))
        censored, sd = (x if x is None else x[:, keep] for x in (run.censored, run.sd))
        conditions = {**run.conditions, **found}
        return replace(run, values=run.values[:, keep], censored=censored, sd=sd, conditions=conditions)

    return replace(data, columns=tuple(data.columns[c] for c in keep), runs=tuple(map(moved, data.runs)))


def _by_time(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, first, which = np.unique(times, return_index=True, return_inverse=True)
    return distinct, values[first] + np.bincount(which, values - values[first][which]) / np.bincount(which)


def level(data: Dataset, name: str) -> np.ndarray:
    """[run] A condition's mean, which is exact where it is steady."""
    return np.array([(x := run.conditions[name])[0] + np.mean(x - x[0]) for run in data.runs])


def _kelvins(data: Dataset, difference: float) -> float:
    unit = data.temperature_unit or "K"
    return Temperature(difference, unit).kelvin - Temperature(0.0, unit).kelvin


def _swing(data: Dataset, name: str) -> float:
    return max(float(np.ptp(run.conditions[name])) for run in data.runs)


def _changes(data: Dataset, name: str) -> bool:
    swing = _swing(data, name)
    return _kelvins(data, swing) > _SAME_TEMPERATURE if name == TEMPERATURE else swing > 0


def varying(data: Dataset, used: Collection[str]) -> list[str]:
    """Of the names in use, time and the conditions that change during some run. Time leads, if there are any."""
    found = [name for name in data.conditions if name in used and _changes(data, name)]
    return [TIME, *found] if found or TIME in used else []


def course(run: Run, start: float, inputs: Iterable[str]) -> np.ndarray:
    """[knot, input] Time and some conditions from a run's start on, without the knots at which none bends."""
    knots = np.unique(np.append(start, run.times[run.times > start]))
    columns = [
        knots if name == TIME else np.interp(knots, *_by_time(run.times, run.conditions[name]))
        for name in inputs
    ]
    if len(columns) < 2:
        return np.full((len(columns),) * 2, start)
    table = np.column_stack(columns)
    slopes = np.diff(table[:, 1:], axis=0) / np.diff(knots)[:, None]
    bends = ~np.isclose(slopes[1:], slopes[:-1], rtol=1e-9, atol=0).all(axis=1)
    return table[np.concatenate([[True], bends, [True]])[: len(knots)]]


def temperatures_differ(data: Dataset) -> bool:
    if TEMPERATURE not in data.conditions:
        return False
    between, within = float(np.ptp(level(data, TEMPERATURE))), _swing(data, TEMPERATURE)
    return _kelvins(data, between) > _SAME_TEMPERATURE or _kelvins(data, within) > _SAME_THROUGHOUT


def groups(data: Dataset, by: str) -> list[str]:
    """[run] The label of its group."""
    if by == "run":
        return [run.name for run in data.runs]
    if by in data.conditions:
        if by in varying(data, [by]):
            raise InputError(f"{data.source}: {by} changes during a run, so it cannot group the runs.")
        return [f"{value:.6g}" for value in level(data, by)]
    known = ["run", *data.conditions, *data.runs[0].labels]
    if not all(by in run.labels for run in data.runs):
        raise InputError(f"{data.source}: no column {by!r} has one value in each run.{nearest(by, known)}")
    return [run.labels[by] for run in data.runs]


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
    seen = np.concatenate([run.conditions[TEMPERATURE] for run in data.runs])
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
