"""A physics-informed network for SIR, after Grimm et al. (2021).

A network from time to (ln S, ln I) is trained together with β, on the mean squared data error plus a
weight times the squared residuals (ln S)' + βI/N and (ln I)' − βS/N + γ. Each series is scaled by its
range. Counts are shares of the population here, and time runs from −1 to 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from crninfer.errors import ComputationError
from crninfer.parallel import Workers

DEPTH, WIDTH = 10, 128
_SAMPLES, _COLLOCATION = 32, 32  # times a step, for the data and for the equations
_STRETCH = 50  # steps in one compiled call
_WARM_UP = 100  # steps
_WEIGHTS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)  # of the equations, by round; a heavy start ignores the data
_LATER = 0.4  # the length of a later round, as a share of the first


class Curves(NamedTuple):
    """What the network is trained on."""

    times: np.ndarray  # [row], from −1 to 1
    shares: np.ndarray  # [row, (S, I)]; NaN is missing
    gamma: float  # per unit of that time


class Scaling(NamedTuple):
    """[(S, I)] each. The offset is the size below which counts are mostly noise; 0 if all are positive."""

    low: Any
    range: Any
    offset: Any
    gamma: Any
    tied: Any  # S was not counted, so it starts at N − I


@dataclass(frozen=True, eq=False)
class PinnRound:
    """β is per unit of the network's time."""

    weight: float
    steps: np.ndarray  # [checkpoint]
    beta: np.ndarray  # [checkpoint]
    times: np.ndarray  # [point], evenly from −1 to 1
    logs: np.ndarray  # [point, (ln S, ln I)]
    scaling: Scaling


class Pinn(eqx.Module):
    weights: list[jax.Array]
    biases: list[jax.Array]
    log_beta: jax.Array

    @classmethod
    def random(cls, rng: np.random.Generator, gamma: float) -> Pinn:
        """LeCun's initialisation, which SELU needs, and R0 anywhere from 1 to 10."""
        sizes = [1, *[WIDTH] * DEPTH, 2]
        weights = [rng.normal(0, a**-0.5, (a, b)).astype(np.float32) for a, b in zip(sizes, sizes[1:])]
        biases = [np.zeros(size, np.float32) for size in sizes[1:]]
        return cls(*jax.device_put((weights, biases, np.float32(np.log(gamma * rng.uniform(1, 10))))))

    def __call__(self, times: jax.Array, scaling: Scaling, count: int) -> tuple[jax.Array, jax.Array]:
        """[time, (ln S, ln I)], and the slopes at the first `count` times.

        The slopes ride along as further rows, so that each layer is one matrix product.
        """
        n = len(times) + 1
        rows = jnp.concatenate([times, jnp.array([-1.0]), jnp.ones(count)])[:, None]
        for weight, bias in zip(self.weights[:-1], self.biases):
            rows = rows @ weight
            values, gain = jax.jvp(jax.nn.selu, (rows[:n] + bias,), (jnp.ones((n, WIDTH)),))
            rows = jnp.concatenate([values, gain[:count] * rows[n:]])
        rows = rows @ self.weights[-1] * scaling.range
        logs = scaling.low + rows[:n] + self.biases[-1] * scaling.range
        shift = jnp.log1p(-jnp.exp(jnp.minimum(logs[-1, 1], -1e-3))) - logs[-1, 0]
        return logs[:-1] + jnp.array([1.0, 0.0]) * scaling.tied * shift, rows[n:]


def scaling_of(curves: Curves) -> Scaling:
    """Log, then min-max. An uncounted S takes the range that S = N − I − γ∫I gives it."""
    shares, seen = curves.shares.copy(), np.isfinite(curves.shares[:, 1])
    tied = np.isnan(shares[:, 0]).all()
    if tied:
        infected = np.interp(curves.times, curves.times[seen], shares[seen, 1])
        recovered = curves.gamma * np.cumsum(infected * np.gradient(curves.times))
        shares[:, 0] = np.clip(1 - infected - recovered, 0.01, 1.0)
    least, smallest = np.nanmin(shares, axis=0), np.where(shares > 0, shares, 1.0).min(axis=0)
    offset = np.where(least > 0, 0.0, np.maximum(smallest, -3 * least))  # noise shows itself below zero
    logs = np.log(shares + offset)
    low = np.nanmin(logs, axis=0)
    return Scaling(low, np.maximum(np.nanmax(logs, axis=0) - low, 1e-3), offset, curves.gamma, float(tied))


def _comparison(shares: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """[(target, trust, floor), row, series], for the data error trust · (ln(x + exp(floor)) − target).

    A count of zero or less has no logarithm, so there the offset is added to both sides. Elsewhere it only
    lowers the trust in small counts: added throughout, it would leave a network that sinks with no gradient.
    """
    positive, known = shares > 0, np.nan_to_num(shares, nan=1.0)
    trust = np.where(positive, known / (known + offset), np.isfinite(shares))
    added = np.where(positive, 0.0, offset) + 1e-300
    return np.array([np.log(known + added), trust, np.log(added)])


def _loss(net: Pinn, batch: tuple, scaling: Scaling, weight: jax.Array) -> jax.Array:
    times, targets, trust, floors = batch
    logs, slopes = net(times, scaling, _COLLOCATION)
    data = jnp.mean((trust * (jnp.logaddexp(logs[_COLLOCATION:], floors) - targets) / scaling.range) ** 2)
    force = jnp.exp(net.log_beta + jnp.minimum(logs[:_COLLOCATION], 1.0))  # βS/N and βI/N
    rates = jnp.stack([-force[:, 1], force[:, 0] - scaling.gamma], axis=1)
    return data + weight * jnp.mean((2 * (slopes - rates) / scaling.range) ** 2)


_ADAM = optax.scale_by_adam(b2=0.99, eps=1e-12)


@jax.jit
def _advance(state: tuple, batches: tuple, rates: jax.Array, scaling: Scaling, weight: jax.Array) -> tuple:
    """A stretch of steps. Returns the new state and each step's loss."""

    def step(state: tuple, inputs: tuple) -> tuple[tuple, jax.Array]:
        (net, memory), (batch, rate) = state, inputs
        loss, gradient = jax.value_and_grad(_loss)(net, batch, scaling, weight)
        move, memory = _ADAM.update(gradient, memory)
        move = Pinn(move.weights, move.biases, 10 * move.log_beta)  # type: ignore[attr-defined,union-attr]
        return (jax.tree.map(lambda old, change: old - rate * change, net, move), memory), loss

    return jax.lax.scan(step, state, (batches, rates))


def _batches(curves: Curves, scaling: Scaling, rng: np.random.Generator) -> Iterator[tuple]:
    """Fresh times at every step, spread evenly. The shapes are fixed, so one compilation serves all."""
    columns = _comparison(curves.shares, scaling.offset)

    def spread(count: int) -> np.ndarray:
        return (np.arange(count) + rng.random((_STRETCH, count))) / count

    while True:
        rows = (spread(_SAMPLES) * len(curves.times)).astype(int)
        yield np.hstack([2 * spread(_COLLOCATION) - 1, curves.times[rows]]), *columns[:, rows]


@jax.jit
def _curve(net: Pinn, times: jax.Array, scaling: Scaling) -> jax.Array:
    return net(times, scaling, 0)[0]


def _schedule(steps: float, peak: float) -> np.ndarray:
    """[stretch, step] Learning rates: a warm-up, then cosine decay."""
    count = np.arange(1, np.ceil(steps / _STRETCH) * _STRETCH + 1).reshape(-1, _STRETCH)
    return peak * np.minimum(count / _WARM_UP, 1) * np.cos(np.pi / 2 * count / count.max()) ** 2


def train(
    curves: Curves, steps: int, learning_rate: float, seed: int, workers: Workers
) -> Iterator[PinnRound]:
    """Rounds of Adam, each weighing the equations more, for as long as the caller asks for another.

    A light weight suits clean counts. With noisy ones, it lets the network learn the noise.
    """
    rng, scaling, times = np.random.default_rng(seed), scaling_of(curves), np.linspace(-1, 1, 201)
    net, batches = Pinn.random(rng, curves.gamma), _batches(curves, scaling, rng)
    state, log_betas = (net, jax.jit(_ADAM.init)(net)), [float(net.log_beta)]
    for index, weight in enumerate(_WEIGHTS):
        schedule = _schedule(steps * _LATER, learning_rate / 2) if index else _schedule(steps, learning_rate)
        for done, rates in enumerate(schedule):
            state, losses = _advance(state, next(batches), rates, scaling, weight)
            log_betas.append(float(state[0].log_beta))
            if not (np.isfinite(np.asarray(losses)).all() and abs(log_betas[-1]) < 50):
                raise ComputationError(
                    f"Training diverged by step {_STRETCH * (len(log_betas) - 1)}. "
                    "Lower --learning-rate, or use --method ode."
                )
            workers.report(f"Training, round {index + 1}", done + 1, len(schedule))
        logs = np.minimum(np.asarray(_curve(state[0], times, scaling), float), 1.0)
        yield PinnRound(weight, _STRETCH * np.arange(len(log_betas)), np.exp(log_betas), times, logs, scaling)
