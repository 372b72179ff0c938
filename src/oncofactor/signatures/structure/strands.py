"""The type of a rearrangement from its two strands, which files write in two ways.

Most give the side of each break that is kept: ``+-`` is a deletion, ``-+`` a duplication, and ``++`` and ``--`` are
inversions. BRASS turns the second strand round, so that ``++`` is a deletion and ``--`` a duplication.
"""

import numpy as np
import pandas as pd
from scipy.special import betaln

from oncofactor.arrays import Doubles, Flags, Integers
from oncofactor.errors import InputError
from oncofactor.notes import logger
from oncofactor.signatures.structure.rows import locate

log = logger(__name__)

BRASS_ODDS, USUAL_ODDS = 100.0, 0.01
"""The odds of BRASS's way, for a file whose columns are BRASS's or those of standard BEDPE."""

_DECISIVE = np.log(10)
_ALIKE = 10


def kept_sides(table: pd.DataFrame, sample: Integers, size: Integers) -> tuple[Flags, Flags]:
    """Whether the first and the second end are ``-`` in the usual way, for junctions within a chromosome.

    `size` is their class of length. The way of each file is judged from its rows and its column brass_odds. Where
    that is not enough, files with the same odds are judged together.
    """
    first, second = (table[name].isin(["-"]).to_numpy() for name in ("strand1", "strand2"))
    file = pd.factorize(table["file"])[0] if "file" in table else np.zeros(len(table), np.int64)
    rows = np.unique(file, return_index=True)[1]
    prior = np.log(table["brass_odds"].to_numpy(np.float64)[rows]) if "brass_odds" in table else np.zeros(len(rows))
    _, of_cell, cell = np.unique(
        (file * (sample.max() + 1) + sample) * 5 + size, return_index=True, return_inverse=True
    )
    own = np.bincount(file[of_cell], _evidence(2 * first + second, cell))
    kin = np.unique(prior, return_inverse=True)[1]
    odds = prior + np.where(np.abs(own) > 4 * _DECISIVE, own, np.bincount(kin, own)[kin])
    if (unsure := np.abs(odds) < _DECISIVE).any():
        raise InputError(
            f"{locate(table, rows[np.argmax(unsure)])}: the file gives strands but no type, and does not show whether "
            "a deletion is + - (most callers) or + + (BRASS). Add a column svclass with DEL, DUP or INV."
        )
    if (by_columns := (odds > 0) & (odds - prior < _DECISIVE)).any():
        log.warning(
            "%s: the file gives no type, and by its columns a deletion is + +, as in BRASS. "
            "If it is + -, add a column svclass with DEL, DUP or INV.",
            locate(table, rows[np.argmax(by_columns)]),
        )
    elif (odds > 0).any():
        log.info("The strands of %d of %d files show that a deletion is + +, as in BRASS.", (odds > 0).sum(), len(odds))
    return first, second ^ (odds > 0)[file]


def _evidence(pair: Integers, cell: Integers) -> Doubles:
    """The log Bayes factor for BRASS's way in each cell, which holds one tumour's events of one length.

    The two orientations of inversions are about equally common, while deletions and duplications need not be.
    """
    n = np.bincount(4 * cell + pair, minlength=4 * (cell.max() + 1)).reshape(-1, 4).T
    one, other = n[[0, 1]], n[[3, 2]]
    uneven = betaln(one + 1, other + 1) - betaln(one + _ALIKE, other + _ALIKE)
    return np.asarray(uneven[0] - uneven[1])
