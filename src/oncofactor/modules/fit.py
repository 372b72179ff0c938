"""The whole study at one rank: restarts, consensus, members, held-out error and annotations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, examples
from oncofactor.modules.annotations import align_annotations, annotate_modules
from oncofactor.modules.blocks import upright
from oncofactor.modules.consensus import align_restarts, find_consensus, loading_lengths
from oncofactor.modules.held_out import filling_errors
from oncofactor.modules.membership import (
    PAPER_Z,
    RULES,
    Calls,
    Factors,
    Membership,
    contrast_features,
    evidence_in_noise,
    find_members,
)
from oncofactor.modules.model import ModuleModel, module_names
from oncofactor.modules.preparation import Prepared, Weights, prepare_blocks
from oncofactor.modules.residuals import SampleErrors, error_limits, sample_errors
from oncofactor.modules.result import Modules
from oncofactor.modules.scoring import learn_scores, rescore
from oncofactor.notes import logger, noted
from oncofactor.runtime.runner import single_threaded_blas
from oncofactor.solvers.joint.fit import JointFit, JointSettings, best_fit, fit_joint

log = logger(__name__)


@noted
def fit_modules(
    blocks: Mapping[str, pd.DataFrame],
    k: int,
    *,
    scale: Mapping[str, str] | None = None,
    weights: Weights = None,
    annotations: pd.DataFrame | None = None,
    batch: pd.Series | None = None,
    membership: str = "tested",
    n_restarts: int = JointSettings.n_restarts,
    ridge: float | None = None,
    overlap: float | None = None,
    solver: str = "hals",
    max_iter: int | None = None,
    seed: int = 0,
) -> Modules:
    """Find `k` modules in `blocks`: tables of samples by features, joined by their index, with NaN where missing.

    `scale` names a method for some blocks: "minmax", "reversed", "ic50" or "none". `weights` is "equal", or replaces
    the default weight of the blocks that it names. `annotations`, indexed by sample, are tested against the modules
    and take no part in the fit. `membership` is "tested", or the paper's "zscore" (across modules) or "zscore-module"
    (within each). `ridge` and `overlap` are the solver's penalties, which by default follow the data.
    """
    if membership not in RULES:
        raise InputError(f"membership is {membership!r}. Give one of {', '.join(RULES)}.")
    with single_threaded_blas:
        prepared = prepare_blocks(upright(blocks), scale, weights, batch)
        prepared.check_ranks([k])
        if annotations is not None:
            align_annotations(annotations, prepared.joined.samples)
        settings = prepared.settings(n_restarts, ridge, overlap, solver, max_iter)
        return _study(prepared, int(k), settings, membership, annotations, seed)


def _study(
    prepared: Prepared, k: int, settings: JointSettings, rule: str, annotations: pd.DataFrame | None, seed: int
) -> Modules:
    data, joined, names = prepared.data, prepared.joined, module_names(k)
    fits = rescore(data, prepared.spans, fit_joint(data, [k], settings, seed)[k], settings)
    best = best_fit(fits)
    noise = evidence_in_noise(prepared, k, settings, seed) if rule == "tested" else np.nan
    held_out = filling_errors(prepared.sketch, k, settings, seed)
    chosen = _unit_loadings(best, data.roots)
    orders, stability = align_restarts(data, fits, best)
    others = (
        _unit_loadings(fit, data.roots, order) for fit, order in zip(fits, orders, strict=True) if fit is not best
    )
    found = find_members(prepared, chosen, list(others), rule, noise)

    measured = data.measured_per_sample > 0
    known = chosen.scores[measured].astype(np.float64)
    errors = sample_errors(data, prepared.scalings, best.scores, best.loadings)
    model = ModuleModel(
        prepared.scalings,
        prepared.weights,
        best.loadings,
        best.ridge,
        None if settings.solver == "mu" else learn_scores(data, prepared.spans, best.loadings, best.ridge)[1],
        _score_cuts(known, found.samples.member[:, measured].T),
        known.mean(axis=0),
        known.std(axis=0),
        held_out,
        rule,
        error_limits(errors, k),
    )
    sample_factors = pd.DataFrame(np.where(measured[:, None], chosen.scores, np.nan), joined.samples, names)
    features = joined.features
    contrasts = contrast_features(data, prepared.moments, found.samples.member)
    consensus = find_consensus(data, fits, seed)
    ordered = joined.samples[consensus.samples if consensus else []]
    result = Modules(
        sample_factors=sample_factors,
        feature_factors=pd.DataFrame(chosen.loadings.T, features, names),
        members=_feature_members(found, chosen, features, names),
        sample_members=_sample_members(found.samples, chosen, joined.samples, names),
        contrasts=pd.DataFrame(contrasts.T.round(2) + 0.0, features, names),
        quality=pd.DataFrame({"stability": stability, "evidence": found.evidence}, names.rename("module")),
        blocks=_describe_blocks(prepared, errors),
        annotations=None if annotations is None else annotate_modules(sample_factors, annotations),
        consensus=pd.DataFrame(consensus.matrix, ordered, ordered.to_flat_index().rename(None)) if consensus else None,
        cophenetic=consensus.cophenetic if consensus else None,
        convergence=_convergence(fits, best),
        uninformative=joined.uninformative(),
        membership=rule,
        model=model,
        joined=joined,
    )
    _note_problems(result, best, settings, measured)
    return result


def _unit_loadings(fit: JointFit, roots: NDArray[np.float64], order: NDArray[np.intp] | slice = slice(None)) -> Factors:
    lengths = loading_lengths(fit.loadings, roots)
    lengths[lengths == 0] = 1
    precision = fit.loadings.dtype
    return Factors(
        (fit.scores * lengths).astype(precision)[:, order], (fit.loadings / lengths[:, None]).astype(precision)[order]
    )


def _score_cuts(scores: NDArray[np.float64], member: NDArray[np.bool_]) -> NDArray[np.float64]:
    """(k,): the cut in each module's scores that misplaces the fewest samples.

    It can misplace some, since membership also takes support from the other restarts.
    """
    order = np.argsort(-scores, axis=0, kind="stable")
    gained = np.cumsum(np.take_along_axis(np.where(member, 1, -1), order, axis=0), axis=0)
    modules = np.arange(scores.shape[1])
    lowest = np.where(member.any(axis=0), scores[order[gained.argmax(axis=0), modules], modules], np.inf)
    return (lowest + scores.max(axis=0, where=scores < lowest, initial=0)) / 2


def _feature_members(found: Membership, chosen: Factors, features: pd.MultiIndex, names: pd.Index) -> pd.DataFrame:
    calls = found.features
    module, feature = np.nonzero(calls.member)
    block = pd.factorize(features.codes[0])[0][feature]
    order = np.lexsort((-calls.z[module, feature], -found.r[module, feature], block, module))
    cells = module[order], feature[order]
    table = features[cells[1]].to_frame(index=False)
    table.insert(0, "module", names[cells[0]])
    return table.assign(
        z=calls.z[cells], support=calls.support[cells], r=found.r[cells], loading=chosen.loadings[cells]
    )


def _sample_members(calls: Calls, chosen: Factors, samples: pd.Index, names: pd.Index) -> pd.DataFrame:
    module, sample = np.nonzero(calls.member)
    order = np.lexsort((-calls.z[module, sample], module))
    cells = module[order], sample[order]
    columns = {"z": calls.z[cells], "support": calls.support[cells], "score": chosen.scores.T[cells]}
    return pd.DataFrame({"module": names[cells[0]], "sample": samples[cells[1]], **columns})


def _describe_blocks(prepared: Prepared, errors: SampleErrors) -> pd.DataFrame:
    data, moments = prepared.data, prepared.moments
    model, variances = errors.model.sum(axis=0), errors.means.sum(axis=0)
    widths = np.array([span.stop - span.start for span in prepared.spans])
    columns = {
        "samples": prepared.joined.presence().sum().to_numpy(),
        "features": widths,
        "missing": 1 - np.array([moments.count[span].sum() for span in prepared.spans]) / (widths * data.shape[0]),
        "scale": [scaling.method for scaling in prepared.scalings.values()],
        "values": [scaling.units.name for scaling in prepared.scalings.values()],
        "weight": list(prepared.weights.values()),
        "variance_share": variances / variances.sum(),
        "variance_explained": 1 - model / np.where(variances > 0, variances, np.nan),
        "squared_error": model / list(prepared.weights.values()),
    }
    return pd.DataFrame(columns, pd.Index(list(prepared.scalings), name="block"))


def _convergence(fits: Sequence[JointFit], best: JointFit) -> pd.DataFrame:
    curves = [
        pd.DataFrame({"restart": number, "iteration": np.arange(len(fit.curve)) + 1, "objective": fit.curve}).assign(
            chosen=int(fit is best)
        )
        for number, fit in enumerate(fits, 1)
    ]
    return pd.concat(curves, ignore_index=True)


def _note_problems(result: Modules, best: JointFit, settings: JointSettings, measured: NDArray[np.bool_]) -> None:
    if len(empty := result.joined.samples[~measured]):
        log.warning("Samples with no values get no factors: %s.", examples(empty))
    if len(flat := result.uninformative.query("kind == 'feature'")):
        log.info("%s features are constant or have no values; uninformative.tsv lists them.", f"{len(flat):,}")
    if len(dead := result.model.modules[~best.loadings.any(axis=1)]):
        log.warning("The data support fewer than %d modules: %s came out as zero. Lower k.", result.k, examples(dead))
    if result.membership == "zscore" and (result.k - 1) ** 0.5 <= PAPER_Z:
        log.warning(
            "No z across %d modules can exceed %s, so none has members. Raise k, or leave out --membership zscore.",
            *(result.k, PAPER_Z),
        )
    if settings.n_restarts == 1:
        log.info("With one restart, stability, support and the cophenetic coefficient are unavailable.")
    if not best.converged and settings.solver == "hals":
        log.warning("The fit was still improving after %d iterations. Raise --max-iter.", len(best.curve))
