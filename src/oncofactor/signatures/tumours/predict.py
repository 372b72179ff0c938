"""Score samples with the built-in model or a user's: the one call behind `signatures predict`."""

from collections.abc import Mapping
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, option
from oncofactor.notes import logger, noted
from oncofactor.runtime.limits import plan
from oncofactor.signatures.assay import Assay, check_assay, sample_assays
from oncofactor.signatures.channels import ID83, SBS96, check_catalogue, complete_sets
from oncofactor.signatures.spellings import SCARS
from oncofactor.signatures.supervised.joining import join_catalogues
from oncofactor.signatures.supervised.model import SignatureModel
from oncofactor.signatures.supervised.predict import MIN_MUTATIONS, Prediction, predict_samples
from oncofactor.signatures.tumours.evidence import Tumours
from oncofactor.signatures.tumours.fitting import exposure_intervals
from oncofactor.signatures.tumours.footprint import call_checking_assays
from oncofactor.signatures.tumours.inputs import gather_samples
from oncofactor.signatures.tumours.model import TumourModel, builtin_model
from oncofactor.signatures.tumours.result import TumourPrediction
from oncofactor.signatures.tumours.structure import COLUMNS
from oncofactor.signatures.tumours.targets import Tables
from oncofactor.signatures.tumours.transfer import check_transferable, transfer_model

log = logger(__name__)

Catalogues: TypeAlias = pd.DataFrame | Mapping[str, pd.DataFrame]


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
    intervals: bool | None = None,
    seed: int = 0,
) -> TumourPrediction | Prediction:
    """Call repair deficiencies. A sample gets the same answer alone as in any batch.

    The one exception: exomes whose genes are unknown get the ``assay`` flag if their cohort looks like panels.

    Parameters
    ----------
    counts : DataFrame or dict of DataFrame
        Samples by channels, or tables by kind, as `oncofactor.io.read_mutations` gives them. The built-in model uses
        whichever of ``SBS96``, ``ID83``, ``CN48``, ``scars`` and ``SV32`` a tumour has. For a panel, read the files
        with `regions`. Give the whole dict: an exome's ``calls`` show if it is really a panel.
    model : SignatureModel or TumourModel, optional
        By default the built-in model of MMR and HR status. A model from `train_signatures` is fitted together with the
        built-in tumour backgrounds if there is an `assay`, and otherwise goes to `predict_samples`.
    assay : str or mapping, optional
        How the small variants were found: ``"genome"``, ``"exome"``, ``"panel"``, or one of them for each sample.
    indels : DataFrame, optional
        Samples by ID83 channels, for a tumour model. A sample that is absent is scored without.
    plain : bool
        Use the paper's predictor with a model from `train_signatures`.
    control : str, optional
        The class of such a model that stands for no deficiency, if its name does not say so.
    min_mutations : int, optional
        Make no call from fewer substitutions. In tumours it can only raise the limits that the rules have.
    intervals : bool, optional
        Add 95% bootstrap intervals on the exposures. By default they are added when a report is made of up to 3,000
        samples that have an assay.
    seed : int
        For the intervals.

    Returns
    -------
    TumourPrediction or Prediction
        The second for a model from `train_signatures` with no `assay`, or with `plain`.
    """
    check_route(model, has_assay=assay is not None, plain=plain)
    if not isinstance(counts, pd.DataFrame | Mapping):
        raise InputError("The counts must be a DataFrame of samples by channels, or what `read_mutations` returns.")
    if isinstance(model, SignatureModel):
        if plain or assay is None:
            if assay is not None:
                log.warning("The paper's predictor makes no correction for the assay, which is not used.")
            fewest = MIN_MUTATIONS if min_mutations is None else min_mutations
            return predict_samples(
                model, counts, plain=plain, intervals=bool(intervals), min_mutations=fewest, seed=seed
            )
        if isinstance(assay, str):
            check_assay(assay)
        table = check_catalogue(join_catalogues(counts, SBS96).counts, SBS96, counts=True).rename_axis("sample")
        names, assays = table.index, sample_assays(assay, table.index).to_numpy()
        tumours = Tumours.of(
            np.ascontiguousarray(table), np.broadcast_to(0.0, (len(table), len(ID83))), assays == "exome"
        )
        score = partial(transfer_model, model, builtin_model(), tumours, control)
    else:
        model = model or builtin_model()
        tables = _tables_for(model, counts, indels)
        names, samples = gather_samples(tables, assay)
        assays, tumours = samples.assays, samples.tumours
        score = partial(call_checking_assays, model, samples, tables.get("calls"), names)
        if model.panel_weights is None and (assays == "panel").any():
            raise InputError(
                f"This model was made without panels. Leave out {option('--model')} to use the built-in one."
            )
    plan("Scoring", seconds=1e-4 * len(names), memory=6000 * len(names))
    found, table = score(min_mutations or 0), pd.DataFrame(tumours.counts, names, list(SBS96))
    resample = partial(exposure_intervals, table, tumours.exome, found, seed)
    return TumourPrediction(
        predictions=found.calls.set_axis(names).assign(assay=assays),
        exposures=pd.DataFrame(found.exposures, names, list(found.signatures.index)),
        evidence=None if found.evidence is None else found.evidence.set_axis(names),
        intervals=resample() if intervals else None,
        counts=table,
        signatures=found.signatures,
        meanings=found.meanings,
        _resample=resample if intervals is None else None,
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
        raise InputError(
            f"{option('--plain')} is the paper's predictor. Give it a {option('--model')} from `signatures train`."
        )


def _tables_for(model: TumourModel, counts: Catalogues, indels: pd.DataFrame | None) -> Tables:
    """The tables by kind, without those that the model has no weights for."""
    if isinstance(counts, pd.DataFrame):
        kinds = [*complete_sets(counts.columns), *["scars"] * (set(SCARS) <= set(counts.columns))]
        counts = dict.fromkeys(kinds or ["SBS96"], counts)
    unused = [kind for kind in COLUMNS if kind in counts and kind not in model.structure_weights]
    if unused:
        log.warning("This model was made without %s, so that input is not used.", " or ".join(unused))
    tables = {kind: table for kind, table in counts.items() if kind not in unused}
    return tables if indels is None else tables | {"ID83": indels}
