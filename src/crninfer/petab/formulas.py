"""PEtab's formulas as our own. Its library would parse them with SymPy, which works out 9^9^9^9 for ever."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial

from crninfer.network.expressions import (
    COMPARISONS,
    MAX_SIZE,
    Apply,
    Expression,
    apply,
    checked,
    names,
    negative,
    nodes,
    substitute,
    total,
    write,
)
from crninfer.network.folding import folded
from crninfer.network.foreign import OTHER_FUNCTIONS, function, logic, piecewise, relation
from crninfer.network.names import NUMBER

_ID = r"[A-Za-z_]\w*"
_TOKEN = re.compile(rf"{NUMBER}|{_ID}|[<>=!]=|&&|\|\||\S")
_RELATIONS = (*COMPARISONS, "==", "!=")
_LOGIC = {"&&": "and", "||": "or"}
_LEVELS = (tuple(_LOGIC), _RELATIONS, ("+", "-"), ("*", "/"))  # loosest first; each groups from the left
_LONG_SUM = 8  # past so many terms, a sum is taken in halves, which keeps it shallow


def _logarithm(x: Expression, base: Expression) -> Expression:
    return apply("/", apply("ln", x), apply("ln", base))


_PLAIN = ("exp", "ln", "log10", "sqrt", "abs", "sin", "cos", *OTHER_FUNCTIONS)
_FUNCTIONS: dict[tuple[str, int], Callable[..., Expression]] = {  # by name and number of arguments
    **{(name, 1): partial(function, name) for name in _PLAIN},
    ("log", 1): partial(apply, "ln"),
    ("log", 2): _logarithm,
    ("log2", 1): partial(_logarithm, base=2.0),
    ("sign", 1): lambda x: apply("-", apply(">", x, 0.0), apply("<", x, 0.0)),
    ("pow", 2): partial(apply, "^"),
    ("min", 2): partial(apply, "min"),
    ("max", 2): partial(apply, "max"),
}


def _called(name: str, args: list[Expression]) -> Expression:
    if name == "piecewise" and len(args) % 2:
        return piecewise(args)
    if (name, len(args)) in _FUNCTIONS:
        return checked(_FUNCTIONS[name, len(args)](*args))
    if name == "piecewise" or name in dict(_FUNCTIONS.keys()):
        raise ValueError(f"{name} has the wrong number of arguments")
    raise ValueError(f"it uses {name}, which no formula can express")


def _joined(left: Expression, sign: str, right: Expression) -> Expression:
    if sign in _LOGIC:
        return checked(logic(_LOGIC[sign], [left, right]))
    return checked(relation(sign, left, right)) if sign in _RELATIONS else apply(sign, left, right)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = ["", *reversed(_TOKEN.findall(text.replace("**", "^")))]  # older problems write **
        if len(self.tokens) > 2 * MAX_SIZE:  # brackets and commas are no parts
            raise ValueError(f"a formula may hold {MAX_SIZE:,} parts")

    def _unexpected(self) -> ValueError:
        found = f"{self.tokens[-1]!r} is out of place" if self.tokens[-1] else "it ends too soon"
        return ValueError(f"cannot read {self.text[:60]!r}: {found}")

    def _took(self, sign: str) -> bool:
        if found := self.tokens[-1] == sign:
            self.tokens.pop()
        return found

    def until(self, end: str) -> Expression:
        """A whole formula, and the sign that closes it."""
        found = self._chain(0)
        self._close(end)
        return found

    def _close(self, end: str) -> None:
        if not self._took(end):
            raise self._unexpected()

    def _chain(self, level: int) -> Expression:
        if level == len(_LEVELS):
            return self._factor()
        found, rest = self._chain(level + 1), []
        while self.tokens[-1] in _LEVELS[level]:
            rest.append((self.tokens.pop(), self._chain(level + 1)))
        if "+" in _LEVELS[level] and len(rest) >= _LONG_SUM:
            return total([found, *(x if sign == "+" else negative(x) for sign, x in rest)])
        for sign, right in rest:
            found = _joined(found, sign, right)
        return found

    def _factor(self) -> Expression:
        if self._took("+"):
            return self._factor()
        if self._took("-"):
            return negative(self._factor())
        if self._took("!"):
            return logic("not", [self._factor()])
        base = self._atom()
        return apply("^", base, self._factor()) if self._took("^") else base

    def _atom(self) -> Expression:
        if self._took("("):
            return self.until(")")
        if not re.fullmatch(f"{NUMBER}|{_ID}", self.tokens[-1]):
            raise self._unexpected()
        if re.fullmatch(f"{NUMBER}|inf", word := self.tokens.pop()):
            if float(word) == math.inf:
                raise ValueError(f"{word[:60]} has no finite value")
            return float(word)
        if not self._took("("):
            return {"true": 1.0, "false": 0.0}.get(word, word)
        args = [self._chain(0)]
        while self._took(","):
            args.append(self._chain(0))
        self._close(")")
        return _called(word, args)


@lru_cache(maxsize=256)
def _parsed(text: str) -> Expression:
    """With its ids as names."""
    found = folded(checked(_Parser(text).until("")))
    for node in nodes(found):
        if isinstance(node, Apply) and node.op == "/" and node.args[1] == 0:
            raise ValueError(f"{write(node)} has no finite value")
    return found


def read_formula(text: object, meaning: Callable[[str], Expression]) -> Expression:
    """With `meaning` for each id. Raises ValueError with the cause."""
    formula = _parsed(str(text))
    return checked(substitute(formula, {key: meaning(key) for key in names(formula)}))
