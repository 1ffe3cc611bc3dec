"""Which mechanisms there are: what each costs before any data, and which lie next to it.

Costs are in deviance, so 2 ln 10 is odds of ten to one. They hold the choice of each part; what its parameter
must be tuned to is charged apart, by Laplace's approximation.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crninfer.network.model import Network
from crninfer.network.reaction import Reaction
from crninfer.selection.laws.mechanism import FITTED, Key, Mechanism, Step, mechanism_of, parts_of
from crninfer.selection.search.prior import CATALYSIS, UNBALANCED, conserves_mass


def _odds(against: float) -> float:
    return 2 * float(np.log(against))


_OTHER_LAW = _odds(8)  # once, for any departure from mass action in the reacting species
_FITTED_ORDER, _ROUND_ORDER, _HALF_ORDER = _odds(6), _odds(12), _odds(20)  # each of several round values
_BYSTANDER = _odds(4)  # further, for an order in a species that is no reactant
_SATURATION, _EXCESS, _INHIBITION = _odds(3), _odds(6), _odds(8)
_DECAY, _INDUCTION, _NO_CATALYST = _odds(5), _odds(8), _odds(3)
_INTERMEDIATE, _MEASURED_COEFFICIENT = _odds(5), _odds(100)
_ROUND = (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0)
MOST_STEPS = 6  # in a mechanism whose laws are searched

type Move = tuple[Mechanism, dict[Key, float]]
"""A neighbour, with guesses for what is new in it."""


@dataclass(frozen=True, eq=False)
class Space:
    species: tuple[str, ...]  # the measured ones
    catalysts: tuple[str, ...]  # conditions that were varied, and species that no reaction is seen to change
    intermediate: str  # the name that an unmeasured one would get
    scale: Mapping[str, float]  # a typical amount of each, and of the intermediate
    span: float
    extra: Sequence[Step]  # reactions that may be added
    allowed: Callable[[Reaction], bool]
    laws: bool = True  # whether anything but mass action is sought
    fixed: bool = False  # whether the reactions are given
    _balanced: dict[tuple, bool] = field(default_factory=dict)

    def _order_cost(self, step: Step, name: str, order: float | None) -> float:
        if name in self.catalysts:  # what was varied on purpose is as likely first order as of none
            return _odds(2) if order is FITTED else 0.0 if order == 1 else _odds(5)
        if name in dict(step.reactants) and self._is_overall(step):
            return _odds(3) if order in (0, 1, FITTED) else _ROUND_ORDER
        cost = _FITTED_ORDER if order is FITTED else _ROUND_ORDER if order == round(order) else _HALF_ORDER
        return cost + _BYSTANDER * (name not in dict(step.reactants))

    def _is_overall(self, step: Step) -> bool:
        """Whether it must be the sum of several steps, so that its orders need not follow its coefficients."""
        return bool(self.catalysts) or sum(count for _, count in step.reactants) > 2

    def _law_cost(self, step: Step) -> float:
        cost = sum(self._order_cost(step, name, order) for name, order in step.orders)
        cost += (
            _SATURATION * bool(step.saturating) + _EXCESS * step.excess + _INHIBITION * len(step.inhibitors)
        )
        return cost + (_DECAY + _NO_CATALYST * (not self.catalysts)) * step.decays + _INDUCTION * step.wakes

    def departs(self, mechanism: Mechanism) -> bool:
        """Whether some rate is not mass action in the reacting species."""
        return any(not s.is_power_law or any(n not in self.catalysts for n, _ in s.orders) for s in mechanism)

    def has_intermediate(self, mechanism: Mechanism) -> bool:
        return any(self.intermediate in step.reaction.change for step in mechanism)

    def cost(self, mechanism: Mechanism) -> float:
        n, reactions = len(self.species), [step.reaction for step in mechanism]
        # About the number of reactions of two molecules a side, and no fewer than four species have.
        choice = _odds(max(n * (n + 3) / 2, 14) ** 2 / 2)
        if (key := tuple(step.sides for step in mechanism)) not in self._balanced:
            self._balanced[key] = conserves_mass(Network.of(reactions).table, np.arange(len(reactions)))
        counts = [count for step in mechanism for _, count in step.reactants + step.products]
        return (
            sum(choice + self._law_cost(step) for step in mechanism)
            + CATALYSIS * sum(not dict(s.reactants).keys().isdisjoint(dict(s.products)) for s in mechanism)
            + UNBALANCED * (not self._balanced[key])
            + _MEASURED_COEFFICIENT * sum(2 * count != round(2 * count) for count in counts)
            + _OTHER_LAW * (self.departs(mechanism) and not any(map(self._is_overall, mechanism)))
            + (_INTERMEDIATE - choice / 2) * self.has_intermediate(mechanism)  # its second step has few forms
        )

    def strain(self, mechanism: Mechanism, values: Mapping[Key, float]) -> float:
        """For parts that are so weak or so strong that they are not what was meant: a logistic prior in the log."""
        total = 0.0
        for step in mechanism:
            usual = {f"Ki_{name}": self.scale[name] for name in step.inhibitors}
            usual |= {"kd": 1 / self.span, "tau": self.span / 20}
            usual |= (
                {"Km": self.scale[step.saturating] / 3, "Ks": self.scale[step.saturating]}
                if step.saturating
                else {}
            )
            for stem in usual.keys() & set(parts_of(step)):
                ratio = max(values[step.sides, stem] / usual[stem], 1e-9)
                total += 2 * np.log((1 + ratio) ** 2 / (4 * ratio))
        return total

    def with_catalysts(self, step: Step, order: float | None = FITTED) -> Step:
        for name in self.catalysts:
            step = step.with_order(name, order)
        return step

    def _other_laws(self, step: Step, values: Mapping[Key, float]) -> Iterator[tuple[Step, dict[str, float]]]:
        reactants = [name for name, _ in step.reactants if name != self.intermediate]
        for name in dict.fromkeys([*self.catalysts, *(self.species if self.laws else ())]):
            stem, order = f"order_{name}", step.order(name)
            if order is FITTED:
                fitted = values[step.sides, stem]
                near = {*sorted(_ROUND, key=lambda x: abs(x - fitted))[:2], step.usual_order(name)}
                yield from ((step.with_order(name, x), {}) for x in near if x > 0 or name != step.saturating)
            elif name not in dict(step.products) or name in reactants or order:
                yield step.with_order(name, FITTED), {stem: order}
                yield step.with_order(name, step.usual_order(name)), {}
            if self.laws and name != step.saturating:
                inhibitors = tuple(sorted({*step.inhibitors} ^ {name}))
                yield (
                    replace(step, inhibitors=inhibitors),
                    {f"Ki_{name}": self.scale[name]} if name in inhibitors else {},
                )
        if not self.laws:
            return
        for name in reactants:
            usual = replace(
                step.with_order(name, step.usual_order(name)),
                inhibitors=tuple(n for n in step.inhibitors if n != name),
            )
            half = {"Km": self.scale[name] / 3}
            if name != step.saturating:
                yield replace(usual, saturating=name), half
                yield replace(usual.with_order(name, FITTED), saturating=name), half | {f"order_{name}": 1.5}
            yield replace(usual, saturating=name, excess=not step.excess), {"Ks": self.scale[name]} | half
        if step.saturating:
            yield replace(step, saturating="", excess=False), {}
            yield replace(step.with_order(step.saturating, 0.0), saturating="", excess=False), {}
            yield replace(step.with_order(step.saturating, FITTED), saturating="", excess=False), {}
        plain = replace(step, orders=tuple(pair for pair in step.orders if pair[0] in self.catalysts))
        for each in dict.fromkeys([step, plain, replace(plain, inhibitors=(), saturating="", excess=False)]):
            # Decay and inhibition imitate one another, and so do both and a higher order.
            yield replace(each, decays=not step.decays), {"kd": 1 / self.span}
            yield replace(each, wakes=not step.wakes), {"tau": self.span / 20}
            for name in (name for name, _ in step.products if name in self.species and each is not step):
                yield replace(each, inhibitors=(name,), decays=False), {f"Ki_{name}": self.scale[name]}

    def _of(self, steps: Sequence[Step]) -> Mechanism:
        return mechanism_of(steps, self.species)

    def law_moves(self, mechanism: Mechanism, values: Mapping[Key, float]) -> Iterator[Move]:
        for i, step in enumerate(mechanism):
            for other, guesses in self._other_laws(step, values):
                fresh = {(step.sides, stem): x for stem, x in guesses.items()}
                yield self._of([*mechanism[:i], other, *mechanism[i + 1 :]]), fresh
        if len(mechanism) > 1:  # what one catalyst or one enzyme does, it may do to every step
            for name in self.catalysts:
                yield self._of([step.with_order(name, 1.0) for step in mechanism]), {}
            if self.laws and all(len(step.reactants) == 1 for step in mechanism):
                steps = [Step(*step.sides, saturating=step.reactants[0][0]) for step in mechanism]
                yield self._of(steps), {(s.sides, "Km"): self.scale[s.saturating] / 3 for s in steps}

    def reaction_moves(self, mechanism: Mechanism) -> Iterator[Move]:
        """Drop, add or exchange a reaction, or lead one through an intermediate."""
        if self.fixed:
            return
        hidden, present = self.has_intermediate(mechanism), {step.sides for step in mechanism}
        backwards = [
            Step(step.products, step.reactants) for step in mechanism if step.products and not hidden
        ]
        offered = [
            step
            for step in (*self.extra, *backwards)
            if step.sides not in present and self.allowed(step.reaction)
        ]
        kinds = {tuple(frozenset(dict(side)) for side in step.sides) for step in mechanism}
        for step in offered if len(mechanism) < MOST_STEPS else ():
            if (
                tuple(frozenset(dict(side)) for side in step.sides) not in kinds
            ):  # not a twin in other amounts
                yield self._of([*mechanism, step]), {}
        for i, step in enumerate(mechanism):
            rest, middle = [*mechanism[:i], *mechanism[i + 1 :]], ((self.intermediate, 1.0),)
            if self.intermediate in step.reaction.change:
                continue
            if rest:
                yield self._of(rest), {}
            for other in offered:  # the same species in other amounts, or with one more or less
                if len(other.reaction.change.keys() ^ step.reaction.change.keys()) <= 1 and {
                    *dict(other.reactants)
                } >= {*dict(step.reactants)}:
                    yield (
                        self._of([*rest, replace(step, reactants=other.reactants, products=other.products)]),
                        {},
                    )
            if self.laws and step.products and not hidden:
                bare = Step(
                    step.reactants, middle, tuple(pair for pair in step.orders if pair[0] in self.catalysts)
                )
                for first in dict.fromkeys([bare, replace(step, products=middle, wakes=False)]):
                    yield self._of([*rest, first, Step(middle, step.products)]), {}
