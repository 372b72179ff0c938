"""Apply a user's model to tumours: its signatures are fitted together with the built-in backgrounds.

A class is called by how far its signatures' share exceeds the share that they take in repair-proficient tumours.
"""

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Floats
from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.channels import SBS96, channel_set, check_catalogue
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.supervised.model import SignatureModel
from oncofactor.signatures.supervised.predict import MIN_MUTATIONS, score_counts
from oncofactor.signatures.supervised.profiles import named_control
from oncofactor.signatures.tumours.artefacts import Screening, screen_tumours
from oncofactor.signatures.tumours.dilution import weigh_diluted
from oncofactor.signatures.tumours.evidence import Tumours, is_hypermutated
from oncofactor.signatures.tumours.fitting import TumourFit, fit_cosines, fit_tumours, in_assay
from oncofactor.signatures.tumours.model import STATUSES, TumourModel
from oncofactor.signatures.tumours.objections import Objections
from oncofactor.signatures.tumours.verdicts import unfit_for_calls
from oncofactor.signatures.tumours.weighing import weigh_catalogues
from oncofactor.solvers.counts.exposures import fit_exposures
from oncofactor.solvers.matching import cosine_similarity, paired_cosines
from oncofactor.solvers.supervised.fit import shares

log = logger(__name__)

_LEAST_THRESHOLD = 0.08
_NULL_QUANTILE = 0.98
_CLEAN_REFERENCE = 0.95
# A share is halved at this many mutations, since a few mutations fit any signature by chance.
_HALF_TRUST = 300
_STEEPNESS = 4
_LIKE_MMR = 0.8
_ONLY_BACKGROUNDS = "no class's signatures stand out from the backgrounds"


def transfer_model(
    model: SignatureModel, reference: TumourModel, tumours: Tumours, control: str | None, fewest: int
) -> TumourFit:
    """Call the classes of `model` in tumours. One with nothing beyond the backgrounds gets the `control` class."""
    control = _control_class(model, control)
    signatures, meanings = _joint_signatures(model, reference)
    exposures, deviances = fit_tumours(tumours.counts, tumours.exome, signatures.to_numpy())
    cosines = fit_cosines(tumours.counts, tumours.exome, signatures.to_numpy(), exposures)
    members = np.array([meanings["process"] == name for name in model.classes], dtype=np.float64)
    thresholds = _thresholds(reference, signatures.to_numpy(), members)[tumours.exome.astype(int)]
    obstacles = unfit_for_calls(tumours, np.maximum(reference.rules["MMRd"].fewest, fewest), cosines)
    totals, mutations = tumours.counts.sum(axis=1), np.einsum("nk,ck->nc", exposures, members)
    calls = _call_classes(model.classes, control, totals, mutations, thresholds, obstacles)
    screening = screen_tumours(reference.screen, tumours)
    unstable = set(meanings["process"][_like_mmr(signatures, reference)]) & set(model.classes)
    for why, rows in _objections(calls["call"], control, unstable, reference, tumours, screening).items():
        calls.loc[rows & (calls["call"] != NO_CALL), ["call", "reason"]] = NO_CALL, why
    _add_flags(calls, screening)
    calls.insert(0, "n_mutations", np.rint(totals).astype(np.int64))
    calls["cosine"] = np.where(tumours.counts.any(axis=1), cosines, np.nan)
    allowed = np.ones(exposures.shape, dtype=bool)
    if (familiar := _like_training(model, tumours, deviances, fewest)).any():
        allowed[familiar, len(model.signatures) :] = False
        some = tumours.take(familiar)
        exposures[familiar], _ = fit_tumours(some.counts, some.exome, signatures.to_numpy(), allowed[familiar])
        own = _own_calls(model, some.counts)
        for name, column in own.items():
            calls.loc[familiar, name] = column
    _note_limits(model, control, familiar)
    return TumourFit(signatures, meanings, exposures, calls.assign(backgrounds=~familiar), allowed=allowed)


def check_transferable(model: SignatureModel) -> None:
    """Refuse a model whose channels the backgrounds do not have."""
    if channel_set(model.channels) != "SBS96":
        raise InputError(
            f"{option('--assay')} fits a model together with tumour backgrounds, which have SBS96 channels only, and "
            f"this model has {len(model.channels)} others ({examples(model.channels, 3)}). Train it on SBS96, or "
            f"leave out {option('--assay')} if the samples are like its training samples."
        )


def _control_class(model: SignatureModel, control: str | None) -> str:
    """The call for a tumour with only background mutations: no call, if no one class stands for that."""
    if control is not None and control not in model.classes:
        raise InputError(
            f"The model has no class {control!r}. Give {option('--control')} one of {examples(model.classes, 12)}."
        )
    return control or named_control(model.classes) or NO_CALL


def _note_limits(model: SignatureModel, control: str, familiar: Flags) -> None:
    if familiar.any():
        log.info("%d samples look like the training samples, and were called by the model alone.", familiar.sum())
    if familiar.all():
        return
    log.info(
        "Beside the backgrounds, p is a score and not calibrated. A class whose signature resembles a background, as "
        "that of HR deficiency in cell lines does, is seldom found and never ruled out."
    )
    if control == NO_CALL:
        log.warning(
            "Tumours with only background mutations get no call. Name the class for them with %s.", option("--control")
        )
    if unmarked := [name for name in model.classes if name not in {control, *model.meanings["class"]}]:
        log.warning(
            "No signature stands for %s, so no tumour gets that call. Train with a larger k.", examples(unmarked)
        )


def _genome_spectra(model: SignatureModel, spectra: Floats) -> Floats:
    """Rows in the model's channels and assay, as whole-genome spectra in SBS96 order."""
    table = check_catalogue(pd.DataFrame(spectra, columns=model.channels), SBS96)
    return correct_signatures(table, "genome", source=model.assay).to_numpy()


def _joint_signatures(model: SignatureModel, reference: TumourModel) -> tuple[pd.DataFrame, pd.DataFrame]:
    own = pd.DataFrame(_genome_spectra(model, model.signatures.to_numpy()), model.signatures.index, list(SBS96))
    about = pd.DataFrame({"process": model.meanings["class"].replace("", "shared"), "description": "from your model"})
    # Some POLE tumours that pass for stable have lost MMR. A background from them would take the model's mutations.
    kept = reference.backgrounds[~_like_mmr(reference.backgrounds, reference)]
    named = reference.meanings.loc[kept.index].rename(lambda name: name + " (built-in)" * (name in own.index))
    meanings = pd.concat([about, named])
    return pd.concat([own, kept]).set_axis(meanings.index), meanings


def _like_mmr(signatures: pd.DataFrame, reference: TumourModel) -> Flags:
    unstable = reference.signatures[reference.meanings["process"] == "MMRd"].to_numpy()
    return np.asarray(cosine_similarity(signatures.to_numpy(), unstable).max(axis=1) >= _LIKE_MMR)


def _thresholds(reference: TumourModel, signatures: Floats, members: Floats) -> Floats:
    """(2, classes) for genomes and exomes: a share that each class's signatures seldom take in proficient tumours."""
    labels = reference.reference_labels
    proficient = (labels[list(STATUSES)] == 0).all(axis=1).to_numpy()
    spectra, sizes = reference.references.to_numpy(np.float64)[proficient], labels["size"].to_numpy()[proficient]
    # A reference that the backgrounds do not fit is one with an artefact, which any added signature would soak up.
    backgrounds = reference.backgrounds.to_numpy()
    clean = (
        paired_cosines(spectra, fit_exposures(1000 * spectra, backgrounds).exposures @ backgrounds) >= _CLEAN_REFERENCE
    )
    spectra, sizes = spectra[clean], sizes[clean]
    thresholds = []
    for exome in (False, True):
        exposures, _ = fit_tumours(1000 * in_assay(spectra, exome), np.full(len(spectra), exome), signatures)
        thresholds.append(np.quantile(np.repeat(shares(exposures) @ members.T, sizes, axis=0), _NULL_QUANTILE, axis=0))
    return np.maximum(thresholds, _LEAST_THRESHOLD)


def _call_classes(
    classes: list[str],
    control: str,
    totals: Floats,
    mutations: Floats,
    thresholds: Floats,
    obstacles: dict[str, Flags],
) -> pd.DataFrame:
    """The columns of predictions.tsv from ``call`` on, given (n, classes) mutations and thresholds on their shares."""
    odds = (mutations / (totals[:, None] + _HALF_TRUST) / thresholds) ** _STEEPNESS
    odds[:, np.array(classes) == control] = 0
    # The last column is the hypothesis of backgrounds alone, which the control class then takes.
    scores = shares(np.column_stack([odds, np.ones(len(odds))]))
    scores[:, :-1] += np.outer(scores[:, -1], np.array(classes) == control)
    best, largest = odds.argmax(axis=1), odds.max(axis=1) > 1
    names = np.array(classes, dtype=object)[best]
    found = mutations[np.arange(len(best)), best] / np.maximum(totals, 1)
    why = np.select(list(obstacles.values()), list(obstacles), "")
    reasons = [
        obstacle or (f"{share:.0%} of the substitutions fit {name} signatures" if stands_out else _ONLY_BACKGROUNDS)
        for obstacle, share, name, stands_out in zip(why.tolist(), found, names, largest, strict=True)
    ]
    return pd.DataFrame(
        {
            "call": np.where(why != "", NO_CALL, np.where(largest, names, control)),
            "reason": reasons,
            **{f"p_{name}": column for name, column in zip(classes, scores[:, :-1].T, strict=True)},
        }
    )


def _objections(
    calls: pd.Series, control: str, unstable: set[str], reference: TumourModel, tumours: Tumours, screening: Screening
) -> Objections:
    """Where an artefact could hide or mimic a class, and where MMR deficiency seems to be missed.

    `unstable` are the classes with the signatures of that deficiency, for which the `reference` can vouch.
    """
    cleared, called, pole = (calls == control).to_numpy(), calls.isin(unstable).to_numpy(), screening.flags["POLE"]
    spoilt = np.any([rows for flag, rows in screening.flags.items() if flag != "POLE"], axis=0)
    spoilt &= ~cleared | (tumours.counts.sum(axis=1) >= _HALF_TRUST)  # Fewer mutations hardly dilute a share.
    rows = (cleared & ~pole & ~spoilt & bool(unstable)) | (called & spoilt)
    suggested = rows.copy()
    suggested[rows] = _suggests_mmr(reference, tumours.take(rows), screening.readings[rows])
    return {
        "an artefact or the wrong assay could hide or mimic a class": spoilt & ~suggested,
        "no class stands out, but the spectrum suggests MMR deficiency": cleared & suggested,
    }


def _suggests_mmr(reference: TumourModel, tumours: Tumours, readings: np.ndarray) -> Flags:
    """(n,) whether the tumours look deficient to the built-in model, but for a low burden or another process."""
    weighed, _ = weigh_catalogues(reference, tumours, readings)
    weigh_diluted(reference, tumours, weighed)
    figures = weighed["MMRd"].figures
    chances = np.fmax(figures["p_usual_burden"], figures["p_diluted"] * is_hypermutated(tumours))
    return np.asarray(chances >= reference.rules["MMRd"].doubt[0])


def _add_flags(calls: pd.DataFrame, screening: Screening) -> None:
    notes = zip(calls["reason"], screening.sentences(), strict=True)
    calls["reason"] = [reason + f".{note}" * bool(note) for reason, note in notes]
    calls["flags"] = screening.listed()


def _like_training(model: SignatureModel, tumours: Tumours, deviances: Floats, fewest: int) -> Flags:
    """(n,) the samples from the training assay that the model explains about as well without the backgrounds."""
    totals = tumours.counts.sum(axis=1)
    enough = np.fmax(model.burdens.min() / 4, max(MIN_MUTATIONS, fewest))
    familiar = (tumours.exome == (model.assay == "exome")) & (totals >= enough)
    known = np.vstack([model.signatures, *([model.classifier.profiles] if model.classifier else [])])
    some = tumours.take(familiar)
    _, alone = fit_tumours(some.counts, some.exome, _genome_spectra(model, known))
    # So many backgrounds gain something by chance, and a little more on every mutation of a deep sample.
    familiar[familiar] = alone - deviances[familiar] < 25 + 0.06 * totals[familiar]
    return familiar


def _own_calls(model: SignatureModel, counts: Floats) -> dict[str, np.ndarray]:
    """What the model's own predictor makes of (n, 96) counts."""
    aligned = check_catalogue(pd.DataFrame(counts, columns=list(SBS96)), model.channels).to_numpy()
    scores = score_counts(model, aligned, plain=False)
    return {
        "call": np.array([*model.classes, NO_CALL], dtype=object)[scores.calls],
        "reason": np.where(scores.calls < 0, scores.reasons, "like the training samples, so called by the model alone"),
        **{f"p_{name}": column for name, column in zip(model.classes, scores.probabilities.T, strict=True)},
        "flags": np.full(len(counts), ""),
        "cosine": scores.cosines,
    }
