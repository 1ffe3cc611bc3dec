"""A trained graph network as an ODE, which can be saved, loaded and rolled forward."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp

from crninfer.errors import ComputationError, InputError
from crninfer.fitting.residuals.steps import in_segments, march
from crninfer.network.model import Network
from crninfer.neural.graph_model import GraphNetwork, double_precision
from crninfer.neural.graph_wiring import Inputs, Outputs
from crninfer.results.record import Record

_MAX_EVALUATIONS = 500_000  # of the rates, in one rollout
_BLOWN_UP = 1e12  # times the largest concentration in the data


@jax.jit
def _rates(c: Any, learned: GraphNetwork, inputs: Inputs, species: Any, reaction: Any, weight: Any) -> Any:
    """dc/dt as [species, point]: messages go from metabolites to reactions, and rates come back."""
    messages = learned.substrate(c[inputs.species], inputs.order[:, None])
    flux = weight[:, None] * inputs.aggregate(messages[inputs.message])[reaction]
    return learned.homeostasis(c).at[species].add(flux)


@dataclass(frozen=True, eq=False)
class Dynamics:
    """dc_i/dt = MLP_node(c_i, a_i) + Σ_j S_ij k_j · aggregate MLP_sub(c, order)."""

    network: Network  # S, k and the orders
    learned: GraphNetwork
    step: float = 0.0  # of the Euler steps that its data were made with, if any

    @classmethod
    def of(cls, record: Record) -> Dynamics:
        """The model of a neural fit, fresh or loaded."""
        if "neural" not in record.extras:
            raise InputError("This result holds no graph network; fit with --kinetics neural.")
        try:
            dynamics = cls(
                record.network,
                GraphNetwork.from_dict(record.extras["neural"]),
                record.extras.get("euler_step", 0.0),
            )
            dynamics.rates(record.best.initial)
        except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
            raise InputError(
                f"The saved graph network is damaged ({type(error).__name__}: {error})."
            ) from None
        return dynamics

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs.of(self.network)

    @cached_property
    def _arguments(self) -> tuple:
        k = self.network.table.k
        out = Outputs.of(self.network, k)
        return jax.device_put((self.learned, self.inputs, out.species, out.reaction, out.weights(k)))

    def substrate(self, c: ArrayLike, order: float = 1.0) -> np.ndarray:
        """MLP_sub at each of the concentrations `c`."""
        with double_precision():
            return np.asarray(
                jax.jit(GraphNetwork.substrate)(self.learned, np.asarray(c, float), float(order))
            )

    def homeostasis(self, c: ArrayLike) -> np.ndarray:
        """MLP_node as [point, species], at c [point, species]."""
        with double_precision():
            return np.asarray(jax.jit(GraphNetwork.homeostasis)(self.learned, np.asarray(c, float).T)).T

    def rates(self, c: ArrayLike) -> np.ndarray:
        """dc/dt as [point, species], at c [point, species]."""
        with double_precision():
            return np.asarray(_rates(np.asarray(c, float).T, *self._arguments)).T

    def roll(self, initial: ArrayLike, times: ArrayLike, start_time: float = 0.0) -> np.ndarray:
        """[time, species] from `initial` at `start_time`."""
        x0 = np.array(initial, float)
        (elapsed, back) = np.unique(np.subtract(times, start_time), return_inverse=True)
        if not (len(elapsed) and elapsed[0] >= 0 and elapsed[-1] < np.inf):
            raise InputError(f"times must be finite, and none may be before the start at {start_time:g}.")
        if elapsed[-1] == 0:
            return np.tile(x0, (len(back), 1))
        top, calls = self.learned.scales.top, itertools.count()

        def field(t: float, c: np.ndarray) -> np.ndarray:
            if next(calls) > _MAX_EVALUATIONS or not np.abs(c).max() < _BLOWN_UP * top:
                raise ComputationError(
                    f"The graph network's rollout blows up or stalls at time {t + start_time:.6g}."
                )
            return self.rates(c[None])[0]

        solution = solve_ivp(field, (0, elapsed[-1]), x0, "LSODA", elapsed, rtol=1e-8, atol=1e-11 * top)
        if not solution.success:
            raise ComputationError(f"The graph network's rollout failed: {solution.message}")
        return solution.y.T[back]

    def retrace(self, initial: np.ndarray, elapsed: np.ndarray) -> np.ndarray:
        """As `roll`, but in the way that the data were made."""
        return march(self.rates, initial, self.step, elapsed) if self.step else self.roll(initial, elapsed)

    def roll_segments(self, starts: np.ndarray, states: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[time, species] at rising `times`, starting afresh from `states` [segment, species] at `starts`."""
        return in_segments(self.retrace, starts, states, times)
