"""How well a fit recovers a simulated metabolism, for the graph network and for mass action beside it."""

from dataclasses import replace
from typing import Any

import numpy as np

from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, side
from crninfer.neural.graph_dynamics import Dynamics
from crninfer.ode.simulate import simulate
from crninfer.results.record import Record
from crninfer.studies.metabolic import Metabolism, r_squared

_FLOOR = 1e-2  # times the least true constant: where a constant that was fitted as zero counts on a log scale


def graph_of(made: Metabolism, with_products: bool = True) -> Network:
    """The reactions without their rate laws; optionally with every product's coefficient set to 1."""
    reactions = (
        Reaction(r.reactants, r.products if with_products else side(list(dict(r.products))))
        for r in made.reactions.reactions
    )
    return replace(made.reactions, reactions=tuple(reactions))


def true_substrate(made: Metabolism, c: np.ndarray, order: float = 1.0) -> np.ndarray:
    """The true function of a substrate whose coefficient is `order`, scaled to 1 at concentration 1."""
    km = made.preset.km
    return (c * (km + 1) / (km + c) if made.preset.kinetics == "saturating" else c) ** (
        made.preset.order or order
    )


def true_constants(made: Metabolism) -> np.ndarray:
    """The constants that go with `true_substrate` under product aggregation."""
    if made.preset.kinetics != "saturating":
        return made.k
    return made.k / (made.preset.km + 1) ** np.array(
        [sum(r.orders.values()) for r in made.reactions.reactions]
    )


def true_homeostasis(made: Metabolism, c: np.ndarray) -> np.ndarray:
    return -made.lambdas * (c - made.baselines)


def fitted_constants(made: Metabolism, record: Record) -> np.ndarray:
    return np.maximum(record.network.table.k[: len(made.reactions)], _FLOOR * true_constants(made).min())


def fitted_homeostasis(record: Record, c: np.ndarray) -> np.ndarray:
    """[point, species], from MLP_node or from a mass-action fit's pairs."""
    if "neural" in record.extras:
        return Dynamics.of(record).homeostasis(c)
    supply, decay = record.network.table.k[-2 * len(record.species) :].reshape(-1, 2).T
    return supply - decay * c


def fitted_substrate(record: Record, c: np.ndarray, order: float = 1.0) -> np.ndarray:
    return Dynamics.of(record).substrate(c, order) if "neural" in record.extras else c**order


def rollout(record: Record, initial: np.ndarray, times: np.ndarray) -> np.ndarray:
    if "neural" in record.extras:
        return Dynamics.of(record).roll(initial, times)
    return simulate(record.network, initial, times).values


def visited(made: Metabolism) -> np.ndarray:
    """[point, species] Up to about 1,000 of the noise-free frames."""
    frames = made.clean.reshape(-1, len(made.species))
    return frames[:: 1 + len(frames) // 1000]


def substrate_error(made: Metabolism, record: Record, order: float = 1.0) -> float:
    """The largest relative error of MLP_sub, over the data's range above 3 sd of noise."""
    c = np.geomspace(max(made.clean.min(), 1e-6 * made.clean.max(), 3 * made.sd), made.clean.max(), 400)
    return float(np.abs(fitted_substrate(record, c, order) / true_substrate(made, c, order) - 1).max())


def exact_share(made: Metabolism, record: Record) -> float:
    """The share of the graph's edges whose coefficient in S is the true one."""
    pairs = zip(made.reactions.reactions, record.network.reactions)
    return float(np.mean([a.change.get(name) == b.change.get(name) for a, b in pairs for name in a.species]))


def scores(made: Metabolism, record: Record) -> dict[str, Any]:
    """R² against the identity line, of log10 k and of the homeostasis function along the data."""
    c = visited(made)
    settles = made.lambdas.any()
    determined = sum(row["status"] == "estimated" for row in record.extras.get("homeostasis", ()))
    return {
        "r2_k": r_squared(np.log10(true_constants(made)), np.log10(fitted_constants(made, record))),
        "r2_homeostasis": r_squared(true_homeostasis(made, c), fitted_homeostasis(record, c))
        if settles
        else None,
        "determined_homeostasis": determined / len(made.species),
        "adequate": record.adequate,
    }
