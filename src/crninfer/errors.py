"""The two ways a job can fail. Anything else that is raised is a programming error."""

import difflib
import importlib.util
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause; the command exits with 2."""


class ComputationError(RuntimeError):
    """The input was sound but the computation failed; the command exits with 1."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A hint to append to a message about an unknown name; empty when nothing is close."""
    folded = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0.5)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""


def roughly(value: float, digits: int = 2) -> str:
    """A number for a message: 110, where the format `.2g` gives 1.1e+02."""
    return f"{float(f'{value:.{digits}g}'):g}"


def require_choice(option: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, not {value!r}.")


def require_extra(extra: str, *modules: str) -> None:
    """Refuse in one line when an optional dependency is missing."""
    if any(importlib.util.find_spec(module) is None for module in modules):
        raise InputError(f"This needs the '{extra}' extra: install crninfer[{extra}].")
