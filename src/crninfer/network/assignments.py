"""Lists such as `A=1, B=?, *=0`, which give something for each species."""

from crninfer.errors import InputError
from crninfer.network.names import split, unquote


def parse_pairs(text: str, option: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in filter(None, split(text, ",;")):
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


def parse_assignments(text: str) -> dict[str, float | None]:
    """Initial values; `?` gives None, which asks for an estimate."""
    values: dict[str, float | None] = {}
    for name, value in parse_pairs(text, "initial").items():
        try:
            values[name] = None if value == "?" else float(value)
        except ValueError:
            raise InputError(f"initial: {name} must be a number or '?', not {value!r}.") from None
    return values
