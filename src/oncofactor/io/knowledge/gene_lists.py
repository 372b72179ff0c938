"""Gene sets, gene lists, differential-expression tables and modules as queries."""

import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from oncofactor.biomarkers.enrichment.differential import GENE_HEADERS, STATISTIC_HEADERS, gene_column
from oncofactor.biomarkers.enrichment.queries import Queries, make_queries, module_queries
from oncofactor.errors import InputError, blaming
from oncofactor.io.files import PathLike
from oncofactor.io.knowledge.resource_list import RESOURCES
from oncofactor.io.knowledge.resources import cached
from oncofactor.io.tables.layout import NUMBER, NoRowsError
from oncofactor.io.tables.reading import read_header, read_matrix, read_table, to_numbers
from oncofactor.io.tables.rows import read_records
from oncofactor.tables.columns import column_key, require_column

MODULE_FILES = ("members.tsv", "feature_factors.tsv", "feature_contrasts.tsv")

_SUFFIXES = re.compile(r"(\.(gmt|rnk|grp|txt|tsv|csv|tab|sif|xlsx?|gz|bz2|xz))+$", re.IGNORECASE)
_SIGNED_SET = ("|up", "|down")


def resolve(name: str, folder: Path) -> Path:
    """The path `name`, which may start with ``~``, relative to `folder`."""
    return folder / os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises on an unknown user)


def locate(name: str, folder: Path = Path()) -> Path:
    """The file that `name` means, relative to `folder`, or else the fetched resource of that name."""
    path = resolve(name, folder)
    if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return path
    if name not in RESOURCES:
        raise InputError(f"{path} does not exist. Check the path.")
    if (fetched := cached(name)) is None:
        raise InputError(f"{name} has not been fetched. Run `oncofactor resources fetch {name}`, or give a file.")
    return fetched


def short_names(paths: Iterable[PathLike]) -> dict[str, Path]:
    """Each distinct file under its name less its suffixes, or under its path where two would share a name."""
    files = list(dict.fromkeys(map(Path, paths)))
    stems = [_SUFFIXES.sub("", file.name) or file.name for file in files]
    return {stem if stems.count(stem) == 1 else str(file): file for stem, file in zip(stems, files, strict=True)}


def read_gene_sets(path: PathLike) -> dict[str, list[str]]:
    """The sets of a GMT file, whose lines hold a name, a description and the genes."""
    sets: dict[str, list[str]] = {}
    for records in read_records(path, ("#",)):
        for line, row in zip(records.lines, records.rows.to_pylist(), strict=True):
            name, genes = "".join(row[:1]).strip(), [gene for cell in row[2:] if (gene := cell.strip())]
            if name.startswith("#") or not (genes or name.lower().endswith(_SIGNED_SET)):
                continue
            if not name or records.separator == " ":
                raise InputError(f"{path}, line {line}: a GMT line is a name, a description and genes, between tabs.")
            if set(sets.setdefault(name, genes)) != set(genes):
                raise InputError(
                    f"{path}, line {line}: an earlier set is called {name!r} too. "
                    "Rename or remove one. A GMT file has one line for each set, with all of its genes."
                )
    if not any(sets.values()):
        raise InputError(f"{path} holds no gene set. A GMT line is a name, a description and genes, between tabs.")
    return sets


def read_collections(paths: Iterable[PathLike]) -> dict[str, dict[str, list[str]]]:
    """The sets of several GMT files, under the files' names."""
    return {name: read_gene_sets(path) for name, path in short_names(paths).items()}


def read_queries(
    path: PathLike, *, universe: PathLike | None = None, block: str | None = None, **selection: Any
) -> Queries:
    """Read a `modules fit` folder, a gene list, a differential-expression table or a GMT file.

    `universe` is a file that lists the measured genes. `block` and `selection` are as for `make_queries`.
    """
    measured = None if universe is None else read_gene_list(universe)
    is_folder = Path(path).is_dir()
    genes: Any = (_read_modules if is_folder else read_gene_sets if _is_gmt(path) else _read_genes)(path)
    with blaming(path):
        (name,) = short_names([path])
        return make_queries(
            module_queries(genes, block) if is_folder else genes, universe=measured, name=name, **selection
        )


def read_gene_list(path: PathLike) -> list[str]:
    """Every gene that a list or a table names."""
    table = _read_genes(path)
    with blaming(path):
        return [gene for gene in gene_column(table) if gene]


def _read_modules(folder: PathLike) -> dict[str, pd.DataFrame]:
    members, factors, contrasts = (Path(folder, name) for name in MODULE_FILES)
    if absent := [file.name for file in (members, factors) if not file.is_file()]:
        raise InputError(f"{folder} has no {absent[0]}. Give the folder of a `modules fit`, or a file of genes.")
    try:
        table = read_table(members)
    except NoRowsError:
        table = pd.DataFrame(columns=read_header(members))
    tables = {"members": table[[require_column(table, name) for name in ("module", "block", "feature")]]}
    file = contrasts if contrasts.is_file() else factors
    return tables | {file.stem: read_matrix(file, label_columns=2).rename_axis(["block", "feature"])}


def _first_rows(path: PathLike) -> list[list[str]]:
    """Some rows from the top of a file, less comments and empty cells."""
    rows = (row.as_py() for records in itertools.islice(read_records(path, ("#",)), 1) for row in records.rows[:50])
    cells = ([text for cell in row if (text := cell.strip())] for row in rows)
    return [row for row in cells if row and not row[0].startswith("#")]


def _is_gmt(path: PathLike) -> bool:
    return ".gmt" in Path(path).name.lower() or any(row[0].lower().endswith(_SIGNED_SET) for row in _first_rows(path))


def _read_genes(path: PathLike) -> pd.DataFrame:
    """A table with its statistics as numbers. A list becomes a `gene` column, and a ranked list has a `score` too."""
    rows = _first_rows(path)
    if len(rows) == 1 and set(GENE_HEADERS).isdisjoint(map(column_key, rows[0])):
        return pd.DataFrame({"gene": rows[0]})
    header = read_header(path)
    known = GENE_HEADERS if len(header) == 1 else GENE_HEADERS + STATISTIC_HEADERS
    is_above_numbers = (
        len(header) > 1 and not any(map(NUMBER.fullmatch, header)) and any(map(NUMBER.fullmatch, rows[-1]))
    )
    if is_above_numbers or any(column_key(name) in known for name in header):
        table = read_table(path)
    else:
        table = _name_columns(read_table(path, header=False), path)
    numbers = {
        column: _statistics(table, require_column(table, column))
        for column in table
        if column_key(column) in STATISTIC_HEADERS
    }
    return table.assign(**numbers).reset_index(drop=True)


def _statistics(table: pd.DataFrame, column: str) -> pd.Series:
    """Cuffdiff and Seurat give an infinite fold change to a gene that is silent in one group."""
    cells = table[column]
    infinite = cells.str.fullmatch(r"[-+]?inf(?:inity)?", case=False)
    numbers = to_numbers(table.assign(**{column: cells.mask(infinite, "")}), column)
    return numbers.mask(infinite, cells[infinite].map(float))


def _name_columns(table: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    if table.shape[1] == 1 or table.iloc[:, 1].str.fullmatch(r"\(\d+\)|ENSG[\d.]+|").all():
        headers = [row for row, cell in enumerate(table.iloc[:5, 0], 1) if column_key(cell) in GENE_HEADERS]
        return table.iloc[max(headers, default=0) :, :1].set_axis(["gene"], axis=1)
    second = table.iloc[:, 1].str.lower()
    if table.shape[1] == 2 and second.isin(["up", "down"]).all():
        return table.set_axis(["gene", "direction"], axis=1)
    if table.shape[1] == 2 and second.str.fullmatch(NUMBER.pattern).mean() > 0.5 and second.str.match("[-−]").any():
        return table.set_axis(["gene", "score"], axis=1)
    raise InputError(
        f"{path} has {table.shape[1]} columns and no header. Give one gene a line, add a header such as gene, "
        "log2FoldChange and padj, or end the name in .gmt if it holds gene sets."
    )
