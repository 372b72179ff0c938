"""Genomes against exomes: the same process meets different sequence in each.

Signatures are corrected to the assay, never the counts, so no mutation is discarded and
counts stay whole numbers.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.errors import InputError
from oncofactor.signatures.channels import recognise
from oncofactor.signatures.spellings import BASES, SET_OF, reverse_complement

Assay: TypeAlias = "str | Mapping[str, str] | pd.Series[str]"

ASSAYS = ("genome", "exome")

_SYNONYMS = {"wgs": "genome", "wes": "exome", "wxs": "exome", "targeted": "panel"}

# Occurrences in the GRCh37 genome and exome, both strands together and without the
# mitochondrion, as tabulated by SigProfilerMatrixGenerator (Bergstrom et al. 2019).
_TRINUCLEOTIDES = {
    "ACA": (115312068, 1822814),
    "ACC": (66474106, 1636281),
    "ACG": (14354702, 599754),
    "ACT": (91989079, 1475320),
    "ATA": (117890814, 1031076),
    "ATC": (76325768, 1356846),
    "ATG": (105004239, 1725929),
    "ATT": (142559358, 1434052),
    "CCA": (105433661, 2530620),
    "CCC": (75138553, 2248111),
    "CCG": (15766996, 1002609),
    "CCT": (101512759, 2470334),
    "CTA": (73733692, 877179),
    "CTC": (96214011, 2236022),
    "CTG": (115825994, 3039769),
    "CTT": (114094504, 2123285),
    "GCA": (82331220, 1991847),
    "GCC": (68006205, 2173675),
    "GCG": (13594329, 833650),
    "GCT": (79925378, 2074278),
    "GTA": (64865514, 1007244),
    "GTC": (53994147, 1354628),
    "GTG": (85912712, 1895459),
    "GTT": (83357582, 1274339),
    "TCA": (111989314, 1988553),
    "TCC": (88233103, 2183761),
    "TCG": (12609024, 602620),
    "TCT": (126441007, 2246122),
    "TTA": (118949348, 1103146),
    "TTC": (112738521, 2065896),
    "TTG": (108323325, 1675203),
    "TTT": (219755744, 2296021),
}


def context_counts(channels: Iterable[object], assay: str = "genome") -> Floats:
    """(n_channels,) occurrences of each substitution's trinucleotide or doublet's dinucleotide; NaN for the rest."""
    column = ASSAYS.index(check_assay(assay))

    def count(standard: str) -> float:
        if SET_OF[standard] == "SBS96":
            contexts = [standard[0] + standard[2] + standard[6]]
        elif SET_OF[standard] == "DBS78":
            contexts = [standard[:2] + base for base in BASES]
        else:
            return np.nan
        return sum(_TRINUCLEOTIDES[c if c[1] in "CT" else reverse_complement(c)][column] for c in contexts)

    return np.array([count(one.standard) if one else np.nan for one in recognise(channels)], dtype=np.float64)


def opportunity_ratios(channels: Iterable[object]) -> Floats:
    """How much commoner each channel's context is in the exome than in the genome.

    Returns (n_channels,) ratios that average 1 over the genome. Substitutions go by their
    trinucleotide and doublets by their dinucleotide. Indels and unknown channels get 1.
    """
    genome, exome = map(sum, zip(*_TRINUCLEOTIDES.values(), strict=True))
    names = list(channels)
    return np.nan_to_num(context_counts(names, "exome") / exome / (context_counts(names) / genome), nan=1.0)


def correct_signatures(signatures: pd.DataFrame, assay: str, *, source: str = "genome") -> pd.DataFrame:
    """Signatures by channels, learnt from `source`, as they would look in `assay`.

    Parameters
    ----------
    signatures : DataFrame
        Each keeps its sum.
    assay, source : str
        ``genome`` or ``exome``. If they are the same, nothing changes.

    Returns
    -------
    DataFrame
    """
    assay, source = check_assay(assay), check_assay(source)
    if assay == source:
        return signatures
    before = signatures.to_numpy(np.float64)
    after = before * opportunity_ratios(signatures.columns) ** (1 if assay == "exome" else -1)
    totals = after.sum(axis=1, keepdims=True)
    after *= before.sum(axis=1, keepdims=True) / np.where(totals > 0, totals, 1)
    return pd.DataFrame(after, signatures.index, signatures.columns)


def assay_name(assay: object) -> str:
    """In the usual spelling. A genome may also be written WGS, an exome WES or WXS, and a panel targeted."""
    word = str(assay).strip().lower()
    return _SYNONYMS.get(word, word)


def check_assay(assay: object, known: Sequence[str] = ASSAYS) -> str:
    """The `assay_name`, which must be one of the `known`."""
    if (name := assay_name(assay)) not in known:
        raise InputError(f"The assay {assay!r} is not known here. Write {' or '.join(known)}.")
    return name


def sample_assays(assay: Assay, samples: pd.Index, known: Sequence[str] = ASSAYS) -> "pd.Series[str]":
    """The assay of each sample, from one name for all or from a mapping by sample."""
    if isinstance(assay, str):
        return pd.Series(check_assay(assay, known), index=samples, name="assay")
    if not isinstance(assay, Mapping | pd.Series):
        raise InputError("The assay must be genome, exome, or a dict or Series that gives one for each sample name.")
    given = assay if isinstance(assay, pd.Series) else pd.Series(dict(assay), dtype=object)
    if given.index.has_duplicates:
        twice = given.index[given.index.duplicated()][0]
        raise InputError(f"The assay of {twice} is given more than once. Keep one row for it.")
    given = given.reindex(samples)
    if len(absent := samples[given.isna().to_numpy()]):
        raise InputError(
            f"No assay is given for {len(absent):,} of the samples, such as {absent[0]}. "
            "Give genome or exome for every sample, under the name that it has in the counts."
        )
    return given.map({name: check_assay(name, known) for name in given.unique()}).rename("assay")
