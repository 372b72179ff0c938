"""What withholds a call of MMR status on a gene panel."""

import numpy as np
import pandas as pd
from scipy.special import expit

from oncofactor.arrays import Floats
from oncofactor.signatures.tumours.inputs import Samples
from oncofactor.signatures.tumours.model import TumourModel
from oncofactor.signatures.tumours.objections import NONE, OTHER_ASSAY, TOO_FEW, Against, Case
from oncofactor.signatures.tumours.panels import (
    CLEARED,
    HYPERMUTATED,
    MIMICS,
    SHARE_PER_MEGABASE,
    SMALLEST_PANEL,
    ULTRAMUTATED,
    mimic_terms,
)
from oncofactor.signatures.tumours.weighing import Weighed, weigh_panels

# The chances that an artefact made a panel look deficient, from which that call is withheld and the flag is raised.
_LIKELY_MIMIC, _CLEAR_MIMIC = 0.55, 0.9
_SURE, _CLEARED_IF_FAINT = 0.95, 0.003
# In a megabase.
_MANY_INDELS = 10
_NEEDS_INDELS = "a panel's substitutions cannot tell it from artefacts; give its indels too"


def judge_panels(model: TumourModel, case: Case, weighed: Weighed, against: Against) -> Against:
    """The objections with those to panels. Where their indels are known, `weighed` gets the panel's own evidence."""
    samples, tallied = case.samples, case.samples.panels.tallied
    against, untallied = against.lifted(tallied), (samples.assays == "panel") & ~tallied
    density = samples.tumours.counts.sum(axis=1) * SHARE_PER_MEGABASE / samples.tumours.coverage
    against.deficient[_NEEDS_INDELS] = (samples.assays == "panel") & ~samples.panels.indels.any(axis=1)
    against.proficient[_NEEDS_INDELS] = untallied & (density >= HYPERMUTATED)
    if tallied.any():
        assert model.panel_weights is not None
        at_face_value = np.zeros(len(tallied))
        at_face_value[tallied] = weigh_panels(model.panel_weights, samples.panels.take(tallied), weighed, tallied)
        _object_to_tallies(case, expit(weighed.log_odds()), at_face_value, against)
        _object_to_fractions(model, case.samples, weighed, against)
        if model.panel_mimics is not None:
            _object_to_mimics(model.panel_mimics, case, weighed, against)
    return against


def _object_to_tallies(case: Case, p: Floats, at_face_value: Floats, against: Against) -> None:
    panels = case.samples.panels
    tallied, substitutions, indels = panels.tallied, panels.substitutions.sum(axis=1), panels.indels.sum(axis=1)
    density = substitutions / panels.megabases
    against.either[OTHER_ASSAY] |= tallied & case.samples.off_target
    against.either[NONE] |= tallied & (substitutions + indels == 0)
    against.either[TOO_FEW] |= tallied & (substitutions < case.fewest)
    too_small = (panels.megabases < SMALLEST_PANEL) | (at_face_value >= CLEARED)
    uncalled = (density >= HYPERMUTATED) & (indels == 0)
    against.proficient["inconclusive evidence"] = tallied & (p >= CLEARED)
    against.proficient["the panel is too small to rule it out"] = too_small
    against.proficient["many substitutions but no indel, so indels may not have been called"] = uncalled
    faint = case.samples.faint & (p >= _CLEARED_IF_FAINT)
    against.proficient["the allele fractions show too little tumour to rule it out"] = faint
    by_chance = (density >= ULTRAMUTATED) & (indels < 0.03 * substitutions)
    against.deficient["so many substitutions, as from POLE, bring a few indels anyway"] = by_chance


def _object_to_fractions(model: TumourModel, samples: Samples, weighed: Weighed, against: Against) -> None:
    """Withhold a deficiency that is not sure, and goes away without the substitutions of suspect allele fraction."""
    assert model.panel_weights is not None
    rule, p = model.rules["MMRd"], expit(weighed.log_odds())
    rows = samples.panels.tallied & (p >= rule.deficient) & (p < _SURE)
    rest, second = samples.panels._replace(kinds=samples.panels.kinds - samples.suspect), Weighed("MMRd", len(rows))
    weigh_panels(model.panel_weights, rest.take(rows), second, rows)
    words = "it rests on substitutions with the allele fractions of inherited variants or formalin damage"
    against.deficient[words] = rows & (expit(second.log_odds()) < rule.proficient)


def _object_to_mimics(mimics: pd.DataFrame, case: Case, weighed: Weighed, against: Against) -> None:
    """Withhold deficiency where an artefact explains a panel as well. If it clearly does, raise its flag."""
    panels = case.samples.panels
    rows = panels.tallied & (expit(weighed.log_odds()) >= CLEARED)
    chances = np.zeros((len(rows), mimics.shape[1]))
    chances[rows] = expit(np.einsum("nt,ta->na", mimic_terms(panels.take(rows)), mimics.to_numpy()))
    chances *= chances == chances.max(axis=1, keepdims=True)
    many = panels.reach(HYPERMUTATED) | panels.reach(_MANY_INDELS, indels=True)
    for flag, chance in zip(mimics.columns, chances.T, strict=True):
        clear = many & (chance >= _CLEAR_MIMIC)
        against.either[f"{MIMICS[flag]} can mimic or hide it"] = clear
        against.deficient[f"{MIMICS[flag]} would look the same"] = chance >= _LIKELY_MIMIC
        case.screening.flags[flag] |= clear & ~case.screening.flags["temozolomide"]
        weighed.forget(clear)
