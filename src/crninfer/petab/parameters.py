"""The parameter table: bounds, scales, priors and where starts are drawn from. Raises ValueError with the cause."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from crninfer.network.parameters import Parameter, Prior

_BASES = {"lin": 0.0, "log": 1.0, "log10": math.log(10)}  # ln x over the scaled value, or 0 for none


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


def _stated(row: Mapping[str, Any], key: str) -> str | None:
    return value.strip() or None if isinstance(value := row.get(key), str) else None


def distribution(row: Mapping[str, Any], purpose: str) -> Distribution:
    """For `objective` or `initialization`. By default it is uniform between the bounds, on the parameter's scale."""
    kind, base = _stated(row, f"{purpose}PriorType") or "parameterScaleUniform", _BASES[row["parameterScale"]]
    shape = kind.removeprefix("parameterScale").removeprefix("log").lower()
    if shape not in ("uniform", "normal", "laplace") or kind == "logUniform":
        raise ValueError(f"there is no prior {kind}")
    scaled = kind.startswith("parameterScale") and base > 0
    if (text := _stated(row, f"{purpose}PriorParameters")) is None and shape == "uniform":
        bounds = float(row["lowerBound"]), float(row["upperBound"])
        low, high = map(math.log, bounds) if scaled else bounds
        return Distribution(shape, low, high, scaled)
    a, b = (float(part) * (base if scaled else 1) for part in (text or "").split(";"))
    if not b > (a if shape == "uniform" else 0):
        raise ValueError(f"its prior has no width: {text}")
    return Distribution(shape, a, b, scaled or kind.startswith("log"), float(kind.startswith("log")))


def parameter_of(name: str, row: Mapping[str, Any]) -> Parameter:
    """One that is estimated gets no value, so that no fit starts from its nominal one."""
    if row["parameterScale"] not in _BASES or row["estimate"] not in (0, 1):
        raise ValueError("parameterScale must be lin, log or log10, and estimate 0 or 1")
    if not row["estimate"]:
        if not math.isfinite(value := float(row["nominalValue"])):
            raise ValueError("it is not estimated, so it needs a nominalValue")
        return Parameter(name, value, -math.inf, fixed=True)
    low, high = float(row.get("lowerBound", math.nan)), float(row.get("upperBound", math.nan))
    if not low <= high or (row["parameterScale"] != "lin" and low <= 0):
        raise ValueError("it needs bounds that rise, and that are positive on a log scale")
    if low == high:
        return Parameter(name, low, -math.inf, fixed=True)
    if (prior := distribution(row, "objective")).shape != "uniform":
        return Parameter(
            name,
            None,
            low,
            high,
            prior=Prior(prior.a, prior.b, prior.logarithmic, prior.shape == "laplace", prior.tilt),
        )
    if _stated(row, "objectivePriorParameters"):
        ends = np.exp([prior.a, prior.b]) if prior.logarithmic else (prior.a, prior.b)
        low, high = max(low, float(ends[0])), min(high, float(ends[1]))
    return Parameter(name, None, low, high)
