"""The one way in for reactions: a file, lines of text or a network."""

import os
from collections.abc import Iterable
from functools import lru_cache

from crninfer.files import PathLike, is_inline, read_text
from crninfer.network.model import Network
from crninfer.network.text import parse_network

type NetworkLike = Network | PathLike | Iterable[str]


@lru_cache(maxsize=8)
def _parsed(lines: tuple[str, ...]) -> Network:
    """A loop that passes the same text each time gets the same network, with its tables made."""
    return parse_network(lines)


def read_network(source: NetworkLike) -> Network:
    """Read reaction text or SBML from a path, or reaction text from a string or a list of lines."""
    if isinstance(source, Network):
        return source
    if not isinstance(source, str | os.PathLike):
        return _parsed(tuple(source))
    if is_inline(source, "->"):
        return _parsed(tuple(source.splitlines()))
    text = read_text(source)
    if text.lstrip().startswith("<"):
        from crninfer.network.sbml import parse_sbml

        return parse_sbml(text, str(source))
    return parse_network(text.splitlines(), str(source))
