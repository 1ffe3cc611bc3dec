"""Libraries of balanced reactions, from element formulas or molar masses."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from crninfer.errors import InputError, nearest, require_choice
from crninfer.network.libraries.candidates import complexes, require_size
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, Side, side

_MOST_FROM_RESERVOIR = 6  # molecules of one reservoir in one reaction
_MAX_RESERVOIRS, _MAX_SPECIES = 4, 60


@cache
def _atomic_weights() -> dict[str, float]:
    from molmass import ELEMENTS

    return {element.symbol: element.mass for element in ELEMENTS} | {"D": ELEMENTS["H"].isotopes[2].mass}


def parse_formula(text: str) -> Counter[str] | None:
    """The atoms of a formula such as `Ca(OH)2` or `SO4^2-`, with its charge as one more; None if it is not one."""
    match = re.fullmatch(r"([A-Za-z0-9()\[\]]+?)(?:\^(\d*)([+-])|(\++|-+))?", text.strip())
    if not match:
        return None
    stack: list[Counter[str]] = [Counter()]
    for symbol, digits in re.findall(r"([A-Z][a-z]?|.)(\d*)", match[1]):
        if symbol in "([":
            stack.append(Counter())
            continue
        closes = symbol in ")]" and len(stack) > 1
        if not closes and symbol not in _atomic_weights():
            return None
        part = stack.pop() if closes else Counter([symbol])
        stack[-1].update({element: count * int(digits or 1) for element, count in part.items()})
    signs = match[4] or (match[3] or "") * int(match[2] or 1)
    stack[0]["charge"] = signs.count("+") - signs.count("-")
    return stack[0] if len(stack) == 1 else None


def _composition(name: str, given: str | float) -> tuple[Counter[str] | None, float]:
    """The atoms, if a formula was given, and the molar mass."""
    if atoms := parse_formula(given) if isinstance(given, str) else None:
        return atoms, sum(_atomic_weights().get(element, 0.0) * count for element, count in atoms.items())
    try:
        if 0 < float(given) < np.inf:
            return None, float(given)
    except TypeError, ValueError:
        pass
    raise InputError(f"formulas: {name} needs an element formula or a positive molar mass, not {given!r}.")


class Balance:
    """Says which reactions conserve every element (or mass), with reservoirs free to join either side."""

    def __init__(
        self,
        formulas: Mapping[str, str | float],
        species: Sequence[str],
        reservoirs: Sequence[str],
        basis: str,
    ) -> None:
        require_choice("basis", basis, ("molar", "mass"))
        if len(reservoirs) > _MAX_RESERVOIRS or len(species) > _MAX_SPECIES:
            raise InputError(
                f"formulas: the limits are {_MAX_SPECIES} species and {_MAX_RESERVOIRS} reservoirs."
            )
        for name in species:
            if name not in formulas:
                raise InputError(
                    f"formulas: there is none for {name}.{nearest(name, formulas.keys() - {*species})}"
                )
            if name in reservoirs:
                raise InputError(f"reservoirs: {name} is a species; a reservoir is never measured.")
        parts = {name: _composition(name, formulas.get(name, name)) for name in (*species, *reservoirs)}
        self.species, self.basis = tuple(species), basis
        self.mass = {name: mass for name, (_, mass) in parts.items()}
        atoms = [found for found, _ in parts.values() if found is not None]
        self.by_element = len(atoms) == len(parts)
        elements = sorted({element for found in atoms for element in found})
        rows = (
            [[found[e] for e in elements] for found in atoms]
            if self.by_element
            else [[m] for m in self.mass.values()]
        )
        self.content = dict(zip(parts, np.array(rows, float)))
        counts = range(-_MOST_FROM_RESERVOIR, _MOST_FROM_RESERVOIR + 1)
        draws = (
            self._total(tuple(zip(reservoirs, draw)))
            for draw in itertools.product(counts, repeat=len(reservoirs))
        )
        self._offsets = np.unique(np.array(list(draws)) @ self._key(len(rows[0])))

    def _key(self, size: int) -> np.ndarray:
        """Weights that turn a list of atoms into one number, which differs whenever the atoms do."""
        return np.random.default_rng(0).uniform(1, 2, size) if self.by_element else np.ones(1)

    def _total(self, terms: Side) -> np.ndarray:
        return sum((count * self.content[name] for name, count in terms), 0 * self.content[self.species[0]])

    def _amounts(self, sides: Iterable[Side]) -> np.ndarray:
        totals = np.array([self._total(terms) for terms in sides])
        return totals @ self._key(totals.shape[1])

    def _balanced(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        tolerance = 1e-10 if self.by_element else np.minimum(0.5, 2e-3 * left)  # typed masses are rounded
        above = np.searchsorted(self._offsets, right - left - tolerance)
        return np.append(self._offsets, np.inf)[above] <= right - left + tolerance

    def on_basis(self, reaction: Reaction) -> Reaction:
        """On a mass basis each coefficient is weighted by its mass, while the orders stay those of the molecules."""
        if self.basis == "molar":
            return reaction
        lightest = min(self.mass[name] for name, _ in reaction.reactants or reaction.products)
        left, right = (
            side({name: round(count * self.mass[name] / lightest, 6) for name, count in terms})
            for terms in (reaction.reactants, reaction.products)
        )
        orders = tuple((name, reaction.orders.get(name, 0.0)) for name in dict(left, **reaction.orders))
        return replace(
            reaction, reactants=left, products=right, custom_orders=tuple(o for o in orders if o not in left)
        )

    def select(self, network: Network) -> Network:
        """The balanced reactions of a library."""
        left, right = (
            self._amounts(getattr(r, end) for r in network.reactions) for end in ("reactants", "products")
        )
        chosen = itertools.compress(network.reactions, self._balanced(left, right))
        return Network(network.species, tuple(map(self.on_basis, chosen)))

    def _with_halves(self, sides: Sequence[Side], amounts: np.ndarray) -> list[Reaction]:
        """Those that need half a molecule beside a whole one on either side, as in H2O2 -> H2O + 0.5 O2."""
        halved = [((a, 1.0), (b, 0.5)) for a, b in itertools.permutations(self.species, 2)]
        if not self.by_element or not halved:
            return []
        pairs = [
            (sides[a], halved[b])
            for a, b in zip(*np.nonzero(self._balanced(amounts[:, None], self._amounts(halved))))
        ]
        pairs = [
            (whole, half) for whole, half in pairs if whole and dict(whole).keys().isdisjoint(dict(half))
        ]
        backwards = (Reaction(half, whole, custom_orders=((half[1][0], 1.0),)) for whole, half in pairs)
        return [*(Reaction(whole, half) for whole, half in pairs), *backwards]

    def allows(self, reaction: Reaction) -> bool:
        """An intermediate, which has no formula, is whatever balances."""
        known = self.content.keys() >= {*reaction.species}
        return not known or bool(self._balanced(*self._amounts([reaction.reactants, reaction.products])))

    def library(self) -> Network:
        """Every balanced reaction of one or two molecules to at most two, and those with a half."""
        sides = complexes(self.species, 0, 2)
        amounts = self._amounts(sides)
        lefts, rights = np.nonzero(
            self._balanced(amounts[:, None], amounts) & ~np.eye(len(sides), dtype=bool)
        )
        require_size(len(lefts))
        reactions = [Reaction(sides[a], sides[b]) for a, b in zip(lefts, rights) if a]
        reactions += self._with_halves(sides, amounts) if self.basis == "molar" else []
        reactions.sort(
            key=lambda reaction: not dict(reaction.reactants).keys().isdisjoint(dict(reaction.products))
        )
        return Network(self.species, tuple(map(self.on_basis, reactions)))
