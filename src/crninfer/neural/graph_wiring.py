"""The metabolite-reaction graph: who sends a message to each reaction, and where its rate goes."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crninfer.network.model import Network


class Inputs(NamedTuple):
    """Edges from metabolites to reactions. Reactions share a message: one metabolite at one order."""

    species: np.ndarray  # [message]
    order: np.ndarray  # [message]
    message: np.ndarray  # [reaction, place]
    used: np.ndarray  # [reaction, place] false in the padding
    summed: np.ndarray  # [reaction] whether its messages are added rather than multiplied

    @classmethod
    def of(cls, network: Network) -> Inputs:
        edges = [
            [(network.index[name], order) for name, order in r.orders.items()] for r in network.reactions
        ]
        distinct = {edge: i for i, edge in enumerate(sorted({edge for row in edges for edge in row}))}
        counts = np.array([len(row) for row in edges])
        used = np.arange(counts.max()) < counts[:, None]
        message = np.zeros(used.shape, int)
        message[used] = [distinct[edge] for row in edges for edge in row]
        summed = np.array([r.kinetics == "additive" for r in network.reactions])
        species, order = np.array(list(distinct), float).reshape(-1, 2).T
        return cls(species.astype(int), order, message, used, summed & (counts > 0))

    def aggregate(self, received: Any, rows: Any = slice(None)) -> Any:
        """φ [reaction, point] from messages [reaction, place, point], in numpy or in JAX."""
        used, summed = self.used[rows][..., None], self.summed[rows][..., None]
        kept = received * used
        return summed * kept.sum(axis=-2) + ~summed * (kept + ~used).prod(axis=-2)


@dataclass(frozen=True, eq=False)
class Outputs:
    """Edges from reactions to metabolites. Each carries S·k = factor · coefficients[unknown]."""

    species: np.ndarray  # [edge]
    reaction: np.ndarray  # [edge]
    unknown: np.ndarray  # [edge]
    factor: np.ndarray  # [edge]
    lower: np.ndarray  # [unknown]
    upper: np.ndarray  # [unknown]
    guess: np.ndarray  # [unknown]

    @classmethod
    def of(cls, network: Network, k: np.ndarray, opened: Container[int] = ()) -> Outputs:
        """An unknown for each reaction, or for each edge of the `opened` ones. `k` is the first guess."""
        edges: list[tuple[int, int, int, float]] = []
        unknowns: list[tuple[float, float, float]] = []
        for j, reaction in enumerate(network.reactions):
            if j not in opened:
                edges += [(network.index[name], j, len(unknowns), s) for name, s in reaction.change.items()]
                unknowns.append((network.table.k[j],) * 3 if reaction.fixed else (0.0, np.inf, k[j]))
                continue
            left, right = dict(reaction.reactants), dict(reaction.products)
            for name in left | right:
                edges.append((network.index[name], j, len(unknowns), 1.0))
                bounds = -np.inf if name in left else 0.0, np.inf if name in right else 0.0
                unknowns.append((*bounds, k[j] * reaction.change.get(name, 0.0)))
        species, rows, unknown, factor = map(np.array, zip(*edges))
        return cls(species, rows, unknown, factor, *map(np.array, zip(*unknowns)))

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        """[edge] S·k."""
        return self.factor * coefficients[self.unknown]
