"""What public cohorts say beforehand: which signatures each tissue has, and how tumours stray from any reference.

The tables in learnt/ are written by benchmarks/learn_priors. They hold no signature.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.signatures.channels import channel_set
from oncofactor.signatures.fitting.causes import MISMATCH_REPAIR, PROOFREADING
from oncofactor.signatures.fitting.tissues import TISSUES
from oncofactor.solvers.counts.search import LONG_LIST, SetPrior, doubt_for, even_prior
from oncofactor.solvers.counts.selection import Imitations

LEARNT = Path(__file__).with_name("learnt")
# What a reference leaves over depends most on which form of the flat SBS40 it has, so each has its own tables.
EARLY, LATE, BARE = "SBS40", "SBS40a", "neither"
# Hypermutators are alike in any tissue. These are their shares of all tumours.
HYPERMUTATORS = {MISMATCH_REPAIR: 0.02, PROOFREADING: 0.005}
KINDS = [*TISSUES, *HYPERMUTATORS]
LEAST_SHARE = "least share"

# The clock-like signatures, with their chance in a tumour and in a sample of no known kind; and the most for any other.
_UBIQUITOUS = ("SBS1", "SBS5", "ID1", "ID2")
_IN_TUMOURS, _IN_OTHERS, _MOST_CHANCE = 0.995, 0.97, 0.7
# Sunlight's lesser signatures come with this one, so a sample that lacks it gets no help for them from being like skin.
_SUNLIT = "SBS7A"
# The odds that a tumour looks like some other tissue's than its own.
_OTHER_TISSUE = 0.03
# A list this short was chosen for the samples at hand. Each of its signatures has at least this chance, and these are
# the odds that a sample is of no known kind. Both fall with the square of a list's length.
_SHORT_LIST, _LEAST_CHANCE, _NO_KIND = 12, 0.1, 5.0
# The cohorts learnt from were mostly untreated, and many tumours that are sequenced have had platinum.
_PLATINUM, _AFTER_PLATINUM = ("SBS31", "SBS35", "DBS5"), 0.03


def knows_any(names: pd.Index) -> bool:
    """Whether any of the signatures has a name that there is a prior for."""
    return bool(_folded(names).isin(_folded(_learnt("prevalence").index.get_level_values(1))).any())


def misfit_patterns(reference: pd.DataFrame, *, flat_prior: bool = False) -> Floats | None:
    """The (r, channels) patterns in which tumours stray from a published reference in standard channels.

    That is one with COSMIC's names or, unless all signatures are to be treated alike, any long one.
    """
    kind = channel_set(reference.columns)
    published = _folded(reference.index).str.fullmatch(r"(SBS|DBS|ID|CN|SV)\d+[A-Z]?").any()
    if kind is None or not (published or (len(reference) > LONG_LIST and not flat_prior)):
        return None
    edition = _edition(reference.index) if kind == "SBS96" else BARE
    return _learnt(f"misfit_{kind.lower()}").loc[[edition], reference.columns].to_numpy()


@cache
def learnt_calibration() -> Imitations:
    """What makes the search's probabilities hold in real tumours."""
    return Imitations(**pd.read_csv(LEARNT / "calibration.tsv", sep="\t").iloc[0])


def cuts_by_name(names: pd.Index) -> Floats:
    """(k,) the probability from which each signature is assigned: a half, but lower for the mark of HR deficiency."""
    return _learnt("cuts").loc[_edition(names)]["cut"].reindex(_folded(names), fill_value=0.5).to_numpy()


def typical_prevalence(names: pd.Index) -> Floats:
    """(k,) each signature's chance in a sample of which nothing is known."""
    prevalence, weights, _, _ = prior_by_name(names)
    return np.asarray(np.average(prevalence, axis=0, weights=weights))


def prior_by_name(
    names: pd.Index, tissues: "pd.Series[str] | None" = None, table: pd.DataFrame | None = None
) -> SetPrior:
    """The prior for these signatures, in samples of the given `tissues`; a missing tissue may be any.

    `table` is signatures by `KINDS` and `LEAST_SHARE`; by default the learnt one.
    """
    table = _table_for(names) if table is None else table
    known = table.set_axis(_folded(table.index)).reindex(_folded(names))
    k, even = len(names), even_prior(len(names))
    if known[LEAST_SHARE].isna().all():
        # The longer the list, the likelier it is that some signature resembles the misfit by chance.
        return even._replace(prevalence=even.prevalence * min(LONG_LIST / k, 1) ** 2)
    # COSMIC has a quarter as many doublet and indel signatures, so each counts for four.
    length = k + 3 * known.index.str.match("DBS|ID").sum()
    shortness, clocks = (_SHORT_LIST / length) ** 2, known.index.isin(_UBIQUITOUS)
    chances = known[KINDS].fillna(min(4 / k, 0.3)).to_numpy().T.clip(min(_LEAST_CHANCE * shortness, 0.25), _MOST_CHANCE)
    chances = np.maximum(chances, _AFTER_PLATINUM * known.index.isin(_PLATINUM))
    chances[KINDS.index("skin"), known.index == _SUNLIT] = _IN_TUMOURS
    weights = _weights_of_kinds(tissues)
    others = np.broadcast_to(_NO_KIND * shortness * even.weights, (*weights.shape[:-1], len(even.weights)))
    return SetPrior(
        np.vstack([np.where(clocks, _IN_TUMOURS, chances), np.where(clocks, _IN_OTHERS, even.prevalence)]),
        np.concatenate([weights, others], axis=-1),
        known[LEAST_SHARE].fillna(0).to_numpy(),
        doubt_for(length),
    )


def _weights_of_kinds(tissues: "pd.Series[str] | None") -> Floats:
    """(kinds,), or (samples, kinds) with tissues."""
    hypermutated = np.array([HYPERMUTATORS.get(kind, 0.0) for kind in KINDS])
    anywhere = (hypermutated == 0) / len(TISSUES)
    if tissues is None:
        return np.asarray(anywhere + hypermutated)
    own = tissues.to_numpy(object, na_value="")[:, None] == np.array(KINDS, object)
    return np.where(own.any(axis=1, keepdims=True), own + _OTHER_TISSUE * anywhere, anywhere) + hypermutated


def _table_for(names: pd.Index) -> pd.DataFrame:
    """The rows of the reference's own edition, and the other's for the names that it lacks."""
    order = [EARLY, LATE] if _edition(names) == EARLY else [LATE, EARLY]
    table = _learnt("prevalence").loc[order].droplevel(0)
    return table[~table.index.duplicated()]


def _edition(names: pd.Index) -> str:
    return next((name for name in (EARLY, LATE) if name.upper() in _folded(names)), BARE)


@cache
def _learnt(name: str) -> pd.DataFrame:
    return pd.read_csv(LEARNT / f"{name}.tsv", sep="\t", index_col=[0, 1])


def _folded(names: pd.Index) -> pd.Index:
    return names.astype(str).str.upper()
