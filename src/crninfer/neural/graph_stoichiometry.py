"""Stoichiometry from the graph network's edges, which hold only the products S·k."""

from dataclasses import replace
from typing import Any

import numpy as np

from crninfer.fitting import stoichiometry
from crninfer.network.model import Network
from crninfer.neural.graph_training import Training


def _errors(network: Network, state: Training) -> np.ndarray:
    """[unknown] Of the coefficients; zero where one is fixed."""
    loss, point, out = state.loss, state.point, state.loss.outputs
    weak, count = loss.frames.weak, len(point.coefficients)
    above, below = (
        replace(loss, frames=replace(loss.frames, weak=replace(weak, x=weak.x + shift)))
        .at(point.network, point.coefficients)
        .whitened
        for shift in np.multiply.outer([1, -1], stoichiometry.jitter(weak))
    )
    spurious, errors, free = np.zeros((count, count)), np.zeros(count), np.flatnonzero(out.lower < out.upper)
    for i, (high, low) in enumerate(zip(above, below)):
        unknown, noise = out.unknown[out.species == i], (high - low)[:, :-1] / 2
        spurious[np.ix_(unknown, unknown)] += noise.T @ noise / state.temperature
    owners = dict(zip(out.unknown, out.reaction))
    sizes = stoichiometry.usual_sizes(point.coefficients[free], [network.reactions[owners[u]] for u in free])
    errors[free] = stoichiometry.flux_errors(state.information(free), spurious[np.ix_(free, free)], sizes)
    return errors


def rounded(network: Network, state: Training) -> tuple[Network, list[dict[str, Any]]]:
    """The network with whole coefficients, and each of them before rounding."""
    out = state.loss.outputs
    fluxes: dict[int, dict[str, tuple[float, float]]] = {j: {} for j in stoichiometry.learnable(network)}
    found = zip(out.weights(state.point.coefficients).tolist(), _errors(network, state)[out.unknown].tolist())
    for j, i, flux in zip(out.reaction.tolist(), out.species, found):
        if j in fluxes:
            fluxes[j][network.species[i]] = flux
    return stoichiometry.rounded(network, fluxes)
