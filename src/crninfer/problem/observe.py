"""What each column measures: a species, or a formula of species and parameters."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.errors import InputError, nearest
from crninfer.network.expressions import (
    FUNCTIONS,
    Apply,
    Expression,
    factors,
    is_number,
    names,
    parse,
    product,
    total,
)
from crninfer.network.names import split, unquote
from crninfer.network.parameters import Parameter
from crninfer.network.reaction import Side
from crninfer.network.text import parse_side
from crninfer.ode.formulas import Formulas

type ObserveLike = str | Iterable[str] | Mapping[str, str] | None


@dataclass(frozen=True, eq=False)
class Observation:
    species: tuple[str, ...]
    formulas: tuple[Expression, ...]  # [column]
    periods: np.ndarray  # [column] where positive, a value is the formula's change over this time
    signed: tuple[Parameter, ...] = ()  # scales written `?`, and offsets, which may be negative
    spreads: tuple[Expression, ...] = ()  # [column] the noise's sd, where the problem itself states that

    @cached_property
    def direct(self) -> dict[int, tuple[int, float]]:
        """For each species that a column gives outright: that column and its coefficient."""
        index, found = {name: i for i, name in enumerate(self.species)}, {}
        for column, formula in enumerate(self.formulas):
            *numbers, last = factors(formula) or [1.0]
            if last in index and all(map(is_number, numbers)) and not self.periods[column]:
                found[index[last]] = column, float(np.prod(numbers))  # type: ignore[index, arg-type]
        return found

    @cached_property
    def names(self) -> list[str]:
        return names(*self.formulas, *self.spreads)

    def matrix(self, values: Mapping[str, Any]) -> np.ndarray:
        """[column, species] The slopes, at the first run's `values`. A species that has none there is at 1."""
        if all(isinstance(formula, str) for formula in self.formulas):
            place = {name: i for i, name in enumerate(self.species)}
            return np.eye(len(place))[[place[str(name)] for name in self.formulas]]
        given = {name: float(np.ravel(values.get(name, 1.0))[0]) for name in self.names}
        return np.nan_to_num(Formulas(self.formulas).slopes(given, self.species))


def parse_observe(observe: ObserveLike, data: Dataset) -> dict[str, str]:
    """By column, the text of what it measures."""
    if isinstance(observe, Mapping):
        pairs = [[column, text] for column, text in observe.items()]
    else:
        lines = [observe] if isinstance(observe, str) else observe or []
        pairs = [split(item, "=") for line in lines for item in split(line, ";") if item]
    for pair in pairs:
        if len(pair) != 2:
            raise InputError(
                f"observe {' = '.join(pair)!r}: write it as 'Total = A + B' or 'signal = ? * A'."
            )
        if (column := unquote(pair[0])) not in data.columns:
            raise InputError(
                f"observe: {data.source} has no column {column!r}.{nearest(column, data.columns)}"
            )
    return {unquote(column): text for column, text in pairs}


def _as_sum(text: str) -> list[tuple[bool, Side]] | None:
    """If it reads like a side of a reaction: its parts, each with whether it has a `?` for its scale."""
    with suppress(ValueError):
        if group := re.fullmatch(r"\?\s*\*?\s*\((.*)\)", text.strip()):
            return [(True, parse_side(group[1]))]
        return [(part.startswith("?"), parse_side(part.lstrip("?* "))) for part in split(text, "+")]
    return None


def observed_species(data: Dataset, signals: Mapping[str, str]) -> list[str]:
    """The species that the columns speak of, as far as that shows without a network: alone, or in plain sums."""
    found: list[str] = []
    for column in data.columns:
        text = signals.get(column)
        summed = (
            [name for _, part in _as_sum(text) or [] for name, _ in part] if text is not None else [column]
        )
        arithmetic = rf"[/^]|^\(|^({'|'.join(FUNCTIONS)})\(|\([^)]*$"
        if text is None or '"' in text or not any(re.search(arithmetic, name) for name in summed):
            found += summed
    return list(dict.fromkeys(found))


def signal_formula(column: str, text: str, species: Collection[str], scales: list[str]) -> Expression:
    """Each `?` gets a name, which joins `scales`."""
    first = len(scales)

    def scale() -> str:
        scales.append(f"scale_{column}" + f"_{len(scales) - first + 1}" * (len(scales) > first))
        return scales[-1]

    def named(node: Expression) -> Expression:
        if isinstance(node, Apply):
            return Apply(node.op, tuple(map(named, node.args)))
        return scale() if node == "?" else node

    parts = _as_sum(text)
    if parts and all(name in species for _, part in parts for name, _ in part):
        sums = (total(product([count, name]) for name, count in part) for _, part in parts)
        return total(product([scale(), each]) if scaled else each for (scaled, _), each in zip(parts, sums))
    try:
        return named(parse(text, species))
    except ValueError as error:
        raise InputError(f"observe '{column} = {text}': {error}.") from None


def _addends(formula: Expression) -> list[Expression]:
    if isinstance(formula, Apply) and formula.op in ("+", "-"):
        return [part for arg in formula.args for part in _addends(arg)]
    return [formula]


def observation_of(
    data: Dataset,
    signals: Mapping[str, str],
    species: Sequence[str],
    periods: Mapping[str, float] | None = None,
) -> Observation:
    known, formulas, signed = set(species), list[Expression](), list[str]()
    for column in data.columns:
        if column not in signals and column not in known:
            raise InputError(
                f"{data.source}: column {column!r} matches no species of the reactions.{nearest(column, species)} "
                "Drop it with --ignore, or say what it measures with --observe."
            )
        formulas.append(
            signal_formula(column, signals[column], known, signed) if column in signals else column
        )
        if known.isdisjoint(used := names(formulas[-1])):
            hint = next(filter(None, (nearest(name, species) for name in used)), "")
            raise InputError(f"observe: {signals[column]!r} is not a species, and holds none.{hint}")
        for part in _addends(formulas[-1]):
            if isinstance(part, str) and part not in known and part not in data.conditions:
                if re.fullmatch(r"[A-Z]\w?", part):  # written like a species, and not like an offset
                    raise InputError(f"observe: {part!r} is not a species.{nearest(part, species)}")
                signed.append(part)
    spans = np.array([(periods or {}).get(column, 0.0) for column in data.columns])
    return Observation(
        tuple(species), tuple(formulas), spans, tuple(map(Parameter.signed, dict.fromkeys(signed)))
    )
