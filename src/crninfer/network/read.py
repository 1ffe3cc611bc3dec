"""The one way in for reactions: a file, lines of text or a network."""

import os
from collections.abc import Iterable

from crninfer.files import PathLike, is_inline, read_text
from crninfer.network.model import Network
from crninfer.network.text import parse_network

NetworkLike = Network | PathLike | Iterable[str]


def read_network(source: NetworkLike) -> Network:
    """Read reaction text or SBML from a path, or reaction text from a string or a list of lines."""
    if isinstance(source, Network):
        return source
    if not isinstance(source, str | os.PathLike):
        return parse_network(source)
    if is_inline(source, "->"):
        return parse_network(source.splitlines())
    text = read_text(source)
    if text.lstrip().startswith("<"):
        from crninfer.network.sbml import parse_sbml

        return parse_sbml(text, str(source))
    return parse_network(text.splitlines(), str(source))
