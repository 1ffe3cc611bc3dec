"""libSBML's syntax trees as formulas."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import libsbml

from crninfer.network.expressions import MAX_SIZE, Expression, apply, checked, negative, total

CLOCK = "<time>"
"""What is looked up for SBML's symbol of time. No id can be spelt so."""

_CONSTANTS = {libsbml.AST_CONSTANT_PI: math.pi, libsbml.AST_CONSTANT_E: math.e}
_UNARY = {libsbml.AST_FUNCTION_EXP: "exp", libsbml.AST_FUNCTION_LN: "ln", libsbml.AST_FUNCTION_ABS: "abs"}
_BINARY = {
    libsbml.AST_PLUS: "+",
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
    _written_size(model, node, {})
    node = node.deepCopy()
    libsbml.SBMLTransforms.replaceFD(node, model.getListOfFunctionDefinitions())
    return checked(_convert(node, meaning))


def _children(node: Any) -> list[Any]:
    return [node.getChild(i) for i in range(node.getNumChildren())]


def _written_size(model: Any, node: Any, arguments: dict[str, int]) -> int:
    """Refuses calls that are malformed or would write out too much, since libSBML checks neither."""
    sizes = [_written_size(model, child, arguments) for child in _children(node)]
    function = model.getFunctionDefinition(node.getName()) if node.getType() == libsbml.AST_FUNCTION else None
    if function is None:
        size = arguments.get(node.getName(), 1) if node.isName() else 1 + sum(sizes)
    elif function.getBody() is None or function.getNumArguments() != len(sizes):
        raise ValueError(f"the call of {node.getName()} does not match its definition")
    else:
        inner = {function.getArgument(i).getName(): size for i, size in enumerate(sizes)}
        size = 1 + _written_size(model, function.getBody(), inner)
    if max(size, sum(sizes)) > MAX_SIZE:
        raise ValueError(f"a formula may hold {MAX_SIZE:,} parts")
    return size


def _convert(node: Any, meaning: Callable[[str], Expression]) -> Expression:
    kind = node.getType()
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    if node.isNumber() or kind == libsbml.AST_NAME_AVOGADRO:
        if not math.isfinite(value := float(node.getValue())):
            raise ValueError(f"it holds the number {value}")
        return value
    if kind in (libsbml.AST_NAME, libsbml.AST_NAME_TIME):
        return meaning(node.getName() if kind == libsbml.AST_NAME else CLOCK)
    known = (*_UNARY, *_BINARY, *_CHAINED, libsbml.AST_FUNCTION_ROOT, libsbml.AST_FUNCTION_LOG)
    args = [_convert(child, meaning) for child in _children(node)] if kind in known else []
    match kind, args:
        case _, [_] if kind in _UNARY:
            return apply(_UNARY[kind], *args)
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
