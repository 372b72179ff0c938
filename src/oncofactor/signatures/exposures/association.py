"""Which mutated genes go with a signature's share of a tumour's mutations."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special

from oncofactor.arrays import Flags, Floats
from oncofactor.errors import InputError, examples
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.stats.fdr import fdr
from oncofactor.stats.ranks import centred_ranks, rank_sum_p
from oncofactor.tables.cohort import select_cohort
from oncofactor.tables.columns import column_key, require_column, text_column
from oncofactor.tables.filters import Where
from oncofactor.tables.numbers import as_numbers
from oncofactor.tables.orientation import orient
from oncofactor.tables.sample_ids import match_samples

log = logger(__name__)


SOURCE = "The gene table"
FEWEST_TUMOURS = 3
MOST_PAIRED_GENES = 200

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


@dataclass(frozen=True, repr=False, eq=False)
class AssociationResult(Result, report="association_report"):
    """One row of `table` for each signature and gene, best first within a signature."""

    table: pd.DataFrame
    cooccurrence: pd.DataFrame
    shares: pd.DataFrame  # Tumours by signatures.
    mutations: pd.DataFrame  # `sample`, `gene` and `status` of each mutated pair.
    samples: pd.DataFrame
    alternative: str

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"associations": self.table, "cooccurrence": self.cooccurrence, "samples": self.samples}

    def significant(self) -> dict[str, list[str]]:
        """The genes at FDR 5% for each signature, best first."""
        found = self.table[self.table["q"] < 0.05]
        return {name: found["gene"][found["signature"] == name].tolist() for name in self.shares.columns}

    def headline(self) -> dict[str, Any]:
        return {
            "n_tumours": len(self.shares),
            "n_genes": int(self.table["gene"].nunique()),
            "genes": self.significant(),
        }

    def describe(self) -> str:
        direction = "higher" if self.alternative == "greater" else "lower"
        found = {name: genes for name, genes in self.significant().items() if genes}
        start = f"Genes whose mutation goes with a {direction} share in {len(self.shares):,} tumours, at FDR 5%:"
        lines = [
            f"{name} ({len(genes):,}): {', '.join(genes[:8])}{', ...' * (len(genes) > 8)}"
            for name, genes in list(found.items())[:10]
        ]
        return "\n".join([start, *lines]) if lines else f"{start} none."


@dataclass(frozen=True)
class _Genotypes:
    genes: pd.Index
    mutated: sparse.csr_array  # (genes, tumours), 0 or 1
    unknown: sparse.csr_array


@noted
def associate_exposures(
    exposures: pd.DataFrame,
    status: pd.DataFrame,
    *,
    alternative: Literal["greater", "less"] = "greater",
    signatures: Iterable[str] | None = None,
    pathways: pd.Series | Mapping[str, str] | None = None,
    signature_pathways: Mapping[str, str] | None = None,
    listed_only: bool = False,
    clinical: pd.DataFrame | None = None,
    where: Where | None = None,
    patient: str | None = None,
) -> AssociationResult:
    """Test whether each signature's share is higher (or lower) in the tumours where a gene is mutated.

    `exposures` is tumours by signatures. `status` has `sample`, `gene` and `status`; a pair that it does not list is
    wild type, and so is a tumour that it does not list, unless `listed_only`. Each test is repeated without the
    tumours mutated in other genes of the signature's pathway. `pathways` maps genes to pathways (default: the
    `pathway` column of `status`, or else `REPAIR_GENES`), and `signature_pathways` signatures to pathways (default:
    the one in the signature's name, or else its leading gene's). `where` filters on columns of `clinical`.
    """
    if alternative not in ("greater", "less"):
        raise InputError(f"alternative is {alternative!r}. Choose 'greater' or 'less'.")
    records = _records(status)
    shares, samples = _shares(exposures, records["sample"], listed_only, clinical, where, patient)
    chosen = list(shares.columns if signatures is None else [signatures] if isinstance(signatures, str) else signatures)
    if unknown := [name for name in [*chosen, *(signature_pathways or ())] if name not in shares.columns]:
        raise InputError(f"There is no signature {examples(unknown)}. Choose from {examples(shares.columns, 12)}.")
    genotypes, mutations = _genotypes(records, shares.index)
    members = _pathway_members(records, pathways)
    if unknown := [name for name in (signature_pathways or {}).values() if name not in members]:
        raise InputError(f"There is no pathway {examples(unknown)}. Choose from {examples(members, 12)}.")
    tables = [
        _test_signature(shares[name], genotypes, members, (signature_pathways or {}).get(name), alternative)
        for name in dict.fromkeys(chosen)
    ]
    table = pd.concat(tables, ignore_index=True)
    if table["p"].isna().all():
        raise InputError(
            f"No gene is mutated in {FEWEST_TUMOURS} of these tumours and wild type in as many. Add tumours."
        )
    leading = table.sort_values("p", kind="stable")["gene"].unique()[:MOST_PAIRED_GENES]
    shown = shares[list(dict.fromkeys(chosen))]
    return AssociationResult(table, _cooccurrence(genotypes, leading), shown, mutations, samples, alternative)


def _records(status: pd.DataFrame) -> pd.DataFrame:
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
    return records


def _shares(
    exposures: pd.DataFrame,
    listed: pd.Series,
    listed_only: bool,
    clinical: pd.DataFrame | None,
    where: Where | None,
    patient: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each signature's share in the tumours to test, and what became of every sample."""
    keys = listed.unique()
    if "sample" in exposures.columns:
        exposures = exposures.set_index("sample")
    if orient(exposures, samples=lambda axis: int((match_samples(axis, keys) >= 0).sum()), omics=False).transposed:
        exposures = exposures.T
    if (match_samples(exposures.index, keys) < 0).all():
        raise InputError(
            f"No sample of the exposures ({examples(exposures.index, 3)}) is in the gene table "
            f"({examples(keys, 3)}). Use the same sample names in both."
        )
    cohort = select_cohort(exposures.index, clinical, where=where, patient=patient)
    values = exposures.iloc[cohort.positions].set_axis(cohort.clinical.index).rename(columns=str)
    if values.columns.has_duplicates:
        raise InputError(f"Signature {examples(values.columns[values.columns.duplicated()])} occurs twice. Keep one.")
    if not all(map(pd.api.types.is_numeric_dtype, values.dtypes)):
        values = values.apply(as_numbers)
    values = values.astype(np.float64)
    if len(wrong := values.index[((values < 0) | np.isinf(values)).any(axis=1)]):
        raise InputError(
            f"The exposures of {examples(wrong)} are negative or infinite. Give mutation counts or shares."
        )
    if values.shape[1] < 2:
        raise InputError(
            "Shares need the exposures of all signatures. Give them all, and choose one with --signatures."
        )
    totals, samples = values.sum(axis=1, skipna=False), cohort.samples
    unlisted = match_samples(values.index, keys) < 0
    for reason, dropped in (("no exposures", ~(totals > 0)), ("not in the gene table", unlisted & listed_only)):
        if len(left := values.index[dropped]):
            log.info("Left out %s tumours: %s (%s).", f"{len(left):,}", reason, examples(left, 3))
            samples.loc[samples["sample"].isin(left), "left_out"] = reason
    if unlisted.any() and not listed_only:
        log.info(
            "%s of %s tumours are not in the gene table and count as wild type. If they were not assessed, use "
            "--listed-only.",
            f"{unlisted.sum():,}",
            f"{len(unlisted):,}",
        )
    kept = (totals > 0) & ~(unlisted & listed_only)
    if not kept.any():
        raise InputError("No tumour is left with any exposure. Check the exposure table.")
    # Rounded so that shares that are equal stay tied whatever the totals.
    return values[kept].div(totals[kept], axis=0).round(14), samples


def _genotypes(records: pd.DataFrame, tumours: pd.Index) -> tuple[_Genotypes, pd.DataFrame]:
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
    return _Genotypes(pd.Index(genes), mutated, matrix(records["status"] == "") > mutated), mutations


def _pathway_members(records: pd.DataFrame, pathways: pd.Series | Mapping[str, str] | None) -> dict[str, set[str]]:
    pairs = records[["gene", "pathway"]].drop_duplicates().to_numpy() if pathways is None else pathways.items()
    members: dict[str, set[str]] = {}
    for gene, cell in pairs:
        for pathway in re.split("[;,|]", cell) if isinstance(cell, str) else ():
            if pathway.strip():
                members.setdefault(pathway.strip(), set()).add(str(gene))
    return members or {pathway: set(genes.split()) for pathway, genes in REPAIR_GENES.items()}


def _pathway_of(signature: str, leading_gene: str, members: dict[str, set[str]]) -> str:
    """The pathway that the signature is named after, or that of a gene in its name, or that of its leading gene."""
    words = [signature.upper(), *re.split(r"[\W_]+", signature.upper())]
    named = [name for name in members if name.upper() in words or f"{name.upper()}D" in words]
    by_gene = [name for gene in (*words, leading_gene) for name in sorted(members) if gene in members[name]]
    return next(iter(named + by_gene), "")


def _test_signature(
    shares: pd.Series, genotypes: _Genotypes, members: dict[str, set[str]], pathway: str | None, alternative: str
) -> pd.DataFrame:
    values = shares.to_numpy()
    table = _test_genes(values, genotypes, np.zeros(len(genotypes.genes), dtype=bool), alternative)
    table.insert(0, "gene", genotypes.genes)
    table.insert(0, "signature", shares.name)
    order = np.lexsort((-(table["auc"] - 0.5).abs(), table["p"]))
    if pathway is None:
        pathway = _pathway_of(str(shares.name), genotypes.genes[order[0]] if len(order) else "", members)
    again = _test_genes(values, genotypes, genotypes.genes.isin(members.get(pathway, ())), alternative)
    alone = again[["n_mutated", "n_wild_type", "auc", "p", "q"]].add_suffix("_alone")
    return table.assign(pathway_excluded=pathway, **(alone if pathway else alone * np.nan)).iloc[order]


def _test_genes(values: Floats, genotypes: _Genotypes, in_pathway: Flags, alternative: str) -> pd.DataFrame:
    """Test each gene among the tumours whose status is known and that have no other mutation `in_pathway`."""
    hits = in_pathway.astype(np.float64) @ genotypes.mutated
    columns = _mann_whitney(values, genotypes.mutated, hits == 0, alternative)
    for gene in np.flatnonzero(in_pathway | (genotypes.unknown.sum(axis=1) > 0)):
        own, unknown = genotypes.mutated[[gene]], genotypes.unknown[[gene]].toarray()[0]
        kept = (hits == in_pathway[gene] * own.toarray()[0]) & ~unknown
        for name, figure in _mann_whitney(values, own, kept, alternative).items():
            columns[name][gene] = figure[0]
    return pd.DataFrame(columns).assign(q=fdr(columns["p"]))


def _mann_whitney(values: Floats, mutated: sparse.csr_array, kept: Flags, alternative: str) -> dict[str, NDArray]:
    ranks = centred_ranks(np.where(kept, values, np.nan)[None])[0]
    total, sign = int(kept.sum()), 1 if alternative == "greater" else -1
    inside, sums, shares = (mutated @ np.column_stack([kept, ranks, values * kept])).T
    outside = total - inside
    tested = np.minimum(inside, outside) >= FEWEST_TUMOURS
    p = np.where(tested, rank_sum_p(sign * sums, inside, total, ranks @ ranks), np.nan)
    active = kept & (values > 0)
    if 0 < 2 * active.sum() < total:
        rare = tested & (np.minimum(inside, outside) * active.sum() < 5 * total)
        flip = np.where(inside[rare] <= outside[rare], 1, -1)  # The smaller group's rank sum says the same.
        p[rare] = _mostly_zero_p(
            flip * sums[rare], np.minimum(inside, outside)[rare], ranks[active], total, sign * flip
        )
    pairs = inside * outside
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "n_mutated": inside.astype(np.int64),
            "n_wild_type": outside.astype(np.int64),
            "mean_mutated": shares / inside,
            "mean_wild_type": np.where(outside > 0, (values[kept].sum() - shares) / outside, np.nan),
            "u1": pairs / 2 + sums,
            "u2": pairs / 2 - sums,
            "auc": 0.5 + sums / pairs,
            "p": p,
        }


def _mostly_zero_p(sums: Floats, inside: Floats, active_ranks: Floats, total: int, signs: NDArray) -> Floats:
    """The rank sum's tail, which is far from normal, where few of a group are expected to have the signature.

    It is summed over the hypergeometric number that do, and is normal only given that number.
    """
    active = len(active_ranks)
    drawn, inside = np.arange(min(active, inside.max(initial=0)) + 1.0), inside[:, None]
    chances = np.exp(
        _log_choose(active, drawn) + _log_choose(total - active, inside - drawn) - _log_choose(total, inside)
    )
    means = drawn * active_ranks.mean() - (inside - drawn) * active / 2
    spreads = np.sqrt(drawn * (active - drawn) * active_ranks.var() / max(active - 1, 1))
    with np.errstate(divide="ignore"):
        tails = special.ndtr((signs[:, None] * (means - sums[:, None]) + 0.25) / spreads)
    return np.minimum((chances * tails).sum(axis=1), 1.0)


def _log_choose(total: int, drawn: Floats) -> Floats:
    return special.gammaln(total + 1) - special.gammaln(drawn + 1) - special.gammaln(total - drawn + 1)


def _cooccurrence(genotypes: _Genotypes, genes: Iterable[str]) -> pd.DataFrame:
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
