"""One spelling for each gene, whatever symbol or identifier a file uses for it."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import oncofactor
from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.tables.columns import column_key
from oncofactor.tables.missing import NO_NAME

log = logger(__name__)

UNRESOLVED = ("ambiguous", "spreadsheet date", "not human", "unknown")

# How the headers start in HGNC's complete set and in its custom download. Later kinds take precedence.
_HEADERS = {
    "alias": ("aliassymbol", "synonyms"),
    "uniprot": ("uniprotid",),
    "previous symbol": ("prevsymbol", "previoussymbol"),
    "hgnc": ("hgncid",),
    "ensembl": ("ensemblgeneid", "ensemblid"),
    "entrez": ("entrezid", "ncbigeneid", "entrezgeneid"),
}
_ENSEMBL = r"ENS[A-Z]*G\d+(?:\.\d+)?(?:_PAR_Y)?"
_SYMBOL_AND_ID = [
    re.compile(form)
    for form in (
        rf"(?P<id>{_ENSEMBL})(?:[|_:;-]| \(?|\()(?!\d+$|PAR_Y$)(?P<symbol>[^\s|()]+)\)?",
        rf"(?P<symbol>\S+?)(?: ?\(|\|)(?P<id>\d+|{_ENSEMBL})\)?",
        rf"(?P<symbol>\S+?)[_:; -](?P<id>{_ENSEMBL})",
        r"(?P<id>\d+)\|(?P<symbol>[^\s|]+)",
    )
]
_MOUSE = re.compile(r"(?!C[\dXY]+orf)[A-Z][\d-]*[a-z][a-z\d.-]*|H2-\w+|mt-[A-Z][a-z]+\d*|\w+Rik|ENS(?:MUS|RNO)G[\d.]+")
_SYNONYMS = ("alias", "previous symbol")
_VERSIONED = re.compile(r"(ENS[A-Z]*G\d+)\.\d+(?:_\d+)?(?:_PAR_Y)?|(\d+)\.0")
_DATE = re.compile(r"\d\d?-(?:Mar|Sept?|Dec|Oct)|(?:Mar|Sep|Dec|Oct)-\d\d|\d{4}-\d\d-\d\d.*", re.IGNORECASE)


def is_hgnc_column(name: str) -> bool:
    """Whether `GeneNames` uses this column of an HGNC table."""
    key = column_key(name)
    return key in ("symbol", "approvedsymbol", "status") or any(map(key.startswith, _HEADERS.values()))


class GeneNames:
    """Translates gene names to HGNC's approved symbols.

    An approved symbol outranks a previous symbol, which outranks an alias, and a name that two genes share at the same
    rank is left unresolved. A name in a mouse's style, such as ``Gpi1``, matches only an approved symbol.

    Parameters
    ----------
    hgnc : DataFrame, optional
        HGNC's complete set or a custom download. Without it, names only lose an id that is joined to a symbol, as in
        ``TP53 (7157)``, and an Ensembl version.
    """

    def __init__(self, hgnc: pd.DataFrame | None = None) -> None:
        # The symbol of each name by kind of name, in order of precedence. An empty symbol marks an ambiguous name.
        self._symbols: dict[str, dict[str, str]] = {}
        if hgnc is not None:
            self._index(hgnc)

    @property
    def has_table(self) -> bool:
        """Whether names are translated, as opposed to matched as they are."""
        return bool(self._symbols)

    @property
    def remedy(self) -> str:
        """What to tell someone whose gene names do not match."""
        if self.has_table:
            return "Check that the names are human gene symbols or ids."
        return (
            f"Give an HGNC table with {option('--hgnc', 'names')}, or run `oncofactor resources fetch hgnc`, so that "
            "aliases and Entrez and Ensembl ids are translated."
        )

    def symbols(self, names: Iterable[object], source: str | None = None) -> list[str]:
        """The approved symbol of each name; a name that does not resolve stays as it is.

        With a `source`, such as "the expression table", the names that do not resolve are counted in a note.
        """
        texts = [str(name) for name in (names.tolist() if hasattr(names, "tolist") else names)]
        if not self._symbols:
            return [name if name.isalnum() else _split(name)[0] for name in texts]
        found = {name: self._resolve(name) for name in dict.fromkeys(texts)}
        if source is not None:
            _note_unresolved(found, source)
        return [found[name][0] for name in texts]

    def explain(self, names: Iterable[object]) -> pd.DataFrame:
        """One row for each distinct name: `name`, `symbol` and `match`, the kind of name or why it did not resolve."""
        rows = [(name, *self._resolve(name)) for name in dict.fromkeys(map(str, names))]
        return pd.DataFrame(rows, columns=["name", "symbol", "match"])

    def _look_up(self, name: str) -> tuple[str, str]:
        key = name.upper()
        for kind, symbols in self._symbols.items():
            if (symbol := symbols.get(key)) is not None:
                # The mouse's Gpi1 is the human GPI, yet GPI1 is an alias of PIGQ.
                return ("", "") if kind in _SYNONYMS and _MOUSE.fullmatch(name) else (symbol, kind)
        return "", ""

    def _resolve(self, name: str) -> tuple[str, str]:
        if (found := self._look_up(name))[0]:
            return found
        plain, identifier = _split(name)
        if not self._symbols:
            return plain, "as given"
        for key in (identifier, plain, plain.replace(".", "-")):  # R writes HLA-A as HLA.A.
            if (found := self._look_up(key))[0]:
                return found
        if self._look_up(plain)[1]:
            return plain, "ambiguous"
        return plain, "spreadsheet date" if _DATE.fullmatch(plain) else "not human" if _MOUSE.fullmatch(
            plain
        ) else "unknown"

    def _index(self, hgnc: pd.DataFrame) -> None:
        headers = {column_key(column): column for column in hgnc.columns}
        symbol_column = headers.get("symbol", headers.get("approvedsymbol"))
        if symbol_column is None:
            raise InputError(
                "An HGNC table needs a 'symbol' or 'Approved symbol' column, and this one has neither. "
                "Use HGNC's complete set, or run `oncofactor resources fetch hgnc`."
            )
        if "status" in headers:
            hgnc = hgnc[~np.asarray(pc.match_substring(_texts(hgnc[headers["status"]]), "withdrawn", ignore_case=True))]
        symbols = np.array(_texts(hgnc[symbol_column]).to_pylist(), dtype=object)
        if not any(symbols):
            raise InputError("The HGNC table lists no approved symbol. Download it again.")
        self._symbols["symbol"] = {symbol.upper(): symbol for symbol in symbols if symbol}
        for kind, starts in reversed(_HEADERS.items()):
            if columns := [_texts(hgnc[column]) for header, column in headers.items() if header.startswith(starts)]:
                self._symbols[kind] = _owners(pa.concat_arrays(columns), np.tile(symbols, len(columns)))


def mouse_names(names: Iterable[object]) -> list[str]:
    """The names that are in a mouse's style, if most are."""
    distinct = sorted(set(map(str, names)))
    found = [name for name in distinct if _MOUSE.fullmatch(name) or _MOUSE.fullmatch(_split(name)[0])]
    return found if 2 * len(found) > len(distinct) else []


def _texts(column: pd.Series) -> pa.Array:
    """Cells as text. Entrez ids that went through a column of floats lose their ``.0``."""
    texts = column.astype("string[pyarrow]").fillna("").str.removesuffix(".0")
    return pa.table({"texts": texts})["texts"].cast(pa.string()).combine_chunks()


def _owners(cells: pa.Array, symbols: np.ndarray) -> dict[str, str]:
    """The gene that each listed name belongs to, or "" if several list it."""
    lists = pc.split_pattern(pc.replace_substring(pc.utf8_upper(cells), ", ", "|"), "|")
    names, listers = lists.flatten().dictionary_encode(), symbols[lists.value_parent_indices().to_numpy()]
    codes, owners = names.indices.to_numpy(), np.empty(len(names.dictionary), dtype=object)
    owners[codes] = listers
    owners[codes[owners[codes] != listers]] = ""
    found = dict(zip(names.dictionary.to_pylist(), owners.tolist(), strict=True))
    for missing in NO_NAME:  # XK was once called NA, but in a file that means "no symbol".
        found.pop(missing, None)
    return found


def _split(name: str) -> tuple[str, str]:
    """The bare name, and the identifier that followed it, if any."""
    plain, identifier = name.strip(), ""
    if plain.isalnum():
        return plain, identifier
    if both := next(filter(None, (form.fullmatch(plain) for form in _SYMBOL_AND_ID)), None):
        identifier = both["id"].partition(".")[0]
        plain = identifier if both["symbol"] in ("?", "NA") else both["symbol"]
    if versioned := _VERSIONED.fullmatch(plain):
        plain = versioned[1] or versioned[2]
    return plain, identifier


def _note_unresolved(found: dict[str, tuple[str, str]], source: str) -> None:
    groups = {reason: [name for name, (_, match) in found.items() if match == reason] for reason in UNRESOLVED}
    if count := sum(map(len, groups.values())):
        details = "; ".join(f"{reason}: {examples(names, 3)}" for reason, names in groups.items() if names)
        log.info(
            "%s of %s gene names in %s do not resolve through HGNC and are matched as they are (%s).",
            f"{count:,}",
            f"{len(found):,}",
            source,
            details,
        )


def fetched_names() -> GeneNames:
    """The names that an analysis uses when it is given none: those of the fetched HGNC table, if there is one."""
    return oncofactor.io.read_gene_names()
