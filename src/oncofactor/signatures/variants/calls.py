"""The table of somatic mutations with their genes and reads, which needs neither a genome nor a context."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from oncofactor.arrays import Integers
from oncofactor.signatures.variants.alleles import Change, Outcome, trim_allele
from oncofactor.signatures.variants.ledger import VariantFile, all_samples
from oncofactor.signatures.variants.records import Effects, Labels, Records, combinations, contig_key, recode
from oncofactor.signatures.variants.regions import Targets

KINDS = ("substitution", "doublet", "insertion", "deletion", "complex")

_IDENTITY = ["sample", "chromosome", "position", "ref", "alt"]
_PREFERENCE = ["coding", "depth", "vaf", "gene", "consequence"]


def calls_of(records: Records) -> tuple[pa.Table, Records]:
    """A row for each ALT that is still counted and is spelled out in bases, and the records with the others dropped."""
    kept = np.flatnonzero(records.outcome == Outcome.COUNTED)
    row, alts = records.alt.take(kept).split(lambda name: name.split(","))
    pair, pairs = combinations(records.ref.take(kept[row]), alts)
    trimmed = [trim_allele(ref.strip().upper(), alt.strip().upper()) for ref, alt in pairs]
    fates = np.array([Outcome.COUNTED if isinstance(change, Change) else change for change in trimmed], np.int8)[pair]
    outcome, usable = records.outcome.copy(), fates == Outcome.COUNTED
    outcome[kept[row[~usable]]] = fates[~usable]
    outcome[kept[row[usable]]] = Outcome.COUNTED
    row, pair = kept[row[usable]], pair[usable]
    changes = [change if isinstance(change, Change) else Change(0, "", "") for change in trimmed]
    spelled = [change.as_in_maf() for change in changes]
    unknown = np.full(len(records.outcome), np.nan)
    columns = {
        "sample": records.sample.take(row).texts(),
        "chromosome": records.contig.rename(contig_key).take(row).texts(),
        "position": records.position[row] + np.array([shift for shift, _, _ in spelled], np.int64)[pair],
        "ref": Labels(pair, [ref for _, ref, _ in spelled]).texts(),
        "alt": Labels(pair, [alt for _, _, alt in spelled]).texts(),
        "kind": Labels(pair, [_kind(change) for change in changes]).texts(),
        **_main_effects(records.effects, row, len(unknown)),
        "vaf": (unknown if records.vaf is None else records.vaf)[row],
        "depth": (unknown if records.depth is None else records.depth)[row],
    }
    return pa.table(columns), records._replace(outcome=outcome)


def genes_of(records: Records) -> pa.Table:
    """The sample and gene of each counted effect that changes a protein, and if it is its record's first."""
    effects = records.effects or _no_effects()
    named = np.asarray(pc.not_equal(effects.gene, ""))
    hits = np.flatnonzero(named & effects.coding & (records.outcome[effects.row] == Outcome.COUNTED))
    row = effects.row[hits]
    is_first = np.diff(records.numbers(row), prepend=-1) > 0
    return pa.table({"sample": records.sample.take(row).texts(), "gene": effects.gene.take(hits), "is_first": is_first})


def join_tables(files: Sequence[VariantFile]) -> pd.DataFrame:
    """The `calls` of all files, with text as categories. Those of `sample` are all samples, mutated or not."""
    samples = all_samples(files)
    number = {name: i for i, name in enumerate(samples)}
    tables = [table for file in files for table in file.calls]
    codes = []
    for file in files:
        for table in file.calls:
            own = Labels.encode(table["sample"].combine_chunks())
            codes.append(np.array([number[name] for name in file.final(own.names)], np.int64)[own.codes])
    frame = pa.concat_tables(tables).drop_columns("sample").to_pandas(strings_to_categorical=True)
    frame.insert(0, "sample", pd.Categorical.from_codes(np.concatenate(codes), pd.Index(samples)))
    return frame


def list_calls(files: Sequence[VariantFile], targets: Targets | None) -> pd.DataFrame:
    """Each mutation once in each sample. ``attrs["outside"]`` counts, by sample, those outside the `targets`."""
    calls = _each_once(join_tables(files).astype({"coding": "boolean"}))
    calls = calls.assign(kind=calls["kind"].cat.set_categories(KINDS))
    inside = np.ones(len(calls), np.bool_)
    if targets is not None:
        numbers = targets.numbers(calls["sample"].cat.categories)[calls["sample"].cat.codes]
        positions = calls["position"].to_numpy() - 1
        for contig, rows in calls.groupby("chromosome", observed=True).indices.items():
            inside[rows] = targets.covers(str(contig), positions[rows], numbers[rows])
    outside = calls.loc[~inside, "sample"].value_counts(sort=False)
    calls = calls[inside].reset_index(drop=True)
    calls.attrs["outside"] = outside[outside > 0].to_dict()
    return calls


def list_sites(files: Sequence[VariantFile]) -> pd.DataFrame:
    """The sample, place and gene of each changed site. It is made of what is kept for counting, at next to no cost."""
    batches = [(file, batch) for file in files for batch in file.changes]
    samples = [batch.sample._replace(names=file.final(batch.sample.names)) for file, batch in batches]
    genes = [pa.repeat("", len(batch.position)) if batch.gene is None else batch.gene for _, batch in batches]
    columns = {
        "sample": _joined(samples),
        "chromosome": _joined([batch.contig.rename(contig_key) for _, batch in batches]),
        "position": np.concatenate([batch.position for _, batch in batches], dtype=np.int64) + 1,
        "gene": _joined([Labels.encode(pa.concat_arrays(genes))]),
    }
    return _each_once(pd.DataFrame(columns)).reset_index(drop=True)


def _joined(parts: Sequence[Labels]) -> pd.Categorical:
    known: dict[str, int] = {}
    codes = [recode(part.names, known)[part.codes] for part in parts]
    return pd.Categorical.from_codes(np.concatenate(codes), pd.Index(list(known)))


def _each_once(calls: pd.DataFrame) -> pd.DataFrame:
    """In order. A mutation that comes again, for another transcript or from another caller, goes by its fullest row."""
    for name in calls.select_dtypes("category").columns.drop("sample"):
        calls[name] = calls[name].cat.reorder_categories(sorted(calls[name].cat.categories))
    sample, contig = (calls[name].cat.codes.to_numpy(np.int64) for name in ("sample", "chromosome"))
    source = pd.factorize(sample << 31 | contig, sort=True)[0]
    site = source << 31 | calls["position"].to_numpy()
    order = np.argsort(site, kind="stable")
    is_again = np.diff(site[order]) == 0
    crowded = np.flatnonzero(np.append(is_again, False) | np.append(False, is_again)) if len(calls) else order
    identity, preference = ([name for name in names if name in calls] for names in (_IDENTITY, _PREFERENCE))
    ascending = [name in identity for name in identity + preference]
    rivals = calls.iloc[order[crowded]].sort_values(identity + preference, ascending=ascending)
    order[crowded] = rivals.index
    return calls.iloc[np.delete(order, crowded[rivals.duplicated(identity)])]


def _kind(change: Change) -> str:
    if not (change.ref and change.alt):
        return "deletion" if change.ref else "insertion"
    return {(1, 1): "substitution", (2, 2): "doublet"}.get((len(change.ref), len(change.alt)), "complex")


def _no_effects() -> Effects:
    return Effects(np.zeros(0, np.int64), pa.array([], pa.string()), Labels.constant("", 0), np.zeros(0, np.bool_))


def _main_effects(effects: Effects | None, rows: Integers, size: int) -> dict[str, pa.Array]:
    """Of each row's effects, the first that changes a protein, or else the first."""
    effects = effects or _no_effects()
    picks = effects.main(rows, size)
    coding = pa.array(effects.coding, mask=~effects.consequence.each(bool))
    return {
        "gene": effects.gene.take(picks).fill_null(""),
        "consequence": effects.consequence.texts().take(picks).fill_null(""),
        "coding": coding.take(picks),
    }
