"""Learn a tumour model's signatures: backgrounds from proficient tumours, then each deficiency's beside them."""

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.notes import muted
from oncofactor.signatures.channels import SBS96
from oncofactor.signatures.fitting.extract import extract_signatures
from oncofactor.signatures.tumours.artefacts import SOURCES, source_spectra
from oncofactor.signatures.tumours.cohort import TumourCohort
from oncofactor.signatures.tumours.evidence import POLE_CONTRAST, POLE_EXCESS, looks_like_pole
from oncofactor.signatures.tumours.fitting import as_genome, in_assay
from oncofactor.signatures.tumours.model import ARTEFACT, BACKGROUND
from oncofactor.solvers.counts.exposures import fit_exposures
from oncofactor.solvers.matching import paired_cosines
from oncofactor.solvers.supervised.fit import shares

N_BACKGROUNDS = 26
N_MMR_SIGNATURES = 6
FEWEST_MUTATIONS = 50

# Tumours are scaled down to this many mutations, or a few hypermutated ones would decide every signature.
_MOST_MUTATIONS = 2000
_MOST_TUMOURS = 500
_ALREADY_EXPLAINED = 0.95
_REFINEMENTS = 30
_CONTROL = "ATP2B4"
_KNOCKOUTS = {
    "MMRd-MSH2": ("MMRd", ["MLH1", "MSH2", "MSH6"]),
    "MMRd-PMS2": ("MMRd", ["PMS2"]),
    "BERd-OGG1": ("BERd", ["OGG1"]),
    "BERd-UNG": ("BERd", ["UNG"]),
}
_HR_KNOCKOUTS = ["EXO1", "RNF168"]
# Each name, its channels, and the least share that a signature has in them.
_MOTIFS = (("CpG", r".\[C>T\]G", 0.55), ("APOBEC", r"T\[C>[GT]\][AT]", 0.5))


def capped_spectra(cohort: TumourCohort) -> Floats:
    """(n, 96) whole-genome spectra, each of its tumour's size or a cap."""
    tumours = cohort.tumours()
    totals = tumours.counts.sum(axis=1, keepdims=True)
    return as_genome(tumours.counts, tumours.exome) * np.minimum(_MOST_MUTATIONS / np.maximum(totals, 1), 1)


def learn_signatures(cohort: TumourCohort, n_restarts: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`TumourModel.signatures` and `TumourModel.meanings`."""
    samples, spectra = cohort.samples, capped_spectra(cohort)
    pole = samples["pole"] | looks_like_pole(cohort.tumours())
    usable = spectra.sum(axis=1) >= FEWEST_MUTATIONS
    proficient = usable & (samples["MMRd"] == 0) & ((samples["HRd"] == 0) | pole)

    def extract(chosen: pd.Series, k: int) -> Floats:
        rows = np.flatnonzero(chosen)[_most_varied(spectra[chosen])]
        counts = pd.DataFrame(np.rint(spectra[rows]), samples.index[rows], list(SBS96))
        with muted():  # These signatures need only cover the spectra, not each be stable.
            return extract_signatures(counts, [k], n_restarts=n_restarts, seed=seed).signatures.to_numpy()

    unstable = usable & (samples["MMRd"] == 1)
    backgrounds = _without_mmr(extract(proficient, N_BACKGROUNDS), cohort, spectra[unstable], spectra[proficient])
    found = extract(unstable & ~pole, N_MMR_SIGNATURES)
    others = np.vstack([backgrounds, source_spectra().loc["CpG"]])
    rebuilt = fit_exposures(_MOST_MUTATIONS * found, others).exposures @ others
    recombination = _refine(_knockout(cohort, _HR_KNOCKOUTS), spectra[samples["HRd"] == 1], backgrounds)
    rows = {"HRd": ("HRd", "EXO1 and RNF168 knockouts, refined on HR-deficient tumours", recombination)}
    for number, signature in enumerate(found[paired_cosines(found, rebuilt) < _ALREADY_EXPLAINED], 1):
        rows[f"MMRd-{number}"] = ("MMRd", f"MMR-deficient tumours; {_commonest(signature)}", signature)
    for name, (process, genes) in _KNOCKOUTS.items():
        rows[name] = (process, f"{', '.join(genes)} knockouts", _knockout(cohort, genes))
    used = pd.DataFrame(shares(fit_exposures(spectra[proficient], backgrounds).exposures))
    tissues = used.groupby(samples["tissue"][proficient].to_numpy()).mean().idxmax()
    for name, tissue, signature in zip(_background_names(backgrounds), tissues, backgrounds, strict=True):
        rows[name] = (BACKGROUND, f"{_commonest(signature)}; strongest in {tissue}", signature)
    for name, signature in source_spectra().iterrows():
        rows[str(name)] = (ARTEFACT, SOURCES[str(name)], signature.to_numpy())
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="signature"), ["process", "description", "signature"])
    return pd.DataFrame(shares(np.stack(table.pop("signature").tolist()) + 1e-6), table.index, list(SBS96)), table


def _most_varied(spectra: Floats) -> list[int]:
    """Some rows, each as far as can be from those before it, beyond counting noise.

    From all tumours, extraction would spend its signatures on shades of ageing and miss the rare processes.
    """
    roots, noise = np.sqrt(shares(spectra)), len(SBS96) / 4 / spectra.sum(axis=1)
    distances, rows = np.full(len(spectra), np.inf), [int(noise.argmin())]
    for _ in range(min(_MOST_TUMOURS, len(spectra)) - 1):
        distances = np.minimum(distances, ((roots - roots[rows[-1]]) ** 2).sum(axis=1) - 1.3 * noise)
        distances[rows[-1]] = -np.inf
        rows.append(int(distances.argmax()))
    return rows


def _without_mmr(backgrounds: Floats, cohort: TumourCohort, unstable: Floats, proficient: Floats) -> Floats:
    """Drop the backgrounds that MMR-deficient tumours use far more than others: missed deficiencies leave them."""
    known = [_knockout(cohort, genes) for process, genes in _KNOCKOUTS.values() if process == "MMRd"]
    in_unstable, in_proficient = (
        shares(fit_exposures(spectra, np.vstack([backgrounds, *known])).exposures).mean(axis=0)[: len(backgrounds)]
        for spectra in (unstable, proficient)
    )
    return backgrounds[in_unstable < np.maximum(2.5 * in_proficient, 0.02)]


def _knockout(cohort: TumourCohort, genes: list[str]) -> Floats:
    """(96,) what the genes' knockouts have beyond the control, which shows the mutations of cell culture."""
    excess = cohort.knockouts.loc[genes].mean() - cohort.knockouts.loc[_CONTROL]
    return shares([np.maximum(excess.to_numpy(), 0) + 0.02])[0]


def _refine(signature: Floats, spectra: Floats, backgrounds: Floats) -> Floats:
    """Expectation-maximisation steps on one (96,) signature, with the backgrounds held."""
    for _ in range(_REFINEMENTS):
        together = np.vstack([signature, backgrounds])
        exposures = fit_exposures(spectra, together).exposures
        signature = shares([signature * (exposures[:, 0] @ (spectra / (exposures @ together)))])[0]
    return signature


def _commonest(signature: Floats) -> str:
    kinds = pd.Series(signature, [channel[2:5] for channel in SBS96]).groupby(level=0).sum()
    return f"{kinds.max():.0%} {kinds.idxmax()}, peak at {SBS96[signature.argmax()]}"


def _background_names(backgrounds: Floats) -> list[str]:
    """A signature with a well-known motif is named after it. The numbers are this model's own."""
    stems = np.full(len(backgrounds), "Background", dtype=object)
    stems[in_assay(backgrounds, exome=True) @ POLE_CONTRAST > 2 * POLE_EXCESS] = "POLE"
    for name, motif, least in _MOTIFS:
        stems[backgrounds[:, pd.Index(SBS96).str.fullmatch(motif)].sum(axis=1) > least] = name
    numbers = pd.Series(stems).groupby(stems).cumcount() + 1
    return [f"{stem}-{number}" for stem, number in zip(stems, numbers, strict=True)]
