"""The solver's front end."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from crninfer.errors import ComputationError, InputError, nearest, require_choice
from crninfer.network.assignments import parse_assignments
from crninfer.network.model import Network
from crninfer.network.read import NetworkLike, read_network
from crninfer.ode.control import AUTO, BLEW_UP, DONE, EXPLICIT, STIFF, Control
from crninfer.ode.solve import solve

if TYPE_CHECKING:
    import pandas as pd

MAX_OUTPUT = 500_000_000  # numbers in one solution: 4 GB
_METHODS = {"auto": AUTO, "explicit": EXPLICIT, "stiff": STIFF}
_NONE = np.empty(0, np.int64)


@dataclass(slots=True)
class Solution:
    species: tuple[str, ...]
    times: np.ndarray
    values: np.ndarray  # [time, species]
    sensitivities: np.ndarray | None  # [time, species, reaction] = dx/dk
    initial_sensitivities: np.ndarray | None  # [time, species, species] = dx/dx(0)
    steps: int

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(np.column_stack([self.times, self.values]), columns=["time", *self.species])


def initial_state(
    network: Network, initial: Mapping[str, float] | Sequence[float] | np.ndarray | str
) -> list[float]:
    """Initial values in the order of the network's species."""
    if isinstance(initial, str):
        initial = parse_assignments(initial)  # type: ignore[assignment]
    if hasattr(initial, "keys"):
        named, index = dict(initial), network.index  # type: ignore[arg-type]
        rest = named.pop("*", None)
        for name in named:
            if name not in index:
                raise InputError(f"initial: {name!r} is not in the network.{nearest(str(name), index)}")
        values = [named.get(name, rest) for name in index]
    else:
        values = initial.tolist() if isinstance(initial, np.ndarray) else list(initial)
        if len(values) != len(network.species):
            raise InputError(f"initial: expected a value for each of {', '.join(network.species)}.")
    for name, value in zip(network.species, values):
        if not isinstance(value, float | int | np.number) or not 0 <= value < math.inf:
            given = "; add '*=0' to start the rest at zero" if value is None else f", not {value!r}"
            raise InputError(f"initial: {name} needs a finite value of zero or more{given}.")
    return values  # type: ignore[return-value]


def simulate(
    network: NetworkLike,
    initial: Mapping[str, float] | Sequence[float] | np.ndarray | str,
    times: ArrayLike,
    rtol: float = 1e-8,
    atol: float | None = None,
    sensitivities: bool = False,
    *,
    initial_sensitivities: bool = False,
    start_time: float = 0.0,
    method: str = "auto",
    max_steps: int = 1_000_000,
) -> Solution:
    """Integrate a network from `initial` at `start_time`, and return it at each of `times`.

    `atol` defaults to 1e-8 · rtol times the largest initial value, so that no result depends on the units.
    `method` is "explicit", "stiff", or "auto", which switches between them.
    """
    network = network if isinstance(network, Network) else read_network(network)
    table, n, count = network.table, len(network.species), len(network.reactions)
    if network.without_constant is not None:
        equation = network.without_constant.equation
        raise InputError(f"{equation} has no rate constant; write it as '{equation}; 0.1'.")
    x0 = initial_state(network, initial)
    require_choice("method", method, _METHODS)
    if not 1e-14 <= rtol < 1 or not (atol is None or 0 <= atol < math.inf):
        raise InputError("rtol must be between 1e-14 and 1, and atol zero or more.")
    times = np.array(times, float, ndmin=1)
    if times.ndim != 1 or not len(times) or not n:
        raise InputError("simulate needs at least one species, and a flat list of at least one time.")
    n_wrt, free = count if sensitivities else 0, np.arange(n) if initial_sensitivities else _NONE
    if len(times) * n * (1 + n_wrt + len(free)) > MAX_OUTPUT:
        raise InputError(f"The solution would hold over {MAX_OUTPUT:,} numbers; ask for fewer times.")
    if not (start_time <= times[0] and times[-1] < math.inf and (times[1:] >= times[:-1]).all()):
        raise InputError(
            f"times must be finite and rising, and none may be before the start at {start_time:g}."
        )
    floor = np.empty(n)
    floor.fill(max(1e-8 * rtol * (max(x0) or 1.0) if atol is None else atol, 1e-140))
    control = Control(float(rtol), floor, 1e100, max_steps, _METHODS[method])
    elapsed = times - start_time if start_time else times
    out, offset, width, end = solve(
        table, np.arange(count), table.k, n_wrt, np.array(x0, float), free, elapsed, control
    )
    if end.status != DONE:
        cause = "the solution blows up" if end.status == BLEW_UP else "it needs more than max_steps steps"
        raise ComputationError(f"The integration stopped at time {end.t + start_time:.6g}: {cause}.")
    rows = out[:, offset:].reshape(len(times), n, width)
    return Solution(
        network.species,
        times,
        out[:, :n],
        rows[:, :, :n_wrt] if sensitivities else None,
        rows[:, :, n_wrt : n_wrt + n] if initial_sensitivities else None,
        end.steps,
    )
