"""Random metabolic networks. Every reaction conserves the number of molecules, and has no constant yet."""

import numpy as np

from crninfer.errors import InputError
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, side

_ATTEMPTS = 10_000  # draws in a row that may be refused before the network counts as full


def metabolite_names(count: int) -> tuple[str, ...]:
    return tuple(f"M{i:0{len(str(count - 1))}}" for i in range(count))


def _too_many(n_species: int, n_reactions: int) -> InputError:
    return InputError(
        f"Cannot draw {n_reactions} distinct reactions among {n_species} metabolites; "
        "ask for fewer reactions or more metabolites."
    )


def _balanced_reaction(species: tuple[str, ...], rng: np.random.Generator) -> Reaction:
    orders = rng.integers(1, 3, rng.integers(1, min(3, len(species) - 1) + 1))
    n_products = rng.integers(1, min(3, orders.sum(), len(species) - len(orders)) + 1)
    yields = 1 + rng.multinomial(orders.sum() - n_products, np.full(n_products, 1 / n_products))
    names = [species[i] for i in rng.choice(len(species), len(orders) + n_products, replace=False)]
    return Reaction(side(dict(zip(names, orders))), side(dict(zip(names[len(orders) :], yields))))


def balanced_network(
    n_species: int, n_reactions: int, rng: np.random.Generator, duplicates: bool = False
) -> Network:
    """Reactions of one to three substrates, with coefficients 1 or 2, to one to three other metabolites."""
    if n_species < 2 or n_reactions < 1:
        raise InputError("A random network needs at least 2 metabolites and 1 reaction.")
    species, reactions, seen = metabolite_names(n_species), [], set()
    for _ in range(n_reactions):
        draws = (_balanced_reaction(species, rng) for _ in range(_ATTEMPTS))
        reaction = next((draw for draw in draws if duplicates or draw.identity not in seen), None)
        if reaction is None:
            raise _too_many(n_species, n_reactions)
        reactions.append(reaction)
        seen.add(reaction.identity)
    return Network(species, tuple(reactions))


def cycle_network(
    n_species: int, n_reactions: int, rng: np.random.Generator, duplicates: bool = False
) -> Network:
    """Cycles `A + B -> 2 B`, `B + C -> 2 C`, `C + A -> 2 A`. The last takes up any remainder.

    The first cycles cover every metabolite before any is reused. Without `duplicates`, no two reactions
    share their pair of substrates, since data show only the sum or the difference of their constants.
    """
    lengths = [3] * (n_reactions // 3 - 1) + [3 + n_reactions % 3]
    if n_reactions < 3 or n_species < lengths[-1]:
        raise InputError(f"Cycles need at least 3 reactions and {max(lengths[-1], 3)} metabolites.")
    species, unused = metabolite_names(n_species), rng.permutation(n_species).tolist()
    steps: list[tuple[int, int]] = []
    taken: set[frozenset[int]] = set()
    for length in lengths:
        fresh, unused = unused[:length], unused[length:]
        for _ in range(_ATTEMPTS):
            drawn = rng.choice(n_species, length, replace=False).tolist()
            members = list(dict.fromkeys(fresh + drawn))[:length]
            cycle = list(zip(members, members[1:] + members[:1]))
            if duplicates or taken.isdisjoint(map(frozenset, cycle)):
                break
        else:
            raise _too_many(n_species, n_reactions)
        steps += cycle
        taken.update(map(frozenset, cycle))
    reactions = (Reaction(side([species[a], species[b]]), side({species[b]: 2})) for a, b in steps)
    return Network(species, tuple(reactions))
