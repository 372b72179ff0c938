"""What `fit_modules` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oncofactor.modules.blocks import JoinedBlocks
from oncofactor.modules.model import ModuleModel
from oncofactor.modules.project import fill_block
from oncofactor.modules.values.slabs import spaced
from oncofactor.results import Result
from oncofactor.runtime.runner import single_threaded_blas
from oncofactor.stats.coexpression import COMPONENTS, principal_loadings

ANNOTATION_FDR = 0.05

_MOST_FEATURES_FOR_COMPONENTS, _SAMPLES_FOR_COMPONENTS = 70_000, 2000
_MOST_LISTED = 6
_MOST_ANNOTATIONS = 2


@dataclass(frozen=True, repr=False, eq=False)
class Modules(Result, report="modules_report"):
    """Modules, their members and how far to trust them. ``sample_factors @ feature_factors.T`` is the scaled data."""

    sample_factors: pd.DataFrame
    """Samples by modules; NaN for a sample with no data."""
    feature_factors: pd.DataFrame
    """Features, by block and name, by modules."""
    members: pd.DataFrame
    sample_members: pd.DataFrame
    contrasts: pd.DataFrame
    """Like `feature_factors`: the signed z of the measured values in a module's samples against the others."""
    quality: pd.DataFrame
    """Each module's `stability` and `evidence`."""
    blocks: pd.DataFrame
    annotations: pd.DataFrame | None
    consensus: pd.DataFrame | None
    """Samples by samples, in the order of their tree, for at most 2,000 of them; None with one restart."""
    cophenetic: float | None
    convergence: pd.DataFrame
    uninformative: pd.DataFrame
    membership: str
    model: ModuleModel
    joined: JoinedBlocks
    """The input."""

    @property
    def k(self) -> int:
        """The number of modules."""
        return len(self.quality)

    @property
    def held_out(self) -> pd.DataFrame:
        """How well hidden cells and hidden rows of each block were filled in."""
        return self.model.held_out

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each module's size, stability, annotations and leading members in each block, narrowest first."""
        sizes = {"samples": self.sample_members["module"], "features": self.members["module"]}
        table = pd.DataFrame({name: each.value_counts() for name, each in sizes.items()}).reindex(self.quality.index)
        table = table.fillna(0).astype(int).join(self.quality)
        if self.annotations is not None:
            found = self.annotations[self.annotations["q"] <= ANNOTATION_FDR]
            found = found[found["module"].isin(table.index[table["features"] > 0])]
            table["annotations"] = _lists(found["module"], _annotation_labels(found), table.index, _MOST_ANNOTATIONS)
        for block in self.blocks["features"].sort_values(kind="stable").index:
            own = self.members[self.members["block"] == block]
            table[f"top_{block}"] = _lists(own["module"], own["feature"].tolist(), table.index, _MOST_LISTED)
        return table

    @cached_property
    def feature_components(self) -> pd.DataFrame:
        """Each feature's correlation with its block's principal components, which says how features vary together."""
        table = np.zeros((len(self.feature_factors), COMPONENTS))
        for (name, block), span in zip(self.joined.blocks.items(), self.model.spans, strict=True):
            if len(block.features) <= _MOST_FEATURES_FOR_COMPONENTS:
                rows = block.values[spaced(len(block.values), _SAMPLES_FOR_COMPONENTS)]
                with single_threaded_blas:
                    found = principal_loadings(self.model.scalings[name].apply(rows).astype(np.float32, copy=False))
                table[span, : found.shape[1]] = found
        columns = [f"PC{number + 1}" for number in range(COMPONENTS)]
        return pd.DataFrame(table.round(3) + 0.0, self.feature_factors.index, columns)

    def filled(self, block: str) -> pd.DataFrame:
        """A block in its own units, with every missing cell and row predicted. See `held_out` for how well."""
        return fill_block(self.model, self.sample_factors, self.joined, block)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each table under the stem of its file."""
        tables = {
            "modules": self.summary,
            "members": self.members,
            "sample_members": self.sample_members,
            "sample_factors": self.sample_factors,
            "feature_factors": self.feature_factors,
            "feature_contrasts": self.contrasts,
            "feature_components": self.feature_components,
            "annotations": self.annotations,
            "blocks": self.blocks,
            "held_out": self.held_out,
            "consensus": self.consensus,
            "convergence": self.convergence,
            "uninformative": self.uninformative,
        }
        return {name: table for name, table in tables.items() if table is not None}

    def attachments(self) -> dict[str, object]:
        return {"model.npz": self.model}

    def headline(self) -> dict[str, Any]:
        """The figures for summary.json."""
        stability = self.quality["stability"]
        return {
            "k": self.k,
            "samples": len(self.sample_factors),
            "features": len(self.feature_factors),
            "modules_with_members": int(self.members["module"].nunique()),
            "members": len(self.members),
            "cophenetic": self.cophenetic,
            "stability": None if stability.isna().all() else float(stability.mean()),
            "variance_explained": self.blocks["variance_explained"].dropna().to_dict(),
            "squared_error": float(self.blocks["squared_error"].sum()),
            "weights": self.model.weights,
            "ridge": self.model.ridge,
        }

    def describe(self) -> str:
        """What was found."""
        figures = self.headline()
        where = f"in {figures['samples']:,} samples and {figures['features']:,} features"
        if len(self.members):
            found = f"{figures['modules_with_members']} of {self.k} modules have members ({len(self.members):,} in all)"
        elif self.membership == "tested":
            found = f"None of the {self.k} modules stands out from shuffled data"
        else:
            found = f"None of the {self.k} modules has a feature with z above 1.96"
        cophenetic = "unavailable" if self.cophenetic is None else f"{self.cophenetic:.3f}"
        return f"{found}, {where}.\nCophenetic coefficient over the restarts: {cophenetic}."


def _annotation_labels(tests: pd.DataFrame) -> list[str]:
    rows = zip(tests["annotation"], tests["level"], tests["measure"], tests["effect"], strict=True)
    return [
        f"{name}: {level}" if measure == "auroc" else f"{name}: {'high' if effect > 0 else 'low'}"
        for name, level, measure, effect in rows
    ]


def _lists(owners: pd.Series, items: list[Any], modules: pd.Index, most: int) -> list[str]:
    """For each module, its first items and how many more there are."""
    grouped: dict[str, list[Any]] = {module: [] for module in modules}
    for owner, item in zip(owners.tolist(), items, strict=True):
        grouped[owner].append(item)
    return [
        ", ".join(map(str, each[:most])) + (f" (+{len(each) - most:,})" if len(each) > most else "")
        for each in grouped.values()
    ]
