"""The model behind MMR and HR calls, and the copy of it that ships with the package."""

from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

from oncofactor.archive import read_archive
from oncofactor.signatures.channels import SBS96
from oncofactor.signatures.tumours.network import Network

STATUSES = ("MMRd", "HRd")
BACKGROUND, ARTEFACT = "background", "artefact"
# The share of tumours taken to be deficient before their mutations are seen.
PRIORS = {"MMRd": 0.2, "HRd": 0.1}

SPECTRUM_TERMS = ("resemblance", "resemblance_reliable", "repair_share", "reliability")
BURDEN_TERMS = ("burden_low", "burden_high")
INDEL_TERMS = ("typical_share", "typical_share_reliable", "typical_count", "substitutions")


@dataclass(frozen=True)
class Rule:
    """When a status is called.

    Attributes:
        deficient: The least probability for that call.
        proficient: The probability under which that call is made...
        doubt: ...unless it would reach this if the tumour had as many mutations as deficient ones do. The first
            value is for a tumour with under `few` substitutions.
        fewest: The fewest substitutions for any call, in an exome and in a genome.
        in_pole: The deletions at repeats, for each substitution, that a POLE tumour needs to be called deficient.
        pole_burden: The share of its weight that a high burden keeps in a POLE tumour, which has one anyway.
        diluted: The most that `TumourModel.dilution` may give a proficient tumour; two values, as for `doubt`.
    """

    deficient: float
    proficient: float
    doubt: tuple[float, float]
    few: int
    fewest: tuple[int, int]
    in_pole: float = 0.0
    pole_burden: float = 1.0
    diluted: tuple[float, float] = (1.0, 1.0)


_FORMAT_1_RULES = {
    "MMRd": Rule(0.5, 0.35, (0.8, 0.8), 500, (5, 50)),
    "HRd": Rule(0.7, 0.35, (0.05, 0.35), 500, (80, 80)),
}


@dataclass(frozen=True)
class TumourModel:
    """Signatures, reference spectra and the weights that turn evidence into log odds.

    Spectra are those of whole genomes. Each table of weights has a column for each of `STATUSES`.

    Attributes
    ----------
    signatures : DataFrame
        Signatures by SBS96 channels; each row sums to 1.
    meanings : DataFrame
        For each signature, its ``process`` (MMRd, HRd, BERd, background or artefact) and a ``description``.
    references : DataFrame
        The pooled spectra of small groups of alike training tumours, by channels.
    reference_labels : DataFrame
        For each reference, its ``tissue``, ``size``, and 1, 0 or NaN (unknown) for each status.
    weights : DataFrame
        Of the intercept, the spectrum's terms, each signature's share, and the burden.
    indel_weights : DataFrame
        Of the terms that indels add.
    count_weights : DataFrame
        Of the intercept and the burden alone: the baseline.
    credits : list of str
        The data that the model was made from.
    rules : dict
        When each status is called.
    screen : tuple of DataFrame, or None
        The two layers of the network that finds artefacts. With none, every sample is taken as it is.
    readings : dict
        `weights` and `indel_weights` for each way of leaving out the substitutions that an artefact spoils.
    panel_weights : Series or None
        Of the terms that give MMR status on a gene panel.
    structure_weights : dict of Series
        Of the terms that ``scars``, ``CN48`` and ``SV32`` add to the log odds of HR deficiency.
    panel_genes : DataFrame or None
        The genes that panels read, with the ``chromosome``, ``start`` and ``end`` in GRCh37 of their known mutations.
        With none, a panel that is given as an exome is taken for one.
    panel_mimics : DataFrame or None
        For each artefact, the weights that tell a panel which it spoils from a deficient one.
    dilution : dict
        For each status, the two layers of a network that finds it beneath other processes.
    """

    signatures: pd.DataFrame
    meanings: pd.DataFrame
    references: pd.DataFrame
    reference_labels: pd.DataFrame
    weights: pd.DataFrame
    indel_weights: pd.DataFrame
    count_weights: pd.DataFrame
    credits: list[str]
    rules: dict[str, Rule] = field(default_factory=_FORMAT_1_RULES.copy)
    screen: Network | None = None
    readings: dict[str, tuple[pd.DataFrame, pd.DataFrame]] = field(default_factory=dict)
    panel_weights: "pd.Series | None" = None
    structure_weights: "dict[str, pd.Series]" = field(default_factory=dict)
    panel_genes: pd.DataFrame | None = None
    panel_mimics: pd.DataFrame | None = None
    dilution: dict[str, Network] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for spectra in (self.signatures, self.references):
            values = spectra.to_numpy(np.float64)
            if tuple(spectra.columns) != SBS96 or not ((values > 0) & (values <= 1)).all():
                raise ValueError("its spectra are not positive SBS96 frequencies")
        if not (
            self.meanings.index.equals(self.signatures.index)
            and self.reference_labels.index.equals(self.references.index)
            and {"process", "description"} <= set(self.meanings)
            and {"tissue", "size", *STATUSES} <= set(self.reference_labels)
        ):
            raise ValueError("its labels do not fit its spectra")
        pairs = [(self.weights, self.indel_weights), *self.readings.values()]
        for table, terms in (
            *((weights, substitution_terms(self.signatures.index)) for weights, _ in pairs),
            *((weights, INDEL_TERMS) for _, weights in pairs),
            (self.count_weights, ("intercept", *BURDEN_TERMS)),
        ):
            if (tuple(table.index), tuple(table.columns)) != (terms, STATUSES) or not np.isfinite(table).all(axis=None):
                raise ValueError("its weights do not fit its signatures")
        layers = (layer for network in (self.screen, *self.dilution.values()) for layer in network or ())
        optional = (*layers, self.panel_weights, self.panel_mimics, *self.structure_weights.values())
        finite = all(part is None or np.isfinite(part.to_numpy()).all() for part in optional)
        if set(self.rules) != set(STATUSES) or not set(self.dilution) <= set(STATUSES) or not finite:
            raise ValueError("its rules or weights are incomplete")

    @property
    def backgrounds(self) -> pd.DataFrame:
        """The signatures of repair-proficient tumours, by channels."""
        return self.signatures[self.meanings["process"] == BACKGROUND]


def substitution_terms(signatures: pd.Index) -> tuple[str, ...]:
    """The rows of `TumourModel.weights`."""
    return ("intercept", *SPECTRUM_TERMS, *signatures, *BURDEN_TERMS)


@cache
def builtin_model() -> TumourModel:
    """The model that ships with the package; docs/model-card.md describes it.

    Returns
    -------
    TumourModel
    """
    with files(__package__).joinpath("builtin.npz").open("rb") as stream:
        return read_archive(stream)
