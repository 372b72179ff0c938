"""The tables of a validation: which outcomes are predicted, and what was predicted of each sample."""

from __future__ import annotations

import numpy as np
import pandas as pd

from oncofactor.modules.moments import ratio
from oncofactor.modules.outcomes.model import OutcomeModel
from oncofactor.modules.outcomes.validation import OutOfFold, measure
from oncofactor.stats.fdr import fdr

PREDICTED = "predicted"
MEASURES = {"class": "balanced_accuracy", "numbers": "pearson_r", "survival": "c_index"}
MEASURE_WORDS = {"balanced_accuracy": "balanced accuracy", "pearson_r": "correlation", "c_index": "C-index"}

_FALSE_DISCOVERY_RATE = 0.05


def judge_outcomes(model: OutcomeModel, held: OutOfFold) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of each outcome and method, and that of each outcome."""
    names = {"numbers": model.outputs, "class": [model.title], "survival": ["survival"]}[model.kind]
    ours, ridge = measure(held, held.values, held.calls), measure(held, held.ridge, held.ridge.argmax(axis=1))
    rows = [
        (name, method, MEASURES[model.kind], *figures)
        for name, own, other in zip(names, ours, ridge, strict=True)
        for method, figures in (
            ("modules", (own.value, *own.interval())),
            ("ridge", (other.value, *other.interval())),
            ("constant", (own.chance,) * 3),
        )
    ]
    validation = pd.DataFrame(rows, columns=["outcome", "method", "measure", "value", "low", "high"])
    table = validation[::3].set_index("outcome")[["value", "low", "high"]]
    known = ~np.isnan(held.truth.values[:, : len(names)])
    table.insert(0, "samples", known.sum(axis=0))
    table = table.assign(ridge=[each.value for each in ridge], chance=ours[0].chance, p=[each.p() for each in ours])
    table["q"] = fdr(table["p"])
    shown = (table["q"] <= _FALSE_DISCOVERY_RATE) & (table["low"] > table["chance"])
    table.insert(0, "verdict", np.select([shown, table["value"].isna()], [PREDICTED, "too few"], "not predicted"))
    if model.kind == "numbers":
        errors = np.abs(held.truth.values - held.values)
        table["r2"] = 1 - ratio(np.nanmean(errors**2, axis=0), np.nanvar(held.truth.values, axis=0))
        table["coverage"] = (errors <= held.margins).sum(axis=0) / known.sum(axis=0)
    return validation, table.sort_values("p", kind="stable")


def held_out_table(model: OutcomeModel, held: OutOfFold, samples: pd.Index) -> pd.DataFrame:
    """Each sample's fold, prediction and observed outcome."""
    index, truth = samples[held.rows], held.truth.values
    table = model.tabulate(held.values, held.margins, held.calls, index)
    if model.kind == "class":
        observed = pd.DataFrame({"observed": model.outputs[truth.argmax(axis=1)]}, index)
    else:
        names = ["time", "event"] if model.kind == "survival" else [f"{name}_observed" for name in model.outputs]
        observed = pd.DataFrame(truth, index, names)
    return pd.concat([pd.DataFrame({"fold": held.folds + 1}, index), table, observed], axis=1)
