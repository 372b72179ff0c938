"""A sub-network drawn in rings: the candidate in the middle, then relays and regulators, and the genes outside."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.biomarkers.enrichment.subnetworks import Subnetwork
from oncofactor.report.drawing import Drawing
from oncofactor.report.figures import PALETTE, label

MOST_GENES = 48
_RADII = {"candidate": 0.0, "relay": 88.0, "regulator": 165.0, "gene": 250.0}
_CENTRE = 350
_DARK, _WHITE = "#444444", "#FFFFFF"
_DASHES = {"transcription": (), "signalling": (7, 3), "interaction": (1.5, 3)}
_FILLS = {1: PALETTE[1], -1: PALETTE[0], 0: "#777777"}


class _Node(NamedTuple):
    name: str
    role: str
    fill: str
    angle: float
    x: float
    y: float
    width: float
    height: float


def subnetwork_caption(subnetwork: Subnetwork) -> str:
    """What the drawing shows."""
    genes = int((subnetwork.nodes["role"] == "gene").sum())
    return subnetwork.describe() + (f" The {MOST_GENES} best linked are drawn." if genes > MOST_GENES else "")


def draw_subnetwork(subnetwork: Subnetwork) -> str:
    """The sub-network as SVG.

    Parameters
    ----------
    subnetwork : Subnetwork
        From `extract_subnetwork`.

    Returns
    -------
    str
    """
    return subnetwork_drawing(subnetwork).svg().decode()


def subnetwork_drawing(subnetwork: Subnetwork) -> Drawing:
    """The paths from the candidate to the query's genes, over the interactions among them."""
    edges = subnetwork.edges.sort_values("kind", ascending=False).drop_duplicates(["source", "target"])
    edges = edges[edges["on_path"] | (edges["kind"] == "interaction")]
    nodes = _place(subnetwork.nodes, edges[edges["on_path"]])
    edges = edges[edges["source"].isin(list(nodes)) & edges["target"].isin(list(nodes))]
    drawing = Drawing(2 * _CENTRE, 2 * _CENTRE + 50)
    for edge in edges.sort_values("on_path", kind="stable").itertuples():
        source, target = nodes[edge.source], nodes[edge.target]
        is_main = "gene" not in (source.role, target.role) or "candidate" in (source.role, target.role)
        colour = _DARK if is_main else "#AAAAAA" if edge.on_path else "#D5D5D5"
        _arrow(drawing, _ends(source, target), edge.kind, None if edge.kind == "interaction" else edge.sign, colour)
    for node in nodes.values():
        _draw_node(drawing, node)
    _draw_key(drawing)
    return drawing


def _place(nodes: pd.DataFrame, paths: pd.DataFrame) -> dict[str, _Node]:
    """Genes are grouped by the regulators that reach them, and each inner node faces the nodes that it leads to."""
    roles = dict(zip(nodes["gene"].tolist(), nodes["role"].tolist(), strict=True))
    linked: dict[str, set[str]] = {gene: set() for gene in roles}
    for source, target in zip(paths["source"].tolist(), paths["target"].tolist(), strict=True):
        linked[source].add(target)
        linked[target].add(source)
    rings = {role: [gene for gene in roles if roles[gene] == role] for role in _RADII}
    hubs = rings["candidate"] + rings["regulator"]
    genes = sorted(rings["gene"], key=lambda gene: (hubs[0] not in linked[gene], -len(linked[gene])))[:MOST_GENES]
    genes.sort(key=lambda gene: [hub not in linked[gene] for hub in hubs[1:]])
    angles = {gene: 2 * math.pi * (place + 0.5) / len(genes) for place, gene in enumerate(genes)}
    for role in ("regulator", "relay", "candidate"):
        angles |= _spread(
            {gene: _mean_angle([angles[one] for one in sorted(linked[gene]) if one in angles]) for gene in rings[role]}
        )
    placed = {}
    for node in nodes[nodes["gene"].isin(list(angles))].itertuples():
        name, angle, radius = label(node.gene, 11), angles[node.gene], _RADII[node.role]
        size = (6.0, 6.0) if node.role == "gene" else (4.3 * len(name) + 7, 10.0)
        fill = _FILLS[node.direction] if node.in_query else _WHITE
        x, y = _CENTRE + radius * math.cos(angle), _CENTRE + radius * math.sin(angle)
        placed[node.gene] = _Node(name, node.role, fill, math.degrees(angle) % 360, x, y, *size)
    return placed


def _mean_angle(angles: list[float]) -> float:
    return math.atan2(sum(map(math.sin, angles)), sum(map(math.cos, angles))) % (2 * math.pi)


def _spread(wanted: dict[str, float]) -> dict[str, float]:
    """Evenly spaced angles in the order of the wanted ones, turned to lie near them."""
    even = {
        gene: 2 * math.pi * place / len(wanted) for place, gene in enumerate(sorted(wanted, key=wanted.__getitem__))
    }
    turn = _mean_angle([wanted[gene] - angle for gene, angle in even.items()])
    return {gene: angle + turn for gene, angle in even.items()}


def _ends(source: _Node, target: _Node) -> tuple[complex, complex]:
    """A line that stops just short of its target's outline, so that its head shows."""
    start, end = complex(source.x, source.y), complex(target.x, target.y)
    way = end - start
    return start, end - way / max(abs(way.real) / (target.width + 2), abs(way.imag) / (target.height + 2), 1)


def _arrow(drawing: Drawing, ends: tuple[complex, complex], kind: str, sign: int | None, colour: str = _DARK) -> None:
    """A line with a point if it activates, a bar if it inhibits, and a diamond if its sign is unknown."""
    start, end = ends
    drawing.line([start.real, end.real], [start.imag, end.imag], colour, 1, _DASHES[kind])
    if sign is not None and start != end:
        shape = {1: [0, -8 + 3.5j, -8 - 3.5j], -1: [5j, -5j, -2 - 5j, -2 + 5j], 0: [0, -3 + 3j, -6, -3 - 3j]}[sign]
        head = end + np.array(shape) * (end - start) / abs(end - start)
        drawing.polygon(head.real, head.imag, colour)


def _draw_node(drawing: Drawing, node: _Node) -> None:
    if node.role == "gene":
        drawing.dots([node.x], [node.y], node.fill, node.width)
        is_left, turn = 90 < node.angle < 270, math.radians(node.angle)
        offset = complex(10, -4 if is_left else 4) * complex(math.cos(turn), math.sin(turn))
        angle = 180 * is_left - node.angle
        drawing.text(node.x + offset.real, node.y + offset.imag, node.name, "end" if is_left else "start", angle=angle)
        return
    box = (node.x - node.width, node.y - node.height, 2 * node.width, 2 * node.height)
    drawing.box(*box, node.fill, stroke="#000000", width=2.5 if node.role == "candidate" else 1)
    drawing.text(
        node.x, node.y + 4, node.name, "middle", bold=True, colour="#000000" if node.fill == _WHITE else _WHITE
    )


def _draw_key(drawing: Drawing) -> None:
    y = 2 * _CENTRE + 12
    fills = {"up": _FILLS[1], "down": _FILLS[-1], "no direction": _FILLS[0], "not in the list": _WHITE}
    for place, (text, fill) in enumerate(fills.items()):
        drawing.box(34 + 112 * place, y - 6, 12, 12, fill, stroke=_DARK)
        drawing.text(54 + 112 * place, y + 4, text)
    lines: dict[str, tuple[str, int | None]] = {kind: (kind, None) for kind in _DASHES}
    lines |= {text: ("transcription", sign) for text, sign in (("activates", 1), ("inhibits", -1), ("sign unknown", 0))}
    for place, (text, (kind, sign)) in enumerate(lines.items()):
        start = complex(20 + 112 * place, y + 24)
        _arrow(drawing, (start, start + 28), kind, sign)
        drawing.text(start.real + 34, y + 28, text)
