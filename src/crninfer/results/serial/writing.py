"""A record as the plain dictionary of result.json."""

import json
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from crninfer.data.additions import Additions
from crninfer.data.dataset import Dataset
from crninfer.network.declarations import format_declarations
from crninfer.network.expressions import write
from crninfer.network.text import format_reaction
from crninfer.results.record import Estimate, Model, Record
from crninfer.results.serial.schema import FORMAT, THERMAL, ModelFields, RecordFields


def _listed(array: np.ndarray | None) -> list | None:
    """Nested lists, with null for NaN."""
    if array is None:
        return None
    missing = np.isnan(array)
    return (np.where(missing, None, array) if missing.any() else array).tolist()  # type: ignore[call-overload]


def _plain(owner: Record | Model, fields: type[msgspec.Struct]) -> dict[str, Any]:
    """These fields as they read back from JSON, with lists for tuples and no NumPy numbers."""
    found = {name: getattr(owner, name) for name in fields.__struct_fields__}
    return json.loads(json.dumps(msgspec.to_builtins(found, enc_hook=lambda number: number.tolist())))


def _without_nulls(entries: Iterable[dict[str, Any]], *kept: str) -> list[dict[str, Any]]:
    return [{key: x for key, x in entry.items() if x is not None or key in kept} for entry in entries]


def _reaction(estimate: Estimate) -> dict[str, Any]:
    thermal: dict[str, Any] = dict.fromkeys(("Ea", "Ea_low", "Ea_high"))
    for key, (field, _, _) in THERMAL.items() if estimate.activation else ():
        for end, part in (("", "value"), ("_low", "low"), ("_high", "high"), ("_status", "status")):
            thermal[key + end] = getattr(getattr(estimate, field), part, None)
    return {
        "equation": estimate.reaction.equation,
        "k": estimate.reaction.k,
        "k_low": estimate.low,
        "k_high": estimate.high,
        "unit": estimate.unit,
        "status": estimate.status,
        "rate_law": estimate.rate_law,
        "mass_action": estimate.mass_action,
        **thermal,
        "text": format_reaction(estimate.reaction),
        "equivalents": list(estimate.equivalents),
    }


def _model(model: Model, record: Record) -> dict[str, Any]:
    starts, spread, n = zip(record.data.runs, model.initial.tolist()), model.spread, len(record.species)
    plain = _plain(model, ModelFields)
    return plain | {
        **{key: _without_nulls(plain[key], "value", "low", "high") for key in ("parameters", "derived")},
        "reactions": [_reaction(estimate) for estimate in model.estimates],
        "declarations": list(format_declarations(model.network)),
        "conditions": list(model.network.conditions),
        "default_initial": {name: write(formula) for name, formula in model.network.initial},
        "initial": {run.name: dict(zip(record.species, values)) for run, values in starts},
        "observation": {
            column: {record.species[i]: float(row[i]) for i in row.nonzero()[0]}
            for column, row in zip(record.data.columns, model.observation)
        },
        "signals": {column: write(signal) for column, signal in zip(record.data.columns, model.signals)},
        "values": {name: values.tolist() for name, values in model.values.items()},
        "spread": spread and np.hstack([spread.constants, *spread.runs[:, :, :n].swapaxes(0, 1)]).tolist(),
        "values_spread": spread and spread.runs[:, :, n:].tolist(),
        "run_spread": spread and spread.own.tolist(),
        "segments": model.segments
        and [{"times": t.tolist(), "states": x.tolist()} for t, x in model.segments],
    }


def _additions(additions: Additions) -> dict[str, Any]:
    rows = {key: _listed(getattr(additions, key)) for key in ("time", "until", "volume", "amounts")}
    return {"species": list(additions.species), **rows, "start_volume": additions.start_volume}


def _data(data: Dataset) -> dict[str, Any]:
    runs = [
        {"name": run.name, "file": run.file, "labels": dict(run.labels)}
        | {"conditions": {name: values.tolist() for name, values in run.conditions.items()}}
        | {key: _listed(getattr(run, key)) for key in ("times", "values", "censored", "sd")}
        | ({"additions": _additions(run.additions)} if run.additions else {})
        for run in data.runs
    ]
    table = {"source": data.source, "columns": list(data.columns), "notes": list(data.notes), "runs": runs}
    return table | ({"loadings": list(data.loadings)} if data.loadings else {})


def to_dict(record: Record) -> dict[str, Any]:
    data, plain = record.data, _plain(record, RecordFields)
    return {
        "format": FORMAT,
        "adequate": record.adequate,
        "problems": list(record.problems),
        **plain,
        "findings": _without_nulls(plain["findings"]),
        **record.extras,
        "conditions": list(data.conditions),
        "units": {"time": data.time_unit, "concentration": data.unit, "temperature": data.temperature_unit},
        "log_likelihood": record.best.log_likelihood,
        "credible": len(record.credible),
        "networks": [_model(model, record) for model in record.networks],
        "given_initial": _listed(record.given_initial),
        "input_hash": data.digest(),
        "data": _data(data),
    }
