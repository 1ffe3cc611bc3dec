"""A network as flat arrays, so that one compiled kernel serves every model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crninfer.network.expressions import Expression
from crninfer.network.tape import LeafIndex, join, record, starts

LINEAR, BILINEAR, PRODUCT, SUM, SATURATING, FORMULA = range(6)
# A switch holds whether its term is above zero, or at least zero. The changes of a trigger follow it.
ABOVE_ZERO, NOT_BELOW_ZERO, TRIGGER, ARMED_TRIGGER, CHANGE = range(5)
_KINDS = {"mass-action": PRODUCT, "additive": SUM, "saturating": SATURATING}


class Term(NamedTuple):
    """A function φ: a native kind over (species, order) factors, or a formula."""

    kinetics: str
    km: float
    orders: tuple[tuple[str, float], ...]
    formula: Expression | None = None
    multiplier: int = 0  # terms that a run multiplies by different amounts stay apart


class Table(NamedTuple):
    """Rates go by term, since reactions that share their reactants share φ.

    A formula's factors are the leaves of its tape. Those from `n_species` on are a run's inputs.
    """

    n_species: int
    kind: np.ndarray  # [term]
    km: np.ndarray  # [term]
    factor_start: np.ndarray  # [term + 1]
    factor_species: np.ndarray  # [factor]
    factor_order: np.ndarray  # [factor]
    step_start: np.ndarray  # [term + 1]
    steps: np.ndarray  # as in Tape
    term: np.ndarray  # [reaction]
    change_start: np.ndarray  # [reaction + 1]
    change_species: np.ndarray  # [entry of S]
    change: np.ndarray  # [entry of S]
    k: np.ndarray  # [reaction], NaN where the network gives none
    events: np.ndarray  # [·, 3] a role from above, a term, and the switch's input or the changed species

    def terms(self, chosen: np.ndarray) -> Table:
        """Only these terms, for evaluating φ; the reactions' arrays no longer apply."""
        factor_start, factors = gather(self.factor_start, chosen)
        step_start, steps = gather(self.step_start, chosen)
        return self._replace(
            kind=self.kind[chosen],
            km=self.km[chosen],
            factor_start=factor_start,
            factor_species=self.factor_species[factors],
            factor_order=self.factor_order[factors],
            step_start=step_start,
            steps=self.steps[steps],
        )


def gather(start: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The new starts of some ranges laid end to end, and the positions that they held."""
    first, counts = start[chosen].astype(int), np.diff(start)[chosen].astype(int)
    new = np.append(0, np.cumsum(counts))
    return new.astype(np.uint32), np.arange(new[-1]) + np.repeat(first - new[:-1], counts)


def _native(term: Term) -> tuple[int, Sequence[tuple[str, float]]]:
    """First- and second-order mass action get kinds of their own, which need no powers."""
    kinetics, factors = term.kinetics, term.orders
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
    leaf_index: LeafIndex | None = None,
    events: Sequence[tuple[int, Expression, int]] = (),
) -> Table:
    """`leaf_index` places the leaves of formulas. Those of `events` become the last terms."""
    distinct = {term: i for i, term in enumerate(dict.fromkeys(terms))}
    listed = [*distinct, *(Term("formula", 0.0, (), formula) for _, formula, _ in events)]
    kinds, orders, recorded = [], list[float](), list[tuple[list, list]]()
    for term in listed:
        if term.formula is None or leaf_index is None:
            kind, factors = _native(term)
            recorded.append(([index[name] for name, _ in factors], []))
            orders += (order for _, order in factors)
        else:
            kind = FORMULA
            recorded.append(record(term.formula, leaf_index))
            orders += [0.0] * len(recorded[-1][0])
        kinds.append(kind)
    tape = join(recorded)
    return Table(
        n_species=len(index),
        kind=np.array(kinds, np.uint32),
        km=np.array([term.km for term in listed], float),
        factor_start=tape.leaf_start,
        factor_species=tape.leaf,
        factor_order=np.array(orders, float),
        step_start=tape.step_start,
        steps=tape.steps,
        term=np.array([distinct[term] for term in terms], np.uint32),
        change_start=starts(changes),
        change_species=np.array([index[name] for change in changes for name in change], np.uint32),
        change=np.array([count for change in changes for count in change.values()], float),
        k=np.array(k, float),
        events=np.array(
            [(role, len(distinct) + i, at) for i, (role, _, at) in enumerate(events)], np.int64
        ).reshape(-1, 3),
    )
