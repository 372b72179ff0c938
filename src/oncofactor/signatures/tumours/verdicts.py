"""What withholds a call of MMR or HR status."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.tumours.artefacts import INDELS_ALONE, READINGS, WHOLE, WITHOUT_C_TO_T
from oncofactor.signatures.tumours.evidence import PATHWAYS, Tumours, is_hypermutated
from oncofactor.signatures.tumours.indel_verdicts import object_to_joins, object_to_slips
from oncofactor.signatures.tumours.model import Rule, TumourModel
from oncofactor.signatures.tumours.objections import (
    NONE,
    OTHER_ASSAY,
    TOO_FEW,
    Against,
    Case,
    Objections,
    Verdict,
    decide,
)
from oncofactor.signatures.tumours.panel_verdicts import judge_panels
from oncofactor.signatures.tumours.weighing import Weighed, weigh_catalogues, weigh_structure

MIN_COSINE = 0.85

NOT_RULED_OUT = {
    "MMRd": "the spectrum suggests it, and only a low burden does not; check the assay and the tumour content",
    "HRd": "too few mutations to rule it out",
}
_FEWEST_INDELS_ALONE = 50
_FEWEST_BESIDE_STRUCTURE = 5
# The probability that HR deficiency needs beside an artefact that can mimic it.
_SURE = 0.9
# The `p_diluted` that MMR deficiency needs: beside inherited variants in an exome and a genome, and if hypermutated.
_SURE_BESIDE_GERMLINE, _MIMICKED = (0.995, 0.98), 0.1
_SURE_BUT_FOR_BURDEN = 0.9


def unfit_for_calls(tumours: Tumours, fewest: np.ndarray, cosines: Floats) -> Objections:
    """The objections that hold for any model; `fewest` is for exomes and genomes."""
    totals = tumours.counts.sum(axis=1)
    return {
        NONE: totals == 0,
        TOO_FEW: totals < np.where(tumours.exome, *fewest),
        f"poor fit, with a cosine below {MIN_COSINE}": cosines < MIN_COSINE,
    }


def judge_mismatch_repair(model: TumourModel, case: Case, weighed: Weighed) -> Verdict:
    """MMR status. For a panel whose indels are known, `weighed` gets the panel's evidence instead."""
    rule, flags, tumours = model.rules["MMRd"], case.screening.flags, case.samples.tumours
    weighed.forget(case.samples.assays == "")
    against = _against_catalogues("MMRd", rule, case, weighed)
    diluted = weighed.figures["p_diluted"]
    sure = diluted >= np.where(tumours.exome, *_SURE_BESIDE_GERMLINE)
    against.deficient["inherited variants can mimic it"] = flags["germline"] & ~sure
    against.deficient["another process can mimic it"] = is_hypermutated(tumours) & (diluted < _MIMICKED)
    if model.screen is not None:
        object_to_slips(rule, case, weighed, against)
    if (case.samples.assays == "panel").any():
        against = judge_panels(model, case, weighed, against)
    treated = {
        "temozolomide hypermutation mostly follows a loss of MMR that leaves few other marks": flags["temozolomide"]
    }
    return decide(rule, weighed, against._replace(proficient=treated | against.proficient))


def surely_thinned(mmr: Verdict, weighed: Weighed) -> Flags:
    """(n,) the tumours that are so clearly MMR-deficient but for their burden that most mutations must be missing."""
    return np.asarray((mmr.why == NOT_RULED_OUT["MMRd"]) & (weighed.figures["p_usual_burden"] >= _SURE_BUT_FOR_BURDEN))


def judge_recombination(model: TumourModel, case: Case, weighed: Weighed, unstable: Flags, cleared: Flags) -> Verdict:
    """HR status. `weighed` gains copy number and rearrangements, which can answer where small variants cannot.

    `cleared` marks the genomes that may be exomes, and would be proficient as such too.
    """
    rule, flags = model.rules["HRd"], case.screening.flags
    against = _against_catalogues("HRd", rule, case, weighed)
    against.either[OTHER_ASSAY] = flags["assay"] & ~(cleared & (expit(weighed.log_odds()) < rule.proficient))
    against.either.update({"MMR deficiency hides its marks": unstable, "POLE mutations hide its marks": flags["POLE"]})
    against.proficient["too few mutations besides C>T to rule it out"] = _hidden_by_c_to_t(model, case, weighed)
    if model.screen is not None:
        object_to_joins(case, against)
    limits = [READINGS[name].cleared for name in case.screening.readings]
    against.proficient["what an artefact leaves is inconclusive"] = expit(weighed.log_odds()) >= limits
    unsure = expit(weighed.log_odds()) < _SURE
    against.deficient["inherited variants can mimic it"] = flags["germline"] & unsure
    against.deficient["the damage in repaired fixed DNA can mimic it"] = flags["CpG"] & unsure
    return decide(rule, weighed, _add_structure(model, case, weighed, against))


def _add_structure(model: TumourModel, case: Case, weighed: Weighed, against: Against) -> Against:
    """Weigh copy number and rearrangements. Where they tell enough, the objections to small variants are lifted."""
    samples, structure, rule = case.samples, case.samples.structure, model.rules["HRd"]
    n, on_panel, absent = len(samples.assays), samples.assays == "panel", samples.assays == ""
    usable = structure.usable(samples.tumours.exome)
    usable = {kind: rows for kind, rows in usable.items() if kind in model.structure_weights}
    unread = absent | (on_panel & ~samples.tumours.counts.any(axis=1))
    weighed.forget(unread | (_misleading(case, weighed, against) & _any(usable.values(), n)))
    suggested = ~samples.tumours.exome & (expit(weighed.log_odds()) >= rule.deficient)
    weigh_structure(model, structure, usable, samples.tumours.exome, weighed)
    lacking = {
        "the structural variants seem to be inherited": absent & structure.inherited(),
        "translocations or the structural variants under 10 kb seem to be missing": absent & structure.incomplete(),
        "too few changes of copy number or structure": absent,
        "a panel has too few mutations; give copy-number segments": on_panel,
    }
    telling = _any((rows & usable[kind] for kind, rows in structure.telling().items() if kind in usable), n)
    against = against._replace(either=lacking | against.either).lifted(telling)
    besides = sum((odds for part, odds in weighed.parts.items() if part != "rearrangements"), np.zeros(n))
    alone = besides == weighed.prior
    against.proficient["the small variants suggest it"] = suggested
    scarred = expit(weighed.prior + weighed.support["copy_number"]) >= rule.deficient
    against.proficient["the copy number suggests it"] = scarred
    against.proficient["many breaks but no LOH; check the purity and ploidy"] = structure.lack_loh()
    against.proficient["the segments are too fragmented to rule it out"] = structure.too_fragmented()
    against.proficient["structural variants alone cannot rule it out"] = alone & (weighed.log_odds() >= weighed.prior)
    overturned = ~alone & (expit(besides) < rule.proficient)
    against.deficient["only structural variants suggest it, and some may be inherited"] = overturned
    return against


def _against_catalogues(status: str, rule: Rule, case: Case, weighed: Weighed) -> Against:
    """What holds for either status when it is called from SBS96 and ID83 counts."""
    samples, flags, alone = case.samples, case.screening.flags, case.screening.readings == INDELS_ALONE
    unfit = unfit_for_calls(case.read, np.maximum(rule.fewest, case.fewest), case.cosines)
    either = {
        "no small variants were given": samples.assays == "",
        OTHER_ASSAY: flags["assay"],
        "too few indels, and no substitutions": alone & (samples.tumours.indels.sum(axis=1) < _FEWEST_INDELS_ALONE),
        **{why: rows & ~alone for why, rows in unfit.items()},
    }
    totals, doubt = samples.tumours.counts.sum(axis=1), np.where(case.read.counts.sum(axis=1) < rule.few, *rule.doubt)
    hidden = weighed.figures["p_diluted"] > np.where(totals < rule.few, *rule.diluted)
    # Inherited variants only add to the burden, so they hide nothing in one that is still too low for a deficiency.
    roomy = totals >= PATHWAYS[status].burdens[0] * samples.tumours.coverage
    proficient = {
        "inherited variants could hide it": flags["germline"] & roomy,
        NOT_RULED_OUT[status]: weighed.figures["p_usual_burden"] >= doubt,
        "another process may hide it": hidden & ~flags["POLE"],
    }
    return Against(either, proficient, {})


def _hidden_by_c_to_t(model: TumourModel, case: Case, weighed: Weighed) -> Flags:
    """(n,) the small tumours that seem HR-proficient only while C>T counts.

    In an exome the screen cannot see so little damage. A genome so quiet has none, but may be an exome after all.
    """
    rule, totals = model.rules["HRd"], case.read.counts.sum(axis=1)
    rows = (totals >= min(rule.fewest)) & (totals < rule.few) & (weighed.figures["p_usual_burden"] < rule.doubt[0])
    rows &= (case.screening.readings == WHOLE) & (WITHOUT_C_TO_T in model.readings)
    limits = np.where(case.read.exome[rows], 1.5 * rule.doubt[0], rule.doubt[1])
    second, _ = weigh_catalogues(model, case.read.take(rows), np.full(rows.sum(), WITHOUT_C_TO_T))
    rows[rows.copy()] = second["HRd"].figures["p_usual_burden"] >= limits
    return rows


def _misleading(case: Case, weighed: Weighed, against: Against) -> Flags:
    """(n,) the tumours whose small variants are better left out beside other evidence. To be few is not enough."""
    spoilt = _any((rows for why, rows in against.either.items() if why != TOO_FEW), len(case.cosines))
    scant = (case.read.counts.sum(axis=1) < _FEWEST_BESIDE_STRUCTURE) & (case.screening.readings != INDELS_ALONE)
    return spoilt | scant | (case.screening.flags["germline"] & (weighed.log_odds() < weighed.prior))


def _any(groups: Iterable[Flags], n: int) -> Flags:
    return np.logical_or.reduce([np.zeros(n, dtype=bool), *groups])
