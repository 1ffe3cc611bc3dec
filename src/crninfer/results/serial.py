"""A record as the plain dictionary of result.json, and back."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from crninfer.data.dataset import Dataset, Run
from crninfer.errors import InputError
from crninfer.network.declarations import format_declarations
from crninfer.network.expressions import write
from crninfer.network.text import format_reaction
from crninfer.results.record import Estimate, Inclusion, Model, NoiseEstimate, Quantity, Record, Start

FORMAT = 2
_KEYS = {
    "format", "version", "command", "adequate", "problems", "timed_out", "species", "units", "log_likelihood",
    "credible", "networks", "reactions", "noise", "conservation", "notes", "start_times", "starts", "settings",
    "seed", "input_hash", "data",
}  # fmt: skip


def _listed(array: np.ndarray | None) -> list | None:
    """Nested lists, with null for NaN."""
    if array is None:
        return None
    missing = np.isnan(array)
    return (np.where(missing, None, array) if missing.any() else array).tolist()  # type: ignore[call-overload]


def _array(values: list | None, dtype: type = float) -> Any:
    return None if values is None else np.array(values, dtype)


def _quantities(quantities: Iterable[Quantity]) -> list[dict[str, Any]]:
    return [{key: x for key, x in vars(each).items() if key != "run" or x is not None} for each in quantities]


def _limits(name: str, quantity: Quantity | None) -> dict[str, float | None]:
    values = (None,) * 3 if quantity is None else (quantity.value, quantity.low, quantity.high)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values))


def _model_dict(model: Model, record: Record) -> dict[str, Any]:
    reactions = [
        {
            "equation": estimate.reaction.equation,
            "k": estimate.reaction.k,
            "k_low": estimate.low,
            "k_high": estimate.high,
            "unit": estimate.unit,
            "status": estimate.status,
            "rate_law": estimate.rate_law,
            "mass_action": estimate.mass_action,
            **_limits("Ea", estimate.activation),
            **(
                _limits("dH", estimate.enthalpy) | _limits("dS", estimate.entropy)
                if estimate.activation
                else {}
            ),
            "text": format_reaction(estimate.reaction),
            "equivalents": list(estimate.equivalents),
        }
        for estimate in model.estimates
    ]
    starts, spread, n = zip(record.data.runs, model.initial.tolist()), model.spread, len(record.species)
    return {
        "probability": model.probability,
        "score": model.score,
        "sse": model.sse,
        "log_likelihood": model.log_likelihood,
        "reactions": reactions,
        "declarations": list(format_declarations(model.network)),
        "parameters": _quantities(model.parameters),
        "derived": _quantities(model.derived),
        "optima": [
            {"log_likelihood": o.log_likelihood, "k": [*o.k], "parameters": [*o.parameters]}
            for o in model.optima
        ],
        "alternatives": [list(lines) for lines in model.alternatives],
        "inseparable": [list(group) for group in model.inseparable],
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


def _model(saved: dict[str, Any], species: tuple[str, ...], data: Dataset) -> Model:
    estimates = tuple(
        Estimate(parse_line(r["text"])[0], r["k_low"], r["k_high"], r["status"], tuple(r["equivalents"]))
        for r in saved["reactions"]
    )
    initial = np.array([[saved["initial"][run.name][name] for name in species] for run in data.runs], float)
    return Model(
        estimates,
        initial,
        np.array(
            [[saved["observation"][column].get(name, 0.0) for name in species] for column in data.columns]
        ),
        saved["sse"],
        saved["log_likelihood"],
        saved["probability"],
        saved["score"],
        tuple(map(tuple, saved["alternatives"])),
        tuple(map(tuple, saved["inseparable"])),
        None
        if saved["spread"] is None
        else _array(saved["spread"]).reshape(-1, len(estimates) + initial.size),
        saved["segments"]
        and tuple((_array(run["times"]), _array(run["states"])) for run in saved["segments"]),
    )


def to_dict(record: Record) -> dict[str, Any]:
    data = record.data
    runs = [
        {"name": run.name, "file": run.file, "labels": dict(run.labels)}
        | {"conditions": {name: values.tolist() for name, values in run.conditions.items()}}
        | {key: _listed(getattr(run, key)) for key in ("times", "values", "censored", "sd")}
        for run in data.runs
    ]
    return {
        "format": FORMAT,
        "version": record.version,
        "command": record.command,
        "adequate": record.adequate,
        "problems": list(record.problems),
        "findings": [{key: x for key, x in vars(each).items() if x is not None} for each in record.findings],
        "held_out": record.held_out,
        "timed_out": record.timed_out,
        **record.extras,
        "species": list(record.species),
        "conditions": list(data.conditions),
        "periods": dict(record.periods),
        "units": {"time": data.time_unit, "concentration": data.unit, "temperature": data.temperature_unit},
        "log_likelihood": record.best.log_likelihood,
        "credible": len(record.credible),
        "networks": [_model_dict(model, record) for model in record.networks],
        "reactions": [vars(entry) | {"stand_ins": list(entry.stand_ins)} for entry in record.reactions],
        "noise": asdict(record.noise),
        "conservation": list(record.conservation),
        "notes": list(record.notes),
        "start_times": list(record.start_times),
        "starts": [vars(start) | {"k": list(start.k)} for start in record.starts],
        "settings": dict(record.settings),
        "seed": record.seed,
        "input_hash": data.digest(),
        "data": {
            "source": data.source,
            "columns": list(data.columns),
            "notes": list(data.notes),
            "runs": runs,
        },
    }


def from_dict(saved: Any, source: str = "result") -> Record:
    found = saved.get("format") if isinstance(saved, dict) else None
    if found != FORMAT:
        raise InputError(
            f"{source}: its format is {found}, but this version of crninfer reads format {FORMAT}."
        )
    try:
        table, units, species = saved["data"], saved["units"], tuple(saved["species"])
        runs = tuple(
            Run(
                r["name"],
                _array(r["times"]),
                _array(r["values"]),
                _array(r["censored"], bool),
                _array(r["sd"]),
            )
            for r in table["runs"]
        )
        data = Dataset(
            tuple(table["columns"]),
            runs,
            units["time"],
            units["concentration"],
            table["source"],
            tuple(table["notes"]),
        )
        return Record(
            command=saved["command"],
            species=species,
            data=data,
            start_times=tuple(saved["start_times"]),
            networks=tuple(_model(model, species, data) for model in saved["networks"]),
            reactions=tuple(
                Inclusion(**r | {"stand_ins": tuple(r["stand_ins"])}) for r in saved["reactions"]
            ),
            noise=NoiseEstimate(**saved["noise"]),
            problems=tuple(saved["problems"]),
            notes=tuple(saved["notes"]),
            conservation=tuple(saved["conservation"]),
            starts=tuple(Start(**start | {"k": tuple(start["k"])}) for start in saved["starts"]),
            timed_out=saved["timed_out"],
            settings=saved["settings"],
            seed=saved["seed"],
            version=saved["version"],
            extras={key: value for key, value in saved.items() if key not in _KEYS},
        )
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{source}: the result is damaged ({type(error).__name__}: {error}).") from None
