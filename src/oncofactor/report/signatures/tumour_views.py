"""The view of each tumour in a report: its calls, their reasons, its spectrum and its exposures."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import spectrum_bars
from oncofactor.report.signatures.tumour_terms import FLAG_ADVICE, PATHWAYS
from oncofactor.signatures.tumours.fitting import in_assay, total_name
from oncofactor.signatures.tumours.model import ARTEFACT, BACKGROUND, PRIORS
from oncofactor.signatures.tumours.result import TumourPrediction
from oncofactor.signatures.tumours.weighing import ALL_PARTS

RESEARCH = "For research, not diagnosis. Confirm any call with a validated clinical test before acting on it."


def add_tumour_views(page: Page, result: TumourPrediction) -> None:
    """A view for each tumour, which every table's column of samples links to."""
    table = result.predictions
    views = page.views("tumour", table.index, columns=["sample"])
    views.fragment("tumour.html", data=_page_data(result), bars=_bars(result), research=RESEARCH)


def _bars(result: TumourPrediction) -> dict[str, Any]:
    """What `showBars` draws from. The counts and exposures are filled in by tumour.js, which has them too."""
    bars = spectrum_bars(result.counts.head(1))
    columns = list(bars.pop("values").columns)
    order = result.signatures.columns.get_indexer(pd.Index(columns))
    bases = [in_assay(result.signatures.to_numpy(), exome)[:, order] for exome in (False, True)]
    return bars | {
        "name": "spectrum",
        "columns": columns,
        "order": order.tolist(),
        "basis": np.vstack(bases).round(5).tolist(),
    }


def _page_data(result: TumourPrediction) -> dict[str, Any]:
    """What tumour.js draws from, as columns."""
    table, processes = result.predictions, result.meanings["process"]
    if result.evidence is not None:
        wanted = [f"{status}_{name}" for status in PATHWAYS for name in (*ALL_PARTS, "reason")]
        table = table.drop(columns="reason").join(result.evidence.filter([*wanted, "scar_score", "n_rearrangements"]))
    table = table.drop(columns=table.filter(regex="^share_").columns)
    ends = None
    if result.intervals is not None:
        ends = np.rint(result.intervals[["low", "high"]].to_numpy()).reshape(len(table), -1).astype(np.int64).tolist()
    repair = ~processes.isin([BACKGROUND, ARTEFACT])
    return {
        "columns": {name: _column(column) for name, column in table.items()},
        "pathways": None if result.evidence is None else list(PATHWAYS.items()),
        "priors": {status: float(logit(prior)) for status, prior in PRIORS.items()},
        "flags": FLAG_ADVICE,
        "counts": result.counts.to_numpy(np.int64).tolist(),
        "exposures": [[round(value, 1) or 0 for value in row] for row in result.exposures.to_numpy().tolist()],
        "intervals": ends,
        "signatures": [
            {"name": name, "repair": bool(repair[name]), "about": about}
            for name, about in result.meanings["description"].items()
        ],
        "totals": [
            {
                "name": total_name(name),
                "repair": name not in (BACKGROUND, ARTEFACT),
                "members": np.flatnonzero(processes == name).tolist(),
            }
            for name in processes[processes.duplicated()].unique()
        ],
    }


def _column(column: pd.Series) -> dict[str, Any]:
    """Its distinct values, and the position among them of each tumour's; -1 is missing."""
    codes, values = pd.factorize(column.round(3) if column.dtype.kind == "f" else column)
    return {"values": values.tolist(), "codes": codes.tolist()}
