"""Covariance functions between rows. Every parameter is on a scale where its prior is standard normal."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from crninfer.planning.prices import Floats, Rows
from crninfer.planning.yields.factors import Factor, tanimoto

Gradient = Callable[[Floats], Floats]
"""Maps weights W to the gradient of sum(W * K) in the kernel's parameters."""


class Kernel(ABC):
    """`compare` does the work that no parameter affects, so a fit does it once."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        self.factors = factors

    @property
    def size(self) -> int:
        return 0

    def compare(self, a: Rows, b: Rows) -> list[Floats]:
        return [factor.compare(a, b, "distances") for factor in self.factors]

    def diagonal(self, rows: Rows) -> Floats:
        return np.ones(len(rows))

    @abstractmethod
    def evaluate(self, theta: Floats, pairs: list[Floats]) -> tuple[Floats, Gradient]: ...


class ProductKernel(Kernel):
    """Π (1 − w + w·k) over the factors, so every main effect and interaction has a share of the variance.

    k is Tanimoto for molecules, equality for categories and RBF for numbers. The parameters are the
    logit of each w, then the log of each number's length scale over half its range.
    """

    @property
    def size(self) -> int:
        return len(self.factors) + sum(factor.kind == "number" for factor in self.factors)

    def evaluate(self, theta: Floats, pairs: list[Floats]) -> tuple[Floats, Gradient]:
        weights = expit(theta[: len(pairs)])
        numbers = [i for i, factor in enumerate(self.factors) if factor.kind == "number"]
        rates = dict(zip(numbers, 2 * np.exp(-2 * theta[len(pairs) :])))
        unlike = [1 - np.exp(-rates[i] * d) if i in rates else d for i, d in enumerate(pairs)]
        terms = [1 - w * u for w, u in zip(weights, unlike)]
        matrix = terms[0].copy()
        for term in terms[1:]:
            matrix *= term

        def gradient(outer: Floats) -> Floats:
            weighted = outer * matrix
            rest = [weighted / term for term in terms]
            by_weight = [-w * (1 - w) * np.vdot(r, u) for w, r, u in zip(weights, rest, unlike)]
            by_length = [
                2 * weights[i] * rate * np.vdot(rest[i], (1 - unlike[i]) * pairs[i])
                for i, rate in rates.items()
            ]
            return np.array(by_weight + by_length)

        return matrix, gradient


class RBF(Kernel):
    """exp(−r²/2), where r² sums each factor's distance over its own squared length scale."""

    @property
    def size(self) -> int:
        return len(self.factors)

    def profile(self, squared: Floats) -> tuple[Floats, Floats]:
        """The kernel and its derivative in r²."""
        value = np.exp(-squared / 2)
        return value, -value / 2

    def evaluate(self, theta: Floats, pairs: list[Floats]) -> tuple[Floats, Gradient]:
        parts = [rate * d for rate, d in zip(np.exp(-2 * theta), pairs)]
        matrix, slope = self.profile(np.sum(parts, axis=0))
        return matrix, lambda outer: np.array([-2 * np.vdot(outer * slope, part) for part in parts])


class Matern(RBF):
    """Matérn 5/2 on the same distance."""

    def profile(self, squared: Floats) -> tuple[Floats, Floats]:
        r = np.sqrt(5 * squared)
        decay = np.exp(-r)
        return (1 + r + r * r / 3) * decay, -5 / 6 * (1 + r) * decay


class Tanimoto(Kernel):
    """Tanimoto similarity of all features side by side, with numbers scaled to [0, 1]."""

    def norms(self, rows: Rows) -> Floats:
        return np.sum([factor.norms[factor.codes[rows]] for factor in self.factors], axis=0)

    def compare(self, a: Rows, b: Rows) -> list[Floats]:
        products = np.sum([factor.compare(a, b, "products") for factor in self.factors], axis=0)
        return [tanimoto(products, self.norms(a), self.norms(b))]

    def evaluate(self, theta: Floats, pairs: list[Floats]) -> tuple[Floats, Gradient]:
        return pairs[0], lambda outer: np.empty(0)


class Linear(Kernel):
    """A constant plus each factor's inner product, scaled to at most 1, averaged."""

    def _average(self, products: list[Floats]) -> Floats:
        scaled = [p / (factor.norms.max() or 1) for p, factor in zip(products, self.factors)]
        return (1 + np.sum(scaled, axis=0)) / (1 + len(scaled))

    def compare(self, a: Rows, b: Rows) -> list[Floats]:
        return [self._average([factor.compare(a, b, "products") for factor in self.factors])]

    def diagonal(self, rows: Rows) -> Floats:
        return self._average([factor.norms[factor.codes[rows]] for factor in self.factors])

    def evaluate(self, theta: Floats, pairs: list[Floats]) -> tuple[Floats, Gradient]:
        return pairs[0], lambda outer: np.empty(0)


KERNELS: dict[str, Callable[[Sequence[Factor]], Kernel]] = {
    "product": ProductKernel,
    "tanimoto": Tanimoto,
    "rbf": RBF,
    "matern": Matern,
    "linear": Linear,
}
