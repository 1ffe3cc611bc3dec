"""What a new run starts from: initial values, conditions and parameters, each as a number."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from crninfer.data.additions import VOLUME_NAME, Additions
from crninfer.errors import InputError, nearest
from crninfer.network.assignments import parse_assignments
from crninfer.network.expressions import TEMPERATURE, TIME, Expression, is_number, names, product
from crninfer.network.model import Network
from crninfer.network.rates import TRACE, Rates, trace_levels
from crninfer.network.table import Table
from crninfer.network.temperature import Temperature
from crninfer.ode.formulas import Formulas, value_of
from crninfer.ode.schedule import STEADY

if TYPE_CHECKING:
    from crninfer.data.additions_table import AdditionsLike

type StartLike = Mapping[str, Any] | Sequence[float] | np.ndarray | str | None
"""A mapping or text such as `A=1,cat=0.02,*=0`, or a value for each species in order."""

_NOTHING = np.empty(0)
_REMEMBERED = 8  # networks; laying out one's formulas takes far longer than a solve


def _by_name(network: Network, initial: StartLike) -> dict[str, Expression | None]:
    if initial is None or isinstance(initial, str) or hasattr(initial, "keys"):
        return parse_assignments({} if initial is None else initial)  # type: ignore[arg-type]
    if np.ndim(initial) != 1 or len(initial) != len(network.species):
        raise InputError(f"initial: expected a value for each of {', '.join(network.species)}.")
    return parse_assignments(dict(zip(network.species, initial)))


def read_dosing(
    network: Network,
    initial: StartLike,
    additions: AdditionsLike,
    units: tuple[str | None, str | None],
    volume: float | None = None,
) -> tuple[StartLike, Additions | None]:
    """The initial values without the volume, and the additions of a new run. `units` are of time and concentration."""
    if additions is None or isinstance(additions, Additions):
        return initial, additions
    from crninfer.data.additions_table import read_additions

    given = _by_name(network, initial)
    stated = volume if VOLUME_NAME in network.index else given.pop(VOLUME_NAME, volume)
    return given, read_additions(
        additions, {"": (stated, "") if isinstance(stated, float) else None}, *units
    ).get("")


def numeric_start(network: Network, initial: StartLike) -> np.ndarray | None:
    """The initial values, if they are just a number for each species, as in most calls. The solver checks them."""
    if isinstance(initial, np.ndarray):
        fits = initial.shape == (len(network.species),) and initial.dtype.kind == "f"
        return initial.astype(float) if fits else None
    if isinstance(initial, dict) and all(name in network.index or name == "*" for name in initial):
        values = [initial.get(name, initial.get("*")) for name in network.species]
        return np.array(values, float) if all(isinstance(value, int | float) for value in values) else None
    return None


def read_setting(
    network: Network, initial: StartLike, defaults: Mapping[str, float] | None = None
) -> dict[str, float]:
    """A value for each species, and for each other name that the rates need.

    `defaults` and then the network's own values fill in what is not given. `*` stands for species alone.
    """
    given, defaults = _by_name(network, initial), defaults or {}
    rest = {} if "*" not in given else dict.fromkeys(network.species, given.pop("*"))
    starts = {**dict(network.initial), **rest, **defaults, **given}
    others = [*network.formula_names]
    others += [name for name in network.conditions if name in defaults]  # which a rival network may need
    others += [TEMPERATURE] * (network.reference is not None)
    others += names(*(starts.get(name) for name in network.species if not is_number(starts.get(name))))
    needed = [name for name in dict.fromkeys(others) if name not in network.index and name != TIME]
    known = {*network.species, *needed, *network.conditions, *network.declared, *defaults}
    for name in given.keys() - known:
        raise InputError(f"initial: {name!r} is not in the network.{nearest(name, known)}")
    own = {p.name: p.value for p in network.parameters}
    own[TEMPERATURE] = network.reference.value if network.reference else None
    own |= starts  # type: ignore[arg-type]
    setting: dict[str, float] = {}
    for name in needed:
        if not isinstance(value := own.get(name), int | float):
            raise InputError(
                f"{name} has no value. Give '{name}=1' among the initial values, or as a line of the model."
            )
        setting[name] = value
    if network.reference and Temperature(setting[TEMPERATURE], network.reference.unit).kelvin <= 0:
        raise InputError(
            f"initial: the temperature, in {network.reference.unit}, must be above absolute zero."
        )
    for name in network.species:
        if (start := starts.get(name)) is None or not (is_number(start) or set(names(start)) <= set(needed)):
            raise InputError(
                f"initial: {name} needs a finite value of zero or more; add '*=0' to start the rest at zero."
            )
        setting[name] = value_of(start, setting)
        if not (network.signed or setting[name] >= 0) or not math.isfinite(setting[name]):
            raise InputError(f"initial: {name} needs a finite value of zero or more, not {setting[name]:g}.")
    return setting


class Prepared(NamedTuple):
    """What `solve` takes, but for the initial values."""

    table: Table
    inputs: np.ndarray
    course: np.ndarray
    per_k: np.ndarray | None  # the table's constants over the leading ones
    traced: np.ndarray  # [2, ·] the inputs that say where a species is used up, and those species


@lru_cache(maxsize=_REMEMBERED)
def _laid_out(network: Network) -> tuple[Rates, Formulas, np.ndarray]:
    """Its rates; the formulas of their inputs, their multipliers and the leading constants; and `Prepared.traced`."""
    for reaction in network.reactions:
        if reaction.activation is not None and network.reference is None:
            raise InputError(
                f"{reaction.equation} has an Ea, so add a line such as 'reference temperature = 25 °C'."
            )
    rates = Rates.of(network)
    leading = [product(network.leading(reaction)) for reaction in network.reactions]
    traced = [
        (rates.inputs.index(TRACE + name), i)
        for name, i in network.index.items()
        if TRACE + name in rates.inputs
    ]
    return (
        rates,
        Formulas([*rates.inputs, *rates.multipliers, *leading]),
        np.array(traced, int).reshape(-1, 2).T,
    )


def prepare(network: Network, setting: Mapping[str, float], start_time: float) -> Prepared:
    if network.plain:
        return Prepared(network.table, _NOTHING, STEADY, None, _NOTHING)
    rates, formulas, traced = _laid_out(network)
    found = formulas.values({**setting, **{TRACE + name: 1.0 for name in network.species}, TIME: start_time})[
        0
    ]
    first, end = len(rates.inputs), len(rates.inputs) + len(rates.multipliers)
    inputs, multipliers, leads = found[:first], found[first:end], found[end:]
    per_k = multipliers[rates.multiplier[rates.table.term]]
    if not np.isfinite(found).all():
        raise InputError("A formula of the parameters has no finite value; look for a division by zero.")
    course = np.full((len(rates.varying),) * 2, float(start_time))
    table = rates.table._replace(k=rates.table.k * per_k)
    return Prepared(table, inputs, course, per_k / np.where(leads != 0, leads, 1.0), traced)


@lru_cache(maxsize=_REMEMBERED)
def as_it_stands(network: Network, start_time: float) -> Prepared:
    """At its own values of the parameters and conditions."""
    return prepare(network, read_setting(network, "*=0"), start_time)


def start_of(prepared: Prepared, x0: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """The initial values and then the inputs. `amounts` [species] say how much of each is typical."""
    if not len(prepared.inputs):
        return x0
    start = np.concatenate((x0, prepared.inputs))
    if prepared.traced.size:
        start[len(x0) + prepared.traced[0]] = trace_levels(amounts)[prepared.traced[1]]
    return start
