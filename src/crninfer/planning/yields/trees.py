"""Tree surrogates. Each member learns from a bootstrap sample, and their spread is the uncertainty."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from crninfer.errors import require_extra
from crninfer.planning.prices import Floats, Rows
from crninfer.planning.yields.belief import Belief
from crninfer.planning.yields.factors import Factor, blocks

_FLOOR = 0.01  # members agree exactly on constant data, and that is no proof


def _tree(seed: int) -> Any:
    require_extra("planning", "sklearn")
    from sklearn.tree import DecisionTreeRegressor

    return DecisionTreeRegressor(max_features=1 / 3, random_state=seed)


def _booster(seed: int) -> Any:
    require_extra("planning", "xgboost", "sklearn")
    from xgboost import XGBRegressor

    return XGBRegressor(
        n_estimators=40, max_depth=5, learning_rate=0.2, colsample_bynode=0.5, n_jobs=1, random_state=seed
    )


ENSEMBLES: dict[str, tuple[Callable[[int], Any], int]] = {"forest": (_tree, 100), "xgboost": (_booster, 12)}
"""How to make a member from a seed, and how many to make."""


def ensemble_belief(
    name: str, factors: Sequence[Factor], known: Rows, values: Floats, rows: Rows, rng: np.random.Generator
) -> Belief:
    """The noise is the part of the out-of-bag error that the members' spread does not account for."""

    def matrix(part: Rows) -> np.ndarray:
        return np.hstack([factor.columns(part) for factor in factors], dtype=np.float32)

    def predict(part: Rows) -> Floats:
        features = matrix(part)
        return np.column_stack([member.predict(features) for member in members]).astype(float)

    make, count = ENSEMBLES[name]
    training = matrix(known)
    samples = rng.integers(len(known), size=(count, len(known)))
    members = [make(int(rng.integers(2**31))).fit(training[s], values[s]) for s in samples]

    unseen = np.ma.masked_array(predict(known), mask=False)
    unseen[samples.T, np.arange(count)] = np.ma.masked
    excess = ((unseen.mean(axis=1) - values) ** 2 - unseen.var(axis=1)).compressed()
    noise = max(float(excess.mean()) if len(excess) else 0.0, _FLOOR)

    spread = np.vstack([predict(part) for part in blocks(rows, training.shape[1])])
    mean = spread.mean(axis=1)
    spread -= mean[:, None]
    spread /= np.sqrt(count - 1)
    return Belief(
        mean,
        np.einsum("ij,ij->i", spread, spread) + _FLOOR,
        noise,
        lambda a, b: spread[a] @ spread[b].T + _FLOOR * np.equal.outer(a, b),
        float(values.max()),
    )
