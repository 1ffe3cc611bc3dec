"""What each column measures: a linear combination of species, perhaps with unknown scales."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.errors import InputError, nearest
from crninfer.network.model import Side
from crninfer.network.names import split, unquote
from crninfer.network.text import parse_side

ObserveLike = str | Iterable[str] | Mapping[str, str] | None
Signal = list[tuple[bool, Side]]
"""The parts of a column, each a sum of species with whether its scale is unknown."""

KNOWN = -1


@dataclass(frozen=True, eq=False)
class Observation:
    """column = Σ coefficient · scale · species, as entries sorted by column."""

    shape: tuple[int, int]  # columns, species
    column: np.ndarray
    species: np.ndarray
    coefficient: np.ndarray
    scale: np.ndarray  # which unknown scale multiplies the entry, or KNOWN

    @cached_property
    def n_scales(self) -> int:
        return int(self.scale.max(initial=KNOWN)) + 1

    def matrix(self, scales: np.ndarray) -> np.ndarray:
        matrix = np.zeros(self.shape)
        np.add.at(matrix, (self.column, self.species), self.coefficient * np.append(scales, 1.0)[self.scale])
        return matrix

    @cached_property
    def direct(self) -> dict[int, tuple[int, float]]:
        """For each species that a column gives outright: that column and its coefficient."""
        alone = (np.bincount(self.column)[self.column] == 1) & (self.scale == KNOWN)
        entries = zip(
            self.species[alone].tolist(), self.column[alone].tolist(), self.coefficient[alone].tolist()
        )
        return {species: (column, coefficient) for species, column, coefficient in entries}


def _parse_signal(text: str) -> Signal:
    if group := re.fullmatch(r"\?\s*\*?\s*\((.*)\)", text.strip()):
        return [(True, parse_side(group[1]))]
    return [(part.startswith("?"), parse_side(part.lstrip("?* "))) for part in split(text, "+")]


def parse_observe(observe: ObserveLike, data: Dataset) -> dict[str, Signal]:
    if isinstance(observe, Mapping):
        pairs = [[column, text] for column, text in observe.items()]
    else:
        lines = [observe] if isinstance(observe, str) else observe or []
        pairs = [split(item, "=") for line in lines for item in split(line, ";") if item]
    signals = {}
    for pair in pairs:
        try:
            if len(pair) != 2:
                raise ValueError("write it as 'Total = A + B' or 'signal = ? * A'")
            column, signal = unquote(pair[0]), _parse_signal(pair[1])
            if not all(part for _, part in signal):
                raise ValueError("a column must measure some species")
        except ValueError as error:
            raise InputError(f"observe {' = '.join(pair)!r}: {error}.") from None
        if column not in data.columns:
            raise InputError(
                f"observe: {data.source} has no column {column!r}.{nearest(column, data.columns)}"
            )
        signals[column] = signal
    return signals


def observed_species(data: Dataset, signals: Mapping[str, Signal]) -> list[str]:
    """Every species that some column speaks of, in the order of the columns."""
    names = (
        name
        for column in data.columns
        for _, part in signals.get(column, [(False, ((column, 1.0),))])
        for name, _ in part
    )
    return list(dict.fromkeys(names))


def observation_of(data: Dataset, signals: Mapping[str, Signal], species: Sequence[str]) -> Observation:
    index = {name: i for i, name in enumerate(species)}
    entries, unknown = [], 0
    for c, column in enumerate(data.columns):
        if column not in signals and column not in index:
            raise InputError(
                f"{data.source}: column {column!r} matches no species of the reactions.{nearest(column, species)} "
                "Drop it with --ignore, or say what it measures with --observe."
            )
        for scaled, part in signals.get(column, [(False, ((column, 1.0),))]):
            for name, coefficient in part:
                if name not in index:
                    raise InputError(f"observe: {name!r} is not a species.{nearest(name, species)}")
                entries.append((c, index[name], coefficient, unknown if scaled else KNOWN))
            unknown += scaled
    column_of, species_of, coefficients, scales = map(np.array, zip(*entries))
    return Observation((len(data.columns), len(species)), column_of, species_of, coefficients, scales)
