"""An SBML kinetic law, multiplied out into a sum of products of powers."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import libsbml

Factor = tuple[str, float]
"""A species' id, and a number added to its concentration: 0, or Km in a denominator."""


class Product(NamedTuple):
    size: float  # NaN when a parameter has no value
    powers: dict[Factor, float]
    negative: bool = False  # apart from the size, which may be zero


Sum = list[Product]
_MAX_TERMS = 1000
_FUNCTIONS = {"exp": math.exp, "ln": math.log}


def is_held(species: Any) -> bool:
    return species.getBoundaryCondition() or species.getConstant()


def volume(model: Any, species: Any) -> float:
    return _number(_symbol(model, species.getCompartment()))


def expand(model: Any, law: Any) -> Sum:
    """A law in concentrations, with all else put in as numbers. Raises ValueError with the cause."""
    local = [law.getParameter(i) for i in range(law.getNumParameters())]
    return _expand(model, law.getMath(), {parameter.getId(): _parameter(parameter) for parameter in local})


def _constant(value: float) -> Sum:
    return [Product(abs(value), {}, value < 0)]


def _parameter(parameter: Any) -> Sum:
    return _constant(parameter.getValue() if parameter.isSetValue() else math.nan)


def _number(terms: Sum) -> float:
    if any(term.powers for term in terms):
        raise ValueError("it is not mass action")
    return sum(-term.size if term.negative else term.size for term in terms)


def _times(left: Sum, right: Sum) -> Sum:
    if len(left) * len(right) > _MAX_TERMS:
        raise ValueError("it is not mass action")
    products = []
    for a in left:
        for b in right:
            powers = {key: a.powers.get(key, 0) + b.powers.get(key, 0) for key in a.powers | b.powers}
            powers = {key: power for key, power in powers.items() if power}
            products.append(Product(a.size * b.size, powers, a.negative != b.negative))
    return products


def _power(base: Sum, exponent: float) -> Sum:
    if not any(term.powers for term in base):
        return _constant(math.pow(_number(base), exponent))
    if not math.isfinite(exponent) or any(term.negative for term in base):
        raise ValueError("it is not mass action")
    if len(base) == 2 and not base[0].powers and base[1].size == 1 and [*base[1].powers.values()] == [1]:
        ((name, shift),) = base[1].powers
        base = [Product(1.0, {(name, shift + base[0].size): 1.0})]
    if len(base) > 1:
        raise ValueError("it is not mass action")
    powers = {key: power * exponent for key, power in base[0].powers.items() if exponent}
    return [Product(math.pow(base[0].size, exponent), powers)]


def _symbol(model: Any, name: str) -> Sum:
    species = model.getSpecies(name)
    if rule := model.getAssignmentRuleByVariable(name):
        return _expand(model, rule.getMath(), {})
    if (species is None or is_held(species)) and (assignment := model.getInitialAssignment(name)):
        terms = _expand(model, assignment.getMath(), {})
        if any(term.powers for term in terms):
            raise ValueError(f"{name} is set from a species' initial value")
        return terms
    if species is not None:
        size = volume(model, species)
        terms = [Product(1.0, {(name, 0.0): 1.0})]
        if is_held(species):
            if not (species.isSetInitialAmount() or species.isSetInitialConcentration()):
                raise ValueError(f"the boundary species {name} has no value")
            given = species.isSetInitialAmount()
            terms = _constant(
                species.getInitialAmount() / size if given else species.getInitialConcentration()
            )
        return _times(terms, _constant(size)) if species.getHasOnlySubstanceUnits() else terms
    if compartment := model.getCompartment(name):
        return _constant(compartment.getSize() if compartment.isSetSize() else 1.0)
    if parameter := model.getParameter(name):
        return _parameter(parameter)
    raise ValueError(f"{name} is not a species, a parameter or a compartment")


def _expand(model: Any, node: Any, scope: Mapping[str, Sum]) -> Sum:
    if node is None:
        raise ValueError("a formula is missing")
    kind, name = node.getType(), node.getName()
    if node.isNumber() or kind in (
        libsbml.AST_CONSTANT_PI,
        libsbml.AST_CONSTANT_E,
        libsbml.AST_NAME_AVOGADRO,
    ):
        return _constant(node.getValue())
    if kind == libsbml.AST_NAME:
        return scope[name] if name in scope else _symbol(model, name)
    operands = [_expand(model, node.getChild(i), scope) for i in range(node.getNumChildren())]
    if kind == libsbml.AST_FUNCTION and (function := model.getFunctionDefinition(name)):
        names = [function.getArgument(i).getName() for i in range(function.getNumArguments())]
        return _expand(model, function.getBody(), dict(zip(names, operands)))
    match kind, operands:
        case libsbml.AST_PLUS, _:
            return [term for operand in operands for term in operand]
        case libsbml.AST_MINUS, [*first, last]:
            return [*(term for operand in first for term in operand), *_times(last, _constant(-1))]
        case libsbml.AST_TIMES, _:
            terms = _constant(1)
            for operand in operands:
                terms = _times(terms, operand)
            return terms
        case libsbml.AST_DIVIDE, [above, below]:
            return _times(above, _power(below, -1))
        case libsbml.AST_POWER | libsbml.AST_FUNCTION_POWER, [base, exponent]:
            return _power(base, _number(exponent))
        case libsbml.AST_FUNCTION_ROOT, [degree, base]:
            return _power(base, 1 / _number(degree))
        case _, [operand] if name in _FUNCTIONS:
            return _constant(_FUNCTIONS[name](_number(operand)))
    raise ValueError(f"it uses {'time' if kind == libsbml.AST_NAME_TIME else name}, which is not mass action")
