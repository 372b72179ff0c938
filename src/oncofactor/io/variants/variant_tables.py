"""Variants in tables: MAF, ICGC, or any with columns for chromosome, position, REF and ALT."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncofactor.arrays import Integers
from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.tables.layout import NoRowsError
from oncofactor.io.tables.reading import read_batches, read_header
from oncofactor.io.variants.positions import parse_positions
from oncofactor.io.variants.vcf import UNNAMED
from oncofactor.signatures.variants.alleles import Outcome
from oncofactor.signatures.variants.records import Labels, Records
from oncofactor.tables.columns import column_key

# The names of each column, best first, without case or punctuation.
_NAMES = {
    "chromosome": "chromosome chrom chr contig seqnames chromosomename",
    "position": "startposition chromosomestart pos position posstart startpos start",
    "ref": "referenceallele referencegenomeallele ref reference refallele",
    "alt": "tumorseqallele2 mutatedtoallele alt alternateallele alternativeallele altallele alternate variantallele "
    "tumorallele mutantallele mut tumorseqallele1",
    "other_alt": "tumorseqallele1",
    "sample": "tumorsamplebarcode icgcsampleid sample sampleid samplename samples tumorsample tumoursample tumor "
    "tumour tumorid tumourid modelid depmapid icgcdonorid cellline patientid patient donorid donor caseid",
    "filter": "filter filters",
    "context": "context refcontext trinucleotide trinucleotidecontext trinuc reftri flankingbps sequencecontext",
    "status": "mutationstatus",
}
_REQUIRED = ("chromosome", "position", "ref", "alt")


def _place_columns(names: Sequence[object], sample_column: str | None = None) -> dict[str, int]:
    """The place of each column that a table of variants may have."""
    keys = [column_key(str(name)) for name in names]
    known = {role: aliases.split() for role, aliases in _NAMES.items()}
    if sample_column is not None:
        known["sample"] = [column_key(sample_column)]
    found = {role: [keys.index(alias) for alias in aliases if alias in keys] for role, aliases in known.items()}
    return {role: places[0] for role, places in found.items() if places}


def looks_like_variants(names: Sequence[object]) -> bool:
    """Whether a header has most of the columns that variants need."""
    return len(_place_columns(names).keys() & _REQUIRED) >= 3


def read_variant_table(path: PathLike, sample_column: str | None) -> Iterator[Records]:
    """Stream a delimited file or a workbook."""
    wanted = {*" ".join(_NAMES.values()).split(), column_key(sample_column or "sample")}
    places: dict[str, int] = {}
    try:
        for batch in read_batches(path, keep=lambda name: column_key(name) in wanted):
            places = places or _require_columns(batch.names, sample_column, str(path))
            columns = {role: batch.columns[place] for role, place in places.items()}
            yield _records(columns, batch.names[places["position"]], partial(_locate, f"{path}, line", batch.lines))
    except NoRowsError:
        yield from read_variant_frame(pd.DataFrame(columns=read_header(path)), sample_column, str(path))


def read_variant_frame(frame: pd.DataFrame, sample_column: str | None, source: str) -> Iterator[Records]:
    """The same, from a DataFrame."""
    names = [str(name) for name in frame.columns]
    places = _require_columns(names, sample_column, source)
    columns = {role: _text(frame.iloc[:, place]) for role, place in places.items()}
    yield _records(columns, names[places["position"]], partial(_locate, f"{source}, row", frame.index))


def _locate(prefix: str, names: "Integers | pd.Index", row: int) -> str:
    return f"{prefix} {names[row]}"


def _text(column: "pd.Series") -> pa.Array:
    if column.dtype.kind == "f" and (column.dropna().abs() < 2**53).all() and not (column.dropna() % 1).any():
        column = column.astype("Int64")
    values = pa.array(column if column.dtype.kind in "iu" else column.astype("string[pyarrow]"))
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    return pc.utf8_trim_whitespace(values.cast(pa.string()).fill_null(""))


def _require_columns(names: Sequence[str], sample_column: str | None, source: str) -> dict[str, int]:
    places = _place_columns(names, sample_column)
    if absent := [role for role in _REQUIRED if role not in places]:
        raise InputError(
            f"{source} is not a VCF, and has no column for {' or '.join(absent)}; it has {examples(names, 8)}. "
            "Give a VCF, a MAF, an ICGC table, or a table with the columns sample, chrom, pos, ref and alt."
        )
    if sample_column is not None and "sample" not in places:
        raise InputError(f"{source} has no column {sample_column!r}; it has {examples(names, 12)}. Name one of these.")
    if twice := [names[places[role]] for role in _REQUIRED if names.count(names[places[role]]) > 1]:
        raise InputError(f"{source} has more than one column {twice[0]!r}. Rename or remove the others.")
    return places


def _records(columns: Mapping[str, pa.Array], position_name: str, locate: Callable[[int], str]) -> Records:
    size = len(columns["position"])

    def labels(role: str, default: str = "") -> Labels:
        return Labels.encode(columns[role]) if role in columns and size else Labels.constant(default, size)

    sample, ref, alt = labels("sample", UNNAMED), labels("ref"), columns["alt"]
    if "sample" in columns and size and UNNAMED in sample.names:
        row = int(np.argmax(sample.codes == sample.names.index(UNNAMED)))
        raise InputError(f"{locate(row)}: the sample is not named. Name it, or remove the row.")
    if "other_alt" in columns:
        is_unchanged = pc.or_(pc.equal(alt, columns["ref"]), pc.is_in(alt, pa.array(["", "NA", "."])))
        alt = pc.if_else(is_unchanged, columns["other_alt"], alt)
    position = parse_positions(columns["position"], locate)
    if column_key(position_name) == "chromosomestart":  # ICGC gives the base after an insertion; MAF the one before.
        position = position - np.array([name == "-" for name in ref.names], np.bool_)[ref.codes]
    status = labels("status")
    is_germline = np.array([name.lower() in ("germline", "loh") for name in status.names], np.bool_)[status.codes]
    return Records(
        sample=sample,
        contig=labels("chromosome"),
        position=position,
        ref=ref,
        alt=Labels.encode(alt),
        filter=labels("filter"),
        outcome=is_germline * np.uint8(Outcome.GERMLINE),
        context=_plain_context(columns["context"]) if "context" in columns else None,
    )


def _plain_context(context: pa.Array) -> pa.Array:
    """``A[C>T]G`` as ``ACG``."""
    if pc.any(pc.match_substring(context, "[")).as_py():
        context = pc.replace_substring_regex(context, r"\[([A-Za-z]+)[>/][A-Za-z]+\]", r"\1")
    return context
