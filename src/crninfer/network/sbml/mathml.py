"""libSBML's syntax trees as formulas."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from itertools import pairwise
from typing import Any

import libsbml

from crninfer.network.expressions import Expression, apply, checked, negative, total
from crninfer.network.foreign import OTHER_FUNCTIONS, function, logic, piecewise, relation

CLOCK = "<time>"
"""What is looked up for SBML's symbol of time. No id can be spelt so."""

_CONSTANTS = {libsbml.AST_CONSTANT_PI: math.pi, libsbml.AST_CONSTANT_E: math.e}
_CONSTANTS |= {libsbml.AST_CONSTANT_TRUE: 1.0, libsbml.AST_CONSTANT_FALSE: 0.0}
_UNARY = {
    getattr(libsbml, f"AST_FUNCTION_{name.upper()}"): name
    for name in ("exp", "ln", "abs", "sin", "cos", *OTHER_FUNCTIONS)
}
_RELATIONS = {
    libsbml.AST_RELATIONAL_LT: "<",
    libsbml.AST_RELATIONAL_LEQ: "<=",
    libsbml.AST_RELATIONAL_GT: ">",
    libsbml.AST_RELATIONAL_GEQ: ">=",
    libsbml.AST_RELATIONAL_EQ: "==",
    libsbml.AST_RELATIONAL_NEQ: "!=",
}
_LOGIC = {
    libsbml.AST_LOGICAL_AND: "and",
    libsbml.AST_LOGICAL_OR: "or",
    libsbml.AST_LOGICAL_XOR: "xor",
    libsbml.AST_LOGICAL_NOT: "not",
    libsbml.AST_LOGICAL_IMPLIES: "implies",
}
_BINARY = {
    libsbml.AST_MINUS: "-",
    libsbml.AST_DIVIDE: "/",
    libsbml.AST_POWER: "^",
    libsbml.AST_FUNCTION_POWER: "^",
}
_CHAINED = {libsbml.AST_TIMES: "*", libsbml.AST_FUNCTION_MIN: "min", libsbml.AST_FUNCTION_MAX: "max"}


def read_math(model: Any, node: Any, meaning: Callable[[str], Expression]) -> Expression:
    """With function definitions written out, and `meaning` for each id. Raises ValueError with the cause."""
    if node is None:
        raise ValueError("a formula is missing")
    return checked(_convert(model, node, meaning))


def _children(node: Any) -> list[Any]:
    """libSBML reads a long sum as sums of two, each inside the next, which would be too deep."""
    later = []
    while node.getType() == libsbml.AST_PLUS and node.getNumChildren() == 2:
        if (first := node.getChild(0)).getType() != libsbml.AST_PLUS:
            break
        later.append(node.getChild(1))
        node = first
    return [*(node.getChild(i) for i in range(node.getNumChildren())), *reversed(later)]


def _call(
    model: Any, defined: Any, args: list[Expression], meaning: Callable[[str], Expression]
) -> Expression:
    if defined.getBody() is None or defined.getNumArguments() != len(args):
        raise ValueError(f"the call of {defined.getId()} does not match its definition")
    bound = {defined.getArgument(i).getName(): arg for i, arg in enumerate(args)}

    def within(key: str) -> Expression:
        if key not in bound and key != CLOCK:
            raise ValueError(f"the function {defined.getId()} uses {key}, which is none of its arguments")
        return bound[key] if key in bound else meaning(key)

    return read_math(model, defined.getBody(), within)


def _convert(model: Any, node: Any, meaning: Callable[[str], Expression]) -> Expression:
    kind = node.getType()
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    if node.isNumber() or kind == libsbml.AST_NAME_AVOGADRO:
        value = float(node.getValue())
        if kind == libsbml.AST_REAL_E and math.isfinite(value):  # libSBML's product may miss the last digit
            value = float(Decimal(repr(node.getMantissa())).scaleb(node.getExponent()))
        if not math.isfinite(value):
            raise ValueError(f"it holds the number {value}")
        return value
    if kind in (libsbml.AST_NAME, libsbml.AST_NAME_TIME):
        return meaning(node.getName() if kind == libsbml.AST_NAME else CLOCK)
    args = [_convert(model, child, meaning) for child in _children(node)]
    if kind == libsbml.AST_FUNCTION and (defined := model.getFunctionDefinition(node.getName())):
        return _call(model, defined, args, meaning)
    match kind, args:
        case _, [_] if kind in _UNARY:
            return function(_UNARY[kind], *args)
        case _, [_, _, *_] if kind in _RELATIONS:
            return logic("and", [relation(_RELATIONS[kind], *pair) for pair in pairwise(args)])
        case _, _ if kind in _LOGIC:
            return logic(_LOGIC[kind], args)
        case libsbml.AST_FUNCTION_PIECEWISE, [_, *_]:
            return piecewise(args)
        case _, [_, _] if kind in _BINARY:
            return apply(_BINARY[kind], *args)
        case _, [_, *_] if kind in _CHAINED:
            return reduce(lambda a, b: apply(_CHAINED[kind], a, b), args)
        case libsbml.AST_TIMES, []:
            return 1.0
        case libsbml.AST_PLUS, _:
            return total(args)
        case libsbml.AST_MINUS, [x]:
            return negative(x)
        case libsbml.AST_FUNCTION_ROOT, [x] | [2.0, x]:
            return apply("sqrt", x)
        case libsbml.AST_FUNCTION_ROOT, [degree, x]:
            return apply("^", x, apply("/", 1.0, degree))
        case libsbml.AST_FUNCTION_LOG, [x] | [10.0, x]:
            return apply("log10", x)
        case libsbml.AST_FUNCTION_LOG, [base, x]:
            return apply("/", apply("ln", x), apply("ln", base))
    raise ValueError(
        f"it uses {node.getName() or node.getOperatorName()} in a way that no formula can express"
    )
