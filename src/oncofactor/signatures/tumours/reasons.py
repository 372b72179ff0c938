"""The evidence that decided a call, in words."""

from typing import NamedTuple

import numpy as np

from oncofactor.signatures.tumours.weighing import ALL_PARTS, Weighed

DEFICIENT, PROFICIENT = "deficient", "proficient"

_TYPICAL = {"MMRd": "deletions at repeats", "HRd": "deletions at microhomology"}
# A part is named if it gives at least this share of what the strongest gives.
_WORTH_NAMING = 0.3
# The share of a deficiency's signatures is quoted only where it points the same way as the whole spectrum.
_LARGE_SHARE = 0.15


class Facts(NamedTuple):
    """What can be said of a tumour; or a list of each for several. NaN is unknown."""

    reading: str
    substitutions: float
    share: float
    typical: float
    indels: float
    megabases: float
    scar_score: float
    rearrangements: float


def give_reasons(status: str, states: np.ndarray, weighed: Weighed, facts: list[Facts]) -> list[str]:
    """For each called tumour, the parts that speak for its call, strongest first."""
    support = np.column_stack([weighed.support[part] for part in ALL_PARTS])
    support *= np.where(states == DEFICIENT, 1, -1)[:, None]
    named = (support > 0) & (support >= _WORTH_NAMING * support.max(axis=1, keepdims=True))
    rows = zip(states.tolist(), np.argsort(-support).tolist(), named.sum(axis=1).tolist(), facts, strict=True)
    return [
        known.reading + "; ".join(_words(ALL_PARTS[part], status, state, known) for part in order[:count])
        if count and state in (DEFICIENT, PROFICIENT)
        else "no sign of a deficiency"
        for state, order, count, known in rows
    ]


def _words(part: str, status: str, state: str, facts: Facts) -> str:
    deficient, on_panel = state == DEFICIENT, facts.megabases > 0
    level, where = "high" if deficient else "low", f" in {facts.megabases:.2g} Mb" if on_panel else ""
    match part:
        case "spectrum":
            agrees = facts.share >= _LARGE_SHARE if deficient else facts.share < _LARGE_SHARE
            share = f" ({facts.share:.0%} fit {status} signatures)" if agrees else ""
            return f"the substitutions are like those of {state} tumours{share}"
        case "burden" if on_panel:
            return f"{_counted(facts.substitutions, 'substitution')}{where}, as in {state} tumours"
        case "burden":
            return f"a {level} burden of {_counted(facts.substitutions, 'substitution')}"
        case "indels" if on_panel:
            return f"{_counted(facts.indels, 'indel')}{where} is {level}"
        case "indels":
            return (
                f"{'only ' * (not deficient)}{facts.typical:,.0f} of {facts.indels:,.0f} indels are {_TYPICAL[status]}"
            )
        case "copy_number" if facts.scar_score >= 0:
            return f"a {level} scar score of {facts.scar_score:.0f}"
        case "copy_number":
            return f"the copy-number profile is like those of {state} tumours"
    return f"{_counted(facts.rearrangements, 'structural variant')}, of the kinds in {state} tumours"


def _counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * (round(number) != 1)}"
