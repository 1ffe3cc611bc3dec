"""Formulas as small immutable trees. They are parsed and interpreted, and never run as Python."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple

from crninfer.network.names import NUMBER, QUOTED, format_number, quote, unquote

MAX_SIZE = 5_000  # names, numbers and operations in one formula
MAX_DEPTH = 150  # of nesting, which keeps every walk of a tree well within Python's recursion limit
TIME, TEMPERATURE = "time", "temperature"
NO_AMOUNTS = (TEMPERATURE, "pH")  # the conditions that are not concentrations
FUNCTIONS = {
    "exp": 1,
    "ln": 1,
    "log10": 1,
    "sqrt": 1,
    "abs": 1,
    "sin": 1,
    "cos": 1,
    "min": 2,
    "max": 2,
    "if": 3,
}
COMPARISONS = ("<", "<=", ">", ">=")  # each is 1 where it holds, and otherwise 0
ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "neg": operator.neg,
    "exp": math.exp,
    "ln": math.log,
    "log10": math.log10,
    "sqrt": math.sqrt,
    "abs": abs,
    "sin": math.sin,
    "cos": math.cos,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "min": min,
    "max": max,
}


class Apply(NamedTuple):
    """One of + - * / ^, `neg`, a comparison or a function."""

    op: str
    args: tuple[Expression, ...]


type Expression = float | str | Apply
"""A number, a name, or an operation."""

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_RELATIONS = dict(zip((ast.Lt, ast.LtE, ast.Gt, ast.GtE), COMPARISONS))
_SIGNS = {"^": "**", "·": "*", "×": "*", "−": "-", "≤": "<=", "≥": ">="}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "^": 4} | dict.fromkeys(COMPARISONS, 0.5)


def apply(op: str, *args: Expression) -> Apply:
    return Apply(op, args)


def parse(text: str, known: Iterable[str] = ()) -> Expression:
    """Raises ValueError with the cause. Names in `known`, such as `alpha-pinene`, need no quotes."""
    odd = sorted((name for name in known if name[0].isalpha() and not name.isidentifier()), key=len)
    word = "|".join([*(re.escape(name) + r"(?!\w)" for name in reversed(odd)), QUOTED, r"[^\W\d]\w*", r"\?"])
    sign = r"\*\*|[<>]=?|[-+*/^(),·×−≤≥]"
    token = rf"\s*(?:(?P<number>{NUMBER})|\[(?P<held>[^][]+)\]|(?P<name>{word})|(?P<sign>{sign})|(\S))"
    leaves: list[Expression] = []
    code: list[str] = []  # names and numbers are masked, so that the parser sees only arithmetic
    for match in re.finditer(token, text):
        if len(code) >= MAX_SIZE:
            raise ValueError(f"a formula may hold {MAX_SIZE:,} names, numbers and signs")
        if match["sign"]:
            code.append(_SIGNS.get(match["sign"], match["sign"]))
        elif match.lastgroup is None:
            raise ValueError(f"a formula cannot hold {match[0].strip()!r}")
        else:
            code.append(f"_{len(leaves)}")
            leaves.append(
                float(match["number"]) if match["number"] else unquote(match[match.lastgroup].strip())
            )
    if math.inf in leaves or "" in leaves:
        raise ValueError("a formula holds an empty name, or a number that is too large")
    try:
        return checked(_convert(ast.parse(" ".join(code), mode="eval").body, leaves, 1))
    except SyntaxError, RecursionError, MemoryError:
        raise ValueError(
            f"cannot read {text.strip()[:60]!r} as a formula; write * for each product, close each bracket, "
            f"and nest at most {MAX_DEPTH} deep"
        ) from None


def _convert(node: ast.expr, leaves: list[Expression], depth: int) -> Expression:
    if depth > MAX_DEPTH:
        raise SyntaxError
    match node:
        case ast.Name(id=mask):
            return leaves[int(mask[1:])]
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], *(_convert(x, leaves, depth + 1) for x in (left, right)))
        case ast.Compare(left, [relation], [right]) if type(relation) in _RELATIONS:
            return apply(_RELATIONS[type(relation)], *(_convert(x, leaves, depth + 1) for x in (left, right)))
        case ast.UnaryOp(op, operand):
            inner = _convert(operand, leaves, depth + 1)
            return inner if isinstance(op, ast.UAdd) else negative(inner)
        case ast.Call(ast.Name(id=mask), args, []):
            name, parts = str(leaves[int(mask[1:])]), [_convert(arg, leaves, depth + 1) for arg in args]
            if name not in FUNCTIONS:
                raise ValueError(f"{name!r} is no function; there are {', '.join(FUNCTIONS)}")
            if FUNCTIONS[name] == 2 and len(parts) >= 2:
                return reduce(lambda a, b: apply(name, a, b), parts)
            if len(parts) != FUNCTIONS[name]:
                wanted = "one value", "two values or more", "a condition and two values"
                raise ValueError(f"{name} takes {wanted[FUNCTIONS[name] - 1]}")
            return apply(name, *parts)
    raise SyntaxError


def checked(expression: Expression) -> Expression:
    """Raises ValueError if it is past the limits or overflows, as definitions can that build on one another."""
    level, size = [expression], 0
    for _ in range(MAX_DEPTH + 1):
        size += len(level)
        if not level or size > MAX_SIZE:
            break
        level = [arg for node in level if isinstance(node, Apply) for arg in node.args]
    if level:
        raise ValueError(f"a formula may hold {MAX_SIZE:,} parts, nested at most {MAX_DEPTH} deep")
    _constant(expression)
    return expression


def _constant(node: Expression) -> float:
    """Its value; NaN if it holds a name or is undefined, as a branch may be. Raises ValueError if it overflows."""
    if not isinstance(node, Apply):
        return math.nan if isinstance(node, str) else node
    args = [*map(_constant, node.args)]
    if node.op == "if":
        return math.nan if math.isnan(args[0]) else args[1 if args[0] else 2]
    try:
        value = math.nan if any(map(math.isnan, args)) else float(ARITHMETIC[node.op](*args))
    except OverflowError:
        value = math.inf
    except ZeroDivisionError, ValueError:
        value = math.nan
    if math.isinf(value):
        raise ValueError(f"{write(Apply(node.op, tuple(args)))} has no finite value")
    return value


def write(expression: Expression, spell: Callable[[str], str] = quote, times: str = " * ") -> str:
    """Text that reads back as the same tree. `spell` and `times` dress it for a reader instead."""

    def part(node: Expression, least: float) -> str:
        strength: float
        if isinstance(node, str):
            return spell(node)
        if not isinstance(node, Apply):
            text, strength = format_number(node), 3 if math.copysign(1, node) < 0 else 5
        elif node.op not in _BINDING:
            text, strength = f"{node.op}({', '.join(part(arg, 0) for arg in node.args)})", 5
        elif node.op == "neg":
            text, strength = f"-{part(node.args[0], 4)}", 3
        else:
            strength, power = _BINDING[node.op], node.op == "^"
            sign = {"*": times, "/": "/" if times.strip() == times else " / ", "^": "^"}.get(node.op)
            left = part(node.args[0], strength + 0.5 * (power or node.op in COMPARISONS))
            right = part(node.args[1], 3 if power else strength + 0.5)
            text = left + (sign or f" {node.op} ") + right
        return f"({text})" if strength < least else text

    return part(expression, 0)


def nodes(expression: Expression) -> Iterator[Expression]:
    """Every part, from left to right, each operation before its arguments."""
    stack = [expression]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.args) if isinstance(node, Apply) else ()


def names(*expressions: Expression | None) -> list[str]:
    """In order of first appearance."""
    found = (node for each in expressions if each is not None for node in nodes(each))
    return list(dict.fromkeys(node for node in found if isinstance(node, str)))


def substitute(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    if isinstance(expression, Apply):
        return Apply(expression.op, tuple(substitute(arg, values) for arg in expression.args))
    return values.get(expression, expression) if isinstance(expression, str) else expression


def is_number(expression: Expression | None) -> bool:
    return isinstance(expression, int | float)


def negative(expression: Expression) -> Expression:
    return apply("neg", expression) if isinstance(expression, str | Apply) else -expression


def power(base: Expression, exponent: Expression) -> Expression:
    return base if exponent == 1 else apply("^", base, exponent)


def total(terms: Iterable[Expression]) -> Expression:
    """Summed in halves, so that many terms make a shallow tree."""
    parts = [term for term in terms if term != 0]
    if len(parts) < 2:
        return parts[0] if parts else 0.0
    half = max((len(parts) + 1) // 2, min(len(parts) - 1, 7))
    return apply("+", total(parts[:half]), total(parts[half:]))


def product(parts: Iterable[Expression]) -> Expression:
    """Parts of the form x^-1, as `factors` gives them, become divisors."""
    result: Expression = 1.0
    divisors = []
    for part in parts:
        if isinstance(part, Apply) and part.op == "^" and part.args[1] == -1:
            divisors.append(part.args[0])
        elif part != 1:
            result = part if result == 1 else apply("*", result, part)
    return reduce(lambda a, b: apply("/", a, b), divisors, result)


def factors(expression: Expression) -> list[Expression]:
    """The parts whose product it is, with a divisor x as x^-1."""
    if not isinstance(expression, Apply) or expression.op not in ("*", "/"):
        return [] if expression == 1 else [expression]
    left, right = map(factors, expression.args)
    if expression.op == "/":
        right = [power(base, negative(exponent)) for base, exponent in map(as_power, right)]
    return left + right


def as_power(expression: Expression) -> tuple[Expression, Expression]:
    """Its base and its exponent, which is 1 unless it is a power."""
    if isinstance(expression, Apply) and expression.op == "^":
        return expression.args[0], expression.args[1]
    if isinstance(expression, Apply) and expression.op == "sqrt":
        return expression.args[0], 0.5
    return expression, 1.0
