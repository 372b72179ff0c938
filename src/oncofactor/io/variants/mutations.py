"""From variant files, or any mixture of them and catalogues, to counts of mutations by sample."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from oncofactor.errors import InputError, option
from oncofactor.io.files import PathLike
from oncofactor.io.signatures.catalogues import holds_scars, read_catalogue, read_scars
from oncofactor.io.variants.inputs import Paths, holds_variants
from oncofactor.io.variants.inputs import list_inputs as list_inputs
from oncofactor.io.variants.options import VariantOptions
from oncofactor.io.variants.regions import BedFiles, PanelSheet
from oncofactor.io.variants.sample_names import SampleSheet
from oncofactor.io.variants.sources import may_show_a_panel, read_frame
from oncofactor.notes import logger, noted
from oncofactor.runtime.runner import run_parallel
from oncofactor.signatures.channels import CHANNEL_SETS, channel_set, check_catalogue, complete_sets
from oncofactor.signatures.variants.calls import list_calls, list_sites
from oncofactor.signatures.variants.counting import VariantCounts, count_changes
from oncofactor.signatures.variants.ledger import Ledger

log = logger(__name__)


@noted
def count_variants(
    variants: Paths | pd.DataFrame = (),
    *,
    genome: PathLike | None = None,
    regions: BedFiles | None = None,
    panels: "PanelSheet | None" = None,
    keep_filtered: bool | Collection[str] = False,
    samples: SampleSheet | None = None,
    join: bool = False,
    sample_column: str | None = None,
    normals: Collection[str] = (),
    min_vaf: float = 0,
    min_depth: int = 0,
    build: str | None = None,
    per_mutation: bool = False,
) -> VariantCounts:
    """Count substitutions (SBS96), doublets (DBS78) and indels (ID83) in each sample.

    Files of copy-number segments and of structural variants are recognised, and give CN48, SV32 and the scar scores.

    Parameters
    ----------
    variants
        VCF, MAF, ICGC or plain tables, or folders of them; or a DataFrame with the columns sample, chrom, pos, ref and
        alt, or those of a MAF. With none, the files of the sample sheet are read.
    genome
        FASTA or 2bit file. Without one, tables need a context column, and indels cannot be classified.
    regions
        BED file outside which nothing is counted. With `panels`, a list of them, or one with a column ``panel``.
    panels
        Which of the regions each sample was read on: a table with the columns sample and panel, or a mapping.
    keep_filtered
        True also counts the records that failed a filter or are germline. Or the FILTER values to accept.
    samples
        A sheet with the columns sample and file, or a mapping from file to sample.
    join
        Files whose names differ only in a word such as ``snvs`` or ``indels`` are one sample.
    sample_column
        The column of a table that names the sample, if it is not the usual one.
    normals
        Columns of a VCF that are normals, if the file does not say so.
    min_vaf, min_depth
        The lowest allele fraction, and the fewest reads at the site, in the tumour.
    build
        ``"GRCh37"`` or ``"GRCh38"``, for the scar scores, if the segments do not show it.
    per_mutation
        Also list the counted mutations, each with its channel.

    Returns
    -------
    VariantCounts
    """
    chosen = VariantOptions(
        genome, regions, keep_filtered, samples, join, sample_column, normals, min_vaf, min_depth, build, panels
    )
    reading = chosen.reading(for_counts=True)
    if isinstance(variants, pd.DataFrame):
        files = [read_frame(variants, reading)]
        return count_changes(files, chosen.references.genome, chosen.targets(files), per_mutation=per_mutation)
    paths, listed = chosen.find(variants)
    files, structural = chosen.read(paths, listed, reading)
    counts = count_changes(files, chosen.references.genome, chosen.targets(files), per_mutation=per_mutation)
    return counts.with_structure(chosen.count_structure(structural, listed, counts.sbs96.index))


@noted
def read_calls(variants: Paths | pd.DataFrame = (), **options: Any) -> pd.DataFrame:
    """List each tumour's somatic mutations. This needs neither a genome nor a context column.

    Parameters
    ----------
    variants, **options
        As for `count_variants`.

    Returns
    -------
    DataFrame
        A row for each mutation, with `sample`, whose categories include the samples without any; `chromosome`,
        `position`, `ref` and `alt` as in a MAF; `kind`; and, where the file has them, `gene`, `consequence`, `coding`
        (whether it changes a protein), `vaf` and `depth`.
    """
    chosen = VariantOptions(**options)
    if isinstance(variants, pd.DataFrame):
        files = [read_frame(variants, chosen.reading(for_calls=True))]
    elif not (files := chosen.read(*chosen.find(variants), chosen.reading(for_calls=True))[0]):
        raise InputError("The files hold only segments or structural variants. Give small variants too.")
    Ledger(files).refuse_emptied_files()
    return list_calls(files, chosen.targets(files))


@noted
def read_mutations(
    paths: Paths, *, per_mutation: bool = False, with_calls: bool | None = None, **options: Any
) -> dict[str, pd.DataFrame]:
    """Read any mixture of variant files, catalogues and folders, and join them by sample.

    Parameters
    ----------
    paths
        A variant file is refused if the sequence around most of its variants is unknown.
    per_mutation
        Also return the counted mutations with their channels, under ``"mutations"``.
    with_calls
        Whether variant files also give the table of `read_calls`, under ``"calls"``, as they do with `regions`.
        Files without contexts then need no genome, and give only that table. By default it has just `sample`,
        `chromosome`, `position` and `gene`, which show a panel, and is left out if all are large VCFs without genes.
    **options
        Those of `count_variants`. The merged `regions` and each sample's `panels` are returned under those names.

    Returns
    -------
    dict of DataFrame
        Samples by channels under ``"SBS96"``, ``"DBS78"`` and ``"ID83"``, where there are any. A sample has no row in
        ID83 if its files hold no indel calls, or its indels could not be classified; zeros there are real zeros.
        Catalogues with other or finer channels are also returned as they are, under ``"other"``. Segments and
        structural variants, or their catalogues, give ``"CN48"``, ``"SV32"`` and ``"scars"``.
    """
    chosen = VariantOptions(**options)
    given, listed = chosen.find(paths)
    is_variants = dict(zip(given, run_parallel(holds_variants, given), strict=True))
    parts = _read_catalogues([path for path in given if not is_variants[path]])
    variants = [path for path in given if is_variants[path]]
    for_calls = bool(chosen.regions) if with_calls is None else with_calls
    for_sites = with_calls is None and not for_calls and any(map(may_show_a_panel, variants))
    reading = replace(chosen.reading(for_counts=True, for_calls=for_calls), for_sites=for_sites)
    files, structural = chosen.read(variants, listed, reading)
    catalogued = [name for found in parts.values() for table in found.values() for name in table.index]
    targets = chosen.targets(files, catalogued)
    tables = targets.tables() if targets else {}
    if for_calls and files:
        Ledger(files).refuse_emptied_files()
        tables["calls"] = list_calls(files, targets)
    if classifiable := [file for file in files if file.changes]:
        tables |= {"calls": list_sites(classifiable)} if for_sites else {}
        counts = count_changes(classifiable, chosen.references.genome, targets, per_mutation=per_mutation)
        _add_counts(parts, counts)
        tables |= {} if counts.mutations is None else {"mutations": counts.mutations}
    known = {name for file in files for name in file.final(file.samples)}
    known.update(name for found in parts.values() for table in found.values() for name in table.index)
    if structure := chosen.count_structure(structural, listed, known):
        log.info("%s", structure.describe().replace("\n", " "))
        for kind, table in structure.catalogues().items():
            parts[kind]["the segments and structural variants"] = table.astype(float)
    return {kind: _stack(kind, found) for kind, found in parts.items() if found} | tables


def _read_catalogues(paths: Sequence[Path]) -> dict[str, dict[str, pd.DataFrame]]:
    """By kind and file."""
    parts: dict[str, dict[str, pd.DataFrame]] = {kind: {} for kind in (*CHANNEL_SETS, "scars", "other")}
    for path in paths:
        if holds_scars(path):
            parts["scars"][str(path)] = read_scars(path)
            continue
        catalogue = read_catalogue(path)
        for kind in complete_sets(catalogue.columns):
            parts[kind][str(path)] = check_catalogue(catalogue, CHANNEL_SETS[kind])
        if channel_set(catalogue.columns) is None:
            parts["other"][str(path)] = catalogue
    return parts


def _add_counts(parts: dict[str, dict[str, pd.DataFrame]], counts: VariantCounts) -> None:
    _refuse_partial_counts(counts)
    log.info("%s", counts.describe().replace("\n", " "))
    for kind, table in counts.catalogues().items():
        given = table.index.isin([sample for part in parts[kind].values() for sample in part.index])
        called = table.index.isin(counts.with_indel_calls) | (kind != "ID83")
        if len(table := table[called & (table.any(axis=1) | ~given)]):
            parts[kind]["the variant files"] = table.astype(float)


def _refuse_partial_counts(counts: VariantCounts) -> None:
    """A tumour that has lost most of its mutations would be taken for one that has few."""
    reasons = ["dropped_absent_contig", "dropped_past_contig_end", "dropped_unknown_context"]
    by_file = counts.records.groupby("file", sort=False)[["counted", *reasons]].sum()
    lost, counted = by_file[reasons].sum(axis=1), by_file["counted"]
    for file in by_file.index[(lost >= 10) & (lost > counted)]:
        raise InputError(
            f"{file}: the sequence around {lost[file]:,} variants is not in the genome or the context column, and "
            f"only {counted[file]:,} can be counted. Give the whole genome that they were called on with "
            f"{option('--genome')}, or run `signatures count` and give its tables."
        )


def _stack(kind: str, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables.values())
    if kind != "other" and len(twice := stacked.index[stacked.index.duplicated()]):
        sources = " and ".join(source for source, table in tables.items() if twice[0] in table.index)
        raise InputError(f"The {kind} counts of {twice[0]!r} are in {sources}. Give each sample once, or rename one.")
    return stacked
