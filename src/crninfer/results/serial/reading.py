"""A record from result.json. The schema checks each type, and this checks that the parts agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from crninfer.data.additions import Additions
from crninfer.data.dataset import Dataset, Run
from crninfer.errors import InputError
from crninfer.network.expressions import TEMPERATURE, TIME, names, parse
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction
from crninfer.network.text import parse_network
from crninfer.results.record import Estimate, Model, Quantity, Record, Spread
from crninfer.results.serial import schema
from crninfer.results.serial.format_1 import upgrade
from crninfer.results.serial.schema import FORMAT, THERMAL, SavedModel, SavedReaction, SavedRecord
from crninfer.results.sums import parts_of


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _array(key: str, values: Any, *shape: int, dtype: type = float) -> np.ndarray:
    fault = f"`{key}` must be {' by '.join(map(str, shape))} numbers"
    try:
        array: np.ndarray = np.array(values, dtype)
    except ValueError:  # its rows differ in length
        raise ValueError(fault) from None
    # JSON shows no size past the first that is zero.
    _require(array.shape == (shape[: shape.index(0) + 1] if 0 in shape else shape), fault)
    return array.reshape(shape)


def _rising(key: str, values: Sequence[float]) -> np.ndarray:
    times = np.array(values, float)
    _require((np.diff(times) >= 0).all(), f"`{key}` must rise")
    return times


def _fields(saved: msgspec.Struct, fields: type[msgspec.Struct]) -> dict[str, Any]:
    return {name: getattr(saved, name) for name in fields.__struct_fields__}


def _additions(saved: schema.SavedAdditions) -> Additions:
    rows = len(saved.time)
    time, until, volume = (_array(key, getattr(saved, key), rows) for key in ("time", "until", "volume"))
    _require((until >= time).all(), "an addition ends before it begins")
    amounts = _array("amounts", saved.amounts, rows, len(saved.species))
    return Additions(saved.species, time, until, volume, amounts, saved.start_volume)


def _run(saved: schema.SavedRun, columns: int) -> Run:
    rows = len(saved.times)
    return Run(
        saved.name,
        _rising("times", saved.times),
        _array("values", saved.values, rows, columns),
        None if saved.censored is None else _array("censored", saved.censored, rows, columns, dtype=bool),
        None if saved.sd is None else _array("sd", saved.sd, rows, columns),
        {name: _array("conditions", values, rows) for name, values in saved.conditions.items()},
        saved.labels,
        saved.file,
        _additions(saved.additions) if saved.additions else None,
    )


def _data(saved: SavedRecord) -> Dataset:
    table, units = saved.data, saved.units
    runs = tuple(_run(run, len(table.columns)) for run in table.runs)
    for key, listed in (
        ("species", saved.species),
        ("columns", table.columns),
        ("runs", [r.name for r in runs]),
    ):
        _require(len(set(listed)) == len(listed), f"`{key}` holds a name twice")
    _require(all({*run.conditions} == {*saved.conditions} for run in runs), "a run has other `conditions`")
    starts = _array("start_times", saved.start_times, len(runs))
    _require((starts <= [run.times[0] for run in runs]).all(), "a run has a sample before its start")
    _require(saved.noise.sd.keys() == {*table.columns}, "`noise` needs an sd for each column")
    _require(saved.periods.keys() <= {*table.columns}, "`periods` names an unknown column")
    _require({*table.loadings} <= {*saved.conditions}, "`loadings` names an unknown condition")
    about = units.time, units.concentration, table.source, table.notes, units.temperature
    return Dataset(table.columns, runs, *about, table.loadings)


def _network(saved: SavedModel, species: tuple[str, ...]) -> Network:
    parsed = parse_network([*(r.text for r in saved.reactions), *saved.declarations], "a network")
    _require(len(parsed) == len(saved.reactions), "each `text` must be one reaction")
    reacting = {name for r in parsed.reactions for name, _ in r.reactants + r.products}
    reacting |= {name for event in parsed.events for name, _ in event.changes}
    _require(reacting <= {*species}, "a reaction holds an unknown species")
    _require(parsed.without_constant is None, "a reaction has no constant")
    _require(all(p.value is not None for p in parsed.parameters), "a parameter has no value")
    for r, entry in zip(parsed.reactions, saved.reactions):
        _require(r.k is None or r.k == entry.k, f"the `k` of {r.equation} is not that of its `text`")
        _require(r.activation is None or parsed.reference, "an Ea has no reference temperature")
    return replace(
        parsed,
        species=species,
        reactions=tuple(
            r if r.k == entry.k else replace(r, k=entry.k)
            for r, entry in zip(parsed.reactions, saved.reactions)
        ),
        conditions=saved.conditions,
        initial=tuple((name, parse(text)) for name, text in saved.default_initial.items()),
    )


def _estimate(saved: SavedReaction, reaction: Reaction) -> Estimate:
    thermal: dict[str, Any] = {}
    for key, (field, name, unit) in THERMAL.items():
        if status := getattr(saved, f"{key}_status"):
            value, low, high = (getattr(saved, key + end) for end in ("", "_low", "_high"))
            thermal[field] = Quantity(name, value, low, high, unit, status)
    described = saved.status, saved.equivalents, saved.unit, saved.rate_law, saved.mass_action
    return Estimate(reaction, saved.k_low, saved.k_high, *described, **thermal)


def _spread(saved: SavedModel, runs: int, n: int) -> Spread | None:
    if saved.spread is None:
        return None
    count, m, own = len(saved.spread), len(saved.reactions), saved.run_spread or [[]]
    shifts = _array("spread", saved.spread, count, m + runs * n)
    values = _array("values_spread", saved.values_spread, count, runs, len(saved.values))
    return Spread(
        shifts[:, :m],
        np.concatenate([shifts[:, m:].reshape(count, runs, n), values], axis=2),
        _array("run_spread", own, runs, len(own[0]), n + len(saved.values)),
    )


def _segments(saved: SavedModel, data: Dataset, n: int) -> tuple[tuple[np.ndarray, np.ndarray], ...] | None:
    if saved.segments is None:
        return None
    _require(len(saved.segments) == len(data.runs), "`segments` needs an entry for each run")
    return tuple(
        (_rising("times", run.times), _array("states", run.states, len(run.times), n))
        for run in saved.segments
    )


def _model(saved: SavedModel, species: tuple[str, ...], data: Dataset) -> Model:
    network, runs, n, m = _network(saved, species), len(data.runs), len(species), len(saved.reactions)
    signals = tuple(parse(saved.signals[column]) for column in data.columns)
    known = {*species, *data.conditions, *network.declared, *saved.values, TIME}
    for name in {
        *network.formula_names,
        *names(*signals),
        *network.conditions,
        *[TEMPERATURE] * bool(network.reference),
    } - known:
        raise ValueError(f"{name!r} has no value")
    _require(all(0 <= i < m for group in saved.inseparable for i in group), "`inseparable` names no reaction")
    sizes = {(len(optimum.k), len(optimum.parameters)) for optimum in saved.optima}
    _require(sizes <= {(m, len(saved.parameters))}, "an entry of `optima` has too few or too many values")
    return Model(
        network=network,
        estimates=tuple(map(_estimate, saved.reactions, network.reactions)),
        initial=np.array([[saved.initial[run.name][name] for name in species] for run in data.runs]),
        observation=np.array(
            [[saved.observation[c].get(name, 0.0) for name in species] for c in data.columns]
        ),
        signals=signals,
        values={name: _array("values", values, runs) for name, values in saved.values.items()},
        spread=_spread(saved, runs, n),
        segments=_segments(saved, data, n),
        **_fields(saved, schema.ModelFields),
    )


def _record(content: dict[str, Any]) -> Record:
    saved = msgspec.convert(content, SavedRecord)
    extras = {key: value for key, value in content.items() if key not in SavedRecord.__struct_fields__}
    msgspec.convert(extras, schema.SavedExtras)
    msgspec.convert(saved.settings, schema.SavedSettings)
    data, given = _data(saved), saved.given_initial
    _require(len({m.probability is None for m in saved.networks}) == 1, "a network has no `probability`")
    record = Record(
        data=data,
        networks=tuple(_model(model, saved.species, data) for model in saved.networks),
        given_initial=None
        if given is None
        else _array("given_initial", given, len(data.runs), len(saved.species)),
        extras=extras,
        **_fields(saved, schema.RecordFields),
    )
    _require(record.problems == saved.problems, "`problems` are not the serious `findings`")
    _require(all(0 <= claim.probability <= 1 for claim in record.claims), "a claim has no probability")
    _require(
        {order.name for order in record.orders} <= {*record.species, *data.conditions},
        "`orders` names an unknown species",
    )
    parts = {name for each in parts_of(record.sums).values() for name in each}
    _require(parts <= {*data.columns}, "`sums` names an unknown column")
    return record


def from_dict(content: Any, source: str = "result") -> Record:
    """Of any format so far."""
    found = content.get("format") if isinstance(content, dict) else None
    if found not in (1, FORMAT):
        raise InputError(
            f"{source}: its format is {str(found)[:20]}, but this version of crninfer reads formats 1 and {FORMAT}."
        )
    try:
        return _record(content if found == FORMAT else upgrade(content))
    except KeyError as error:
        raise InputError(f"{source}: the result is damaged: {error} is missing.") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{source}: the result is damaged: {str(error).rstrip('.')}.") from None


def from_json(text: str, source: str = "result") -> Record:
    try:
        content = msgspec.json.decode(text)  # unlike `json`, it refuses NaN and infinity
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{source}: the result is damaged: {error}.") from None
    return from_dict(content, source)
