"""What other languages of formulas have words for, written with our own operations. Truth is 1, and falsehood 0."""

from collections.abc import Sequence
from functools import reduce

from crninfer.network.expressions import COMPARISONS, Apply, Expression, apply, parse, substitute

OTHER_FUNCTIONS = {
    "tan": "sin(x) / cos(x)",
    "sec": "1 / cos(x)",
    "csc": "1 / sin(x)",
    "cot": "cos(x) / sin(x)",
    "sinh": "(exp(x) - exp(-x)) / 2",
    "cosh": "(exp(x) + exp(-x)) / 2",
    "tanh": "2 / (1 + exp(min(-2 * x, 100))) - 1",  # the cap keeps its slope finite, far past where it is level
    "arcsinh": "ln(x + sqrt(x^2 + 1))",
    "arccosh": "ln(x + sqrt(x^2 - 1))",
    "arctanh": "ln((1 + x) / (1 - x)) / 2",
}


def function(name: str, x: Expression) -> Expression:
    return substitute(parse(OTHER_FUNCTIONS[name]), {"x": x}) if name in OTHER_FUNCTIONS else apply(name, x)


def relation(sign: str, a: Expression, b: Expression) -> Expression:
    if sign == "==":
        return apply("min", apply(">=", a, b), apply("<=", a, b))
    return apply("max", apply(">", a, b), apply("<", a, b)) if sign == "!=" else apply(sign, a, b)


def is_truth(x: Expression) -> bool:
    if not isinstance(x, Apply):
        return x in (0, 1)
    return x.op in COMPARISONS or (x.op in ("min", "max") and all(map(is_truth, x.args)))


def truth(x: Expression) -> Expression:
    """Any number but zero counts as true."""
    return x if is_truth(x) else apply(">", apply("abs", x), 0.0)


def is_equality(x: Expression) -> bool:
    """Whether it is what `relation` makes of == or !=."""
    if not (isinstance(x, Apply) and isinstance(first := x.args[0], Apply) and first.op in COMPARISONS):
        return False
    return x in (relation("==", *first.args), relation("!=", *first.args))


def logic(word: str, parts: Sequence[Expression]) -> Expression:
    """Raises ValueError if it has the wrong number of parts."""
    truths = [*map(truth, parts)]
    match word, truths:
        case "not", [x]:
            return apply("<", x, 0.5)
        case "implies", [a, b]:
            return apply("<=", a, b)
        case "and" | "or" | "xor", []:
            return float(word == "and")
        case "and" | "or", _:
            return reduce(lambda a, b: apply("min" if word == "and" else "max", a, b), truths)
        case "xor", _:
            return reduce(lambda a, b: relation("!=", a, b), truths)
    raise ValueError(f"{word} has the wrong number of arguments")


def piecewise(parts: Sequence[Expression]) -> Expression:
    """Values and their conditions in turn, and last the value where none holds, or else 0."""
    if len(parts) < 2:
        return parts[0] if parts else 0.0
    value, condition, otherwise = parts[0], parts[1], piecewise(parts[2:])
    if (value, otherwise) == (1, 0) and is_truth(condition):
        return condition
    return apply("if", condition, value, otherwise)
