"""Which of the user's names is the substrate, the catalyst and so on: by what it is called, or how it behaves."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.errors import InputError, nearest
from crninfer.network.assignments import parse_pairs
from crninfer.network.expressions import NO_AMOUNTS
from crninfer.network.names import unquote
from crninfer.problem.conditions import level
from crninfer.problem.initial import Given

type RolesLike = str | Mapping[str, str] | None
"""Such as `S=glucose,I=drug`. An empty name says that nothing has the role."""

_SPELLINGS = {
    "S": r"s|sub|substrate",
    "P": r"p|prod|product",
    "E": r"e|et|enz|enzyme",
    "I": r"i|inh|inhibitor",
    "cat": r"cat|loading|(?:\w+ |pre)?catalyst(?:[ _]loading)?",
    "parent": r"parent",
}
_MOVES = 0.05  # of a column's size; one that changes by less over a run is neither spent nor made
_SCARCE = 0.35  # of the substrate; loadings of organocatalysts reach 30 mol%
_VARIED = 1.1  # the least ratio between runs' amounts that is more than a weighing error


def ends(data: Dataset, column: str) -> np.ndarray:
    """[first and last, run] A column's values; NaN in a run that lacks it."""
    c = data.columns.index(column)
    known = (run.values[np.isfinite(run.values[:, c]), c] for run in data.runs)
    return np.array([each[[0, -1]] if len(each) else np.full(2, np.nan) for each in known]).T


@dataclass(eq=False)
class Casting:
    """The names that could take a role, and those that have one."""

    data: Dataset
    given: Given
    observed: Mapping[str, list[str]]  # by column that is a signal, the names in its formula
    roles: dict[str, str] = field(default_factory=dict)

    @cached_property
    def amounts(self) -> dict[str, np.ndarray]:
        """[run] at the start, of everything that the user named; NaN where that is unknown."""
        data, found = self.data, {name: first for name, (first, _) in self.courses.items()}
        for name in dict.fromkeys(name for run in self.given for name in run if name != "*"):
            stated = np.array([x if isinstance(x := run.get(name), float) else np.nan for run in self.given])
            found[name] = np.where(np.isnan(stated), found.get(name, np.nan), stated)
        inputs = (name for name in data.conditions if name not in NO_AMOUNTS)
        return found | {name: level(data, name) for name in inputs}

    @cached_property
    def steady(self) -> list[str]:
        """The columns that repeat one value throughout each run, beside some that do not."""
        values = [run.values for run in self.data.runs]
        same = np.all([np.fmax.reduce(each) == np.fmin.reduce(each) for each in values], axis=0)
        return [name for name, holds in zip(self.data.columns, same) if holds and not same.all()]

    @cached_property
    def courses(self) -> dict[str, np.ndarray]:
        """By column that is no signal, [first and last, run]."""
        return {
            name: ends(self.data.undosed, name) for name in self.data.columns if name not in self.observed
        }

    def _change(self, name: str) -> float:
        """Over the runs, as a share of its size."""
        first, last = self.courses[name]
        return float(np.nansum(last - first) / (np.nansum(np.maximum(abs(first), abs(last))) or 1.0))

    @property
    def spent(self) -> list[str]:
        """The limiting one first."""
        return sorted((name for name in self.courses if self._change(name) < -_MOVES), key=self._change)

    @property
    def reactants(self) -> list[str]:
        """Of what is spent, that which gives the product one for one; or else all of it."""
        moved = {name: abs(np.nansum(last - first)) for name, (first, last) in self.courses.items()}
        formed = moved.get(self.roles.get("P", ""), np.inf)
        return self.free(
            [name for name in self.spent if formed / 1.5 < moved[name] < 1.5 * formed] or self.spent
        )

    @property
    def made(self) -> list[str]:
        return [name for name in self.courses if self._change(name) > _MOVES]

    @property
    def inputs(self) -> list[str]:
        """What was put into some run, and is not followed."""
        return [
            name
            for name, x in self.amounts.items()
            if (name in self.steady or name not in self.courses) and np.nansum(x) > 0
        ]

    def is_varied(self, name: str) -> bool:
        x = self.amounts[name]
        return bool(np.fmax.reduce(x) > _VARIED * np.fmin.reduce(x))

    def is_catalytic(self, name: str) -> bool:
        """In every run, and scarce beside the substrate."""
        x = self.amounts[name]
        return bool((x > 0).all() and x.max() < _SCARCE * np.fmax.reduce(self.amounts[self.roles["S"]]))

    def assign(self, asked: RolesLike, possible: Collection[str]) -> None:
        """The roles that the user gave, and then those that a name gives away, such as `substrate` or `S0`."""
        stated = parse_pairs(asked, "roles") if isinstance(asked, str) else dict(asked or {})
        known = [*self.amounts, *(name for each in self.observed.values() for name in each)]
        for role, text in stated.items():
            if role not in possible:
                raise InputError(f"roles: this family has {', '.join(possible)}, and no {role!r}.")
            if (name := unquote(text)) and name not in known:
                raise InputError(f"roles: {name!r} is no column or initial value.{nearest(name, known)}")
            if name and name in self.roles.values():
                raise InputError(f"roles: {name!r} has two roles.")
            self.roles[role] = name
        for role in filter(_SPELLINGS.__contains__, possible):
            spelt = re.compile(rf"(?:{_SPELLINGS[role]})(?:[ _]?(?:0|tot|total|conc))?", re.IGNORECASE)
            found = self.free(filter(spelt.fullmatch, known))
            self.choose(role, sorted(found, key=lambda name: name not in self.courses)[:1])

    def choose(self, role: str, names: Iterable[str], fits: Callable[[str], bool] = bool) -> None:
        """Give an open role to the one free name that fits it. Among several, only the user can choose."""
        found = [] if role in self.roles else [name for name in self.free(names) if fits(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.data.source}: {' or '.join(found)} could be {role}. "
                f"Say which, as in --roles '{role}={found[0]}'."
            )
        if found:
            self.roles[role] = found[0]

    def free(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self.roles.values()]

    def require(self, role: str, what: str) -> None:
        if not self.roles.get(role):
            raise InputError(
                f"{self.data.source}: cannot tell {what}. Name its column, as in --roles '{role}=NAME', "
                f"or give its amount, as in --initial '{role}=1'."
            )
