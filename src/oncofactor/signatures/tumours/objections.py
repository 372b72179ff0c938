"""A probability becomes a call unless something objects to it."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.supervised.labelled import NO_CALL
from oncofactor.signatures.tumours.artefacts import Screening
from oncofactor.signatures.tumours.evidence import Tumours
from oncofactor.signatures.tumours.inputs import Samples
from oncofactor.signatures.tumours.model import Rule
from oncofactor.signatures.tumours.reasons import DEFICIENT, PROFICIENT
from oncofactor.signatures.tumours.weighing import Weighed

TOO_FEW, NONE = "too few mutations", "no mutations"
OTHER_ASSAY = "the mutations do not suit the assay or regions given"

Objections = dict[str, Flags]
"""Reasons for no call, each with the tumours that it holds for. The first that holds is given."""


class Case(NamedTuple):
    """Some tumours, with what is known of them before any status is judged. `read` is what the screen leaves."""

    samples: Samples
    screening: Screening
    read: Tumours
    cosines: Floats
    fewest: int


class Verdict(NamedTuple):
    """Each tumour's status, and why there is no call."""

    states: np.ndarray
    why: np.ndarray


class Against(NamedTuple):
    """What withholds any call, that of proficiency, and that of deficiency."""

    either: Objections
    proficient: Objections
    deficient: Objections

    def lifted(self, rows: Flags) -> "Against":
        """The same, but not for some tumours."""
        return Against(*({why: held & ~rows for why, held in each.items()} for each in self))


def decide(rule: Rule, weighed: Weighed, against: Against) -> Verdict:
    """The call that each probability makes, or the first objection to it."""
    p = expit(weighed.log_odds())
    deficient, proficient = p >= rule.deficient, p < rule.proficient
    objections = [
        *against.either.items(),
        ("inconclusive evidence", ~deficient & ~proficient),
        *((why, rows & proficient) for why, rows in against.proficient.items()),
        *((why, rows & deficient) for why, rows in against.deficient.items()),
    ]
    reasons, held = zip(*objections, ("", np.ones(len(p), dtype=bool)), strict=True)
    why = np.array(reasons, dtype=object)[np.argmax(held, axis=0)]
    return Verdict(np.array([PROFICIENT, DEFICIENT, NO_CALL], dtype=object)[np.where(why != "", 2, deficient)], why)
