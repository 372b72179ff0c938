"""Each mutation's probability of coming from each signature."""

import numpy as np
import pandas as pd

from oncofactor.runtime.limits import plan


def attribute_mutations(
    mutations: pd.DataFrame, exposures: pd.DataFrame, assays: "pd.Series[str]", profiles: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """Add the likeliest `signature`, its `probability`, and a column for each signature that any sample has.

    A signature's probability is its share of what the sample's exposures predict in the mutation's channel.
    `profiles` has the signatures, by channels, as they look in each assay.
    """
    exposures = exposures.loc[:, exposures.any()]
    if exposures.empty:
        return mutations.reset_index(drop=True)
    plan("The probabilities of each mutation", memory=14.0 * len(mutations) * exposures.shape[1])
    samples = exposures.index.get_indexer(mutations["sample"])
    channels = next(iter(profiles.values())).columns.get_indexer(mutations["channel"])
    bases = np.array([table.loc[exposures.columns].T for table in profiles.values()], np.float32)
    shares = bases[pd.Index(profiles).get_indexer(assays)[samples], channels]
    shares *= exposures.to_numpy(np.float32)[samples]
    totals = shares.sum(axis=1, keepdims=True)
    shares /= np.where(totals > 0, totals, np.nan)
    likeliest = pd.Categorical.from_codes(np.where(totals[:, 0] > 0, shares.argmax(axis=1), -1), exposures.columns)
    table = mutations.reset_index(drop=True).assign(signature=likeliest, probability=shares.max(axis=1))
    names = [f"{name} (signature)" if name in table else name for name in exposures.columns]
    return pd.concat([table, pd.DataFrame(shares, columns=names)], axis=1)
