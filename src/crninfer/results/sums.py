"""Predictions of the columns that were left out because they are sums of others."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from crninfer.network.text import parse_network
from crninfer.results.predict import Roll, Setting, Trajectory
from crninfer.results.record import Model, Record


def parts_of(sums: Mapping[str, str]) -> dict[str, Counter[str]]:
    """Each sum's columns with their counts. A sum may hold one that is listed after it."""
    found: dict[str, Counter[str]] = {}
    for name, text in reversed([*sums.items()]):
        parts = Counter[str]()
        for part, count in parse_network([f"{text} -> 0"], "a sum").reactions[0].reactants:
            parts.update({each: int(count) * n for each, n in found.get(part, {part: 1}).items()})
        found[name] = parts
    return {name: found[name] for name in sums}


def summing(record: Record, roll: Roll, measured: bool) -> Roll:
    """Rolls the sums in place of the species. Their shifts add too, so a conserved total has a narrow band."""
    sums = parts_of(record.sums).values()
    measured = measured or any(name not in record.species for parts in sums for name in parts)
    listed: Sequence[str] = record.data.columns if measured else record.species
    weights = np.array([[parts[name] for name in listed] for parts in sums], float)

    def rolled(
        model: Model, times: np.ndarray, run: int, setting: Setting | None, uncertain: bool, _: bool
    ) -> Trajectory:
        path = roll(model, times, run, setting, uncertain, measured)
        return Trajectory(path.values @ weights.T, None if path.shifts is None else weights @ path.shifts)

    return rolled
