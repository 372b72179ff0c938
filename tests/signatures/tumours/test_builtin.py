"""The model file that ships, on real labelled tumours.

Only the panels were kept out of its training, so these figures guard the file; the model card has the unbiased ones.
"""

import numpy as np
import pandas as pd
import pytest

from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.variants.mutations import read_mutations
from oncofactor.signatures.assay import correct_signatures
from oncofactor.stats.ranks import auroc
from tests.tumour_examples import calls


@pytest.fixture(scope="module")
def labels(data):
    return lambda path: pd.read_csv(data / path, sep="\t", index_col=0)


@pytest.fixture(scope="module")
def exomes(data, labels):
    counts = pd.concat(read_catalogue(data / f"signatures/tcga/{name}_sbs96.tsv.gz") for name in ("COAD", "UCEC"))
    truth = labels("signatures/tcga/independent_truth_COAD_UCEC.tsv")["msi_status"]
    return [counts.loc[truth.index[truth == state]] for state in ("MSI-H", "MSS")]


def test_msi_in_exomes(exomes):
    unstable, stable = (calls(counts, "exome")["status_MMRd"] for counts in exomes)
    assert (unstable == "deficient").mean() >= 0.97
    assert (stable == "proficient").mean() >= 509 / 518  # What the model of release 0.1.0 scores.
    assert (stable == "deficient").mean() <= 0.01


@pytest.mark.parametrize(("source", "number"), [("SBS1", 300), ("SBS54", 300), ("SBS54", 600), ("germline", 1000)])
def test_contamination_does_not_make_stable_exomes_unstable(data, exomes, source, number):
    cosmic = correct_signatures(read_catalogue(data / "signatures/reference/COSMIC_v3.6_SBS_GRCh37.txt"), "exome")
    spectra = pd.concat([cosmic, read_catalogue(data / "tumours/artefacts/germline_sbs96.tsv")])
    spectrum = spectra.loc[source, exomes[1].columns]
    added = np.random.default_rng(0).multinomial(number, spectrum / spectrum.sum(), len(exomes[1]))
    assert (calls(exomes[1] + added, "exome")["status_MMRd"] == "deficient").mean() <= 0.02


def test_no_signature_clears_many_unstable_exomes(data, exomes):
    cosmic = correct_signatures(read_catalogue(data / "signatures/reference/COSMIC_v3.6_SBS_GRCh37.txt"), "exome")
    unstable = exomes[0][::4]
    spoilt = pd.concat({name: unstable + (1000 * spectrum).round() for name, spectrum in cosmic.iterrows()})
    found = calls(spoilt.set_axis(spoilt.index.map(str)), "exome")
    assert (found["status_MMRd"] == "proficient").mean() <= 0.03


def test_few_unstable_tumours_are_cleared_under_the_wrong_assay(data, exomes):
    unstable, rng = exomes[0], np.random.default_rng(0)
    assert (calls(unstable, "genome")["status_MMRd"] == "proficient").mean() <= 0.02
    indels = read_catalogue(data / "signatures/tcga/id83_counts.tsv.gz").reindex(unstable.index).dropna()
    copies = (pd.concat([table] * 5, keys=range(5)) for table in (unstable, indels))
    counts, indels = (
        pd.DataFrame(rng.binomial(table.astype(int), 0.031), table.index.map(str), table.columns) for table in copies
    )
    assert (calls(counts, "exome")["status_MMRd"] == "proficient").mean() <= 0.12
    assert (calls(counts, "exome", indels=indels)["status_MMRd"] == "proficient").mean() <= 0.05


def test_brca_loss_in_fresh_genomes(data, labels):
    truth = labels("signatures/wgs/pcawg_samples.tsv")["brca_biallelic"].dropna()
    tables = read_mutations([data / f"signatures/wgs/pcawg_{kind}.tsv.gz" for kind in ("sbs96", "id83")])
    found, lost = calls({kind: table.loc[truth.index] for kind, table in tables.items()}), truth != "none"
    assert auroc(found["p_HRd"], lost) >= 0.985
    assert (found["status_HRd"][lost] == "deficient").mean() >= 0.94
    assert (found["status_HRd"][~lost] == "proficient").mean() >= 0.91
    assert (~found["flags"].isin(["", "POLE"])).mean() < 0.01


def test_brca_loss_with_a_quarter_of_the_rearrangements(data, labels):
    rearranged = read_catalogue(data / "tumours/sv/pcawg_ovary_liver_sv32.tsv.gz")
    lost = labels("signatures/wgs/pcawg_samples.tsv")["brca_biallelic"].str.startswith("BRCA", na=False)
    rearranged = rearranged[rearranged.index.isin(lost.index[lost])]
    counts = read_catalogue(data / "signatures/wgs/pcawg_sbs96.tsv.gz").loc[rearranged.index]
    fewer = rearranged * 0 + np.random.default_rng(0).binomial(rearranged.astype(int), 0.25)
    assert calls({"SBS96": counts, "SV32": fewer})["status_HRd"].tolist() == ["deficient"] * 17


def test_brca_loss_under_formalin(data):
    found = calls(read_catalogue(data / "tumours/artefacts/brca_null_with_ffpe_sbs96.tsv.gz"))
    assert (found["status_HRd"] == "deficient").sum() >= 40
    assert (found["status_HRd"] == "proficient").sum() <= 2
    assert set(found["flags"]) == {"FFPE"}


def test_ovarian_exomes_with_segments(data, labels):
    tables = read_mutations([data / f"tumours/cn/tcga_{name}.tsv.gz" for name in ("exome_sbs96", "OV_ascat2_GRCh38")])
    names = tables["scars"].index.intersection(tables["SBS96"].index)
    found = calls({kind: table.loc[names] for kind, table in tables.items()}, "exome")
    truth = labels("tumours/cn/tcga_samples.tsv.gz").loc[names]
    lost = truth[["BRCA1", "BRCA2"]].eq("biallelic").any(axis=1) | (truth["ov_somatic_or_methylated"] == 1)
    assert (found["status_HRd"] == "no-call").mean() <= 0.15
    assert auroc(found["p_HRd"], lost) >= 0.85


def test_a_panel_against_immunohistochemistry(data, labels):
    folder = data / "tumours/panel"
    tables = read_mutations(folder / "msk_impact_2017.maf.gz", regions=folder / "IMPACT410_GRCh37.bed.gz")
    found = calls(tables, "panel").join(labels("tumours/panel/msk_impact_2017_samples.tsv.gz")["mmr_ihc"])
    rates = pd.crosstab(found["mmr_ihc"], found["status_MMRd"], normalize="index")
    assert rates.at["deficient", "deficient"] >= 0.78
    assert rates.at["proficient", "deficient"] <= 0.015
    assert rates.at["proficient", "proficient"] >= 0.9
