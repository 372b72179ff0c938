"""A panel that is given as an exome."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from oncofactor.signatures.tumours.model import builtin_model
from tests.tumour_examples import calls, indels, typical


def tumours(**shares):
    """Stable exomes of 20 substitutions, with some share of them in the genes of panels."""
    rng, known = np.random.default_rng(0), builtin_model().panel_genes.query("end > 0")
    parts = []
    for name, share in shares.items():
        inside = known.sample(round(20 * share), random_state=rng)
        part = pd.DataFrame({"gene": inside.index, "chromosome": inside["chromosome"], "position": inside["start"]})
        part = (
            part.reset_index(drop=True).reindex(range(20)).fillna({"gene": "OTHER", "chromosome": "1", "position": 9})
        )
        parts.append(part.assign(sample=name))
    return {"SBS96": counts(20, list(shares)), "calls": pd.concat(parts, ignore_index=True)}


def counts(number, names, tissue="Breast", unstable=0):
    spectrum = typical(tissue, "exome", MMRd=unstable)
    drawn = np.random.default_rng(0).multinomial(number, spectrum / spectrum.sum(), len(names))
    return pd.DataFrame(drawn, names, spectrum.index)


@pytest.mark.parametrize("lost", [{}, {"gene": ""}, {"position": 9}])
def test_names_or_positions_tell_a_panel(lost):
    tables = tumours(panel=0.9, exome=0.2)
    found = calls(tables | {"calls": tables["calls"].assign(**lost)}, "exome")
    assert found["flags"].tolist() == ["assay", ""]
    assert found["status_MMRd"].tolist() == ["no-call", "proficient"]


def test_a_cohort_with_a_panels_burdens_gets_no_call_but_for_known_exomes():
    exome, quiet = tumours(exome=0.1), counts(6, [f"T{number}" for number in range(12)])
    found = calls(exome | {"SBS96": pd.concat([exome["SBS96"], quiet])}, "exome")
    assert found["flags"].tolist() == [""] + ["assay"] * 12
    assert set(found["status_MMRd"][1:]) == {"no-call"}
    pd.testing.assert_frame_equal(found[:1], calls(exome, "exome"))
    assert set(calls(counts(15, quiet.index), "exome")["flags"]) == {""}


def test_a_low_burden_alone_clears_no_spectrum_that_speaks_for_deficiency():
    thinned = counts(35, range(9), "Uterus", unstable=1)
    found = pd.concat(calls(thinned.loc[[name]], "exome") for name in thinned.index)
    assert (found["status_MMRd"] == "proficient").sum() <= 1
    assert found.loc[found["flags"] == "assay", "reason"].str.contains("check the assay").any()


def test_a_cohort_of_such_spectra_is_taken_for_panels_but_a_few_change_no_other_call():
    thinned, stable = counts(25, range(12), "Uterus", unstable=1), counts(25, range(100, 200))
    found = calls(pd.concat([counts(900, ["whole"], "Uterus", unstable=1), thinned, stable[:4]]), "exome")
    assert found.at["whole", "status_MMRd"] == "deficient"
    assert set(found["flags"][found["status_MMRd"] != "deficient"]) == {"assay"}
    pd.testing.assert_frame_equal(calls(pd.concat([thinned, stable]), "exome")[12:], calls(stable, "exome"))


def test_a_few_deletions_at_repeats_withhold_only_a_doubtful_spectrum():
    quiet = pd.concat([counts(15, range(100), "ColoRect"), counts(15, range(100, 200))])
    slips = indels(T={"1:Del:T:5": 3}).iloc[[0] * len(quiet)].set_axis(quiet.index)
    before, after = (calls(quiet, "exome", indels=given)["status_MMRd"] == "proficient" for given in (None, slips))
    assert not (after & ~before).any()
    assert after[:100].sum() < before[:100].sum() - 5 and after[100:].mean() > 0.8


def test_a_model_without_the_genes_takes_the_assay_as_given():
    found = calls(tumours(panel=1), "exome", model=replace(builtin_model(), panel_genes=None))
    assert found["status_MMRd"].item() == "proficient"
