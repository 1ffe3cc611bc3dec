"""crninfer: which reactions are happening, how sure that is, and which experiment to pay for next."""

from importlib import import_module
from typing import Any

from crninfer.errors import ComputationError, InputError
from crninfer.version import VERSION as __version__

# Each name is imported on first use, so that `crninfer --help` loads no numerics.
_HOMES = {
    "Network": "crninfer.network.model",
    "Reaction": "crninfer.network.reaction",
    "read_network": "crninfer.network.read",
    "library": "crninfer.network.libraries.candidates",
    "read_data": "crninfer.data.read",
    "read_petab": "crninfer.petab",
    "simulate": "crninfer.ode.simulate",
    "Result": "crninfer.reporting.result",
    "load": "crninfer.reporting.result",
    "fit": "crninfer.api.fit",
    "infer": "crninfer.api.infer",
    "compare": "crninfer.api.compare",
    "design": "crninfer.planning.kinetics.design",
    "optimise": "crninfer.planning.optimise.optimise",
    "generate": "crninfer.studies.metabolic",
    "sir": "crninfer.api.sir",
    "suggest": "crninfer.planning.yields.suggest",
}
__all__ = ["ComputationError", "InputError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crninfer' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
