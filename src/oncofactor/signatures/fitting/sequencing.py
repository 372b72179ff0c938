"""Tell exomes from genomes by which form of the reference their counts fit."""

import numpy as np
import pandas as pd
from scipy.special import logit

from oncofactor.arrays import Flags, Floats
from oncofactor.errors import counted, examples, option
from oncofactor.notes import logger
from oncofactor.runtime.runner import single_threaded_blas
from oncofactor.signatures.assay import ASSAYS, correct_signatures, opportunity_ratios
from oncofactor.signatures.channels import channel_set
from oncofactor.signatures.fitting.priors import knows_any, misfit_patterns, prior_by_name
from oncofactor.solvers.counts.nmf import rough_exposures
from oncofactor.solvers.counts.search import weigh_signatures

log = logger(__name__)

_PROBES = 80
# Log odds: the most that one sample says of its cohort, the lead that the reference's own assay has unless the number
# of mutations can speak, and what it takes to believe that much of a table is of each assay.
_MOST_EVIDENCE, _HEAD_START, _MIXED = 4.0, 6.0, 12.0
# Under these log odds an assay is unclear, and under minus these a rough fit rules it out.
_CLEAR, _RULED_OUT = 2.0, 6.0
# A tumour with this many substitutions is as likely a genome as an exome.
_BETWEEN = 600
# The log number of substitutions in tumours follows Student's t with this centre, scale and degrees of freedom.
_SIZES = {"genome": (8.6, 1.1, 10), "exome": (4.3, 1.1, 4)}
# The chance that a sample is not of its cohort's assay, and how far a rough fit may err in log odds for each mutation.
_STRAY, _ROUGHNESS = 0.02, 0.008


def guess_assays(counts: pd.DataFrame, reference: pd.DataFrame, source: str) -> "tuple[pd.Series[str], Flags]":
    """The assay of each sample, and whether it stays unclear beside that of the others."""
    totals = counts.sum(axis=1).to_numpy()
    if (opportunity_ratios(counts.columns) == 1).all() or not totals.any():
        return pd.Series(source, counts.index, name="assay"), np.zeros(len(counts), bool)
    ranked = np.lexsort((*counts.to_numpy().T, totals))[(totals == 0).sum() :]
    probes = ranked[np.unique(np.linspace(0, len(ranked) - 1, _PROBES).astype(int))]
    evidence = _for_exome(counts.iloc[probes], reference, source).clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
    by_size = source == "genome" and knows_any(reference.index) and channel_set(counts.columns) == "SBS96"
    sizes = np.clip(2 * np.log(_BETWEEN / np.maximum(totals, 1)), -3, 3) * by_size
    if (share := _share_if_mixed(evidence + sizes[probes] / 2)) is not None:
        log_odds = _sample_odds(counts, reference, source, sizes + logit(share))
        exome = log_odds > 0
    else:
        prior = np.median(sizes[probes]) * np.sqrt(len(probes)) if by_size else _head_start(source)
        assay = _assay_of_cohort(evidence.sum() + prior, source, by_size)
        if channel_set(counts.columns) == "DBS78":  # One sample's doublets say too little to set it apart.
            return pd.Series(assay, counts.index, name="assay"), np.zeros(len(counts), bool)
        log_odds = _sample_odds(counts, reference, source, _odds_in_cohort(totals, assay, by_size), assay)
        exome = np.where(np.abs(log_odds) < _CLEAR, assay == "exome", log_odds > 0)
    assays = pd.Series(np.where(exome, "exome", "genome"), counts.index, name="assay")
    if len(tally := assays[totals > 0].value_counts()) > 1:
        log.warning(
            "The table seems to hold %s, which were told apart by their spectra; the fewer are %s. If that is wrong, "
            "give each sample's assay with %s.",
            " and ".join(counted(n, str(name)) for name, n in tally.items()),
            examples(assays.index[(assays == tally.index[1]) & (totals > 0)], 3),
            option("--assays", "assay"),
        )
    return assays, (np.abs(log_odds) < _CLEAR) & (len(ranked) > 1)


def _assay_of_cohort(log_odds: float, source: str, by_size: bool) -> str:
    assay, other = ASSAYS[::-1] if log_odds > 0 else ASSAYS
    if abs(log_odds) < 2:
        log.warning(
            "The counts hardly show the assay, and are fitted as %ss. Say which with %s.", assay, option("--assay")
        )
    elif assay != source or by_size:
        log.info("The samples look like %ss. If they are not, give %s.", assay, option(f"--assay {other}"))
    return assay


def _odds_in_cohort(totals: Floats, assay: str, by_size: bool) -> Floats:
    """(samples,) the log odds of an exome in a cohort of this assay, from the number of mutations alone.

    That is judged against the cohort's own, since the genomes of children or of cell lines are as small as exomes.
    """
    strays = np.full(len(totals), logit(_STRAY))
    if by_size:
        sizes = np.log(np.maximum(totals, 1))
        centre = np.median(sizes[totals > 0])
        scale = max(1.5 * np.median(np.abs(sizes[totals > 0] - centre)), 0.8)
        other = _SIZES[ASSAYS[assay == "genome"]]
        strays += (_log_density(sizes, *other) - _log_density(sizes, centre, scale, _SIZES[assay][2])) * (totals > 0)
    return strays if assay == "genome" else -strays


def _log_density(values: Floats, centre: float, scale: float, freedom: int) -> Floats:
    return np.asarray(-(freedom + 1) / 2 * np.log1p(((values - centre) / scale) ** 2 / freedom) - np.log(scale))


def _sample_odds(
    counts: pd.DataFrame, reference: pd.DataFrame, source: str, prior: Floats, usual: str | None = None
) -> Floats:
    """(samples,) the log odds of an exome. Samples are searched only if a rough fit leaves room for the other assay."""
    observed = counts.to_numpy(np.float32)
    with single_threaded_blas:
        genome, exome = (
            rough_exposures(observed, basis) @ basis.astype(np.float32) + 1e-9 for basis in _forms(reference, source)
        )
    evidence, slack = (observed * np.log(exome / genome)).sum(axis=1, dtype=float), _ROUGHNESS * observed.sum(axis=1)
    doubtful = (np.sign(prior) * (prior + evidence) < _RULED_OUT + slack) & (slack > 0)
    searched = _for_exome(counts[doubtful], reference, source)
    # Where neither form of the reference fits, as in some hypermutators, the search alone can only raise a doubt.
    agreed = np.sign(searched) * evidence[doubtful] > slack[doubtful]
    agreed |= np.where(searched > 0, usual == "exome", usual == "genome")
    most = np.abs(prior[doubtful]).clip(1, _MOST_EVIDENCE)
    evidence[doubtful] = np.where(agreed, searched, searched.clip(-most, most))
    return np.asarray(prior + evidence)


def guess_assay_of_signatures(signatures: pd.DataFrame, reference: pd.DataFrame, source: str) -> str:
    """The reference's own assay, unless the signatures clearly fit the other better."""
    if (opportunity_ratios(signatures.columns) == 1).all():
        return source
    evidence = _for_exome(_BETWEEN * signatures[:_PROBES], reference, source).clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
    assay = ASSAYS[bool(evidence.sum() + _head_start(source) > 0)]
    if assay != source:
        log.info("The signatures seem to come from %ss. If they do not, give %s.", assay, option(f"--assay {source}"))
    return assay


def _head_start(source: str) -> float:
    return _HEAD_START if source == "exome" else -_HEAD_START


def _forms(reference: pd.DataFrame, source: str) -> list[Floats]:
    return [correct_signatures(reference, assay, source=source).to_numpy() for assay in ASSAYS]


def _for_exome(counts: pd.DataFrame, reference: pd.DataFrame, source: str) -> Floats:
    """(samples,) the log Bayes factor of an exome against a genome."""
    prior, patterns = prior_by_name(reference.index), misfit_patterns(reference)
    genome, exome = (
        weigh_signatures(counts.to_numpy(), basis, prior, patterns).evidence for basis in _forms(reference, source)
    )
    return np.asarray(exome - genome)


def _share_if_mixed(evidence: Floats) -> float | None:
    """The likeliest share of exomes, if that explains the samples far better than a single assay."""
    shares = np.linspace(0, 1, 41)[:, None]
    likelihoods = np.log(shares * np.exp(evidence) + 1 - shares).sum(axis=1)
    best = likelihoods.argmax()
    return float(shares[best, 0]) if likelihoods[best] > max(likelihoods[0], likelihoods[-1]) + _MIXED else None
