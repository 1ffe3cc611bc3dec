"""Rules that turn penalised estimates into a network. Each returns which reactions to keep."""

import numpy as np

from crninfer.fitting.optimisers.penalties import SMALLEST

DEFAULT_THRESHOLD = 1e-2
_LEAST_GAP = 3.0  # a smaller ratio between neighbours is no gap


def ratio_cutoff(estimates: np.ndarray, threshold: float = DEFAULT_THRESHOLD) -> np.ndarray:
    """Keep what lies above the largest ratio of sorted neighbours (Foo et al., arXiv 2505.15653).

    Zeros count as the lower bound 1e-10, and of equal gaps the lowest wins. With one candidate,
    or no gap, the fixed threshold decides.
    """
    ordered = np.sort(np.maximum(estimates, SMALLEST))
    ratios = ordered[1:] / ordered[:-1]
    if ratios.max(initial=0.0) < _LEAST_GAP:
        return fixed_threshold(estimates, threshold)
    return estimates > ordered[np.argmax(ratios >= ratios.max() * (1 - 1e-9))]


def fixed_threshold(estimates: np.ndarray, threshold: float = DEFAULT_THRESHOLD) -> np.ndarray:
    return estimates > threshold


CUTOFFS = {"ratio": ratio_cutoff, "threshold": fixed_threshold}
