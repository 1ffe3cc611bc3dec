"""Train the graph network by Levenberg-Marquardt, under Gaussian priors whose widths the data choose.

The objective is deviance / (doubt · dispersion) + Σ precision · (weight − centre)². Between descents, the dispersion
and the precisions of the last layers and embeddings take MacKay's evidence updates, so a network bends
only as far as the data support.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.special import chdtri

from crninfer.errors import ComputationError
from crninfer.fitting.optimisers.damping import damp_until_gain
from crninfer.neural.graph_loss import RIDGE, Loss, Point
from crninfer.neural.graph_model import EMBEDDING, WIDTH, GraphNetwork
from crninfer.parallel import Workers

SUB_HIDDEN, SUB_LAST, NODE_HIDDEN, NODE_LAST, EMBEDDINGS = range(5)
COMMON = 5  # the mean of the embeddings, which has a precision of its own; theirs is for how they differ
SUBSTRATE = (SUB_HIDDEN, SUB_LAST)
AFFINE = (*SUBSTRATE, EMBEDDINGS, COMMON)
EVERYTHING = (*AFFINE, NODE_HIDDEN, NODE_LAST)
_FINEST = 0.1  # the least dispersion: far under the data's roughness, a misfit is the quadrature's own error
_DAMPING = 1e-4  # of the mean curvature: the most that a descent starts with, since the priors tame its steps
_UNDAMPED = 1e-6  # under this, a step that promises little does so because little is left
_LEAST_DAMPING = 1e-14  # less would be lost in rounding
_TRIES = 10  # of a step, over which the damping grows by eight decades
_STEPS = 10  # of one descent; the priors move after it, so it need not converge
_ROUNDS = 5  # descents in one stage, which bounds the cost where the priors keep creeping
# The factor on a precision in one update, which overshoots while the weights are unsettled.
_MOST_REWEIGHED = 100.0
_THINNEST = 1e3  # the most that one direction of the embeddings is held more tightly than the other
# The weak form takes the species' equations as independent, and the measured curves as true. Under noise, the priors
# would widen to admit its errors.
_DOUBT = 3.0
_NEEDLESS = 1e-3  # the chance that MLP_node is kept for what is only noise
_SETTLED = 2.0  # a smaller gain in the objective, which is in units of χ², ends a descent


def flatten(network: GraphNetwork) -> np.ndarray:
    return np.concatenate([network.sub.flat(), network.node.flat(), network.embedding.ravel()])


def _groups(network: GraphNetwork) -> np.ndarray:
    sizes = [len(network.sub.flat()) - WIDTH, WIDTH, len(network.node.flat()) - WIDTH, WIDTH]
    return np.repeat(np.arange(5), [*sizes, network.embedding.size])


def with_weights(network: GraphNetwork, weights: np.ndarray) -> GraphNetwork:
    sub, node, embedding = np.split(weights, np.searchsorted(_groups(network), [NODE_HIDDEN, EMBEDDINGS]))
    shaped = embedding.reshape(network.embedding.shape)
    return GraphNetwork(network.sub.with_flat(sub), network.node.with_flat(node), shaped, network.scales)


@dataclass(frozen=True, eq=False)
class Training:
    """The state of training. Only the groups of weights in `learned` move."""

    loss: Loss
    point: Point
    learned: tuple[int, ...]
    centre: np.ndarray  # [weight]
    precision: np.ndarray  # [group]
    shape: np.ndarray  # [coordinate, coordinate] multiplies the precision of how the embeddings differ
    damping: float = _DAMPING
    history: tuple[float, ...] = ()  # the deviance for each equation, after each step

    @classmethod
    def start(cls, loss: Loss, network: GraphNetwork, learned: tuple[int, ...]) -> Training:
        point = _finite(loss.at(network, loss.outputs.guess))
        return cls(loss, point, learned, flatten(network), np.ones(6), np.eye(EMBEDDING))

    def under(self, loss: Loss, network: GraphNetwork | None = None) -> Training:
        guess = self.point.coefficients if loss.outputs is self.loss.outputs else loss.outputs.guess
        return replace(self, loss=loss, point=_finite(loss.at(network or self.point.network, guess)))

    @property
    def n_values(self) -> int:
        return self.loss.frames.weak.change.size

    @cached_property
    def dispersion(self) -> float:
        """The variance of the whitened residuals, in units of the data's roughness."""
        freedom = max(self.n_values - len(self.point.coefficients), self.n_values / 2)
        return max(self.point.deviance / freedom, _FINEST)

    @property
    def temperature(self) -> float:
        return (_DOUBT if self.loss.frames.noisy else 1.0) * self.dispersion

    @cached_property
    def _group(self) -> np.ndarray:
        return _groups(self.point.network)

    @cached_property
    def _linear(self) -> tuple[np.ndarray, np.ndarray]:
        return self.loss.linearise(self.point)

    @cached_property
    def _mean(self) -> np.ndarray:
        """[coordinate, weight] Orthonormal rows, along which all embeddings move together."""
        count = len(self.point.network.embedding)
        rows = np.zeros((EMBEDDING, len(self._group)))
        rows[:, self._group == EMBEDDINGS] = np.tile(np.eye(EMBEDDING), count) / count**0.5
        return rows

    @cached_property
    def _prior(self) -> np.ndarray:
        """[weight, weight] Its precision."""
        prior, first = np.diag(self.precision[self._group]), np.searchsorted(self._group, EMBEDDINGS)
        apart, count = self.precision[EMBEDDINGS] * self.shape, len(self.point.network.embedding)
        prior[first:, first:] = np.kron(np.eye(count), apart)
        return prior + self._mean.T @ (self.precision[COMMON] * np.eye(EMBEDDING) - apart) @ self._mean

    def objective(self, point: Point) -> float:
        away = flatten(point.network) - self.centre
        return point.deviance / self.temperature + away @ self._prior @ away

    def gain(self, point: Point) -> float:
        return self.objective(self.point) - self.objective(point)

    def _posterior(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The objective's half gradient and half Hessian over some coefficients and the learned weights."""
        moving = np.flatnonzero(np.isin(self._group, self.learned))
        chosen, n = np.append(coefficients, len(self.point.coefficients) + moving), len(coefficients)
        gradient = self._linear[0][chosen] / self.temperature
        hessian = self._linear[1][np.ix_(chosen, chosen)] / self.temperature
        gradient[n:] += self._prior[moving] @ (flatten(self.point.network) - self.centre)
        hessian[n:, n:] += self._prior[np.ix_(moving, moving)]
        return moving, gradient, hessian

    @cached_property
    def _reduced(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same over the weights alone, with the coefficients that are off their bounds eliminated."""
        out, values = self.loss.outputs, self.point.coefficients
        inside = np.flatnonzero((out.lower < values) & (values < out.upper))
        (moving, gradient, hessian), n = self._posterior(inside), len(inside)
        follow = _solve(hessian[:n, :n], hessian[:n, n:])
        return moving, gradient[n:] - gradient[:n] @ follow, hessian[n:, n:] - hessian[n:, :n] @ follow

    def curvature(self, coefficients: np.ndarray) -> np.ndarray:
        """The information on some coefficients, with the weights held."""
        return self._linear[1][np.ix_(coefficients, coefficients)] / self.temperature

    def information(self, coefficients: np.ndarray) -> np.ndarray:
        """The information on some coefficients, with the weights integrated out."""
        hessian, n = self._posterior(coefficients)[2], len(coefficients)
        return hessian[:n, :n] - hessian[:n, n:] @ _solve(hessian[n:, n:], hessian[n:, :n])

    @cached_property
    def _share(self) -> np.ndarray:
        """[learned weight, learned weight] The part of the posterior's precision that comes from the data."""
        moving, _, hessian = self._reduced
        return np.eye(len(moving)) - _solve(hessian, self._prior[np.ix_(moving, moving)])

    @cached_property
    def determined(self) -> np.ndarray:
        """[group] How many of its weights the data determine, rather than the prior."""
        mean, group = self._mean[:, self._reduced[0]], self._group[self._reduced[0]]
        return _by_group(group, self._share.diagonal(), np.trace(mean @ self._share @ mean.T))

    def _reshaped(self) -> np.ndarray:
        """MacKay's update for a matrix. Supply and decay go together, so what shows one tells of the other."""
        embedding, mean = self.point.network.embedding, self._mean[:, self._reduced[0]]
        blocks = self._share[-embedding.size :, -embedding.size :].reshape(embedding.shape * 2)
        root = np.linalg.cholesky(self.precision[EMBEDDINGS] * self.shape)
        # In coordinates where the present prior is the identity.
        seen = root.T @ (np.einsum("iaib->ab", blocks) - mean @ self._share @ mean.T) @ np.linalg.inv(root.T)
        apart = (embedding - embedding.mean(axis=0)) @ root
        scale = _mapped(apart.T @ apart, lambda squares: np.maximum(squares, 1e-12) ** -0.5)
        wanted = scale @ _mapped((seen + seen.T) / 2, lambda count: np.maximum(count, 1e-3)) @ scale
        factor = _mapped(wanted, lambda each: each.clip(1 / _MOST_REWEIGHED, _MOST_REWEIGHED))
        found = root @ factor @ root.T / self.precision[EMBEDDINGS]
        return _mapped(found, lambda each: np.minimum(each, _THINNEST * each.min()))

    def slope_errors(self) -> np.ndarray:
        """[species] The standard error of each embedding's slope from the data alone, with no other species' help."""
        # A line for each species, since through MLP_node an embedding may stand for any slope.
        lines = _zeroed(self, NODE_LAST)
        vague = np.where(np.arange(6) >= EMBEDDINGS, 0.0, self.precision)
        moving, _, hessian = replace(lines, precision=vague, learned=AFFINE)._reduced
        variance = _solve(hessian, np.eye(len(moving))).diagonal()[self._group[moving] == EMBEDDINGS]
        return np.sqrt(variance[1::EMBEDDING] * self.dispersion / lines.dispersion)

    def _attempt(self, damping: float) -> tuple[tuple[Point, float], float]:
        """Where a step leads and what it promised, and then what it gains. One not worth trying stays put."""
        moving, gradient, hessian = self._reduced
        # A network's layers share one scale of damping: alone, the hidden ones would get none at the start.
        part = self._group[moving] // 2
        size = np.bincount(part, np.abs(hessian.diagonal()))[part] / np.bincount(part)[part]
        step = -_solve(hessian + np.diag(damping * size), gradient)
        promised = -step @ (2 * gradient + hessian @ step)
        if promised < 1 and damping < _UNDAMPED:  # 1 in χ² is one standard deviation
            return (self.point, promised), 0.0
        weights = flatten(self.point.network)
        weights[moving] += step
        with np.errstate(all="ignore"):
            trial = self.loss.at(with_weights(self.point.network, weights), self.point.coefficients)
        return (trial, promised), self.gain(trial)

    def step(self) -> Training | None:
        """One accepted step, or None where no step is worth taking."""
        (trial, promised), gain, damping = damp_until_gain(self._attempt, self.damping, _TRIES)
        if not gain > 0:
            return None
        # The usual rule of a trust region: the better the model foretold the gain, the further it is trusted.
        damping *= 0.1 if gain > 0.7 * promised else 1 if gain > 0.25 * promised else 3
        history = (*self.history, trial.deviance / self.n_values)
        return replace(self, point=trial, damping=max(damping, _LEAST_DAMPING), history=history)

    def reweighed(self) -> Training:
        """MacKay's update of each precision."""
        away, precision = flatten(self.point.network) - self.centre, self.precision.copy()
        squares = _by_group(self._group, away**2, np.sum((self._mean @ away) ** 2))
        for group in {SUB_LAST, NODE_LAST, COMMON}.intersection(self.learned):
            wanted = max(self.determined[group], 1e-3) / max(squares[group], 1e-30)
            precision[group] = np.clip(
                wanted, precision[group] / _MOST_REWEIGHED, precision[group] * _MOST_REWEIGHED
            )
        shape = self._reshaped() if EMBEDDINGS in self.learned else self.shape
        return replace(self, precision=precision, shape=shape)


def _mapped(matrix: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A symmetric matrix with a function applied to its eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * function(values) @ vectors.T


def _by_group(group: np.ndarray, values: np.ndarray, common: float) -> np.ndarray:
    """[group] Sums over the weights, with the part that is `common` to the embeddings set apart."""
    sums = np.bincount(group, values, 6)
    sums[[EMBEDDINGS, COMMON]] = sums[EMBEDDINGS] - common, common
    return sums


def _finite(point: Point) -> Point:
    if not np.isfinite(point.deviance):
        raise ComputationError("Training the graph network diverged: its loss is not finite.")
    return point


def _solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve a symmetric system, with the least ridge that makes up for rounding."""
    for ridge in RIDGE * 100.0 ** np.arange(-1, 6):
        try:
            return cho_solve(cho_factor(matrix + np.diag(ridge * np.abs(matrix.diagonal()) + 1e-200)), right)
        except LinAlgError, ValueError:
            continue
    raise ComputationError("Training the graph network diverged: its curvature is not finite.")


def descend(state: Training, workers: Workers) -> Training:
    state = replace(state, damping=min(state.damping, _DAMPING))
    for _ in range(_STEPS):
        following = state.step()
        if following is None:
            break
        stalled = state.gain(following.point) < _SETTLED and following.damping >= state.damping
        state = following
        workers.report("Training", len(state.history))
        if stalled:
            break
    return state


def settle(state: Training, workers: Workers) -> Training:
    """Alternate between the weights, and the whitening and priors, until the priors stop moving."""
    for _ in range(_ROUNDS):
        before, state = state, descend(state, workers).reweighed()
        state = state.under(state.loss.guided(state.point))
        steady = abs(np.log(state.dispersion / before.dispersion)) < 0.02  # 1% in the noise's sd
        if steady and len(state.history) - len(before.history) <= 2:  # and the descent stalled at once
            break
    return descend(state, workers)


def _with_unit_embeddings(state: Training) -> Training:
    """The same homeostasis from embeddings of unit size, so that MLP_node can tell metabolites apart."""
    network = state.point.network
    size = max(float(np.sqrt(np.mean(network.embedding**2))), 1e-6)
    scales = replace(network.scales, rate=network.scales.rate * size)
    scaled = GraphNetwork(network.sub, network.node, network.embedding / size, scales)
    precision = state.precision * np.where(np.arange(6) >= EMBEDDINGS, size**2, 1.0)
    return replace(state, point=state.point._replace(network=scaled), precision=precision)


def _zeroed(state: Training, *groups: int) -> Training:
    network = state.point.network
    return state.under(
        state.loss, with_weights(network, flatten(network) * ~np.isin(_groups(network), groups))
    )


def _is_better(rich: Training, poor: Training, spent: float) -> bool:
    """Whether it gains more than noise would give to so many more weights."""
    spent = max(spent, 1.0)
    gain = (poor.point.deviance - rich.point.deviance) / rich.temperature
    return gain > chdtri(spent, _NEEDLESS) + spent


def train(loss: Loss, network: GraphNetwork, homeostasis: bool, workers: Workers) -> Training:
    """MLP_node curves only where the data ask for that. Unless `homeostasis` insists on it, it may be dropped."""
    best = _with_unit_embeddings(settle(Training.start(loss, network, AFFINE), workers))
    curved = descend(replace(best, learned=EVERYTHING), workers)
    if _is_better(curved, best, curved.determined[[NODE_HIDDEN, NODE_LAST]].sum()):
        best = settle(curved, workers)
    if homeostasis:
        return best
    bare = descend(replace(_zeroed(best, NODE_LAST, EMBEDDINGS), learned=SUBSTRATE), workers)
    return best if _is_better(best, bare, best.determined[NODE_HIDDEN:].sum()) else settle(bare, workers)
