"""Make the table of how well genes are usually expressed: python -m benchmarks.gene_abundance

Genes are ordered by their mean log rank in nine DepMap cell lines (TPM) and in TCGA's lymphomas and colorectal tumours
(counts). Only each gene's class is kept.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from oncofactor.biomarkers.enrichment import abundance
from oncofactor.io import read_gene_names

HGNC = DATA / "knowledge/genes/hgnc_custom_2024.tsv.gz"


def profiles():
    def read(name, separator="\t"):
        return pd.read_csv(DATA / name, sep=separator, index_col=0)

    yield read("ccle/native/OmicsExpressionProteinCodingGenesTPMLogp1_head.csv.gz", ",").mean()
    yield read("dlbcl/tcga_dlbc_expression.tsv.gz").mean(axis=1)
    yield np.log2(read("patients/as_published/crc_counts/counts.tsv.gz") + 1).mean(axis=1)


def main():
    names = read_gene_names(HGNC)
    ranks = pd.concat([one.groupby(names.symbols(one.index)).max().rank(ascending=False) for one in profiles()], axis=1)
    order = np.log(ranks[ranks.count(axis=1) > 1]).mean(axis=1).sort_index().sort_values(kind="stable").index
    hgnc = pd.read_csv(HGNC, sep="\t", dtype=str).set_index("Approved symbol").filter(regex="^(NCBI Gene|Ensembl)")
    classes = {}
    for first, last in zip((0, *abundance.CLASSES), abundance.CLASSES, strict=False):
        genes = order[first:last]
        ids = hgnc[hgnc.index.isin(genes)].stack().dropna()
        classes[str(last)] = np.array(" ".join(sorted({*genes.str.upper(), *ids})).encode())
    np.savez_compressed(Path(abundance.__file__).with_suffix(".npz"), **classes)


if __name__ == "__main__":
    main()
