"""Named parameters, and which names in a formula are not parameters after all."""

import difflib
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from crninfer.network.expressions import TEMPERATURE, TIME

RESERVED = "~"  # starts each name that crninfer makes up, which no unquoted name can
_SHORT_FOR = {"t": TIME, "T": TEMPERATURE, "temp": TEMPERATURE, "Temp": TEMPERATURE}


class Prior(NamedTuple):
    """A distribution of the parameter, or of its natural logarithm."""

    centre: float = 0.0
    width: float = math.inf  # the sd, or Laplace's scale
    logarithmic: bool = False
    laplace: bool = False
    tilt: float = 0.0  # 1 makes that of a logarithm a density of the parameter itself


@dataclass(frozen=True)
class Parameter:
    name: str
    value: float | None = None  # a starting guess, unless it is fixed or was fitted
    low: float = 0.0
    high: float = math.inf
    fixed: bool = False
    by: str | None = None  # `run`, or a column that groups the runs
    prior: Prior = Prior()

    @property
    def ordinary(self) -> bool:
        """Whether it is one positive unknown, like a reaction's own constant."""
        return (self.low, self.high, self.fixed, self.by) == (0, math.inf, False, None)

    @classmethod
    def signed(cls, name: str) -> Parameter:
        return cls(name, low=-math.inf)


def mistaken_for(name: str, known: Collection[str]) -> str | None:
    """The species or condition that an undeclared parameter's name looks like a slip for.

    Names such as `kcat`, `K_glucose` and `glucose0` are built on a species' name on purpose, and single
    letters differ in case on purpose.
    """
    if _SHORT_FOR.get(name) in (TIME, *known):
        return _SHORT_FOR[name]
    for other in (*known, TIME):
        a, b = name.casefold(), other.casefold()
        if a == b and len(a) > 1:
            return other
        built = re.fullmatch(rf"(?:[kv]\w?|\w+_)?{re.escape(b)}(?:\d+|_\w+)?", a) or a[0] == "k" != b[0]
        # One letter in four may be wrong.
        if not built and min(len(a), len(b)) >= 3 and difflib.SequenceMatcher(None, a, b).ratio() >= 0.75:
            return other
    return None
