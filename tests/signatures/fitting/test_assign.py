import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy.fitting import scores
from benchmarks.learn_priors.cohorts import pcawg
from oncofactor.errors import InputError
from oncofactor.io.signatures.catalogues import read_catalogue, read_signatures
from oncofactor.runtime.runner import execution
from oncofactor.signatures.assay import correct_signatures
from oncofactor.signatures.channels import DBS78, ID83, SBS96
from oncofactor.signatures.fitting.assign import assign_signatures
from oncofactor.signatures.fitting.priors import cuts_by_name
from oncofactor.signatures.fitting.tissues import find_tissue
from oncofactor.signatures.simulation import invent_signatures, simulate_tumours


@pytest.fixture(scope="module")
def cohort():
    return simulate_tumours(10, 80, prevalence=0.3, dispersion=0.02)


@pytest.fixture(scope="module")
def cosmic(data):
    return read_signatures(data / "signatures/reference/COSMIC_v3.2_SBS_GRCh37.txt")


@pytest.mark.parametrize("channels", [SBS96, DBS78, ID83, [f"bin{i}" for i in range(48)]])
def test_planted_exposures_are_found_in_any_channels(channels):
    counts, signatures, truth = simulate_tumours(invent_signatures(10, channels), 50, prevalence=0.3)
    result = assign_signatures(counts, signatures)
    assert scores(result.exposures, truth).mean() > 2.9
    np.testing.assert_allclose(result.exposures.sum(axis=1), counts.sum(axis=1))
    assert (result.fit["flag"] == "ok").all()


def test_the_attribution_benchmark(data):
    folder = data / "signatures/attribution"
    counts, reference = read_catalogue(folder / "counts.tsv"), read_signatures(folder / "signatures.tsv")
    truth = pd.read_csv(folder / "true_exposures.tsv", sep="\t", index_col=0)
    found = [
        assign_signatures(counts[counts.index.str.startswith(cancer)], reference, only=names).exposures
        for cancer, names in pd.read_csv(folder / "candidates.tsv", sep="\t").itertuples(index=False)
    ]
    assert np.mean([scores(exposures, truth) for exposures in found]) > 2.76


def test_batch_order_and_threads_change_nothing(cohort):
    counts, signatures, _ = cohort
    with execution(threads=2):
        batch = assign_signatures(counts, signatures, intervals=True)
    with execution(threads=1):
        few = assign_signatures(counts.iloc[[70, 3], ::-1], signatures.iloc[:, ::-1], intervals=True)
    pd.testing.assert_frame_equal(few.exposures, batch.exposures.iloc[[70, 3]], check_exact=True)
    pd.testing.assert_frame_equal(few.fit, batch.fit.iloc[[70, 3]], check_exact=True)
    np.testing.assert_array_equal(few.intervals.low, batch.intervals.low[[70, 3]])
    reversed_reference = assign_signatures(counts, signatures.iloc[::-1]).exposures
    pd.testing.assert_frame_equal(
        reversed_reference[signatures.index].rename_axis(columns=None), batch.exposures, atol=0.1
    )


def test_intervals_hold_the_estimate_and_most_true_values(cohort):
    table = assign_signatures(cohort.counts, cohort.signatures, intervals=True).activities()
    truth = cohort.exposures.stack().loc[list(zip(table["sample"], table["signature"], strict=True))].to_numpy()
    assert table["exposure"].between(table["low"], table["high"]).all()
    totals = (cohort.counts.sum(axis=1) / cohort.exposures.sum(axis=1))[table["sample"]].to_numpy()
    assert pd.Series(truth * totals).between(table["low"] - 1e-6, table["high"] + 1e-6).mean() > 0.88


def test_flags(cohort, caplog):
    signatures = cohort.signatures
    means = {"whole": 3000 * signatures.iloc[0], "foreign": 1500 * (signatures.iloc[0] + signatures.iloc[1])}
    means |= {"empty": 0 * signatures.iloc[0], "few": 12 * signatures.iloc[0]}
    counts = pd.DataFrame(means).T.apply(np.random.default_rng(0).poisson)
    result = assign_signatures(counts, signatures, exclude=[signatures.index[1]], intervals=True)
    assert list(result.fit["flag"]) == ["ok", "unexplained", "no mutations", "few mutations"]
    assert not result.exposures.loc["empty"].any()
    assert "do not explain 'foreign'" in caplog.text


def test_exomes_and_genomes_in_one_run(cosmic):
    reference = cosmic.loc[["SBS1", "SBS2", "SBS4", "SBS5", "SBS13", "SBS18"]]
    truth = np.array([4000, 0, 10_000, 6000, 0, 0])
    counts = pd.DataFrame({"g": truth @ reference, "e": truth @ correct_signatures(reference, "exome")}).T.round()
    result = assign_signatures(counts, reference, assay={"g": "WGS", "e": "exome"})
    np.testing.assert_allclose(result.exposures, [truth, truth], rtol=0.01)
    assert result.headline()["assays"] == {"genome": 1, "exome": 1}
    assert abs(assign_signatures(counts, reference, assay="genome").exposures.at["e", "SBS1"] - 4000) > 200


def test_an_exome_reference_is_not_corrected_twice(data):
    reference = read_signatures(data / "signatures/reference/COSMIC_v3.2_SBS_GRCh37_exome.txt")
    counts = (5000 * reference.loc[["SBS5"]]).round()
    assert assign_signatures(counts, reference, assay="exome").fit["cosine"].item() > 0.999
    twice = assign_signatures(counts, reference, only=["SBS5"], assay="exome", reference_assay="genome")
    assert twice.fit["cosine"].item() < 0.97


@pytest.mark.parametrize("name", ["SBS10a", "SBS31", "SBS44", "SBS88"])
def test_a_rare_signature_is_still_found_in_the_whole_catalogue(cosmic, name):
    means = np.array([300, 1500, 1200]) @ cosmic.loc[["SBS1", "SBS5", name]]
    counts = pd.DataFrame(np.random.default_rng(0).poisson(means, (50, 96)), columns=cosmic.columns)
    active = (assign_signatures(counts, cosmic).exposures > 0).sum()
    assert active[name] == 50
    assert active.drop(["SBS1", "SBS5", name]).sum() <= 10


def test_bad_input_is_refused_by_name(cohort):
    counts, signatures, _ = cohort
    for arguments, options, message in [
        ((counts / 7, signatures), {}, "not counts"),
        ((counts.iloc[:, 1:], signatures), {}, r"A\[C>A\]A"),
        ((counts, invent_signatures(3, ID83)), {}, "same kind of mutation"),
        ((counts, signatures.mul([0] + [1] * 9, axis=0)), {}, "'Planted01' holds only zeros"),
        ((counts, signatures), {"only": ["Planted1"]}, "no signature 'Planted1'.*'Planted10'"),
        ((counts, signatures), {"only": ["planted01"], "exclude": ["Planted01"]}, "No signature"),
        ((counts, signatures), {"assay": {"Tumour01": "exome"}}, "Tumour02"),
        ((counts, signatures), {"assay": "panel"}, "genome or exome"),
        ((counts, signatures), {"tissue": "moon"}, "no prior for the tissue 'moon'.*breast"),
        ((counts, signatures), {"tissue": {"Nobody": "lung"}}, "No sample"),
        ((counts, signatures), {"tissue": "lung", "flat_prior": True}, "one of the two"),
        (({"ID83": counts}, signatures), {}, "SBS96 counts are needed"),
    ]:
        with pytest.raises(InputError, match=message):
            assign_signatures(*arguments, **options)


def test_real_genomes_get_sbs3_where_recombination_fails(cosmic):
    counts, samples = pcawg()
    samples = samples[(samples["chord_status"] == "HR_deficient") | (np.arange(len(samples)) % 5 == 0)]
    result = assign_signatures(counts.loc[samples.index], cosmic)
    rates = (result.exposures["SBS3"] > 0).groupby(samples["chord_status"]).mean()
    assert rates["HR_deficient"] > 0.75 and rates["HR_proficient"] < 0.07
    assert (result.fit["assay"] == "genome").mean() > 0.99
    cuts = cuts_by_name(cosmic.index)
    assert ((cuts < 0.5) == (cosmic.index == "SBS3")).all()
    assert (result.exposures > 0).equals(result.probabilities >= cuts)
    assert result.prevalence().loc["SBS31", ["cause", "group"]].tolist() == ["platinum drugs", "therapy"]


def test_exomes_are_told_from_genomes(cosmic):
    reference = cosmic.loc[["SBS1", "SBS2", "SBS4", "SBS5", "SBS7a", "SBS13", "SBS18", "SBS40"]]
    options = {"prevalence": [1, 0.3, 0.3, 1, 0, 0.3, 0.3, 0.3], "mutations": 400}
    genomes = simulate_tumours(reference, 25, **options).counts
    exomes = simulate_tumours(correct_signatures(reference, "exome"), 25, **options, seed=1).counts.add_prefix(
        "e", axis=0
    )
    assert set(assign_signatures(genomes, reference).fit["assay"]) == {"genome"}
    told = assign_signatures(exomes, reference)
    pd.testing.assert_frame_equal(told.exposures, assign_signatures(exomes, reference, assay="WES").exposures)
    assert "look like exomes" in told.notes[0]
    mixed = assign_signatures(pd.concat([genomes, exomes]), reference)
    assert (mixed.fit["assay"] == ["genome"] * 25 + ["exome"] * 25).mean() > 0.9
    assert "told apart" in mixed.notes[0]


@pytest.mark.parametrize(("usual", "stray"), [("genome", "exome"), ("exome", "genome")])
def test_a_few_samples_of_the_other_assay_are_noticed(cosmic, usual, stray):
    reference = cosmic.loc[["SBS1", "SBS2", "SBS4", "SBS5", "SBS13", "SBS18", "SBS40"]]

    def sequenced(assay, n, mutations):
        options = {"prevalence": [1, 0.3, 0.3, 1, 0.3, 0.3, 0.3], "mutations": mutations, "burden_spread": 0.3}
        counts = simulate_tumours(correct_signatures(reference, assay), n, **options, seed=n).counts
        return counts.add_prefix(f"{assay}{mutations}", axis=0)

    sizes = {"genome": 5000, "exome": 100}
    strays = pd.concat([sequenced(stray, 2, 1500), sequenced(stray, 1, sizes[stray])])
    result = assign_signatures(pd.concat([sequenced(usual, 150, sizes[usual]), strays]), reference)
    assert list(result.fit["assay"]) == [usual] * 150 + [stray] * 3
    assert any("told apart" in note and strays.index[0] in note for note in result.notes)


def test_a_sample_that_could_be_of_either_assay_is_flagged(cosmic):
    reference = cosmic.loc[["SBS1", "SBS5"]]
    counts = simulate_tumours(reference, 40, prevalence=1, mutations=5000).counts
    counts.iloc[0] = (60 * (reference.iloc[1] + correct_signatures(reference, "exome").iloc[1])).round()
    assert list(assign_signatures(counts, reference).fit["flag"]) == ["assay unclear"] + ["ok"] * 39
    assert set(assign_signatures(counts, reference, assay="genome").fit["flag"]) == {"ok"}


def test_a_tissue_moves_only_its_own_samples(cosmic):
    means = np.array([3, 25, 12]) @ cosmic.loc[["SBS1", "SBS5", "SBS4"]]
    counts = pd.DataFrame(np.random.default_rng(0).poisson(means, (30, 96)), columns=cosmic.columns).add_prefix(
        "s", axis=0
    )
    tissues = pd.Series(["LUAD", "Prostate", "Testis"] * 10, counts.index)
    given, plain = (assign_signatures(counts, cosmic, assay="genome", tissue=tissue) for tissue in (tissues, None))
    change = (given.probabilities["SBS4"] - plain.probabilities["SBS4"]).groupby(tissues).mean()
    assert change["LUAD"] > 0.1 and change["Prostate"] < 0 and change["Testis"] == 0
    assert "no prior for 'Testis'" in str(given.notes)


@pytest.mark.parametrize(
    ("name", "tissue"),
    [
        ("Breast-AdenoCA", "breast"),
        ("TCGA-COAD", "colorectal"),
        ("Panc-Endocrine", "neuroendocrine"),
        ("Large intestine", "colorectal"),
        ("Diffuse large B-cell lymphoma", "lymphoid"),
        ("Uveal melanoma", None),
    ],
)
def test_names_of_tissues(name, tissue):
    assert find_tissue(name) == tissue


def test_mutations_probabilities_add_up_to_the_exposures(cohort):
    counts = cohort.counts[:3]
    cells = counts.rename_axis(index="sample", columns="channel").stack()
    mutations = cells.index.repeat(cells).to_frame(index=False).assign(kind="SBS96")
    assays = dict(zip(counts.index, ["genome", "exome", "genome"], strict=True))
    result = assign_signatures({"SBS96": counts, "mutations": mutations}, cohort.signatures, assay=assays)
    found = result.exposures.loc[:, result.exposures.any()]
    table = result.mutations
    np.testing.assert_allclose(table.groupby("sample")[list(found)].sum(), found, rtol=1e-3, atol=0.05)
    assert (table["signature"] == table[list(found)].idxmax(axis=1)).all()
