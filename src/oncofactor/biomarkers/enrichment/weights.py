"""Further evidence on a regulator, as weights of its p-value.

Under the null each weight has a mean of at most 1, whatever the overlap, so dividing by it keeps a p-value valid.
"""

import numpy as np
from scipy import sparse
from scipy.special import gammaln, xlogy

from oncofactor.arrays import Floats, Integers
from oncofactor.biomarkers.enrichment.activation import bias

OWN_GENE_SHARE = 0.5
LARGEST_OWN_WEIGHT = 20.0
WELL_KNOWN = 0.9


def direction_weight(moved: sparse.csr_array, signs: sparse.csr_array, sign_bias: Floats) -> Floats:
    """Half of 1 plus the Bayes factor of "any share of the targets is consistent" against the share by chance.

    `moved` (queries, genes) has the members' directions, and `signs` is genes by regulators.
    """
    count = (abs(moved) @ abs(signs)).toarray()
    consistent = (count + (moved @ signs).toarray()) / 2
    chance = (1 + bias(moved.sum(axis=1), abs(moved).sum(axis=1))[:, None] * sign_bias) / 2
    any_share = gammaln(consistent + 1) + gammaln(count - consistent + 1) - gammaln(count + 2)
    log_factor = any_share - xlogy(consistent, chance) - xlogy(count - consistent, 1 - chance)
    return np.where((chance > 0) & (chance < 1), (1 + np.exp(np.minimum(log_factor, 600))) / 2, 1.0)


def size_weight(targets: Integers) -> Floats:
    """Less than 1 for regulators with few known targets, which are many and are seldom the cause."""
    return np.sqrt(np.minimum(targets / np.quantile(targets, WELL_KNOWN), 1.0))


def own_gene_weight(in_query: np.ndarray, chance: Floats) -> Floats:
    """The Bayes factor of a regulator's own gene being in the query, or not, given its `chance` of that.

    A true regulator is taken to be there in a share of experiments, and otherwise by chance. With no chance, as for a
    gene that was not measured or a query that holds no regulator, the weight is 1.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = 1 - OWN_GENE_SHARE + OWN_GENE_SHARE * in_query / chance
    return np.where((chance > 0) & in_query.any(), np.minimum(factor, LARGEST_OWN_WEIGHT), 1.0)
