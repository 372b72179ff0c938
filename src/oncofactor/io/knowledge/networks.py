"""Network files in, and sub-networks out as GraphML."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from oncofactor.biomarkers.enrichment.networks import Network, make_network
from oncofactor.biomarkers.enrichment.subnetworks import Subnetwork
from oncofactor.io.files import PathLike, write_atomically
from oncofactor.io.knowledge.locations import locate, short_names
from oncofactor.io.tables.layout import open_table
from oncofactor.io.tables.reading import read_table
from oncofactor.notes import noted
from oncofactor.tables.columns import column_key
from oncofactor.tables.knowledge.networks import HEADERS, KINDS, MIN_SCORE, is_network_header

_GRAPHML_TYPES = {"b": "boolean", "i": "int"}


def locate_networks(names: Iterable[str], folder: Path = Path()) -> dict[Path, str | None]:
    """The file of each ``FILE`` or ``KIND=FILE``, as `locate` finds it, with the kind if one is given."""
    files: dict[Path, str | None] = {}
    for name in names:
        kind, _, rest = name.replace("signaling=", "signalling=", 1).partition("=")
        files[locate(rest if kind in KINDS else name, folder)] = kind if kind in KINDS else None
    return files


@noted
def read_network(
    paths: PathLike | Iterable[PathLike] | Mapping[Path, str | None], *, min_score: float = MIN_SCORE
) -> Network:
    """Read and join files in any layout that `make_network` knows.

    Parameters
    ----------
    paths : path, or a list or dict of them
        A dict gives the kind of each file's edges, or None to leave it to the layout.
    min_score : float
        The lowest combined score of a link from STRING.

    Returns
    -------
    Network
    """
    files = short_names(paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths])
    given = {Path(path): kind for path, kind in paths.items()} if isinstance(paths, Mapping) else {}
    kinds = {name: kind for name, path in files.items() if (kind := given.get(path))}
    return make_network({name: _read_edges(path) for name, path in files.items()}, kinds=kinds, min_score=min_score)


def _read_edges(path: Path) -> pd.DataFrame:
    if is_network_header((file := open_table(path)).names):
        return read_table(file, keep=lambda name: column_key(name) in HEADERS or name in file.names[:2])
    table = read_table(path, header=False)
    return table.set_axis(range(table.shape[1]), axis=1)


def write_graphml(subnetwork: Subnetwork, path: PathLike) -> None:
    """Write a sub-network as GraphML, which Cytoscape opens with File, Import, Network from File.

    Parameters
    ----------
    subnetwork : Subnetwork
        From `extract_subnetwork`.
    path : path
        The file to write.
    """
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    nodes = subnetwork.nodes.rename(columns={"gene": "name"})
    edges = subnetwork.edges.drop(columns=["source", "target"]).rename(columns={"kind": "interaction"})
    for element, table in (("node", nodes), ("edge", edges)):
        for name, column in table.items():
            kind = _GRAPHML_TYPES.get(column.dtype.kind, "string")
            ElementTree.SubElement(root, "key", {"id": name, "for": element, "attr.name": name, "attr.type": kind})
    graph = ElementTree.SubElement(root, "graph", id=subnetwork.stem, edgedefault="directed")
    ids = {gene: f"n{number}" for number, gene in enumerate(nodes["name"])}
    for row in nodes.to_dict("records"):
        _add_data(ElementTree.SubElement(graph, "node", id=ids[row["name"]]), row)
    for source, target, row in zip(
        subnetwork.edges["source"], subnetwork.edges["target"], edges.to_dict("records"), strict=True
    ):
        _add_data(ElementTree.SubElement(graph, "edge", source=ids[source], target=ids[target]), row)
    ElementTree.indent(root)
    with write_atomically(path) as stream:
        ElementTree.ElementTree(root).write(stream, encoding="utf-8", xml_declaration=True)


def _add_data(element: ElementTree.Element, row: Mapping[str, object]) -> None:
    for name, value in row.items():
        text = str(value).lower() if isinstance(value, bool) else re.sub(r"[\x00-\x1f]", " ", str(value))
        ElementTree.SubElement(element, "data", key=name).text = text
