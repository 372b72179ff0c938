"""Tell a gene panel that is given as an exome. Its low burden would pass for MMR proficiency."""

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags
from oncofactor.errors import option
from oncofactor.notes import logger
from oncofactor.signatures.tumours.calls import call_statuses
from oncofactor.signatures.tumours.fitting import TumourFit
from oncofactor.signatures.tumours.inputs import Samples
from oncofactor.signatures.tumours.model import TumourModel
from oncofactor.signatures.tumours.reasons import DEFICIENT
from oncofactor.signatures.tumours.verdicts import NOT_RULED_OUT

log = logger(__name__)

# The genes of panels hold about a twentieth of an exome's mutations, and more in a quiet one with its drivers.
_PANEL_SHARE, _FEWEST_MUTATIONS = 0.6, 5
# Few cohorts of genomes have a median outside the first two numbers of substitutions, or of exomes outside the others.
_USUAL_MEDIANS = {"genome": (400, np.inf), "exome": (8, 2500)}
_SMALLEST_COHORT = 10
# Even among quiet tumours, under a tenth of true exomes have a spectrum that suggests MMR deficiency.
_FEWEST_THINNED, _MOST_THINNED = 4, 0.25
_NOWHERE = {"chromosome": "", "start": 0, "end": 0}


def learn_panel_genes(calls: pd.DataFrame, designs: pd.DataFrame) -> pd.DataFrame:
    """`TumourModel.panel_genes`: those mutated in the panels' `calls`, and those that several `designs` list."""
    spans = (
        calls.astype({"gene": str, "chromosome": str})
        .groupby("gene")
        .agg(chromosome=("chromosome", "first"), start=("position", "min"), end=("position", "max"))
    )
    listed = designs["gene"][designs["gene"].duplicated()]
    genes = sorted({*spans.index, *listed} - {""})
    return pd.DataFrame({name: spans[name].reindex(genes, fill_value=fill) for name, fill in _NOWHERE.items()})


def call_checking_assays(
    model: TumourModel, samples: Samples, calls: pd.DataFrame | None, names: pd.Index, fewest: int
) -> TumourFit:
    """As `call_statuses`, but exomes that seem to be panels are flagged.

    A tumour's own genes decide where they are known, and else its cohort.
    """
    too_quiet = _unusual_cohorts(samples.assays, samples.tumours.counts.sum(axis=1))
    if model.panel_genes is None or not (exome := samples.assays == "exome").any():
        return call_statuses(model, samples, fewest)
    confined, spread = _footprints(model.panel_genes, calls, names)
    unknown = exome & ~spread
    samples = samples._replace(off_target=samples.off_target | (exome & confined) | (unknown & too_quiet))
    found = call_statuses(model, samples, fewest)
    if _many_seem_thinned(found, unknown & ~samples.off_target):
        doubted = unknown & (found.calls["status_MMRd"] != DEFICIENT).to_numpy()
        return call_statuses(model, samples._replace(off_target=samples.off_target | doubted), fewest)
    return found


def _footprints(genes: pd.DataFrame, calls: pd.DataFrame | None, names: pd.Index) -> tuple[Flags, Flags]:
    """(n,) the tumours whose mutations keep to the genes of panels, and those whose mutations are seen not to."""
    if calls is None:
        return np.zeros(len(names), dtype=bool), np.zeros(len(names), dtype=bool)
    marks = pd.DataFrame({"all": 1, "inside": _in_genes(genes, calls), "named": calls["gene"] != ""})
    sums = marks.groupby(calls["sample"], observed=True).sum().reindex(names, fill_value=0)
    mostly = sums["inside"] >= _PANEL_SHARE * sums["all"]
    return (mostly & (sums["all"] >= _FEWEST_MUTATIONS)).to_numpy(), (~mostly & (sums["named"] > 0)).to_numpy()


def _many_seem_thinned(found: TumourFit, rows: Flags) -> bool:
    """Whether only a low burden keeps many of these exomes from being MMR-deficient, as if a part of each was read."""
    assert found.evidence is not None
    thinned = int((found.evidence["MMRd_reason"][rows] == NOT_RULED_OUT["MMRd"]).sum())
    if many := thinned >= max(_FEWEST_THINNED, _MOST_THINNED * rows.sum()):
        log.warning(
            "%d of %d exomes have the spectrum of MMR deficiency without its burden, as panels do. Check %s.",
            *(thinned, rows.sum(), option("--assay")),
        )
    return many


def _in_genes(genes: pd.DataFrame, calls: pd.DataFrame) -> Flags:
    """Which mutations lie in the genes: by name, which holds in any genome build, or by position."""
    inside = calls["gene"].isin(genes.index).to_numpy(copy=True)
    positions = calls["position"].to_numpy()
    for chromosome, rows in calls.groupby("chromosome", observed=True).indices.items():
        spans = genes[genes["chromosome"] == chromosome]
        begun = np.searchsorted(np.sort(spans["start"]), positions[rows], side="right")
        inside[rows] |= begun > np.searchsorted(np.sort(spans["end"]), positions[rows])
    return inside


def _unusual_cohorts(assays: np.ndarray, totals: np.ndarray) -> Flags:
    """Warn of a cohort whose burdens suggest another assay. Returns (n,) the exomes of one that has a panel's."""
    too_quiet = np.zeros(len(assays), dtype=bool)
    for name, (least, most) in _USUAL_MEDIANS.items():
        rows = (assays == name) & (totals > 0)
        if rows.sum() >= _SMALLEST_COHORT and not least <= (median := np.median(totals[rows])) <= most:
            log.warning(
                "A median of %d substitutions is unusual for tumour %ss. Check %s.", median, name, option("--assay")
            )
            too_quiet |= rows & (name == "exome" and median < least)
    return too_quiet
