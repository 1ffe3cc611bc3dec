"""Fit a graph network: the rate laws, the homeostasis and the constants together, from concentrations.

The model is that of allierc/MetabolismGraph, trained on the weak form so that it needs no derivatives.
"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from crninfer.errors import InputError
from crninfer.fitting.homeostasis import summarise
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.models import curvature_of, model_of
from crninfer.fitting.optimisers.starts import generator
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.fitting.stoichiometry import learnable
from crninfer.network.model import Network
from crninfer.neural.graph_dynamics import Dynamics
from crninfer.neural.graph_loss import Frames, Loss
from crninfer.neural.graph_model import GraphNetwork, Scales, double_precision
from crninfer.neural.graph_reaction import as_learned
from crninfer.neural.graph_replay import Replay, replay
from crninfer.neural.graph_stoichiometry import rounded
from crninfer.neural.graph_training import EMBEDDINGS, Training, settle, train
from crninfer.neural.graph_wiring import Inputs, Outputs
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem

Aggregation = Literal["product", "sum"]
_MAX_UNKNOWNS = 8_000  # coefficients and embeddings; the curvature is dense
_MISFIT = 2.0  # times the noise: a larger residual is a lack of fit
_NEGLIGIBLE = 1e-3  # a misfit under this share of the data's range is not worth a warning


def _with_network(noise: Noise, network: Network) -> Noise:
    return replace(noise, problem=replace(noise.problem, network=network))


def _unshaped(network: Network, aggregation: Aggregation) -> Network:
    """Each reaction as a product or a sum. Saturation is for MLP_sub to learn, so a given one is dropped."""
    plain = (
        replace(r, kinetics="additive" if aggregation == "sum" or r.kinetics == "additive" else "mass-action")
        for r in network.reactions
    )
    return Network(network.species, tuple(plain))


def _frames(problem: Problem) -> Frames:
    source, species = problem.data.source, problem.network.species
    for run, (_, x) in zip(problem.data.runs, problem.traces):
        for i, name in enumerate(species):
            if i not in problem.observation.direct or np.isnan(x[:, i]).any():
                raise InputError(
                    f"{source}, run {run.name}: {name} is not measured on its own, "
                    "and --kinetics neural needs every species in every run."
                )
    if problem.observation.n_scales:
        raise InputError(f"{source}: --kinetics neural cannot fit a signal's scale; leave that column out.")
    weak, inputs = WeakForm.of(problem), Inputs.of(problem.network)
    if weak is None or weak.change.size < 2 * len(problem.network) + 4 * len(species):
        raise InputError(
            f"{source}: there are too few samples to learn rate laws; fit with mass action instead."
        )
    if not len(inputs.species) or not weak.x.max() > 0:
        raise InputError(
            f"{source}: no reaction has a substrate that is present, so there is no rate law to learn."
        )
    typical = float(np.abs(weak.x).mean())
    return Frames(weak, inputs, Scales(float(weak.x.max()), typical, typical / problem.span))


def _homeostasis_table(dynamics: Dynamics, x: np.ndarray) -> list[dict[str, Any]]:
    """Each species' λ and baseline, from the line that is closest to MLP_node along the data."""
    x = x[:: 1 + len(x) // 2000]
    flux, centred = dynamics.homeostasis(x), x - x.mean(axis=0)
    lambdas = np.maximum(-(flux * centred).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 1e-300), 0.0)
    baselines = x.mean(axis=0) + flux.mean(axis=0) / np.where(lambdas > 0, lambdas, np.nan)
    return summarise(dynamics.network.species, lambdas, baselines)


def _problems(state: Training, replayed: Replay) -> tuple[str, ...]:
    if state.dispersion > _MISFIT**2 and replayed.misfit > _NEGLIGIBLE:
        return (
            f"The graph network does not fit the data: its rates miss by {state.dispersion**0.5:.2g} times "
            "what independent noise explains. A reaction may be missing, or one substrate function may "
            "not suit them all.",
        )
    if not replayed.follows(_MISFIT):
        return (
            f"The graph network's rollouts miss the data by {100 * replayed.misfit:.2g}% of their range, "
            "which noise does not explain. The samples may be too far apart for the fastest changes.",
        )
    return ()


def _notes(state: Training, replayed: Replay) -> list[str]:
    top, notes = state.point.network.scales.top, []
    notes.append(
        "Rates follow the learned substrate function, which is 1 at concentration 1, not mass action."
    )
    if not state.loss.frames.x.min() <= 1 <= top:
        notes.append(
            "Concentration 1 is outside the data, so the scale that all constants share is extrapolated."
        )
    if EMBEDDINGS not in state.learned:
        notes.append("The data fit as well without homeostasis, so it was left out; --homeostasis keeps it.")
    if not replayed.whole:
        notes.append("One rollout drifts from this long record, so it is replayed in segments.")
    return notes


def _conclude(noise: Noise, state: Training) -> Outcome:
    problem, k = noise.problem, state.point.coefficients
    dynamics = Dynamics(problem.network.with_k(k), state.point.network)
    replayed, rows = replay(dynamics, problem), np.flatnonzero(~problem.fixed)
    fit = Fit(rows, k[rows], replayed.initial[problem.initial.free])
    model = model_of(
        noise, fit, replayed.predicted, curvature_of(noise, fit, state.information(rows)), with_spread=False
    )
    used = EMBEDDINGS in state.learned
    extras: dict[str, Any] = {
        "neural": dynamics.learned.to_dict() | {"homeostasis": used, "loss": list(state.history)}
    }
    if used:
        extras["homeostasis"] = _homeostasis_table(dynamics, state.loss.frames.weak.x)
    return Outcome(
        (replace(as_learned(model), segments=None if replayed.whole else replayed.segments),),
        noise.summary(replayed.predicted),
        _problems(state, replayed),
        tuple(_notes(state, replayed)),
        extras=extras,
    )


def fit_graph(
    noise: Noise,
    homeostasis: bool,
    learn_stoichiometry: bool,
    aggregation: Aggregation,
    seed: int,
    workers: Workers,
) -> Outcome:
    """The problem's network holds no homeostasis pairs. `homeostasis` insists on MLP_node."""
    noise = _with_network(noise, _unshaped(noise.problem.network, aggregation))
    network, guess = noise.problem.network, noise.problem.natural_k
    opened = learnable(network) if learn_stoichiometry else set()
    outputs = Outputs.of(network, guess, opened)
    if (size := len(outputs.guess) + 2 * len(network.species)) > _MAX_UNKNOWNS:
        raise InputError(
            f"The graph network would have {size:,} unknowns, and the limit is {_MAX_UNKNOWNS:,}."
        )
    frames = _frames(noise.problem)
    with double_precision():
        start = GraphNetwork.random(len(network.species), frames.scales, generator(seed))
        state = train(Loss.of(frames, outputs), start, homeostasis, workers)
        if not learn_stoichiometry:
            return _conclude(noise, state)
        network, table = rounded(network, outputs, state.point.coefficients)
        state = settle(state.under(replace(state.loss, outputs=Outputs.of(network, guess))), workers)
        outcome = _conclude(_with_network(noise, network), state)
    unsure = sum(abs(row["coefficient"] - row["rounded"]) > 0.25 for row in table)
    kept = len(network) - len({row["reaction"] for row in table})
    note = (
        f"{len(table):,} coefficients were learnt and rounded; {unsure:,} of them were over 0.25 from a "
        f"whole number. {kept:,} reactions keep those that they were given."
    )
    return replace(outcome, notes=(note, *outcome.notes), extras={**outcome.extras, "stoichiometry": table})
