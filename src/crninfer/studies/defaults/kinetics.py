"""Families of kinetics that are not plain mass action, each with six runs to fit and one to predict."""

from dataclasses import dataclass, field

import numpy as np

from crninfer.network.read import read_network
from crninfer.ode.simulate import simulate

TIMES = 10 * np.linspace(0, 1, 12) ** 2  # closer at first, where the rates are highest


@dataclass(frozen=True)
class System:
    """Each list has a value for each run. The last run lies outside the range of the others."""

    reactions: list[str]
    initial: dict[str, list[float]]  # of the measured species; any other starts at 0
    conditions: dict[str, list[float]] = field(default_factory=dict)

    def setting(self, run: int) -> dict[str, float]:
        return {name: values[run] for name, values in (self.initial | self.conditions).items()} | {"*": 0.0}

    def curves(self) -> np.ndarray:
        """[run, time, measured species]"""
        runs = (simulate(self.reactions, self.setting(run), TIMES).to_frame() for run in range(7))
        return np.array([run[list(self.initial)] for run in runs])

    def changes(self) -> list[dict[str, float]]:
        return [dict(reaction.change) for reaction in read_network(self.reactions).reactions]


# As for a kinetic study by different excesses: a standard run, one change at a time, and one with product.
_COUPLING = {
    "A": [1, 0.5, 1, 1, 1, 0.7, 1.5],
    "B": [1.6, 1.6, 2.6, 1.6, 1.6, 1.3, 3.2],
    "P": [0, 0, 0, 0, 0, 0.3, 0.0],
}
_LOADING = {"cat": [0.05, 0.05, 0.05, 0.025, 0.1, 0.05, 0.02]}


def orders(rng: np.random.Generator) -> System:
    a, b, cat = rng.choice([0.5, 1, 2]), rng.choice([-1, 0, 0.5, 1]), rng.choice([0.5, 1, 2])
    rate = f"{rng.uniform(0.2, 0.5)} * A^{a} * B^({b}) * (cat / 0.05)^{cat}"
    return System([f"A + B -> P; rate = {rate}"], _COUPLING, _LOADING)


def saturation(rng: np.random.Generator) -> System:
    """An enzyme: plain, inhibited by its product or by its substrate, or cooperative."""
    km, ki = rng.uniform(0.3, 1, 2)
    below = rng.choice([f"{km}", f"{km} * (1 + P / {ki})", f"{km} + S^2 / {2 * ki}", ""])
    law = f"S / (S + {below})" if below else f"S^2 / (S^2 + {km**2})"
    initial = {"S": [0.25, 1, 3, 1, 2, 1, 4.5], "P": [0, 0, 0, 0, 0, 1, 0.0]}
    enzyme = {"enzyme": [0.05, 0.05, 0.05, 0.025, 0.1, 0.05, 0.12]}
    return System([f"S -> P; rate = {rng.uniform(10, 20)} * enzyme * {law}"], initial, enzyme)


def chain(rng: np.random.Generator) -> System:
    """Two steps that both saturate."""
    first = f"A -> B; rate = {rng.uniform(0.5, 1)} * A / (A + {rng.uniform(0.2, 1)})"
    second = f"B -> C; rate = {rng.uniform(0.3, 0.6)} * B / (B + {rng.uniform(0.2, 1)})"
    initial = {"A": [0.25, 0.5, 1, 2, 3, 1, 4.5], "B": [0, 0, 0, 0, 0, 1, 0.0], "C": [0.0] * 7}
    return System([first, second], initial)


def decay(rng: np.random.Generator) -> System:
    """A catalyst that fades, or that needs an induction period."""
    pace = rng.uniform(0.15, 0.4)
    activity = rng.choice([f"exp(-{pace} * time)", f"(1 - exp(-{3 * pace} * time))"])
    return System(
        [f"A + B -> P; rate = {rng.uniform(6, 14)} * cat * A * B * {activity}"], _COUPLING, _LOADING
    )


def intermediate(rng: np.random.Generator) -> System:
    """X is neither measured nor declared."""
    return System([f"A + B -> X; {rng.uniform(0.3, 1)}", f"X -> P; {rng.uniform(0.3, 1)}"], _COUPLING)


def temperature(rng: np.random.Generator) -> System:
    """The product reacts on, over a higher barrier."""
    reactions = [
        f"{equation}; rate = {k} * exp({energy / 8.314e-3} * (1 / 315 - 1 / temperature)) * {reactants}"
        for equation, reactants, k, energy in (
            ("A + B -> P", "A * B", rng.uniform(0.3, 0.7), rng.uniform(40, 60)),
            ("P + B -> Q", "P * B", rng.uniform(0.03, 0.1), rng.uniform(70, 100)),
        )
    ]
    kelvin = {"temperature": [315, 300, 330, 300, 330, 315, 340.0]}
    return System(reactions, _COUPLING | {"Q": [0.0] * 7}, kelvin)


FAMILIES = {each.__name__: each for each in (orders, saturation, chain, decay, intermediate, temperature)}
