"""What every front door does with its arguments."""

from numbers import Integral
from typing import Any

from crninfer.errors import InputError


def settings_of(arguments: dict[str, Any], *inputs: str) -> dict[str, Any]:
    """The arguments that shape a result, without those that it holds anyway or that cannot change it."""
    return {
        name: value
        for name, value in arguments.items()
        if name not in ("data", "seed", "workers", "progress", *inputs)
    }


def check_counts(seed: int, starts: int | None) -> None:
    if not isinstance(seed, Integral) or seed < 0 or (starts is not None and starts < 1):
        raise InputError("seed must be a whole number of zero or more, and starts at least 1.")
