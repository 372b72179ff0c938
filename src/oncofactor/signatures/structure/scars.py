"""The three genomic scars of homologous-recombination deficiency, for all tumours at once.

LOH is from Abkevich et al. (2012), TAI from Birkbak et al. (2012) and LST from Popova et al. (2012). Where the papers
leave a choice, it is that of scarHRD (Sztupinszki et al. 2018).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Integers
from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger, noted
from oncofactor.signatures.spellings import SCARS, SHORT_SEGMENTS
from oncofactor.signatures.structure.builds import BUILDS, N_AUTOSOMES, Autosomes, check_build, possible_builds
from oncofactor.signatures.structure.rows import changes
from oncofactor.signatures.structure.segments import UNKNOWN, Segments, check_segments

log = logger(__name__)

_LEAST_COVERED = 0.75
_LOH_LENGTH = 15_000_000
_TAI_NOISE = 1_000_000
_LST_LENGTH, _LST_NOISE = 10_000_000, 3_000_000
_SHORT = (1_000_000, 10_000_000)


class _Runs(NamedTuple):
    """Stretches of one state, in order. `track` numbers the autosomes of all samples, one sample after another."""

    track: Integers
    start: Integers
    end: Integers
    major: Integers
    minor: Integers

    @property
    def length(self) -> Integers:
        return self.end - self.start

    @property
    def is_first(self) -> Flags:
        return changes(self.track)

    @property
    def is_last(self) -> Flags:
        return np.roll(self.is_first, -1)

    def take(self, wanted: Flags) -> "_Runs":
        return _Runs(*(column[wanted] for column in self))

    def merged(self) -> "_Runs":
        """With neighbours of the same state as one."""
        opens = changes(self.track, self.major, self.minor)
        return self.take(opens)._replace(end=self.end[np.roll(opens, -1)])


@noted
def score_scars(segments: pd.DataFrame, *, build: str | None = None) -> pd.DataFrame:
    """Count the scars of homologous-recombination deficiency in each tumour's copy-number segments.

    Parameters
    ----------
    segments
        As for `count_segments`.
    build
        GRCh37 or GRCh38. By default it is worked out from where the chromosomes end.

    Returns
    -------
    DataFrame of samples by loh, tai, lst and their sum, score; and short_segments, the stretches of 1 to 10 Mb. A
    tumour has no row if its segments cover only part of the genome, or if its build is unknown and changes its scores.
    """
    return tally_scars(check_segments(segments), build)


def tally_scars(segments: Segments, build: str | None) -> pd.DataFrame:
    """Samples by `SCARS` and `SHORT_SEGMENTS`."""
    samples, runs = segments.samples, _autosomal_runs(segments)
    whole = covers_genome(segments)
    possible = _builds(runs, samples, build) & whole[:, None]
    scores = np.zeros((len(BUILDS), len(samples), 4), np.int64)
    for number, autosomes in enumerate(BUILDS.values()):
        own = runs.take(possible[runs.track // N_AUTOSOMES, number]).merged()
        short = own.track[(own.length > _SHORT[0]) & (own.length <= _SHORT[1])]
        for column, tracks in enumerate((_loh(own), _tai(own, autosomes), _lst(own, autosomes), short)):
            scores[number, :, column] = np.bincount(tracks // N_AUTOSOMES, minlength=len(samples))
    unsure = possible.all(axis=1) & (scores[0] != scores[1]).any(axis=1)
    counted = np.bincount(segments.sample, minlength=len(samples)) > 0
    reasons = {
        f"the segments cover under {_LEAST_COVERED:.0%} of the genome. Give them all, the normal ones too": (
            counted & ~whole
        ),
        "the chromosomes are neither those of GRCh37 nor those of GRCh38": whole & ~possible.any(axis=1),
        f"they depend on the genome build, which the segments do not show. Give {option('--build')}": unsure,
    }
    for reason, declined in reasons.items():
        if declined.any():
            log.warning("No scar scores for %s: %s.", examples(samples[declined]), reason)
    chosen = scores[possible.argmax(axis=1), np.arange(len(samples))]
    table = pd.DataFrame(np.insert(chosen, 3, chosen[:, :3].sum(axis=1), axis=1), samples, [*SCARS, SHORT_SEGMENTS])
    return table[possible.any(axis=1) & ~unsure]


def covers_genome(segments: Segments) -> Flags:
    """Which samples have segments with both alleles known over most of the autosomes."""
    runs = _autosomal_runs(segments)
    covered = np.bincount(runs.track // N_AUTOSOMES, runs.length, len(segments.samples))
    return np.asarray(covered >= _LEAST_COVERED * BUILDS["GRCh38"].length.sum())


def _autosomal_runs(segments: Segments) -> _Runs:
    track = segments.sample * N_AUTOSOMES + segments.chromosome
    runs = _Runs(track, segments.clear_start, segments.end, segments.major, segments.minor)
    return runs.take((segments.chromosome < N_AUTOSOMES) & (segments.minor != UNKNOWN) & (runs.length >= 0))


def _builds(runs: _Runs, samples: pd.Index, build: str | None) -> Flags:
    """Samples by the builds that they may be in. Those that fit both follow the others, if the others agree."""
    reach = np.zeros(len(samples) * N_AUTOSOMES, np.int64)
    reach[runs.track[runs.is_last]] = runs.end[runs.is_last]
    possible = possible_builds(reach.reshape(-1, N_AUTOSOMES))
    if build is None:
        shown = possible[possible.sum(axis=1) == 1].any(axis=0)
        return possible & shown if shown.any() else possible
    stated = np.array(list(BUILDS)) == check_build(build)
    if (wrong := ~possible[:, stated][:, 0] & possible.any(axis=1)).any():
        raise InputError(
            f"The segments of {examples(samples[wrong])} run past the ends of the chromosomes of {build}, and fit "
            f"{list(BUILDS)[np.argmin(stated)]}. Leave out {option('--build')}."
        )
    return possible & stated


def _loh(runs: _Runs) -> Integers:
    """The track of each long loss of heterozygosity that is less than the whole chromosome."""
    zygosity = runs._replace(major=np.minimum(runs.major, 1), minor=np.minimum(runs.minor, 1)).merged()
    lost = zygosity.track[(zygosity.major > zygosity.minor) & (zygosity.length > _LOH_LENGTH)]
    return lost[np.isin(lost, zygosity.track[zygosity.minor > 0])]


def _tai(runs: _Runs, autosomes: Autosomes) -> Integers:
    """The track of each allelic imbalance that reaches a telomere and stops short of the centromere."""
    runs = runs.take(runs.length >= _TAI_NOISE).merged()
    chromosome, first, last = runs.track % N_AUTOSOMES, runs.is_first, runs.is_last
    on_p = first & ~last & (runs.end < autosomes.centromere_start[chromosome])
    on_q = last & ~first & (runs.start > autosomes.centromere_end[chromosome])
    return runs.track[(on_p | on_q) & (runs.major != runs.minor)]


def _lst(runs: _Runs, autosomes: Autosomes) -> Integers:
    """The track of each break between two long stretches of one arm."""
    p = runs.take(runs.start <= autosomes.centromere_start[runs.track % N_AUTOSOMES])
    q = runs.take(runs.end >= autosomes.centromere_end[runs.track % N_AUTOSOMES])
    p = p._replace(end=np.where(p.is_last, autosomes.centromere_start[p.track % N_AUTOSOMES], p.end))
    q = q._replace(start=np.where(q.is_first, autosomes.centromere_end[q.track % N_AUTOSOMES], q.start))
    return np.concatenate([_transitions(_smoothed(arm)) for arm in (p, q)])


def _smoothed(arm: _Runs) -> _Runs:
    """Without short stretches, except those that go back to the state of the last long one and so extend it."""
    long = arm.length >= _LST_NOISE
    last = np.maximum.accumulate(np.where(long, np.arange(len(long)), 0))
    resumes = (arm.track == arm.track[last]) & (arm.major == arm.major[last]) & (arm.minor == arm.minor[last])
    return arm.take(long[last] & resumes).merged()


def _transitions(arm: _Runs) -> Integers:
    long = arm.length >= _LST_LENGTH
    adjacent = ~arm.is_first[1:] & (arm.start[1:] - arm.end[:-1] < _LST_NOISE)
    return arm.track[1:][adjacent & long[1:] & long[:-1]]
