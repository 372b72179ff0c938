"""From variant files, or any mixture of them and catalogues, to counts of mutations by sample."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike, open_text
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.tables.reading import read_header
from oncofactor.io.variants.genomes import open_genome
from oncofactor.io.variants.regions import read_regions
from oncofactor.io.variants.sample_names import (
    SampleSheet,
    absolute,
    names_from_files,
    names_from_sheet,
    read_sample_sheet,
)
from oncofactor.io.variants.variant_tables import looks_like_variants, read_variant_frame, read_variant_table
from oncofactor.io.variants.vcf import UNNAMED, VcfReader, read_preamble
from oncofactor.notes import logger, noted
from oncofactor.runtime.limits import plan
from oncofactor.runtime.runner import run_parallel
from oncofactor.signatures.channels import CHANNEL_SETS, channel_set, check_catalogue, complete_sets
from oncofactor.signatures.variants.counting import VariantCounts, VariantFile, count_changes
from oncofactor.signatures.variants.records import Changes, Records, find_changes

log = logger(__name__)

Paths = PathLike | Iterable[PathLike]

_COMPRESSED = r"(\.(gz|bgz|bz2|xz))?$"
_VARIANT_FILE = re.compile(r"\.(vcf|maf|bcf)" + _COMPRESSED, re.IGNORECASE)
_TABLE_FILE = re.compile(r"\.(tsv|csv|txt|text|tab|all|exome|region|xlsx?)" + _COMPRESSED, re.IGNORECASE)
_FRAME = "the table of variants"


@noted
def count_variants(
    variants: Paths | pd.DataFrame = (),
    *,
    genome: PathLike | None = None,
    regions: PathLike | None = None,
    keep_filtered: bool | Collection[str] = False,
    samples: SampleSheet | None = None,
    join: bool = False,
    sample_column: str | None = None,
    normals: Collection[str] = (),
) -> VariantCounts:
    """Count substitutions (SBS96), doublets (DBS78) and indels (ID83) in each sample.

    Parameters
    ----------
    variants
        VCF, MAF, ICGC or plain tables, or folders of them; or a DataFrame with the columns sample, chrom, pos, ref and
        alt, or those of a MAF. With none, the files of the sample sheet are read.
    genome
        FASTA or 2bit file. Without one, tables need a context column, and indels cannot be classified.
    regions
        BED file outside which nothing is counted.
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
    """
    keep = [keep_filtered] if isinstance(keep_filtered, str) else keep_filtered
    keep = keep if isinstance(keep, Collection) else bool(keep)
    reference = None if genome is None else open_genome(Path(genome))
    intervals = None if regions is None else read_regions(regions)
    collect = partial(_collect, keep_filtered=keep, has_genome=genome is not None)
    if isinstance(variants, pd.DataFrame):
        batches = collect(_FRAME, read_variant_frame(variants, sample_column, _FRAME))
        return count_changes([VariantFile(_FRAME, batches, {UNNAMED: "sample"})], reference, intervals)
    paths = list_inputs(variants, samples)
    listed = {} if samples is None else names_from_sheet(paths, read_sample_sheet(samples))
    stems = names_from_files(paths, join=join)
    normal_names = [normals] if isinstance(normals, str) else normals

    def read(path: Path) -> VariantFile:
        batches = _read_file(path, collect, sample_column, normal_names, keep_germline=keep is True)
        return VariantFile(str(path), batches, _renaming(path, batches, listed.get(path), stems[path]))

    plan(
        "Reading variants", seconds=sum(path.stat().st_size for path in paths if path.exists()) / 1e8 + len(paths) / 500
    )
    result = count_changes(run_parallel(read, paths, label="files"), reference, intervals)
    _note_joins(result, paths if samples is None and not join else [], stems)
    return result


@noted
def read_mutations(paths: Paths, **options: Any) -> dict[str, pd.DataFrame]:
    """Read any mixture of variant files, catalogues and folders, and join them by sample.

    Returns samples by channels under ``"SBS96"``, ``"DBS78"`` and ``"ID83"``, where there are any. A sample has no row
    in ID83 if its files hold no indel calls, or its indels could not be classified; zeros there are real zeros.
    Catalogues with other or finer channels are also returned as they are, under ``"other"``. A file is refused if the
    sequence around most of its variants is unknown. `options` are those of `count_variants`.
    """
    files = list_inputs(paths, options.get("samples"))
    are_variants = run_parallel(_holds_variants, files)
    parts: dict[str, dict[str, pd.DataFrame]] = {kind: {} for kind in (*CHANNEL_SETS, "other")}
    for path in (path for path, is_variants in zip(files, are_variants, strict=True) if not is_variants):
        catalogue = read_catalogue(path)
        for kind in complete_sets(catalogue.columns):
            parts[kind][str(path)] = check_catalogue(catalogue, CHANNEL_SETS[kind])
        if channel_set(catalogue.columns) is None:
            parts["other"][str(path)] = catalogue
    if any(are_variants):
        counts = count_variants([path for path, kept in zip(files, are_variants, strict=True) if kept], **options)
        _refuse_partial_counts(counts)
        log.info("%s", counts.describe().replace("\n", " "))
        for kind, table in counts.catalogues().items():
            given = table.index.isin([sample for part in parts[kind].values() for sample in part.index])
            called = table.index.isin(counts.with_indel_calls) | (kind != "ID83")
            if len(table := table[called & (table.any(axis=1) | ~given)]):
                parts[kind]["the variant files"] = table.astype(float)
    return {kind: _stack(kind, tables) for kind, tables in parts.items() if tables}


def list_inputs(paths: Paths, samples: SampleSheet | None = None) -> list[Path]:
    """The files that `paths` stand for, each once; with no paths, those of the sample sheet."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not given and samples is not None:
        given = list(read_sample_sheet(samples))
    if not given:
        raise InputError("No input was given. Name variant files, a folder of them, or a sample sheet.")
    files = [file for path in given for file in (_files_in(path) if os.path.isdir(path) else [path])]  # noqa: PTH112
    return list({absolute(file): file for file in files}.values())


def _files_in(folder: Path) -> list[Path]:
    """Its variant files, or else those of its subfolders, or else its other tables, such as those of `count`."""

    def visible(pattern: str) -> list[Path]:
        found = (path for path in sorted(folder.glob(pattern)) if not path.is_dir())
        return [path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)]

    def is_wanted(path: Path) -> bool:
        try:
            return bool(_VARIANT_FILE.search(path.name) or (_TABLE_FILE.search(path.name) and _holds_variants(path)))
        except InputError as error:
            log.warning("Not read: %s", error)
            return False

    files = list(filter(is_wanted, visible("*"))) or list(filter(is_wanted, visible("*/**/*")))
    files = files or [path for path in visible("*") if _TABLE_FILE.search(path.name) and path.name != "records.tsv"]
    if not files:
        raise InputError(f"{folder} holds no VCF, MAF or table. Name the files one by one if they have other suffixes.")
    return files


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xls")


def _holds_variants(path: Path) -> bool:
    if _VARIANT_FILE.search(path.name):
        return True
    if not _is_workbook(path):
        with open_text(path) as stream:
            if read_preamble(stream, str(path)):
                return True
    return looks_like_variants(read_header(path))


def _read_file(
    path: Path,
    collect: "partial[list[Changes]]",
    sample_column: str | None,
    normals: Collection[str],
    *,
    keep_germline: bool,
) -> list[Changes]:
    if path.suffix.lower() == ".bcf":
        raise InputError(f"{path} is a BCF file. Convert it to VCF with bcftools view.")
    for use_genotypes in () if _is_workbook(path) else (True, False):
        with open_text(path) as stream:
            if (preamble := read_preamble(stream, str(path))) is None:
                break
            reader = VcfReader(str(path), normals, keep_germline=keep_germline, use_genotypes=use_genotypes)
            batches = collect(str(path), reader.read(stream, preamble))
        if not reader.carries_nothing:
            return batches
        log.warning(
            "%s: no genotype of the sample holds an ALT, so genotypes are ignored and each record counts.", path
        )
    return collect(str(path), read_variant_table(path, sample_column))


def _collect(
    source: str, batches: Iterable[Records], *, keep_filtered: bool | Collection[str], has_genome: bool
) -> list[Changes]:
    collected, size = [], 0
    for records in batches:
        if not has_genome and records.context is None and len(records.position):
            raise InputError(
                f"{source} does not carry the sequence around its variants. Give the genome that they were called "
                "on, as FASTA or 2bit, with --genome."
            )
        collected.append(find_changes(records._replace(context=None) if has_genome else records, keep_filtered))
        if (size := size + len(collected[-1].position)) > 1e7:
            plan(f"Reading {source}", memory=60 * size)
    return collected


def _renaming(path: Path, batches: list[Changes], listed: str | None, stem: str) -> dict[str, str]:
    names = {name for batch in batches for name in batch.sample.names}
    if listed is None:
        return {UNNAMED: stem}
    if len(names) > 1:
        raise InputError(
            f"The sample sheet gives {path} to one sample, but it holds {examples(sorted(names))}. "
            "Take it off the sheet and name it on the command line."
        )
    return dict.fromkeys(names, listed)


def _note_joins(result: VariantCounts, unjoined: list[Path], stems: dict[Path, str]) -> None:
    sample = result.records["sample"]
    if len(shared := sample[sample.duplicated()].unique()):
        log.info("Joined across files, with each mutation counted once: %s.", examples(shared))
    joined = names_from_files([path for path in unjoined if stems[path] in result.sbs96.index], join=True)
    if alike := [name for name, files in Counter(joined.values()).items() if files > 1]:
        log.info("Each file is its own sample. With --join, those of %s would be one.", examples(alike))


def _refuse_partial_counts(counts: VariantCounts) -> None:
    """A tumour that has lost most of its mutations would be taken for one that has few."""
    reasons = ["dropped_absent_contig", "dropped_past_contig_end", "dropped_unknown_context"]
    by_file = counts.records.groupby("file", sort=False)[["counted", *reasons]].sum()
    lost, counted = by_file[reasons].sum(axis=1), by_file["counted"]
    for file in by_file.index[(lost >= 10) & (lost > counted)]:
        raise InputError(
            f"{file}: the sequence around {lost[file]:,} variants is not in the genome or the context column, and "
            f"only {counted[file]:,} can be counted. Give the whole genome that they were called on with --genome, "
            "or run `signatures count` and give its tables."
        )


def _stack(kind: str, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables.values())
    if kind != "other" and len(twice := stacked.index[stacked.index.duplicated()]):
        sources = " and ".join(source for source, table in tables.items() if twice[0] in table.index)
        raise InputError(f"The {kind} counts of {twice[0]!r} are in {sources}. Give each sample once, or rename one.")
    return stacked
