"""The solver's front end."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from crninfer.errors import ComputationError, InputError, require_choice
from crninfer.network.model import Network
from crninfer.network.read import NetworkLike, read_network
from crninfer.ode.control import AUTO, BAD_INPUT, BLEW_UP, DONE, EXPLICIT, STIFF
from crninfer.ode.schedule import STEADY
from crninfer.ode.setting import (
    StartLike,
    as_it_stands,
    numeric_start,
    prepare,
    read_dosing,
    read_setting,
    start_of,
)
from crninfer.ode.solve import solve_network

if TYPE_CHECKING:
    import pandas as pd

    from crninfer.data.additions_table import AdditionsLike

MAX_OUTPUT = 500_000_000  # numbers in one solution: 4 GB
_METHODS = {"auto": AUTO, "explicit": EXPLICIT, "stiff": STIFF}


@dataclass(slots=True)
class Solution:
    species: tuple[str, ...]
    times: np.ndarray
    values: np.ndarray  # [time, species]
    sensitivities: np.ndarray | None  # [time, species, reaction] = dx/dk, by each leading constant
    initial_sensitivities: np.ndarray | None  # [time, species, species] = dx/dx(0)
    steps: int

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(np.column_stack([self.times, self.values]), columns=["time", *self.species])


def simulate(
    network: NetworkLike,
    initial: StartLike,
    times: ArrayLike,
    rtol: float = 1e-8,
    atol: float | None = None,
    sensitivities: bool = False,
    *,
    additions: AdditionsLike = None,
    initial_sensitivities: bool = False,
    start_time: float = 0.0,
    method: str = "auto",
    max_steps: int = 1_000_000,
) -> Solution:
    """Integrate a network from `initial` at `start_time`, and return it at each of `times`.

    `initial` also gives any conditions, and may give parameters in place of the network's own values.
    `additions` is a table of doses and feeds; with volumes in it, `initial` gives the starting `volume`.
    `atol` defaults to 1e-8 · rtol times the largest initial value, so that no result depends on the units.
    `method` is "explicit", "stiff", or "auto", which switches between them.
    """
    network = network if isinstance(network, Network) else read_network(network)
    n, count = len(network.species), len(network.reactions)
    if network.without_constant is not None:
        equation = network.without_constant.equation
        raise InputError(f"{equation} has no rate constant; write it as '{equation}; 0.1'.")
    dosing, stages = None, STEADY
    if additions is not None:
        initial, dosing = read_dosing(network, initial, additions, (network.time_unit, network.unit))
    if (x0 := numeric_start(network, initial)) is None:
        setting = read_setting(network, initial)
        x0, prepared = (
            np.array([setting[name] for name in network.species]),
            prepare(network, setting, start_time),
        )
    else:
        prepared = prepare(network, {}, start_time) if network.plain else as_it_stands(network, start_time)
    amounts = x0 if dosing is None else np.maximum(x0, dosing.reach(network.species))
    (table, _, course, per_k, _), start = prepared, start_of(prepared, x0, amounts)
    if dosing is not None:
        stages, start = (
            dosing.begun(start_time).stages(network.species, start_time),
            np.append(start, np.ones(n)),
        )
        atol = 1e-8 * rtol * (amounts.max() or 1.0) if atol is None else atol
    require_choice("method", method, _METHODS)
    if not 1e-14 <= rtol < 1 or not (atol is None or 0 <= atol < math.inf):
        raise InputError("rtol must be between 1e-14 and 1, and atol zero or more.")
    try:
        times = np.array(times, float, ndmin=1)
    except TypeError, ValueError:
        times = np.empty(0)
    if times.ndim != 1 or not len(times) or not n:
        raise InputError(
            "simulate needs at least one species, and a flat list of at least one time, as numbers."
        )
    to_k, to_x0 = bool(sensitivities), bool(initial_sensitivities)
    if len(times) * n * (1 + count * to_k + n * to_x0) > MAX_OUTPUT:
        raise InputError(f"The solution would hold over {MAX_OUTPUT:,} numbers; ask for fewer times.")
    elapsed, atol = times - start_time if start_time else times, -1.0 if atol is None else float(atol)
    settings = float(rtol), atol, to_k, to_x0, int(max_steps), _METHODS[method], network.signed
    out, offset, status, reached, steps = solve_network(table, start, course, stages, elapsed, *settings)
    if status == BAD_INPUT:
        read_setting(network, x0)
        raise InputError(
            f"times must be finite and rising, and none may be before the start at {start_time:g}."
        )
    if status != DONE:
        cause = "the solution blows up" if status == BLEW_UP else "it needs more than max_steps steps"
        raise ComputationError(f"The integration stopped at time {reached + start_time:.6g}: {cause}.")
    by_k = by_x0 = None
    if to_k or to_x0:
        rows = out[:, offset:].reshape(len(times), n, -1)
        by_k = rows[:, :, :count] if to_k else None
        by_x0 = rows[:, :, count * to_k :][:, :, :n] if to_x0 else None
        by_k = by_k if by_k is None or per_k is None else by_k * per_k
    return Solution(network.species, times, out[:, :n], by_k, by_x0, steps)
