"""What SBML has no words for, kept in annotations, and the kinetic law that goes with an annotated reaction."""

from dataclasses import replace
from typing import Any

from crninfer.network.expressions import (
    Apply,
    Expression,
    apply,
    factors,
    is_number,
    names,
    power,
    product,
    substitute,
)
from crninfer.network.folding import folded, gathered
from crninfer.network.model import Network
from crninfer.network.parameters import RESERVED
from crninfer.network.rates import whole_rate
from crninfer.network.reaction import Reaction

NAMESPACE = "urn:crninfer:1"
OWN_K, OWN_KM = f"{RESERVED}k", f"{RESERVED}Km"
"""In a law, these stand for a reaction's own numbers, which a file holds as parameters."""

_DIGITS = 12  # to which numbers must agree, since libSBML rounds to 15 when another tool saves the file


def annotation_of(element: Any) -> dict[str, str]:
    """The attributes of our annotation, if it has one."""
    annotation = element.getAnnotation()
    for i in range(annotation.getNumChildren() if annotation else 0):
        if (node := annotation.getChild(i)).getURI() == NAMESPACE:
            return {node.getAttrName(j): node.getAttrValue(j) for j in range(node.getAttributesLength())}
    return {}


def with_stand_ins(reaction: Reaction) -> Reaction:
    saturates = reaction.kinetics == "saturating" and is_number(reaction.km)
    return replace(
        reaction,
        constant=OWN_K if reaction.has_own_k else reaction.constant,
        km=OWN_KM if saturates else reaction.km,
    )


def written_law(network: Network, reaction: Reaction) -> Expression:
    """The rate as the solver has it, in operations that SBML knows."""
    return _without_ramps(whole_rate(network, with_stand_ins(reaction)))


def _without_ramps(node: Expression) -> Expression:
    if not isinstance(node, Apply):
        return node
    args = tuple(map(_without_ramps, node.args))
    if node.op != "ramp":
        return Apply(node.op, args)
    share = apply("min", apply("/", *args), 1.0)
    return apply("*", share, apply("-", 2.0, apply("max", share, 0.0)))


def all_saturating(reaction: Reaction) -> Expression:
    """The law of `saturating` in the files of version 0.1, where a catalyst saturates too."""
    shares = (power(apply("/", name, apply("+", OWN_KM, name)), n) for name, n in reaction.powers.items())
    return product([OWN_K, *shares])


def match_law(expected: Expression, found: Expression) -> dict[str, str] | None:
    """The name in `found` for each stand-in of `expected`, if the two are otherwise the same."""
    stand_ins = [name for name in names(expected) if name.startswith(RESERVED)]
    others = [name for name in names(found) if name not in names(expected)]
    pairs = dict(zip(stand_ins, others))
    return pairs if _canonical(folded(substitute(expected, pairs))) == _canonical(folded(found)) else None


def _canonical(node: Expression) -> str:
    """Equal for formulas that differ only in how sums and products are grouped, which tools do not keep."""
    if not isinstance(node, Apply):
        return repr(node) if isinstance(node, str) else f"{node:.{_DIGITS}g}"
    if node.op in ("*", "/", "+"):
        op, parts = ("+", _terms(node)) if node.op == "+" else ("*", gathered(factors(node)))
        texts = sorted(map(_canonical, parts))
        return texts[0] if len(texts) == 1 else f"({op.join(texts)})"
    return f"{node.op}({','.join(map(_canonical, node.args))})"


def _terms(node: Expression) -> list[Expression]:
    if isinstance(node, Apply) and node.op == "+":
        return [term for arg in node.args for term in _terms(arg)]
    return [node]
