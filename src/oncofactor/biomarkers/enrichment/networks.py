"""Networks of genes, from tables as their publishers lay them out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from oncofactor.biomarkers.enrichment.differential import find_columns
from oncofactor.biomarkers.enrichment.universe import naming_scheme
from oncofactor.biomarkers.genes import GeneNames
from oncofactor.errors import InputError, blaming, examples
from oncofactor.notes import logger
from oncofactor.tables.columns import MISSING, column_key

log = logger(__name__)

TRANSCRIPTION, SIGNALLING, INTERACTION = KINDS = ("transcription", "signalling", "interaction")
MIN_SCORE = 0.7

_DIRECTED_ENDS = (
    ("sourcegenesymbol", "targetgenesymbol"),
    ("source", "target"),
    ("tf", "target"),
    ("tf", "gene"),
    ("tf", "targetgene"),
    ("regulator", "target"),
    ("regulator", "gene"),
    ("from", "to"),
)
_UNDIRECTED_ENDS = (
    ("genea", "geneb"),
    ("gene1", "gene2"),
    ("node1", "node2"),
    ("protein1", "protein2"),
    ("proteina", "proteinb"),
    ("preferrednamea", "preferrednameb"),
    ("ensemblgeneida", "ensemblgeneidb"),
    ("officialsymbolinteractora", "officialsymbolinteractorb"),
    ("interactora", "interactorb"),
)
_SIGN_HEADERS = ("weight", "mor", "sign", "effect", "mode", "regulation", "direction", "interaction")
_SIGN_WORDS = {
    1.0: ("activat", "up", "stimul", "induc", "positive", "+"),
    -1.0: ("repress", "inhibit", "down", "suppress", "negative", "-"),
    0.0: ("unknown", "form complex", "?"),
}
_UNDIRECTED_WORDS = ("pp", "ppi", "binds", "binding", "interacts")
_NO_NAME = ("", "NA", "-")
_TEXT = "string[pyarrow]"
_OTHER_PAIRS = (("entitya", "entityb"), ("stringproteinid", "preferredname"))
HEADERS = frozenset(
    {header for pair in (*_DIRECTED_ENDS, *_UNDIRECTED_ENDS, *_OTHER_PAIRS) for header in pair}
    | {*_SIGN_HEADERS, "combinedscore", "typea", "typeb", "symbola", "symbolb", "mechanism", "type", "sources"}
    | {"isdirected", "isstimulation", "isinhibition", "consensusstimulation", "consensusinhibition", "ncbitaxidtarget"}
)
"""Every column that is read, as `column_key` spells it."""


@dataclass(frozen=True)
class Network:
    """`edges` has `source`, `target`, `weight` (signed; 0 if the sign is unknown), `kind` and `origin`.

    A transcription edge changes its target's expression, a signalling edge its activity, and an interaction has no
    direction.
    """

    edges: pd.DataFrame

    def translated(self, names: GeneNames) -> "Network":
        """The network in approved symbols, less the edges from a gene to itself."""
        nodes, ends = self._coded
        codes, symbols = pd.factorize(pd.Index(names.symbols(nodes, "the networks"), dtype=_TEXT))
        source, target = codes[ends]
        edges = self.edges.assign(source=symbols.array.take(source), target=symbols.array.take(target))
        samples = edges.groupby("origin").head(500).groupby("origin")["target"]
        schemes = {naming_scheme(targets.tolist()): origin for origin, targets in samples}
        if len(schemes) > 1:
            found = " and ".join(f"{origin} has {scheme}" for scheme, origin in schemes.items())
            raise InputError(f"The networks cannot be joined: {found}. {names.remedy}")
        return Network(edges[source != target])

    def touching(self, genes: Iterable[str], *, both_ends: bool = False) -> pd.DataFrame:
        """The edges with one end, or both, among `genes`."""
        nodes, ends = self._coded
        inside = nodes.isin(list(genes))[ends]
        return self.edges[inside.all(axis=0) if both_ends else inside.any(axis=0)]

    @cached_property
    def _coded(self) -> tuple[pd.Index, np.ndarray]:
        codes, nodes = pd.factorize(pd.concat([self.edges["source"], self.edges["target"]]))
        return nodes, codes.reshape(2, -1)

    def of_kind(self, kind: str) -> pd.DataFrame:
        """The edges of one kind."""
        return self.edges[self.edges["kind"] == kind]


def make_network(
    tables: Network | pd.DataFrame | Sequence[pd.DataFrame] | Mapping[str, pd.DataFrame],
    *,
    kinds: Mapping[str, str] | None = None,
    min_score: float = MIN_SCORE,
) -> Network:
    """Join tables from CollecTRI, TRRUST, SIGNOR, OmniPath, STRING, BioGRID or HuRI, and plain edge lists.

    Each layout implies the kind of its edges; `kinds` sets it for the tables that it names. STRING's links need
    a combined score of `min_score`, and its table of protein names among `tables`.
    """
    if isinstance(tables, Network):
        return tables
    if not isinstance(tables, Mapping):
        listed = [tables] if isinstance(tables, pd.DataFrame) else tables
        tables = {f"network {number}": table for number, table in enumerate(listed, 1)}
    proteins = {origin: table for origin, table in tables.items() if _has(table, "stringproteinid", "preferredname")}
    parts = []
    for origin, table in tables.items():
        if origin not in proteins:
            with blaming(origin):
                edges = _name_proteins(_edges(table, min_score), list(proteins.values()))
                parts.append(_finish(edges, origin, (kinds or {}).get(origin)))
    if not parts:
        raise InputError("No table of edges was given. Give a network such as CollecTRI.")
    return Network(pd.concat(parts, ignore_index=True))


def is_network_header(cells: Sequence[str]) -> bool:
    """Whether a file's first row names its columns, as opposed to being an edge."""
    plain = set(map(column_key, cells))
    return any(plain.issuperset(pair) for pair in (*_DIRECTED_ENDS, *_UNDIRECTED_ENDS, *_OTHER_PAIRS))


def _has(table: pd.DataFrame, *headers: str) -> bool:
    return len(find_columns(table, headers)) == len(headers)


def _text(table: pd.DataFrame, *headers: str) -> pd.Series:
    """The first of these columns that the table has, as text; empty texts if it has none."""
    columns = find_columns(table, headers)
    return _as_text(columns[0] if columns else pd.Series("", table.index))


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(_TEXT).fillna("").str.strip()


def _frame(source: pd.Series, target: pd.Series, weight: np.ndarray | float, kind: np.ndarray | str) -> pd.DataFrame:
    return pd.DataFrame({"source": source.array, "target": target.array, "weight": weight, "kind": kind})


def _edges(table: pd.DataFrame, min_score: float) -> pd.DataFrame:
    if _has(table, "entitya", "entityb"):
        return _signor_edges(table)
    if _has(table, "isstimulation", "isinhibition"):
        return _omnipath_edges(table)
    if ends := next((pair for pair in _DIRECTED_ENDS if _has(table, *pair)), None):
        # Signalling tools (CARNIVAL, COSMOS) call the sign "interaction"; regulon tools call it "weight" or "mor".
        is_sif = _has(table, "interaction") and not find_columns(table, _SIGN_HEADERS[:-1])
        kind = SIGNALLING if is_sif and ends[0] == "source" else TRANSCRIPTION
        return _signed_edges(_text(table, ends[0]), _text(table, ends[1]), _text(table, *_SIGN_HEADERS), kind)
    if ends := next((pair for pair in _UNDIRECTED_ENDS if _has(table, *pair)), None):
        table = _confident(table, min_score)
        return _frame(_text(table, ends[0]), _text(table, ends[1]), 0.0, INTERACTION)
    if table.shape[1] < 2 or not all(isinstance(column, int) for column in table.columns):
        raise InputError(
            f"the columns {examples(table.columns)} are not those of a network. Name them source, target and weight, "
            "or gene_a and gene_b if the edges have no direction."
        )
    return _headerless_edges([_as_text(table[column]) for column in table.columns[:3]])


def _headerless_edges(columns: list[pd.Series]) -> pd.DataFrame:
    """TRRUST (source, target, sign), SIF (source, sign, target), HuRI (two Ensembl ids) or regulator and target."""
    if len(columns) == 2:
        is_huri = all(column.str.startswith("ENSG").all() for column in columns)
        return _frame(columns[0], columns[1], 0.0, INTERACTION if is_huri else TRANSCRIPTION)
    if all(map(_is_relation, columns[1].unique())):
        return _signed_edges(columns[0], columns[2], columns[1], SIGNALLING)
    return _signed_edges(columns[0], columns[1], columns[2], TRANSCRIPTION)


def _is_relation(word: str) -> bool:
    return word in ("1", "+1", "-1") or (word.islower() and _weight(word) is not None)


def _signed_edges(source: pd.Series, target: pd.Series, signs: pd.Series, kind: str) -> pd.DataFrame:
    undirected = signs.str.lower().isin(_UNDIRECTED_WORDS).to_numpy(dtype=bool)
    return _frame(source, target, _weights(signs), np.where(undirected, INTERACTION, kind))


def _signor_edges(table: pd.DataFrame) -> pd.DataFrame:
    """Edges between proteins. Complexes, families and chemicals have names that would pass for aliases of genes."""
    kept = _text(table, "typea").isin(["protein", ""]) & _text(table, "typeb").isin(["protein", ""])
    table = table[kept.to_numpy(dtype=bool)]
    effect = _text(table, "effect", "interaction")
    changes_expression = _text(table, "mechanism").str.startswith("transcriptional") | effect.str.contains(
        "by expression|by repression"
    )
    kind = np.where(changes_expression.to_numpy(dtype=bool), TRANSCRIPTION, SIGNALLING)
    return _frame(_text(table, "symbola", "entitya"), _text(table, "symbolb", "entityb"), _weights(effect), kind)


def _omnipath_edges(table: pd.DataFrame) -> pd.DataFrame:
    if (is_human := (_text(table, "ncbitaxidtarget") == "9606").to_numpy(dtype=bool)).any():
        table = table[is_human]

    def flag(*headers: str) -> np.ndarray:
        return _text(table, *headers).str.lower().isin(["1", "true", "1.0"]).to_numpy(dtype=bool)

    consensus = flag("consensusstimulation").astype(float) - flag("consensusinhibition")
    weight = np.where(consensus != 0, consensus, flag("isstimulation").astype(float) - flag("isinhibition"))
    if _has(table, "type"):
        changes_expression = _text(table, "type").str.contains("transcriptional").to_numpy(dtype=bool)
    else:
        changes_expression = np.full(
            len(table), _text(table, "sources").str.contains("CollecTRI|DoRothEA").mean() > 0.9
        )
    directed = flag("isdirected") | (not _has(table, "isdirected"))
    kind = np.where(changes_expression, TRANSCRIPTION, np.where(directed, SIGNALLING, INTERACTION))
    return _frame(_text(table, "sourcegenesymbol", "source"), _text(table, "targetgenesymbol", "target"), weight, kind)


def _confident(table: pd.DataFrame, min_score: float) -> pd.DataFrame:
    """STRING's downloads score from 0 to 1,000, and its web exports from 0 to 1."""
    if not _has(table, "combinedscore"):
        return table
    score = _weights(_text(table, "combinedscore"))
    return table[score / (1000 if score.max(initial=0) > 1 else 1) >= min_score]


def _name_proteins(edges: pd.DataFrame, proteins: list[pd.DataFrame]) -> pd.DataFrame:
    if not edges["source"].head(100).str.contains(r"^\d+\.ENS[A-Z]*P\d").any():
        return edges
    if not proteins:
        raise InputError(
            "STRING's links name proteins by id. Give its protein.info file as another network "
            "(`oncofactor resources fetch string-names`)."
        )
    symbols = dict(zip(_text(proteins[0], "stringproteinid"), _text(proteins[0], "preferredname"), strict=True))
    return edges.assign(**{end: _as_text(edges[end].map(symbols)) for end in ("source", "target")})


def _weights(cells: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    weights = [_weight(text) for text in distinct]
    if unknown := [text for text, weight in zip(distinct, weights, strict=True) if weight is None]:
        raise InputError(
            f"{examples(unknown, 3)} cannot be read as the sign or weight of an edge. Use numbers such as 1 and -1, "
            "or Activation, Repression and Unknown, under a header of source, target and weight."
        )
    return np.array(weights, dtype=float)[codes]


def _weight(text: str) -> float | None:
    word = text.lower().replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if word in (*MISSING, *_UNDIRECTED_WORDS):
        return 0.0
    try:
        return float(word) if np.isfinite(float(word)) else None
    except ValueError:
        is_word = not any(map(str.isdigit, word))
        return next((sign for sign, starts in _SIGN_WORDS.items() if is_word and word.startswith(starts)), None)


def _finish(edges: pd.DataFrame, origin: str, kind: str | None) -> pd.DataFrame:
    if kind is not None and kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of edge. Choose from {examples(KINDS)}.")
    edges = edges[~edges["source"].isin(_NO_NAME) & ~edges["target"].isin(_NO_NAME)]
    if edges.empty:
        raise InputError("there is no edge between two genes. Check the file, or lower --min-score for STRING.")
    edges = edges.assign(kind=kind or edges["kind"], origin=origin)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in edges["kind"].value_counts().items())
    log.info("%s: %s edges.", origin, counts)
    return edges


def merge_edges(edges: pd.DataFrame, keys: Sequence[str] = ("source", "target")) -> pd.DataFrame:
    """One row for each value of `keys`, with its largest weight, or 0 if the sources disagree on the sign."""
    pairs = edges.groupby(list(keys), sort=False)["weight"].agg(["min", "max"]).reset_index()
    weight = np.where(pairs["min"] >= 0, pairs["max"], np.where(pairs["max"] <= 0, pairs["min"], 0.0))
    return pairs[list(keys)].assign(weight=weight)
