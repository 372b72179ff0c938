"""A sub-network drawn in rings: the candidate in the middle, then relays and regulators, and the genes outside."""

import math
from typing import Any, NamedTuple

import pandas as pd

from oncofactor.biomarkers.enrichment.subnetworks import Subnetwork
from oncofactor.report.figures import PALETTE, label
from oncofactor.report.page import Page

MOST_GENES = 48
_RADII = {"candidate": 0.0, "relay": 88.0, "regulator": 165.0, "gene": 250.0}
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


def add_subnetwork(page: Page, subnetwork: Subnetwork) -> None:
    """Add the drawing of a sub-network to a report."""
    genes = int((subnetwork.nodes["role"] == "gene").sum())
    caption = subnetwork.describe() + (f" The {MOST_GENES} best linked are drawn." if genes > MOST_GENES else "")
    page.svg(f"network_{subnetwork.stem}", draw_subnetwork(subnetwork).encode(), caption)


def draw_subnetwork(subnetwork: Subnetwork) -> str:
    """The sub-network as SVG."""
    edges = subnetwork.edges.sort_values("kind", ascending=False).drop_duplicates(["source", "target"])
    edges = edges[edges["on_path"] | (edges["kind"] == "interaction")]
    nodes = _place(subnetwork.nodes, edges[edges["on_path"]])
    edges = edges[edges["source"].isin(list(nodes)) & edges["target"].isin(list(nodes))]
    lines = [_line(nodes[edge.source], nodes[edge.target], edge) for edge in edges.sort_values("on_path").itertuples()]
    return Page.render("subnetwork.html", nodes=nodes.values(), lines=lines, fills=_FILLS)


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
        name, angle, radius = label(node.gene, 14), angles[node.gene], _RADII[node.role]
        size = (6.0, 6.0) if node.role == "gene" else (4.3 * len(name) + 7, 10.0)
        fill = _FILLS[node.direction] if node.in_query else "#FFFFFF"
        x, y = radius * math.cos(angle), radius * math.sin(angle)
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


def _line(source: _Node, target: _Node, edge: Any) -> dict[str, Any]:
    """A line that stops just short of its target's outline, so that its head shows."""
    across, down = target.x - source.x, target.y - source.y
    inside = 1 / max(abs(across) / (target.width + 2), abs(down) / (target.height + 2), 1)
    ends = (source.x, source.y, target.x - inside * across, target.y - inside * down)
    head = "" if edge.kind == "interaction" else ("unknown", "activates", "inhibits")[edge.sign]
    is_main = "gene" not in (source.role, target.role) or "candidate" in (source.role, target.role)
    return {
        "ends": [round(end, 1) for end in ends],
        "head": head,
        "kind": edge.kind,
        "on_path": edge.on_path,
        "main": is_main,
    }
