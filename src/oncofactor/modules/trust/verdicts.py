"""One word on whether each module can be relied on, and the reason."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from oncofactor.arrays import Doubles, Floats
from oncofactor.errors import examples
from oncofactor.modules.membership import Membership
from oncofactor.modules.moments import correlate_columns, ratio
from oncofactor.modules.preparation import Prepared
from oncofactor.modules.residuals import SampleErrors
from oncofactor.modules.values.screening import is_discrete
from oncofactor.modules.values.units import looks_linear
from oncofactor.solvers.joint.sums import power_sums

VERDICTS = ("reliable", "unstable", "baseline", "artefact", "one sample", "noise")
"""From the most useful to the least."""

LEAST_STABILITY = 0.7
# The share of the scores' mean square that their mean makes up: in any case, and if most samples are members.
_FLAT, _FAIRLY_FLAT = 0.87, 0.8
# The share of the scores' variance that something technical explains.
_TECHNICAL = 0.5
# In noise, too, a module can settle on one sample, but not on one this many times, and median deviations, further from
# the means than is typical.
_UNUSUAL, _UNUSUAL_DEVIATIONS = 1.3, 6
_NEARLY_ALL, _WIDE = 0.95, 50


def judge_modules(
    prepared: Prepared,
    scores: Floats,
    found: Membership,
    stability: Floats,
    errors: SampleErrors,
    batches: Mapping[str, pd.Series],
) -> pd.DataFrame:
    """The `verdict` and `reason` of each module, given its (samples, k) `scores` and any labels of `batches`."""
    measured = prepared.data.measured_per_sample > 0
    known, samples = scores[measured].astype(np.float64), prepared.joined.samples[measured]
    flatness = ratio(known.mean(axis=0) ** 2, (known**2).mean(axis=0))
    artefacts = _artefacts(prepared, scores, found, batches)
    distances = _distances(errors)
    unusual = distances > max(_UNUSUAL, 1 + _UNUSUAL_DEVIATIONS * np.median(np.abs(distances[measured] - 1)))
    sizes = found.samples.member.sum(axis=1)

    def judge(module: int) -> tuple[str, str]:
        if not known[:, module].any():
            return "noise", "It came out as zero: the data support fewer modules."
        if (alone := found.lone_samples[module]) >= 0 and (found.real[module] or unusual[alone]):
            return (
                "one sample",
                f"It rests on one or two samples, above all {examples([prepared.joined.samples[alone]])}.",
            )
        if module in artefacts:
            return "artefact", artefacts[module]
        if flatness[module] >= (_FAIRLY_FLAT if sizes[module] > len(samples) / 2 else _FLAT):
            return "baseline", "It is high in nearly all samples, and carries the level that they share."
        if not found.real[module]:
            made = f"It is only {_lead(prepared, found, module)}, which no other feature follows."
            return "noise", made if found.leads[module] >= 0 else "It does not stand out from a fit to shuffled data."
        if stability[module] < LEAST_STABILITY:
            return "unstable", f"Other random starts find it differently (stability {stability[module]:.2f})."
        if not found.features.member[module].any():
            return "unstable", "No feature is called a member often enough."
        return "reliable", _merits(prepared, found, module, stability[module])

    return pd.DataFrame(map(judge, range(scores.shape[1])), columns=["verdict", "reason"])


def reliable_first(table: pd.DataFrame) -> pd.DataFrame:
    """The rows in the order of their `verdict`."""
    return table.iloc[np.argsort(pd.Index(VERDICTS).get_indexer(table["verdict"]), kind="stable")]


def _distances(errors: SampleErrors) -> Floats:
    """(samples,): each one's squared distance from the features' means, over that of a typical sample."""
    typical = [
        np.median(means[cells > 0] / cells[cells > 0])
        for cells, means in zip(errors.cells.T, errors.means.T, strict=True)
    ]
    return ratio(errors.means.sum(axis=1), errors.cells @ typical)


def _lead(prepared: Prepared, found: Membership, module: int) -> str:
    return examples([prepared.joined.features[found.leads[module]][1]])


def _merits(prepared: Prepared, found: Membership, module: int, stability: float) -> str:
    blocks = sum(found.features.member[module, span].any() for span in prepared.spans)
    start = "It stands out from shuffled data"
    if found.leads[module] >= 0:
        start = f"It is made by {_lead(prepared, found, module)}, to which other features are related"
    links = f", links {blocks} blocks" if blocks > 1 else ""
    repeats = "; with one start its stability is unknown" if np.isnan(stability) else ", and recurs from other starts"
    return f"{start}{links}{repeats}."


def _artefacts(
    prepared: Prepared, scores: Floats, found: Membership, batches: Mapping[str, pd.Series]
) -> dict[int, str]:
    """The reason for each module that follows something technical."""
    known = np.where(prepared.data.measured_per_sample[:, None] > 0, scores, np.nan).astype(np.float64)
    shares = {what: correlate_columns(known, values[:, None]).r[:, 0] ** 2 for what, values in _nuisances(prepared)}
    shares |= {f"the batches in {name!r}": _between(known, labels) for name, labels in batches.items()}
    shares["a group of identical columns"] = found.r_copies**2
    reasons: dict[int, str] = {}
    for (name, scaling), span in zip(prepared.scalings.items(), prepared.spans, strict=True):
        varying = prepared.moments.deviation[span] > 0
        if (
            scaling.method == "minmax"
            and varying.sum() >= _WIDE
            and not is_discrete(prepared.joined.blocks[name].values)
        ):
            own = found.features.member[:, span].sum(axis=1) > found.features.member.sum(axis=1) / 2
            rising = (found.r[:, span][:, varying] > 0.2).mean(axis=1) >= _NEARLY_ALL
            reason = f"Nearly every feature of {name!r} rises with it, as when samples are not normalised."
            reasons |= dict.fromkeys(np.flatnonzero(rising & own).tolist(), reason)
    for what, share in shares.items():
        for module in np.flatnonzero(share >= _TECHNICAL).tolist():
            reasons[module] = f"It follows {what} ({share[module]:.0%} of its variance)."
    return reasons


def _nuisances(prepared: Prepared) -> Iterator[tuple[str, Doubles]]:
    """Technical properties of the samples, NaN where they lack the block."""
    for name, block in prepared.joined.blocks.items():
        gaps, totals = np.full((2, len(prepared.joined.samples)), np.nan)
        linear = prepared.scalings[name].method in ("minmax", "none") and looks_linear(block.values)
        count, sums, _, _ = power_sums(block.values, axis=1)
        gaps[block.samples], totals[block.samples] = 1 - count / len(block.features), sums if linear else np.nan
        if np.nanmax(gaps, where=gaps < 1, initial=0) > 0.05:
            yield f"the share of missing values in {name!r}", np.where(gaps < 1, gaps, np.nan)
        # Totals that hardly differ are not depth.
        if (totals > 0).any() and np.nanstd(depth := np.log2(np.where(totals > 0, totals, np.nan))) > 0.25:
            yield f"the depth of {name!r}", depth


def _between(scores: Doubles, labels: pd.Series) -> Floats:
    """(k,): the share of each score's variance that lies between the groups, less what chance gives."""
    table = pd.DataFrame(scores)[labels.notna().to_numpy()].dropna()
    groups = table.groupby(labels.to_numpy()[table.index])
    if len(table) <= groups.ngroups:
        return np.zeros(scores.shape[1])
    within = ((table - groups.transform("mean")) ** 2).sum().to_numpy() / (len(table) - groups.ngroups)
    return ratio(table.var().to_numpy() - within, table.var().to_numpy())
