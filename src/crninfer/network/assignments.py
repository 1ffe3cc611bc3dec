"""Lists such as `A=1, B=?, *=0`, which give something for each species."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

from crninfer.errors import InputError
from crninfer.network.expressions import Apply, Expression, names, parse
from crninfer.network.names import split, unquote


def parse_pairs(text: str, option: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in filter(None, split(text, ",;", outside_brackets=True)):
        try:
            name, value = split(item, "=")
            name = unquote(name)
        except ValueError:
            raise InputError(
                f"{option}: expected NAME=VALUE, with a point for decimals, not {item!r}."
            ) from None
        if name in pairs:
            raise InputError(f"{option}: {name} is given twice.")
        pairs[name] = value
    return pairs


def parse_value(name: str, value: Any) -> Expression | None:
    """A number or a formula; `?` gives None, which asks for an estimate."""
    if isinstance(value, float) and isfinite(value):
        return float(value)
    if value is None or (isinstance(value, str) and value.strip() == "?"):
        return None
    try:
        found = (
            value if isinstance(value, Apply) else parse(value) if isinstance(value, str) else float(value)
        )
        if (
            "?" in names(found)
            or found in ("nan", "inf", "NaN")
            or (isinstance(found, float) and not isfinite(found))
        ):
            raise ValueError("it is not finite")
    except TypeError, ValueError:
        raise InputError(
            f"initial: {name} must be a finite number, a formula or '?', not {value!r}."
        ) from None
    return found


def parse_assignments(given: str | Mapping[str, Any]) -> dict[str, Expression | None]:
    pairs = parse_pairs(given, "initial") if isinstance(given, str) else dict(given)
    return {str(name): parse_value(name, value) for name, value in pairs.items()}
