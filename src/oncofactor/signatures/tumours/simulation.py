"""Invented exomes and panels, for trying the built-in model."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.signatures.channels import SBS96
from oncofactor.signatures.tumours.artefacts import source_spectra
from oncofactor.signatures.tumours.fitting import in_assay
from oncofactor.signatures.tumours.model import builtin_model

_GENES, _GENE_LENGTH, _SPACING = 400, 3000, 1_000_000
# Each change, with its mean number in a stable and in an unstable tumour.
_CHANGES = {"C>T": (2, 22), "C>A": (1, 5), "T>C": (1, 7), "C>G": (1, 1), "A>-": (0.3, 11), "->T": (0.1, 3)}


class SimulatedPanel(NamedTuple):
    """A MAF without contexts, and the chrom, start and end of the panel's targets."""

    mutations: pd.DataFrame
    regions: pd.DataFrame


def simulate_exomes(n_samples: int = 12, *, seed: int = 0) -> pd.DataFrame:
    """Tumours T1, T2 and so on, by SBS96 channels.

    Those with even numbers are HR-deficient, as in `simulate_segments`. Every fourth from T1 is MMR-deficient, and
    every sixth from T3 was fixed in formalin.
    """
    model, rng, numbers = builtin_model(), np.random.default_rng(seed), np.arange(n_samples)
    labels = model.reference_labels
    kinds = [(labels["HRd"] == 0) & (labels["tissue"] == "Ovary"), labels["HRd"] == 1, labels["MMRd"] == 1]
    spectra = in_assay(np.array([model.references[kind].mean() for kind in kinds]), exome=True) * [[70], [130], [900]]
    means = spectra[np.where(numbers % 4 == 0, 2, numbers % 2)] * rng.lognormal(0, 0.25, (n_samples, 1))
    means[numbers % 6 == 2] += 400 * in_assay(source_spectra().loc[["Formalin"]].to_numpy(), exome=True)
    return pd.DataFrame(
        rng.poisson(means), pd.Index([f"T{number + 1}" for number in numbers], name="sample"), list(SBS96)
    )


def simulate_panel(n_samples: int = 12, *, seed: int = 0) -> SimulatedPanel:
    """Tumours P1, P2 and so on, on a panel of 1.2 Mb. Every fourth from P1 is MMR-deficient."""
    rng, genes = np.random.default_rng(seed), np.arange(_GENES)
    regions = pd.DataFrame({"chrom": genes % 20 + 1, "start": (genes // 20 + 1) * _SPACING})
    counts = rng.poisson(np.array(list(_CHANGES.values())).T[(np.arange(n_samples) % 4 == 0).astype(int)])
    sample, change = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(_CHANGES))
    gene, alleles = rng.integers(_GENES, size=len(sample)), np.array([name.split(">") for name in _CHANGES])[change]
    mutations = {
        "Tumor_Sample_Barcode": [f"P{number + 1}" for number in sample],
        "Hugo_Symbol": [f"GENE{number + 1}" for number in gene],
        "Chromosome": regions["chrom"].to_numpy()[gene],
        "Start_Position": regions["start"].to_numpy()[gene] + rng.integers(2, _GENE_LENGTH, len(sample)),
        "Reference_Allele": alleles[:, 0],
        "Tumor_Seq_Allele2": alleles[:, 1],
    }
    return SimulatedPanel(pd.DataFrame(mutations), regions.assign(end=regions["start"] + _GENE_LENGTH))
