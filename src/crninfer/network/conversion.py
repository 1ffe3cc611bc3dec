"""A network in other units of concentration and time.

Each parameter and each number gets a dimension, and is scaled by it. Wherever dimensions must agree there is also
a spare factor of 1, so that even a formula that is not homogeneous keeps its meaning.
"""

from dataclasses import replace

import numpy as np

from crninfer.errors import InputError
from crninfer.network.dimensions import AMOUNT, DURATION, Equation, native_dimension, settled_dimensions
from crninfer.network.events import Event
from crninfer.network.expressions import (
    COMPARISONS,
    NO_AMOUNTS,
    TIME,
    Apply,
    Expression,
    apply,
    factors,
    names,
    product,
)
from crninfer.network.folding import gathered, number_of
from crninfer.network.model import Network
from crninfer.network.parameters import RESERVED, Parameter
from crninfer.network.reaction import Reaction
from crninfer.network.units import ratio

_PLAIN = np.zeros(3)


def in_units(network: Network, unit: str | None, time_unit: str | None) -> Network:
    """A unit that either side leaves out is taken to be the other's."""
    sizes = np.array([_ratio(network.unit, unit), _ratio(network.time_unit, time_unit), 1.0])
    if (sizes == 1).all():
        return network
    if sizes[0] != 1:
        _check_amounts(network, unit)
    converted = _Conversion(network, sizes).converted()
    return replace(
        converted,
        unit=network.unit and (unit or network.unit),
        time_unit=network.time_unit and (time_unit or network.time_unit),
    )


def _ratio(own: str | None, wanted: str | None) -> float:
    found = ratio(own, wanted) if own and wanted else 1
    if found is None:
        raise InputError(
            f"The model is in {own} and the data are in {wanted}, which do not convert. "
            "Give both in one unit, or remove the unit from either to take the numbers as they are."
        )
    return float(found)


def _inputs(network: Network) -> list[str]:
    """The names, other than species, whose values come with a run."""
    given = (*network.conditions, *(name for name, _ in network.initial))
    return [name for name in dict.fromkeys(given) if name not in network.index and name not in NO_AMOUNTS]


def _check_amounts(network: Network, unit: str | None) -> None:
    """Refuse what no change of the unit of concentration is sure to leave right."""
    start = f"The model is in {network.unit} and the data are in {unit}"
    for r in network.reactions:
        if r.kinetics == "additive" and len(set(r.powers.values())) > 1 and native_dimension(r) is None:
            raise InputError(
                f"{start}, but {r.equation} adds unlike powers. Give the data in {network.unit}."
            )
    if any(r.fixed for r in network.reactions) or not all(p.ordinary for p in network.parameters):
        amounts = {*network.declared, *(name for r in network.reactions for name in r.species)}
        used = {name for r in network.reactions for name in r.names}
        for name in sorted(used.intersection(_inputs(network)) - amounts):
            raise InputError(
                f"{start}, but {name} may or may not be a concentration. Give the data in {network.unit}."
            )


class _Conversion:
    def __init__(self, network: Network, sizes: np.ndarray) -> None:
        self.network, self.sizes = network, sizes
        self.known = {TIME: DURATION} | dict.fromkeys(NO_AMOUNTS, _PLAIN)
        self.known |= dict.fromkeys([*network.species, *_inputs(network)], AMOUNT)
        self.values = {p.name: p.value for p in network.parameters if p.value is not None}
        self.spares: dict[str, float] = {}
        self.numbers: dict[str, float] = {}
        self.exponents: dict[str, float] = {}
        self.equations: list[Equation] = []
        self.scales: dict[str, float] = {}

    def _named(self, value: float, among: dict[str, float]) -> str:
        among[name := f"{RESERVED}{len(self.spares) + len(self.numbers)}"] = value
        return name

    def _padded(self, node: Expression, dimension: np.ndarray | None = None) -> Expression:
        """With a name for each number, and able to take any dimension."""
        found = self._opened(node)
        if isinstance(node, str | Apply):
            found = apply("*", self._named(1.0, self.spares), found)
        if dimension is not None and found != 0:
            self.equations.append((found, dimension))
        return found

    def _opened(self, node: Expression) -> Expression:
        if not isinstance(node, Apply):
            return node if isinstance(node, str) or node == 0 else self._named(node, self.numbers)
        if node.op == "^":
            return self._power(*node.args)
        if node.op in ("exp", "sin", "cos", "ln", "log10"):
            return apply(node.op, self._padded(node.args[0], _PLAIN))
        alike = node.op in ("+", "-", "min", "max", "if", *COMPARISONS)
        return Apply(node.op, tuple(map(self._padded if alike else self._opened, node.args)))

    def _power(self, base: Expression, exponent: Expression) -> Expression:
        """A fitted order counts at its present value, or else as 1."""
        if not isinstance(exponent, str | Apply):
            return apply("^", self._opened(base), exponent)
        opened = self._padded(exponent, _PLAIN)
        if not names(base) or not self.known.keys().isdisjoint(names(exponent)):
            return apply("^", self._padded(base, _PLAIN), opened)
        self.exponents[str(opened)] = self._present(exponent)
        return apply("^", self._opened(base), opened)

    def _present(self, exponent: Expression) -> float:
        return 1.0 if (value := number_of(exponent, self.values)) is None else value

    def _opened_reaction(self, r: Reaction) -> Reaction:
        """Its own constant becomes its `constant`, for the time being."""
        slots = names(r.activation, *dict(r.custom_orders).values())
        self.equations += [(name, _PLAIN) for name in slots]
        self.exponents |= {name: self._present(name) for name in slots}
        if r.rate is not None:
            return replace(r, rate=self._padded(r.rate, AMOUNT - DURATION))
        constant = self._named(r.k or 0.0, self.numbers) if r.constant is None else self._padded(r.constant)
        opened = replace(r, constant=constant, km=self._opened(r.km) if r.kinetics == "saturating" else r.km)
        self.equations.append((opened.formula, AMOUNT - DURATION))
        return opened

    def _solve(self) -> None:
        """Where the formulas leave a choice, it is the rate constants that take the dimension."""
        used = [name for name in names(*(formula for formula, _ in self.equations)) if name not in self.known]
        fixed = {p.name for p in self.network.parameters if p.fixed}
        named = (name for name in used if name not in self.spares and name not in self.numbers)
        ranked = sorted(named, key=lambda name: (name[0] in "kKvV", name not in fixed))
        found = settled_dimensions(
            [*self.spares, *self.numbers, *ranked], self.exponents, self.known, self.equations
        )
        self.scales = {
            name: float(np.prod(self.sizes**powers)) for name, powers in (found | self.known).items()
        }

    def _closed(self, node: Expression) -> Expression:
        if isinstance(node, str) and (value := self.numbers.get(node, self.spares.get(node))) is not None:
            return value * self.scales[node]
        if not isinstance(node, Apply):
            return node
        args = tuple(map(self._closed, node.args))
        if node.args[0] not in self.spares:
            return Apply(node.op, args)
        return args[1] if args[0] == 1 else product(gathered([args[0], *factors(args[1])]))

    def _closed_reaction(self, r: Reaction, opened: Reaction) -> Reaction:
        if opened.rate is not None or opened.constant is None:
            return replace(r, k=None, rate=self._closed(opened.formula))
        constant, r = self._closed(opened.constant), replace(r, km=self._closed(opened.km))
        if r.constant is not None:
            return replace(r, k=None, constant=constant)
        return replace(r, k=constant) if r.k is not None and isinstance(constant, float) else r

    def _scaled(self, p: Parameter) -> Parameter:
        scale = self.scales.get(p.name, 1.0)
        return replace(p, value=p.value and p.value * scale, low=p.low * scale, high=p.high * scale)

    def converted(self) -> Network:
        network = self.network
        reactions = [self._opened_reaction(r) for r in network.reactions]
        initial = [(name, self._padded(x, self.known[name])) for name, x in network.initial]
        derived = [(name, self._opened(x)) for name, x in network.derived]
        self.equations += [(formula, None) for _, formula in derived]
        events = [
            Event(
                self._padded(e.condition, _PLAIN),
                tuple((n, self._padded(x, AMOUNT)) for n, x in e.changes),
                e.at_start,
            )
            for e in network.events
        ]
        self._solve()
        return replace(
            network,
            reactions=tuple(map(self._closed_reaction, network.reactions, reactions)),
            parameters=tuple(map(self._scaled, network.parameters)),
            initial=tuple((name, self._closed(x)) for name, x in initial),
            derived=tuple((name, self._closed(x)) for name, x in derived),
            events=tuple(event.mapped(self._closed) for event in events),
        )
