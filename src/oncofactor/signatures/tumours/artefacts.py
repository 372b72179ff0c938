"""What makes a sample unlike the training tumours, how it is found, and what is left to call from.

The spectra follow from chemistry: a rate for each kind of site, times the number of such sites in the genome.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.assay import context_counts
from oncofactor.signatures.channels import SBS96
from oncofactor.signatures.spellings import reverse_complement
from oncofactor.signatures.tumours.evidence import (
    MICROHOMOLOGY_DELETIONS,
    REPEAT_DELETIONS,
    REPEAT_INDELS,
    Tumours,
    count_indels,
    looks_like_pole,
    substitution_channels,
)
from oncofactor.signatures.tumours.fitting import as_genome
from oncofactor.signatures.tumours.network import Network, network_log_odds
from oncofactor.solvers.supervised.fit import shares

SOURCES = {
    "Formalin": "C>T at any cytosine, as fixation makes",
    "CpG": "C>T at CpG alone: ageing, MBD4 loss, repaired fixed DNA",
    "Temozolomide": "C>T before C or T, as the drug makes",
    "Oxidation": "C>A at any cytosine, as in damaged DNA",
    "Germline-1": "inherited variants",
    "Germline-2": "inherited variants where the reference has the mutation",
    "Germline-3": "inherited T>C that restores a CpG",
}
# Relative rates. A later pattern overrides an earlier one.
_RATES = {
    "Formalin": {"..C>T..": 1.0},
    "CpG": {"..C>T.G": 1.0},
    "Temozolomide": {"..C>T..": 0.04, "..C>T.T": 0.4, "..C>T.C": 1.0},
    "Oxidation": {"..C>A..": 1.0},
    "Germline-1": {
        "..C....": 2,
        "..C...G": 4,
        "..C>T..": 5.5,
        "..C>T.G": 110,
        "..T....": 1.1,
        "..T>C..": 3.7,
        "A.T>C..": 8,
    },
}


class PartialReading(NamedTuple):
    """A way to score a tumour.

    Attributes:
        ignored: The channels left out.
        kept: The share of a usual tumour that remains.
        words: What a reason says of it.
        cleared: The probability under which what remains can show HR proficiency.
        indels: Whether they are used.
    """

    ignored: str
    kept: float
    words: str
    cleared: float = 1.0
    indels: bool = True

    def channels(self) -> Floats:
        """(96,) 1 for the channels that are used, else 0."""
        return 1 - substitution_channels(self.ignored)

    def of(self, tumours: Tumours) -> Tumours:
        """What is left of the tumours."""
        counts, indels, exome, coverage = tumours
        return Tumours(counts * self.channels(), indels * self.indels, exome, coverage * self.kept)


WHOLE, WITHOUT_C_TO_T, INDELS_ALONE = "whole", "no C>T", "indels alone"
READINGS = {
    WHOLE: PartialReading("", 1.0, ""),
    "transversions and indels": PartialReading("..(C>T|T>C)..", 0.35, "leaving out C>T and T>C, ", 0.05),
    "transversions": PartialReading("..(C>T|T>C)..", 0.35, "leaving out C>T, T>C and indels, ", 0.05, indels=False),
    WITHOUT_C_TO_T: PartialReading("..C>T..", 0.6, "leaving out C>T, ", 0.2),
    "no C>A": PartialReading("..C>A..", 0.85, "leaving out C>A, ", 0.2),
    INDELS_ALONE: PartialReading(".*", 1.0, "", 0.05),
}


class Artefact(NamedTuple):
    """Something that is looked for.

    Attributes:
        reading: What it leaves to call from.
        sources: The weights of the `SOURCES` that it is a mixture of; none for a wrong assay.
        suspected: The chance from which that reading is used. Leaving channels out costs little, so it is low.
        flagged: The chance from which the flag is raised, which can withhold a call, in an exome and a genome.
    """

    flag: str
    reading: str
    sources: dict[str, float]
    suspected: float = 0.15
    flagged: tuple[float, float] = (0.7, 0.7)


# A tumour with several is read as the first says.
ARTEFACTS = {
    "germline": Artefact(
        "germline", "transversions", {"Germline-1": 1, "Germline-2": 0.5, "Germline-3": 0.4}, 0.25, (0.9, 0.35)
    ),
    "temozolomide": Artefact("temozolomide", WITHOUT_C_TO_T, {"Temozolomide": 1}),
    # Fixed samples can also have false T>C, which some pipelines then remove with the true (Guo et al. 2022).
    "FFPE": Artefact("FFPE", "transversions and indels", {"Formalin": 3, "CpG": 0.4}),
    "CpG": Artefact("CpG", WITHOUT_C_TO_T, {"CpG": 3, "Formalin": 0.4}),
    "oxidation": Artefact("oxidation", "no C>A", {"Oxidation": 1}),
    "exome": Artefact("assay", WHOLE, {}, flagged=(0.8, 0.8)),
    "genome": Artefact("assay", WHOLE, {}, flagged=(0.95, 0.95)),
}
FLAGS = {
    "POLE": "POLE-like spectrum",
    "germline": "Inherited variants seem to be among the mutations",
    "temozolomide": "Temozolomide-like spectrum",
    "FFPE": "Formalin-like C>T in excess",
    "CpG": "C>T at CpG in excess",
    "oxidation": "C>A in excess, as from oxidised DNA",
    "indels": "Indels in excess, as from a noisy caller",
    "assay": "The mutations do not suit the assay given",
}

SCREEN_TERMS = (*SBS96, "burden", "exome", "exome_burden")


class Screening(NamedTuple):
    """For n tumours: each one's reading, under each of `FLAGS` those who have it, and the suspected exomes."""

    readings: np.ndarray
    flags: dict[str, Flags]
    may_be_exomes: Flags

    def left(self, tumours: Tumours) -> Tumours:
        """Each tumour as its own reading leaves it."""
        whole = Tumours.join([tumours])
        for name in set(self.readings) - {WHOLE}:
            rows = self.readings == name
            for field, values in zip(whole, READINGS[name].of(tumours.take(rows)), strict=True):
                field[rows] = values
        return whole

    def listed(self) -> list[str]:
        """Each tumour's flags, joined by commas."""
        return self._spelled(",".join)

    def sentences(self) -> list[str]:
        """Each tumour's flags in words, to follow a reason."""
        return self._spelled(lambda names: "".join(f" {FLAGS[name]}." for name in names))

    def _spelled(self, spell: Callable[[list[str]], str]) -> list[str]:
        codes = (np.column_stack(list(self.flags.values())) @ 2 ** np.arange(len(self.flags))).tolist()
        texts = {code: spell([name for bit, name in enumerate(self.flags) if code >> bit & 1]) for code in set(codes)}
        return [texts[code] for code in codes]


@cache
def source_spectra() -> pd.DataFrame:
    """`SOURCES` by SBS96 channels, as in whole genomes."""
    spectra = {}
    for name, patterns in _RATES.items():
        rates = np.zeros(len(SBS96))
        for pattern, rate in patterns.items():
            rates[substitution_channels(pattern) > 0] = rate
        spectra[name] = rates * context_counts(SBS96)
    spectra["Germline-2"] = spectra["Germline-1"][[SBS96.index(_undone(channel)) for channel in SBS96]]
    spectra["Germline-3"] = spectra["Germline-2"] * substitution_channels("..T>C.G")
    return pd.DataFrame(shares(list(spectra.values())), list(spectra), list(SBS96))


def _undone(channel: str) -> str:
    """The substitution that turns this one back."""
    before, ref, alt, after = list(channel[::2])
    if alt not in "CT":
        before, ref, alt, after = map(reverse_complement, (after, ref, alt, before))
    return f"{before}[{alt}>{ref}]{after}"


def screen_terms(tumours: Tumours) -> Floats:
    """(n, 99): `SCREEN_TERMS`."""
    burden = np.log((tumours.counts.sum(axis=1) + 1) / tumours.coverage / 10_000)
    roots = 10 * np.sqrt(shares(as_genome(tumours.counts, tumours.exome))) - 0.8
    return np.column_stack([roots, burden, tumours.exome, tumours.exome * burden])


def screen_tumours(screen: Network | None, tumours: Tumours) -> Screening:
    """Look for each artefact with `TumourModel.screen`, and for POLE."""
    flags = {name: np.zeros(len(tumours.counts), dtype=bool) for name in FLAGS}
    readings, flags["POLE"] = np.full(len(tumours.counts), WHOLE, dtype=object), looks_like_pole(tumours)
    if screen is None:
        return Screening(readings, flags, flags["assay"])
    flags["POLE"] &= _has_other_pole_marks(tumours)
    flags["indels"] = has_false_indels(tumours)
    chances = _chances(screen, tumours)
    flagged = {name: chances[name] >= np.where(tumours.exome, *each.flagged) for name, each in ARTEFACTS.items()}
    suspected = {name: chances[name] >= each.suspected for name, each in ARTEFACTS.items()}
    for name, rows in flagged.items():
        flags[ARTEFACTS[name].flag] |= rows
    for name, rows in (*flagged.items(), *suspected.items()):
        readings[(readings == WHOLE) & rows] = ARTEFACTS[name].reading
    return Screening(readings, flags, suspected["exome"] & ~tumours.exome)


def _chances(screen: Network, tumours: Tumours) -> dict[str, Floats]:
    chances = {name: expit(odds) for name, odds in network_log_odds(screen, screen_terms(tumours)).items()}
    # Some training exomes are oxidised themselves, so this one cannot be learnt. Tobacco stays under 55% C>A.
    oxidised = (shares(tumours.counts) * substitution_channels("..C>A..")).sum(axis=1)
    chances["oxidation"] = np.interp(oxidised, (0.5, 0.85), (0, 1))
    return {name: chance * can_be_screened(tumours) for name, chance in chances.items()}


def has_false_indels(tumours: Tumours) -> Flags:
    """(n,) whether the indels away from repeats are more than the other mutations of almost any tumour allow."""
    totals, slips = tumours.counts.sum(axis=1), count_indels(tumours.indels, REPEAT_DELETIONS)
    others = count_indels(tumours.indels, ~(REPEAT_INDELS | MICROHOMOLOGY_DELETIONS))
    return (totals > 0) & (others > 8 + 0.22 * (totals + slips))


def can_be_screened(tumours: Tumours) -> Flags:
    """(n,) whether there are enough substitutions to tell an artefact from chance."""
    return tumours.counts.sum(axis=1) >= np.where(tumours.exome, 150, 50)


def _has_other_pole_marks(tumours: Tumours) -> Flags:
    """Damaged DNA can make C>A before T too, but not that in TCT together with C>T in TCG or T>G in TTT."""
    seen = [(tumours.counts * substitution_channels(marks)).sum(axis=1) for marks in ("T.C>A.T", "T.C>T.G|T.T>G.T")]
    return np.minimum(*seen) >= 0.025 * tumours.counts.sum(axis=1)
