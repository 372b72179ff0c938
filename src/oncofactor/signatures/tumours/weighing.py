"""What each kind of evidence adds to a tumour's log odds of a deficiency."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.tumours import evidence
from oncofactor.signatures.tumours.artefacts import READINGS, WHOLE
from oncofactor.signatures.tumours.evidence import Tumours
from oncofactor.signatures.tumours.fitting import fit_cosines, fit_tumours
from oncofactor.signatures.tumours.model import BURDEN_TERMS, PRIORS, STATUSES, TumourModel
from oncofactor.signatures.tumours.panels import PANEL_PARTS, PANEL_TERMS, Panels, panel_terms
from oncofactor.signatures.tumours.structure import PARTS, Structure
from oncofactor.solvers.supervised.fit import shares

SMALL_PARTS = ("spectrum", "burden", "indels")
ALL_PARTS = (*SMALL_PARTS, "copy_number", "rearrangements")

_FIGURES = ("p_substitutions", "p_usual_burden", "p_count_alone", "p_diluted", "share")
# A signature that a reading leaves less of than this is not fitted.
_LEAST_LEFT = 0.02
# The log odds that an exome's spectrum can take from HR deficiency beside copy number.
_MOST_AGAINST = 1.5


class Seen(NamedTuple):
    """Tumours and signatures as one reading leaves them, with their exposures and `reference_likelihoods`."""

    tumours: Tumours
    signatures: Floats
    exposures: Floats
    likelihoods: Floats


class Weighed:
    """The evidence on one status in n tumours. It starts as the prior.

    Attributes:
        parts: The log odds from each of `ALL_PARTS`, which add up to the whole. The first holds the prior.
        support: How far each part, taken by itself, speaks for deficiency.
        figures: Further columns: other probabilities, and the ``share`` of the deficiency's signatures.
    """

    def __init__(self, status: str, n: int) -> None:
        self.prior = float(logit(PRIORS[status]))
        self.parts = {part: np.zeros(n) for part in ALL_PARTS}
        self.support = {part: np.zeros(n) for part in ALL_PARTS}
        self.figures = {name: np.full(n, np.nan) for name in _FIGURES}
        self.forget(np.ones(n, dtype=bool))

    def log_odds(self) -> Floats:
        """(n,) all the parts together."""
        return sum(self.parts.values(), np.zeros(1))

    def forget(self, rows: Flags) -> None:
        """Take back the evidence of some tumours' small variants."""
        self.set_small(rows, self.prior, 0.0, 0.0)
        for column in self.figures.values():
            column[rows] = np.nan

    def keep_spectrum(self, rows: Flags) -> None:
        """Take back some tumours' burden and indels. An exome's add nothing to what copy number tells.

        A few dozen mutations of another process can swamp its spectrum, so that counts little against a deficiency.
        """
        self.set_small(rows, np.maximum(self.parts["spectrum"][rows], self.prior - _MOST_AGAINST), 0.0, 0.0)

    def adopt(self, rows: np.ndarray, other: "Weighed", chosen: Flags) -> None:
        """Give some tumours the evidence of those `chosen` in another."""
        for own, given in ((self.parts, other.parts), (self.support, other.support), (self.figures, other.figures)):
            for name, column in own.items():
                column[rows] = given[name][chosen]

    def set_small(self, rows: Flags, *log_odds: Floats | float) -> None:
        """Give some tumours their `SMALL_PARTS`."""
        for part, values in zip(SMALL_PARTS, log_odds, strict=True):
            self.parts[part][rows] = values
            self.support[part][rows] = values - self.prior * (part == "spectrum")


def see(
    reading: str, tumours: Tumours, signatures: Floats, references: Floats, exposures: Floats | None = None
) -> Seen:
    """Apply a reading. `exposures` are those of the whole tumours, if they are known."""
    tumours, channels = READINGS[reading].of(tumours), READINGS[reading].channels()
    fitted = (signatures * channels).sum(axis=1) >= _LEAST_LEFT
    left = np.where(fitted[:, None], shares(signatures * channels), signatures)
    if exposures is None or reading != WHOLE:
        exposures, _ = fit_tumours(tumours.counts, tumours.exome, left, np.tile(fitted, (len(tumours.counts), 1)))
    return Seen(tumours, left, exposures, evidence.reference_likelihoods(tumours, references * channels))


def weigh_catalogues(
    model: TumourModel,
    tumours: Tumours,
    readings: np.ndarray,
    exposures: Floats | None = None,
    pole: Flags | bool = False,
) -> tuple[dict[str, Weighed], Floats]:
    """The evidence of SBS96 and ID83 counts on each status, and (n,) how well the signatures fit what was read."""
    weighed, cosines = {status: Weighed(status, len(readings)) for status in STATUSES}, np.ones(len(readings))
    for reading in set(readings):
        rows = readings == reading
        spectra = model.signatures.to_numpy(), model.references.to_numpy(np.float64)
        seen = see(reading, tumours.take(rows), *spectra, None if exposures is None else exposures[rows])
        cosines[rows] = fit_cosines(seen.tumours.counts, seen.tumours.exome, seen.signatures, seen.exposures)
        for status, found in weighed.items():
            credit = np.where(pole & rows, model.rules[status].pole_burden, 1)[rows]
            _weigh_seen(model, reading, status, seen, credit, found, rows)
    return weighed, cosines


def _weigh_seen(
    model: TumourModel, reading: str, status: str, seen: Seen, credit: Floats, found: Weighed, rows: Flags
) -> None:
    """`credit` is the share of its weight that a high burden keeps."""
    tables = (model.weights, model.indel_weights) if reading == WHOLE else model.readings[reading]
    weights, indel_weights, baseline = (table[status].to_numpy() for table in (*tables, model.count_weights))
    alike = evidence.resemblance(seen.likelihoods, model.reference_labels, status)
    repair = (model.meanings["process"] == status).to_numpy()
    terms = evidence.spectrum_terms(seen.tumours, alike, seen.exposures, seen.signatures, repair)
    spectrum = weights[0] + (terms * weights[1 : -len(BURDEN_TERMS)]).sum(axis=1)
    counted = evidence.burden_terms(seen.tumours, status)
    burden = (counted * weights[-len(BURDEN_TERMS) :]).sum(axis=1)
    burden = np.minimum(burden, credit * burden)
    unhindered = spectrum + np.maximum(burden, 0)
    indels, indels_unhindered = (
        evidence.indel_terms(seen.tumours, status, odds) * indel_weights for odds in (spectrum + burden, unhindered)
    )
    found.set_small(rows, spectrum, burden, indels.sum(axis=1))
    found.support["indels"][rows] = indels[:, :-1].sum(axis=1)
    found.figures["p_substitutions"][rows] = expit(spectrum + burden)
    found.figures["p_usual_burden"][rows] = expit(unhindered + indels_unhindered.sum(axis=1))
    found.figures["p_count_alone"][rows] = expit(baseline[0] + (counted * baseline[1:]).sum(axis=1))
    found.figures["share"][rows] = share_of(repair, seen.exposures)


def share_of(chosen: Flags, exposures: Floats) -> Floats:
    """(n,) the share of each tumour's mutations that the (k,) chosen signatures explain."""
    return np.einsum("nk,k->n", shares(exposures), chosen.astype(np.float64))


def weigh_panels(weights: pd.Series, panels: Panels, found: Weighed, rows: Flags) -> Floats:
    """Replace the evidence on MMR in `rows`. Returns their probabilities if each density is taken at face value.

    A small panel's few mutations are mostly drivers, so in favour of deficiency it counts as a whole megabase.
    """
    padded = panels._replace(megabases=np.maximum(panels.megabases, 1))
    terms, dense = (panel_terms(each) * weights[list(PANEL_TERMS)].to_numpy() for each in (padded, panels))
    found.forget(rows)
    found.set_small(rows, *(terms[:, np.isin(PANEL_TERMS, names)].sum(axis=1) for names in PANEL_PARTS.values()))
    # A panel's weights measure each part from a tumour with no indels; a reason needs it from a doubtful one.
    doubtful = Panels(np.array([[2.0, 1, 9, 1, 2, 1, 2, 1, 1, 0]]), np.ones(1))
    support = terms - panel_terms(doubtful) * weights[list(PANEL_TERMS)].to_numpy()
    for part, names in PANEL_PARTS.items():
        found.support[part][rows] = support[:, np.isin(PANEL_TERMS, names)].sum(axis=1)
    return expit(dense.sum(axis=1))


def weigh_structure(
    model: TumourModel, structure: Structure, usable: dict[str, Flags], exome: Flags, found: Weighed
) -> None:
    """Add copy number and then rearrangements to the evidence on HR."""
    for kind, rows in usable.items():
        found.keep_spectrum(rows & exome)
        earlier = found.log_odds()[rows] - found.prior
        terms = structure.take(rows).terms(kind, earlier) * model.structure_weights[kind].to_numpy()
        found.parts[PARTS[kind]][rows] = terms.sum(axis=1) - earlier
        found.support[PARTS[kind]][rows] = terms[:, :-1].sum(axis=1)
