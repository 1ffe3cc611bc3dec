"""Doses, feeds and withdrawals: what is added to one run, and what that alone does to its concentrations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.errors import InputError, nearest

VOLUME_NAME = "volume"

# The columns of a stage. At WHEN, x becomes KEPT · x + dose; then dx/dt gains (inflow − FLOW · x) / V + rise,
# where V = VOLUME + FILLING · (t − WHEN). The dose, the inflow and the rise follow, each by species.
WHEN, KEPT, FLOW, VOLUME, FILLING, BY_SPECIES = range(6)


@dataclass(frozen=True, eq=False)
class Additions:
    """Rows of the same time are made in their order."""

    species: tuple[str, ...]
    time: np.ndarray  # [row]
    until: np.ndarray  # [row]; its own time, for one that is made at once
    volume: np.ndarray  # [row]; negative is withdrawn, and with NaN the concentrations just rise
    amounts: np.ndarray  # [row, species] concentrations in what is added
    start_volume: float = 1.0  # of the vessel, before all of them

    @cached_property
    def added(self) -> list[str]:
        return [name for name, amounts in zip(self.species, self.amounts.T) if amounts.any()]

    @cached_property
    def knots(self) -> np.ndarray:
        return np.unique([self.time, self.until])

    @cached_property
    def _stages(self) -> np.ndarray:
        """For its own species. Raises InputError if the vessel runs dry."""
        knots, n, vessel = self.knots, len(self.species), self.start_volume
        stages, lasting = np.zeros((len(knots), BY_SPECIES + 3 * n)), self.until > self.time
        first, last = np.searchsorted(knots, [self.time, self.until])
        for row in np.flatnonzero(lasting):
            volume, amounts = self.volume[row], self.amounts[row]
            inflow, fed = max(np.nan_to_num(volume), 0.0), stages[first[row] : last[row]]
            whole = [
                0,
                0,
                inflow,
                0,
                np.nan_to_num(volume),
                *0 * amounts,
                *inflow * amounts,
                *np.isnan(volume) * amounts,
            ]
            fed += np.array(whole) / (self.until[row] - self.time[row])
        sudden = np.flatnonzero(~lasting)[np.argsort(first[~lasting], kind="stable")]
        by_knot = np.split(sudden, np.searchsorted(first[sudden], np.arange(1, len(knots))))
        for stage, when, length, rows in zip(stages, knots, np.diff(knots, append=knots[-1]), by_knot):
            kept, dose, least = 1.0, stage[BY_SPECIES : BY_SPECIES + n], vessel
            for volume, amounts in zip(self.volume[rows], self.amounts[rows]):
                share = volume / (vessel + volume) if volume > 0 else 0.0
                kept, dose[:] = (
                    kept * (1 - share),
                    dose * (1 - share) + amounts * (1 if np.isnan(volume) else share),
                )
                vessel += np.nan_to_num(volume)
                least = min(least, vessel)
            stage[[WHEN, KEPT, VOLUME]] = when, kept, vessel
            vessel += stage[FILLING] * length
            if not min(least, vessel) > 1e-9 * self.start_volume:
                raise InputError(f"additions: what is withdrawn from time {when:g} on empties the vessel.")
        return stages

    def begun(self, start: float) -> Additions:
        """Itself, unless some row comes before initial values that are given for `start`."""
        if self.knots[0] < start:
            raise InputError(
                f"additions: one at time {self.knots[0]:g} comes before the initial values at time {start:g}."
            )
        return self

    def stages(self, species: Sequence[str], since: float) -> np.ndarray:
        """[stage, ·] From `since` on, and counted from then. The first is at 0."""
        for name in self.added:
            if name not in species:
                raise InputError(f"additions: {name!r} is not a species.{nearest(name, species)}")
        own, n = self._stages, len(self.species)
        first = int(np.searchsorted(own[:, WHEN], since))
        if first == len(own) or own[first, WHEN] > since:
            opening = own[first - 1].copy() if first else np.zeros(own.shape[1])
            vessel = (
                opening[VOLUME] + opening[FILLING] * (since - opening[WHEN]) if first else self.start_volume
            )
            opening[[WHEN, KEPT, VOLUME]], opening[BY_SPECIES : BY_SPECIES + n] = (since, 1.0, vessel), 0.0
            own, first = np.vstack([opening, own[first:]]), 0
        chosen = np.array([[name == each for name in species] for each in self.species], float).reshape(
            n, len(species)
        )
        parts = own[first:, BY_SPECIES:].reshape(len(own) - first, 3, n) @ chosen
        stages = np.hstack([own[first:, :BY_SPECIES], parts.reshape(len(parts), -1)])
        stages[:, WHEN] -= since
        return stages

    def passive(self, species: Sequence[str], times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With no reaction, x[i + 1] = kept[i] · x[i] + gained[i] between rising times. Other species are ignored."""
        listed = [*dict.fromkeys([*species, *self.species])]
        stages, elapsed = self.stages(listed, times[0]), times - times[0]
        kept, gained = np.ones(len(times) - 1), np.zeros((len(times) - 1, len(listed)))
        edges = np.unique([*elapsed, *stages[stages[:, WHEN] < elapsed[-1], WHEN]])
        for begin, length in zip(edges, np.diff(edges)):
            stage = stages[np.searchsorted(stages[:, WHEN], begin, "right") - 1]
            i = np.searchsorted(elapsed, begin, "right") - 1
            dose, inflow, rise = stage[BY_SPECIES:].reshape(3, -1)
            if begin == stage[WHEN]:
                kept[i], gained[i] = kept[i] * stage[KEPT], gained[i] * stage[KEPT] + dose
            vessel = stage[VOLUME] + stage[FILLING] * (begin - stage[WHEN])
            growth = stage[FILLING] * length / vessel
            left = np.exp(-stage[FLOW] * length / vessel * (np.log1p(growth) / growth if growth else 1.0))
            fed = inflow / stage[FLOW] * (1 - left) if stage[FLOW] else 0.0
            kept[i], gained[i] = kept[i] * left, gained[i] * left + fed + rise * length * (1 + left) / 2
        return kept, gained[:, : len(species)]

    def flow(self, species: Sequence[str], times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Just before each time, the feeds add source [time, species] − dilution [time] · x to dx/dt."""
        stages = self.stages(species, times[0])
        now = stages[np.maximum(np.searchsorted(stages[:, WHEN], times - times[0]) - 1, 0)]
        vessel = now[:, VOLUME] + now[:, FILLING] * (times - times[0] - now[:, WHEN])
        _, inflow, rise = np.split(now[:, BY_SPECIES:], 3, axis=1)
        return inflow / vessel[:, None] + rise, now[:, FLOW] / vessel

    def reach(self, species: Sequence[str]) -> np.ndarray:
        """[species] The most that it would come to by these alone."""
        times = np.append(self.knots, np.nextafter(self.knots, np.inf))
        level = top = np.zeros(len(species))
        for kept, gained in zip(*self.passive(species, np.append(np.sort(times), abs(times).max() * 2 + 1))):
            level = kept * level + gained
            top = np.maximum(top, level)
        return top
