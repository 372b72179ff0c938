import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.omics.blocks import read_blocks
from oncofactor.modules.estimator import JointNMF
from oncofactor.modules.fit import fit_modules
from oncofactor.modules.simulation import simulate_modules


@pytest.fixture(scope="module")
def blocks():
    given = simulate_modules(3, missing="rows").blocks
    return {
        "drug": given["drug"],
        "rna": given["expression"] * 9 - 2,
        "counts": (given["expression"].dropna().iloc[:, :20] * 100).astype(int),
        "mutation": given["mutation"].dropna().astype(int),
    }


@pytest.fixture(scope="module")
def from_files(blocks, tmp_path_factory):
    files = {name: tmp_path_factory.mktemp("blocks") / "block.tsv" for name in blocks}
    for name, block in blocks.items():
        block.to_csv(files[name], sep="\t")
    return fit_modules(read_blocks(files), 4, n_restarts=2)


@pytest.mark.parametrize("types", [("float64", "float64", "int64", "bool"), ("Float64", "object", "Int64", "boolean")])
def test_a_table_in_memory_gives_the_same_as_its_file(blocks, from_files, types):
    typed = {name: block.astype(kind) for (name, block), kind in zip(blocks.items(), types, strict=True)}
    result = fit_modules(typed, 4, n_restarts=2)
    for name in ("sample_factors", "feature_factors", "members"):
        pd.testing.assert_frame_equal(result.tables()[name], from_files.tables()[name], check_exact=True)


def test_the_estimator_does_no_arithmetic_in_half_precision(blocks):
    half, single = (JointNMF(4, n_restarts=1).fit({"a": blocks["counts"].astype(kind)}) for kind in ("f2", "f4"))
    assert (half.components_ == single.components_).all()


def test_ids_of_several_levels_and_a_series_of_annotations(blocks):
    drug = blocks["drug"].set_index([blocks["drug"].index, ["tumour"] * 45])
    result = fit_modules({"drug": drug}, 4, n_restarts=2, annotations=drug.iloc[:, 0])
    assert result.sample_factors.index.equals(drug.index) and len(result.annotations) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda drug: {"a": drug * 1e60}, "too large"),
        (lambda drug: {"a": drug.iloc[:, :9].assign(seen=pd.Timestamp("2020"))}, "dates or times in 'seen'"),
        (lambda drug: {"a": drug.set_axis(range(45)), "b": drug.set_axis(list(map(str, range(45))))}, "types"),
    ],
)
def test_unusable_tables_are_refused(blocks, change, message):
    with pytest.raises(InputError, match=message):
        fit_modules(change(blocks["drug"]), 2)


def test_a_file_saved_without_its_ids_is_refused(blocks, tmp_path):
    blocks["rna"].dropna().to_csv(tmp_path / "rna.csv", index=False)
    with pytest.raises(InputError, match="no sample ids"):
        read_blocks([tmp_path / "rna.csv"])
