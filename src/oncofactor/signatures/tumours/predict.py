"""Score samples with the built-in model or a user's: the one call behind `signatures predict`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.runtime.limits import plan
from oncofactor.signatures.assay import Assay, sample_assays
from oncofactor.signatures.channels import CHANNEL_SETS, ID83, SBS96, check_catalogue, complete_sets
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.supervised.model import SignatureModel
from oncofactor.signatures.supervised.predict import MIN_MUTATIONS, Prediction, predict_samples
from oncofactor.signatures.tumours.calls import DEFICIENT, PROFICIENT, call_statuses
from oncofactor.signatures.tumours.evidence import Tumours
from oncofactor.signatures.tumours.fitting import exposure_intervals
from oncofactor.signatures.tumours.model import STATUSES, TumourModel, builtin_model
from oncofactor.signatures.tumours.transfer import check_transferable, transfer_model

log = logger(__name__)

Catalogues: TypeAlias = pd.DataFrame | Mapping[str, pd.DataFrame]

RESEARCH_ONLY = "For research, not diagnosis."

# Few cohorts of genomes have a median under the first number of substitutions, or of exomes over the second.
_USUAL_MEDIANS = (400, 2500)


@dataclass(frozen=True, repr=False, eq=False)
class TumourPrediction(Result, report="tumour_report"):
    """Calls in tumours, and what they rest on.

    Attributes:
        predictions: For each tumour: ``n_mutations``, ``call``, ``reason``, ``p_<class>``, ``flags`` and more.
        exposures: Tumours by signatures, in mutations.
        evidence: For MMR and HR status, the parts of the log odds and the baselines; None for a user's model.
        intervals: ``sample``, ``signature``, ``exposure``, ``low``, ``high``, if they were asked for.
        counts: Tumours by SBS96 channels.
        signatures: Those fitted, as they look in whole genomes, by channels.
        meanings: The ``process`` and ``description`` of each signature.
    """

    predictions: pd.DataFrame
    exposures: pd.DataFrame
    evidence: pd.DataFrame | None
    intervals: pd.DataFrame | None
    counts: pd.DataFrame
    signatures: pd.DataFrame
    meanings: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "predictions": self.predictions,
            "exposures": self.exposures,
            "evidence": self.evidence,
            "exposure_intervals": self.intervals,
            "signature_summary": self.meanings,
        }
        return {name: table for name, table in tables.items() if table is not None}

    def headline(self) -> dict[str, Any]:
        table = self.predictions
        figures = {
            "n_samples": len(table),
            "predictor": "backgrounds" if self.evidence is None else "tumour model",
            "assays": table["assay"].value_counts().to_dict(),
            "calls": table["call"].value_counts().to_dict(),
            "n_pole": int((table["flags"] == "POLE").sum()),
        }
        for status in STATUSES if self.evidence is not None else ():
            states = table[f"status_{status}"]
            figures[f"status_{status}"] = {
                name: int((states == name).sum()) for name in (DEFICIENT, PROFICIENT, NO_CALL)
            }
        return figures

    def describe(self) -> str:
        def listed(counts: Mapping[str, int]) -> str:
            return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)

        figures, size = self.headline(), len(self.predictions)
        found = [
            f"{status[:-1]}: {listed(figures[f'status_{status}'])}." for status in STATUSES if self.evidence is not None
        ]
        pole = [f"{figures['n_pole']:,} flagged as POLE."] * bool(figures["n_pole"])
        calls = found or [f"Calls: {listed(figures['calls'])}."]
        return " ".join([f"Scored {size:,} sample{'s' * (size != 1)}.", *calls, *pole, RESEARCH_ONLY])


@noted
def predict_tumours(
    counts: Catalogues,
    model: SignatureModel | TumourModel | None = None,
    *,
    assay: "Assay | None" = None,
    indels: pd.DataFrame | None = None,
    plain: bool = False,
    control: str | None = None,
    min_mutations: int | None = None,
    intervals: bool = False,
    seed: int = 0,
) -> TumourPrediction | Prediction:
    """Call repair deficiencies. A sample gets the same answer alone as in any batch.

    Args:
        counts: Samples by channels, or such tables by kind, as `oncofactor.io.read_mutations` gives them.
        model: None for the built-in model of MMR and HR status. A model from `train_signatures` is fitted together
            with the built-in tumour backgrounds if there is an `assay`, and otherwise goes to `predict_samples`.
        assay: ``"genome"``, ``"exome"``, or one of them for each sample.
        indels: Samples by ID83 channels, for a tumour model. A sample that is absent is scored without.
        plain: Use the paper's predictor with a model from `train_signatures`.
        control: The class of such a model that stands for no deficiency, if its name does not say so.
        min_mutations: Make no call on fewer. In tumours it can only raise the limits that the rules have.
        intervals: Add 95% bootstrap intervals on the exposures.
        seed: For the intervals.
    """
    check_route(model, has_assay=assay is not None, plain=plain)
    if not isinstance(counts, pd.DataFrame | Mapping):
        raise InputError("The counts must be a DataFrame of samples by channels, or what `read_mutations` returns.")
    if isinstance(model, SignatureModel) and (plain or assay is None):
        if assay is not None:
            log.warning("The paper's predictor makes no correction for the assay, which is not used.")
        fewest = MIN_MUTATIONS if min_mutations is None else min_mutations
        table = _for_channels(counts, model.channels)
        return predict_samples(model, table, plain=plain, intervals=intervals, min_mutations=fewest, seed=seed)
    assert assay is not None
    table = check_catalogue(_for_channels(counts, SBS96), SBS96, counts=True).rename_axis("sample")
    assays = sample_assays(assay, table.index)
    if indels is None and not isinstance(model, SignatureModel):
        indels = _indels_in(counts)
    tumours = Tumours(
        np.ascontiguousarray(table), _indels_by_sample(indels, table.index), (assays == "exome").to_numpy()
    )
    plan("Scoring", seconds=1e-4 * len(table), memory=6000 * len(table))
    if isinstance(model, SignatureModel):
        found = transfer_model(model, builtin_model(), tumours, control, min_mutations or 0)
    else:
        _check_burdens(tumours)
        found = call_statuses(model or builtin_model(), tumours, min_mutations or 0)
    calls = found.calls.set_axis(table.index).assign(assay=assays)
    calls.insert(0, "n_mutations", np.rint(tumours.counts.sum(axis=1)).astype(np.int64))
    return TumourPrediction(
        predictions=calls,
        exposures=pd.DataFrame(found.exposures, table.index, list(found.signatures.index)),
        evidence=None if found.evidence is None else found.evidence.set_axis(table.index),
        intervals=exposure_intervals(table, tumours.exome, found, seed) if intervals else None,
        counts=table,
        signatures=found.signatures,
        meanings=found.meanings,
    )


def check_route(model: SignatureModel | TumourModel | None, *, has_assay: bool, plain: bool) -> None:
    """Refuse options that do not go together, which a command can do before it reads its input."""
    if isinstance(model, SignatureModel):
        if has_assay and not plain:
            check_transferable(model)
    elif not isinstance(model, TumourModel | None):
        raise InputError(
            f"A {type(model).__name__} is not a model of signatures. Give the `model` of a result, or None."
        )
    elif plain:
        raise InputError("--plain is the paper's predictor. Give it a --model from `signatures train`.")
    elif not has_assay:
        raise InputError(
            "The tumour model must know how the samples were sequenced. Add --assay genome or --assay exome."
        )


def _for_channels(counts: Catalogues, channels: Sequence[str]) -> pd.DataFrame:
    """The table that a model with these channels needs, joined by sample if it takes several kinds of mutation."""
    if isinstance(counts, pd.DataFrame):
        return counts
    kinds = complete_sets(channels)
    if "other" in counts and len(channels) != sum(len(CHANNEL_SETS[kind]) for kind in kinds):
        return counts["other"]
    if not kinds or not set(kinds) <= set(counts):
        given = (f"the channels {examples(counts[kind].columns, 3)}" if kind == "other" else kind for kind in counts)
        raise InputError(
            f"The model needs counts of {' and '.join(kinds) or examples(channels, 3)}, and the input has "
            f"{' and '.join(given) or 'none'}. Add the variant files or the table of those mutations."
        )
    joined = pd.concat([counts[kind] for kind in kinds], axis=1) if len(kinds) > 1 else counts[kinds[0]]
    if len(kinds) > 1 and len(partial := joined.index[joined.isna().any(axis=1)]):
        raise InputError(
            f"The model needs {' and '.join(kinds)}, and {examples(partial)} lack one. Add or remove them."
        )
    return joined


def _indels_in(counts: Catalogues) -> pd.DataFrame | None:
    if isinstance(counts, pd.DataFrame):
        return counts if "ID83" in complete_sets(counts.columns) else None
    return counts.get("ID83")


def _indels_by_sample(indels: pd.DataFrame | None, samples: pd.Index) -> np.ndarray:
    """(n, 83), with zeros, which are no evidence either way, for the samples that `indels` lacks."""
    if indels is None:
        return np.broadcast_to(0.0, (len(samples), len(ID83)))
    table = check_catalogue(indels, ID83, counts=True, name="the table of indels")
    if not (shared := int(samples.isin(table.index).sum())):
        raise InputError(
            f"No sample has both substitutions ({examples(samples, 3)}) and indels ({examples(table.index, 3)}). "
            "Give them the same names, or leave the indels out."
        )
    if shared < len(table):
        log.info("%d samples have indels but no substitutions, and are not scored.", len(table) - shared)
    if shared < len(samples):
        log.info("%d samples have no indel calls, and are scored from substitutions alone.", len(samples) - shared)
    return np.ascontiguousarray(table.reindex(samples, fill_value=0.0))


def _check_burdens(tumours: Tumours) -> None:
    """Warn of a cohort whose numbers of mutations suggest the other assay."""
    totals = tumours.counts.sum(axis=1)
    for name, rows in (("genome", ~tumours.exome), ("exome", tumours.exome)):
        median = np.median(totals[rows]) if rows.sum() >= 10 else np.nan
        if median < _USUAL_MEDIANS[0] if name == "genome" else median > _USUAL_MEDIANS[1]:
            log.warning("A median of %d substitutions is unusual for tumour %ss. Check --assay.", median, name)
