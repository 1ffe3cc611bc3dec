"""The owner of θ: every unknown but the reactions' own constants, with its name, bounds and prior."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from crninfer.network.parameters import Prior
from crninfer.problem.phases import KNOWN
from crninfer.problem.priors import CENTRE, PRECISION, PRIOR_COLUMNS

type Role = Literal["rate", "signal", "start", "estimate", "flaw"]
"""A named parameter of the rates, the signals or the initial values; an initial value itself; or an error."""


class Slot(NamedTuple):
    """One entry of θ."""

    name: str
    role: Role
    guess: float
    size: float  # a typical magnitude
    low: float = -math.inf
    high: float = math.inf
    informed: bool = True  # whether the guess rests on more than its order of magnitude
    runs: Sequence[int] | None = None  # those that it belongs to; by default, all
    label: str | None = None  # of its run or group
    prior: Prior = Prior()

    @property
    def owner(self) -> int:
        """The one run that it belongs to, or −1."""
        return self.runs[0] if self.runs is not None and len(self.runs) == 1 else -1


@dataclass(frozen=True, eq=False)
class Parameters:
    """Those that runs share come first. Each run's own follow as a block, so that cost is linear in the runs."""

    slots: tuple[Slot, ...]
    n_runs: int

    @classmethod
    def of(cls, slots: Iterable[Slot], n_runs: int) -> Parameters:
        return cls(tuple(sorted(slots, key=lambda slot: slot.owner)), n_runs)

    def __len__(self) -> int:
        return len(self.slots)

    def _column(self, field: str) -> np.ndarray:
        return np.array([getattr(slot, field) for slot in self.slots], float)

    @cached_property
    def guess(self) -> np.ndarray:
        return self._column("guess")

    @cached_property
    def size(self) -> np.ndarray:
        return self._column("size")

    @cached_property
    def bounds(self) -> np.ndarray:
        """[low and high, θ]."""
        return np.array([self._column("low"), self._column("high")])

    @cached_property
    def prior(self) -> np.ndarray:
        """[θ, ·] As the kernels read it."""
        table = np.array([slot.prior for slot in self.slots], float).reshape(-1, PRIOR_COLUMNS)
        table[:, PRECISION] **= -2.0
        return table

    @property
    def precision(self) -> np.ndarray:
        return self.prior[:, PRECISION]

    @cached_property
    def positive(self) -> np.ndarray:
        """Whether it is a magnitude that may be decades from its guess, and so best moves on a log scale."""
        return np.array([slot.low >= 0 and slot.role != "estimate" for slot in self.slots], bool)

    @cached_property
    def own_start(self) -> np.ndarray:
        """[run + 1] Where each run's own begin."""
        return np.searchsorted([slot.owner for slot in self.slots], np.arange(self.n_runs + 1))

    @property
    def n_shared(self) -> int:
        return int(self.own_start[0])

    def prior_deviance(self, theta: np.ndarray) -> float:
        """Of normal priors, such as the flaws have."""
        return float(self.precision @ (theta - self.prior[:, CENTRE]) ** 2)

    def having(self, *roles: Role) -> np.ndarray:
        return np.array([slot.role in roles for slot in self.slots], bool)

    @cached_property
    def sources(self) -> dict[str, np.ndarray]:
        """By name, [run] its place in θ, or KNOWN where that run has none."""
        found: dict[str, np.ndarray] = {}
        for place, slot in enumerate(self.slots):
            if slot.name not in found:
                found[slot.name] = np.full(self.n_runs, KNOWN)
            found[slot.name][slice(None) if slot.runs is None else list(slot.runs)] = place
        return found

    def by_name(self, theta: np.ndarray) -> dict[str, np.ndarray]:
        """[run] each; zero where a run has no such parameter."""
        padded = np.append(theta, 0.0)
        return {name: padded[places] for name, places in self.sources.items()}

    @cached_property
    def _places(self) -> dict[tuple[str, str | None], int]:
        return {(slot.name, slot.label): place for place, slot in enumerate(self.slots)}

    def carried(self, theta: np.ndarray, other: Parameters) -> np.ndarray:
        """Another problem's θ in this layout, with guesses for what it lacks."""
        places = np.array([other._places.get(key, -1) for key in self._places], int)
        return np.where(places >= 0, np.append(theta, 0.0)[places], self.guess)
