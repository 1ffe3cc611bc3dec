"""A few reactions, each with a law, as something that a search can compare, change and turn into a network.

A law is k · Π c^order / (Km · (1 + Σ c / Ki) + c^order + c² / Ks) · exp(−kd · t) · (1 − exp(−t / tau)),
with any of its parts left out.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from crninfer.network.expressions import TIME, Expression, apply, negative, power, product, total
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter, Prior
from crninfer.network.reaction import Reaction, Side
from crninfer.network.text import unused

FITTED = None
# Of the prior on a fitted order; nearly all that are reported lie within two of the expected one.
_ORDER_SD = 1.0


@dataclass(frozen=True)
class Step:
    reactants: Side
    products: Side
    orders: tuple[tuple[str, float | None], ...] = ()  # sorted; those that are not as in mass action
    saturating: str = ""  # the reactant in which the rate levels off
    excess: bool = False  # whether more of that reactant then inhibits
    inhibitors: tuple[str, ...] = ()  # sorted
    decays: bool = False
    wakes: bool = False  # whether there is an induction period

    @cached_property
    def reaction(self) -> Reaction:
        """By mass action."""
        return Reaction(self.reactants, self.products)

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.reactants, self.products

    def usual_order(self, name: str) -> float:
        """As in mass action; but 1 for a reactant whose coefficient counts no molecules."""
        count = dict(self.reactants).get(name, 0.0)
        return count if count == round(count) else 1.0

    def order(self, name: str) -> float | None:
        return dict(self.orders).get(name, self.usual_order(name))

    def with_order(self, name: str, order: float | None) -> Step:
        orders = {**dict(self.orders), name: order}
        return replace(
            self, orders=tuple(sorted((n, x) for n, x in orders.items() if x != self.usual_order(n)))
        )

    def with_free_orders(self) -> Step:
        """With a fitted order in each reactant, and none in anything else."""
        return replace(self, orders=tuple((name, FITTED) for name, _ in sorted(self.reactants)))

    @property
    def is_power_law(self) -> bool:
        return not (self.saturating or self.inhibitors or self.decays or self.wakes)


type Mechanism = tuple[Step, ...]
"""In the order of its steps' sides, so that equal mechanisms compare equal."""

type Key = tuple[tuple[Side, Side], str]
"""A parameter by its step's sides and its part in the law, which stays the same from one mechanism to the next."""


def mechanism_of(steps: Sequence[Step], species: Sequence[str]) -> Mechanism:
    place = {name: i for i, name in enumerate(species)}

    def rank(step: Step) -> tuple:
        return tuple([(place.get(name, len(place)), count) for name, count in side] for side in step.sides)

    return tuple(sorted({step.sides: step for step in steps}.values(), key=rank))


def parts_of(step: Step) -> Iterator[str]:
    """The stems of the names of its parameters."""
    yield from (f"order_{name}" for name, order in step.orders if order is FITTED)
    yield from ["Km"] * bool(step.saturating) + ["Ks"] * step.excess
    yield from (f"Ki_{name}" for name in step.inhibitors)
    yield from ["kd"] * step.decays + ["tau"] * step.wakes


def _reaction(step: Step, names: Mapping[str, str]) -> Reaction:
    named = dict.fromkeys([*dict(step.reactants), *dict(step.orders)])
    orders = {n: names[f"order_{n}"] if (x := step.order(n)) is FITTED else x for n in named}
    if step.is_power_law:
        custom = tuple(
            (name, order) for name, order in orders.items() if order != dict(step.reactants).get(name, 0)
        )
        return replace(step.reaction, custom_orders=custom)
    below = total([1.0, *(apply("/", name, names[f"Ki_{name}"]) for name in step.inhibitors)])
    if substrate := step.saturating:
        order = orders[substrate]
        excess = [apply("/", power(substrate, 2.0), names["Ks"])] if step.excess else []
        below = total([product([power(names["Km"], order), below]), power(substrate, order), *excess])
    parts: list[Expression] = [
        names["k"],
        *(power(name, order) for name, order in orders.items() if order != 0),
    ]
    if step.decays:
        parts.append(apply("exp", apply("*", negative(names["kd"]), TIME)))
    if step.wakes:
        parts.append(apply("-", 1.0, apply("exp", apply("/", negative(TIME), names["tau"]))))
    return replace(step.reaction, rate=product([*parts, *([power(below, -1.0)] * (below != 1))]))


def network_of(
    mechanism: Mechanism, base: Network, values: Mapping[Key, float], catalysts: Sequence[str]
) -> tuple[Network, dict[Key, str]]:
    """On the species and conditions of `base`, with `values` as guesses. Also returns each parameter's name."""
    taken, names, reactions, parameters = {*base.species, *base.conditions}, dict[Key, str](), [], []
    for number, step in enumerate(mechanism, start=1):
        stems = ["k", *parts_of(step), *["Ea"] * (base.reference is not None)]
        own = {stem: unused(stem if len(mechanism) == 1 else f"{stem}_{number}", taken) for stem in stems}
        reactions.append(replace(_reaction(step, own), activation=own.get("Ea")))
        for stem in stems[1:]:
            names[step.sides, stem] = own[stem]
            made, name = Parameter(own[stem], values.get((step.sides, stem))), stem.removeprefix("order_")
            if stem.startswith("order_"):
                centre = step.usual_order(name) or float(name in catalysts) / 2
                guess = centre if made.value is None else made.value
                low = 0.3 if name == step.saturating else -4.0  # Hill's exponent is positive
                made = replace(
                    made, value=max(guess, low + 0.2), low=low, high=6.0, prior=Prior(centre, _ORDER_SD)
                )
            parameters.append(replace(made, low=-float("inf")) if stem == "Ea" else made)
    return replace(base, reactions=tuple(reactions), parameters=tuple(parameters)), names
