import numpy as np
import pandas as pd
import pytest
from scipy import stats

from oncofactor.biomarkers.knockouts.dependency import classify_dependencies
from oncofactor.errors import InputError


@pytest.fixture
def screen():
    random = np.random.default_rng(0)
    models = pd.DataFrame(
        {"ModelID": [f"ACH-{n:06}" for n in range(90)], "OncotreeLineage": ["Skin", "Lung", "Bone"] * 30}
    )
    means = {"SOX10 (1)": -1.0 * (models["OncotreeLineage"] == "Skin"), "RPL3 (2)": -2, "CDK4 (3)": -0.5, "OR1 (4)": 0}
    effects = pd.DataFrame(
        {gene: np.asarray(mean) + random.normal(0, 0.15, 90) for gene, mean in means.items()}, models["ModelID"]
    )
    return effects.round(2).mask(random.random(effects.shape) < 0.05), models


def test_calls_in_either_orientation(screen):
    effects, models = screen
    table = classify_dependencies(effects, models).table
    assert table["call"].tolist() == ["selective", "common-essential", "non-selective", "non-essential"]
    assert table["selective_for"].tolist() == ["Skin", "", "", ""]
    pd.testing.assert_frame_equal(classify_dependencies(effects.T, models.iloc[::-1]).table, table)


def test_one_lineage_agrees_with_scipy(screen):
    effects, models = screen
    lung = effects.index[1::3]
    for lineage in ("lung", lung):
        table = classify_dependencies(effects, models, lineage=lineage).table.set_index("gene")
        for column, values in effects.items():
            expected = stats.mannwhitneyu(values[lung].dropna(), values.drop(lung).dropna(), alternative="less")
            assert table.loc[column.split()[0], "p"] == pytest.approx(expected.pvalue)
        assert table.loc["SOX10", "call"] == "non-essential"


def test_without_lineages_only_common_essentials_are_called(screen):
    effects, models = screen
    for options in ({}, {"lineage": effects.index[:2]}):
        assert classify_dependencies(effects, **options).table["call"].tolist() == [
            "common-essential",
            *["undetermined"] * 3,
        ]
    assert classify_dependencies(effects, models, genes="X", missing_ok=True).table.empty


def test_bad_input_is_named(screen):
    effects, models = screen
    for arguments, options, message in [
        ((effects.abs(), models), {}, "CRISPRGeneDependency"),
        ((effects, models), {"lineage": "Gill"}, "'Bone', 'Lung', 'Skin'"),
        ((effects,), {"lineage": "Skin"}, "`models`"),
        ((effects.rename("{}x".format), models), {"genes": "CDK4"}, "No cell line"),
    ]:
        with pytest.raises(InputError, match=message):
            classify_dependencies(*arguments, **options)
