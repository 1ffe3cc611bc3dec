"""From the configuration's grids to batches of cells and their methods. The Snakefile imports this."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crninfer.files import PathLike
from crninfer.saving.atomic import write_file

type Parameters = dict[str, Any]
"""What defines a simulated cell: its `problem`, and one value from each list of its grid."""


@dataclass(frozen=True)
class Method:
    """One way to fit a cell. What does not apply to its family is None."""

    family: str  # penalised, sindy or search
    penalty: str | None = None
    optimiser: str | None = None
    scale: str | None = None
    units: str | None = None  # raw or natural
    strength: float | None = None  # as a multiple of the default
    starts: int | None = None

    @property
    def name(self) -> str:
        strength = self.strength and f"x{self.strength:.12g}"
        starts = self.starts and f"{self.starts}starts"
        parts = self.penalty or self.family, self.optimiser, self.scale, self.units, strength, starts
        return "_".join(part for part in parts if part)


@dataclass(frozen=True)
class Batch:
    """Cells that share their jobs, so that each job holds many fits."""

    methods: Sequence[Method]
    cutoffs: Sequence[str]
    cells: Sequence[Parameters] = field(default=())  # only for the cells that `simulate_cells` makes

    def method(self, name: str) -> Method:
        return next(method for method in self.methods if method.name == name)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def cell_name(cell: Parameters) -> str:
    values = (f"{key}-{value:.12g}" for key, value in sorted(cell.items()) if key != "problem")
    return "_".join([cell["problem"], *values])


def cell_seed(cell: Parameters) -> int:
    """From the cell's own parameters alone, so that the rest of the grid cannot change it."""
    return int(digest(cell_name(cell))[:8], 16)


def combinations(grid: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    axes = {key: values if isinstance(values, list) else [values] for key, values in sorted(grid.items())}
    return (dict(zip(axes, values)) for values in itertools.product(*axes.values()))


class GridPlan:
    """Which cells are fitted by which methods, and in which batches.

    A cell stays in the batch that the `ledger` file first gave it, so that a new grid value makes new
    batches and leaves the finished ones alone.
    """

    def __init__(self, section: Mapping[str, Any], ledger: PathLike) -> None:
        self.cells: dict[str, Parameters] = {}
        self.methods: dict[str, set[Method]] = {}
        for grid in section["grids"]:
            methods = {Method(**values) for entry in grid["methods"] for values in combinations(entry)}
            for cell in combinations(grid["cells"]):
                self.cells[cell_name(cell)] = cell
                self.methods.setdefault(cell_name(cell), set()).update(methods)
        self._path = Path(ledger)
        self._ledger = json.loads(self._path.read_text()) if self._path.exists() else {}
        self._add_batches(section["cells_per_job"])
        self.batches: dict[str, Batch] = {}
        for name, cells in self._ledger.items():
            if methods := set().union(*(self.methods.get(cell_name(cell), ()) for cell in cells)):
                self.batches[name] = Batch(sorted(methods, key=lambda m: m.name), section["cutoffs"], cells)

    def _add_batches(self, size: int) -> None:
        placed = {cell_name(cell) for cells in self._ledger.values() for cell in cells}
        alike: dict[tuple[str, frozenset[Method]], list[Parameters]] = {}
        for name, cell in self.cells.items():
            if name not in placed:
                alike.setdefault((cell["problem"], frozenset(self.methods[name])), []).append(cell)
        for (problem, _), cells in alike.items():
            for first in range(0, len(cells), size):
                chunk = cells[first : first + size]
                self._ledger[f"{problem}-{digest([cell_name(cell) for cell in chunk])}"] = chunk

    def save(self) -> None:
        write_file(self._path, json.dumps(self._ledger))

    @property
    def wanted(self) -> dict[str, list[str]]:
        """The methods of each cell, by name. A batch may hold more, from an earlier configuration."""
        return {cell: sorted(method.name for method in methods) for cell, methods in self.methods.items()}

    @property
    def example(self) -> tuple[str, str]:
        """The batch and cell that figures show: of those with the most methods, the nearest to k = 1."""

        def rank(name: str) -> tuple[int, float]:
            constants = (self.cells[name].get(key, 1.0) for key in ("k1", "k18"))
            return -len(self.methods[name]), sum(max(k, 1 / k) for k in constants)

        cell = min(self.cells, key=rank)
        homes = (name for name, batch in self.batches.items() if cell in map(cell_name, batch.cells))
        return next(homes), cell
