"""A fit's arrays as the labelled tables of its result."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncofactor.arrays import Doubles
from oncofactor.modules.membership import Calls, Factors, Membership
from oncofactor.modules.preparation import Prepared
from oncofactor.modules.residuals import SampleErrors

_NAMED, _CLOSE = 3, 0.4


def feature_members(found: Membership, chosen: Factors, features: pd.MultiIndex, names: pd.Index) -> pd.DataFrame:
    """By module and block, closest to the scores first."""
    calls = found.features
    module, feature = np.nonzero(calls.member)
    block = pd.factorize(features.codes[0])[0][feature]
    order = np.lexsort((-calls.z[module, feature], -found.r[module, feature], block, module))
    cells = module[order], feature[order]
    table = features[cells[1]].to_frame(index=False)
    table.insert(0, "module", names[cells[0]])
    return table.assign(
        z=calls.z[cells], support=calls.support(cells), r=found.r[cells], loading=chosen.loadings[cells]
    )


def sample_members(calls: Calls, chosen: Factors, samples: pd.Index, names: pd.Index) -> pd.DataFrame:
    """By module, highest first."""
    module, sample = np.nonzero(calls.member)
    order = np.lexsort((-calls.z[module, sample], module))
    cells = module[order], sample[order]
    columns = {"z": calls.z[cells], "support": calls.support(cells), "score": chosen.scores.T[cells]}
    return pd.DataFrame({"module": names[cells[0]], "sample": samples[cells[1]], **columns})


def describe_blocks(prepared: Prepared, errors: SampleErrors) -> pd.DataFrame:
    """Each block's size, scaling, weight and fit."""
    data, moments = prepared.data, prepared.moments
    model, variances = errors.model.sum(axis=0), errors.means.sum(axis=0)
    widths = np.array([span.stop - span.start for span in prepared.spans])
    columns = {
        "samples": prepared.joined.presence().sum().to_numpy(),
        "features": widths,
        "missing": 1 - np.array([moments.count[span].sum() for span in prepared.spans]) / (widths * data.shape[0]),
        "scale": [scaling.method for scaling in prepared.scalings.values()],
        "values": [scaling.units.name for scaling in prepared.scalings.values()],
        "weight": list(prepared.weights.values()),
        "variance_share": variances / variances.sum(),
        "variance_explained": 1 - model / np.where(variances > 0, variances, np.nan),
        "squared_error": model / list(prepared.weights.values()),
    }
    return pd.DataFrame(columns, pd.Index(list(prepared.scalings), name="block"))


def convergence(curves: Sequence[Doubles], best: int) -> pd.DataFrame:
    """Each restart's objective at each iteration. `best` is the position of the one that is kept."""
    tables = [
        pd.DataFrame(
            {"restart": at + 1, "iteration": np.arange(len(curve)) + 1, "objective": curve, "chosen": int(at == best)}
        )
        for at, curve in enumerate(curves)
    ]
    return pd.concat(tables, ignore_index=True)


def describe_links(prepared: Prepared, found: Membership, names: pd.Index) -> pd.DataFrame:
    """The tests of links, by name."""
    links, blocks = found.links, np.array(list(prepared.scalings), object)
    named = links.assign(module=names[links["module"]], block=blocks[links["block"]], other=blocks[links["other"]])
    return named.astype({"linked": int}).reset_index(drop=True)


def uninformative(prepared: Prepared) -> pd.DataFrame:
    """The samples and features that are empty or constant, and the columns that are identical."""
    copies = [(block, "feature", name, "identical") for block, name in prepared.joined.features[~prepared.single]]
    table = prepared.joined.uninformative()
    return pd.DataFrame([*table.itertuples(index=False), *copies], columns=table.columns)


def name_modules(members: pd.DataFrame, verdicts: pd.Series, widths: pd.Series) -> list[str]:
    """For each module, three members: those that follow it closely, a block at a time, narrowest first."""
    place = members.groupby(["module", "block"], sort=False).cumcount()
    ordered = members.assign(place=place, weak=members["r"] < _CLOSE, width=members["block"].map(widths)).query(
        "place < @_NAMED"
    )
    leading = ordered.sort_values(["weak", "place", "width"], kind="stable").groupby("module")["feature"]
    names = {module: ", ".join(list(dict.fromkeys(map(str, own)))[:_NAMED]) for module, own in leading}
    return ["Baseline" if word == "baseline" else names.get(module, "No members") for module, word in verdicts.items()]
