"""Temperatures, and the laws of Arrhenius and Eyring. Energies are in kJ/mol."""

import math
from typing import NamedTuple

from crninfer.network.expressions import TEMPERATURE, Expression, apply, product, total

GAS_CONSTANT = 8.314462618e-3  # kJ/(mol K)
_BOLTZMANN_OVER_PLANCK = 2.083661912e10  # 1/(K s)
SCALES = {"K": (1.0, 0.0), "°C": (1.0, 273.15), "°F": (1 / 1.8, 459.67 / 1.8)}  # kelvin = a · value + b


class Temperature(NamedTuple):
    value: float
    unit: str

    @property
    def kelvin(self) -> float:
        slope, offset = SCALES[self.unit]
        return slope * self.value + offset

    def to(self, unit: str) -> Temperature:
        slope, offset = SCALES[unit]
        return self if unit == self.unit else Temperature((self.kelvin - offset) / slope, unit)

    def __str__(self) -> str:
        return f"{self.value:.6g} {self.unit}"


def arrhenius(energy: Expression, reference: Temperature) -> Expression:
    """k(T) / k(reference), where `temperature` is in the reference's unit."""
    slope, offset = SCALES[reference.unit]
    kelvin = total([product([slope, TEMPERATURE]), offset])
    coldness = apply("-", 1 / reference.kelvin, apply("/", 1.0, kelvin))
    return apply("exp", apply("*", apply("/", energy, GAS_CONSTANT), coldness))


def eyring(k: Expression, energy: Expression, reference: Temperature) -> tuple[Expression, Expression]:
    """ΔH‡ in kJ/mol and ΔS‡ in J/(mol K) at the reference, from k in moles, litres and seconds."""
    thermal = GAS_CONSTANT * reference.kelvin
    enthalpy = apply("-", energy, thermal)
    crossings = apply("-", apply("ln", k), math.log(_BOLTZMANN_OVER_PLANCK * reference.kelvin))
    return enthalpy, apply("*", 1e3 * GAS_CONSTANT, apply("+", crossings, apply("/", enthalpy, thermal)))
