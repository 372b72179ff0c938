"""Which genes are mutated in which samples, from any variant files that name genes."""

from pathlib import Path

import pandas as pd

from oncofactor.errors import InputError
from oncofactor.io.variants.inputs import list_inputs, read_files
from oncofactor.io.variants.request import Reading
from oncofactor.io.variants.sources import has_header
from oncofactor.io.variants.table_layouts import looks_like_mutated_genes
from oncofactor.modules.encoding import mutation_block
from oncofactor.notes import logger
from oncofactor.signatures.variants.alleles import REASONS, Outcome
from oncofactor.signatures.variants.calls import join_tables
from oncofactor.signatures.variants.ledger import Ledger

log = logger(__name__)


def holds_mutations(path: Path) -> bool:
    """Whether a path is a folder, a VCF or a table of variants, rather than a matrix. Only the header is read."""
    try:
        return path.is_dir() or has_header(path, looks_like_mutated_genes)
    except InputError:
        return False


def read_mutation_block(path: Path) -> pd.DataFrame:
    """Samples by genes, 1 where a gene has a somatic mutation that passed its filters and changes the protein."""
    if not (files := read_files(list_inputs(path), Reading(for_genes=True), {})[0]):
        raise InputError(f"{path} holds no small variants. Give MAFs or annotated VCFs.")
    ledger = Ledger(files)
    ledger.refuse_emptied_files()
    hits, outcomes = join_tables(files), ledger.outcomes.sum(axis=0)
    used = int(hits["is_first"].sum())
    dropped = {"in no gene, or changing no protein": outcomes[Outcome.COUNTED] - used}
    dropped |= {text: outcomes[reason] for reason, text in REASONS.items()}
    left_out = "".join(f" Left out {count:,}: {reason}." for reason, count in dropped.items() if count)
    if not used:
        raise InputError(f"{path} has no usable mutation.{left_out} Check that it is the right file.")
    log.info("%s: %s of %s records are used.%s", path, f"{used:,}", f"{outcomes.sum():,}", left_out)
    genes = hits["gene"].cat.reorder_categories(sorted(hits["gene"].cat.categories))
    samples = hits["sample"].cat.categories
    block = mutation_block(hits["sample"].cat.codes, genes.cat.codes).reindex(range(len(samples)), fill_value=0)
    block.index, block.columns = samples, genes.cat.categories
    return block
