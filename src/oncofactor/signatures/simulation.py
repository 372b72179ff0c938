"""Simulated mutation catalogues with a known answer, from invented or given signatures."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oncofactor.errors import InputError
from oncofactor.signatures.channels import SBS96, check_catalogue
from oncofactor.solvers.matching import cosine_similarity

_CLASSES = {"Control": 8, "MMRd": 16, "HRd": 8, "BERd": 8}


class SimulatedTumours(NamedTuple):
    """A cohort with a known answer.

    Attributes
    ----------
    counts, signatures : DataFrame
        Samples, and signatures, by channels.
    exposures : DataFrame
        Samples by signatures: the mutations expected from each.
    """

    counts: pd.DataFrame
    signatures: pd.DataFrame
    exposures: pd.DataFrame


class SimulatedClasses(NamedTuple):
    """A screen with a known answer.

    Attributes
    ----------
    counts, signatures, exposures : DataFrame
        As in `SimulatedTumours`.
    labels : DataFrame
        Each sample's `class` and `gene`.
    """

    counts: pd.DataFrame
    labels: pd.DataFrame
    signatures: pd.DataFrame
    exposures: pd.DataFrame


def invent_signatures(n_signatures: int, channels: Sequence[str] = SBS96, *, seed: int = 0) -> pd.DataFrame:
    """Invent (n_signatures, channels) spectra that sum to 1. Every fourth is flat and the rest have peaks.

    Each is the one of several draws that is least like those before it.

    Parameters
    ----------
    n_signatures : int
        How many.
    channels : sequence of str
        By default SBS96.
    seed : int
        Sets every draw.

    Returns
    -------
    DataFrame
    """
    if n_signatures < 1:
        raise InputError(f"Cannot invent {n_signatures} signatures. Ask for 1 or more.")
    rng = np.random.default_rng(seed)
    # Channels of one substitution, or one kind of indel, rise and fall together, as in real signatures.
    families = pd.factorize(pd.Index([_family(channel) for channel in channels]))[0]
    signatures = np.zeros((n_signatures, len(channels)))
    for row in range(n_signatures):
        shape = 3.0 if row % 4 == 0 else 0.5
        draws = rng.gamma(shape, size=(10, families.max() + 1))[:, families] + 0.01
        draws *= rng.gamma(shape, size=draws.shape) + 0.001
        signatures[row] = draws[cosine_similarity(draws, signatures).max(axis=1).argmin()]
    signatures /= signatures.sum(axis=1, keepdims=True)
    return pd.DataFrame(signatures, _names("Planted", n_signatures, "signature"), list(channels))


def simulate_tumours(
    signatures: pd.DataFrame | int = 6,
    n_tumours: int = 200,
    *,
    mutations: float = 5000,
    burden_spread: float = 0.8,
    prevalence: ArrayLike = 0.5,
    dispersion: float = 0.0,
    seed: int = 0,
) -> SimulatedTumours:
    """Draw tumours that each mix some of the signatures, in log-normal proportions.

    Parameters
    ----------
    signatures
        A (k, channels) table, or how many SBS96 signatures to invent.
    n_tumours
        The size of the cohort.
    mutations
        The median of the tumours' expected totals.
    burden_spread
        The standard deviation of the log totals; 0 makes them equal.
    prevalence
        The chance that a signature is active in a tumour, for all or for each. Every tumour has one.
    dispersion
        A channel of mean m has variance m + dispersion * m**2; 0 is plain Poisson noise.
    seed
        Sets every draw.

    Returns
    -------
    SimulatedTumours
    """
    if isinstance(signatures, int):
        signatures = invent_signatures(signatures, seed=seed)
    signatures = check_catalogue(signatures, name="the signatures")
    signatures = signatures.div(signatures.sum(axis=1), axis=0)
    rng = np.random.default_rng([seed, 1])
    margins = np.asarray(prevalence) - rng.random((n_tumours, len(signatures)))
    active = (margins > 0) | (margins == margins.max(axis=1, keepdims=True))
    shares = active * rng.lognormal(0, 1, active.shape)
    totals = mutations * rng.lognormal(0, burden_spread, (n_tumours, 1))
    exposures = pd.DataFrame(
        totals * shares / shares.sum(axis=1, keepdims=True), _names("Tumour", n_tumours, "sample"), signatures.index
    )
    return SimulatedTumours(_draw_counts(exposures, signatures, dispersion, rng), signatures, exposures)


def simulate_classes(
    classes: Mapping[str, int] = _CLASSES,
    *,
    channels: Sequence[str] = SBS96,
    mutations: float = 300,
    effect: float = 2.0,
    replicates: int = 4,
    dispersion: float = 0.0,
    seed: int = 0,
) -> SimulatedClasses:
    """Draw a knockout screen: every sample has one background signature, and each class but the first adds its own.

    Parameters
    ----------
    classes
        The number of samples in each class, controls first. Signatures are named after the classes.
    channels
        The channels of the invented signatures.
    mutations
        The median number of background mutations.
    effect
        The median of the mutations that a class adds, as a multiple of the background. It varies by gene.
    replicates
        The samples that share a gene.
    dispersion
        As in `simulate_tumours`.
    seed
        Sets every draw.

    Returns
    -------
    SimulatedClasses
    """
    signatures = invent_signatures(len(classes), channels, seed=seed).set_axis(pd.Index(classes, name="signature"))
    labels = pd.DataFrame(
        [(name, f"{name}_gene{i // replicates + 1}") for name, size in classes.items() for i in range(size)],
        _names("Clone", sum(classes.values()), "sample"),
        ["class", "gene"],
    )
    rng = np.random.default_rng([seed, 1])
    genes = pd.factorize(labels["gene"])[0]
    background = mutations * rng.lognormal(0, 0.25, len(labels))
    added = effect * rng.lognormal(0, 0.3, genes.max() + 1)[genes] * rng.lognormal(0, 0.15, len(labels))
    amounts = np.zeros((len(labels), len(classes)))
    amounts[np.arange(len(labels)), signatures.index.get_indexer(labels["class"])] = added * background
    amounts[:, 0] = background
    exposures = pd.DataFrame(amounts, labels.index, signatures.index)
    return SimulatedClasses(_draw_counts(exposures, signatures, dispersion, rng), labels, signatures, exposures)


def _draw_counts(
    exposures: pd.DataFrame, signatures: pd.DataFrame, dispersion: float, rng: np.random.Generator
) -> pd.DataFrame:
    means = exposures.to_numpy() @ signatures.to_numpy()
    if dispersion > 0:
        means *= rng.gamma(1 / dispersion, dispersion, means.shape)
    return pd.DataFrame(rng.poisson(means), exposures.index, signatures.columns)


def _family(channel: str) -> str:
    """`C>A` for `A[C>A]A`, `1:Del:C` for `1:Del:C:0`, and any other channel's own name."""
    return channel.partition("[")[2].partition("]")[0] or channel.rpartition(":")[0] or channel


def _names(stem: str, count: int, axis: str) -> pd.Index:
    return pd.Index([f"{stem}{number:0{len(str(count))}}" for number in range(1, count + 1)], name=axis)
