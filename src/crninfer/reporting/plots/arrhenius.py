"""How each constant depends on the temperature, over the temperatures of the data."""

import numpy as np

from crninfer.network.expressions import TEMPERATURE
from crninfer.network.temperature import GAS_CONSTANT, Temperature
from crninfer.reporting.estimates import leading_constant, varies
from crninfer.reporting.plots.panels import Panel, Series
from crninfer.reporting.plots.style import colour
from crninfer.reporting.wording import arrowed
from crninfer.results.predict import Z_95
from crninfer.results.record import Record

_MOST = 6  # reactions, each in a colour of its own


def arrhenius_panels(record: Record) -> list[Panel]:
    """One panel, with a line for each reaction whose constant and energy are both bounded, and the same in all runs."""
    best, data, reference = record.best, record.data, record.network.reference
    if reference is None:
        return []
    seen = data.condition_values(TEMPERATURE)
    hot, cold = (Temperature(float(x), reference.unit).kelvin for x in (seen.max(), seen.min()))
    inverse = np.linspace(1 / hot, 1 / cold, 25)
    per_energy, lines = (1 / reference.kelvin - inverse) / GAS_CONSTANT, list[Series]()
    for j, estimate in enumerate(best.estimates if hot > cold > 0 else ()):
        k, energy, name = estimate.reaction.k or 0.0, estimate.activation, estimate.reaction.activation
        if (
            energy is None
            or energy.value is None
            or None in (energy.low, energy.high, estimate.low, estimate.high)
        ):
            continue
        if k <= 0 or varies(best, name) or varies(best, leading_constant(best, estimate)):
            continue
        line, limits = np.log(k) + energy.value * per_energy, None
        if best.spread is not None:
            shifts = np.outer(best.spread.constants[:, j] / k, np.ones_like(line))
            if name in best.values:
                place = len(record.species) + list(best.values).index(str(name))
                shifts += np.outer(best.spread.runs[:, 0, place], per_energy)
            limits = line + np.outer([-Z_95, Z_95], np.linalg.norm(shifts, axis=0))
        curve = np.array([1000 * inverse, line])
        lines.append(
            Series(arrowed(estimate.reaction.equation), colour(len(lines)), curve=curve, band=limits)
        )
    return [Panel("", lines[:_MOST], "1000 / T (K⁻¹)", "ln k", amounts=False)] if lines else []
