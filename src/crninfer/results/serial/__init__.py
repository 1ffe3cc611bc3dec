"""A record as the plain dictionary of result.json, and back. docs/reading-a-result.md describes the keys."""

from crninfer.results.serial.reading import from_dict, from_json
from crninfer.results.serial.writing import to_dict

__all__ = ["from_dict", "from_json", "to_dict"]
