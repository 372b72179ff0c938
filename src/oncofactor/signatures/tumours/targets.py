"""The size of each tumour's panel, and whether its mutations bear the regions out.

Against regions that are wider than what was sequenced, a burden would be too low, and pass for proficiency.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtr

from oncofactor.arrays import Flags, Integers
from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.signatures.variants.regions import UNCUT, panels_of

log = logger(__name__)

Tables = Mapping[str, pd.DataFrame]

_LARGEST_PANEL = 20
_LONGEST_EXON, _MOST_INTRONS, _FEWEST_CODING = 20_000, 2_000_000, 5
_GENE_GAP = 100_000  # Targets nearer than this are taken for one gene.
# The share of the regions that may lack mutations; the share of mutated genes that are no drivers; and a rare chance.
_MOST_UNSEEN, _PASSENGERS, _UNLIKELY = 0.5, 0.8, 1e-3


def require_regions(given: bool) -> None:
    """Refuse a panel of unknown size."""
    if not given:
        raise InputError(
            "The burden on a panel depends on its size. Give the BED file of its targets with "
            f"{option('--regions', 'read_mutations(..., regions=)')}."
        )


def find_panels(tables: Tables, names: pd.Index) -> pd.DataFrame:
    """The ``panel`` of each of these tumours, and its size in ``megabases``."""
    require_regions("regions" in tables)
    regions = tables["regions"]
    sizes = (regions["end"] - regions["start"]).groupby(regions["panel"]).sum() / 1e6
    if "panels" in tables:
        panels = panels_of(names, tables["panels"]["panel"].replace(UNCUT, None))
    else:
        _refuse_several_centres(names)
        panels = pd.Series(sizes.index[0], names)
    if len(odd := sizes[sizes.index.isin(panels) & ~sizes.between(0, _LARGEST_PANEL, "right")]):
        raise InputError(
            f"The regions of {odd.index[0]} cover {odd.iloc[0]:,.0f} Mb, which is no gene panel. Give the panel's "
            f"targets and not whole genes, or use {option('--assay exome')}."
        )
    return pd.DataFrame({"panel": panels, "megabases": panels.map(sizes)})


def _refuse_several_centres(names: pd.Index) -> None:
    if len(centres := names.astype(str).str.extract(r"^GENIE-(\w+)-")[0].dropna().unique()) > 1:
        raise InputError(
            f"The tumours are from GENIE's centres {examples(centres)}, whose panels differ in size. Give "
            f"genomic_information.txt as {option('--regions')} and data_clinical_sample.txt as {option('--panels')}."
        )


def off_target(calls: pd.DataFrame, regions: pd.DataFrame, panels: "pd.Series[str]") -> Flags:
    """Which of the tumours in `panels` have mutations that do not suit their regions. If all do, they are refused."""
    inside = calls["sample"].value_counts().reindex(panels.index).to_numpy()
    outside = pd.Series(calls.attrs.get("outside", {}), dtype=float).reindex(panels.index, fill_value=0).to_numpy()
    sites = calls.reindex(columns=["chromosome", "position", "coding"])
    sites.attrs = {}  # Or pandas would copy them for each panel.
    sites_of = sites.groupby(panels.reindex(calls["sample"]).to_numpy()).indices
    targets, faults = regions.groupby("panel"), {}
    for panel, rows in panels.groupby(panels.to_numpy()).indices.items():
        own = sites.iloc[sites_of.get(panel, [])], targets.get_group(panel)
        if fault := _missed(inside[rows], outside[rows]) or _with_introns(*own) or _too_wide(*own):
            faults[panel] = fault
    misfits = panels.isin(list(faults)).to_numpy()
    for panel, fault in faults.items():
        if misfits.all():
            raise InputError(f"{panel}: {fault}")
        log.warning("The tumours of %s get no call from small variants: %s", panel, fault)
    return np.asarray(misfits | ((outside >= 10) & (inside <= 2)))


def _missed(inside: np.ndarray, outside: np.ndarray) -> str:
    """What to say if one panel's tumours have lost nearly all their mutations to its regions."""
    lost, total = outside.sum(), inside.sum() + outside.sum()
    words = f"{lost:,.0f} of {total:,.0f} mutations lie outside the regions. "
    words += "Give the BED file of this panel, in the genome build of the variants."
    if lost >= max(20, 0.9 * total) and inside.sum() < len(inside):
        return words
    if lost >= max(5, 0.25 * total):
        log.warning(words)
    return ""


def _with_introns(calls: pd.DataFrame, regions: pd.DataFrame) -> str:
    """What to say if one panel's regions are whole genes, and its mutations only those of their exons."""
    lengths, coding = regions["end"] - regions["start"], calls["coding"].dropna()
    long = lengths[lengths > _LONGEST_EXON].sum()
    if long < max(_MOST_INTRONS, lengths.sum() / 2) or len(coding) < _FEWEST_CODING or coding.mean() < 0.5:
        return ""
    return (
        f"most mutations change a protein, but {long / 1e6:.0f} Mb of the regions are too long to be exons. "
        "Give the panel's targets, and not whole genes."
    )


def _too_wide(calls: pd.DataFrame, regions: pd.DataFrame) -> str:
    """What to say if one panel's mutations keep to a lesser part of its regions.

    Where chance leaves most genes unhit, as in a small or quiet cohort, it hits most of the others just once.
    """
    contigs = pd.Index(regions["chrom"].astype(str).unique())
    start, end = np.sort([_places(contigs, regions["chrom"], regions[side]) for side in ("start", "end")])
    opens = np.flatnonzero(np.append(True, start[1:] - end[:-1] > _GENE_GAP))
    bases, places = np.add.reduceat(end - start, opens), _places(contigs, calls["chromosome"], calls["position"] - 1)
    sites = np.unique(places[places >= start[0]])
    hits = np.bincount(np.searchsorted(start[opens], sites, side="right") - 1, minlength=len(opens))
    seen, unseen = np.count_nonzero(hits), bases[hits == 0].sum() / bases.sum()
    if unseen <= _MOST_UNSEEN or bdtr(np.count_nonzero(hits == 1), seen, _PASSENGERS * unseen) > _UNLIKELY:
        return ""
    return (
        f"the {len(sites):,} mutated sites keep to {1 - unseen:.0%} of the regions, so a smaller panel was read, or "
        "only some genes are listed. Give all the mutations, and the BED file of what was read."
    )


def _places(contigs: pd.Index, chromosomes: pd.Series, positions: pd.Series) -> Integers:
    """One number that sorts by contig and position, and is negative on any other contig."""
    codes, names = pd.factorize(chromosomes)
    return contigs.get_indexer(names.astype(str)).astype(np.int64)[codes] << 32 | positions.to_numpy(np.int64)
