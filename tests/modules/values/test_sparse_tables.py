import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from oncofactor.errors import InputError
from oncofactor.modules.blocks import join_blocks, upright
from oncofactor.modules.encoding import merge_duplicates, most_variable
from oncofactor.modules.fit import fit_modules
from oncofactor.modules.preparation import prepare_blocks
from oncofactor.modules.project import project_samples
from oncofactor.modules.values.sparse_tables import is_sparse, sparse_table, sparse_values


def both(values):
    index, columns = (
        pd.Index([f"{word}{n}" for n in range(size)])
        for word, size in zip(("sample", "gene"), values.shape, strict=True)
    )
    return pd.DataFrame(values, index, columns), sparse_table(sparse.csr_array(values), index, columns)


def counts():
    random = np.random.default_rng(0)
    rates = (random.gamma(0.1, 1, (3, 200)) ** 2)[random.integers(3, size=90)] * random.lognormal(1.5, 0.4, (90, 1))
    return (random.poisson(rates) * 4).astype(np.float32)


@pytest.mark.parametrize("flaw", ["none", "empty sample", "missing", "code", "negative", "top"])
def test_sparse_and_dense_blocks_give_the_same_study(flaw):
    values = counts()
    values[3, : 200 * (flaw == "empty sample")] = 0
    values[5:9, 7] = {"missing": np.nan, "code": -999, "negative": -0.5}.get(flaw, 4)
    tables = [most_variable(table, 120 if flaw == "top" else 200) for table in both(values)]
    assert is_sparse(tables[1])
    dense, thin = (fit_modules({"rna": table}, 3, n_restarts=2) for table in tables)
    assert (dense.model.scalings["rna"].units.shares is None) == (flaw == "negative")
    assert thin.notes == dense.notes
    for name in ("sample_factors", "feature_factors", "feature_components", "blocks", "uninformative"):
        first, second = (getattr(result, name) for result in (thin, dense))
        if name == "feature_components":
            first, second = first.iloc[:, :2].abs(), second.iloc[:, :2].abs()
        pd.testing.assert_frame_equal(first, second, atol=0.02)
    pd.testing.assert_frame_equal(thin.filled("rna"), dense.filled("rna"), rtol=0.05, atol=0.05)
    projected = [project_samples(dense.model, {"rna": table}).sample_factors for table in tables]
    pd.testing.assert_frame_equal(*projected)


def test_a_sparse_table_is_never_expanded():
    matrix = sparse.random_array((40_000, 1500), density=0.01, dtype=np.float32, random_state=np.random.default_rng(0))
    table = sparse_table(matrix, pd.RangeIndex(40_000), pd.RangeIndex(1500))
    assert np.shares_memory(sparse_values(table).data, sparse_values(table).data)
    prepare_blocks({"a": table.iloc[:, :20]}, {"a": "counts"}, None)
    table = table.set_axis(table.index.astype(str))
    tracemalloc.start()
    prepared = prepare_blocks({"a": table}, {"a": "counts"}, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sparse.issparse(prepared.data.panels[0].values)
    assert peak < 0.6 * 4 * table.size


@pytest.mark.parametrize("how", ["mean", "max", "sum", "first"])
def test_duplicates_are_merged_as_in_a_dense_table(how):
    tables = [
        table.set_axis([*"abcab"], axis=1).set_axis([*"pqpr"])
        for table in both(counts()[:4, 10:15] + np.eye(4, 5, dtype="f4"))
    ]
    dense, thin = (merge_duplicates(table, how) for table in tables)
    pd.testing.assert_frame_equal(thin.sparse.to_dense(), dense)


def test_a_turned_table_stays_sparse_and_a_bad_cell_is_named():
    values = counts()
    values[4, 6] = np.inf
    dense, _ = both(values)
    turned = upright({"rna": sparse_table(sparse.csr_array(values.T), dense.columns, dense.index)})
    assert is_sparse(turned["rna"])
    with pytest.raises(InputError, match="sample 'sample4', feature 'gene6'"):
        join_blocks(turned, keep_sparse=True)
