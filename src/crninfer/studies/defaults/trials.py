"""What the simulated studies of the defaults share: seeds, tables of runs, and the scores of a network."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError, InputError
from crninfer.network.model import Network
from crninfer.results.record import Model
from crninfer.studies.grids import digest
from crninfer.studies.metrics import signed_terms

type Call = Callable[..., Any]
"""`crninfer.infer` or `crninfer.fit`, which lie in a layer above this one."""

type Row = dict[str, Any]
FAILURES = (InputError, ComputationError)


def stream(*key: object) -> np.random.Generator:
    """Random numbers that depend on the key alone, so that the rest of a grid cannot change a case."""
    return np.random.default_rng(int(digest(key), 16))


def cases_in(share: str) -> range:
    first, last = map(int, share.split("-"))
    return range(first, last + 1)


def as_tables(
    species: Sequence[str], times: np.ndarray, values: np.ndarray, initial: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The data and the initial values, from `values` [run, time, species] and `initial` [run, species]."""
    labels = [f"run{i + 1}" for i in range(len(initial))]
    data = pd.DataFrame({"time": np.tile(times, len(labels)), "experiment": np.repeat(labels, len(times))})
    data[list(species)] = values.reshape(len(data), -1)
    return data, pd.DataFrame(initial, columns=list(species)).assign(experiment=labels)


def timed(call: Call, *arguments: Any, **options: Any) -> tuple[Any, Row]:
    """The result, or None, and the columns `failure` and `cpu_seconds`."""
    began = time.process_time()
    try:
        result, failure = call(*arguments, workers=1, **options), ""
    except FAILURES as error:
        result, failure = None, str(error)
    return result, {"failure": failure, "cpu_seconds": time.process_time() - began}


def _terms(model: Model) -> frozenset:
    """Any law but mass action is a term that no true network has."""
    laws = {(each.reaction.equation, each.rate_law) for each in model.estimates if not each.mass_action}
    return signed_terms(each.reaction for each in model.estimates if each.mass_action) | laws


def score_network(result: Any, truth: Network) -> Row:
    """A failure finds nothing, and counts as an alarm."""
    if result is None:
        return {"exact": False, "covered": False, "claimed": 0.0, "invented": False, "alarmed": True}
    true, terms = signed_terms(truth.reactions), [_terms(model) for model in result.networks]
    chances = [np.nan if model.probability is None else model.probability for model in result.networks]
    false: dict[tuple, float] = defaultdict(float)
    for held, chance in zip(terms, chances):
        for term in held - true:
            false[term] += chance
    return {
        "exact": terms[0] == true,
        "covered": true in terms[: len(result.credible)],
        "claimed": sum(chance for held, chance in zip(terms, chances) if held == terms[0]),
        "invented": any(chance > 0.9 for chance in false.values()),
        "alarmed": not result.adequate,
    }
