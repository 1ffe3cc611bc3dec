"""The unit definitions of an exported model."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np

from crninfer.network.names import format_number
from crninfer.network.units import find_unit


class Units:
    """A model's unit definitions, made as they are asked for. Units that SBML lacks stay undeclared."""

    def __init__(self, time_unit: str | None, unit: str | None) -> None:
        time, amount = find_unit(time_unit), find_unit(unit)
        kind = {"mol": "mole", "g": "gram"}.get(amount.base.removesuffix("/L")) if amount else None
        self.volume = "dimensionless" if amount and amount.base in ("mol", "g") else "litre"
        self.bases = [
            (kind, float(amount.size)) if amount and kind else None,
            (self.volume, 1.0),
            ("second", float(time.size)) if time and time.base == "s" else None,
        ]
        self.listing = Element("listOfUnitDefinitions")

    def declare(self, attribute: str, name: str, *powers: float) -> dict[str, str]:
        """The attribute for substance, volume and time to these powers; none if one is unknown."""
        factors = [(base, power) for base, power in zip(self.bases, powers) if power]
        known = [(*base, power) for base, power in factors if base]
        if len(known) < len(factors):
            return {}
        if all(definition.get("id") != name for definition in self.listing):
            units = SubElement(SubElement(self.listing, "unitDefinition", id=name), "listOfUnits")
            for kind, size, power in known:
                exponent, multiplier = format_number(power), format_number(size)
                SubElement(units, "unit", kind=kind, exponent=exponent, scale="0", multiplier=multiplier)
        return {attribute: name}

    def of_dimension(self, powers: np.ndarray | None) -> dict[str, str]:
        """The attribute of a parameter, given its powers of concentration and of time."""
        if powers is None or not powers.any():
            return {} if powers is None else {"units": "dimensionless"}
        parts = (f"{what}_{format_number(n)}" for what, n in zip(("conc", "time"), powers) if n)
        name = "_".join(parts).replace("-", "minus").replace("+", "").replace(".", "_")
        return self.declare("units", name, powers[0], -powers[0], powers[1])
