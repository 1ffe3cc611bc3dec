"""The content of a format 1 result.json, as format 2."""

import re
from pathlib import PureWindowsPath
from typing import Any

import msgspec
import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.network.declarations import format_declarations
from crninfer.network.dimensions import format_unit, native_dimension
from crninfer.network.expressions import Expression, apply, power, product, total, write
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.network.rates import is_mass_action
from crninfer.network.reaction import Reaction
from crninfer.network.text import format_reaction, parse_network, unused
from crninfer.problem.observe import parse_observe
from crninfer.results.serial.schema import FORMAT, Gappy, Names

_FILE_SETTINGS = ("initial", "candidates", "keep", "exclude", "formulas")


# Only what the upgrade reads is typed here. The rest is checked afterwards, as format 2.
class _OldModel(msgspec.Struct):
    reactions: list[dict[str, Any]]
    alternatives: list[list[str]]
    initial: dict[str, dict[str, float]]
    observation: dict[str, dict[str, float]]
    spread: Gappy | None


class _OldData(msgspec.Struct):
    source: str
    columns: Names
    notes: list[str]
    runs: list[dict[str, Any]]


class _OldRecord(msgspec.Struct):
    species: Names
    problems: list[str]
    notes: list[str]
    units: dict[str, str | None]
    settings: dict[str, Any]
    networks: list[_OldModel]
    data: _OldData


def _saturates_a_catalyst(reaction: Reaction) -> bool:
    return reaction.kinetics == "saturating" and not reaction.powers.keys() <= reaction.change.keys()


def _spelt_out(reaction: Reaction, k: Expression) -> Reaction:
    """In format 1, `saturating` saturated catalysts too."""
    shares = (power(apply("/", x, apply("+", reaction.km, x)), order) for x, order in reaction.powers.items())
    return Reaction(reaction.reactants, reaction.products, reaction.k, rate=product([k, *shares]))


def _alternative(lines: list[str]) -> list[str]:
    reactions = parse_network(lines, "an alternative").reactions
    return [format_reaction(_spelt_out(r, r.k or 0.0) if _saturates_a_catalyst(r) else r) for r in reactions]


def _signals(model: _OldModel, old: _OldRecord, taken: set[str]) -> tuple[dict[str, str], dict[str, float]]:
    """Each column's formula, and the scales that were fitted, which format 1 folded into its weights."""
    observe = msgspec.convert(old.settings.get("observe"), str | list[str] | dict[str, str] | None)
    stated, signals, scales = parse_observe(observe, Dataset(old.data.columns, ())), {}, dict[str, float]()
    for column, weights in model.observation.items():
        scale, size = unused(f"scale_{column}", taken), next(iter(weights.values()), 0.0)
        fitted = "?" in stated.get(column, "") and size != 0
        summed = total(
            product([weight / size if fitted else weight, name]) for name, weight in weights.items()
        )
        signals[column] = write(product([scale, summed]) if fitted else summed)
        scales |= {scale: size} if fitted else {}
    return signals, scales


def _shifts(model: _OldModel, old: _OldRecord) -> np.ndarray:
    """[direction, constant and then initial value]"""
    width = len(model.reactions) + len(old.data.runs) * len(old.species)
    if any(len(row) != width for row in model.spread or ()):
        raise ValueError(f"each row of `spread` must hold {width} numbers")
    return np.nan_to_num(np.array(model.spread or [], float)).reshape(-1, width)


def _model(model: _OldModel, old: _OldRecord, learned: bool) -> dict[str, Any]:
    """A constant in a formula needs a name, or it could not carry its uncertainty."""
    network = parse_network([msgspec.convert(entry["text"], str) for entry in model.reactions], "a network")
    if len(network) != len(model.reactions) or network.without_constant:
        raise ValueError("each `text` must be one reaction with its constant")
    entries, named, runs, taken = [], dict[int, Parameter](), len(old.data.runs), set(old.species)
    for row, (entry, reaction) in enumerate(zip(model.reactions, network.reactions)):
        entry = entry | dict.fromkeys(("Ea", "Ea_low", "Ea_high"))
        entry["unit"] = format_unit(native_dimension(reaction), old.units["concentration"], old.units["time"])
        entry["mass_action"] = not learned and is_mass_action(network, reaction)
        if _saturates_a_catalyst(reaction):
            named[row] = Parameter(unused(f"k{row + 1}", taken), reaction.k, fixed=reaction.fixed)
            spelt = _spelt_out(reaction, named[row].name)
            entry |= {"text": format_reaction(spelt), "rate_law": spelt.rate_law()}
        entries.append(entry)
    signals, scales = _signals(model, old, taken)
    free, shifts = {row: p for row, p in named.items() if not p.fixed}, _shifts(model, old)
    of_values = np.pad(shifts[:, list(free)], ((0, 0), (0, len(scales))))[:, None].repeat(runs, axis=1)
    values = {p.name: p.value for p in free.values()} | scales
    spreads = {"spread": shifts.tolist(), "values_spread": of_values.tolist(), "run_spread": [[]] * runs}
    return {
        "reactions": entries,
        "declarations": list(format_declarations(Network((), (), tuple(named.values())))),
        "alternatives": list(map(_alternative, model.alternatives)),
        "signals": signals,
        "values": {name: [value] * runs for name, value in values.items()},
        "default_initial": {},
        **{key: [] for key in ("conditions", "derived", "optima")},
        "parameters": [{"name": name, "value": x, "low": None, "high": None} for name, x in scales.items()],
        **(dict.fromkeys(spreads) if model.spread is None else spreads),
    }


def _given_initial(old: _OldRecord) -> list[list[float | None]] | None:
    """A value was held if no direction of any network moves it."""
    shifts = [_shifts(m, old)[:, len(m.reactions) :] for m in old.networks if m.spread is not None]
    if not shifts:
        return None
    initial = np.array([[run[name] for name in old.species] for run in old.networks[0].initial.values()])
    return np.where(np.concatenate(shifts).any(axis=0).reshape(initial.shape), None, initial).tolist()  # type: ignore[call-overload]


def _file_names(old: _OldRecord) -> dict[str, str]:
    """By each path that the user typed, its file's name. It may have been typed on Windows."""
    typed = re.findall(r"(.+?\.\w+|.+)(?:, |$)", old.data.source)
    for text in map(old.settings.get, _FILE_SETTINGS):
        if isinstance(text, str) and (PureWindowsPath(text).root or not re.search("=|->", text)):
            typed.append(text)
    return {
        path: name for path in sorted(typed, key=len, reverse=True) if (name := PureWindowsPath(path).name)
    }


def upgrade(content: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError, KeyError or msgspec's ValidationError if it is damaged."""
    old = msgspec.convert(content, _OldRecord)
    files = _file_names(old)

    def cut(text: Any) -> Any:
        for path, name in files.items() if isinstance(text, str) else ():
            text = text.replace(path, name)
        return text

    problems = list(map(cut, old.problems))
    return content | {
        "format": FORMAT,
        "problems": problems,
        "findings": [
            {"kind": "runs" if "runs disagree" in text else "misfit", "message": text, "serious": True}
            for text in problems
        ],
        "held_out": None,
        "conditions": [],
        "periods": {},
        "units": old.units | {"temperature": None},
        "notes": list(map(cut, old.notes)),
        "settings": {name: cut(value) for name, value in old.settings.items()},
        "networks": [
            saved | _model(model, old, "neural" in content)
            for saved, model in zip(content["networks"], old.networks)
        ],
        "given_initial": _given_initial(old),
        "data": {
            "source": cut(old.data.source),
            "columns": old.data.columns,
            "notes": list(map(cut, old.data.notes)),
            "runs": [run | {"file": "", "labels": {}, "conditions": {}} for run in old.data.runs],
        },
    }
