"""Score tumours with a tumour model, and lay out the calls and their evidence as tables."""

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
    Screening,
    can_be_screened,
    screen_tumours,
)
from oncofactor.signatures.tumours.dilution import weigh_diluted
from oncofactor.signatures.tumours.evidence import PATHWAYS, Tumours, count_indels
from oncofactor.signatures.tumours.fitting import TumourFit, fit_tumours
from oncofactor.signatures.tumours.inputs import Samples
from oncofactor.signatures.tumours.model import STATUSES, TumourModel
from oncofactor.signatures.tumours.objections import Case, Verdict
from oncofactor.signatures.tumours.panels import c_to_t_flags, looks_like_pole_panel
from oncofactor.signatures.tumours.reasons import DEFICIENT, PROFICIENT, Facts, give_reasons
from oncofactor.signatures.tumours.verdicts import judge_mismatch_repair, judge_recombination, surely_thinned
from oncofactor.signatures.tumours.weighing import SMALL_PARTS, Weighed, share_of, weigh_catalogues

_ROWS_PER_CHUNK = 2048


def call_statuses(model: TumourModel, samples: Samples, fewest: int = 0) -> TumourFit:
    """Call MMR and HR status, on no fewer than `fewest` substitutions."""

    def call(start: int) -> tuple[Floats, pd.DataFrame, pd.DataFrame]:
        return _call(model, samples.take(slice(start, start + _ROWS_PER_CHUNK)), fewest)

    starts = range(0, len(samples.assays), _ROWS_PER_CHUNK)
    exposures, calls, grounds = zip(*run_parallel(call, starts), strict=True)
    return TumourFit(model.signatures, model.meanings, np.concatenate(exposures), pd.concat(calls), pd.concat(grounds))


def _call(model: TumourModel, samples: Samples, fewest: int) -> tuple[Floats, pd.DataFrame, pd.DataFrame]:
    """The exposures, and the tables of calls and of evidence."""
    screening = _screen(model, samples)
    tumours = samples.tumours._replace(indels=samples.tumours.indels * ~screening.flags["indels"][:, None])
    samples = samples._replace(tumours=tumours)
    exposures, _ = fit_tumours(tumours.counts, tumours.exome, model.signatures.to_numpy())
    weighed, cosines = _weigh(model, tumours, screening, exposures)
    weigh_diluted(model, tumours, weighed)
    case = Case(samples, screening, screening.left(tumours), cosines, fewest)
    cleared = _cleared_as_exomes(model, case)
    screening.flags["assay"] |= screening.may_be_exomes & ~cleared["MMRd"]
    mmr = judge_mismatch_repair(model, case, weighed["MMRd"])
    if model.screen is not None:
        screening.flags["assay"] |= surely_thinned(mmr, weighed["MMRd"])
    hr = judge_recombination(model, case, weighed["HRd"], mmr.states == DEFICIENT, cleared["HRd"])
    screening.flags["germline"] |= samples.structure.inherited() & ~tumours.exome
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
        "scar_score": samples.structure.scar_scores,
        "n_rearrangements": samples.structure.tables["SV32"].sum(axis=1),
    }
    return exposures, pd.DataFrame(calls), pd.DataFrame(columns | {"reading": screening.readings} | measures)


def _screen(model: TumourModel, samples: Samples) -> Screening:
    readings, flags, may_be_exomes = screen_tumours(model.screen, samples.tumours)
    if INDELS_ALONE in model.readings:
        readings[samples.indels_alone()] = INDELS_ALONE
    flags["assay"] = samples.off_target | (flags["assay"] & (samples.assays != "panel"))
    flags["indels"] &= ~samples.panels.tallied
    by_kind = ~can_be_screened(samples.tumours)
    for flag, rows in c_to_t_flags(samples.panels, samples.tumours.counts).items():
        flags[flag] |= rows & by_kind
    flags["POLE"] |= ~samples.tumours.counts.any(axis=1) & looks_like_pole_panel(samples.panels)
    return Screening(readings, flags, may_be_exomes)


def _weigh(
    model: TumourModel, tumours: Tumours, screening: Screening, exposures: Floats
) -> tuple[dict[str, Weighed], Floats]:
    """As `weigh_catalogues`. An artefact that is only suspected must not leave an MMR-deficient tumour undecided.

    Such a tumour is read whole after all, and its reading in `screening` is changed.
    """
    (readings, flags, _), rule = screening, model.rules["MMRd"]
    weighed, cosines = weigh_catalogues(model, tumours, readings, exposures, flags["POLE"])
    p = expit(weighed["MMRd"].log_odds())
    suspected = ~np.isin(readings, [WHOLE, INDELS_ALONE]) & ~np.any(list(flags.values()), axis=0)
    rows = np.flatnonzero(suspected & (p >= rule.proficient) & (p < rule.deficient))
    whole, fits = weigh_catalogues(model, tumours.take(rows), np.full(len(rows), WHOLE), exposures[rows])
    found = expit(whole["MMRd"].log_odds()) >= rule.deficient
    readings[rows[found]], cosines[rows[found]] = WHOLE, fits[found]
    for status in STATUSES:
        weighed[status].adopt(rows[found], whole[status], found)
    return weighed, cosines


def _cleared_as_exomes(model: TumourModel, case: Case) -> dict[str, Flags]:
    """For each status, (n,) the genomes that may be exomes, and would be proficient as such too."""
    rows = case.screening.may_be_exomes
    cleared = {status: rows.copy() for status in STATUSES}
    if rows.any():
        some = case.samples.take(rows)
        tumours = Tumours.of(some.tumours.counts, some.tumours.indels, ~some.tumours.exome)
        _, calls, _ = _call(model, some._replace(assays=np.full(rows.sum(), "exome"), tumours=tumours), case.fewest)
        for status in STATUSES:
            cleared[status][rows] = calls[f"status_{status}"] == PROFICIENT
    return cleared


def _grounds(status: str, case: Case, weighed: Weighed, verdict: Verdict) -> dict[str, np.ndarray]:
    """The status's columns of evidence.tsv."""
    samples, readings = case.samples, case.screening.readings
    tallied = samples.panels.tallied & (status == "MMRd")
    typical = count_indels(samples.tumours.indels, PATHWAYS[status].indels)
    facts = Facts(
        np.array([READINGS[name].words for name in np.where(np.isnan(weighed.figures["share"]), WHOLE, readings)], "O"),
        np.where(tallied, samples.panels.substitutions.sum(axis=1), case.read.counts.sum(axis=1)),
        weighed.figures["share"],
        typical,
        samples.panels.indels.sum(axis=1),
        np.where(tallied, samples.panels.megabases, np.nan),
        samples.structure.scar_scores,
        samples.structure.tables["SV32"].sum(axis=1),
    )
    return {
        **{part: values for part, values in weighed.parts.items() if status == "HRd" or part in SMALL_PARTS},
        "typical_indels": np.rint(typical).astype(np.int64),
        **{name: values for name, values in weighed.figures.items() if name != "share"},
        "reason": np.where(verdict.why != "", verdict.why, give_reasons(status, verdict.states, weighed, facts)),
    }
