"""The labelled tumours that a tumour model is made from."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.signatures.tumours.evidence import Tumours
from oncofactor.signatures.tumours.panels import KINDS

_DEFAULTS = {"pole": False, "repeat": False, "weight": 1.0}


@dataclass(frozen=True)
class TumourCohort:
    """Tumours and knockouts with their labels.

    Attributes:
        counts: Tumours by SBS96 channels; zeros for one that has only copy number.
        indels: Some of those tumours by ID83 channels.
        samples: For each tumour: ``source``, ``tissue``, ``assay``, ``donor``; the training labels ``MMRd`` and ``HRd``
            (1, 0, or NaN for unknown) and their ``weight``; ``pole``; ``repeat`` for a donor's further samples; the
            genetic status ``brca`` and the published ``hrd_score``.
        knockouts: The pooled knockouts of each gene, as mean substitutions per subclone, by SBS96 channels.
        credits: Where they are from.
        structure: Under ``scars``, ``CN48`` and ``SV32``, rows for some of the tumours. A tumour may have several.
        panels: Other tumours, by the kinds of mutation on a panel, with ``megabases``, ``tissue`` and ``MMRd``.
        panel_genes: As `TumourModel.panel_genes`.
    """

    counts: pd.DataFrame
    indels: pd.DataFrame
    samples: pd.DataFrame
    knockouts: pd.DataFrame
    credits: list[str]
    structure: dict[str, pd.DataFrame] = field(default_factory=dict)
    panels: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=[*KINDS, "megabases", "tissue", "MMRd"], dtype=float)
    )
    panel_genes: pd.DataFrame | None = None

    def tumours(self) -> Tumours:
        """The counts as arrays."""
        indels = self.indels.reindex(self.counts.index, fill_value=0)
        return Tumours.of(self.counts.to_numpy(), indels.to_numpy(), (self.samples["assay"] == "exome").to_numpy())

    def take(self, kept: pd.Series | np.ndarray) -> "TumourCohort":
        """Some of the tumours in `samples`."""
        samples = self.samples[kept]
        structure = {kind: table[table.index.isin(samples.index)] for kind, table in self.structure.items()}
        return replace(self, counts=self.counts[kept], samples=samples, structure=structure)

    def with_structure(self) -> "TumourCohort":
        """The tumours that have copy number or structural variants."""
        return self.take(self.samples.index.isin([name for table in self.structure.values() for name in table.index]))

    def for_training(self, hold_out: Collection[str] = ()) -> "TumourCohort":
        """One sample of each donor, without any tumour of the tissues in `hold_out`."""
        tissues = self.samples["tissue"]
        if unknown := sorted(set(hold_out) - set(tissues)):
            raise InputError(f"There is no tissue {examples(unknown)}. Choose from {', '.join(sorted(set(tissues)))}.")
        kept = self.take(~self.samples["repeat"] & ~tissues.isin(list(hold_out)))
        return replace(kept, panels=self.panels[~self.panels["tissue"].isin(list(hold_out))])


def join_labels(*parts: pd.DataFrame) -> pd.DataFrame:
    """`TumourCohort.samples`, from the labels of several cohorts, each with the columns that it has."""
    filled = (
        part.assign(**{name: value for name, value in {**_DEFAULTS, "donor": part.index}.items() if name not in part})
        for part in parts
    )
    return pd.concat(filled).rename_axis("sample")
