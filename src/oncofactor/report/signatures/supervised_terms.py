"""The columns in the reports on supervised signatures."""

from oncofactor.report.terms import Term, Terms
from oncofactor.signatures.supervised.labelled import NO_CALL

TRAINING: Terms = {
    "class": Term("Class", "The label. For a signature, the class that uses it most; empty if several share it."),
    "group": Term("Group", "The subclass, such as a gene. For a signature, empty if it stands for the whole class."),
    "stability": Term("Stability", "How well fits from different random starts agree: 1 is fully, under 0.8 poorly."),
    "share_in_*": Term("Share in {}", "The signature's mean share of the mutations in samples of the class {}."),
    "exposure": Term("Mutations", "How many of the sample's mutations the signature accounts for."),
    "share": Term("Share", "The signature's part of the sample's mutations."),
}
PREDICTION: Terms = {
    **TRAINING,
    "n_mutations": Term("Mutations", "How many mutations the sample has."),
    "call": Term("Call", "The likeliest class.", {NO_CALL: "The model cannot tell; it does not mean normal."}),
    "reason": Term("Why no call", "Empty if there is a call."),
    "p_*": Term("Probability of {}", "The chance that the sample is of the class {}. It is not a p-value."),
    "top_signature": Term("Largest signature", "The signature that accounts for most of the sample's mutations."),
    "top_share": Term("Its share", "That signature's part of the mutations."),
    "nearest_group": Term("Most like", "The training group, such as a gene, that the sample is closest to."),
    "cosine": Term("Fit", "How well the model matches the sample's spectrum: 1 is perfectly."),
    "novelty": Term("Novelty", "The chance that the mutations come from a process that the model has not seen."),
}
VALIDATION: Terms = {
    **TRAINING,
    "k": Term("Signatures", "How many signatures were fitted."),
    "lambda_c": Term("Weight of labels", "lambda_c: how far the classes shape the signatures; at 0 they do not."),
    "lambda_l2": Term("Penalty", "lambda_l2: how strongly the classifier is held back."),
    "accuracy": Term("Accuracy", "The part of held-out samples called rightly, with classes weighing equally."),
    "reconstruction_error": Term("Misfit", "How far held-out spectra are from the signatures' best mixture."),
    "stable": Term("Stable", "Whether the stability is close to the best."),
    "pareto": Term("Unbeaten", "Whether no setting with as many signatures is both more accurate and more stable."),
    "chosen": Term("Chosen", "Whether the saved model has this setting."),
    "held_out": Term(
        "Held out",
        "What was kept from training and then tested.",
        {
            "replicates": "Single samples, whose relatives are in training.",
            "clones": "All the samples of a clone.",
            "groups": "All the samples of a group, such as a gene or a compound.",
        },
    ),
    "method": Term(
        "Method",
        "The predictor.",
        {
            "default": "What signatures predict uses.",
            "snmf": "Supervised NMF as published.",
            "nmf": "Signatures learnt without labels, then logistic regression.",
            "logistic": "Logistic regression on the spectra, with no signatures.",
        },
    ),
    "no_call": Term("Not called", "The part that got no call, which counts as wrong."),
    "calibration_error": Term("Calibration error", "The mean gap between a probability and how often it is right."),
    "n_samples": Term("Samples", "How many real samples were tested."),
    "called_*": Term("Called {}", "The part of the class that was called {}."),
    NO_CALL: Term("Not called", "The part of the class that got no call."),
}
