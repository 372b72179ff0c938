"""From a tumour model's evidence to MMR and HR status, each with its reason."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from oncofactor.arrays import Flags, Floats
from oncofactor.runtime.runner import run_parallel
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.tumours.artefacts import (
    INDELS_ALONE,
    READINGS,
    WHOLE,
    WITHOUT_C_TO_T,
    Screening,
    can_be_screened,
    screen_tumours,
)
from oncofactor.signatures.tumours.evidence import PATHWAYS, Tumours, count_indels, pole_leads
from oncofactor.signatures.tumours.fitting import TumourFit, fit_tumours
from oncofactor.signatures.tumours.inputs import Samples
from oncofactor.signatures.tumours.model import STATUSES, Rule, TumourModel
from oncofactor.signatures.tumours.panels import CLEARED, HYPERMUTATED, SMALLEST_PANEL, looks_like_temozolomide
from oncofactor.signatures.tumours.reasons import DEFICIENT, PROFICIENT, Facts, give_reasons
from oncofactor.signatures.tumours.weighing import (
    SMALL_PARTS,
    Weighed,
    share_of,
    weigh_catalogues,
    weigh_panels,
    weigh_structure,
)

MIN_COSINE = 0.85
TOO_FEW = "too few mutations"

_ROWS_PER_CHUNK = 2048
_FEWEST_INDELS_ALONE = 50
_FEWEST_BESIDE_STRUCTURE = 5
# Inherited variants can also mimic HR deficiency, so beside them that call needs this probability.
_SURE = 0.9

Objections = dict[str, Flags]
"""Reasons for no call, each with the tumours that it holds for. The first that holds is given."""


class _Case(NamedTuple):
    """Some tumours, with what is known of them before any status is weighed. `read` is what the screen leaves."""

    samples: Samples
    screening: Screening
    read: Tumours
    cosines: Floats
    fewest: int


class _Verdict(NamedTuple):
    """Each tumour's status, and why there is no call."""

    states: np.ndarray
    why: np.ndarray


def call_statuses(model: TumourModel, samples: Samples, fewest: int = 0) -> TumourFit:
    """Call MMR and HR status, on no fewer than `fewest` substitutions."""

    def call(start: int) -> tuple[Floats, pd.DataFrame, pd.DataFrame]:
        return _call(model, samples.take(slice(start, start + _ROWS_PER_CHUNK)), fewest)

    starts = range(0, len(samples.assays), _ROWS_PER_CHUNK)
    exposures, calls, grounds = zip(*run_parallel(call, starts), strict=True)
    return TumourFit(model.signatures, model.meanings, np.concatenate(exposures), pd.concat(calls), pd.concat(grounds))


def unfit_for_calls(tumours: Tumours, fewest: np.ndarray, cosines: Floats) -> Objections:
    """The objections that hold for any model; `fewest` is for exomes and genomes."""
    totals = tumours.counts.sum(axis=1)
    return {
        "no mutations": totals == 0,
        TOO_FEW: totals < np.where(tumours.exome, *fewest),
        f"poor fit, with a cosine below {MIN_COSINE}": cosines < MIN_COSINE,
    }


def _call(model: TumourModel, samples: Samples, fewest: int) -> tuple[Floats, pd.DataFrame, pd.DataFrame]:
    """The exposures, and the tables of calls and of evidence."""
    tumours = samples.tumours
    exposures, _ = fit_tumours(tumours.counts, tumours.exome, model.signatures.to_numpy())
    screening = _screen(model, samples)
    weighed, cosines = weigh_catalogues(model, tumours, screening.readings, exposures)
    case = _Case(samples, screening, screening.left(tumours), cosines, fewest)
    mmr = _mismatch_repair(model, case, weighed["MMRd"])
    hr = _recombination(model, case, weighed["HRd"], mmr.states == DEFICIENT)
    verdicts = dict(zip(STATUSES, (mmr, hr), strict=True))
    grounds = {status: _grounds(status, case, weighed[status], verdicts[status]) for status in STATUSES}
    said = zip(
        mmr.states, grounds["MMRd"]["reason"], hr.states, grounds["HRd"]["reason"], screening.sentences(), strict=True
    )
    found = [mmr.states == DEFICIENT, hr.states == DEFICIENT]
    calls = {
        "n_mutations": np.rint(samples.panels.substitutions.sum(axis=1)).astype(np.int64),
        "call": np.select(
            [found[0] & found[1], *found, (mmr.states == PROFICIENT) & (hr.states == PROFICIENT)],
            ["+".join(STATUSES), *STATUSES, "none"],
            NO_CALL,
        ),
        "reason": ["MMR {}: {}. HR {}: {}.{}".format(*words) for words in said],
        **{f"p_{status}": expit(weighed[status].log_odds()) for status in STATUSES},
        **{f"status_{status}": verdicts[status].states for status in STATUSES},
        "flags": screening.listed(),
        **{
            f"share_{process}": share_of((model.meanings["process"] == process).to_numpy(), exposures)
            for process in (*STATUSES, "BERd")
        },
        "n_indels": np.rint(samples.panels.indels.sum(axis=1)).astype(np.int64),
        "cosine": np.where(tumours.counts.any(axis=1), cosines, np.nan),
    }
    columns = {f"{status}_{name}": column for status, parts in grounds.items() for name, column in parts.items()}
    measures = {
        "scar_score": samples.structure.tables["scars"][:, -1],
        "n_rearrangements": samples.structure.tables["SV32"].sum(axis=1),
    }
    return exposures, pd.DataFrame(calls), pd.DataFrame(columns | {"reading": screening.readings} | measures)


def _screen(model: TumourModel, samples: Samples) -> Screening:
    readings, flags = screen_tumours(model.screen, samples.tumours)
    if INDELS_ALONE in model.readings:
        readings[samples.indels_alone()] = INDELS_ALONE
    flags["assay"] = np.where(samples.assays == "panel", samples.off_target, flags["assay"])
    flags["temozolomide"] |= looks_like_temozolomide(samples.panels) & ~can_be_screened(samples.tumours)
    return Screening(readings, flags)


def _spoilt(rule: Rule, case: _Case) -> Objections:
    """Why the catalogues of small variants can give no call."""
    samples, alone = case.samples, case.screening.readings == INDELS_ALONE
    unfit = unfit_for_calls(case.read, np.maximum(rule.fewest, case.fewest), case.cosines)
    return {
        "no small variants were given": samples.assays == "",
        "the assay seems to be another; check it, and a panel's regions": case.screening.flags["assay"],
        "too few indels, and no substitutions": alone & (samples.tumours.indels.sum(axis=1) < _FEWEST_INDELS_ALONE),
        **{why: rows & ~alone for why, rows in unfit.items()},
    }


def _doubts(rule: Rule, case: _Case, weighed: Weighed) -> Objections:
    """Why the catalogues of small variants cannot rule a deficiency out."""
    doubt = np.where(case.read.counts.sum(axis=1) < rule.few, *rule.doubt)
    return {
        "inherited variants could hide it": case.screening.flags["germline"],
        "too few mutations to rule it out": weighed.figures["p_usual_burden"] >= doubt,
    }


def _mismatch_repair(model: TumourModel, case: _Case, weighed: Weighed) -> _Verdict:
    rule, flags, tumours = model.rules["MMRd"], case.screening.flags, case.samples.tumours
    weighed.forget(case.samples.assays == "")
    spoilt, doubts = _spoilt(rule, case), _doubts(rule, case, weighed)
    mimics = {"inherited variants can mimic it": flags["germline"]}
    if rule.in_pole:
        slips = count_indels(tumours.indels, PATHWAYS["MMRd"].indels) >= rule.in_pole * tumours.counts.sum(axis=1)
        mimics["POLE mutations can mimic it, and no indels confirm it"] = flags["POLE"] & pole_leads(tumours) & ~slips
        doubts["POLE mutations may hide it, and deletions at repeats suggest it"] = flags["POLE"] & slips
    if (tallied := case.samples.panels.megabases > 0).any():
        spoilt, doubts, mimics = (
            {why: rows & ~tallied for why, rows in each.items()} for each in (spoilt, doubts, mimics)
        )
        _judge_panels(model, case, weighed, spoilt, doubts)
    doubts["temozolomide hypermutation mostly follows a loss of MMR that leaves few other marks"] = flags[
        "temozolomide"
    ]
    return _decide(rule, weighed, spoilt, doubts, mimics)


def _judge_panels(model: TumourModel, case: _Case, weighed: Weighed, spoilt: Objections, doubts: Objections) -> None:
    """Weigh the panels whose indels are known, and add the objections to their calls."""
    assert model.panel_weights is not None
    panels, dense = case.samples.panels, np.zeros(len(case.cosines))
    tallied, substitutions = panels.megabases > 0, panels.substitutions.sum(axis=1)
    dense[tallied] = weigh_panels(model.panel_weights, panels.take(tallied), weighed, tallied)
    spoilt["most mutations lie outside the regions"] = tallied & case.samples.off_target
    spoilt["no mutations"] |= tallied & ~panels.kinds.any(axis=1)
    spoilt[TOO_FEW] |= tallied & (substitutions < case.fewest)
    doubts["inconclusive evidence"] = tallied & (expit(weighed.log_odds()) >= CLEARED)
    doubts["the panel is too small to rule it out"] = (panels.megabases < SMALLEST_PANEL) | (dense >= CLEARED)
    many = substitutions >= HYPERMUTATED * panels.megabases
    doubts["many substitutions but no indel, so indels may not have been called"] = many & ~panels.indels.any(axis=1)


def _recombination(model: TumourModel, case: _Case, weighed: Weighed, unstable: Flags) -> _Verdict:
    rule, samples, flags = model.rules["HRd"], case.samples, case.screening.flags
    totals, on_panel = samples.tumours.counts.sum(axis=1), samples.assays == "panel"
    spoilt = _spoilt(rule, case) | {
        "MMR deficiency hides its marks": unstable,
        "POLE mutations hide its marks": flags["POLE"],
    }
    mimics = {"inherited variants can mimic it": flags["germline"] & (expit(weighed.log_odds()) < _SURE)}
    doubts = _doubts(rule, case, weighed) | {
        "a little formalin damage could hide it": _hidden_by_c_to_t(model, case, weighed)
    }
    usable = samples.structure.usable(samples.tumours.exome)
    usable = {kind: rows for kind, rows in usable.items() if kind in model.structure_weights}
    telling = _any({kind: rows & samples.structure.telling()[kind] for kind, rows in usable.items()}, len(totals))
    scant = (totals < _FEWEST_BESIDE_STRUCTURE) & (case.screening.readings != INDELS_ALONE)
    misleading = _any({why: rows for why, rows in spoilt.items() if why != TOO_FEW}, len(totals)) | scant
    misleading |= flags["germline"] & (weighed.log_odds() < weighed.prior)
    weighed.forget((misleading & _any(usable, len(totals))) | (samples.assays == "") | (on_panel & (totals == 0)))
    weigh_structure(model, samples.structure, usable, weighed)
    spoilt = {
        "too few changes of copy number or structure": samples.assays == "",
        "a panel has too few mutations; give copy-number segments": on_panel,
    } | spoilt
    # Copy number or rearrangements answer for a tumour whose small variants cannot.
    return _decide(
        rule, weighed, *({why: rows & ~telling for why, rows in each.items()} for each in (spoilt, doubts, mimics))
    )


def _hidden_by_c_to_t(model: TumourModel, case: _Case, weighed: Weighed) -> Flags:
    """(n,) the small tumours that seem HR-proficient only while C>T counts. The screen cannot see so little damage."""
    rule, totals = model.rules["HRd"], case.read.counts.sum(axis=1)
    rows = (totals >= min(rule.fewest)) & (totals < rule.few) & (weighed.figures["p_usual_burden"] < rule.doubt[0])
    rows &= (case.screening.readings == WHOLE) & (WITHOUT_C_TO_T in model.readings)
    second, _ = weigh_catalogues(model, case.read.take(rows), np.full(rows.sum(), WITHOUT_C_TO_T))
    rows[rows.copy()] = second["HRd"].figures["p_usual_burden"] >= 1.5 * rule.doubt[0]
    return rows


def _any(groups: dict[str, Flags], n: int) -> Flags:
    return np.logical_or.reduce([np.zeros(n, dtype=bool), *groups.values()])


def _decide(rule: Rule, weighed: Weighed, spoilt: Objections, doubts: Objections, mimics: Objections) -> _Verdict:
    """`spoilt` withholds any call, `doubts` that of proficiency, and `mimics` that of deficiency."""
    p = expit(weighed.log_odds())
    deficient, proficient = p >= rule.deficient, p < rule.proficient
    objections = [
        *spoilt.items(),
        ("inconclusive evidence", ~deficient & ~proficient),
        *((why, rows & proficient) for why, rows in doubts.items()),
        *((why, rows & deficient) for why, rows in mimics.items()),
    ]
    why = np.select([rows for _, rows in objections], [why for why, _ in objections], "")
    return _Verdict(np.select([why != "", deficient], [NO_CALL, DEFICIENT], PROFICIENT), why)


def _grounds(status: str, case: _Case, weighed: Weighed, verdict: _Verdict) -> dict[str, np.ndarray]:
    """The status's columns of evidence.tsv."""
    samples, readings = case.samples, case.screening.readings
    tallied = (samples.panels.megabases > 0) & (status == "MMRd")
    typical = count_indels(samples.tumours.indels, PATHWAYS[status].indels)
    columns = (
        np.where(np.isnan(weighed.figures["share"]), "", [READINGS[name].words for name in readings]),
        np.where(tallied, samples.panels.substitutions.sum(axis=1), case.read.counts.sum(axis=1)),
        weighed.figures["share"],
        typical,
        samples.panels.indels.sum(axis=1),
        np.where(tallied, samples.panels.megabases, np.nan),
        samples.structure.tables["scars"][:, -1],
        samples.structure.tables["SV32"].sum(axis=1),
    )
    facts = list(map(Facts._make, zip(*(column.tolist() for column in columns), strict=True)))
    return {
        **{part: values for part, values in weighed.parts.items() if status == "HRd" or part in SMALL_PARTS},
        "typical_indels": np.rint(typical).astype(np.int64),
        **{name: values for name, values in weighed.figures.items() if name != "share"},
        "reason": np.where(verdict.why != "", verdict.why, give_reasons(status, verdict.states, weighed, facts)),
    }
