import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from benchmarks.patients import simulate_assay
from oncofactor.biomarkers.knockouts.competition import analyse_competition
from oncofactor.errors import InputError

EFFECTS = {"NT": 0.0, "COPS5-sgRNA-1": -0.15, "sgNT5E_2": 0.0, "NKX2-1": 0.05}


def test_replicates_give_a_t_test_between_slopes():
    assay = simulate_assay(EFFECTS)
    table = analyse_competition(assay).table.set_index("guide")
    slopes = {
        key: np.polyfit(rows["day"], special.logit(rows["fraction"]), 1)[0]
        for key, rows in assay.groupby(["guide", "replicate"])
    }
    slopes = pd.Series(slopes)
    for guide, row in table.iterrows():
        expected = stats.ttest_ind(slopes[guide], slopes["NT"], equal_var=False)
        assert [row["effect_low"], row["effect_high"], row["p"]] == pytest.approx(
            [*expected.confidence_interval(), expected.pvalue]
        )
    assert table.set_index("gene")["call"].to_dict() == {
        "COPS5": "depleted",
        "NT5E": "no clear effect",
        "NKX2-1": "enriched",
    }


def test_single_cultures_get_an_effect_but_no_call():
    assay = simulate_assay(EFFECTS, replicates=1).drop(columns="replicate")
    odds = special.logit(assay.pivot(index="day", columns="guide", values="fraction"))
    table = analyse_competition(assay).table.set_index("guide")
    assert table.loc["NKX2-1", "effect"] == pytest.approx(
        stats.linregress(odds.index, odds["NKX2-1"] - odds["NT"]).slope
    )
    assert set(table["call"]) == {"untested"}
    assert table[["effect_low", "p"]].isna().all(axis=None)
    assert analyse_competition(assay[assay["day"] < 4]).table["effect"].isna().all()


def test_several_control_guides_show_how_far_cultures_drift():
    effects = {"NT1": 0, "NT2": 0, "NT3": 0, "sgG": -0.1}
    table = analyse_competition(simulate_assay(effects, lines=200, replicates=1, drift=0.02)).table
    assert 0.93 <= (table["effect_low"].lt(-0.1) & table["effect_high"].gt(-0.1)).mean() < 1


def test_time_course_is_relative_to_the_first_day_and_the_control():
    assay = pd.DataFrame(
        {"cell_line": "A", "guide": ["NT", "NT", "g", "g"], "day": [3, 9, 3, 9], "fraction": [0.5, 0.4, 0.6, 0.12]}
    )
    assert analyse_competition(assay).time_course["relative"].tolist() == pytest.approx([1, 1, 1, 0.25])


def test_spellings_and_order_change_nothing():
    assay = simulate_assay(EFFECTS, lines=2)
    typed = assay.assign(day="Day" + assay["day"].astype(str), fraction=(assay["fraction"] * 100).astype(str) + "%")
    typed = typed.rename(columns={"cell_line": "Cell line"}).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(analyse_competition(typed).table, analyse_competition(assay).table)


def test_zeros_and_normalised_fractions_still_give_effects():
    assay = simulate_assay(EFFECTS)
    first = assay.groupby(["guide", "replicate"])["fraction"].transform("first")
    for fraction in (assay["fraction"].where(assay["fraction"] > 0.06, 0), assay["fraction"] / first):
        assert analyse_competition(assay.assign(fraction=fraction)).table["call"].iloc[0] == "depleted"


def test_bad_input_is_named():
    assay = simulate_assay(EFFECTS, lines=2)
    renamed = assay.replace({"guide": {"NT": "empty"}})
    assert len(analyse_competition(renamed, control="empty").table) == 6
    for wrong, message in [
        (renamed, "`control`"),
        (assay.query("guide != 'NT' or cell_line == 'L0'"), "'L1' has no control"),
        (assay.query("guide == 'NT'"), "only control"),
        (assay.drop(columns="day"), "no column 'day'"),
        (assay.assign(fraction=np.where(assay.index == 7, 45, assay["fraction"])), "is 45"),
    ]:
        with pytest.raises(InputError, match=message):
            analyse_competition(wrong)


def test_percentages_in_one_line_and_shares_in_another_are_refused():
    assay = simulate_assay(EFFECTS)
    mixed = pd.concat([assay.assign(cell_line="A"), assay.assign(cell_line="B", fraction=assay["fraction"] * 100)])
    with pytest.raises(InputError, match="of 'A' are all within 0 to 1"):
        analyse_competition(mixed)


def test_a_guide_that_is_only_numbered_names_no_gene():
    table = analyse_competition(simulate_assay({"NT": 0.0, "sg1": -0.1, "sgRNA2": 0.0, "sgMYC": 0.0})).table
    assert sorted(table["gene"]) == ["MYC", "sg1", "sgRNA2"]
