"""Find the knockouts whose mutations differ from the controls'."""

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.errors import InputError, examples
from oncofactor.notes import noted
from oncofactor.runtime.runner import spawn_seeds
from oncofactor.signatures.channels import check_catalogue
from oncofactor.signatures.supervised.labelled import label_counts
from oncofactor.solvers.matching import paired_cosines
from oncofactor.solvers.supervised.fit import shares

_DRAWS = 300


@noted
def choose_knockouts(
    counts: pd.DataFrame, genes: pd.Series, control: str, *, min_z: float = 5.0, seed: int = 0
) -> pd.DataFrame:
    """Compare each gene's replicates with the controls, by spectrum and by number of mutations.

    A small sample has a low cosine to the control profile by chance, so each cosine is set against those of control
    samples drawn with as many mutations. A gene is chosen if either mean z-score of its replicates reaches `min_z`.

    Parameters
    ----------
    counts : DataFrame
        Samples by channels.
    genes : Series
        The gene of each sample, indexed by sample.
    control : str
        The gene, or other label, of the control samples. Two or more are needed.
    min_z : float
        In standard deviations of one control sample.
    seed : int
        For the draws.

    Returns
    -------
    DataFrame
        For each gene, most distinct first: ``replicates``, mean ``mutations`` and ``cosine``, ``burden_z``,
        ``spectrum_z`` and ``chosen``.
    """
    data = label_counts(check_catalogue(counts, counts=True), genes)
    values, gene = data.counts.to_numpy(), data.labels["class"].rename("gene")
    is_control = (gene == control).to_numpy()
    if is_control.sum() < 2:
        raise InputError(
            f"{is_control.sum()} samples are labelled {control!r}, and two or more controls are needed. "
            f"The labels are {examples(data.classes)}."
        )
    pooled, totals = values[is_control].sum(axis=0), values.sum(axis=1)
    scores = [
        _spectrum_score(sample, pooled - sample * own, each_seed)
        for sample, own, each_seed in zip(values, is_control, spawn_seeds(seed, len(values)), strict=True)
    ]
    burden = np.log(totals)
    spread = max(burden[is_control].std(ddof=1), totals[is_control].mean() ** -0.5)
    samples = pd.DataFrame(scores, gene.index, ["cosine", "spectrum_z"])
    samples.insert(0, "mutations", totals)
    samples.insert(2, "burden_z", (burden - burden[is_control].mean()) / spread)
    table = samples.groupby(gene).mean()
    table.insert(0, "replicates", gene.value_counts())
    strongest = table[["burden_z", "spectrum_z"]].max(axis=1)
    table["chosen"] = (strongest >= min_z) & (table.index != control)
    return table.loc[strongest.sort_values(ascending=False).index]


def _spectrum_score(sample: Floats, controls: Floats, seed: int) -> tuple[float, float]:
    """A sample's cosine to the pooled controls, and how far that falls below chance in standard deviations."""
    rng = np.random.default_rng(seed)
    # The control profile is itself counted from few mutations, so each draw has its own.
    profiles = shares(rng.gamma(controls + 0.1, size=(_DRAWS, len(controls))))
    drawn = np.vstack([sample, rng.multinomial(round(sample.sum()), profiles)])
    cosines = paired_cosines(drawn, np.broadcast_to(controls, drawn.shape))
    return float(cosines[0]), float((cosines[1:].mean() - cosines[0]) / max(cosines[1:].std(), 1e-12))
