"""Mechanisms with different species, tied to the same values and then listed in one result."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from crninfer.errors import InputError
from crninfer.files import PathLike, is_inline
from crninfer.network.expressions import names
from crninfer.network.model import Network
from crninfer.network.read import NetworkLike, read_network
from crninfer.problem.initial import Given, Stated
from crninfer.problem.observe import signal_formula
from crninfer.problem.pose import Measurements
from crninfer.problem.problem import Problem
from crninfer.results.record import Model

type ModelsLike = Mapping[str, NetworkLike] | Iterable[PathLike]
"""Reactions by name, or files, which are named after their stems."""


def read_models(models: ModelsLike | None) -> dict[str, Network]:
    if not isinstance(models, Mapping):
        paths = [models] if isinstance(models, str | os.PathLike | Network) else list(models or ())
        if not all(isinstance(path, str | os.PathLike) and not is_inline(path, "->") for path in paths):
            raise InputError("Give each model a name, as in {'direct': ['A -> C'], ...}, or give files.")
        for stem, count in Counter(Path(path).stem for path in paths).items():
            if count > 1:
                raise InputError(f"Two models would be named {stem!r}. Give each file a name of its own.")
        return {Path(path).stem: read_network(path) for path in paths}
    found = {}
    for name, reactions in models.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A model's name must be text, not {name!r}.")
        try:
            found[name] = read_network(reactions)
        except InputError as error:
            raise InputError(f"Model {name!r}: {error}") from None
    return found


def together(networks: Iterable[Network]) -> Network:
    """All their reactions, from which to judge what the columns are."""
    listed = list(networks)
    return Network.of(
        (r for each in listed for r in each.reactions), (name for each in listed for name in each.species)
    )


def names_in(network: Network) -> set[str]:
    return {*network.species, *network.formula_names}


def pose_all(
    measured: Measurements,
    networks: Mapping[str, Network],
    given: Given,
    start_time: float | None,
    reference_temperature: float | None,
) -> dict[str, Problem]:
    """Each must explain every column, so a measured species that it lacks stays as it started."""
    data, everything = measured.data, together(networks.values()).species
    signals = (signal_formula(column, text, everything, []) for column, text in measured.signals.items())
    seen = {
        *(column for column in data.columns if column not in measured.signals),
        *names(*signals),
        *data.added,
    }

    def posed(name: str, start: float | None) -> Problem:
        network = networks[name]
        lacking = [each for each in everything if each in seen and each not in network.index]
        own = {"*", *data.conditions, *data.columns, *lacking, *names_in(network)}
        absent = {each: 0.0 for each in lacking if each not in data.columns}  # dosed, or part of a signal
        stated = Stated([{**absent, **{key: x for key, x in run.items() if key in own}} for run in given])
        network = replace(network, species=(*network.species, *lacking))
        try:
            return measured.pose(network, stated, start, reference_temperature)
        except InputError as error:
            raise InputError(f"Model {name!r}: {error}") from None

    problems = {name: posed(name, start_time) for name in networks}
    if len({each.samples.start_times.tobytes() for each in problems.values()}) > 1:
        problems = {
            name: posed(name, 0.0) for name in networks
        }  # one has values for time 0, so all start then
    species = {name for each in problems.values() for name in each.network.species}
    for model, problem in problems.items():
        for name in species.intersection([*problem.network.parameter_names, *problem.network.declared]):
            raise InputError(
                f"{name} is a parameter of model {model!r} and a species of another. Rename one."
            )
    return problems


def on_same_species(models: Sequence[Model]) -> list[Model]:
    """With the first one's species, and then the others'. A model leaves those that it lacks as they start.

    What nobody measured or added, such as an intermediate, starts a new run at zero.
    """
    species = tuple(dict.fromkeys(name for model in models for name in model.network.species))
    starts = {name: x for m in reversed(models) for name, x in zip(m.network.species, m.initial.T)}
    measured = set(names(*(signal for model in models for signal in model.signals)))
    empty = tuple((name, 0.0) for name in species if name not in measured and not starts[name].any())

    def widened(model: Model) -> Model:
        own, spread = model.network.index, model.spread
        places = [own.get(name, -1) for name in species]

        def placed(array: np.ndarray) -> np.ndarray:
            """Its last axis holds the species, and may go on with other numbers."""
            padded = np.concatenate([array, np.zeros((*array.shape[:-1], 1))], axis=-1)
            return padded[..., [*places, *range(len(own), array.shape[-1])]]

        conditions = tuple(name for name in model.network.conditions if name not in species)
        others = np.column_stack([starts[name] * (name not in own) for name in species])
        return replace(
            model,
            network=replace(model.network, species=species, conditions=conditions, initial=empty),
            initial=placed(model.initial) + others,
            observation=placed(model.observation),
            spread=spread and replace(spread, runs=placed(spread.runs), own=placed(spread.own)),
        )

    return [widened(model) for model in models]
