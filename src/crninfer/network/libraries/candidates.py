"""Candidate libraries."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from crninfer.errors import InputError
from crninfer.network.model import Network
from crninfer.network.rates import held_reactions, own_names
from crninfer.network.reaction import Reaction, Side, side
from crninfer.network.text import format_reaction, parse_side

MAX_CANDIDATES = 250_000  # the default library of 30 species
NARROW = "Narrow it with --formulas, --candidates or --ignore."


def complexes(species: Sequence[str], smallest: int, largest: int) -> list[Side]:
    sizes = range(smallest, largest + 1)
    return [side(group) for size in sizes for group in itertools.combinations_with_replacement(species, size)]


def require_size(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise InputError(
            f"The library would hold {count:,} reactions, and the limit is {MAX_CANDIDATES:,}. {NARROW}"
        )


def _reactions(lefts: Sequence[Side], rights: Sequence[Side]) -> Iterator[Reaction]:
    """Of reactions that no data can tell apart, the one with no bystander comes first."""
    for left in lefts:
        names = dict(left).keys()
        ordered = sorted(rights, key=lambda right: not names.isdisjoint(dict(right)))
        yield from (Reaction(left, right) for right in ordered if right != left)


def library(
    species: Sequence[str] = (), order: int = 2, products: int = 2, between: Iterable[str] | None = None
) -> Network:
    """Every reaction of 1 to `order` molecules of `species` to at most `products` molecules.

    With `between`, a list of complexes such as `["A", "B", "A + B"]`, every reaction from one to another instead.
    """
    if between is not None:
        try:
            sides = [parse_side(text) for text in between]
        except ValueError as error:
            raise InputError(f"complexes: {error}.") from None
        require_size(len(sides) * (len(sides) - 1))
        reactions = (Reaction(left, right) for left, right in itertools.permutations(sides, 2))
        return Network.of((reaction for reaction in reactions if reaction.change), species)
    n = len(species)
    require_size((math.comb(n + order, order) - 1) * (math.comb(n + products, products) - 1))
    return Network(
        tuple(species), tuple(_reactions(complexes(species, 1, order), complexes(species, 0, products)))
    )


def autocatalytic(species: Sequence[str]) -> Network:
    """Every reaction `A + B -> 2 B`."""
    require_size(len(species) * (len(species) - 1))
    pairs = itertools.permutations(species, 2)
    return Network(tuple(species), tuple(Reaction(((a, 1.0), (b, 1.0)), ((b, 2.0),)) for a, b in pairs))


def homeostasis(species: Sequence[str]) -> list[Reaction]:
    """−λ(c − b) for each species, as the pair `0 -> X` at λb and `X -> 0` at λ."""
    return [
        reaction for name in species for reaction in (Reaction((), side([name])), Reaction(side([name]), ()))
    ]


def direction(reaction: Reaction) -> tuple:
    """Equal for reactions with the same rate law and parallel changes, which no data can tell apart."""
    term, change = reaction.identity
    size = abs(change[0][1])
    return term, change if size == 1 else tuple((name, round(count / size, 9)) for name, count in change)


@dataclass(frozen=True, eq=False)
class Candidates:
    """A library without duplicates, whose first `n_kept` reactions are in every network."""

    network: Network
    n_kept: int
    equivalents: dict[int, tuple[str, ...]]

    @classmethod
    def of(
        cls, network: Network, keep: Sequence[Reaction] = (), exclude: Sequence[Reaction] = ()
    ) -> Candidates:
        """A reaction without a constant of its own to fit is kept. Excluding one excludes its equivalents too."""
        require_size(len(network))
        everything = replace(
            network, reactions=tuple({id(r): r for r in (*keep, *network.reactions)}.values())
        )
        unique = replace(
            everything, reactions=tuple(dict.fromkeys(r for r in everything.reactions if not r.plain))
        )
        named = compress(unique.reactions, held_reactions(unique, own_names(unique)))
        held = [*(r for r in everything.reactions if r.fixed and r.plain), *named]
        keep = [*held, *keep]
        banned = {direction(reaction) for reaction in exclude}
        for reaction in keep:
            if direction(reaction) in banned:
                raise InputError(f"{reaction.equation} is both kept and excluded.")
        groups: dict[tuple, list[Reaction]] = {}
        for reaction in (*keep, *network.reactions):
            if (key := direction(reaction)) not in banned:
                groups.setdefault(key, []).append(reaction)
        equivalents = {
            row: tuple({format_reaction(r, False): 0 for r in others if r.identity != first.identity})
            for row, (first, *others) in enumerate(groups.values())
            if others
        }
        chosen = replace(network, reactions=tuple(group[0] for group in groups.values()))
        return cls(chosen, len(set(map(direction, keep))), equivalents)
