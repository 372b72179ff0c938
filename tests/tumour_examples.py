"""Made-up tumours for the tests of the built-in model."""

import pandas as pd

from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.channels import ID83
from oncofactor.signatures.tumours.model import builtin_model
from oncofactor.signatures.tumours.predict import predict_tumours


def typical(tissue, assay="genome", **states):
    model = builtin_model()
    labels = model.reference_labels
    chosen = (labels["tissue"] == tissue) & (labels[list(states)] == pd.Series(states)).all(axis=1)
    spectrum = (labels["size"][chosen] @ model.references[chosen]).to_frame().T
    return correct_signatures(spectrum / spectrum.sum().sum(), assay).iloc[0]


def table(**tumours):
    return pd.DataFrame(tumours).T.round()


def indels(**counts):
    return pd.DataFrame(counts).T.reindex(columns=list(ID83)).fillna(0)


def calls(counts, assay="genome", **options):
    return predict_tumours(counts, assay=assay, **options).predictions
