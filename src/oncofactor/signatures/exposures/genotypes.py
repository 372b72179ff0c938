"""Which genes are mutated in which tumours, and the pathways of those genes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from oncofactor.errors import examples
from oncofactor.notes import logger
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import column_key, find_column, require_column, text_column
from oncofactor.tables.sample_ids import match_samples

log = logger(__name__)

SOURCE = "The gene table"
CANCER_TYPE_COLUMNS = (
    *("cancer_type", "tumour_type", "tumor_type", "cancer_type_acronym", "oncotree_code", "cancer", "cohort"),
    *("project", "project_id", "project_code", "primary_site", "tissue"),
)

# Used when no pathways are given.
REPAIR_GENES = {
    "MMR": "EXO1 MLH1 MLH3 MSH2 MSH3 MSH6 PMS1 PMS2",
    "HR": "BARD1 BLM BRCA1 BRCA2 BRIP1 MRE11 NBN PALB2 RAD50 RAD51 RAD51B RAD51C RAD51D RBBP8 XRCC2 XRCC3",
    "BER": "APEX1 APEX2 MBD4 MUTYH NEIL1 NTHL1 OGG1 PARP1 POLB SMUG1 TDG UNG XRCC1",
}
_WILD_TYPE = re.compile(
    r"wt|wild(?:type)?|0|no|false|none|normal|neg(?:ative)?|ref(?:erence)?|intact|absent|proficient|diploid|neutral"
    r"|(?:un|not|non|no)(?:mutated|mutant|mutation|altered|alteration|detected)|silent|synonymous|benign"
)


@dataclass(frozen=True)
class Genotypes:
    """Which tumours are mutated in each gene, and which were not assessed for it."""

    genes: pd.Index
    mutated: sparse.csr_array  # (genes, tumours), 0 or 1
    unknown: sparse.csr_array


def read_status(status: pd.DataFrame) -> pd.DataFrame:
    """`sample`, `gene`, `status` and `pathway` as text, and the `cancer_type` if the table has one."""
    if status.index.name is not None:
        status = status.reset_index()
    given = {column_key(name) for name in status.columns}
    records = pd.DataFrame(
        {
            name: status[require_column(status, name)].astype("string").fillna("").str.strip()
            for name in ("sample", "gene")
        }
    )
    for name, default in (("status", "mutated"), ("pathway", "")):
        records[name] = text_column(status, name) if name in given else default
    if "status" not in given:
        log.warning("%s has no `status` column, so every row counts as a mutation.", SOURCE)
    if column := find_column(status, *CANCER_TYPE_COLUMNS):
        records["cancer_type"] = to_categories(status, column)
    return records


def find_genotypes(records: pd.DataFrame, tumours: pd.Index) -> tuple[Genotypes, pd.DataFrame]:
    """The genotypes of these tumours, and the records of their mutations."""
    codes, keys = pd.factorize(records["sample"])
    tumour = match_samples(keys, tumours)[codes]
    records = records.assign(tumour=tumour)[(tumour >= 0) & (records["gene"] != "")]
    values = sorted(set(records["status"]) - {""})
    wild_type = [value for value in values if _WILD_TYPE.fullmatch(column_key(value.removesuffix(".0")))]
    altered = [value for value in values if value not in wild_type]
    log.info(
        "Counted as mutated: %s%s.", examples(altered, 10), f"; as wild type: {examples(wild_type)}" * bool(wild_type)
    )
    rows, genes = pd.factorize(records["gene"], sort=True)

    def matrix(chosen: pd.Series) -> sparse.csr_array:
        cells = (rows[chosen.to_numpy()], records["tumour"][chosen].to_numpy())
        return sparse.csr_array((np.ones(len(cells[0])), cells), shape=(len(genes), len(tumours))).sign()

    is_mutated = records["status"].isin(altered)
    mutated = matrix(is_mutated)
    mutations = records[is_mutated].assign(sample=tumours[records["tumour"][is_mutated]])[["sample", "gene", "status"]]
    return Genotypes(pd.Index(genes), mutated, matrix(records["status"] == "") > mutated), mutations


def pathway_members(records: pd.DataFrame, pathways: pd.Series | Mapping[str, str] | None) -> dict[str, set[str]]:
    """The genes of each pathway: as given, or in the records, or else built in."""
    pairs = records[["gene", "pathway"]].drop_duplicates().to_numpy() if pathways is None else pathways.items()
    members: dict[str, set[str]] = {}
    for gene, cell in pairs:
        for pathway in re.split("[;,|]", cell) if isinstance(cell, str) else ():
            if pathway.strip():
                members.setdefault(pathway.strip(), set()).add(str(gene))
    return members or {pathway: set(genes.split()) for pathway, genes in REPAIR_GENES.items()}


def pathway_of(signature: str, leading_gene: str, members: dict[str, set[str]]) -> str:
    """The pathway that the signature is named after, or that of a gene in its name, or that of its leading gene."""
    words = [signature.upper(), *re.split(r"[\W_]+", signature.upper())]
    named = [name for name in members if name.upper() in words or f"{name.upper()}D" in words]
    by_gene = [name for gene in (*words, leading_gene) for name in sorted(members) if gene in members[name]]
    return next(iter(named + by_gene), "")


def cooccurrence(genotypes: Genotypes, genes: Iterable[str]) -> pd.DataFrame:
    """The Jaccard index of each pair of these genes, highest first."""
    rows = np.sort(genotypes.genes.get_indexer(list(genes)))
    mutated = genotypes.mutated[rows]
    both = (mutated @ mutated.T).toarray().astype(np.int64)
    first, second = np.triu_indices(len(rows), 1)
    either = both[first, first] + both[second, second] - both[first, second]
    table = pd.DataFrame(
        {
            "gene_a": genotypes.genes[rows[first]],
            "gene_b": genotypes.genes[rows[second]],
            "n_both": both[first, second],
            "n_either": either,
            "jaccard": both[first, second] / np.maximum(either, 1),
        }
    )
    return table.sort_values("jaccard", ascending=False, kind="stable", ignore_index=True)
