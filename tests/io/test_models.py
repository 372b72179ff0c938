import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncofactor.archive import FORMAT_VERSION
from oncofactor.errors import InputError
from oncofactor.io.models import load_model, save_model
from oncofactor.modules.model import ModuleModel

STORED = Path(__file__).parents[1] / "models"
USES = {
    "modules": ("modules project modules.npz drug.tsv", "sample_factors"),
    "signatures": ("signatures predict knockouts.tsv --model signatures.npz", "predictions"),
    "tumours": ("signatures predict tumours.tsv --model tumours.npz --assay genome", "predictions"),
    "outcomes": ("modules predict outcomes.npz expression.tsv", "predictions"),
}
SMALL = STORED / "format_1/signatures.npz"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_stored_models_open_and_give_the_same_results(run, monkeypatch, path):
    monkeypatch.chdir(path.parent)
    command, table = USES[kind := path.stem]
    expected = pd.read_csv(f"{kind}_expected.tsv", sep="\t")
    found = run(*command.split(), "--no-report").table(table)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("kind", USES)
def test_saving_a_loaded_model_loses_nothing(tmp_path, kind):
    stored = STORED / f"format_{FORMAT_VERSION}/{kind}.npz"
    save_model(load_model(stored), tmp_path / "first.npz")
    save_model(load_model(tmp_path / "first.npz"), tmp_path / "second.npz")
    assert members(tmp_path / "first.npz") == members(tmp_path / "second.npz")
    arrays = [{k: v for k, v in members(p).items() if k.startswith("array")} for p in (stored, tmp_path / "first.npz")]
    assert arrays[0] == arrays[1]


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused_or_unchanged(tmp_path, where, flip, cut):
    content = bytearray(SMALL.read_bytes())
    position = int(where * len(content))
    content[position] ^= flip
    (tmp_path / "model.npz").write_bytes(content[:position] if cut else content)
    try:
        save_model(load_model(tmp_path / "model.npz"), tmp_path / "damaged.npz")
    except InputError as error:
        assert "model.npz is damaged" in str(error)
    else:
        save_model(load_model(SMALL), tmp_path / "whole.npz")
        assert members(tmp_path / "damaged.npz") == members(tmp_path / "whole.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": np.array(99)}, "Upgrade oncofactor"),
        ({"array_0": np.array([{"pickled": 1}])}, "damaged"),
        ({"array_0": np.zeros((2, 2))}, "damaged"),
    ],
)
def test_newer_pickled_and_inconsistent_files_are_refused(tmp_path, change, message):
    with np.load(SMALL) as archive:
        np.savez(tmp_path / "model.npz", **{**archive, **change})
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.npz")


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(InputError, match=r"is a signatures model\. Give a modules model"):
        load_model(SMALL, ModuleModel)
