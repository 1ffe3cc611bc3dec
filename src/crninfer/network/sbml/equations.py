"""What an SBML reaction does to the concentrations. Raises ValueError with the cause."""

from typing import Any

from crninfer.network.expressions import Expression, apply, checked, factors, is_number, product
from crninfer.network.folding import gathered
from crninfer.network.reaction import Reaction, Side, side
from crninfer.network.sbml.symbols import Identifiers


def _side(symbols: Identifiers, references: Any) -> Side:
    """Without the species that are held, whose concentrations go into the constant."""
    counts: dict[str, float] = {}
    for reference in references:
        if symbols.model.getSpecies(key := reference.getSpecies()) is None:
            raise ValueError(f"there is no species {key}")
        if key in symbols.reacting:
            name = symbols.species[key]
            counts[name] = counts.get(name, 0.0) + symbols.coefficient(reference) * symbols.conversion(key)
    return side(counts)


def equations_of(symbols: Identifiers, element: Any) -> list[Reaction]:
    """With its whole law as a `rate`; none if it changes nothing.

    A kinetic law gives an amount per time, and ours a concentration per time. Between compartments, the
    coefficients take up the ratio of the sizes; where a size is open, each compartment gets its own reaction.
    """
    if element.isSetFast() and element.getFast():
        raise ValueError("fast reactions are not supported")
    law = symbols.law(element)
    sides = [_side(symbols, each) for each in (element.getListOfReactants(), element.getListOfProducts())]
    if not (change := Reaction(sides[0], sides[1]).change):
        return []
    size = {name: symbols.volume(key) for key, name in symbols.species.items() if name in change}
    sizes = list(dict.fromkeys(size[name] for name in change))

    def within(own: Expression) -> Reaction:
        def ratio(name: str) -> float:
            other = size.get(name, own)
            return own / other if numeric else float(other == own)  # type: ignore[operator]

        left, right = (side({name: count * ratio(name) for name, count in each}) for each in sides)
        return Reaction(left, right, rate=checked(product(gathered(factors(apply("/", law, own))))))

    numeric = all(map(is_number, sizes))
    return [within(each) for each in (sizes[:1] if numeric else sizes)]
