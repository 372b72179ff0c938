"""From a tumour model's evidence to MMR and HR status, each with its reason."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from oncofactor.arrays import Flags, Floats
from oncofactor.runtime.runner import run_parallel
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.tumours import evidence
from oncofactor.signatures.tumours.evidence import PATHWAYS, Tumours
from oncofactor.signatures.tumours.fitting import TumourFit, fit_cosines, fit_tumours
from oncofactor.signatures.tumours.model import BURDEN_TERMS, STATUSES, TumourModel

DEFICIENT, PROFICIENT = "deficient", "proficient"
MIN_COSINE = 0.85
FEW_MUTATIONS = 500
POLE_NOTE = "POLE-like spectrum"


class Rule(NamedTuple):
    """When a status is called.

    Attributes:
        deficient: The least probability for that call.
        proficient: The probability under which that call is made...
        doubt: ...unless it would reach this if the tumour had as many mutations as deficient ones do. The first
            value is for a tumour with under `FEW_MUTATIONS`.
        fewest: The fewest substitutions for any call, in an exome and in a genome.
    """

    deficient: float
    proficient: float
    doubt: tuple[float, float]
    fewest: tuple[int, int]


RULES = {"MMRd": Rule(0.5, 0.35, (0.8, 0.8), (5, 50)), "HRd": Rule(0.7, 0.35, (0.05, 0.35), (80, 80))}

_ROWS_PER_CHUNK = 1024
_INDEL_NAMES = {"MMRd": "deletions at repeats", "HRd": "deletions at microhomology"}


def call_statuses(model: TumourModel, tumours: Tumours, fewest: int) -> TumourFit:
    """Call MMR and HR status, on no fewer than `fewest` substitutions."""

    def call(start: int) -> tuple[Floats, pd.DataFrame, pd.DataFrame]:
        some = tumours.take(slice(start, start + _ROWS_PER_CHUNK))
        exposures, _ = fit_tumours(some.counts, some.exome, model.signatures.to_numpy())
        return exposures, *_call(model, some, exposures, fewest)

    exposures, calls, grounds = zip(*run_parallel(call, range(0, len(tumours.counts), _ROWS_PER_CHUNK)), strict=True)
    return TumourFit(model.signatures, model.meanings, np.concatenate(exposures), pd.concat(calls), pd.concat(grounds))


def unfit_for_calls(tumours: Tumours, fewest: np.ndarray, cosines: Floats) -> dict[str, Flags]:
    """The reasons for no call that hold for any model, each with its tumours; `fewest` is for exomes and genomes."""
    totals = tumours.counts.sum(axis=1)
    return {
        "no mutations": totals == 0,
        "too few mutations": totals < np.where(tumours.exome, *fewest),
        f"poor fit, with a cosine below {MIN_COSINE}": cosines < MIN_COSINE,
    }


def _call(model: TumourModel, tumours: Tumours, exposures: Floats, fewest: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of calls and of evidence."""
    totals, pole = tumours.counts.sum(axis=1), evidence.looks_like_pole(tumours)
    cosines = fit_cosines(tumours.counts, tumours.exome, model.signatures.to_numpy(), exposures)
    likelihoods = evidence.reference_likelihoods(tumours, model.references.to_numpy(np.float64))
    repair_shares = {
        process: np.einsum("nk,k->n", exposures, (model.meanings["process"] == process).to_numpy(np.float64))
        / np.maximum(totals, 1)
        for process in (*STATUSES, "BERd")
    }
    weighed = {status: _weigh(model, status, tumours, exposures, likelihoods) for status in STATUSES}
    states: dict[str, np.ndarray] = {}
    for status, parts in weighed.items():
        hidden = {}
        if status == "HRd":
            hidden = {
                "MMR deficiency hides its marks": states["MMRd"] == DEFICIENT,
                "POLE mutations hide its marks": pole,
            }
        obstacles = unfit_for_calls(tumours, np.maximum(RULES[status].fewest, fewest), cosines) | hidden
        states[status], why = _decide(RULES[status], totals, parts, obstacles)
        parts["reason"] = np.where(
            why != "", why, _grounds(status, tumours, repair_shares[status], parts["typical_indels"])
        )
    mmr, hr = states.values()
    said = zip(mmr, weighed["MMRd"]["reason"], hr, weighed["HRd"]["reason"], pole.tolist(), strict=True)
    calls = {
        "call": np.select(
            [mmr == DEFICIENT, hr == DEFICIENT, (mmr == PROFICIENT) & (hr == PROFICIENT)], [*STATUSES, "none"], NO_CALL
        ),
        "reason": ["MMR {}: {}. HR {}: {}.".format(*words) + f" {POLE_NOTE}." * flagged for *words, flagged in said],
        **{f"p_{status}": weighed[status].pop("p") for status in STATUSES},
        **{f"status_{status}": states[status] for status in STATUSES},
        "flags": np.where(pole, "POLE", ""),
        **{f"share_{process}": share for process, share in repair_shares.items()},
        "n_indels": np.rint(tumours.indels.sum(axis=1)).astype(np.int64),
        "cosine": np.where(totals > 0, cosines, np.nan),
    }
    grounds = {f"{status}_{name}": column for status, parts in weighed.items() for name, column in parts.items()}
    return pd.DataFrame(calls), pd.DataFrame(grounds)


def _weigh(
    model: TumourModel, status: str, tumours: Tumours, exposures: Floats, likelihoods: Floats
) -> dict[str, np.ndarray]:
    """What the spectrum, the burden and the indels add to the log odds, and the probabilities that follow."""
    weights, baseline = model.weights[status].to_numpy(), model.count_weights[status].to_numpy()
    alike = evidence.resemblance(likelihoods, model.reference_labels, status)
    repair = (model.meanings["process"] == status).to_numpy()
    terms = evidence.spectrum_terms(tumours, alike, exposures, model.signatures.to_numpy(), repair)
    spectrum = weights[0] + (terms * weights[1 : -len(BURDEN_TERMS)]).sum(axis=1)
    counted = evidence.burden_terms(tumours, status)
    burden = (counted * weights[-len(BURDEN_TERMS) :]).sum(axis=1)
    unhindered = spectrum + np.maximum(burden, 0)
    indels, indels_unhindered = (
        (evidence.indel_terms(tumours, status, odds) * model.indel_weights[status].to_numpy()).sum(axis=1)
        for odds in (spectrum + burden, unhindered)
    )
    return {
        "p": expit(spectrum + burden + indels),
        "spectrum": spectrum,
        "burden": burden,
        "indels": indels,
        "typical_indels": np.rint(evidence.count_indels(tumours.indels, PATHWAYS[status].indels)).astype(np.int64),
        "p_substitutions": expit(spectrum + burden),
        "p_usual_burden": expit(unhindered + indels_unhindered),
        "p_count_alone": expit(baseline[0] + (counted * baseline[1:]).sum(axis=1)),
    }


def _decide(
    rule: Rule, totals: Floats, weighed: dict[str, np.ndarray], obstacles: dict[str, Flags]
) -> tuple[np.ndarray, np.ndarray]:
    """Each tumour's status, and the first reason that there is for no call."""
    deficient, proficient = weighed["p"] >= rule.deficient, weighed["p"] < rule.proficient
    doubt = np.where(totals < FEW_MUTATIONS, *rule.doubt)
    obstacles = obstacles | {
        "inconclusive evidence": ~deficient & ~proficient,
        "too few mutations to rule it out": proficient & (weighed["p_usual_burden"] >= doubt),
    }
    why = np.select(list(obstacles.values()), list(obstacles), "")
    return np.select([why != "", deficient], [NO_CALL, DEFICIENT], PROFICIENT), why


def _grounds(status: str, tumours: Tumours, repair_shares: Floats, typical: np.ndarray) -> list[str]:
    numbers = (tumours.counts.sum(axis=1), repair_shares, typical, tumours.indels.sum(axis=1))
    return [
        f"{share:.0%} of {total:,.0f} substitutions fit {status} signatures"
        + (f"; {some:,} of {indels:,.0f} indels are {_INDEL_NAMES[status]}" if indels else "")
        for total, share, some, indels in zip(*(column.tolist() for column in numbers), strict=True)
    ]
