"""What the columns of the reports on tumours mean."""

from oncofactor.report.terms import Term, Terms
from oncofactor.signatures.tumours.model import PRIORS

PATHWAYS = {"MMRd": "Mismatch repair", "HRd": "Homologous recombination"}
FLAG_ADVICE = {
    "POLE": "a proofreading defect makes so many mutations that it can hide or mimic a deficiency",
    "FFPE": "C>T as formalin makes it, so an exome or genome is called without C>T and T>C",
    "CpG": "extra C>T at CpG, as from MBD4 loss or repaired fixed DNA, so the calls leave C>T out",
    "temozolomide": "the drug's hypermutation, which mostly follows a loss of mismatch repair",
    "germline": "inherited variants seem to be among the mutations, as when there is no matched normal",
    "oxidation": "C>A as in damaged DNA or with MUTYH loss, so the calls leave C>A out",
    "indels": "more indels than the substitutions allow, as from a noisy caller, so they are not used",
    "assay": "the mutations do not suit the assay or the regions that were given",
}

_STATES = {
    "deficient": "The tumour bears the marks of having lost this repair.",
    "proficient": "There was enough evidence to see those marks, and they are absent.",
    "no-call": "The evidence cannot tell. This does not mean proficient.",
}
_SHARED: Terms = {
    "sample": Term("Tumour", "The sample's name, as in the input. Choose it to see why it got its call."),
    "assay": Term("Assay", "How the small variants were found; empty if none were given."),
    "n_mutations": Term("Substitutions", "The single-base changes counted."),
    "flags": Term("Flags", "Ways in which the sample is unlike the usual tumour.", FLAG_ADVICE),
    "cosine": Term("Fit", "How well the signatures rebuild the spectrum, beyond counting noise: 1 is perfect."),
    "process": Term(
        "Process",
        "What makes the signature's mutations.",
        {
            "MMRd": "Loss of mismatch repair.",
            "HRd": "Loss of homologous recombination.",
            "BERd": "Loss of base excision repair, or the common damage that looks like it. No status is called.",
            "background": "Processes of tumours with intact repair. The numbers are this model's own, not COSMIC's.",
            "artefact": "Damage to the sample, treatment or inherited variants. A small amount is chance.",
        },
    ),
    "description": Term("Description", "Where the signature comes from, or its commonest changes."),
}
STATUS_TERMS: Terms = {
    **_SHARED,
    "call": Term(
        "Deficiency found",
        "Both statuses in one word.",
        {
            "MMRd": "Mismatch repair is deficient.",
            "HRd": "Homologous recombination is deficient.",
            "MMRd+HRd": "Both are deficient.",
            "none": "Both were assessed, and both are proficient.",
            "no-call": "Neither is deficient, but at least one could not be assessed.",
        },
    ),
    "status_MMRd": Term("MMR status", "Mismatch repair. Its loss makes microsatellites unstable (MSI).", _STATES),
    "status_HRd": Term("HR status", "Homologous recombination, the repair that needs BRCA1 and BRCA2.", _STATES),
    **{
        f"p_{status}": Term(
            f"Chance {status[:-1]} is lost",
            f"The probability of deficiency, not a p-value. Trust it beside a call: with no evidence it is {prior}.",
        )
        for status, prior in PRIORS.items()
    },
    "n_indels": Term("Indels", "The small insertions and deletions counted."),
}
CLASS_TERMS: Terms = {
    **_SHARED,
    "call": Term(
        "Call", "The class of your model whose signatures stand out.", {"no-call": "The evidence cannot tell."}
    ),
    "p_*": Term("Score of {}", "From 0 to 1: how far the signatures of {} stand out. It is not a calibrated chance."),
}
WEIGHT_TERMS: Terms = {
    **_SHARED,
    "term": Term("Term", "A measure of the tumour, or a signature's share; the model card defines them."),
    **{
        status: Term(f"Weight for {status[:-1]}", f"What the term adds to the log odds of {status}.")
        for status in PATHWAYS
    },
}
