"""What formulas imply about their parameters: the unit of each, and a size to start looking at.

The terms of a sum are alike, and what stands in `exp` or in an exponent is a plain number near 1. In the
logarithm of a size, and in the powers of a unit, those rules are linear equations.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from crninfer.network.expressions import COMPARISONS, Apply, Expression, is_number
from crninfer.network.reaction import Reaction

AMOUNT, DURATION, OTHER = np.eye(3)
"""Dimensions, as powers of concentration, of time, and of whatever else a condition may be measured in."""

type Equation = tuple[Expression, np.ndarray | None]
"""A formula, with what it is known to measure."""


class _System:
    """A form is a row: a coefficient for each unknown, and then what the known names add."""

    def __init__(
        self,
        unknown: Sequence[str],
        known: Mapping[str, np.ndarray],
        values: Mapping[str, float],
        sizes: bool,
    ) -> None:
        self.place = {name: i for i, name in enumerate(unknown)}
        self.known, self.values, self.sizes = known, values, sizes
        self.rows: list[np.ndarray] = []

    def form(self, node: Expression) -> np.ndarray:
        count = len(self.place)
        row = np.zeros(count + (1 if self.sizes else 3))
        if isinstance(node, Apply):
            return self._applied(node, [self.form(arg) for arg in node.args], row)
        if not isinstance(node, str):
            row[count:] = math.log(abs(node) or 1.0) * self.sizes
        elif node in self.place:
            row[self.place[node]] = 1.0
        else:
            row[count:] = self.known[node]
        return row

    def _applied(self, node: Apply, parts: list[np.ndarray], plain: np.ndarray) -> np.ndarray:
        if node.op in ("*", "/"):
            return parts[0] + (1 if node.op == "*" else -1) * parts[1]
        if node.op == "^":
            self.rows.append(parts[1])
            exponent = node.args[1]
            return parts[0] * (
                exponent if isinstance(exponent, int | float) else self.values.get(str(exponent), 1.0)
            )
        if node.op == "if":
            return self._applied(Apply("+", node.args[1:]), parts[1:], plain)
        if node.op in COMPARISONS:
            self._applied(Apply("+", node.args), parts, plain)
            return plain
        if node.op in ("exp", "sin", "cos", "ln", "log10"):
            self.rows += parts * (node.op not in ("ln", "log10"))
            return plain
        if len(parts) == 1:
            return parts[0] / (2 if node.op == "sqrt" else 1)
        if 0 not in node.args and (self.sizes or all(arg == 1 for arg in node.args if is_number(arg))):
            self.rows.append(parts[0] - parts[1])
        # A bare number may carry any unit, and a part without unknowns says most.
        ranks = [
            (is_number(arg), part[: len(self.place)].any(), -part[-1]) for arg, part in zip(node.args, parts)
        ]
        return parts[1] if ranks[1] < ranks[0] else parts[0]

    def solve(self, equations: Iterable[Equation]) -> tuple[np.ndarray, np.ndarray]:
        """The least solution, and [unknown, direction] in which the equations leave it free."""
        count = len(self.place)
        for formula, target in equations:
            row = self.form(formula)
            self.rows += [] if target is None else [row - np.append(np.zeros(count), target)]
        rows = np.array([self.form(1.0), *self.rows])
        inverse = np.linalg.pinv(rows[:, :count], rtol=1e-10)  # the default takes some rounding for rank
        return -inverse @ rows[:, count:], np.eye(count) - inverse @ rows[:, :count]


def typical_sizes(
    unknown: Sequence[str], known: Mapping[str, float], equations: Iterable[tuple[Expression, float | None]]
) -> dict[str, float]:
    """Sizes at which every term of the formulas matters, and each formula is about as large as is given."""
    logs = {name: np.log([abs(size) or 1.0]) for name, size in known.items()}
    found, _ = _System(unknown, logs, known, True).solve(
        (f, np.log([size]) if size else None) for f, size in equations
    )
    return dict(zip(unknown, np.exp(found[:, 0].clip(-300, 300)).tolist()))


def dimensions_of(
    asked: Iterable[Expression],
    values: Mapping[str, float],
    known: Mapping[str, np.ndarray],
    equations: Iterable[Equation],
) -> list[np.ndarray | None]:
    """Of formulas in the parameters that `values` gives; None where the equations do not settle it."""
    system = _System(list(values), known, values, False)
    solution, _ = system.solve(equations)
    # Equations at odds with one another settle nothing: their compromise is no unit.
    system.rows = [row for row in system.rows if np.abs(row @ np.vstack([solution, np.eye(3)])).max() < 1e-6]
    solution, free = system.solve(())
    found = []
    for formula in asked:
        unknown, rest = np.split(system.form(formula), [len(values)])
        powers = (unknown @ solution + rest).round(9)
        found.append(None if np.abs(unknown @ free).max(initial=0.0) > 1e-6 or powers[2] else powers[:2])
    return found


def settled_dimensions(
    unknown: Sequence[str],
    exponents: Mapping[str, float],
    known: Mapping[str, np.ndarray],
    equations: Iterable[Equation],
) -> dict[str, np.ndarray]:
    """A dimension for every unknown. Each in turn is a plain number, if the equations still allow that."""
    solution, free = _System(unknown, known, exponents, False).solve(equations)
    for i in range(len(unknown)):
        if free[i, i] > 1e-9:  # it is a projection, so anything less is rounding
            along = free[:, i] / free[i, i]
            solution, free = solution - np.outer(along, solution[i]), free - np.outer(along, free[i])
    return dict(zip(unknown, solution.round(9)))


def format_unit(powers: Sequence[float] | np.ndarray | None, unit: str | None, time_unit: str | None) -> str:
    """Such as `mM^-1 min^-1`, or `conc^-1 time^-1` for data without units; empty if the powers are unknown."""
    if powers is None:
        return ""
    parts = []
    for name, exponent in zip((unit or "conc", time_unit or "time"), np.round(powers, 2)):
        base = f"({name})" if re.search(r"[/ ]", name) else name
        parts += [name if exponent == 1 else f"{base}^{exponent:g}"] if exponent else []
    return " ".join(parts)


def native_dimension(reaction: Reaction) -> np.ndarray | None:
    """Of the constant of a reaction whose orders are numbers; None for a sum of unlike terms."""
    orders = list(reaction.orders.values())
    by_kind = {"additive": set(orders) or {0.0}, "saturating": {0.0}}
    order, *others = by_kind.get(reaction.kinetics, {sum(orders)})
    return None if others else np.array([1 - order, -1.0])
