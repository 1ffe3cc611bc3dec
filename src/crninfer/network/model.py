"""The one network type: every model is dx/dt = S (k ∘ φ(x))."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from crninfer.network.events import Event
from crninfer.network.expressions import TEMPERATURE, TIME, Expression, factors, names, product
from crninfer.network.parameters import Parameter
from crninfer.network.reaction import Reaction
from crninfer.network.table import Table, tabulate
from crninfer.network.temperature import Temperature

if TYPE_CHECKING:
    from scipy.sparse import csc_array


@dataclass(frozen=True)
class Network:
    """Reactions over an ordered list of species. A candidate library is just a large one.

    A name in a formula is a species, a condition, `time`, or else a parameter.
    """

    species: tuple[str, ...]
    reactions: tuple[Reaction, ...]
    parameters: tuple[Parameter, ...] = ()  # those of which more is known than the name
    derived: tuple[tuple[str, Expression], ...] = ()  # formulas of parameters, to be reported
    conditions: tuple[str, ...] = ()
    reference: Temperature | None = None  # at which constants hold; `temperature` is in its unit
    initial: tuple[tuple[str, Expression], ...] = ()  # where the model itself gives initial values
    unit: str | None = None  # of concentration, where the model states it
    time_unit: str | None = None
    events: tuple[Event, ...] = ()
    signed: bool = (
        False  # whether amounts may be negative, so that no reaction stops as its reactants run out
    )

    @classmethod
    def of(cls, reactions: Iterable[Reaction], species: Iterable[str] = ()) -> Network:
        """Species come in the order of `species`, then in order of first appearance."""
        listed = tuple(reactions)
        names = dict.fromkeys([*species, *(name for reaction in listed for name in reaction.species)])
        return cls(tuple(names), listed)

    def __len__(self) -> int:
        return len(self.reactions)

    def __hash__(self) -> int:
        """Equal networks agree in these, and hashing every formula would cost more than a small solve."""
        return hash((self.species, len(self.reactions)))

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.species)}

    @cached_property
    def plain(self) -> bool:
        """Whether no rate needs a formula or a condition."""
        ordered = {name for r in self.reactions for name, _ in r.custom_orders}
        return not self.events and all(r.plain for r in self.reactions) and ordered <= self.index.keys()

    @cached_property
    def without_constant(self) -> Reaction | None:
        """The first reaction that has neither a rate constant nor a formula for it."""
        return next((r for r in self.reactions if r.k is None and r.has_own_k), None)

    @cached_property
    def declared(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.parameters}

    def is_parameter(self, name: str) -> bool:
        return name not in self.index and name not in self.conditions and name not in (TIME, TEMPERATURE)

    @cached_property
    def event_names(self) -> list[str]:
        return names(*(formula for event in self.events for formula in event.formulas))

    @cached_property
    def formula_names(self) -> list[str]:
        """Every name that the rates and the events depend on, in order of first appearance; none if it is plain."""
        found = () if self.plain else (name for r in self.reactions for name in r.names)
        return list(dict.fromkeys([*found, *self.event_names]))

    @cached_property
    def parameter_names(self) -> list[str]:
        found = (name for r in self.reactions if not r.plain for name in r.names)
        return [name for name in dict.fromkeys([*found, *self.event_names]) if self.is_parameter(name)]

    def leading(self, reaction: Reaction) -> list[Expression]:
        """The factors of a reaction's formula that hold only numbers and parameters."""
        return [part for part in factors(reaction.formula) if all(map(self.is_parameter, names(part)))]

    @cached_property
    def catalysed(self) -> np.ndarray:
        """[reaction] Whether some species stands on both of its sides."""
        return np.array(
            [not dict(r.reactants).keys().isdisjoint(dict(r.products)) for r in self.reactions], bool
        )

    @cached_property
    def shapes(self) -> np.ndarray:
        """[reaction] A label for its numbers of molecules: the overall order, and the count of products."""
        return np.array(
            [100 * sum(r.orders.values()) + sum(n for _, n in r.products) for r in self.reactions]
        ).round()

    @cached_property
    def table(self) -> Table:
        """The arrays that the kernels read, if it is plain. `Rates` makes them for any network."""
        unit = Reaction((), ()).term
        return tabulate(
            self.index,
            [reaction.term if self.plain else unit for reaction in self.reactions],
            [reaction.change for reaction in self.reactions],
            [reaction.k for reaction in self.reactions],
        )

    @cached_property
    def stoichiometry(self) -> csc_array:
        """S, as species × reactions."""
        from scipy.sparse import csc_array

        table = self.table
        parts = table.change, table.change_species.astype(int), table.change_start.astype(int)
        return csc_array(parts, shape=(len(self.species), len(self)))

    def with_species(self, added: Collection[str]) -> Network:
        """Any of them that was a condition is one no longer."""
        conditions = tuple(name for name in self.conditions if name not in added)
        return replace(self, species=(*self.species, *added), conditions=conditions)

    def subset(self, rows: Iterable[int]) -> Network:
        return replace(self, reactions=tuple(self.reactions[row] for row in rows))

    def without_initial(self, needed: Iterable[str] = ()) -> Network:
        """Without its own initial values, nor the parameters that only they used, unless those are `needed`."""
        if not self.initial:
            return self
        used = {*needed, *self.parameter_names, *names(*dict(self.derived).values())}
        idle = set(names(*dict(self.initial).values())) - used
        return replace(self, initial=(), parameters=tuple(p for p in self.parameters if p.name not in idle))

    def with_k(self, k: Sequence[float] | Iterable[float]) -> Network:
        """With a number for each reaction's leading constant."""

        def given(reaction: Reaction, value: float) -> Reaction:
            formula = reaction.constant if reaction.rate is None else reaction.rate
            parts = [] if formula is None else factors(formula)
            rest = [part for part in parts if not all(map(self.is_parameter, names(part)))]
            if reaction.rate is not None:
                return replace(reaction, k=value, rate=product([value, *rest]))
            return replace(reaction, k=value, constant=product([value, *rest]) if rest else None)

        pairs = zip(self.reactions, k, strict=True)
        return replace(self, reactions=tuple(given(reaction, float(value)) for reaction, value in pairs))
