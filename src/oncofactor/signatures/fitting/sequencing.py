"""Tell exomes from genomes by which form of the reference their counts fit."""

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.errors import option
from oncofactor.notes import logger
from oncofactor.signatures.assay import ASSAYS, correct_signatures, opportunity_ratios
from oncofactor.signatures.channels import channel_set
from oncofactor.signatures.fitting.priors import knows_any, misfit_patterns, prior_by_name
from oncofactor.solvers.counts.selection import select_signatures

log = logger(__name__)

_PROBES = 80
# Log odds: the most that one sample says, the lead that the reference's own assay has unless the number of mutations
# can speak, and what it takes to believe that one table holds both assays.
_MOST_EVIDENCE, _HEAD_START, _MIXED = 4.0, 6.0, 12.0
# A tumour with this many substitutions is as likely a genome as an exome.
_BETWEEN = 600


def guess_assays(counts: pd.DataFrame, reference: pd.DataFrame, source: str) -> "pd.Series[str]":
    """The assay of each sample. It is the same for all unless the table clearly holds both."""
    assays, totals = pd.Series(source, counts.index, name="assay"), counts.sum(axis=1).to_numpy()
    if (opportunity_ratios(counts.columns) == 1).all() or not totals.any():
        return assays
    ranked = np.lexsort((*counts.to_numpy().T, totals))[(totals == 0).sum() :]
    probes = ranked[np.unique(np.linspace(0, len(ranked) - 1, _PROBES).astype(int))]
    evidence = _for_exome(counts.iloc[probes], reference, source)
    by_size = source == "genome" and knows_any(reference.index) and channel_set(counts.columns) == "SBS96"
    sizes = np.clip(2 * np.log(_BETWEEN / np.maximum(totals, 1)), -3, 3) * by_size
    if (share := _share_if_mixed(evidence + sizes[probes] / 2)) is not None:
        exome = _for_exome(counts, reference, source) + sizes + np.log(share / (1 - share)) > 0
        log.warning(
            "The table seems to hold %s exomes and %s genomes, which were told apart by their spectra; some may be "
            "wrong. Give each sample's assay with %s.",
            *(f"{exome.sum():,}", f"{(~exome).sum():,}", option("--assays", "assay")),
        )
        return assays.where(exome, "genome").mask(exome, "exome")
    prior = np.median(sizes[probes]) * np.sqrt(len(probes)) if by_size else _head_start(source)
    log_odds = evidence.sum() + prior
    assay, other = ASSAYS[::-1] if log_odds > 0 else ASSAYS
    if abs(log_odds) < 2:
        log.warning(
            "The counts hardly show the assay, and are fitted as %ss. Say which with %s.", assay, option("--assay")
        )
    elif assay != source or by_size:
        log.info("The samples look like %ss. If they are not, give %s.", assay, option(f"--assay {other}"))
    return pd.Series(assay, counts.index, name="assay")


def guess_assay_of_signatures(signatures: pd.DataFrame, reference: pd.DataFrame, source: str) -> str:
    """The reference's own assay, unless the signatures clearly fit the other better."""
    if (opportunity_ratios(signatures.columns) == 1).all():
        return source
    assay = ASSAYS[bool(_for_exome(_BETWEEN * signatures[:_PROBES], reference, source).sum() + _head_start(source) > 0)]
    if assay != source:
        log.info("The signatures seem to come from %ss. If they do not, give %s.", assay, option(f"--assay {source}"))
    return assay


def _head_start(source: str) -> float:
    return _HEAD_START if source == "exome" else -_HEAD_START


def _for_exome(counts: pd.DataFrame, reference: pd.DataFrame, source: str) -> Floats:
    """(samples,) the log Bayes factor of an exome against a genome, within limits."""
    prior, patterns = prior_by_name(reference.index), misfit_patterns(reference)
    genome, exome = (
        select_signatures(
            counts.to_numpy(), correct_signatures(reference, assay, source=source).to_numpy(), prior, patterns
        ).evidence
        for assay in ASSAYS
    )
    return np.asarray(np.clip(exome - genome, -_MOST_EVIDENCE, _MOST_EVIDENCE))


def _share_if_mixed(evidence: Floats) -> float | None:
    """The likeliest share of exomes, if that explains the samples far better than a single assay."""
    shares = np.linspace(0, 1, 41)[:, None]
    likelihoods = np.log(shares * np.exp(evidence) + 1 - shares).sum(axis=1)
    best = likelihoods.argmax()
    return float(shares[best, 0]) if likelihoods[best] > max(likelihoods[0], likelihoods[-1]) + _MIXED else None
