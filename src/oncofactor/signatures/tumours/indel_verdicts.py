"""What withholds a call where the indels and the substitutions disagree."""

import numpy as np
from scipy.special import expit

from oncofactor.signatures.tumours.artefacts import INDELS_ALONE
from oncofactor.signatures.tumours.evidence import PATHWAYS, count_indels, is_hypermutated, pole_leads
from oncofactor.signatures.tumours.model import Rule
from oncofactor.signatures.tumours.objections import Against, Case
from oncofactor.signatures.tumours.weighing import Weighed

# Deletions at repeats are a smaller share than this of inherited indels.
_FEWEST_SLIPS_ALONE = 0.4
# Deletions at repeats that leave MMR in doubt whatever the substitutions say: in a genome, and for each substitution.
_MANY_SLIPS = (1500, 0.15)
# Those that do so where the spectrum alone is doubtful, as on a panel: in all, and for each substitution.
_SOME_SLIPS = (2, 0.05)
# The probability from the spectrum under which indels cannot make a tumour MMR-deficient, unless it is hypermutated.
_RULED_OUT = 0.1
# Few HR-proficient tumours have so many deletions at microhomology for each substitution.
_MANY_JOINS = 0.02


def object_to_slips(rule: Rule, case: Case, weighed: Weighed, against: Against) -> None:
    """Add the objections to MMR calls that deletions at repeats raise."""
    tumours, pole, alone = case.samples.tumours, case.screening.flags["POLE"], case.screening.readings == INDELS_ALONE
    slips, totals = count_indels(tumours.indels, PATHWAYS["MMRd"].indels), tumours.counts.sum(axis=1)
    inherited = alone & (slips < _FEWEST_SLIPS_ALONE * tumours.indels.sum(axis=1))
    unsupported = ~alone & ~is_hypermutated(tumours) & (expit(weighed.parts["spectrum"]) < _RULED_OUT)
    confirmed = slips >= rule.in_pole * totals
    against.deficient["inherited indels would look the same"] = inherited
    against.deficient["only the indels suggest it, and they may be false"] = unsupported
    against.deficient["POLE mutations can mimic it, and no indels confirm it"] = pole & pole_leads(tumours) & ~confirmed
    many = (slips >= _MANY_SLIPS[0] * tumours.coverage) & np.where(pole, confirmed, slips >= _MANY_SLIPS[1] * totals)
    hinted = slips >= np.maximum(_SOME_SLIPS[0], _SOME_SLIPS[1] * totals)
    hinted &= weighed.figures["p_usual_burden"] >= rule.proficient
    against.proficient["deletions at repeats suggest it"] = many | hinted


def object_to_joins(case: Case, against: Against) -> None:
    """Do not clear HR where deletions at microhomology are many, and only their share of the indels is low."""
    tumours, pathway = case.samples.tumours, PATHWAYS["HRd"]
    many = np.maximum(np.where(tumours.exome, *pathway.many), _MANY_JOINS * tumours.counts.sum(axis=1))
    against.proficient["inherited or false indels could hide it"] = count_indels(tumours.indels, pathway.indels) >= many
