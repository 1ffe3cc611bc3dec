"""Places for the nodes of a graph, such that distances on the page follow distances along its edges."""

import numpy as np
from scipy.sparse.csgraph import shortest_path

_ITERATIONS = 150
_PAGE, _MARGIN = 1000.0, 40.0  # the width to aim for, and the space between pieces


def _distances(count: int, edges: list[tuple[int, int, float]]) -> np.ndarray:
    """Along the shortest paths; infinite between pieces that are not joined."""
    lengths = np.zeros((count, count))
    for a, b, length in edges:
        lengths[a, b] = length
    return shortest_path(lengths, directed=False)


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


def _embed(distance: np.ndarray) -> np.ndarray:
    """Stress majorisation from classical scaling, with the long axis level."""
    if distance.max() > 1.3 * _PAGE:  # chords in place of arcs bend a long chain into a half circle
        diameter = 2 * distance.max() / np.pi
        distance = diameter * np.sin(distance / diameter)
    centring = np.eye(len(distance)) - 1 / len(distance)
    values, vectors = np.linalg.eigh(-centring @ distance**2 @ centring / 2)
    places = vectors[:, -2:] * np.sqrt(np.maximum(values[-2:], 0.0))
    places += np.random.default_rng(0).normal(0.0, 3.0, places.shape)  # parts nodes with the same neighbours
    weight = np.divide(1.0, distance**2, out=np.zeros_like(distance), where=distance > 0)
    inverse = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight, hermitian=True, rtol=1e-10)
    for _ in range(_ITERATIONS):
        pull = weight * distance / np.maximum(np.linalg.norm(places[:, None] - places, axis=2), 1e-9)
        places = inverse @ (pull.sum(axis=1)[:, None] * places - pull @ places)
    return places @ np.linalg.svd(places, full_matrices=False)[2].T


def arrange(sizes: np.ndarray, edges: list[tuple[int, int, float]]) -> np.ndarray:
    """[node, xy] for boxes of [node, width and height], given each edge's ends and length.

    Edges point rightwards on the whole. Pieces that are not joined are set in rows, like words.
    """
    distance, places = _distances(len(sizes), edges), np.zeros_like(sizes)
    piece = np.isfinite(distance).argmax(axis=1)  # named by its first node
    left = top = bottom = 0.0
    for first in np.unique(piece):
        own = np.flatnonzero(piece == first)
        places[own] = _embed(distance[np.ix_(own, own)])
        backwards = sum(places[b, 0] - places[a, 0] for a, b, _ in edges if piece[a] == first) < 0
        found = _separate(-places[own] if backwards else places[own], sizes[own])
        found -= (found - sizes[own] / 2).min(axis=0)
        width, height = (found + sizes[own] / 2).max(axis=0)
        if left + width > _PAGE:
            left, top = 0.0, bottom
        places[own] = found + (left, top)
        left, bottom = left + width + _MARGIN, max(bottom, top + height + _MARGIN)
    return places
