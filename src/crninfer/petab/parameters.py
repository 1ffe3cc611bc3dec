"""The parameter table: bounds, scales, priors and where starts are drawn from. Raises ValueError with the cause."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from crninfer.network.parameters import Parameter, Prior
from crninfer.petab.files import option

_BASES = {"lin": 0.0, "log": 1.0, "log10": math.log(10)}  # ln x over the scaled value, or 0 for none
_PRIORS = (
    *("uniform", "normal", "laplace", "logNormal", "logLaplace"),
    *("parameterScaleUniform", "parameterScaleNormal", "parameterScaleLaplace"),
)


class Distribution(NamedTuple):
    """Of x, or of ln x."""

    shape: str  # uniform, normal or laplace
    a: float
    b: float
    logarithmic: bool
    tilt: float = 0.0  # as in Prior

    def draw(self, rng: np.random.Generator) -> float:
        value = getattr(rng, self.shape)(self.a, self.b)
        return float(np.exp(min(value, 700.0)) if self.logarithmic else value)


def distribution(row: Mapping[str, Any], purpose: str) -> Distribution:
    """For `objective` or `initialization`. By default it is uniform between the bounds, on the parameter's scale."""
    kind, text = (
        option(row, f"{purpose}PriorType", "parameterScaleUniform"),
        option(row, f"{purpose}PriorParameters"),
    )
    if kind not in _PRIORS:
        raise ValueError(f"there is no prior {kind}")
    shape, of_logarithm = (
        kind.removeprefix("parameterScale").removeprefix("log").lower(),
        kind.startswith("log"),
    )
    base = _BASES[row["parameterScale"]] if kind.startswith("parameterScale") else 0.0
    if shape == "uniform" and not text:
        bounds = float(row["lowerBound"]), float(row["upperBound"])
        low, high = (math.log(x) if x > 0 else -math.inf for x in bounds) if base else bounds
        return Distribution(shape, low, high, base > 0)
    try:
        a, b = (float(part) * (base or 1) for part in text.split(";"))
    except ValueError:
        raise ValueError(f"{purpose}PriorParameters must be two numbers, as in 0;1, not {text!r}") from None
    if not (math.isfinite(a) and (a if shape == "uniform" else 0) < b < math.inf):
        raise ValueError(f"its {purpose} prior has no finite width: {text}")
    return Distribution(shape, a, b, base > 0 or of_logarithm, float(of_logarithm))


def parameter_of(name: str, row: Mapping[str, Any]) -> Parameter:
    """One that is estimated gets no value, so that no fit starts from its nominal one."""
    if row["parameterScale"] not in _BASES or row["estimate"] not in (0, 1):
        raise ValueError("parameterScale must be lin, log or log10, and estimate 0 or 1")
    if not row["estimate"]:
        if not math.isfinite(value := float(row["nominalValue"])):
            raise ValueError("it is not estimated, so it needs a nominalValue")
        return Parameter(name, value, -math.inf, fixed=True)
    low, high = float(row["lowerBound"]), float(row["upperBound"])
    if not low <= high or (row["parameterScale"] != "lin" and low < 0):
        raise ValueError("it needs bounds that rise, and that are not negative on a log scale")
    if low == high:
        return Parameter(name, low, -math.inf, fixed=True)
    distribution(row, "initialization")  # so that a fault in it shows now
    prior, peak = distribution(row, "objective"), Prior()
    if prior.shape != "uniform":
        peak = Prior(prior.a, prior.b, prior.logarithmic, prior.shape == "laplace", prior.tilt)
        low = max(low, 0.0) if prior.logarithmic else low
    elif option(row, "objectivePriorParameters"):
        ends = np.exp([prior.a, prior.b]) if prior.logarithmic else (prior.a, prior.b)
        low, high = max(low, float(ends[0])), min(high, float(ends[1]))
    if low > high or math.isclose(low, high):
        raise ValueError("its prior leaves no room within its bounds")
    return Parameter(name, None, low, high, prior=peak)
