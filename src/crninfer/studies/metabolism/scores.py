"""How near a fit of a simulated metabolism is to its truth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, side
from crninfer.studies.metabolic import r_squared


def _logs(true: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """No constant counts as less than 1% of the least true one."""
    return np.log10([true, np.maximum(fitted, 0.01 * true.min())])


def constants_r2(true: np.ndarray, fitted: np.ndarray) -> float:
    """R² of log10 k against the identity line."""
    return r_squared(*_logs(true, fitted))


def source_r2(true: np.ndarray, fitted: np.ndarray) -> float:
    """The measure of allierc/MetabolismGraph: the squared correlation of log10 k, over all reactions.

    The source first multiplies each k by its substrate function's value at 1, once a substrate. Ours is 1 there.
    """
    return float(np.corrcoef(_logs(true, fitted))[0, 1] ** 2)


def graph_of(network: Network) -> Network:
    """Who takes part in each reaction, and its rate law. Every product's coefficient becomes 1."""
    reactions = (replace(r, k=None, products=side(list(dict(r.products)))) for r in network.reactions)
    return Network(network.species, tuple(reactions))


def stoichiometry_scores(
    truth: Network, fitted: Sequence[Reaction], learnt: Sequence[Mapping[str, Any]]
) -> dict[str, float]:
    """R² of the net changes before rounding, over every edge, and shares of the products.

    Those are the exact ones, those that are called determined, and those that are called so but are wrong.
    Substrates fix each reaction's scale, so they do not count for a share. `learnt` is a result's
    `stoichiometry`; an edge that it lacks counts at the value that the fit was given.
    """
    raw = {(row["reaction"], row["species"]): row["coefficient"] for row in learnt}
    sure = {(row["reaction"], row["species"]) for row in learnt if row["status"] == "estimated"}
    edges, products = [], []
    for j, (true, found) in enumerate(zip(truth.reactions, fitted)):
        for name, count in true.change.items():
            rounded = found.change.get(name, 0.0)
            edges.append((count, raw.get((j, name), rounded)))
            if count > 0:
                products.append((rounded == count, (j, name) in sure))
    exact, determined = np.array(products).T
    return {
        "r2_stoichiometry": r_squared(*np.array(edges).T),
        "exact_products": float(exact.mean()),
        "determined_products": float(determined.mean()),
        "wrongly_determined": float(np.mean(determined & ~exact)),
    }
