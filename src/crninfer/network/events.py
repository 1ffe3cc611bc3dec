"""Sudden changes to the species, made when a condition becomes true."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from crninfer.network.expressions import Expression, names, parse, write
from crninfer.network.names import NAME, quote, split, unquote

_ANEW = " becomes true"


class Event(NamedTuple):
    condition: Expression
    changes: tuple[tuple[str, Expression], ...]  # each species' new value, from those just before
    at_start: bool = True  # whether a condition that holds from the start counts

    @property
    def formulas(self) -> list[Expression]:
        return [self.condition, *(formula for _, formula in self.changes)]

    def mapped(self, change: Callable[[Expression], Expression]) -> Event:
        return Event(change(self.condition), tuple((n, change(x)) for n, x in self.changes), self.at_start)


def parse_event(text: str, species: Collection[str]) -> Event | None:
    """From `when time >= 5: A = A + 1, B = 0`; None for any other line. Raises ValueError with the cause."""
    head, *rest = split(text, ":")
    if not (match := re.fullmatch(rf"when\s+([^\s=].*?)({_ANEW})?", head)):
        return None
    pairs = [
        split(item, "=", outside_brackets=True) for item in split(":".join(rest), ",", outside_brackets=True)
    ]
    if any(len(pair) != 2 or not re.fullmatch(NAME, pair[0]) for pair in pairs):
        raise ValueError("write an event as 'when time >= 5: A = A + 1, B = 0'")
    changes = {unquote(name): parse(formula, species) for name, formula in pairs}
    if len(changes) < len(pairs):
        raise ValueError("the event changes one species twice")
    event = Event(parse(match[1], species), tuple(changes.items()), not match[2])
    if "?" in names(*event.formulas):
        raise ValueError("in an event, give each unknown a name in place of '?'")
    return event


def format_event(event: Event) -> str:
    changes = ", ".join(
        f"{quote(name)} = {f'({text})' if '=' in (text := write(formula)) else text}"
        for name, formula in event.changes
    )
    return f"when {write(event.condition)}{'' if event.at_start else _ANEW}: {changes}"
