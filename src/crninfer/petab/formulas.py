"""PEtab's formulas, which its library parses with SymPy, as our own."""

import math
from collections.abc import Callable
from functools import lru_cache, reduce

import sympy
from petab.v1.math import sympify_petab

from crninfer.network.expressions import MAX_SIZE, Expression, apply, checked, power, product, total
from crninfer.network.foreign import OTHER_FUNCTIONS, function, logic, piecewise, relation

_NAMES = {"log": "ln", "Abs": "abs", "asinh": "arcsinh", "acosh": "arccosh", "atanh": "arctanh"}


@lru_cache(maxsize=256)
def _parsed(text: str) -> sympy.Basic:
    if len(text) > 20 * MAX_SIZE:
        raise ValueError(f"a formula may hold {MAX_SIZE:,} parts")
    try:
        return sympify_petab(text.replace("**", "^"))  # older problems write powers as Python does
    except (AssertionError, TypeError) as error:
        raise ValueError(f"cannot read {text[:60]!r}: {error}") from None


def read_formula(text: object, meaning: Callable[[str], Expression]) -> Expression:
    """With `meaning` for each id. Raises ValueError with the cause."""
    return checked(_convert(_parsed(str(text)), meaning))


def _convert(node: sympy.Basic, meaning: Callable[[str], Expression]) -> Expression:
    kind = type(node).__name__
    if node.is_Symbol:
        return meaning(node.name)
    if node in (sympy.true, sympy.false):
        return float(bool(node))
    if node.is_number and node.is_real and math.isfinite(node):
        return float(node)
    if kind == "Piecewise":
        return piecewise([_convert(part, meaning) for piece in node.args for part in piece.args])
    args, name = [_convert(arg, meaning) for arg in node.args], _NAMES.get(kind, kind)
    if kind in ("Add", "Mul"):
        return total(args) if kind == "Add" else product(args)
    if kind == "Pow":
        return apply("sqrt", args[0]) if args[1] == 0.5 else power(*args)
    if kind in ("Min", "Max"):
        return reduce(lambda a, b: apply(kind.lower(), a, b), args)
    if kind in ("And", "Or", "Not"):
        return logic(kind.lower(), args)
    if node.is_Relational:
        return relation(node.rel_op, *args)
    if name == "ln" and len(args) == 2:
        return apply("/", *(apply("ln", arg) for arg in args))
    if name in ("exp", "ln", "abs", "sin", "cos", *OTHER_FUNCTIONS):
        return function(name, *args)
    raise ValueError(f"it uses {kind}, which no formula can express")
