"""Stoichiometry from the graph network's edges, which hold only the products S·k."""

from typing import Any

import numpy as np

from crninfer.fitting import stoichiometry
from crninfer.network.model import Network
from crninfer.neural.graph_wiring import Outputs


def rounded(network: Network, outputs: Outputs, values: np.ndarray) -> tuple[Network, list[dict[str, Any]]]:
    """The network with whole coefficients, and each of them before rounding."""
    fluxes: dict[int, dict[str, float]] = {j: {} for j in stoichiometry.learnable(network)}
    for j, i, weight in zip(outputs.reaction.tolist(), outputs.species, outputs.weights(values).tolist()):
        if j in fluxes:
            fluxes[j][network.species[i]] = weight
    return stoichiometry.rounded(network, fluxes)
