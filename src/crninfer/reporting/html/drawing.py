"""A network as the shapes of an SVG drawing: species, and a numbered node for each reaction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.network.expressions import TEMPERATURE
from crninfer.network.reaction import Reaction
from crninfer.reporting.estimates import Row, leading, rows_of
from crninfer.reporting.html.layout import arrange
from crninfer.reporting.html.lettering import width_of, wrapped
from crninfer.reporting.summary import SURE, unmeasured
from crninfer.reporting.wording import arrowed
from crninfer.results.record import Record

MAX_REACTIONS = 60
_GAP = 46  # between the boxes at the ends of an edge
_FONT, _LINE, _ROOM = 14, 17, 170  # of a name: its size, the distance between its lines, and their length
_ALONG = np.linspace(0, 1, 60)[:, None]


@dataclass(frozen=True)
class Node:
    kind: str  # species, unmeasured, nothing, reaction or doubtful
    label: str
    title: str

    @property
    def lines(self) -> list[tuple[str, float]]:
        """Each line of the label, with how far its foot is below the centre."""
        lines = wrapped(self.label, _ROOM, _FONT)
        return [(line, 5 + _LINE * (i - (len(lines) - 1) / 2)) for i, line in enumerate(lines)]

    @cached_property
    def size(self) -> tuple[float, float]:
        if self.kind in ("species", "unmeasured"):
            widths = [round(width_of(line, _FONT)) for line, _ in self.lines]
            return max([18.0, *widths]) + 20, 13.0 + _LINE * len(widths)
        return (14.0, 16.0) if self.kind == "nothing" else (max(20.0, 8.0 + 6 * len(self.label)), 20.0)


@dataclass(frozen=True)
class Link:
    """Between a reaction's node and another."""

    reaction: int
    other: int
    role: str  # reactant, product or catalyst
    count: float
    looped: bool = False  # the species is on both sides, so its two edges must bow apart


@dataclass(frozen=True)
class Edge:
    path: str
    head: str  # the arrowhead's corners; empty unless it leads to a product
    classes: str
    count: str  # a coefficient other than 1
    count_at: tuple[float, float]


@dataclass(frozen=True)
class Drawing:
    box: tuple[float, ...]  # left, top, width, height
    nodes: list[tuple[Node, float, float]]
    edges: list[Edge]
    caption: str  # what its styles mean
    selection: str  # what it leaves out


def _is_turnover(reaction: Reaction, relaxing: set[str]) -> bool:
    """`0 -> X` or `X -> 0`, for a species that the table of homeostasis covers."""
    both = reaction.reactants + reaction.products
    return len(both) == 1 and both[0][0] in relaxing and both[0][1] == 1


def _graph(rows: list[Row], amounts: set[str], hidden: set[str]) -> tuple[list[Node], list[Link]]:
    def involved(reaction: Reaction) -> list[str]:
        """With the species and conditions that only its rate names."""
        return list(dict.fromkeys([*reaction.species, *(name for name in reaction.names if name in amounts)]))

    names = list(dict.fromkeys(name for row in rows for name in involved(row.estimate.reaction)))
    nodes = [Node("unmeasured" if name in hidden else "species", name, name) for name in names]
    links = []
    for row in rows:
        reaction, hub = row.estimate.reaction, len(nodes)
        doubtful = not reaction.k or (row.probability is not None and row.probability < SURE)
        title = f"{arrowed(reaction.equation)}; {row.constant}"
        nodes.append(Node("doubtful" if doubtful else "reaction", str(row.number), title))
        catalysts = [name for name in involved(reaction) if name not in reaction.change]
        links += [Link(hub, names.index(name), "catalyst", 1) for name in catalysts]
        both = dict(reaction.reactants).keys() & dict(reaction.products).keys()
        for role, side in (("reactant", reaction.reactants), ("product", reaction.products)):
            found = [Link(hub, names.index(x), role, n, x in both) for x, n in side if x not in catalysts]
            links += found or [Link(hub, len(nodes), role, 1)]
            nodes += [] if found else [Node("nothing", "∅", "nothing that the model tracks")]
    return nodes, links


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.hypot(*vector)), 1e-9)


def _spelled(*points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _edge(link: Link, nodes: list[Node], places: np.ndarray, flow: np.ndarray) -> Edge:
    """A curve that leaves the reaction along its flow, and stops at the other node's box."""
    start, end = places[link.reaction], places[link.other]
    side = {"reactant": -1, "product": 1, "catalyst": 0}[link.role]
    bend = start + side * 0.45 * np.hypot(*(end - start)) * flow
    bend += link.looped * side * 0.35 * (end - start)[::-1] * (-1, 1)
    curve = (1 - _ALONG) ** 2 * start + 2 * _ALONG * (1 - _ALONG) * bend + _ALONG**2 * end
    inside = (np.abs(curve - end) < np.array(nodes[link.other].size) / 2 + 2).all(axis=1)
    last = max(int(inside.argmax()) - 1, 1)
    tip, bend = curve[last], start + _ALONG[last] * (bend - start)
    forward = _unit(tip - bend)
    across, head = np.array([-forward[1], forward[0]]), ""
    if link.role == "product":
        head = _spelled(tip, tip - 10 * forward + 4 * across, tip - 10 * forward - 4 * across)
        tip = tip - 6 * forward
    x, y = (curve[int(0.6 * last)] + 9 * across).round(1).tolist()
    path, classes = f"M{_spelled(start)}Q{_spelled(bend, tip)}", f"{link.role} {nodes[link.reaction].kind}"
    return Edge(path, head, classes, "" if link.count == 1 else f"{link.count:g}", (x, y))


def _caption(record: Record, nodes: list[Node], links: list[Link]) -> str:
    present = {*(node.kind for node in nodes), *(link.role for link in links)}
    present |= {"homeostasis"} if record.extras.get("homeostasis") else set()
    unlikely = "" if record.best.probability is None else f"a probability under {SURE:.0%}, or "
    meanings = {
        "doubtful": f"An amber reaction has {unlikely}a constant of zero.",
        "unmeasured": "A dashed species is not measured on its own.",
        "catalyst": "A dotted line joins what changes a rate but is not used up, such as a catalyst.",
        "nothing": "∅ is anything that the model does not track.",
        "homeostasis": "Relaxation to baselines is not drawn.",
    }
    return " ".join(text for kind, text in meanings.items() if kind in present)


def draw(record: Record) -> Drawing | None:
    """The best network; None if it has nothing to draw."""
    relaxing = {entry["species"] for entry in record.extras.get("homeostasis") or ()}
    rows = [row for row in rows_of(record) if not _is_turnover(row.estimate.reaction, relaxing)]
    if not rows:
        return None
    shown = leading(rows, MAX_REACTIONS)
    amounts = {*record.species, *record.data.conditions} - {TEMPERATURE}
    nodes, links = _graph(shown, amounts, {record.species[i] for i in unmeasured(record)})
    sizes = np.array([node.size for node in nodes])
    reach = _GAP + 0.42 * sizes[:, 0]
    ends = [(k.other, k.reaction) if k.role == "reactant" else (k.reaction, k.other) for k in links]
    places = arrange(sizes, [(a, b, reach[a] + reach[b] - _GAP) for a, b in ends])
    flow = np.zeros_like(places)
    for link, (a, b) in zip(links, ends):
        flow[link.reaction] += (link.role != "catalyst") * _unit(places[b] - places[a])
    edges = [_edge(link, nodes, places, _unit(flow[link.reaction])) for link in links]
    low, high = (places - sizes / 2).min(axis=0) - 16, (places + sizes / 2).max(axis=0) + 16
    placed = [(node, x, y) for node, (x, y) in zip(nodes, places.round(1).tolist())]
    which = f"first {len(shown)}" if record.best.probability is None else f"{len(shown)} most probable"
    selection = f"Only the {which} of {len(rows)} reactions are drawn." * (len(shown) < len(rows))
    box = tuple(np.append(low, high - low).round().tolist())
    return Drawing(box, placed, edges, _caption(record, nodes, links), selection)
