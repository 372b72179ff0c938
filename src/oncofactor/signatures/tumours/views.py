"""Training tumours as other laboratories would see them: thinned, by other callers, with artefacts."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Floats, Integers
from oncofactor.signatures.channels import ID83
from oncofactor.signatures.tumours.artefacts import ARTEFACTS, can_be_screened, source_spectra
from oncofactor.signatures.tumours.evidence import REPEAT_INDELS, Tumours
from oncofactor.signatures.tumours.fitting import EXOME_SHARE, exome_ratios, in_assay
from oncofactor.solvers.supervised.fit import shares

_EXOME_VIEWS = 4
# The views made with each artefact, for each clean view.
_SPOILT_VIEWS = {"germline": 0.25, "temozolomide": 0.04, "FFPE": 0.12, "CpG": 0.12, "oxidation": 0.06}
_WITH_A_SECOND = 0.1
# The fewest and the most mutations that an artefact adds, in an exome and in a genome.
_ADDED = np.array([(100.0, 2000), (2500, 50_000)])
_MISLABELLED_VIEWS = 0.08
_REARRANGEMENT_VIEWS = 3
# The rough odds of SV32's unclustered channels among a person's inherited variants.
_INHERITED_SV = np.array([15, 2, 0.3, 0.1, 0.1, 3, 1, 0.3, 0.1, 0.1, 1, 0.5, 0.2, 0.1, 0.1, 1.5])


class TrainingViews(NamedTuple):
    """n views, the row of the cohort that each shows, and (n, `ARTEFACTS`) the share of each that is an artefact."""

    tumours: Tumours
    rows: Integers
    spoilt: Floats

    def take(self, rows: np.ndarray) -> "TrainingViews":
        """Some of the views."""
        return TrainingViews(self.tumours.take(rows), self.rows[rows], self.spoilt[rows])


def make_views(tumours: Tumours, repeated: Flags, rng: np.random.Generator) -> TrainingViews:
    """Every tumour as it is; the `repeated` also with fewer calls and as exomes; and some of those views spoilt."""
    some, n = tumours.take(repeated), int(repeated.sum())
    thinned = [thin(some, np.exp(rng.uniform(-1.5, 0, n)), some.exome, rng)]
    for _ in range(_EXOME_VIEWS):
        fractions = np.exp(rng.normal(0, 0.6, n)) * np.where(some.exome, 1, EXOME_SHARE)
        thinned.append(thin(some, fractions, np.ones(n, dtype=bool), rng))
    joined = Tumours.join([tumours, *(view._replace(indels=_other_callers(view, rng)) for view in thinned)])
    rows = np.concatenate([np.arange(len(repeated)), *[np.flatnonzero(repeated)] * len(thinned)])
    clean = TrainingViews(joined, rows, np.zeros((len(rows), len(ARTEFACTS))))
    parts = [clean, *(_spoil(_draw(clean, share, rng), name, rng) for name, share in _SPOILT_VIEWS.items())]
    parts += [_mislabel(clean, exome, rng) for exome in (True, False)]
    tumours_, rows_, spoilt = zip(*parts, strict=True)
    return TrainingViews(Tumours.join(tumours_), np.concatenate(rows_), np.concatenate(spoilt))


def thin(tumours: Tumours, fractions: Floats, to_exome: Flags, rng: np.random.Generator) -> Tumours:
    """Keep about each tumour's fraction of its mutations. A genome marked in `to_exome` gets an exome's contexts."""
    contexts = np.where((to_exome & ~tumours.exome)[:, None], exome_ratios(), 1)
    totals = tumours.counts.sum(axis=1) + 1e-9
    chances = contexts * (fractions * totals / ((tumours.counts * contexts).sum(axis=1) + 1e-9))[:, None]
    return Tumours.of(
        keep_some(tumours.counts, chances, rng),
        keep_some(tumours.indels, fractions[:, None], rng),
        to_exome | tumours.exome,
    )


def keep_some(counts: Floats, chances: Floats, rng: np.random.Generator) -> Floats:
    """Keep each counted event by its chance."""
    return rng.binomial(counts.astype(np.int64), np.minimum(chances, 1)).astype(np.float64)


def log_uniform(
    low: Floats | float, high: Floats | float, size: int | tuple[int, int], rng: np.random.Generator
) -> Floats:
    """Amounts between two limits, as often in each order of magnitude."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _other_callers(tumours: Tumours, rng: np.random.Generator) -> Floats:
    """(n, 83) indels as other pipelines might find them: fewer overall, fewer at repeats or of any length, or false."""
    n = len(tumours.indels)
    long = np.array([channel.startswith("5") for channel in ID83])
    chances = np.exp(
        -rng.exponential(0.4, (n, 1))
        - rng.exponential(1.0, (n, 1)) * REPEAT_INDELS
        - rng.exponential(0.3, (n, 1)) * long
    )
    usual = shares(tumours.indels).sum(axis=0)
    kinds = shares([usual * REPEAT_INDELS, usual * ~REPEAT_INDELS])
    false = rng.exponential(np.where(tumours.exome[:, None], (15, 4), (1500, 40))) * (rng.random((n, 2)) < (0.1, 0.5))
    called = tumours.indels.any(axis=1, keepdims=True)
    return keep_some(tumours.indels, chances, rng) + rng.poisson(false @ kinds) * called


def _draw(views: TrainingViews, share: float, rng: np.random.Generator) -> TrainingViews:
    """Some views, with genomes and exomes in equal numbers."""
    exome = views.tumours.exome
    chances = shares([np.where(exome, 1 / max(exome.sum(), 1), 1 / max((~exome).sum(), 1))])[0]
    return views.take(rng.choice(len(exome), round(share * len(exome)), p=chances))


def _spoil(views: TrainingViews, name: str, rng: np.random.Generator) -> TrainingViews:
    """Add an artefact. Tumour-only calls often come from fixed tissue, so some of those get formalin too."""
    added = {name: _artefact(views.tumours.exome, name, rng)}
    if name == "germline":
        added["FFPE"] = _artefact(views.tumours.exome, "FFPE", rng) * (
            rng.random((len(views.rows), 1)) < _WITH_A_SECOND
        )
    counts = views.tumours.counts + sum(added.values())
    spoilt = pd.DataFrame({name: each.sum(axis=1) for name, each in added.items()}).reindex(
        columns=list(ARTEFACTS), fill_value=0
    )
    return TrainingViews(
        views.tumours._replace(counts=counts),
        views.rows,
        spoilt.to_numpy() / np.maximum(counts.sum(axis=1, keepdims=True), 1),
    )


def _artefact(exome: Flags, name: str, rng: np.random.Generator) -> Floats:
    """(n, 96) mutations of one artefact, each time with another mixture, shape and amount."""
    sources, n = ARTEFACTS[name].sources, len(exome)
    mixtures, spectra = rng.dirichlet(list(sources.values()), n), source_spectra().loc[list(sources)].to_numpy()
    blends = np.where(exome[:, None], mixtures @ in_assay(spectra, True), mixtures @ spectra)
    # Each protocol oxidises its own few contexts.
    shapes = np.exp(rng.normal(0, 1.0 if name == "oxidation" else 0.3, blends.shape))
    # Damage also makes some changes of other kinds, in a few channels.
    strays = rng.dirichlet(np.full(blends.shape[1], 0.3), n) * rng.exponential(0.08, (n, 1))
    fewest, most = _ADDED[np.where(exome, 0, 1)].T
    amounts = log_uniform(fewest, most, n, rng)
    return rng.poisson(shares(shares(blends * shapes) + strays) * amounts[:, None]).astype(np.float64)


def _mislabel(clean: TrainingViews, exome: bool, rng: np.random.Generator) -> TrainingViews:
    """Exomes given as genomes, or the reverse."""
    pool = np.flatnonzero((clean.tumours.exome == exome) & can_be_screened(clean.tumours))
    views = clean.take(rng.choice(pool, round(_MISLABELLED_VIEWS * len(clean.rows))))
    views.spoilt[:, list(ARTEFACTS).index("exome" if exome else "genome")] = 1
    return views._replace(tumours=Tumours.of(views.tumours.counts, views.tumours.indels, ~views.tumours.exome))


def rearrangement_views(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """SV32 counts as they are, then as other callers might find them: fewer, of some kinds above all, or with more."""
    rows = table.iloc[np.tile(np.arange(len(table)), _REARRANGEMENT_VIEWS)]
    kinds = np.array([table.columns.str.contains(kind) for kind in ("del", "tds", "inv", "trans", "_1-10Kb")])
    n = len(rows)
    chances = np.exp(rng.uniform(-1.6, 0, (n, 1)) - rng.exponential(0.3, (n, len(kinds))) @ kinds)
    counts = keep_some(rows.to_numpy(), chances, rng)
    for odds, most, share in ((np.full(len(_INHERITED_SV), 0.5), 300, 0.3), (_INHERITED_SV, 80, 0.1)):
        amounts = log_uniform(5, most, (n, 1), rng) * (rng.random((n, 1)) < share)
        counts[:, -len(odds) :] += rng.poisson(rng.dirichlet(odds, n) * amounts)
    return pd.concat([table, pd.DataFrame(counts, rows.index, rows.columns)])
