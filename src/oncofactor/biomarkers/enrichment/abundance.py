"""How well genes are usually expressed, which stands in for the universe of a list that has none.

Only expressed genes can be found changed, and well-expressed ones most easily. So any list from an experiment is rich
in them, and looks enriched for whatever they do. `python -m benchmarks.gene_abundance` makes the table.
"""

import functools
from importlib import resources

import numpy as np
import pandas as pd

from oncofactor.arrays import Integers

CLASSES = (400, 1000, 1500, 2200, 3000, 4000, 5500, 7000, 9500, 12000, 15000)
"""The last rank of each class of genes, from the best expressed; a further class holds all the others."""

LEAST_KNOWN = 0.2


def abundance_classes(genes: pd.Index, bounds: tuple[int, ...] = CLASSES) -> Integers | None:
    """Each gene's class among `bounds`, which are some of `CLASSES`; None if these are not human genes' names."""
    ranks = _ranks()
    found = np.array([ranks.get(gene.upper(), np.inf) for gene in genes])
    if np.isfinite(found).mean() < LEAST_KNOWN:
        return None
    return np.searchsorted(bounds, found)


@functools.cache
def _ranks() -> dict[str, int]:
    """The last rank of a gene's class, under its symbol and its Entrez and Ensembl ids."""
    with resources.files(__package__).joinpath("abundance.npz").open("rb") as stream, np.load(stream) as stored:
        return {name: int(bound) for bound, names in stored.items() for name in names.item().decode().split()}
