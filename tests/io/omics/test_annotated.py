import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from oncofactor.errors import InputError
from oncofactor.io.omics.annotated import write_annotated
from oncofactor.io.omics.blocks import BlockOptions, read_blocks

anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*(not unique|intersecting)")

BLOCKS = {
    "rna": pd.DataFrame([[0.5, 2], [np.nan, 4]], ["p", "q"], ["x", "y"]),
    "mutation": pd.DataFrame([[1], [0]], ["r", "p"], ["x"]),
}
SCORES = pd.DataFrame({"M01": [1.0, 2, 3]}, ["p", "q", "r"])
LOADINGS = {"rna": pd.DataFrame({"y": [5.0]}, ["M01"]), "mutation": pd.DataFrame({"x": [6.0]}, ["M01"])}


def test_h5mu_round_trip(tmp_path):
    write_annotated(path := tmp_path / "study.h5mu", BLOCKS, SCORES, LOADINGS, {"k": 1})
    for name, block in read_blocks(path).items():
        assert block.fillna(-1).to_dict() == BLOCKS[name].fillna(-1).to_dict()
    assert list(read_blocks([f"{path}:rna", f"all={path}"])) == ["rna", "all_rna", "all_mutation"]
    saved = mudata.read_h5mu(path)
    np.testing.assert_array_equal(saved.obsm["X_modules"], SCORES.loc[saved.obs_names])
    np.testing.assert_array_equal(saved.varm["modules_loadings"], [[np.nan], [5], [6]])
    np.testing.assert_array_equal(saved["mutation"].varm["modules_loadings"], [[6]])
    assert saved.uns["modules"]["params"]["k"] == 1


def test_h5ad_holds_several_blocks_side_by_side(tmp_path):
    write_annotated(path := tmp_path / "study.h5ad", BLOCKS, SCORES, LOADINGS)
    saved = anndata.read_h5ad(path)
    assert list(saved.var_names) == ["rna:x", "rna:y", "mutation:x"]
    np.testing.assert_array_equal(saved.varm["modules_loadings"], [[np.nan], [5], [6]])


@pytest.fixture
def h5ad(tmp_path):
    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(1, (12, 8)))
    data = anndata.AnnData(counts, layers={"double": 2 * counts})
    data.obs["site"] = pd.Categorical(["lung", "skin"] * 6)
    data.write(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


def test_h5ad_matrix_layer_and_column(h5ad):
    blocks = read_blocks([h5ad, f"{h5ad}:double", f"{h5ad}:site"])
    np.testing.assert_array_equal(blocks["double"], 2 * blocks["cells"])
    assert blocks["site"].sum().to_dict() == {"lung": 6, "skin": 6}
    with pytest.raises(InputError, match="'double', 'site'"):
        read_blocks(f"{h5ad}:absent")


def test_fit_adds_factors_to_a_copy_of_its_input(h5ad, run):
    done = run("modules", "fit", h5ad, "-k", 2, "--restarts", 2, "--save-as", "h5ad", "--no-report")
    saved = anndata.read_h5ad(done.folder / "modules.h5ad")
    np.testing.assert_allclose(saved.obsm["X_modules"], done.table("sample_factors", index_col=0), 1e-5)
    assert "site" in saved.obs
    assert saved.varm["modules_loadings"].shape == (8, 2)
    assert "X_modules" not in anndata.read_h5ad(h5ad).obsm


def test_a_damaged_file_is_named(h5ad):
    h5ad.write_bytes(h5ad.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"cells\.h5ad is not a readable"):
        read_blocks(h5ad)


def test_a_large_sparse_matrix_stays_sparse(tmp_path, monkeypatch):
    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(0.2, (30, 20)))
    anndata.AnnData(counts).write(path := tmp_path / "cells.h5ad")
    dense = read_blocks([path], BlockOptions(top=12))["cells"]
    monkeypatch.setattr("oncofactor.io.omics.annotated._MOST_EXPANDED", 0)
    pd.testing.assert_frame_equal(read_blocks([path], BlockOptions(top=12))["cells"].sparse.to_dense(), dense)
