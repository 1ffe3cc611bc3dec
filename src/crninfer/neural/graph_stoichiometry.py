"""Stoichiometry from the graph network's edges, which hold only the products S·k."""

from collections import Counter
from typing import Any

import numpy as np

from crninfer.fitting.stoichiometry import _rewritten
from crninfer.network.model import Network, Reaction
from crninfer.neural.graph_wiring import Outputs


def _consumed(reaction: Reaction) -> dict[str, float]:
    """The substrates that fix a reaction's scale, by being consumed as its equation says."""
    return {name: count for name, count in reaction.reactants if name not in dict(reaction.products)}


def learnable(network: Network) -> set[int]:
    """The reactions that consume something, and that share no edge with another of the same rate law."""
    edges = Counter((r.term, name) for r in network.reactions for name in r.species)
    return {
        j
        for j, r in enumerate(network.reactions)
        if not r.fixed and _consumed(r) and all(edges[r.term, name] == 1 for name in r.species)
    }


def rounded(network: Network, outputs: Outputs, values: np.ndarray) -> tuple[Network, list[dict[str, Any]]]:
    """The network with whole coefficients, and each of them before rounding."""
    reactions, table, weights = list(network.reactions), [], outputs.weights(values)
    for j in sorted(learnable(network)):
        edges, consumed = outputs.reaction == j, _consumed(reactions[j])
        found = {network.species[i]: w for i, w in zip(outputs.species[edges], weights[edges].tolist())}
        k = -sum(found[name] * count for name, count in consumed.items()) / sum(
            c * c for c in consumed.values()
        )
        if k > 0:
            change = {name: float(round(found.get(name, 0.0) / k)) for name in reactions[j].species}
            reactions[j] = _rewritten(reactions[j], change)
            table += [
                {"reaction": j, "species": name, "coefficient": value / k, "rounded": change[name]}
                for name, value in found.items()
            ]
    return Network(network.species, tuple(reactions)), table
