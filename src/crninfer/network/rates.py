"""A network's rates in the form that the kernels take: own constant · multiplier(run) · φ(x, inputs(run)).

A multiplier and an input are formulas of parameters and conditions, so each is computed once a run.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.errors import InputError
from crninfer.network.expressions import (
    COMPARISONS,
    TEMPERATURE,
    TIME,
    Apply,
    Expression,
    apply,
    as_power,
    factors,
    names,
    negative,
    nodes,
    product,
)
from crninfer.network.model import Network
from crninfer.network.parameters import RESERVED
from crninfer.network.reaction import Reaction
from crninfer.network.table import (
    ABOVE_ZERO,
    ARMED_TRIGGER,
    CHANGE,
    NOT_BELOW_ZERO,
    TRIGGER,
    Table,
    Term,
    tabulate,
)
from crninfer.network.tape import LeafIndex, Symbols, lowered
from crninfer.network.temperature import arrhenius

TRACE = f"{RESERVED}trace "
"""With a species' name, the amount at which it counts as used up. Whoever runs the network gives its value."""

# A reactant counts as used up below this share of its start. It is the default tolerance, so it costs no accuracy.
_TRACE = 1e-8


def trace_levels(amounts: np.ndarray, share: float = _TRACE) -> np.ndarray:
    """[species] Where each counts as used up, given a typical amount of it or else 0."""
    floor = 1e-3 * (amounts.max(initial=0.0) or 1.0)  # intermediates are often this much scarcer
    return share * np.where(amounts, amounts, floor)


def traces(species: Sequence[str], amounts: np.ndarray, share: float = _TRACE) -> dict[str, float]:
    return dict(zip((TRACE + name for name in species), trace_levels(amounts, share).tolist()))


def _is_positive(exponent: Expression) -> bool:
    return isinstance(exponent, int | float) and exponent > 0


def vanishes(law: Expression, species: str) -> bool:
    """Whether it is plain from its form that the law is zero without this species."""
    if not isinstance(law, Apply):
        return law == species
    inner = [vanishes(arg, species) for arg in law.args[law.op == "if" :]]
    if law.op in ("+", "-", "max", "if"):
        return all(inner)
    if law.op == "^":
        return inner[0] and _is_positive(law.args[1])
    return any(inner) if law.op in ("*", "min") else inner[0] and law.op in ("/", "neg", "sqrt", "abs")


def may_be_negative(law: Expression) -> bool:
    """Whether its form allows that, where every name is positive."""
    if not isinstance(law, Apply):
        return not isinstance(law, str) and law < 0
    if law.op in ("-", "neg", "ln", "log10", "sin", "cos"):
        return True
    signed = () if law.op in ("exp", "abs", "sqrt") else law.args[:1] if law.op == "^" else law.args
    return any(map(may_be_negative, signed))


def _guarded(parts: Sequence[Expression], reaction: Reaction, species: Collection[str]) -> Expression:
    """Their product, kept finite where an order is negative, and stopped as a reactant runs out."""

    def finite(part: Expression) -> Expression:
        base, exponent = as_power(part)
        if base not in species or _is_positive(exponent):
            return part
        return apply("^", apply("max", base, negative(apply("*", exponent, f"{TRACE}{base}"))), exponent)

    law, bare = product(map(finite, parts)), product(parts)
    spent = [name for name, count in reaction.change.items() if count < 0 and not vanishes(bare, name)]
    if not spent:
        return law
    left = product(apply("ramp", name, TRACE + name) for name in spent)
    if may_be_negative(bare):  # and so run backwards
        return apply("+", apply("min", law, 0.0), apply("*", apply("max", law, 0.0), left))
    return product([law, left])


def power_law(parts: Sequence[Expression], species: Collection[str]) -> dict[str, float] | None:
    """The orders, if each part is a species to some positive power."""
    orders: dict[str, float] = {}
    for base, exponent in map(as_power, parts):
        if not (
            isinstance(base, str) and base in species and isinstance(exponent, int | float) and exponent > 0
        ):
            return None
        orders[base] = orders.get(base, 0.0) + exponent
    return orders


def is_mass_action(network: Network, reaction: Reaction) -> bool:
    """Whether the rate is a constant times each reactant to the power of its coefficient."""
    if reaction.plain and not reaction.custom_orders:
        return (
            reaction.kinetics == "mass-action" or not reaction.reactants or reaction.formula in network.index
        )
    moving = [part for part in factors(reaction.formula) if {TIME, *network.index}.intersection(names(part))]
    steady = (name for name in names(reaction.formula) if name in network.conditions and name != TEMPERATURE)
    return power_law(moving, network.index) == dict(reaction.reactants) and not any(steady)


def own_names(network: Network, elsewhere: Collection[str] = ()) -> dict[int, str]:
    """By reaction, the name that is no more than its own constant: a factor that nothing else uses."""
    if network.plain:
        return {}
    formulas = (each for r in network.reactions for each in (r.formula, r.activation) if each is not None)
    uses = Counter(node for each in formulas for node in nodes(each) if isinstance(node, str))
    uses.update(network.event_names)
    found: dict[int, str] = {}
    for row, reaction in enumerate(network.reactions):
        for part in network.leading(reaction):
            known = network.declared.get(part) if isinstance(part, str) else None
            if (
                isinstance(part, str)
                and uses[part] == 1
                and part not in elsewhere
                and (not known or known.ordinary)
            ):
                found.setdefault(row, part)
    return found


@dataclass(frozen=True, eq=False)
class Rates:
    network: Network
    table: Table  # its k is each reaction's own constant, or 1 where it has none
    own: Mapping[int, str]  # the names of own constants, where they have any
    multipliers: tuple[Expression, ...]
    multiplier: np.ndarray  # [term]
    varying: tuple[str, ...]  # the first inputs: time, and conditions that change during a run
    inputs: tuple[Expression, ...]

    @classmethod
    def of(cls, network: Network, own: Mapping[int, str] | None = None, varying: Sequence[str] = ()) -> Rates:
        """`varying` must start with `time`, if it is not empty. Time is added wherever a rate needs it."""
        own = own or {}
        if network.plain:
            return cls(
                network,
                network.table,
                own,
                (1.0,),
                np.zeros(len(network.table.kind), int),
                (*varying,),
                (*varying,),
            )
        varying = varying or [TIME] * (TIME in network.formula_names)
        multipliers, inputs = Symbols(), Symbols({name: i for i, name in enumerate(varying)})
        terms, k = [], []
        for row, reaction in enumerate(network.reactions):
            term, multiplier = _split(network, reaction, own.get(row), {*network.index, *varying})
            terms.append(term._replace(multiplier=multipliers[multiplier]))
            if row in own:
                k.append(known.value if (known := network.declared.get(own[row])) else None)
            else:
                k.append(reaction.k if reaction.has_own_k else 1.0)
        changes = [reaction.change for reaction in network.reactions]
        events, leaves = _events(network, terms, varying, inputs)
        table = tabulate(network.index, terms, changes, k, leaves, events)
        by_term = np.array([term.multiplier for term in dict.fromkeys(terms)] + [0] * len(events), int)
        return cls(network, table, own, tuple(multipliers), by_term, (*varying,), tuple(inputs))

    @cached_property
    def held(self) -> np.ndarray:
        return held_reactions(self.network, self.own)


def held_reactions(network: Network, own: Collection[int]) -> np.ndarray:
    """[reaction] Whether it has no constant of its own to fit."""
    held = np.array(
        [r.fixed or r.constant is not None or r.rate is not None for r in network.reactions], bool
    )
    held[list(own)] = False
    return held


def leaves_of(network: Network, varying: Collection[str], inputs: Symbols) -> LeafIndex:
    """A tape's leaves: the species, and as inputs the largest parts that stay the same during a run."""

    def leaf_index(node: Expression) -> int | None:
        if isinstance(node, str) and node in network.index:
            return network.index[node]
        moves = (name in network.index or name in varying or name.startswith(TRACE) for name in names(node))
        return None if isinstance(node, Apply) and any(moves) else len(network.index) + inputs[node]

    return leaf_index


def _events(
    network: Network, terms: Sequence[Term], varying: Collection[str], inputs: Symbols
) -> tuple[list[tuple[int, Expression, int]], LeafIndex]:
    """The rows of `Table.events`, and leaves that read each comparison from its switch.

    A switch is an input that the solver holds still during a step, so that the rates are smooth there.
    """
    formulas = [term.formula for term in terms if term.formula is not None]
    formulas += (event.condition for event in network.events)
    moving = {*network.index, *varying}
    switches = dict[Expression, int]()
    rows = list[tuple[int, Expression, int]]()
    for node in reversed([node for formula in formulas for node in nodes(formula)]):  # inner ones first
        if (
            isinstance(node, Apply)
            and node.op in COMPARISONS
            and node not in switches
            and moving.intersection(names(node))
        ):
            op, sides = lowered(node)
            switches[node] = inputs[apply("unless", 1.0, float(len(switches)))]  # a zero of its own
            rows.append((ABOVE_ZERO if op == ">" else NOT_BELOW_ZERO, apply("-", *sides), switches[node]))
    for event in network.events:
        rows.append((ARMED_TRIGGER if event.at_start else TRIGGER, event.condition, 0))
        rows += ((CHANGE, formula, network.index[name]) for name, formula in event.changes)
    usual = leaves_of(network, varying, inputs)
    return rows, (
        lambda node: len(network.index) + switches[node] if node in switches else usual(node)
    ) if switches else usual


def _split(
    network: Network, reaction: Reaction, own: str | None, moving: set[str]
) -> tuple[Term, Expression]:
    """A rate as its term and its multiplier."""
    native = reaction.native and reaction.powers.keys() <= network.index.keys()
    native = native and moving.isdisjoint(names(reaction.constant))
    extra = []
    if reaction.activation is not None and network.reference is not None:
        extra = [arrhenius(reaction.activation, network.reference)]
    parts = [part for part in (*factors(reaction.formula), *extra) if part != own]
    law = [part for part in parts if moving.intersection(names(part))]
    multiplier = product(part for part in parts if part not in law)
    if native and moving.isdisjoint(names(*extra)):
        return reaction.term, multiplier
    orders = power_law(law, network.index)
    if orders is not None and all(name in orders for name, count in reaction.change.items() if count < 0):
        return Term("mass-action", 0.0, tuple(sorted(orders.items()))), multiplier
    return Term(
        "formula", 0.0, (), product(law) if network.signed else _guarded(law, reaction, network.index)
    ), multiplier


def whole_rate(network: Network, reaction: Reaction) -> Expression:
    """The rate that the solver uses, as one formula, but for a reaction's own `k`."""
    term, multiplier = _split(network, reaction, None, {*network.index, TIME})
    if term.formula is not None:
        return product([multiplier, term.formula])
    if reaction.activation is None or network.reference is None:
        return reaction.formula
    return product([reaction.formula, arrhenius(reaction.activation, network.reference)])


def as_plain(network: Network, purpose: str) -> Network:
    """With each named constant as a reaction's own, for a method that knows no formulas."""
    own, reactions = own_names(network), []
    if network.events:
        raise InputError(f"{purpose} cannot take a model with events.")
    for row, r in enumerate(network.reactions):
        if row in own and r.constant == own[row]:
            r = replace(
                r, constant=None, k=known.value if (known := network.declared.get(own[row])) else None
            )
        if r.constant is not None or r.rate is not None or r.activation is not None or r.powers != r.orders:
            raise InputError(
                f"{purpose} needs a constant of its own for each reaction, and no formula; see {r.equation}."
            )
        reactions.append(r)
    return replace(network, reactions=tuple(reactions), parameters=(), derived=())
