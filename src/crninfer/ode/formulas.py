"""Evaluate formulas from their tape, with reverse-mode derivatives."""

from collections.abc import Mapping, Sequence

import numpy as np

from crninfer.compiled.jit import inline, kernel, loop, whole
from crninfer.network.expressions import Expression
from crninfer.network.tape import (
    ABOVE,
    ABS,
    AT_LEAST,
    COS,
    EXP,
    LN,
    LOG10,
    MAX,
    MIN,
    MINUS,
    NEG,
    OVER,
    PLUS,
    POWER,
    RAMP,
    SIN,
    SQRT,
    TIMES,
    WHERE,
    Symbols,
    Tape,
    join,
    record,
)

# The rows of a work array, which must be as long as the inputs and as any formula's registers.
REGISTER, ADJOINT, LEFT, RIGHT, INPUT, WORK_ROWS = range(6)


@inline
def _step(op: int, a: float, b: float) -> tuple[float, float, float]:
    """One operation's value, and its slopes along a and b."""
    if op == TIMES:
        return a * b, b, a
    if op == PLUS:
        return a + b, 1.0, 1.0
    if op == OVER:
        inverse = 1 / b
        return a * inverse, inverse, -a * inverse * inverse
    if op == MINUS:
        return a - b, 1.0, -1.0
    if op == POWER:
        if a > 0:
            logarithm = np.log(a)
            value = np.exp(b * logarithm)
            return value, b * value / a, logarithm * value
        if b > 0 and b != np.floor(b):  # as in the native kinds, so that an overshoot of zero is harmless
            return 0.0, 0.0, 0.0
        return a**b, b * a ** (b - 1) if b else 0.0, 0.0
    if op == EXP:
        value = np.exp(a)
        return value, value, 0.0
    if op in (MAX, MIN):
        return (a, 1.0, 0.0) if (a >= b) == (op == MAX) else (b, 0.0, 1.0)
    if op == RAMP:  # 1 down to a = b, and then smoothly through 0 at a = 0
        if a >= b:
            return 1.0, 0.0, 0.0
        u = a / b
        slope = 2 * (1 - max(u, 0.0)) / b
        return u * (2 - max(u, 0.0)), slope, -u * slope
    if op == NEG:
        return -a, -1.0, 0.0
    if op in (LN, LOG10):
        base = 1.0 if op == LN else 1 / np.log(10.0)
        return base * np.log(a), base / a, 0.0
    if op == SQRT:
        return (np.sqrt(a), 0.5 / np.sqrt(a), 0.0) if a > 0 else (0.0, 0.0, 0.0)
    if op == ABS:
        return abs(a), np.sign(a), 0.0
    if op in (SIN, COS):
        return (np.sin(a), np.cos(a), 0.0) if op == SIN else (np.cos(a), -np.sin(a), 0.0)
    if op in (ABOVE, AT_LEAST):
        return 1.0 if a > b or (op == AT_LEAST and a == b) else 0.0, 0.0, 0.0
    return (b, 0.0, 1.0) if (a != 0) == (op == WHERE) else (0.0, 0.0, 0.0)


@loop
def _sweep(steps: np.ndarray, first: int, end: int, count: int, work: np.ndarray) -> float:
    """Forwards from `count` leaves in the registers, and then backwards."""
    for s in range(first, end):
        value, left, right = _step(steps[s, 0], work[REGISTER, steps[s, 1]], work[REGISTER, steps[s, 2]])
        at = np.uint32(count + s - first)
        work[REGISTER, at], work[LEFT, at], work[RIGHT, at], work[ADJOINT, at] = value, left, right, 0.0
    last = count + end - first - 1
    work[ADJOINT, last] = 1.0
    for back in range(end - first):
        step, at = np.uint32(end - 1 - back), np.uint32(last - back)
        adjoint = work[ADJOINT, at]
        if adjoint != 0:  # a branch that was not taken may hold an infinite slope
            work[ADJOINT, steps[step, 1]] += adjoint * work[LEFT, at]
            work[ADJOINT, steps[step, 2]] += adjoint * work[RIGHT, at]
    return work[REGISTER, last]


@inline
def evaluate_formula(tape: Tape, formula: int, y: np.ndarray, row: int, n: int, work: np.ndarray) -> float:
    """Its value. Leaves under n are read from y[row], and the rest from the inputs.

    The slope along each of its leaves is left in work[ADJOINT].
    """
    first = whole(tape.leaf_start[formula])
    count = tape.leaf_start[formula + 1] - first
    for i in range(count):
        leaf = tape.leaf[first + i]
        work[REGISTER, i] = y[row, leaf] if leaf < n else work[INPUT, np.uint32(leaf - n)]
        work[ADJOINT, i] = 0.0
    begin, end = whole(tape.step_start[formula]), whole(tape.step_start[formula + 1])
    if begin == end:
        work[ADJOINT, 0] = 1.0
        return work[REGISTER, 0]
    return _sweep(tape.steps, begin, end, count, work)


@kernel
def _evaluate_all(tape: Tape, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, n = len(tape.leaf_start) - 1, points.shape[1]
    values, slopes = np.empty((len(points), count)), np.empty((len(points), len(tape.leaf)))
    work = np.empty((WORK_ROWS, len(tape.leaf) + len(tape.steps)))
    for point in range(len(points)):
        for formula in range(count):
            values[point, formula] = evaluate_formula(tape, formula, points, point, n, work)
            for leaf in range(tape.leaf_start[formula], tape.leaf_start[formula + 1]):
                slopes[point, leaf] = work[ADJOINT, leaf - whole(tape.leaf_start[formula])]
    return values, slopes


class Formulas:
    """Some formulas, ready to be evaluated from Python."""

    def __init__(self, formulas: Sequence[Expression]) -> None:
        self.symbols = Symbols()
        self.tape = join([record(formula, self.symbols.of_atom) for formula in formulas])

    def _run(self, given: Mapping[str, float | np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        columns = [given[leaf] if isinstance(leaf, str) else leaf for leaf in self.symbols]
        if all(isinstance(column, float) for column in columns):  # one point, as in every call of `simulate`
            return _evaluate_all(self.tape, np.array([columns], float))
        points = np.empty((max(map(np.size, columns), default=1), len(columns)))
        for i, column in enumerate(columns):
            points[:, i] = column
        return _evaluate_all(self.tape, points)

    def values(self, given: Mapping[str, float | np.ndarray]) -> np.ndarray:
        """[point, formula], where each name has one value or one for each point."""
        return self._run(given)[0]

    def slopes(self, given: Mapping[str, float], along: Sequence[str]) -> np.ndarray:
        """[formula, name] at one point."""
        count = len(self.tape.leaf_start) - 1
        slopes = np.zeros((count, len(self.symbols) + 1))
        formula = np.repeat(np.arange(count), np.diff(self.tape.leaf_start))
        slopes[formula, self.tape.leaf] = self._run(given)[1][0]
        return slopes[:, [self.symbols.get(name, -1) for name in along]]


def value_of(formula: Expression, given: Mapping[str, float]) -> float:
    if isinstance(formula, int | float):
        return float(formula)
    return float(given[formula] if isinstance(formula, str) else Formulas([formula]).values(given)[0, 0])
