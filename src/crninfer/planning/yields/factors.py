"""The columns that describe an experiment: molecules, categories and numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from crninfer.planning.prices import Floats, Rows

_FEW_LEVELS = 256  # up to this, a table of every pair and a column for each level are small


@dataclass(frozen=True, eq=False)
class Factor:
    """One column, stored by its distinct values ("levels"), so that work on them is not repeated."""

    name: str
    kind: Literal["molecule", "category", "number"]
    codes: Rows  # [row], the level of each row
    labels: Sequence[str]  # [level]
    features: NDArray  # [level, feature]: counts of fragments, a number in [0, 1], or none for a category

    @cached_property
    def norms(self) -> Floats:
        """[level] The inner product of each level with itself."""
        if self.kind == "number":
            return self.features[:, 0] ** 2
        return 1 + self.features.sum(axis=1, dtype=float)

    def level_products(self, a: Rows, b: Rows) -> Floats:
        """For all but numbers, the fragments in common. The whole is one too, so no two levels are alike."""
        if self.kind == "number":
            return np.outer(self.features[a, 0], self.features[b, 0])
        return _in_common(self.features[a], self.features[b]).astype(float) + np.equal.outer(a, b)

    def level_distances(self, a: Rows, b: Rows) -> Floats:
        """Squared difference for numbers, otherwise one minus the Tanimoto similarity; all in [0, 1]."""
        if self.kind == "number":
            return np.subtract.outer(self.features[a, 0], self.features[b, 0]) ** 2
        return 1 - tanimoto(self.level_products(a, b), self.norms[a], self.norms[b])

    def compare(self, a: Rows, b: Rows, by: Literal["products", "distances"]) -> Floats:
        """[a, b] for two lists of rows."""
        measure = self.level_products if by == "products" else self.level_distances
        left, right = self.codes[a], self.codes[b]
        if len(self.labels) <= _FEW_LEVELS:
            return self._tables[by][:, right][left]
        if len(self.labels) > len(a):
            return measure(left, right)
        return measure(np.arange(len(self.labels)), right)[left]

    @cached_property
    def _tables(self) -> dict[str, Floats]:
        every = np.arange(len(self.labels))
        return {
            "products": self.level_products(every, every),
            "distances": self.level_distances(every, every),
        }

    def columns(self, rows: Rows) -> NDArray:
        """[row, feature] for learners that want a plain matrix."""
        codes = self.codes[rows]
        if self.kind != "category":
            return self.features[codes][:, self._varying]
        if len(self.labels) > _FEW_LEVELS:
            return codes[:, None]
        return np.equal.outer(codes, np.arange(len(self.labels)))

    @cached_property
    def _varying(self) -> Rows:
        """One feature for each distinct pattern over the levels; fingerprints repeat theirs many times."""
        first = {column.tobytes(): i for i, column in enumerate(self.features.T)}
        return np.array(sorted(first.values()))


def _in_common(left: NDArray, right: NDArray) -> NDArray:
    """Σ min(left, right) for each pair of rows, as a product of bits that say "occurs over n times"."""
    most = np.minimum(left.max(axis=0, initial=0), right.max(axis=0, initial=0))
    times, bins = np.nonzero(np.arange(most.max(initial=0))[:, None] < most)
    return (left[:, bins] > times).astype(np.float32) @ (right[:, bins] > times).T.astype(np.float32)


def tanimoto(products: Floats, left_norms: Floats, right_norms: Floats) -> Floats:
    """Shared over total; two empty vectors are alike."""
    union = np.add.outer(left_norms, right_norms) - products
    return np.divide(products, union, out=np.ones_like(products), where=union > 0)


def blocks(rows: Rows, width: int) -> list[Rows]:
    """Split rows so that a [block, width] array stays near 16 MB."""
    step = max(1, 2_000_000 // max(width, 512))
    return [rows[start : start + step] for start in range(0, len(rows), step)]
