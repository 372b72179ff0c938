"""MMR status on gene panels, from files without contexts."""

import numpy as np
import pandas as pd
import pytest

from oncofactor.errors import InputError
from oncofactor.io.variants.mutations import read_calls, read_mutations
from oncofactor.signatures.channels import ID83, SBS96
from oncofactor.signatures.tumours.evidence import substitution_channels
from oncofactor.signatures.tumours.panels import tally_calls
from oncofactor.signatures.tumours.predict import predict_tumours
from tests.tumour_examples import calls, typical

COLUMNS = ["Tumor_Sample_Barcode", "Chromosome", "Start_Position", "Reference_Allele", "Tumor_Seq_Allele2"]
STABLE = {"C>T": 2, "G>T": 1, "A>G": 1}
UNSTABLE = {"C>T": 22, "G>T": 5, "A>G": 7, "A>-": 10, "->T": 3}


def maf(**tumours):
    changes = [(name, change) for name, counts in tumours.items() for change, n in counts.items() for _ in range(n)]
    rows = [(name, "1", 1000 + 50 * at, *change.split(">")) for at, (name, change) in enumerate(changes)]
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.fixture
def score(tmp_path):
    def score(*files, bed="1\t0\t1100000\n", assay="panel", **tumours):
        (tmp_path / "panel.bed").write_text(bed)
        maf(**tumours).to_csv(tmp_path / "calls.maf", sep="\t", index=False)
        tables = read_mutations([*[tmp_path / "calls.maf"] * bool(tumours), *files], regions=tmp_path / "panel.bed")
        found = predict_tumours(tables, assay=assay).predictions
        return found.loc[list(tumours)] if tumours else found

    return score


def vcf(path, counts):
    changes = [change.split(">") for change, n in counts.items() for _ in range(n)]
    anchored = [[f"G{allele.strip('-')}" for allele in pair] if "-" in pair else pair for pair in changes]
    lines = [f"chr1\t{1000 + 50 * at}\t.\t{ref}\t{alt}\t.\tPASS\t.\n" for at, (ref, alt) in enumerate(anchored)]
    path.write_text("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n" + "".join(lines))
    return path


def test_a_maf_gives_mmr_status_and_says_why(score):
    found = score(stable=STABLE, unstable=UNSTABLE, single={"C>G": 1}, indel={"A>-": 1})
    assert found["status_MMRd"].tolist() == ["proficient", "deficient", "proficient", "proficient"]
    assert set(found["status_HRd"]) == {"no-call"}
    assert found.loc["unstable", ["n_mutations", "n_indels"]].tolist() == [34, 13]
    assert "13 indels in 1.1 Mb is high" in found.at["unstable", "reason"]


def test_a_vcf_gives_what_the_maf_does_and_an_empty_one_no_call(score, tmp_path):
    found = score(vcf(tmp_path / "unstable.vcf", UNSTABLE), vcf(tmp_path / "empty.vcf", {}))
    pd.testing.assert_series_equal(found.loc["unstable"], score(stable=STABLE, unstable=UNSTABLE).loc["unstable"])
    assert found.at["empty", "reason"].startswith("MMR no-call: no mutations")


def test_a_doublet_counts_the_same_as_one_record_and_as_two():
    rows = [("one", "1", 10, "CC", "TT"), ("two", "1", 11, "G", "A"), ("two", "1", 10, "G", "A")]
    kinds = tally_calls(read_calls(pd.DataFrame(rows, columns=COLUMNS)))
    assert kinds[["C>T", "adjacent"]].to_numpy().tolist() == [[2, 1]] * 2


def test_hypermutators_without_indels_are_not_cleared(score):
    found = score(
        treated={"C>T": 90, "C>A": 2, "A>-": 1},
        sunlit={"C>T": 80, "CC>TT": 6, "A>-": 1},
        bare=UNSTABLE | {"A>-": 0, "->T": 0},
    )
    assert found["flags"].tolist() == ["temozolomide,FFPE", "", ""]
    assert found["status_MMRd"].tolist() == ["no-call", "proficient", "no-call"]


def test_a_pole_tumours_few_indels_are_not_mmr_deficiency(score):
    found = score(pole={"C>A": 120, "C>T": 180, "T>C": 60, "T>G": 50, "->T": 4, "A>-": 3})
    assert found[["flags", "status_MMRd"]].to_numpy().tolist() == [["POLE", "no-call"]]


def test_a_panels_catalogue_without_indels_is_never_deficient_and_cleared_only_if_quiet():
    spectrum = typical("ColoRect", "exome", MMRd=1)
    counts = pd.DataFrame(
        np.random.default_rng(0).multinomial([12, 80], spectrum / spectrum.sum()), columns=spectrum.index
    )
    counts.loc[2], counts.loc[3] = 0, 60 * (counts.columns == "T[C>G]A")
    counts.loc[2, ["T[C>G]A", "T[C>G]T"]] = 4
    found = calls({"SBS96": counts, "regions": pd.DataFrame({"start": [0], "end": [1_100_000], "panel": "A"})}, "panel")
    assert found["status_MMRd"].tolist() == ["no-call", "no-call", "proficient", "no-call"]


@pytest.mark.parametrize("seed", range(3))
def test_inherited_variants_or_formalin_make_no_stable_panel_deficient(score, seed):
    rng = np.random.default_rng(seed)
    inherited = {"C>T": 42, "T>C": 28, "C>G": 10, "C>A": 7, "T>G": 5, "T>A": 3, "A>-": 2, "->T": 2, "AAG>-": 3}
    tumours = {f"g{n}": {change: rng.poisson(n * mean) for change, mean in inherited.items()} for n in (1, 3, 8)}
    tumours |= {f"f{n}": {"C>T": n, "G>T": 1, "A>G": 1, "A>-": 2} for n in rng.integers(40, 300, 2)}
    found = score(**tumours, unstable=UNSTABLE | {"C>T": 60})
    assert found["status_MMRd"].tolist() == ["no-call"] * len(tumours) + ["deficient"]
    assert found["flags"].str.extract("(germline|FFPE)")[0][:-1].str[0].str.lower().tolist() == [n[0] for n in tumours]
    assert (found["p_MMRd"][:3] < 0.5).all()


def test_contexts_tell_temozolomide_from_formalin_on_a_panel():
    counts = pd.DataFrame([5 * substitution_channels(pattern) for pattern in ("..C>T.[CT]", "..C>T..")], columns=SBS96)
    regions = pd.DataFrame({"start": [0], "end": [1_100_000], "panel": "A"})
    found = calls({"SBS96": counts, "ID83": pd.DataFrame(0, counts.index, ID83), "regions": regions}, "panel")
    assert found["flags"].tolist() == ["temozolomide", "FFPE"]


def test_a_hotspot_panel_gives_no_call_either_way(score):
    found = score(bed="1\t0\t20000\n", driver={"A>-": 1, "C>T": 2}, quiet={"C>A": 1})
    assert set(found["status_MMRd"]) == {"no-call"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bed": "1\t5000000\t6100000\n"}, "outside the regions"),
        ({"bed": "1\t0\t40000000\n"}, "no gene panel"),
        ({"assay": "exome"}, "genome"),
    ],
)
def test_the_wrong_regions_or_assay_are_refused(score, options, message):
    with pytest.raises(InputError, match=message):
        score(stable=STABLE, unstable=UNSTABLE, **options)


@pytest.mark.parametrize(("fraction", "status"), [(0.25, "deficient"), (np.nan, "deficient"), (0.5, "no-call")])
def test_a_doubtful_deficiency_must_not_rest_on_substitutions_that_may_be_inherited(fraction, status):
    table = read_calls(maf(doubtful={"C>T": 12, "T>C": 5, "C>A": 2, "A>-": 2}, sure=UNSTABLE)).assign(vaf=fraction)
    regions = pd.DataFrame({"chrom": ["1"], "start": 0, "end": 1_100_000, "panel": "A"})
    assert calls({"calls": table, "regions": regions}, "panel")["status_MMRd"].tolist() == [status, "deficient"]


def test_false_indels_make_no_stable_panel_deficient(score):
    found = score(**{f"s{n}": STABLE | {"A>-": 2 * n, "->T": n} for n in (2, 5, 30)}, unstable=UNSTABLE)
    assert found["status_MMRd"].tolist() == ["no-call"] * 3 + ["deficient"]
    assert found["flags"].tolist() == ["", "indels", "indels", ""]


@pytest.mark.parametrize(("fraction", "status"), [(0.25, "proficient"), (np.nan, "proficient"), (0.055, "no-call")])
def test_a_panel_whose_mutations_are_barely_detected_is_not_cleared(fraction, status):
    table = read_calls(maf(few={"C>T": 3, "T>C": 1, "A>-": 1})).assign(vaf=fraction)
    regions = pd.DataFrame({"chrom": ["1"], "start": 0, "end": 1_100_000, "panel": "A"})
    assert calls({"calls": table, "regions": regions}, "panel")["status_MMRd"].item() == status
