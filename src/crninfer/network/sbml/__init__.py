"""SBML in and out. Only reading loads libSBML."""

from crninfer.network.model import Network
from crninfer.network.sbml.writer import format_sbml

__all__ = ["format_sbml", "parse_sbml"]


def parse_sbml(text: str, source: str) -> Network:
    """Raises InputError, naming the construct, for a model that a network cannot express."""
    from crninfer.network.sbml.reader import read_model

    return read_model(text, source)
