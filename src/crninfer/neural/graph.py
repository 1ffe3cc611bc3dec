"""Fit a graph network: the rate laws, the homeostasis and the constants together, from concentrations.

The model is that of allierc/MetabolismGraph, trained on the weak form so that it needs no derivatives.
"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from crninfer.data.roughness import looks_noisy
from crninfer.errors import InputError, roughly
from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.assessment.verdict import judge_curves
from crninfer.fitting.homeostasis import homeostasis_findings, summarise, with_homeostasis
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.models import Report
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.optimisers.starts import generator, weak_estimate
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.steps import with_steps
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.fitting.stoichiometry import learnable, with_coefficients
from crninfer.network.model import Network
from crninfer.network.names import quote
from crninfer.network.reaction import Reaction
from crninfer.neural.graph_dynamics import Dynamics
from crninfer.neural.graph_loss import Frames, Loss
from crninfer.neural.graph_model import GraphNetwork, Scales, double_precision
from crninfer.neural.graph_replay import Replay, replay
from crninfer.neural.graph_smoothing import smoothed
from crninfer.neural.graph_stoichiometry import rounded
from crninfer.neural.graph_training import EMBEDDINGS, Training, settle, train
from crninfer.neural.graph_wiring import Inputs, Outputs
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding

type Aggregation = Literal["product", "sum"]
_MAX_UNKNOWNS = 8_000  # coefficients and embeddings; the curvature is dense
_MISFIT = 2.0  # times the noise: a larger residual is a lack of fit
_NEGLIGIBLE = 1e-3  # a misfit under this share of the data's range is not worth a warning


def _unshaped(network: Network, aggregation: Aggregation) -> Network:
    """Each reaction as a product or a sum. Saturation is for MLP_sub to learn, so a given one is dropped."""
    plain = (
        replace(r, kinetics="additive" if aggregation == "sum" or r.kinetics == "additive" else "mass-action")
        for r in network.reactions
    )
    return replace(network, reactions=tuple(plain))


def _euler_step(problem: Problem) -> float:
    """As mass action shows it, which is where training starts."""
    problem = replace(problem, network=with_homeostasis(problem.network, ()))
    weak = WeakForm.of(problem)
    return weak_estimate(weak, np.flatnonzero(~problem.fixed))[0].step if weak else 0.0


def _frames(problem: Problem) -> Frames:
    source, species = problem.data.source, problem.network.species
    for run, (_, x) in zip(problem.data.runs, problem.traces):
        for i, name in enumerate(species):
            if i not in problem.observation.direct or np.isnan(x[:, i]).any():
                raise InputError(
                    f"{source}, run {run.name}: {name} is not measured on its own, "
                    "and --kinetics neural needs every species in every run."
                )
    if problem.parameters.having("signal", "start").any() or problem.network.reference:
        raise InputError(
            f"{source}: --kinetics neural cannot fit a signal's scale, a formula or several temperatures."
        )
    weak, inputs = WeakForm.of(problem), Inputs.of(problem.network)
    if weak is None or weak.change.size < 2 * len(problem.network) + 4 * len(species):
        raise InputError(
            f"{source}: there are too few samples to learn rate laws; fit with mass action instead."
        )
    if not len(inputs.species) or not weak.x.max() > 0:
        raise InputError(
            f"{source}: no reaction has a substrate that is present, so there is no rate law to learn."
        )
    if step := _euler_step(problem):
        weak = WeakForm.of(problem, step) or weak
    if noisy := looks_noisy(problem.data):
        weak = replace(weak, x=smoothed(weak.x, weak.windows, weak.sd))
    typical = float(np.abs(weak.x).mean())
    return Frames(weak, inputs, Scales(float(weak.x.max()), typical, typical / problem.span), noisy)


def _homeostasis_table(dynamics: Dynamics, x: np.ndarray, slope_errors: np.ndarray) -> list[dict[str, Any]]:
    """Each species' λ and baseline, from the line that is closest to MLP_node along the data."""
    x = x[:: 1 + len(x) // 2000]
    flux, centred = dynamics.homeostasis(x), x - x.mean(axis=0)
    lambdas = np.maximum(-(flux * centred).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 1e-300), 0.0)
    baselines = x.mean(axis=0) + flux.mean(axis=0) / np.where(lambdas > 0, lambdas, np.nan)
    scales = dynamics.learned.scales
    determined = lambdas > 1.96 * slope_errors * scales.rate / scales.typical
    return summarise(dynamics.network.species, lambdas, baselines, determined)


def _misfit(state: Training, replayed: Replay) -> str | None:
    """How it shows that the graph network does not fit. Its rollouts drift, so a trend in them is no sign."""
    if state.dispersion > _MISFIT**2 and replayed.misfit > _NEGLIGIBLE:
        return (
            f"The graph network's rates miss by {roughly(state.dispersion**0.5)} times what independent noise "
            "explains. A reaction may be missing, or one substrate function may not suit them all"
        )
    if not replayed.follows(_MISFIT):
        return "The graph network's rollouts miss by more than the noise. The samples may be too far apart"
    return None


def _findings(state: Training, replayed: Replay, noise: Noise) -> tuple[Finding, ...]:
    if replayed.failed:
        message = (
            f"The graph network's rollout blows up or stalls in run {', '.join(replayed.failed[:5])}. Its constants "
            "and functions were fitted to the rates and are reported, but it cannot be trusted to predict, and "
            "`sse` is not that of a rollout."
        )
        return (Finding("rollout", message, serious=True, run=replayed.failed[0]),)
    reason = _misfit(state, replayed)
    return judge_curves(noise, replayed.predicted, 0, reason).findings if reason else ()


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


def _learned_law(reaction: Reaction) -> str:
    """It names g, the learned function, and not mass action."""
    terms = [f"g([{quote(name)}], {order:g})" for name, order in reaction.orders.items()]
    return (
        f"k·({' + '.join(terms)})"
        if reaction.kinetics == "additive" and len(terms) > 1
        else "·".join(["k", *terms])
    )


def _constants(problem: Problem, state: Training, rows: np.ndarray) -> np.ndarray:
    """Under the prior of a large mass-action fit, which keeps twins and barely seen constants off zero."""
    k = state.point.coefficients.copy()
    prior = LogPrior.learnt(problem, Fit(rows, k[rows], np.empty(0)))
    if prior.precision.any():
        k[rows] = prior.shrink(k[rows], state.curvature(rows), tolerance=1e-6)
    return k


def _conclude(problem: Problem, noise: Noise, state: Training) -> Outcome:
    rows, weak = np.flatnonzero(~problem.fixed), state.loss.frames.weak
    k = _constants(problem, state, rows)
    dynamics = Dynamics(problem.network.with_k(k), state.point.network, weak.step)
    replayed = replay(dynamics, problem)
    fit = Fit(rows, k[rows], replayed.initial[problem.initial.free])
    report, curvature = Report(problem, fit), Curvature(fit.point, state.information(rows), noise.n_values)
    model = report.model(noise, replayed.predicted, report.wald(curvature), with_spread=False)
    estimates = tuple(
        replace(e, rate_law=_learned_law(e.reaction), mass_action=False) for e in model.estimates
    )
    used = EMBEDDINGS in state.learned
    extras: dict[str, Any] = {
        "neural": dynamics.learned.to_dict() | {"homeostasis": used, "loss": list(state.history)}
    }
    findings = _findings(state, replayed, noise)
    if used:
        extras["homeostasis"] = _homeostasis_table(dynamics, weak.x, state.slope_errors())
        findings += homeostasis_findings(extras["homeostasis"])
    outcome = Outcome(
        (replace(model, estimates=estimates, segments=None if replayed.whole else replayed.segments),),
        noise.summary(replayed.predicted),
        findings,
        tuple(_notes(state, replayed)),
        extras=extras,
    )
    return with_steps(outcome, weak.step)


def fit_graph(
    problem: Problem,
    noise: Noise,
    homeostasis: bool,
    learn_stoichiometry: bool,
    aggregation: Aggregation,
    seed: int,
    workers: Workers,
) -> Outcome:
    """The problem's network holds no homeostasis pairs. `homeostasis` insists on MLP_node."""
    problem = replace(problem, network=_unshaped(problem.network, aggregation))
    network, guess = problem.network, problem.natural_k
    opened = learnable(network) if learn_stoichiometry else set()
    outputs = Outputs.of(network, guess, opened)
    if (size := len(outputs.guess) + 2 * len(network.species)) > _MAX_UNKNOWNS:
        raise InputError(
            f"The graph network would have {size:,} unknowns, and the limit is {_MAX_UNKNOWNS:,}."
        )
    frames = _frames(problem)
    with double_precision():
        start = GraphNetwork.random(len(network.species), frames.scales, generator(seed))
        state = train(Loss.of(frames, outputs), start, homeostasis, workers)
        if not learn_stoichiometry:
            return _conclude(problem, noise, state)
        network, table = rounded(network, state)
        state = settle(state.under(replace(state.loss, outputs=Outputs.of(network, guess))), workers)
        outcome = _conclude(replace(problem, network=network), noise, state)
    return with_coefficients(outcome, network, table)
