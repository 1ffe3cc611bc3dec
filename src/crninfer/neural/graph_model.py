"""The graph network's two learned functions.

    MLP_sub(c, s)  = c^s · exp(f(c, s) − f(1, s))
    MLP_node(c, a) = rate · (a₀ + a₁ c / typical + h(c, a))

f and h are tanh networks whose last layers start at zero. MLP_sub is 0 at 0 and 1 at 1 whatever its
weights, which leaves no scale for it to trade with k. Beyond the data, f and h keep their last values.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from typing import Any

import equinox as eqx
import jax
import jax.experimental
import jax.numpy as jnp
import numpy as np

WIDTH = 8
EMBEDDING = 2
_KNEE = 2000.0  # the networks see concentrations on a log scale, down to the largest over this


def double_precision() -> AbstractContextManager:
    """float64 for the calling thread, and only inside the block."""
    home: Any = jax if hasattr(jax, "enable_x64") else jax.experimental  # where older versions keep it
    return home.enable_x64(True)


class MLP(eqx.Module):
    """Two hidden tanh layers and a linear output. Each hidden layer's last row is its bias."""

    first: Any  # [input + 1, width]
    second: Any  # [width + 1, width]
    last: Any  # [width]

    @classmethod
    def random(cls, inputs: int, rng: np.random.Generator) -> MLP:
        return cls(rng.normal(size=(inputs + 1, WIDTH)), rng.normal(size=(WIDTH + 1, WIDTH)), np.zeros(WIDTH))

    def __call__(self, inputs: Any) -> Any:
        """[...] from [..., input]."""
        hidden = jnp.tanh(inputs @ self.first[:-1] + self.first[-1])
        return jnp.tanh((hidden @ self.second[:-1] + self.second[-1]) / WIDTH**0.5) @ self.last

    def flat(self) -> np.ndarray:
        return np.concatenate([np.ravel(self.first), np.ravel(self.second), self.last])

    def with_flat(self, weights: Any) -> MLP:
        first, second, last = weights[: self.first.size], weights[self.first.size : -WIDTH], weights[-WIDTH:]
        return MLP(first.reshape(self.first.shape), second.reshape(self.second.shape), last)


@dataclass(frozen=True)
class Scales:
    """Sizes taken from the data, so that the weights are of order one in any units."""

    top: float  # the largest concentration
    typical: float  # a typical one
    rate: float  # a typical homeostatic flux

    def position(self, c: Any, xp: Any = np) -> Any:
        """Concentrations from 0 to `top`, as −1 to 1."""
        return 2 * xp.log1p(_KNEE * xp.clip(c / self.top, 0, 1)) / np.log1p(_KNEE) - 1


def power(c: Any, order: Any, xp: Any = np) -> Any:
    """c^order, continued as an odd function so that noise around zero averages out."""
    return xp.sign(c) * xp.abs(c) ** order


def bend(network: MLP, position: Any, order: Any, anchor: Any) -> Any:
    """f(c, s) − f(1, s): the log of MLP_sub's ratio to mass action. `anchor` is the position of c = 1."""
    position, order, anchor = jnp.broadcast_arrays(position, order - 1, anchor)
    return network(jnp.stack([position, order], -1)) - network(jnp.stack([anchor, order], -1))


def curve(network: MLP, position: Any, embedding: Any) -> Any:
    """h(c, a) as [point], for one metabolite."""
    return network(jnp.column_stack([position, jnp.tile(embedding, (len(position), 1))]))


class GraphNetwork(eqx.Module):
    sub: MLP
    node: MLP
    embedding: Any  # [species, 2]
    scales: Scales = eqx.field(static=True)

    @classmethod
    def random(cls, n_species: int, scales: Scales, rng: np.random.Generator) -> GraphNetwork:
        """Mass action with no homeostasis, over random hidden layers."""
        return cls(
            MLP.random(2, rng), MLP.random(1 + EMBEDDING, rng), np.zeros((n_species, EMBEDDING)), scales
        )

    def substrate(self, c: Any, order: Any) -> Any:
        """MLP_sub, element by element."""
        position = self.scales.position
        return power(c, order, jnp) * jnp.exp(bend(self.sub, position(c, jnp), order, position(1.0)))

    def homeostasis(self, c: Any) -> Any:
        """MLP_node as [species, point], at c [species, point]."""
        scales, a = self.scales, self.embedding
        curved = jax.vmap(curve, (None, 0, 0))(self.node, scales.position(c, jnp), a)
        return scales.rate * (a[:, :1] + a[:, 1:] * c / scales.typical + curved)

    def to_dict(self) -> dict[str, Any]:
        layers = {
            name: {layer: np.asarray(weights).tolist() for layer, weights in vars(network).items()}
            for name, network in (("sub", self.sub), ("node", self.node))
        }
        return layers | {"embedding": np.asarray(self.embedding).tolist(), "scales": asdict(self.scales)}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> GraphNetwork:
        sub, node = (
            MLP(**{k: np.array(v, float) for k, v in saved[name].items()}) for name in ("sub", "node")
        )
        return cls(sub, node, np.array(saved["embedding"], float), Scales(**saved["scales"]))
