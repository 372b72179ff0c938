"""Each tumour against the regions of its own panel."""

import numpy as np
import pandas as pd
import pytest

from oncofactor.cli.main import run
from oncofactor.errors import InputError
from oncofactor.io.variants.mutations import count_variants, read_mutations
from oncofactor.signatures.tumours.predict import predict_tumours
from oncofactor.signatures.tumours.simulation import simulate_panel

STARTS = np.arange(300) * 10**6
REGIONS = pd.DataFrame({"chrom": "1", "start": STARTS, "end": STARTS + 3000, "panel": "A"})
SAMPLE = "Tumor_Sample_Barcode"


def calls(name, n_genes, size, seed, drivers=0):
    random = np.random.default_rng(seed)
    gene = np.where(random.random(size) < drivers, random.integers(0, 5, size), random.integers(0, n_genes, size))
    table = pd.DataFrame({"sample": [f"{name}-{i % 40}" for i in range(size)], "chromosome": "1", "gene": ""})
    return table.assign(position=gene * 10**6 + random.integers(1, 3000, size), ref="C", alt="T", kind="substitution")


def flags(table, **more):
    return predict_tumours({"calls": table, "regions": REGIONS} | more, assay="panel").predictions["flags"]


@pytest.mark.parametrize("seed", range(3))
def test_only_a_cohort_that_keeps_to_part_of_the_regions_is_refused(seed):
    for genes, size, drivers in [(220, 3000, 0), *((300, size, p) for size in (5, 120, 400, 3000) for p in (0, 0.9))]:
        assert not flags(calls("P", genes, size, seed, drivers)).str.contains("assay").any()
    with pytest.raises(InputError, match="keep to 17%"):
        flags(calls("P", 50, 600, seed))


def test_one_panel_whose_regions_are_too_wide_costs_the_others_nothing():
    table = pd.concat([calls("A", 300, 400, 0), calls("B", 50, 600, 0)], ignore_index=True)
    names = pd.Index(table["sample"].unique())
    regions = pd.concat([REGIONS, REGIONS.assign(panel="B")], ignore_index=True)
    found = flags(table, regions=regions, panels=pd.DataFrame({"panel": names.str[0]}, names))
    assert (found.str.contains("assay") == found.index.str.startswith("B")).all()


@pytest.fixture
def genie(tmp_path):
    """Two centres, one of which reads a tenth of the genes. The MAF holds every tumour's mutations in all of them."""
    mutations, large = simulate_panel(16, seed=1)
    centres = np.where(mutations[SAMPLE].str[1:].astype(int) > 8, "B", "A")
    mutations[SAMPLE] = "GENIE-" + pd.Series(centres) + "-" + mutations[SAMPLE]
    mutations["Context"] = "A" + mutations["Reference_Allele"].replace("-", "C") + "G"
    mutations.to_csv(tmp_path / "calls.maf", sep="\t", index=False)
    designs = {"A-400": large, "B-40": large[::10]}
    for name, regions in designs.items():
        regions.to_csv(tmp_path / f"{name}_GRCh37.bed", sep="\t", index=False, header=False)
    listed = [
        regions.assign(SEQ_ASSAY_ID=name, Feature_Type="exon", includeInPanel=True) for name, regions in designs.items()
    ]
    baits = [
        listed[0].assign(SEQ_ASSAY_ID="B-40", **one) for one in ({"includeInPanel": False}, {"Feature_Type": "intron"})
    ]
    pd.concat(listed + baits).to_csv(tmp_path / "genomic_information.txt", sep="\t", index=False)
    names = pd.Index([*mutations[SAMPLE].unique(), "GENIE-C-P1"])
    panels = names.str[6].map({"A": "A-400", "B": "B-40", "C": "C-5"})
    sheet = pd.DataFrame({"PATIENT_ID": names + "p", "SAMPLE_ID": names, "SEQ_ASSAY_ID": panels})
    (tmp_path / "clinical.txt").write_text("#Patient\tSample\tAssay\n#1\t1\t1\n" + sheet.to_csv(sep="\t", index=False))
    return tmp_path


def predictions(folder, name, *options):
    words = ["signatures", "predict", folder / "calls.maf", "--assay", "panel", *options, "--no-report", "--quiet"]
    assert run([*map(str, words), "-o", str(folder / name)]) == 0
    return pd.read_csv(folder / name / "predictions.tsv", sep="\t", index_col=0)


def test_a_mixture_gives_what_each_panel_does_alone(genie):
    beds, sheet = sorted(genie.glob("*.bed")), genie / "clinical.txt"
    mixed = predictions(genie, "one", "--regions", genie / "genomic_information.txt", "--panels", sheet)
    pd.testing.assert_frame_equal(
        mixed, predictions(genie, "two", "--regions", beds[0], "--regions", beds[1], "--panels", sheet)
    )
    counts = count_variants(genie / "calls.maf", regions=beds, panels=sheet).sbs96
    mutations = pd.read_csv(genie / "calls.maf", sep="\t")
    for centre, bed in zip("AB", beds, strict=True):
        mutations[mutations[SAMPLE].str[6] == centre].to_csv(genie / "calls.maf", sep="\t", index=False)
        alone = predictions(genie, centre, "--regions", bed)
        pd.testing.assert_frame_equal(mixed.loc[alone.index], alone, check_dtype=False)
        pd.testing.assert_frame_equal(
            counts.loc[alone.index], count_variants(genie / "calls.maf", regions=bed).sbs96.loc[alone.index]
        )
    assert mixed.groupby(mixed.index.str[6])["status_MMRd"].agg(set).tolist()[0] == {"deficient", "proficient"}
    assert "proficient" not in set(mixed["status_MMRd"][mixed.index.str[6] == "B"])


@pytest.mark.parametrize(
    ("regions", "panels", "words"),
    [
        ("A-400_GRCh37.bed", None, "GENIE's centres"),
        ("genomic_information.txt", None, "targets of 2 panels"),
        ("A-400_GRCh37.bed", "clinical.txt", "read on the panel 'B-40'"),
        ("genomic_information.txt", {"GENIE-A-P1": "A-400"}, "No panel is given for 15 samples"),
        (None, "clinical.txt", "needs the panels' targets"),
    ],
)
def test_a_tumour_is_never_measured_against_another_panel(genie, regions, panels, words):
    paths = {
        key: genie / name if isinstance(name, str) else name for key, name in (("regions", regions), ("panels", panels))
    }
    with pytest.raises(InputError, match=words):
        predict_tumours(read_mutations(genie / "calls.maf", **paths), assay="panel")


def test_whole_genes_are_refused_as_the_regions_of_coding_mutations():
    genes, table = REGIONS.assign(end=STARTS + 50_000), calls("P", 300, 30, 0)
    assert len(flags(table.assign(coding=np.arange(30) < 2), regions=genes)) == 30
    assert len(flags(table.assign(coding=True))) == 30
    with pytest.raises(InputError, match="15 Mb of the regions are too long"):
        flags(table.assign(coding=True), regions=genes)


def test_the_regions_of_a_panel_take_nothing_from_the_exomes_beside_it(genie):
    mutations = pd.read_csv(genie / "calls.maf", sep="\t")
    names = pd.Index(mutations[SAMPLE].unique(), name="sample")
    assays = pd.Series(np.where(names.str[6] == "A", "WXS", "panel"), names, name="assay")
    assays.to_csv(genie / "assays.csv")
    bed = genie / "B-40_GRCh37.bed"
    words = ["signatures", "predict", genie / "calls.maf", "--assays", genie / "assays.csv", "--regions", bed]
    assert run([*map(str, words), "--no-report", "--quiet", "-o", str(genie / "out")]) == 0
    found = pd.read_csv(genie / "out/predictions.tsv", sep="\t", index_col=0)
    kept = found["n_mutations"] / count_variants(genie / "calls.maf").sbs96.sum(axis=1)
    assert (kept[assays == "WXS"] == 1).all() and kept[assays == "panel"].mean() < 0.3
    in_python = predict_tumours(read_mutations(genie / "calls.maf", regions=bed, panels=assays), assay=assays)
    assert in_python.predictions["reason"].equals(found["reason"])


def test_cbioportals_matrix_names_the_panels_as_genies_table_does(genie):
    table = pd.read_csv(genie / "clinical.txt", sep="\t", comment="#")
    matrix = pd.DataFrame({"SAMPLE_ID": table["SAMPLE_ID"], "mutations": table["SEQ_ASSAY_ID"], "cna": "NA"})
    matrix.to_csv(genie / "matrix.txt", sep="\t", index=False)
    one, other = (
        read_mutations(genie / "calls.maf", regions=genie / "genomic_information.txt", panels=genie / name)["panels"]
        for name in ("matrix.txt", "clinical.txt")
    )
    assert one.equals(other) and set(one["panel"]) == {"A-400", "B-40"}
