"""What the columns mean in the reports on assigned, extracted and compared signatures."""

from oncofactor.report.terms import Term, Terms
from oncofactor.signatures.fitting.assign import FEW_MUTATIONS
from oncofactor.signatures.fitting.assignment import EMPTY, FEW, UNCLEAR, UNEXPLAINED
from oncofactor.signatures.fitting.causes import ARTEFACT, THERAPY
from oncofactor.signatures.fitting.ranks import LEAST_UNSTABLE, MIN_STABILITY, MIN_WEAKEST, NEAR_TIE, RECOMMENDED

_RANKS = {
    "k": Term("k", "The number of signatures."),
    "stability": Term(
        "Stability", "How well restarts on resampled counts agree (silhouette): 1 is perfect, 0 not at all."
    ),
    "min_stability": Term("Weakest", "The stability of the least stable signature."),
    "deviance": Term("Deviance", "How far the samples are from their fits; lower is closer."),
    "aic": Term("AIC", "The deviance plus a price for each signature; lower is better."),
    "stable": Term("Stable", f"Whether stability is at least {MIN_STABILITY}, and the weakest at least {MIN_WEAKEST}."),
    "verdict": Term(
        "Verdict",
        "What was made of this k.",
        {
            RECOMMENDED: "the stable k with the lowest AIC",
            NEAR_TIE: "stable and fits almost as well, or fits better with some signature unstable",
            LEAST_UNSTABLE: "shown because no k was stable; not recommended",
        },
    ),
}
_MATCHES = {
    "best_match": Term("Best match", "The single reference signature with the highest cosine."),
    "decomposition": Term(
        "Closest mixture", "The few reference signatures that together come closest, with their shares."
    ),
    "decomposition_cosine": Term("Cosine to mixture", "How alike the signature and that mixture are; 1 is identical."),
    "new": Term("New", "Whether the signature, or a large share of it, is far from any mixture."),
    "part": Term("Part", "A reference signature in the mixture; or new, for the share that no mixture makes."),
}


def fitting_terms(unit: str) -> Terms:
    """The terms for samples whose counts are of `unit`, such as mutations."""
    flags = {
        "ok": f"the fit is as close as the number of {unit} allows, or nearly",
        UNEXPLAINED: "the fit is poor even allowing for chance, so some process is not described",
        UNCLEAR: "it may be an exome among genomes, or the reverse; give its assay",
        FEW: f"under {FEW_MUTATIONS} {unit}, so the exposures are rough",
        EMPTY: "nothing to fit",
    }
    groups = {THERAPY: "left by a treatment", ARTEFACT: "likely made by the sequencing or its analysis, not the tumour"}
    return {
        "n_samples": Term("Samples", "The samples that were given the signature."),
        "mutations": Term(unit.capitalize(), f"The {unit} put down to the signature, in all samples together."),
        "median_share": Term("Median share", f"Its typical share of the {unit}, in the samples that have it."),
        "cause": Term("Proposed cause", "What the reference signature of this name is thought to come from."),
        "group": Term("Kind of cause", "The family of that cause.", groups),
        "exposure": Term("Exposure", f"The number of the sample's {unit} that are put down to the signature."),
        "share": Term("Share", "The part of the whole that this signature makes, from 0 to 1."),
        "probability": Term(
            "Probability", "The chance that it is active in the sample. It is assigned from 0.5, or SBS3 from less."
        ),
        "n_mutations": Term(unit.capitalize(), f"The {unit} counted in the sample."),
        "assay": Term("Assay", "Whether the sample was fitted as a whole genome or as an exome."),
        "tissue": Term("Tissue", "The tissue whose usual signatures were favoured; empty for none."),
        "n_signatures": Term("Signatures", "How many the sample was given."),
        "cosine": Term("Cosine", "How alike the spectrum and its fit or match are: 1 is identical, under 0.9 is poor."),
        "dispersion": Term("Dispersion", "The scatter about the fit beyond counting noise; 0 is none."),
        "flag": Term("Flag", "How far to trust the sample's exposures.", flags),
        **_RANKS,
        **_MATCHES,
    }
