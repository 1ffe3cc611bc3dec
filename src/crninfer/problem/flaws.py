"""A laboratory's ordinary errors, each as parameters with a normal prior about zero."""

from collections.abc import Mapping
from typing import NamedTuple

from crninfer.network.expressions import Expression, apply, product, total
from crninfer.network.parameters import RESERVED

SPEED, DELAY = f"{RESERVED}speed", f"{RESERVED}delay"
START, WEIGHED, GAIN, OFFSET = (f"{RESERVED}{word} " for word in ("start", "weighed", "gain", "offset"))
STOCK = f"{RESERVED}weighed the stock of "  # the error in what is added of a species


class Flaws(NamedTuple):
    """The standard deviation of each kind of error; zero where there is none."""

    weighed: float = 0.0  # of the log of each given starting amount, and of each that is added
    speed: float = 0.0  # of the log of a factor on all of a run's rates
    delay: float = 0.0  # of the time by which a run's reaction is ahead of its clock
    gain: float = 0.0  # of the log of each column's calibration
    offset: float = 0.0  # of each column's zero, as a share of its range


NO_FLAWS = Flaws()


def kind_of(name: str) -> int:
    """The position in Flaws of the error with this name."""
    return Flaws._fields.index(name.removeprefix(RESERVED).partition(" ")[0])


def scaled(formula: Expression, error: str, present: Mapping[str, object]) -> Expression:
    """The formula times exp(error), if there is such a parameter."""
    return product([formula, apply("exp", error)]) if error in present else formula


def as_measured(formula: Expression, column: str, present: Mapping[str, object]) -> Expression:
    return total(
        [scaled(formula, GAIN + column, present), OFFSET + column if OFFSET + column in present else 0.0]
    )
