"""Work out the parts of a formula that hold only numbers."""

import math
from collections.abc import Mapping

from crninfer.network.expressions import (
    ARITHMETIC,
    Apply,
    Expression,
    as_power,
    factors,
    power,
    product,
    substitute,
    write,
)


def folded(expression: Expression) -> Expression:
    """Raises ValueError if some part has no finite value."""
    if not isinstance(expression, Apply):
        return expression
    if expression.op == "if" and not isinstance(holds := folded(expression.args[0]), str | Apply):
        return folded(expression.args[1 if holds else 2])
    node = Apply(expression.op, tuple(map(folded, expression.args)))
    if any(isinstance(arg, str | Apply) for arg in node.args):
        return node
    try:
        value = float(ARITHMETIC[node.op](*node.args))
    except ArithmeticError, ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{write(node)} has no finite value")
    return value


def number_of(expression: Expression, values: Mapping[str, float]) -> float | None:
    """Its value, or None if `values` lacks one of its names."""
    found = folded(substitute(expression, values))
    return None if isinstance(found, str | Apply) else found


def gathered(parts: list[Expression]) -> list[Expression]:
    """Factors with their numbers and signs as one leading number, which is left out if it is 1."""
    size, rest = 1.0, list[Expression]()
    for part in (each for whole in parts for each in _opened(folded(whole))):
        if isinstance(part, str | Apply):
            rest.append(part)
        else:
            size *= part
    if not math.isfinite(size):
        raise ValueError("a product has no finite value")
    return (
        rest if math.isclose(size, 1, rel_tol=1e-14) else [size, *rest]
    )  # x · (1 / x) may miss 1 by a rounding


def _opened(part: Expression) -> list[Expression]:
    """A factor, with its sign or a number in its base brought out."""
    if not isinstance(part, Apply):
        return [part]
    if part.op == "neg":
        return [-1.0, *gathered(factors(part.args[0]))]
    base, exponent = as_power(part)
    if exponent != 1 and isinstance(base, Apply) and base.op in ("*", "/"):
        lead, *rest = gathered(factors(base))
        if isinstance(lead, float) and lead > 0:
            return [folded(power(lead, exponent)), power(product(rest), exponent)]
    return [part]
