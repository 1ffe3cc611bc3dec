"""The graph network's loss: the whitened weak form, with its Gauss-Newton curvature.

Both networks take one concentration, so they are evaluated and differentiated at a few Chebyshev points
and interpolated to the frames. An iteration then costs about what a mass-action weak form does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from crninfer.compiled.linalg import box_qp
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.fitting.residuals.windows import apply_windows, whiten
from crninfer.neural.graph_model import EMBEDDING, MLP, GraphNetwork, Scales, bend, curve, power
from crninfer.neural.graph_wiring import Inputs, Outputs

_SUB_POINTS, _NODE_POINTS = chebpts1(24), chebpts1(12)
RIDGE = 1e-11  # of the diagonal: keeps coefficients that the data cannot split where they are


def _to_series(points: np.ndarray) -> np.ndarray:
    """The matrix that turns values at Chebyshev points into the coefficients of their interpolant."""
    return np.linalg.inv(chebvander(points, len(points) - 1))


_SUB_SERIES, _NODE_SERIES = _to_series(_SUB_POINTS), _to_series(_NODE_POINTS)


def _sub_series(weights: Any, shape: MLP, orders: Any, anchor: Any) -> Any:
    return bend(shape.with_flat(weights), _SUB_POINTS, orders[:, None], anchor) @ _SUB_SERIES.T


def _node_series(weights: Any, shape: MLP, embedding: Any, positions: Any) -> Any:
    """One metabolite's coefficients: the embedding, for the affine part, and then the series of h."""
    return jax.numpy.append(embedding, _NODE_SERIES @ curve(shape.with_flat(weights), positions, embedding))


def _each_species(function: Callable) -> Callable:
    return jax.jit(jax.vmap(function, (None, None, 0, 0)))


_sub_values, _sub_slopes = jax.jit(_sub_series), jax.jit(jax.jacrev(_sub_series))
_node_values, _node_slopes = _each_species(_node_series), _each_species(jax.jacrev(_node_series, (0, 2)))


@dataclass(frozen=True, eq=False)
class Frames:
    """What depends only on the data and on the graph's inputs."""

    weak: WeakForm
    inputs: Inputs
    scales: Scales
    noisy: bool = False

    @cached_property
    def x(self) -> np.ndarray:
        """[species, frame]"""
        return self.weak.x.T.copy()

    def integrate(self, values: np.ndarray) -> np.ndarray:
        """[window, column] from [frame, column]."""
        windows = self.weak.windows
        return apply_windows(windows.first, windows.end, windows.integral, np.ascontiguousarray(values))

    @cached_property
    def orders(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct orders, and which of them each message has."""
        return np.unique(self.inputs.order, return_inverse=True)

    @cached_property
    def sub_basis(self) -> list[np.ndarray]:
        """For each species, [frame, degree]."""
        return [chebvander(u, len(_SUB_POINTS) - 1).copy() for u in self.scales.position(self.x)]

    @cached_property
    def node_range(self) -> tuple[np.ndarray, np.ndarray]:
        """[species, 1] each: the middle and half the width of the positions that it visits."""
        low, high = self.scales.position(np.quantile(self.x, [0, 1], axis=1, keepdims=True))
        return (high + low) / 2, np.maximum((high - low) / 2, 1e-6)

    @cached_property
    def node_integrals(self) -> np.ndarray:
        """[species, window, coefficient] Windowed integrals of the basis of MLP_node / rate."""
        middle, half = self.node_range
        inner = (self.scales.position(self.x) - middle) / half
        bases = (
            np.column_stack([np.ones_like(c), c / self.scales.typical, chebvander(u, len(_NODE_POINTS) - 1)])
            for c, u in zip(self.x, inner)
        )
        return np.array([self.integrate(basis) for basis in bases])

    def sub_arguments(self, network: GraphNetwork) -> tuple:
        return network.sub.flat(), network.sub, self.orders[0], self.scales.position(1.0)

    def node_arguments(self, network: GraphNetwork) -> tuple:
        middle, half = self.node_range
        return network.node.flat(), network.node, network.embedding, middle + half * _NODE_POINTS

    def messages(self, network: GraphNetwork) -> np.ndarray:
        """[message, frame] MLP_sub along the data."""
        series, inputs = np.asarray(_sub_values(*self.sub_arguments(network))), self.inputs
        bends = [self.sub_basis[i] @ series[order] for i, order in zip(inputs.species, self.orders[1])]
        return power(self.x[inputs.species], inputs.order[:, None]) * np.exp(bends)


class Point(NamedTuple):
    """A network with the best coefficients for it."""

    network: GraphNetwork
    coefficients: np.ndarray
    deviance: float
    messages: np.ndarray  # [message, frame]
    rates: np.ndarray  # [reaction, frame] φ
    whitened: list[np.ndarray]  # for each species, [window, its edges and then what they must explain]


@dataclass(frozen=True, eq=False)
class Loss:
    """The unknowns are the coefficients, the weights of MLP_sub and of MLP_node, then the embeddings."""

    frames: Frames
    outputs: Outputs
    own: np.ndarray  # [species, frame] ∂f_i/∂x_i
    others: np.ndarray  # [species, frame] the variance that other species' noise adds to f_i

    @classmethod
    def of(cls, frames: Frames, outputs: Outputs) -> Loss:
        """Before any fit, suppose that rates change over a tenth of a run."""
        zeros = np.zeros_like(frames.x)
        return cls(frames, outputs, zeros, zeros + (10 / frames.weak.problem.span) ** 2)

    @cached_property
    def _edges(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.outputs.species == i) for i in range(len(self.own))]

    def _whiten(self, i: int, *columns: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(np.column_stack(columns)) / self.frames.weak.sd[i]
        whiten(self.frames.weak.windows, self.own[i], self.others[i], rows)
        return rows

    def at(self, network: GraphNetwork, guess: np.ndarray) -> Point:
        """The loss is linear in the coefficients, so they are solved exactly for every trial network."""
        frames, out = self.frames, self.outputs
        messages = frames.messages(network)
        rates = np.array(
            [frames.inputs.aggregate(messages[row], j) for j, row in enumerate(frames.inputs.message)]
        )
        integrals = frames.integrate(rates.T)
        node = network.scales.rate * np.asarray(_node_values(*frames.node_arguments(network)))
        gram, slope, whitened = np.zeros((len(guess), len(guess))), np.zeros(len(guess)), []
        for i, edges in enumerate(self._edges):
            target = frames.weak.change[:, i] - frames.node_integrals[i] @ node[i]
            rows = self._whiten(i, integrals[:, out.reaction[edges]] * out.factor[edges], target)
            design, unknown = rows[:, :-1], out.unknown[edges]
            gram[np.ix_(unknown, unknown)] += design.T @ design
            slope[unknown] += design.T @ (design @ guess[unknown] - rows[:, -1])
            whitened.append(rows)
        if not np.isfinite(gram).all():
            return Point(network, guess, np.inf, messages, rates, whitened)
        step = box_qp(gram, RIDGE * gram.diagonal() + 1e-200, slope, out.lower - guess, out.upper - guess)
        best = np.clip(guess + step, out.lower, out.upper)
        misfits = (
            rows[:, :-1] @ best[out.unknown[e]] - rows[:, -1] for rows, e in zip(whitened, self._edges)
        )
        return Point(network, best, float(sum(r @ r for r in misfits)), messages, rates, whitened)

    def _bend_integrals(self, point: Point) -> np.ndarray:
        """[reaction, window, order · degree] How each windowed rate moves with the series of MLP_sub."""
        frames, inputs, (orders, which) = self.frames, self.frames.inputs, self.frames.orders
        found = np.zeros((len(point.rates), len(frames.weak.change), len(orders), len(_SUB_POINTS)))
        windows = frames.weak.windows
        span = np.minimum(
            windows.first[:, None] + np.arange(windows.integral.shape[1]), frames.x.shape[1] - 1
        )
        for j, place in zip(*np.nonzero(inputs.used)):
            m = inputs.message[j, place]
            weights = windows.integral * (point.messages[m] if inputs.summed[j] else point.rates[j])[span]
            basis = frames.sub_basis[inputs.species[m]]
            found[j, :, which[m]] += apply_windows(windows.first, windows.end, weights, basis)
        return found.reshape(*found.shape[:2], -1)

    def linearise(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """Half the deviance's gradient, and half its Gauss-Newton Hessian."""
        frames, out, network = self.frames, self.outputs, point.network
        bends, weights = self._bend_integrals(point), out.weights(point.coefficients)
        by_sub = np.asarray(_sub_slopes(*frames.sub_arguments(network))).reshape(bends.shape[2], -1)
        by_node, by_embedding = map(np.asarray, _node_slopes(*frames.node_arguments(network)))
        first, n_sub = len(point.coefficients), by_sub.shape[1]
        shared = slice(first, first + n_sub + by_node.shape[2])
        size = shared.stop + network.embedding.size
        gradient, hessian = np.zeros(size), np.zeros((size, size))
        for i, (edges, rows) in enumerate(zip(self._edges, point.whitened)):
            bent = np.tensordot(weights[edges], bends[out.reaction[edges]], 1)
            misfit = rows[:, :-1] @ point.coefficients[out.unknown[edges]] - rows[:, -1]
            series = self._whiten(i, bent, network.scales.rate * frames.node_integrals[i])
            # The triangular factor has the same products as the columns, in far fewer rows.
            small = np.linalg.qr(np.column_stack([series, rows[:, :-1], misfit]), "r")
            sub, node, direct, residual = np.split(small, [len(by_sub), series.shape[1], -1], axis=1)
            common = np.hstack([sub @ by_sub, node @ by_node[i]])
            private = np.hstack([direct, node @ by_embedding[i]])
            own = np.append(out.unknown[edges], shared.stop + EMBEDDING * i + np.arange(EMBEDDING))
            cross = private.T @ common
            hessian[shared, shared] += common.T @ common
            hessian[own, shared] += cross
            hessian[shared, own] += cross.T
            hessian[np.ix_(own, own)] += private.T @ private
            gradient[shared] += residual[:, 0] @ common
            gradient[own] += residual[:, 0] @ private
        return gradient, hessian

    def guided(self, point: Point) -> Loss:
        """Whitened for the noise that passes through the rates of `point`, by secants one sd wide."""
        frames, inputs, out, network = self.frames, self.frames.inputs, self.outputs, point.network
        sd, weights = frames.weak.sd, out.weights(point.coefficients)
        above, below = (frames.x + sign * sd[:, None] for sign in (1, -1))
        spread = np.asarray(_secants(network, above, below, inputs.species, inputs.order))
        own, others = np.zeros((2, *frames.x.shape))
        for i, edges in enumerate(self._edges):
            moved = {i: network.scales.rate * network.embedding[i, 1] / network.scales.typical * sd[i]}
            for j, weight in zip(out.reaction[edges], weights[edges]):
                for place in np.flatnonzero(inputs.used[j]):
                    received, m = point.messages[inputs.message[j]], inputs.message[j, place]
                    received[place] += spread[m]
                    shift = weight * (inputs.aggregate(received, j) - point.rates[j])
                    moved[inputs.species[m]] = moved.get(inputs.species[m], 0.0) + shift
            own[i] = moved.pop(i) / sd[i]
            others[i] = sum((shift / sd[i]) ** 2 for shift in moved.values())
        return replace(self, own=own, others=others + (0.1 / frames.weak.problem.span) ** 2)


@jax.jit
def _secants(network: GraphNetwork, above: Any, below: Any, species: Any, order: Any) -> Any:
    return (
        network.substrate(above[species], order[:, None]) - network.substrate(below[species], order[:, None])
    ) / 2
