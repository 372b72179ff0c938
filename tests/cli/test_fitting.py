import numpy as np
import pandas as pd
import pytest

from oncofactor.io.tables.writing import write_table
from oncofactor.signatures import assign_signatures, extract_signatures
from oncofactor.signatures.channels import CHANNEL_SETS, SBS96, mutation_type_table
from oncofactor.signatures.simulation import invent_signatures, simulate_tumours


@pytest.fixture(scope="module")
def cosmic(data):
    return data / "signatures/reference/COSMIC_v3.2_SBS_GRCh37.txt"


@pytest.fixture(scope="module")
def layouts(data):
    return data / "signatures/layouts"


def test_the_breast_genomes_give_apobec_and_flat_signatures(run, layouts, cosmic):
    extracted = run("signatures", "extract", layouts / "sigprofiler_21BRCA.SBS96.all", "-k", "2..6")
    signatures = extracted.table("signatures", index_col="MutationType")
    assert list(signatures.index) == list(SBS96)
    assert list(extracted.table("exposures")) == ["sample", *signatures]
    assert extracted.summary["k"] == signatures.shape[1]
    compared = run("signatures", "compare", extracted.folder / "signatures.tsv", "--reference", cosmic)
    matches = compared.table("matches")
    assert matches.loc[matches["best_match"].isin(["SBS2", "SBS13"]), "mixture_cosine"].max() > 0.98
    assert matches.loc[matches["best_match"].isin(["SBS3", "SBS5", "SBS40"]), "cosine"].max() > 0.9
    assert (compared.folder / "figures/cosines.svg").exists() and (extracted.folder / "figures/ranks.svg").exists()


def test_every_layout_gives_the_same_exposures(run, layouts, cosmic):
    names = ["sigprofiler_21BRCA.SBS96.all", "sigprofiler_21BRCA.SBS1536.all", "deconstructsigs_21BRCA.csv"]
    first, *others = (
        run("signatures", "assign", layouts / name, "--reference", cosmic, "--no-report").table("exposures")
        for name in [*names, "signal_21BRCA.tsv"]
    )
    for other in others:
        pd.testing.assert_frame_equal(first, other)
    hypermutator = first.set_index("sample").loc["PD4120a"]
    assert hypermutator[["SBS2", "SBS13"]].sum() > 0.85 * hypermutator.sum()


def test_options_of_assign(run, layouts, cosmic, tmp_path):
    command = ["signatures", "assign", layouts / "pcawg.96.csv", "--reference", cosmic, "--no-report"]
    genomes = run(*command, "--only", "SBS1,SBS5,SBS2", "--exclude", "SBS2", "--intervals")
    assert list(genomes.table("exposures")) == ["sample", "SBS1", "SBS5"]
    assert {"low", "high"} < set(genomes.table("activities"))
    assays = genomes.table("fit")[["sample"]].assign(assay=["exome"] + ["genome"] * 9)
    write_table(assays, tmp_path / "assays.tsv")
    mixed = run(*command, "--only", "SBS1,SBS5", "--assays", tmp_path / "assays.tsv")
    assert list(mixed.table("exposures")["SBS1"] == genomes.table("exposures")["SBS1"]) == [False] + [True] * 9
    assert "corrected from genome to exome" in str(mixed.summary["notes"])
    assert "'SBS7a'" in run(*command, "--only", "SBS7", status=2).stderr
    assert "not both" in run(*command, "--assay", "exome", "--assays", tmp_path / "assays.tsv", status=2).stderr


def test_frequencies_are_refused(run, layouts, cosmic):
    for arguments in (["assign", "--reference", cosmic], ["extract"]):
        assert (
            "snmf_X.text holds frequencies" in run("signatures", *arguments, layouts / "snmf_X.text", status=2).stderr
        )


@pytest.mark.parametrize("scale", [0, 1])
def test_reports_on_custom_channels_and_awkward_names(run, tmp_path, scale):
    names = ["<b>x</b>", "$x^$", "NA", "001", "細胞"]
    signatures = invent_signatures(3, [f"bin {i}" for i in range(20)]).set_axis(names[:3])
    counts = simulate_tumours(signatures, 5).counts.set_axis(names) * scale
    write_table(mutation_type_table(counts), tmp_path / "counts.tsv")
    write_table(mutation_type_table(signatures), reference := tmp_path / "reference.tsv")
    assigned = run("signatures", "assign", tmp_path / "counts.tsv", "--reference", reference)
    np.testing.assert_allclose(assigned.table("exposures")[names[:3]].sum(axis=1), counts.sum(axis=1))
    results = [assigned]
    if scale:
        results.append(run("signatures", "extract", tmp_path / "counts.tsv", "-k", "1..2", "--restarts", 1))
        results.append(run("signatures", "compare", reference, "--reference", reference))
    for result in results:
        assert "<b>x" not in (result.folder / "report.html").read_text(encoding="utf-8")


def test_variant_files_give_each_mutation_its_probabilities(run, data, cosmic, tmp_path):
    maf = data / "signatures/variants/context/TCGA_LUSC_gdc.maf.gz"
    counted = run("signatures", "count", maf, "--no-report")
    samples = counted.table("sbs96").columns[1:]
    write_table(pd.DataFrame({"sample": samples, "tissue": "LUSC"}), tissues := tmp_path / "tissues.tsv")
    options = ["--reference", cosmic, "--no-report"]
    direct = run("signatures", "assign", maf, *options, "--tissues", tissues)
    from_table = run(
        "signatures", "assign", counted.folder / "sbs96.tsv", *options, "--tissue", "lung", "--assay", "WXS"
    )
    pd.testing.assert_frame_equal(direct.table("exposures"), from_table.table("exposures"))
    mutations = direct.table("mutations")
    assert len(mutations) == direct.table("fit")["n_mutations"].sum()
    tobacco = mutations.groupby(mutations["channel"].str[2:5])["SBS4"].mean()
    assert tobacco["C>A"] > 3 * tobacco["C>T"]
    extracted = run("signatures", "extract", maf, "--restarts", 3, *options)
    assert len(extracted.table("mutations")) == len(mutations)
    assert extracted.table("decomposed_exposures", index_col=0).to_numpy().sum() == pytest.approx(len(mutations), abs=1)


@pytest.mark.parametrize("kind", ["CN48", "SV32"])
def test_structural_catalogues_and_their_pages(kind):
    counts, signatures, _ = simulate_tumours(invent_signatures(3, CHANNEL_SETS[kind]), 40, mutations=200)
    assigned = assign_signatures(counts, signatures, assay="exome", tissue="ovary", intervals=True)
    pd.testing.assert_frame_equal(assigned.exposures, assign_signatures(counts, signatures).exposures)
    extracted = extract_signatures({kind: counts}, reference=signatures, n_restarts=4)
    assert extracted.k == 3 and not extracted.headline()["new"]
    assert [result.report().unexplained() for result in (assigned, extracted, extracted.comparison)] == [[]] * 3
