"""Places for the nodes of a graph, such that distances on the page follow distances along its edges."""

import numpy as np

_ITERATIONS = 150


def _distances(count: int, edges: list[tuple[int, int, float]]) -> np.ndarray:
    """Shortest paths, by Floyd and Warshall. Pieces that are not joined lie a little apart."""
    distance = np.where(np.eye(count), 0.0, np.inf)
    for a, b, length in edges:
        distance[a, b] = distance[b, a] = length
    for via in range(count):
        distance = np.minimum(distance, distance[:, via, None] + distance[via])
    joined = np.isfinite(distance)
    return np.where(joined, distance, 0.6 * distance[joined].max() + min(length for *_, length in edges))


def _separate(places: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Push overlapping boxes apart, along the axis on which they overlap least."""
    needed = (sizes + sizes[:, None]) / 2 + 24
    for _ in range(_ITERATIONS):
        offsets = places[:, None] - places
        overlap = np.maximum(needed - np.abs(offsets), 0.0)
        push = (np.sign(offsets) * overlap * (overlap <= overlap[..., ::-1])).sum(axis=1)
        if np.abs(push).max() < 0.5:
            break
        places = places + 0.5 * push
    return places


def arrange(sizes: np.ndarray, edges: list[tuple[int, int, float]]) -> np.ndarray:
    """[node, xy] for boxes of [node, width and height], by stress majorisation from classical scaling.

    The long axis is level, and edges point rightwards on the whole.
    """
    distance = _distances(len(sizes), edges)
    centring = np.eye(len(sizes)) - 1 / len(sizes)
    values, vectors = np.linalg.eigh(-centring @ distance**2 @ centring / 2)
    places = vectors[:, -2:] * np.sqrt(np.maximum(values[-2:], 0.0))
    places += np.random.default_rng(0).normal(0.0, 3.0, places.shape)  # parts nodes with the same neighbours
    weight = np.divide(1.0, distance**2, out=np.zeros_like(distance), where=distance > 0)
    inverse = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight, hermitian=True)
    for _ in range(_ITERATIONS):
        pull = weight * distance / np.maximum(np.linalg.norm(places[:, None] - places, axis=2), 1e-9)
        places = inverse @ (pull.sum(axis=1)[:, None] * places - pull @ places)
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T
    if sum(places[b, 0] - places[a, 0] for a, b, _ in edges) < 0:
        places = -places
    return _separate(places, sizes)
