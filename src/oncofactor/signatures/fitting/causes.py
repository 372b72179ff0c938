"""What is thought to cause each of COSMIC's signatures, by its name. The wording is model-written."""

from collections.abc import Iterable

import pandas as pd

ARTEFACT, THERAPY = "artefact", "therapy"
SUNLIGHT, TOBACCO, MISMATCH_REPAIR, PROOFREADING = "sunlight", "tobacco", "mismatch repair", "proofreading"
UNKNOWN = "unknown"

# The group, the cause, and the signatures that have it.
_CAUSES = (
    ("ageing", "methylated cytosine decaying with age", "SBS1"),
    ("ageing", "builds up with age, by an unknown route", "SBS5 SBS40 ID5"),
    ("ageing", "slippage in replication; far more without mismatch repair", "ID1 ID2"),
    ("APOBEC", "APOBEC enzymes", "SBS2 SBS13"),
    ("AID", "AID enzyme in lymphocytes", "SBS84 SBS85"),
    ("AID", "polymerase eta in lymphocytes", "SBS9"),
    (
        "homologous recombination",
        "failed homologous recombination, as in BRCA loss",
        "SBS3 ID6 DBS13 CN17 SV3",
    ),
    ("end joining", "breaks mended by end joining, or mutant TOP2A", "ID8"),
    ("topoisomerase", "mutant TOP2A", "ID17"),
    ("topoisomerase", "TOP1 cutting at ribonucleotides", "ID4"),
    (MISMATCH_REPAIR, "failed mismatch repair", "SBS6 SBS15 SBS21 SBS26 SBS44 DBS7 DBS10 ID7"),
    (MISMATCH_REPAIR, "failed mismatch repair with mutant POLE", "SBS14"),
    (MISMATCH_REPAIR, "failed mismatch repair with mutant POLD1", "SBS20"),
    (PROOFREADING, "failed proofreading by POLE", "SBS10a SBS10b DBS3"),
    (PROOFREADING, "failed proofreading by POLD1", "SBS10c SBS10d"),
    ("base excision repair", "loss of NTHL1", "SBS30"),
    ("base excision repair", "loss of MUTYH", "SBS36"),
    ("oxidation", "oxidative damage", "SBS18"),
    (SUNLIGHT, "ultraviolet light", "SBS7a SBS7b SBS7c SBS7d DBS1 ID13"),
    (SUNLIGHT, "ultraviolet light, indirectly", "SBS38"),
    (TOBACCO, "tobacco smoke", "SBS4 SBS92 ID3"),
    (TOBACCO, "tobacco", "SBS100 SBS109"),
    (TOBACCO, "tobacco smoke and other aldehydes", "DBS2"),
    (TOBACCO, "chewed tobacco", "SBS29"),
    ("mutagen", "aristolochic acid", "SBS22 SBS22a SBS22b DBS20 ID23"),
    ("mutagen", "aflatoxin", "SBS24"),
    ("mutagen", "haloalkane solvents", "SBS42"),
    ("mutagen", "colibactin from gut bacteria", "SBS88 ID18"),
    (THERAPY, "temozolomide", "SBS11"),
    (THERAPY, "platinum drugs", "SBS31 SBS35 DBS5"),
    (THERAPY, "azathioprine", "SBS32"),
    (THERAPY, "thiopurines", "SBS87"),
    (THERAPY, "duocarmycin", "SBS90"),
    (THERAPY, "melphalan", "SBS99"),
    (THERAPY, "chemotherapy, drug unknown", "SBS25 SBS86"),
    (UNKNOWN, "unknown; also follows fluorouracil", "SBS17b"),
    (UNKNOWN, "unknown; often with mutant POLE", "SBS28"),
    ("ploidy", "a diploid genome", "CN1"),
    ("ploidy", "one doubling of the genome", "CN2"),
    ("ploidy", "two doublings of the genome", "CN3"),
    ("chromothripsis", "shattered chromosomes", "CN4 CN5 CN6 CN7 CN8"),
    ("loss of heterozygosity", "focal loss of heterozygosity", "CN9 CN10 CN11 CN12"),
    ("loss of heterozygosity", "loss of heterozygosity over whole chromosomes", "CN13 CN14 CN15 CN16"),
    (ARTEFACT, "likely over-segmentation", "CN22 CN23 CN24"),
    (ARTEFACT, "likely guanine oxidised in the laboratory", "SBS45"),
    (ARTEFACT, "likely inherited variants left in", "SBS54"),
    (ARTEFACT, "likely a sequencing artefact", "SBS27 SBS43 SBS46 SBS47 SBS48 SBS49 SBS50 SBS51 SBS52 SBS53"),
    (ARTEFACT, "likely a sequencing artefact", "SBS55 SBS56 SBS57 SBS58 SBS59 SBS60 SBS95 DBS14"),
)
_BY_NAME = {name.upper(): (group, cause) for group, cause, names in _CAUSES for name in names.split()}


def proposed_causes(names: Iterable[object]) -> pd.DataFrame:
    """The proposed cause of each signature that has one of COSMIC's names.

    Parameters
    ----------
    names : iterable of str
        Such as the index of a reference.

    Returns
    -------
    DataFrame
        For each name its `cause` in a few words and its `group`, which is ``artefact`` or ``therapy`` for those to be
        read with care. Both are ``unknown`` where no cause is on record here.
    """
    index = pd.Index(list(names), name="signature")
    rows = [_BY_NAME.get(str(name).upper(), (UNKNOWN, UNKNOWN)) for name in index]
    return pd.DataFrame(rows, index, ["group", "cause"])[["cause", "group"]]


def known_causes(names: pd.Index) -> pd.DataFrame:
    """`proposed_causes`, or no columns at all if none of the names has one."""
    causes = proposed_causes(names)
    return causes if (causes["cause"] != UNKNOWN).any() else causes[[]]
