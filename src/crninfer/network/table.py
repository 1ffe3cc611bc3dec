"""A network as flat arrays, so that one compiled kernel serves every model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

Term = tuple[str, float, tuple[tuple[str, float], ...]]
"""A function φ: its kinetics, its half-saturation constant, and its (species, order) factors."""

LINEAR, BILINEAR, PRODUCT, SUM, SATURATING = range(5)
_KINDS = {"mass-action": PRODUCT, "additive": SUM, "saturating": SATURATING}


class Table(NamedTuple):
    """Rates go by term, since reactions that share their reactants share φ."""

    n_species: int
    kind: np.ndarray  # [term]
    km: np.ndarray  # [term]
    factor_start: np.ndarray  # [term + 1]
    factor_species: np.ndarray  # [factor]
    factor_order: np.ndarray  # [factor]
    term: np.ndarray  # [reaction]
    change_start: np.ndarray  # [reaction + 1]
    change_species: np.ndarray  # [entry of S]
    change: np.ndarray  # [entry of S]
    k: np.ndarray  # [reaction], NaN where the network gives none

    def terms(self, chosen: np.ndarray) -> "Table":
        """Only these terms, for evaluating φ; the reactions' arrays no longer apply."""
        first, counts = self.factor_start[chosen].astype(int), np.diff(self.factor_start)[chosen].astype(int)
        start = np.append(0, np.cumsum(counts))
        factors = np.arange(start[-1]) + np.repeat(first - start[:-1], counts)
        return self._replace(
            kind=self.kind[chosen],
            km=self.km[chosen],
            factor_start=start.astype(np.uint32),
            factor_species=self.factor_species[factors],
            factor_order=self.factor_order[factors],
        )


def _factors(term: Term) -> tuple[int, Sequence[tuple[str, float]]]:
    """First- and second-order mass action get kinds of their own, which need no powers."""
    kinetics, _, factors = term
    orders = [order for _, order in factors]
    if orders == [1] and kinetics != "saturating":
        return LINEAR, factors
    if orders == [1, 1] and kinetics == "mass-action":
        return BILINEAR, factors
    if orders == [2] and kinetics != "saturating":
        return BILINEAR, [(factors[0][0], 1.0)] * 2
    return _KINDS[kinetics], factors


def tabulate(
    index: Mapping[str, int],
    terms: Sequence[Term],
    changes: Sequence[Mapping[str, float]],
    k: Sequence[float | None],
) -> Table:
    distinct = {term: i for i, term in enumerate(dict.fromkeys(terms))}
    shapes = [_factors(term) for term in distinct]
    return Table(
        n_species=len(index),
        kind=np.array([kind for kind, _ in shapes], np.uint32),
        km=np.array([km for _, km, _ in distinct], float),
        factor_start=np.cumsum([0, *(len(factors) for _, factors in shapes)], dtype=np.uint32),
        factor_species=np.array([index[name] for _, factors in shapes for name, _ in factors], np.uint32),
        factor_order=np.array([order for _, factors in shapes for _, order in factors], float),
        term=np.array([distinct[term] for term in terms], np.uint32),
        change_start=np.cumsum([0, *map(len, changes)], dtype=np.uint32),
        change_species=np.array([index[name] for change in changes for name in change], np.uint32),
        change=np.array([count for change in changes for count in change.values()], float),
        k=np.array(k, float),
    )
