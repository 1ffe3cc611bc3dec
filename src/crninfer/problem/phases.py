"""Runs that differ in more than their data: in what a parameter stands for, or in having first come to rest."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crninfer.network.expressions import Expression

KNOWN = -1  # in place of a position in θ
FRESH = -1  # in place of a rest


class Phase(NamedTuple):
    """A run, or a rest: a stretch before it that goes on until nothing changes."""

    overrides: Mapping[
        str, float | str
    ]  # by fixed parameter, the number or the other parameter that it is here
    starts: Mapping[str, Expression]  # by species, what it is set to
    after: int = FRESH  # the rest at whose end the other species start


def overridden(
    phases: Sequence[Phase], sources: Mapping[str, np.ndarray], known: Mapping[str, np.ndarray | float]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray | float]]:
    """By name, [phase] its place in θ and its known value. Before the overrides, all phases are alike."""
    places = {name: np.full(len(phases), each[0]) for name, each in sources.items()}
    values = {name: np.full(len(phases), np.ravel(each)[0]) for name, each in known.items()}
    for i, phase in enumerate(phases):
        for name, meaning in phase.overrides.items():
            if isinstance(meaning, str) and meaning in sources:
                places.setdefault(name, np.full(len(phases), KNOWN))[i] = sources[meaning][0]
            else:
                values[name][i] = np.ravel(known[meaning])[0] if isinstance(meaning, str) else meaning
    return places, {**values}
