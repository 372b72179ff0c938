"""The human autosomes in GRCh37 and GRCh38, and which build a tumour's coordinates fit."""

from typing import NamedTuple

import numpy as np

from oncofactor.arrays import Flags, Integers
from oncofactor.errors import InputError, option

# Chromosomes 1 to 22: the length, and the centromeric bands in megabases (UCSC), in GRCh37 and then in GRCh38.
_TABLE = np.array(
    [
        (249_250_621, 121.5, 128.9, 248_956_422, 121.7, 125.1),
        (243_199_373, 90.5, 96.8, 242_193_529, 91.8, 96.0),
        (198_022_430, 87.9, 93.9, 198_295_559, 87.8, 94.0),
        (191_154_276, 48.2, 52.7, 190_214_555, 48.2, 51.8),
        (180_915_260, 46.1, 50.7, 181_538_259, 46.1, 51.4),
        (171_115_067, 58.7, 63.3, 170_805_979, 58.5, 62.6),
        (159_138_663, 58.0, 61.7, 159_345_973, 58.1, 62.1),
        (146_364_022, 43.1, 48.1, 145_138_636, 43.2, 47.2),
        (141_213_431, 47.3, 50.7, 138_394_717, 42.2, 45.5),
        (135_534_747, 38.0, 42.3, 133_797_422, 38.0, 41.6),
        (135_006_516, 51.6, 55.7, 135_086_622, 51.0, 55.8),
        (133_851_895, 33.3, 38.2, 133_275_309, 33.2, 37.8),
        (115_169_878, 16.3, 19.5, 114_364_328, 16.5, 18.9),
        (107_349_540, 16.1, 19.1, 107_043_718, 16.1, 18.2),
        (102_531_392, 15.8, 20.7, 101_991_189, 17.5, 20.5),
        (90_354_753, 34.6, 38.6, 90_338_345, 35.3, 38.4),
        (81_195_210, 22.2, 25.8, 83_257_441, 22.7, 27.4),
        (78_077_248, 15.4, 19.0, 80_373_285, 15.4, 21.5),
        (59_128_983, 24.4, 28.6, 58_617_616, 24.2, 28.1),
        (63_025_520, 25.6, 29.4, 64_444_167, 25.7, 30.4),
        (48_129_895, 10.9, 14.3, 46_709_983, 10.9, 13.0),
        (51_304_566, 12.2, 17.9, 50_818_468, 13.7, 17.4),
    ]
)
N_AUTOSOMES = len(_TABLE)

_LONGEST_BIN = 2_000_000  # Callers that work in bins may end the last one past the chromosome.
_TELLING = 100_000


class Autosomes(NamedTuple):
    """Positions in bases, (22,)."""

    length: Integers
    centromere_start: Integers
    centromere_end: Integers


BUILDS = {
    name: Autosomes(*np.rint(columns * [1, 1e6, 1e6]).astype(np.int64).T)
    for name, columns in (("GRCh37", _TABLE[:, :3]), ("GRCh38", _TABLE[:, 3:]))
}
_NAMES = {"grch37": "GRCh37", "hg19": "GRCh37", "b37": "GRCh37", "grch38": "GRCh38", "hg38": "GRCh38"}


def check_build(build: str) -> str:
    """The usual name of a build."""
    if (name := _NAMES.get(str(build).lower())) is None:
        raise InputError(f"{option('--build')} is {build!r}. Give GRCh37 or GRCh38.")
    return name


def possible_builds(reach: Integers) -> Flags:
    """Which of `BUILDS` each sample may be in, (n_samples, 2), from its last position on each autosome.

    Each build has several chromosomes that are longer than in the other, so a whole genome overshoots the wrong one.
    """
    overshoot = np.stack([np.maximum(reach - build.length, 0) for build in BUILDS.values()], axis=1)
    total = overshoot.sum(axis=2)
    return (overshoot.max(axis=2) <= _LONGEST_BIN) & (total <= total.min(axis=1, keepdims=True) + _TELLING)
