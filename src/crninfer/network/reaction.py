"""One reaction, and the law that its rate follows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from crninfer.network.expressions import Expression, apply, is_number, names, power, product, total, write
from crninfer.network.names import format_side, quote
from crninfer.network.table import Term

type Side = tuple[tuple[str, float], ...]
"""Species with their coefficients, each species once, in the order written."""

Kinetics = Literal["mass-action", "additive", "saturating"]
_LAWS = 4_096  # remembered, since hundreds of a library's reactions share each


def side(species: Iterable[str] | Mapping[str, float]) -> Side:
    """A side from molecules (`["A", "A", "B"]`) or from coefficients (`{"A": 2, "B": 1}`)."""
    if isinstance(species, Mapping):
        return tuple((name, float(count)) for name, count in species.items() if count)
    counts: dict[str, float] = {}
    for name in species:
        counts[name] = counts.get(name, 0.0) + 1.0
    return tuple(counts.items())


@lru_cache(maxsize=_LAWS)
def _powers(stated: tuple[tuple[str, Expression], ...]) -> tuple[dict[str, Expression], dict[str, float]]:
    powers = {name: order for name, order in dict(stated).items() if order}
    return powers, {name: n if isinstance(n, int | float) else 1.0 for name, n in powers.items()}


@lru_cache(maxsize=_LAWS)
def _native_term(kinetics: Kinetics, km: float, stated: tuple[tuple[str, Expression], ...]) -> Term:
    orders = _powers(stated)[1]
    saturates = orders and kinetics == "saturating"
    return Term(
        kinetics if orders else "mass-action", km if saturates else 0.0, tuple(sorted(orders.items()))
    )


@dataclass(frozen=True)
class Reaction:
    """One reaction. Its rate is a constant times φ, which depends on `kinetics`:

    mass-action: Π c^order;  additive: Σ c^order;  saturating: Π (c / (km + c))^order, but for catalysts.

    The constant is its own `k`, or else the formula `constant`. A `rate` replaces both the constant and φ.
    With an `activation` energy, the rate also follows Arrhenius's law.
    """

    reactants: Side
    products: Side
    k: float | None = None
    fixed: bool = False
    custom_orders: tuple[tuple[str, Expression], ...] = ()
    kinetics: Kinetics = "mass-action"
    km: Expression = 1.0
    constant: Expression | None = None
    rate: Expression | None = None
    activation: Expression | None = None

    @property
    def powers(self) -> Mapping[str, Expression]:
        """The order in each species or condition that φ depends on."""
        return _powers(self.reactants + self.custom_orders)[0]

    @property
    def orders(self) -> Mapping[str, float]:
        """`powers` as numbers, with 1 for each that is a formula."""
        return _powers(self.reactants + self.custom_orders)[1]

    @cached_property
    def change(self) -> dict[str, float]:
        """This reaction's column of S, without its zeros."""
        net = {name: -count for name, count in self.reactants}
        for name, count in self.products:
            net[name] = net.get(name, 0.0) + count
        return {name: count for name, count in net.items() if count}

    @property
    def native(self) -> bool:
        """Whether φ is one of the solver's own kinds, which need no formula."""
        if self.rate is not None:
            return False
        if self.kinetics == "saturating" and not (
            is_number(self.km) and self.powers.keys() <= self.change.keys()
        ):
            return False
        return not self.custom_orders or (
            self.powers == self.orders
            and min(self.orders.values(), default=1) > 0
            and all(name in self.orders for name, count in self.change.items() if count < 0)
        )

    @property
    def has_own_k(self) -> bool:
        """Whether its constant is its `k`, and no formula gives that or the rate."""
        return self.constant is None and self.rate is None

    @property
    def plain(self) -> bool:
        """Whether it holds no formula at all."""
        return self.constant is None and self.activation is None and self.native

    @cached_property
    def formula(self) -> Expression:
        """The rate, but for its own `k` and for Arrhenius's factor."""
        if self.rate is not None:
            return self.rate
        saturates = self.change if self.kinetics == "saturating" else ()
        parts = [
            power(apply("/", name, apply("+", self.km, name)) if name in saturates else name, order)
            for name, order in self.powers.items()
        ]
        parts = [total(parts)] if self.kinetics == "additive" and parts else parts
        return product([1.0 if self.constant is None else self.constant, *parts])

    @property
    def term(self) -> Term:
        """Equal for reactions that share φ."""
        if not self.native:
            return Term("formula", 0.0, (), self.formula)
        km = self.km if isinstance(self.km, int | float) else 0.0
        return _native_term(self.kinetics, km, self.reactants + self.custom_orders)

    @property
    def identity(self) -> tuple[Term, Side]:
        """Equal for reactions that differ only in their constants or in how they are written."""
        return self.term, tuple(sorted(self.change.items()))

    @property
    def species(self) -> tuple[str, ...]:
        return tuple(dict(self.reactants + self.products + self.custom_orders))

    @cached_property
    def names(self) -> list[str]:
        """Every name that its rate depends on."""
        return names(self.formula, self.activation)

    @cached_property
    def equation(self) -> str:
        return f"{format_side(self.reactants)} -> {format_side(self.products)}"

    def rate_law(self, amounts: Collection[str] = ()) -> str:
        """The rate with no factor in doubt, such as `k·[A]^2·[B]`. `amounts` get brackets, like its species."""

        def spell(name: str) -> str:
            return f"[{quote(name)}]" if name in amounts or name in self.species else quote(name)

        own = "k" if self.has_own_k else 1.0
        text = write(self.formula, spell, "·") if self.formula != 1 or own == 1 else ""
        bracketed = f"({text})" if self.kinetics == "additive" and len(self.powers) > 1 else text
        return text if own == 1 else "·".join(filter(None, ["k", bracketed])).replace("k·1/", "k/")
