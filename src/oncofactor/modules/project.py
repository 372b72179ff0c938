"""Placing new samples in fitted modules, and filling in what was not measured."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.modules.annotations import annotate_modules
from oncofactor.modules.blocks import JoinedBlocks, join_blocks
from oncofactor.modules.membership import PAPER_Z, standardise
from oncofactor.modules.model import ModuleModel
from oncofactor.modules.moments import ratio
from oncofactor.modules.scaling import scale_new_samples
from oncofactor.modules.scoring import score_samples
from oncofactor.notes import logger, noted
from oncofactor.results import Result
from oncofactor.runtime.runner import single_threaded_blas

log = logger(__name__)


@dataclass(frozen=True, repr=False, eq=False)
class Projection(Result, report="projection_report"):
    """New samples in a model's modules."""

    sample_factors: pd.DataFrame
    """Samples by modules, on the scale of the fit's own; NaN for a sample with no data."""
    sample_members: pd.DataFrame
    """`z` is against the samples of the fit or, by the rule "zscore", across the modules."""
    coverage: pd.DataFrame
    """Samples by blocks: the share of the model's features that each sample has."""
    annotations: pd.DataFrame | None
    model: ModuleModel
    joined: JoinedBlocks

    def filled(self, block: str) -> pd.DataFrame:
        """Any block of the model in its own units, predicted where not measured. See `model.held_out` for how well."""
        return fill_block(self.model, self.sample_factors, self.joined, block)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table under the stem of its file."""
        tables = {
            "sample_factors": self.sample_factors,
            "sample_members": self.sample_members,
            "coverage": self.coverage,
            "held_out": self.model.held_out,
        }
        return tables if self.annotations is None else tables | {"annotations": self.annotations}

    def headline(self) -> dict[str, Any]:
        """The figures for summary.json."""
        return {
            "k": len(self.model.modules),
            "samples": len(self.sample_factors),
            "samples_in_a_module": int(self.sample_members["sample"].nunique()),
            "blocks_used": self.coverage.columns[self.coverage.any()].tolist(),
        }

    def describe(self) -> str:
        """What was found."""
        figures = self.headline()
        return (
            f"Projected {figures['samples']:,} samples onto {figures['k']} modules, from {len(figures['blocks_used'])} "
            f"of the model's {self.coverage.shape[1]} blocks; {figures['samples_in_a_module']:,} are in a module."
        )


@noted
def project_samples(
    model: ModuleModel, blocks: Mapping[str, pd.DataFrame], *, annotations: pd.DataFrame | None = None
) -> Projection:
    """Score new samples from any of the model's blocks and features, in the units that the model was fitted to."""
    joined = join_blocks(blocks, model.features)
    if apart := joined.describe_disjoint():
        log.warning("%s. Each is projected as a sample of its own; if some are the same, use the same ids.", apart)
    with single_threaded_blas:
        data = scale_new_samples(joined, model.scalings).to_masked(model.weights)
        if not data.n_measured:
            raise InputError("The blocks have no value for any of the model's features.")
        scores = score_samples(data, model.spans, model.loadings, model.ridge, model.links) * model.lengths
    scores = scores.astype(model.loadings.dtype)
    scores[data.measured_per_sample == 0] = np.nan
    if len(empty := joined.samples[data.measured_per_sample == 0]):
        log.warning("Samples with no values get no factors: %s.", examples(empty))
    factors = pd.DataFrame(scores, joined.samples, model.modules)
    tests = None if annotations is None else annotate_modules(factors, annotations)
    return Projection(factors, _members(model, factors), measured_shares(joined), tests, model, joined)


def fill_block(model: ModuleModel, sample_factors: pd.DataFrame, joined: JoinedBlocks, name: str) -> pd.DataFrame:
    """Block `name` for every sample: the measured values as they are, and the model's prediction elsewhere."""
    if name not in model.scalings:
        raise InputError(f"There is no block {name!r}. The blocks are {examples(model.scalings, 20)}.")
    block = joined.blocks[name]
    values = model.reconstruct(sample_factors.to_numpy(), name).astype(np.result_type(block.values, np.float32))
    values[block.samples] = np.where(np.isnan(block.values), values[block.samples], block.values)
    return pd.DataFrame(values, sample_factors.index, block.features)


def _members(model: ModuleModel, factors: pd.DataFrame) -> pd.DataFrame:
    scores = factors.to_numpy()
    if model.membership == "zscore":
        z = standardise(np.nan_to_num(scores), axis=1)
        sample, module = np.nonzero(z > PAPER_Z)
    else:
        z = ratio(scores - model.score_means, model.score_deviations).astype(np.float32)
        sample, module = np.nonzero(scores > model.score_cuts)
    order = np.lexsort((-z[sample, module], module))
    cells = sample[order], module[order]
    return pd.DataFrame(
        {"module": factors.columns[cells[1]], "sample": factors.index[cells[0]], "z": z[cells], "score": scores[cells]}
    )


def measured_shares(joined: JoinedBlocks) -> pd.DataFrame:
    """Samples by blocks: the share of the block's features that the sample has."""
    shares = np.zeros((len(joined.samples), len(joined.blocks)))
    for column, block in zip(shares.T, joined.blocks.values(), strict=True):
        column[block.samples] = 1 - np.isnan(block.values).mean(axis=1)
    return pd.DataFrame(shares, joined.samples, list(joined.blocks))
