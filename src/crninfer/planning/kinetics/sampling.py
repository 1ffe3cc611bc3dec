"""When a planned run may be sampled."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.errors import InputError
from crninfer.planning.runs.earlier import elapsed
from crninfer.planning.runs.space import Space

MAX_SAMPLES = 200
_USUAL_SAMPLES = 30  # the most that the default asks for


def rounded(values: np.ndarray) -> np.ndarray:
    """To three digits, which is what one can weigh out or time."""
    return np.array([float(f"{value:.3g}") for value in values])


@dataclass(frozen=True, eq=False)
class Sampling:
    earliest: float
    duration: float
    samples: int  # after the start

    @classmethod
    def of(cls, space: Space, duration: float | None, samples: int | None) -> Sampling:
        """By default, as many samples as an earlier run had."""
        earliest, duration = space.span[0], space.span[1] if duration is None else duration
        if samples is None:
            most = max(len(np.unique(times[times > 0])) for times in elapsed(space.record))
            samples = int(np.clip(most, 2, _USUAL_SAMPLES))
        if not 0 < duration < math.inf:
            raise InputError(f"duration must be a positive number, not {duration}.")
        if not isinstance(samples, int | np.integer) or not 1 <= samples <= MAX_SAMPLES:
            raise InputError(f"samples must be a whole number from 1 to {MAX_SAMPLES}, not {samples!r}.")
        made = cls(earliest if earliest < duration else 0.0, float(duration), int(samples))
        if len(made.times) < samples:
            raise InputError(f"range: the span of time is too narrow for {samples} samples.")
        return made

    @cached_property
    def times(self) -> np.ndarray:
        """Those on offer, closer together at first, when rates are highest."""
        steps = np.linspace(0, 1, max(48, 2 * self.samples) + 1)[1:-1]
        inner = rounded(self.earliest + (self.duration - self.earliest) * steps**1.5)
        return np.unique(np.append(inner, self.duration).clip(self.earliest, self.duration))

    @cached_property
    def regular(self) -> np.ndarray:
        """[sample] A schedule that needs no model, as indices into `times`; it ends with the run."""
        return len(self.times) * np.arange(1, self.samples + 1) // self.samples - 1
