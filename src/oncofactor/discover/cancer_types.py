"""Which cancer types a module belongs to."""

import difflib

import numpy as np
import pandas as pd

from oncofactor.biomarkers.type_names import types_spelled
from oncofactor.discover.study import Study
from oncofactor.errors import InputError, examples
from oncofactor.stats.fdr import fdr
from oncofactor.stats.overlap import fisher_p
from oncofactor.tables.categories import category_key
from oncofactor.tables.missing import as_text
from oncofactor.tables.sample_ids import match_samples

LEAST_SHARE = 0.2
LEAST_ENRICHMENT = 3
LARGEST_Q = 0.01
MOST_TYPES = 2000


def type_membership(study: Study) -> pd.DataFrame:
    """Whether each sample of the blocks is of each cancer type or group of types: (samples, types)."""
    samples = pd.Index(sorted({str(sample) for block in study.blocks.values() for sample in block.index}), dtype=object)
    if study.sample_types is None:
        return pd.DataFrame(index=samples, dtype=bool)
    rows = match_samples(samples, study.sample_types.index)
    if (rows < 0).all():
        raise InputError(
            f"No sample of the blocks ({examples(samples, 3)}) has a cancer type; the table of types has "
            f"{examples(study.sample_types.index, 3)}. Use the same sample names in both."
        )
    types: dict[str, tuple[str, np.ndarray]] = {}
    for name, column in study.sample_types.items():
        labels = np.append(as_text(column).to_numpy(), "")[rows]
        if len(distinct := sorted(set(labels) - {""})) > MOST_TYPES:
            raise InputError(f"The column {name!r} has over {MOST_TYPES:,} values. Give columns of cancer types.")
        for label in distinct:
            spelling, earlier = types.get(category_key(label), (label, False))
            types[category_key(label)] = (spelling, earlier | (labels == label))
    table = pd.DataFrame(dict(types.values()), index=samples, dtype=bool)
    groups = {}
    for group, joined in study.type_groups.items():
        parts = [find_type(label, table.columns) for label in joined]
        groups[types.get(category_key(group), (group,))[0]] = table[parts].any(axis=1)
    return pd.concat([pd.DataFrame(groups, index=samples), table.drop(columns=list(groups), errors="ignore")], axis=1)


def find_type(name: str, types: pd.Index) -> str:
    """The cancer type that `name` spells."""
    if types.empty:
        raise InputError(f"The cancer type {name!r} needs the samples' types. Give them under [cancer_types].")
    if not (found := types_spelled(name, types)):
        known = {category_key(one): one for one in types}
        near = [known[key] for key in difflib.get_close_matches(category_key(name), known, 5, 0.5)]
        raise InputError(
            f"No sample is of the cancer type {name!r}. Choose one such as {examples(near or types, 8)}, or join "
            "several under that name in [cancer_types.groups]."
        )
    return found[0]


def module_types(sample_members: pd.DataFrame, membership: pd.DataFrame) -> pd.DataFrame:
    """Each module's cancer types, best first.

    A type must be enriched threefold among the module's samples (a common type: half way to all of them) at an FDR
    of 1%. It must make up a fifth of them, or a tenth if most samples of the type are in the module.
    """
    inside = pd.crosstab(sample_members["module"], sample_members["sample"].astype(str)).reindex(
        columns=membership.index, fill_value=0
    )
    is_member, is_type = inside.to_numpy(dtype=int), membership.to_numpy(dtype=int)
    counts, sizes = is_member @ is_type, is_member.sum(axis=1, keepdims=True)
    q = fdr(fisher_p(counts, is_type.sum(axis=0), sizes, len(membership)))
    least = np.where(2 * counts > is_type.sum(axis=0), LEAST_SHARE / 2, LEAST_SHARE)
    background = is_type.mean(axis=0)
    least = np.maximum(least, np.minimum(LEAST_ENRICHMENT * background, (1 + background) / 2))
    modules, types = np.nonzero((q <= LARGEST_Q) & (counts >= least * sizes))
    table = pd.DataFrame(
        {
            "module": inside.index[modules],
            "cancer_type": membership.columns[types],
            "samples": counts[modules, types],
            "share": counts[modules, types] / sizes[modules, 0],
            "q": q[modules, types],
        }
    )
    return table.sort_values(["module", "q"], kind="stable", ignore_index=True)
