"""The one network type: every model is dx/dt = S (k ∘ φ(x))."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from crninfer.network.names import format_side, quote
from crninfer.network.table import Table, Term, tabulate

if TYPE_CHECKING:
    from scipy.sparse import csc_array

Side = tuple[tuple[str, float], ...]
"""Species with their coefficients, each species once, in the order written."""

Kinetics = Literal["mass-action", "additive", "saturating"]


def side(species: Iterable[str] | Mapping[str, float]) -> Side:
    """A side from molecules (`["A", "A", "B"]`) or from coefficients (`{"A": 2, "B": 1}`)."""
    if isinstance(species, Mapping):
        return tuple((name, float(count)) for name, count in species.items() if count)
    counts: dict[str, float] = {}
    for name in species:
        counts[name] = counts.get(name, 0.0) + 1.0
    return tuple(counts.items())


@dataclass(frozen=True)
class Reaction:
    """One irreversible reaction. Its rate is k·φ, where φ depends on `kinetics`:

    mass-action: Π c^order;  additive: Σ c^order;  saturating: Π (c / (km + c))^order.
    """

    reactants: Side
    products: Side
    k: float | None = None
    fixed: bool = False
    custom_orders: Side = ()
    kinetics: Kinetics = "mass-action"
    km: float = 1.0

    @cached_property
    def orders(self) -> dict[str, float]:
        """The order in each species that the rate depends on."""
        return {name: order for name, order in dict(self.reactants + self.custom_orders).items() if order}

    @cached_property
    def change(self) -> dict[str, float]:
        """This reaction's column of S, without its zeros."""
        net = {name: -count for name, count in self.reactants}
        for name, count in self.products:
            net[name] = net.get(name, 0.0) + count
        return {name: count for name, count in net.items() if count}

    @cached_property
    def term(self) -> Term:
        """Equal for reactions that share φ."""
        kinetics = self.kinetics if self.orders else "mass-action"
        return kinetics, self.km if kinetics == "saturating" else 0.0, tuple(sorted(self.orders.items()))

    @cached_property
    def identity(self) -> tuple[Term, Side]:
        """Equal for reactions that differ only in their constants or in how they are written."""
        return self.term, tuple(sorted(self.change.items()))

    @property
    def species(self) -> tuple[str, ...]:
        return tuple(dict(self.reactants + self.products + self.custom_orders))

    @cached_property
    def equation(self) -> str:
        return f"{format_side(self.reactants)} -> {format_side(self.products)}"

    @property
    def rate_law(self) -> str:
        """The rate in words that leave no factor in doubt, such as `k·[A]^2·[B]`."""
        shape = f"([{{0}}]/({self.km:g} + [{{0}}]))" if self.kinetics == "saturating" else "[{0}]"
        factors = [
            shape.format(quote(name)) + ("" if order == 1 else f"^{order:g}")
            for name, order in self.orders.items()
        ]
        if self.kinetics == "additive" and len(factors) > 1:
            return f"k·({' + '.join(factors)})"
        return "·".join(["k", *factors])

    def with_k(self, k: float) -> "Reaction":
        return replace(self, k=float(k))


@dataclass(frozen=True)
class Network:
    """Reactions over an ordered list of species. A candidate library is just a large one."""

    species: tuple[str, ...]
    reactions: tuple[Reaction, ...]

    @classmethod
    def of(cls, reactions: Iterable[Reaction], species: Iterable[str] = ()) -> "Network":
        """Species come in the order of `species`, then in order of first appearance."""
        listed = tuple(reactions)
        names = dict.fromkeys([*species, *(name for reaction in listed for name in reaction.species)])
        return cls(tuple(names), listed)

    def __len__(self) -> int:
        return len(self.reactions)

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.species)}

    @cached_property
    def without_constant(self) -> Reaction | None:
        """The first reaction that has no rate constant."""
        return next((reaction for reaction in self.reactions if reaction.k is None), None)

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
        """The arrays that the kernels read."""
        return tabulate(
            self.index,
            [reaction.term for reaction in self.reactions],
            [reaction.change for reaction in self.reactions],
            [reaction.k for reaction in self.reactions],
        )

    @cached_property
    def stoichiometry(self) -> "csc_array":
        """S, as species × reactions."""
        from scipy.sparse import csc_array

        table = self.table
        parts = table.change, table.change_species.astype(int), table.change_start.astype(int)
        return csc_array(parts, shape=(len(self.species), len(self)))

    def subset(self, rows: Iterable[int]) -> "Network":
        return Network(self.species, tuple(self.reactions[row] for row in rows))

    def with_k(self, k: Sequence[float] | Iterable[float]) -> "Network":
        pairs = zip(self.reactions, k, strict=True)
        return Network(self.species, tuple(reaction.with_k(value) for reaction, value in pairs))
