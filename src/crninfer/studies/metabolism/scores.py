"""How near a fit of a simulated metabolism is to its truth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, side
from crninfer.studies.metabolic import r_squared


def constants_r2(true: np.ndarray, fitted: np.ndarray) -> float:
    """R² of log10 k against the identity line. No constant counts as less than 1% of the least true one."""
    return r_squared(np.log10(true), np.log10(np.maximum(fitted, 0.01 * true.min())))


def graph_of(network: Network) -> Network:
    """Who takes part in each reaction, and its rate law. Every product's coefficient becomes 1."""
    reactions = (replace(r, k=None, products=side(list(dict(r.products)))) for r in network.reactions)
    return Network(network.species, tuple(reactions))


def stoichiometry_scores(
    truth: Network, fitted: Sequence[Reaction], learnt: Sequence[Mapping[str, Any]]
) -> dict[str, float]:
    """R² of the net changes before rounding, over every edge, and the share of products that are exact.

    Substrates fix each reaction's scale, so only products count for the share. `learnt` is a result's
    `stoichiometry`; an edge that it lacks counts at the value that the fit was given.
    """
    raw = {(row["reaction"], row["species"]): row["coefficient"] for row in learnt}
    edges, exact = [], []
    for j, (true, found) in enumerate(zip(truth.reactions, fitted)):
        for name, count in true.change.items():
            rounded = found.change.get(name, 0.0)
            edges.append((count, raw.get((j, name), rounded)))
            if count > 0:
                exact.append(rounded == count)
    return {"r2_stoichiometry": r_squared(*np.array(edges).T), "exact_products": float(np.mean(exact))}
