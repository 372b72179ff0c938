"""Learn what copy number and rearrangements add to the evidence on HR."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from oncofactor.arrays import Floats
from oncofactor.signatures.tumours.artefacts import screen_tumours
from oncofactor.signatures.tumours.cohort import TumourCohort
from oncofactor.signatures.tumours.labels import SCARRED
from oncofactor.signatures.tumours.model import PRIORS, TumourModel
from oncofactor.signatures.tumours.regression import regress
from oncofactor.signatures.tumours.structure import COLUMNS, EARLIER, STRUCTURE_TERMS, Structure
from oncofactor.signatures.tumours.views import rearrangement_views
from oncofactor.signatures.tumours.weighing import weigh_catalogues

_STRUCTURE_RIDGES = {"scars": 20.0, "CN48": 60.0, "SV32": 10.0}
# Copy number and rearrangements are learnt from ovary, breast and prostate, where about this share is deficient.
_STRUCTURE_PRIOR = 0.35


def learn_structure(cohort: TumourCohort, model: TumourModel, rng: np.random.Generator) -> dict[str, pd.Series]:
    """`TumourModel.structure_weights`, given the rest of the model.

    What marks a deficiency is learnt from genetics. But many scarred tumours are deficient by other causes, so the
    scale is then set without those that are scarred and have no known cause. CN48 has too many terms for so few
    labels, so where a tumour has scar scores it learns from their probability instead.
    """
    tumours, samples = cohort.tumours(), cohort.samples
    small = weigh_catalogues(model, tumours, screen_tumours(model.screen, tumours).readings)[0]["HRd"]
    small.keep_spectrum(tumours.exome)
    known = pd.Series(small.log_odds() - small.prior, samples.index)
    known = known.where(tumours.counts.any(axis=1) & (samples["MMRd"] != 1), 0)
    cause = samples["brca"].where(samples["assay"] != "genome", samples["HRd"])
    clear = cause.mask((cause == 0) & (samples["hrd_score"] >= SCARRED))
    tables, weights = dict(cohort.structure), {}
    if "SV32" in tables:
        tables["SV32"] = rearrangement_views(tables["SV32"], rng)
    for kind in COLUMNS:
        if kind not in tables or cause[tables[kind].index].nunique() < 2:
            continue
        terms = _structure_terms(tables, kind, known)
        ridges = np.where(terms.columns == "intercept", 1e-3, _STRUCTURE_RIDGES[kind])
        direction = regress(terms, cause[terms.index].to_numpy(), _STRUCTURE_PRIOR, ridges, rising=[EARLIER])
        weights[kind] = _scaled(terms, direction, clear[terms.index].to_numpy())
        if kind == "scars":
            odds = (terms @ direction)[~terms.index.duplicated()]
            cause.update(expit(odds + logit(cause[odds.index].mean()) - logit(_STRUCTURE_PRIOR)))
    return weights


def _structure_terms(tables: dict[str, pd.DataFrame], kind: str, known: pd.Series) -> pd.DataFrame:
    """Each row of the kind's table twice: with what is `known` from small variants, and without."""
    names = tables[kind].index
    others = {name: table[~table.index.duplicated()].reindex(names) for name, table in tables.items()}
    structure = Structure({name: table.to_numpy(np.float64) for name, table in (others | {kind: tables[kind]}).items()})
    views = [structure.terms(kind, known[names].to_numpy() * share) for share in (1, 0)]
    return pd.DataFrame(np.concatenate(views), names.append(names), list(STRUCTURE_TERMS[kind]))


def _scaled(terms: pd.DataFrame, direction: pd.Series, clear: Floats) -> pd.Series:
    index = pd.DataFrame({"intercept": 1.0, "slope": terms @ direction})
    shift, slope = regress(index, clear, _STRUCTURE_PRIOR, 0.1, offset=logit(PRIORS["HRd"]))
    weights = slope * direction
    weights["intercept"] += shift
    weights[EARLIER] = min(weights[EARLIER], 1)
    return weights
