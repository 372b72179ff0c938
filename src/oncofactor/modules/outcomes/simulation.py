"""A cohort with planted subtypes, drug responses and survival."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncofactor.arrays import Doubles
from oncofactor.errors import InputError

# Each block's share of the features.
_BLOCKS = {"expression": 0.6, "methylation": 0.3, "protein": 0.1}
_PROGRAMMES = 3
_MEMBER_SHARE = 0.06


@dataclass(frozen=True)
class SimulatedPatients:
    """A simulated cohort and the truth about it.

    Attributes
    ----------
    blocks : dict of DataFrame
        Expression, methylation and protein, as samples by features.
    clinical : DataFrame
        By sample: `subtype`; `drug_a` and `drug_b`, which follow a programme of features; `drug_c`, which follows
        nothing; and `months` and `died`, which follow the subtype and a programme.
    drivers : Index
        The features of the programme that `drug_a` follows.
    """

    blocks: dict[str, pd.DataFrame]
    clinical: pd.DataFrame
    drivers: pd.Index

    def example_files(self, new: int = 30) -> dict[str, pd.DataFrame]:
        """Tables under the stems of their files: the cohort less its last `new` samples, and their expression."""
        tables = {name: table[:-new] for name, table in (self.blocks | {"clinical": self.clinical}).items()}
        return tables | {"new_expression": self.blocks["expression"][-new:]}


def simulate_patients(
    samples: int = 200, features: int = 500, subtypes: int = 3, *, strength: float = 1.2, seed: int = 0
) -> SimulatedPatients:
    """Simulate three blocks in which subtypes and three Gaussian programmes each raise some of the features.

    Parameters
    ----------
    samples, features : int
        The features are those of all blocks.
    subtypes : int
        With 1, the cohort is one Gaussian cloud with correlated features.
    strength : float
        How far a subtype raises its features, in standard deviations of the noise.
    seed : int

    Returns
    -------
    SimulatedPatients
    """
    if samples < 1 or features < 10 or subtypes < 1:
        raise InputError("Give at least 1 sample, 10 features and 1 subtype.")
    random = np.random.default_rng(seed)
    index = pd.Index([f"P{number + 1:0{len(str(samples))}d}" for number in range(samples)], name="sample")
    labels, programmes = random.permutation(samples) % subtypes, random.standard_normal((samples, _PROGRAMMES))
    scores = np.hstack([0.7 * programmes, strength * np.eye(subtypes)[labels]])
    blocks, drivers = {}, []
    for name, share in _BLOCKS.items():
        columns = pd.Index([f"{name[0].upper()}{number + 1:04d}" for number in range(round(share * features))])
        members = random.random((scores.shape[1], len(columns))) < _MEMBER_SHARE
        values = 8 + scores @ members + random.standard_normal((samples, len(columns)))
        blocks[name] = pd.DataFrame(values.round(3), index, columns)
        drivers += columns[members[0]].tolist()
    drugs = {"drug_a": programmes[:, 0], "drug_b": -programmes[:, 1], "drug_c": np.zeros(samples)}
    clinical = pd.DataFrame(
        {name: (5 + signal + 0.6 * random.standard_normal(samples)).round(2) for name, signal in drugs.items()}, index
    )
    clinical.insert(0, "subtype", [f"type {label + 1}" for label in labels])
    clinical["months"], clinical["died"] = _survival(random, 0.7 * programmes[:, 2] + 1.0 * (labels == 0))
    return SimulatedPatients(blocks, clinical, pd.Index(drivers))


def _survival(random: np.random.Generator, risks: Doubles) -> tuple[Doubles, Doubles]:
    death, last_seen = random.exponential(60 * np.exp(-risks)), random.uniform(12, 120, len(risks))
    return np.minimum(death, last_seen).round(1), (death <= last_seen).astype(int)
