"""From an outbreak to the physics-informed network, and from the trained network to a checked estimate."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from crninfer.epidemic.outbreak import INFECTED, SUSCEPTIBLE, Outbreak, rates_of, sir_network
from crninfer.errors import ComputationError, InputError, require_extra
from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.assessment.verdict import judge_curves
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.models import Report
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.model import Network
from crninfer.ode.simulate import simulate
from crninfer.parallel import Workers
from crninfer.problem.initial import InitialValues
from crninfer.problem.problem import Problem

if TYPE_CHECKING:
    from crninfer.epidemic.pinn import Curves, PinnRound

STEPS, LEARNING_RATE = 14_000, 4e-4
_DRIFT = 0.03  # the most that the network may stray from the equations' solution, as a share of its log range
_SETTLED = 0.005  # a drift at which no further round is needed
_UNEXPLAINED = 0.4  # the most of the log counts' variance that the solution may leave
_ADVICE = "Raise --steps, check --gamma and --population, or use --method ode."


def train_outbreak(
    outbreak: Outbreak,
    problem: Problem,
    noise: Noise,
    steps: int,
    learning_rate: float,
    seed: int,
    workers: Workers,
) -> Outcome:
    """The two reactions at the learned β, with the training in its extras. A failed training raises."""
    require_extra("neural", "jax", "optax", "equinox")
    _check_request(outbreak, problem, steps, learning_rate)
    from crninfer.epidemic.pinn import Curves, train

    population, gamma, times = outbreak.population, outbreak.gamma or 0.0, outbreak.data.runs[0].times
    shares = np.column_stack([outbreak.counts(SUSCEPTIBLE), outbreak.counts(INFECTED)]) / population
    half = (times[-1] - times[0]) / 2
    curves = Curves((times - times[0]) / half - 1, shares, gamma * half)
    trained = _best_round(train(curves, steps, learning_rate, seed, workers), curves)
    grid, counts = times[0] + half * (trained.times + 1), population * np.exp(trained.logs)
    history = {"step": trained.steps, "beta": trained.beta / half, "time": grid}
    history |= {"S": counts[:, 0], "I": counts[:, 1]}
    record = {"weight": trained.weight} | {name: values.tolist() for name, values in history.items()}
    beta = float(trained.beta[-1] / half)
    outcome = _outcome(problem, sir_network(population, beta, gamma), population * _start(trained), noise)
    rates = {
        name: (value, None, None) for name, value in (("beta", beta), ("gamma", gamma), ("R0", beta / gamma))
    }
    return replace(outcome, extras=rates_of(rates) | {"training": record})


def _check_request(outbreak: Outbreak, problem: Problem, steps: int, learning_rate: float) -> None:
    if outbreak.gamma is None:
        raise InputError("The network learns beta alone. Give --gamma, or use --method ode to estimate both.")
    if INFECTED not in outbreak.direct or problem.parameters.having("signal").any():
        raise InputError(
            f"{outbreak.data.source}: the network needs a column of infected counts, and no unknown scale. "
            "Use --method ode."
        )
    if steps < 1 or not 0 < learning_rate < math.inf:
        raise InputError("steps must be at least 1, and the learning rate a positive number.")


def _start(trained: PinnRound) -> np.ndarray:
    first = np.exp(trained.logs[0])
    return np.append(first, max(1 - first.sum(), 0.0))


def _judge(trained: PinnRound, curves: Curves) -> tuple[float, float]:
    """Solve the equations from the network's start, at its β.

    Returns how far the network strays from that solution, and the share of the counts' variance that the
    solution leaves, both on the log scale.
    """
    scaling, network = trained.scaling, sir_network(1.0, trained.beta[-1], curves.gamma)

    def scaled(shares: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(shares + scaling.offset, 1e-30)) / np.maximum(scaling.range, 1.0)

    on_grid, sampled = (
        scaled(simulate(network, _start(trained), times, atol=1e-30, start_time=-1.0).values[:, :2])
        for times in (trained.times, curves.times)
    )
    drift = np.sqrt(np.mean((scaled(np.exp(trained.logs)) - on_grid) ** 2, axis=0)).max()
    counts = np.ma.masked_invalid(scaled(curves.shares))
    return float(drift), float(((sampled - counts) ** 2).mean(axis=0).sum() / counts.var(axis=0).sum())


def _best_round(rounds: Iterable[PinnRound], curves: Curves) -> PinnRound:
    """Of the rounds that satisfy the equations, the one closest to the counts."""
    best, least, closest = None, math.inf, math.inf
    for trained in rounds:
        drift, unexplained = _judge(trained, curves)
        closest = min(closest, drift)
        if unexplained >= least:
            break
        if drift < _DRIFT:
            best, least = trained, unexplained
            if drift < _SETTLED:
                break
    if best is None:
        raise ComputationError(
            "Training failed: the network does not satisfy the equations. It strays from their solution by "
            f"{closest:.1%} of its range, and the limit is {_DRIFT:.0%}. {_ADVICE}"
        )
    if not least < _UNEXPLAINED:  # a flat curve satisfies the equations too
        raise ComputationError(f"Training failed: the network does not follow the counts. {_ADVICE}")
    return best


def _outcome(problem: Problem, network: Network, initial: np.ndarray, noise: Noise) -> Outcome:
    """Every figure of merit is that of the equations' solution, which is what the saved model gives."""
    held = InitialValues(initial[None], {}, np.zeros((1, len(initial)), bool))
    problem = replace(problem, network=network, initial=held)
    fit = Fit(np.array([0]), network.table.k[:1], np.empty(0))
    predicted, report = Shooting(problem, noise, 1e-8).predicted(fit), Report(problem, fit)
    intervals = report.wald(Curvature(fit.point, np.zeros((1, 1)), noise.n_values))
    model = report.model(noise, predicted, intervals, with_spread=False)
    model = replace(model, estimates=(replace(model.estimates[0], status="estimated"), model.estimates[1]))
    note = "Beta was learned by a physics-informed network from S and I on the log scale. It has no interval."
    return Outcome((model,), noise.summary(predicted), judge_curves(noise, predicted, 3).findings, (note,))
