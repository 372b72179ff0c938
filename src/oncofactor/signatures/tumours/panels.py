"""MMR status on a gene panel, from what any MAF tells: the kinds of mutation, without the sequence around them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.channels import ID83, SBS96
from oncofactor.signatures.spellings import SUBSTITUTIONS, reverse_complement
from oncofactor.signatures.tumours.evidence import substitution_channels
from oncofactor.signatures.tumours.fitting import EXOME_SHARE
from oncofactor.signatures.variants.records import Labels, combinations
from oncofactor.solvers.supervised.fit import shares

INDEL_KINDS = ("deletions", "insertions", "longer_indels")
KINDS = (*SUBSTITUTIONS, *INDEL_KINDS, "adjacent")
PANEL_PARTS = {
    "spectrum": ("intercept", *SUBSTITUTIONS, "adjacent"),
    "burden": ("burden_low", "burden_high"),
    "indels": INDEL_KINDS,
}
PANEL_TERMS = tuple(term for terms in PANEL_PARTS.values() for term in terms)
# The flags of the artefacts that can make a stable tumour look deficient, with the words for each.
MIMICS = {
    "germline": "inherited variants",
    "FFPE": "formalin damage or other C>T in excess",
    "indels": "false indels",
}
MIMIC_TERMS = ("intercept", *(f"{scale} {kind}" for scale in ("log", "root") for kind in KINDS[:-1]), "log size")

SHARE_PER_MEGABASE = EXOME_SHARE / 39
SMALLEST_PANEL = 0.25
# A sample with little tumour in it shows few of its mutations, so a panel is cleared only under this probability.
CLEARED = 0.2
# Substitutions in a megabase.
HYPERMUTATED, ULTRAMUTATED = 20, 80
# Allele fractions.
_FAINT, _MOST_DAMAGED, _LEAST_INHERITED = 0.06, 0.1, 0.42


class Panels(NamedTuple):
    """(n, 10) counts of `KINDS`, where deletions and insertions are of one base, and (n,) the megabases sequenced.

    The size is NaN for a tumour that is not a panel, or whose indels are unknown.
    """

    kinds: Floats
    megabases: Floats

    @property
    def substitutions(self) -> Floats:
        """(n, 6)."""
        return self.kinds[:, : len(SUBSTITUTIONS)]

    @property
    def indels(self) -> Floats:
        """(n, 3): `INDEL_KINDS`."""
        return self.kinds[:, len(SUBSTITUTIONS) : -1]

    @property
    def tallied(self) -> Flags:
        """(n,) the tumours that are panels with known indels."""
        return self.megabases > 0

    def reach(self, density: float, *, indels: bool = False) -> Flags:
        """(n,) the panels with so many substitutions, or indels, in a megabase. A smaller one counts as a whole one."""
        counts = self.indels if indels else self.substitutions
        return np.asarray(counts.sum(axis=1) >= density * np.maximum(self.megabases, 1))

    def take(self, rows: slice | np.ndarray) -> "Panels":
        """Some of the tumours."""
        return Panels(self.kinds[rows], self.megabases[rows])


def tally_calls(calls: pd.DataFrame) -> pd.DataFrame:
    """Samples by `KINDS`, from the table of `read_calls`. A doublet counts the same as one record and as two."""
    (refs, ref_names), (alts, alt_names) = pd.factorize(calls["ref"]), pd.factorize(calls["alt"])
    codes, changes = combinations(Labels(refs, list(ref_names)), Labels(alts, list(alt_names)))
    samples = calls["sample"].astype("category").cat
    owners, size = samples.codes.to_numpy(np.int64), len(samples.categories)
    by_change = csr_array((np.ones(len(calls)), (owners, codes)), (size, len(changes)))
    totals = by_change @ np.array([_kinds_of(*change) for change in changes], np.float64).reshape(-1, len(KINDS))
    sites = np.array([calls["position"], pd.factorize(calls["chromosome"])[0], owners], np.int64)
    singles = sites[:, (calls["kind"] == "substitution").to_numpy()]
    singles = singles[:, np.lexsort(singles)]
    follows = (np.diff(singles).T == [1, 0, 0]).all(axis=1)
    totals[:, -1] += np.bincount(singles[-1, 1:][follows], minlength=size)
    return pd.DataFrame(totals, samples.categories, list(KINDS))


def suspect_calls(calls: pd.DataFrame) -> Flags:
    """The substitutions with the allele fraction of an inherited variant, and the C>T with that of formalin damage."""
    fractions, ref, alt = calls.get("vaf", np.nan), calls["ref"], calls["alt"]
    damaged = (((ref == "C") & (alt == "T")) | ((ref == "G") & (alt == "A"))) & (fractions < _MOST_DAMAGED)
    return np.asarray(damaged | ((calls["kind"] == "substitution") & (fractions >= _LEAST_INHERITED)))


def faint_samples(calls: pd.DataFrame) -> pd.Index:
    """Those whose mean allele fraction is so low that most of their mutations may have gone uncalled."""
    means = pd.Series(calls.get("vaf", np.nan), calls.index).groupby(calls["sample"], observed=True).mean()
    return means.index[means < _FAINT]


def _kinds_of(ref: str, alt: str) -> list[int]:
    ref, alt = ref.strip("-"), alt.strip("-")
    if len(ref) != len(alt):
        found = [{(1, 0): "deletions", (0, 1): "insertions"}.get((len(ref), len(alt)), "longer_indels")]
    else:
        pairs = zip(ref, alt, strict=True)
        found = [">".join(pair if pair[0] in "CT" else map(reverse_complement, pair)) for pair in pairs]
        found += ["adjacent"] * (len(ref) - 1)
    return [found.count(kind) for kind in KINDS]


def tally_catalogues(counts: Floats, indels: Floats) -> Floats:
    """(n, 10) `KINDS` from SBS96 and ID83 counts, which do not tell adjacent substitutions."""
    changes = np.array([channel[2:5] for channel in SBS96])
    sizes = np.array([{"1:Del": "deletions", "1:Ins": "insertions"}.get(name[:5], "longer_indels") for name in ID83])
    return np.column_stack(
        [counts[:, changes == kind].sum(axis=1) + indels[:, sizes == kind].sum(axis=1) for kind in KINDS]
    )


def panel_terms(panels: Panels) -> Floats:
    """(n, 13): `PANEL_TERMS`. Mutations count for their number in a megabase, up to where more tell no more."""
    totals, size = panels.substitutions.sum(axis=1), panels.megabases
    spectrum = np.sqrt(shares(panels.substitutions)) * (totals / (totals + 10))[:, None]
    sunlight = np.minimum(panels.kinds[:, -1], 3) / 3
    burden = np.log((totals / size + 1) / HYPERMUTATED)
    indels = np.log1p(np.minimum(panels.indels / size[:, None], 30) / 2)
    return np.column_stack(
        [np.ones(len(size)), spectrum, sunlight, np.minimum(burden, 0), np.clip(burden, 0, 3), indels]
    )


def mimic_terms(panels: Panels) -> Floats:
    """(n, 20): `MIMIC_TERMS`, which tell a deficient tumour from a stable one that an artefact makes look so."""
    counts, size = panels.kinds[:, :-1], np.maximum(panels.megabases, 1)
    return np.column_stack([np.ones(len(size)), np.log1p(counts), np.sqrt(counts) / 3, np.log(size)])


def c_to_t_flags(panels: Panels, counts: Floats) -> dict[str, Flags]:
    """(n,) for each cause, those hypermutated by C>T almost alone, without the adjacent pairs that sunlight makes.

    Temozolomide makes nearly all before C or T. Without contexts in the (n, 96) `counts`, it may be either.
    """
    totals = panels.substitutions.sum(axis=1)
    many = panels.reach(HYPERMUTATED)
    many &= (panels.kinds[:, KINDS.index("C>T")] >= 0.9 * totals) & (panels.kinds[:, -1] < 0.02 * totals)
    typical, every = (counts @ substitution_channels(pattern) for pattern in ("..C>T.[CT]", "..C>T.."))
    return {"temozolomide": many & (typical >= 0.7 * every), "FFPE": many & (typical <= 0.7 * every)}


def looks_like_pole_panel(panels: Panels) -> Flags:
    """(n,) ultramutated, with the C>A and T>G of a failed proofreader, and without the C>G of tobacco or APOBEC."""
    share = dict(zip(SUBSTITUTIONS, shares(panels.substitutions).T, strict=True))
    return panels.reach(ULTRAMUTATED) & (share["C>A"] >= 0.15) & (share["T>G"] >= 0.04) & (share["C>G"] < 0.03)
