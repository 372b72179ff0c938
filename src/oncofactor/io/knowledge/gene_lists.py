"""Gene sets, gene lists, differential-expression tables and modules as queries."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from oncofactor.biomarkers.enrichment.queries import Queries, make_queries, module_queries
from oncofactor.errors import InputError, blaming, examples
from oncofactor.io.files import PathLike
from oncofactor.io.knowledge.locations import short_names
from oncofactor.io.knowledge.module_folder import read_module_tables
from oncofactor.io.tables.layout import open_table
from oncofactor.io.tables.reading import read_table, to_numbers
from oncofactor.io.tables.rows import read_records
from oncofactor.notes import logger, noted
from oncofactor.tables.columns import column_key, require_column
from oncofactor.tables.knowledge.differential import GENE_HEADERS, gene_column, statistic_values, statistics
from oncofactor.tables.numbers import NUMBER

log = logger(__name__)

_SIGNED_SET = ("|up", "|down")
_WEIGHTED = re.compile(rf"(.+?),\s*(?:{NUMBER.pattern})")
_GALAXY_DESEQ2 = ["gene", "baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj"]


def read_gene_sets(path: PathLike) -> dict[str, list[str]]:
    """The sets of a GMT file, whose lines hold a name, a description and the genes.

    Parameters
    ----------
    path : path
        Its genes may have weights, as in Enrichr's ``TP53,1.0``, which are not used.

    Returns
    -------
    dict
        Each set's genes under its name.
    """
    lines = list(_set_lines(path))
    start = 1 if _lacks_descriptions([cells for _, cells in lines]) else 2
    if start == 1:
        log.info("%s has no column of descriptions, so each set's genes start right after its name.", path)
    sets: dict[str, list[str]] = {}
    unused = []
    for line, cells in lines:
        name, genes = cells[0].replace("\N{NO-BREAK SPACE}", " "), _unweighted([gene for gene in cells[start:] if gene])
        if not (genes or name.lower().endswith(_SIGNED_SET)) or name in sets:
            unused.append(name)
            if genes and set(sets[name]) != set(genes):
                raise InputError(
                    f"{path}, line {line}: an earlier set is called {name!r} too. "
                    "Rename or remove one. A GMT file has one line for each set, with all of its genes."
                )
        else:
            sets[name] = genes
    if not any(sets.values()):
        raise InputError(f"{path} holds no gene set. A GMT line is a name, a description and genes, between tabs.")
    if unused:
        log.info("%s: left out %d lines that repeat a set or have no genes: %s.", path, len(unused), examples(unused))
    return sets


def _set_lines(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that is not blank or a comment."""
    for records in read_records(path, ("#",), quotes=False):
        for line, row in zip(records.lines.tolist(), records.rows.to_pylist(), strict=True):
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells[0].startswith("#"):
                continue
            if any(cells[2:]) and (not cells[0] or records.separator == " "):
                raise InputError(f"{path}, line {line}: a GMT line is a name, a description and genes, between tabs.")
            yield line, cells


def _lacks_descriptions(lines: list[list[str]]) -> bool:
    """Whether most second cells are genes of other sets, and not, as in a file of a gene's targets, the set's name."""
    seconds = {cells[1] for cells in lines if len(cells) > 1 and cells[1] not in (cells[0], *cells[2:])} - {""}
    if 2 * len(seconds) < len(lines) or not all(second.replace("-", "").isalnum() for second in seconds):
        return False
    return 2 * len(seconds.intersection(gene for cells in lines for gene in cells[2:])) > len(seconds) > 1


def _unweighted(genes: list[str]) -> list[str]:
    if not genes or "," not in genes[0] or not all(found := [_WEIGHTED.fullmatch(gene) for gene in genes]):
        return genes
    return [match[1] for match in found if match]


def read_collections(paths: Iterable[PathLike]) -> dict[str, dict[str, list[str]]]:
    """The sets of several GMT files, under the files' names."""
    return {name: read_gene_sets(path) for name, path in short_names(paths).items()}


@noted
def read_queries(
    path: PathLike, *, universe: PathLike | None = None, block: str | None = None, **selection: Any
) -> Queries:
    """Read a `modules fit` folder, a gene list, a differential-expression table or a GMT file.

    Parameters
    ----------
    path : path
        The folder or file.
    universe : path, optional
        A file that lists the measured genes.
    block, **selection
        As for `make_queries`.

    Returns
    -------
    Queries
    """
    measured = None if universe is None else read_gene_list(universe)
    genes: Any
    if is_folder := Path(path).is_dir():
        genes = read_module_tables(path)
    else:
        genes = read_gene_sets(path) if _is_gmt(path, rows := _first_rows(path)) else _read_genes(path, rows)
    with blaming(path):
        (name,) = short_names([path])
        genes = module_queries(genes, block) if is_folder else genes
        return make_queries(genes, universe=measured, name=name, **selection)


def read_gene_list(path: PathLike) -> list[str]:
    """Every gene that a list or a table names.

    Parameters
    ----------
    path : path
        One gene a line, or a table with a column of genes.

    Returns
    -------
    list of str
    """
    table = _read_genes(path, _first_rows(path))
    with blaming(path):
        genes = [gene for gene in gene_column(table) if gene]
    if len(genes) < len(table):
        log.info("%s: left out %d rows with no gene name.", path, len(table) - len(genes))
    return genes


def _first_rows(path: PathLike) -> list[list[str]]:
    """Some rows from the top of a file, less comments and empty cells."""
    rows = (
        row.as_py()
        for records in itertools.islice(read_records(path, ("#",), quotes=False), 1)
        for row in records.rows[:50]
    )
    cells = ([text for cell in row if (text := cell.strip())] for row in rows)
    return [row for row in cells if row and not row[0].startswith("#")]


def _is_gmt(path: PathLike, rows: list[list[str]]) -> bool:
    return ".gmt" in Path(path).name.lower() or any(row[0].lower().endswith(_SIGNED_SET) for row in rows)


def _read_genes(path: PathLike, rows: list[list[str]]) -> pd.DataFrame:
    """A table with its statistics as numbers. A list becomes a `gene` column, and a ranked list has a `score` too."""
    if len(rows) == 1 and set(GENE_HEADERS).isdisjoint(map(column_key, rows[0])):
        return pd.DataFrame({"gene": rows[0]})
    header = (file := open_table(path)).names
    with blaming(path):
        has_words = len(header) > 1 and not any(map(NUMBER.fullmatch, header))
        names_numbers = has_words and (any(map(NUMBER.fullmatch, rows[-1])) or statistics(header))
    if names_numbers or any(column_key(name) in GENE_HEADERS for name in header):
        table = read_table(file)
    else:
        table = _name_columns(read_table(path, header=False), path)
    numbers = {
        column: statistic_values(table[require_column(table, column)], "line") for column in statistics(table).values()
    }
    return table.assign(**numbers).reset_index(drop=True)


def _name_columns(table: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    if table.shape[1] == 1 or table.iloc[:, 1].str.fullmatch(r"\(\d+\)|ENSG[\d.]+|").all():
        headers = [row for row, cell in enumerate(table.iloc[:5, 0], 1) if column_key(cell) in GENE_HEADERS]
        return table.iloc[max(headers, default=0) :, :1].set_axis(["gene"], axis=1)
    second = table.iloc[:, 1].str.lower()
    if table.shape[1] == 2 and second.isin(["up", "down"]).all():
        return table.set_axis(["gene", "direction"], axis=1)
    if table.shape[1] == 2 and second.str.fullmatch(NUMBER.pattern).mean() > 0.5 and second.str.match("[-−]").any():
        return table.set_axis(["gene", "score"], axis=1)
    if table.shape[1] == 2 and second.isin(["1", "1.0"]).all():  # Enrichr's weights.
        return table.iloc[:, :1].set_axis(["gene"], axis=1)
    if _is_deseq2(table):
        return table.iloc[:, : len(_GALAXY_DESEQ2)].set_axis(_GALAXY_DESEQ2, axis=1)
    raise InputError(
        f"{path} has {table.shape[1]} columns and no header. Give one gene a line, add a header such as gene, "
        "log2FoldChange and padj, or end the name in .gmt if it holds gene sets."
    )


def _is_deseq2(table: pd.DataFrame) -> bool:
    """Whether the numbers are related as in DESeq2's results, which Galaxy writes with no header."""
    if table.shape[1] < len(_GALAXY_DESEQ2):
        return False
    try:
        mean, fold, error, wald, p, q = (to_numbers(table, name) for name in table.columns[1 : len(_GALAXY_DESEQ2)])
    except InputError:
        return False
    contradicts = (mean < 0) | (error < 0) | (p < 0) | (q > 1) | (q < 0.99 * p)
    return bool(q.notna().any() and not contradicts.any() and (fold * wald < 0).mean() < 0.05)
