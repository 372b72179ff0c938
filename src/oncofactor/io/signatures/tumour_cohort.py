"""Read the public data folders that the built-in tumour model is made from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from oncofactor.io.files import PathLike
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.tables.reading import read_matrix, read_table, to_numbers
from oncofactor.io.variants.mutations import read_calls
from oncofactor.io.variants.regions import read_designs
from oncofactor.notes import logger, muted, noted
from oncofactor.signatures.channels import ID83, SBS96, check_catalogue
from oncofactor.signatures.spellings import CN48, SV32
from oncofactor.signatures.structure.scars import score_scars
from oncofactor.signatures.structure.segments import count_segments
from oncofactor.signatures.tumours import labels
from oncofactor.signatures.tumours.cohort import TumourCohort, join_labels
from oncofactor.signatures.tumours.footprint import learn_panel_genes
from oncofactor.signatures.tumours.panels import tally_calls
from oncofactor.signatures.variants.regions import region_size
from oncofactor.tables.columns import require_column

log = logger(__name__)

# These donors, with TCGA's STAD and BRCA patients, are kept for testing the model from outside.
RESERVED_PROJECTS = ("BRCA-US", "STAD-US")

_CORE = {
    "pcawg_labels": "wgs/pcawg_samples.tsv",
    "breast_labels": "wgs/breast560_samples.tsv",
    "exome_labels": "tcga/independent_truth_COAD_UCEC.tsv",
    "knockout_labels": "zou2021/samples.tsv",
    "knockouts": "zou2021/sbs96_counts.tsv",
    "pcawg": "wgs/pcawg_sbs96.tsv.gz",
    "pcawg_indels": "wgs/pcawg_id83.tsv.gz",
    "breast": "wgs/breast560_sbs96.tsv.gz",
    "COAD": "tcga/COAD_sbs96.tsv.gz",
    "UCEC": "tcga/UCEC_sbs96.tsv.gz",
    "exome_indels": "tcga/id83_counts.tsv.gz",
}
_MORE = {
    "tcga_labels": "cn/tcga_samples.tsv.gz",
    "tcga": "cn/tcga_exome_sbs96.tsv.gz",
    "tcga_indels": "cn/tcga_exome_id83.tsv.gz",
    "gastric_labels": "cohorts/gastric_hongkong_wgs_samples.tsv",
    "gastric": "cohorts/gastric_hongkong_wgs_sbs96.tsv.gz",
    "colorectal_labels": "cohorts/colorectal_genentech_wes_samples.tsv",
    "colorectal": "cohorts/colorectal_genentech_wes_sbs96.tsv.gz",
    "OV_segments": "cn/tcga_OV_ascat2_GRCh38.tsv.gz",
    "PRAD_segments": "cn/tcga_PRAD_ascat2_GRCh38.tsv.gz",
    "OV_cn48": "cn/tcga_OV_cn48_published.tsv.gz",
    "UCEC_cn48": "cn/tcga_UCEC_cn48_published.tsv.gz",
    "breast_sv32": "sv/pcawg_breast_sv32.tsv.gz",
    "ovary_sv32": "sv/pcawg_ovary_liver_sv32.tsv.gz",
    "breast_sv48": "sv/breast560_sv48.tsv.gz",
    "panel_labels": "panel/msk_impact_2017_samples.tsv.gz",
    "panel": "panel/msk_impact_2017.maf.gz",
    "panel_genes": "panel/panel_genes.tsv.gz",
    "IMPACT341": "panel/IMPACT341_GRCh37.bed.gz",
    "IMPACT410": "panel/IMPACT410_GRCh37.bed.gz",
}
_CORE_CREDITS = [
    "Repair-gene knockouts: Zou et al. 2021, Nature Cancer 2:643.",
    "PCAWG genomes: Alexandrov et al. 2020, Nature 578:94.",
    "BRCA1/2 status and CHORD calls: Nguyen et al. 2020, Nature Communications 11:5584.",
    "Breast genomes: Nik-Zainal et al. 2016, Nature 534:47; their labels: Davies et al. 2017, Nature Medicine 23:517.",
    "TCGA exomes: Ellrott et al. 2018, counted by Goossens et al. 2024 and Alexandrov et al. 2020.",
    "Their MSI status, subtypes and HRD scores: Liu et al. 2018, Bonneville et al. 2017, Knijnenburg et al. 2018.",
]
_MORE_CREDITS = [
    "TCGA's copy number: the GDC, by ASCAT (Van Loo et al. 2010); BRCA1/2 status: Riaz et al. 2017, Takamatsu et al.",
    "Gastric genomes: Wang et al. 2014. Colorectal exomes: Seshagiri et al. 2012.",
    "Structural variants: Li et al. 2020, Nik-Zainal et al. 2016, Funnell et al. 2019.",
    "MSK-IMPACT panels: Zehir et al. 2017; their MSIsensor scores: Gorelick et al. 2020, Yaeger et al. 2018, "
    "Janjigian et al. 2018, Nguyen et al. 2020.",
    "Contains information from cBioPortal's datahub, which is made available under the Open Database License.",
]
_PATIENT = 12


@noted
def read_tumour_cohort(folder: PathLike) -> TumourCohort:
    """Read the knockouts and the labelled tumours; docs/model-card.md lists the files.

    Parameters
    ----------
    folder : path
        The folder that holds ``signatures`` and ``tumours``, or the first of these.

    Returns
    -------
    TumourCohort
        For `oncofactor.signatures.build_tumour_model`.
    """
    files = _files(folder)
    with muted():
        cohort = _read_core(files)
        if "tcga" in files:
            cohort = _add_cohorts(cohort, files)
            return _add_panels(replace(cohort, structure=_read_structure(files)), files)
    log.warning(
        "There is no folder tumours beside signatures, so the model will not use copy number or rearrangements."
    )
    return cohort


def cohort_files(folder: PathLike) -> list[Path]:
    """Every file that `read_tumour_cohort` opens."""
    return list(_files(folder).values())


def _files(folder: PathLike) -> dict[str, Path]:
    core = inner if (inner := Path(folder) / "signatures").is_dir() else Path(folder)
    more = core.absolute().parent / "tumours"
    files = {name: core / file for name, file in _CORE.items()}
    return files | {name: more / file for name, file in _MORE.items() if (more / "cn").is_dir()}


def _read_core(files: dict[str, Path]) -> TumourCohort:
    pcawg = _labels(files["pcawg_labels"], ["cancer_type", "project", "donor", "brca_biallelic", "chord_status"])
    pcawg = pcawg[~pcawg["project"].isin(RESERVED_PROJECTS)]
    genomes, breast = _counts(files["pcawg"]).loc[pcawg.index], _counts(files["breast"])
    exomes = _by_patient(_labels(files["exome_labels"], ["cohort", "msi_status", "subtype"], ["hrd_score"]))
    indels = pd.concat([_counts(files["pcawg_indels"], ID83), _by_patient(_counts(files["exome_indels"], ID83))])
    samples = join_labels(
        labels.label_pcawg(pcawg, genomes, indels),
        labels.label_breast(_labels(files["breast_labels"], ["hrd_label", "chord_status"]), breast, genomes),
        labels.label_exomes(exomes[exomes["cohort"].isin(["COAD", "UCEC"])]),
    )
    counts = pd.concat([genomes, breast, *(_by_patient(_counts(files[name])) for name in ("COAD", "UCEC"))])
    knockouts = _counts(files["knockouts"]).groupby(_labels(files["knockout_labels"], ["gene"])["gene"]).mean()
    return TumourCohort(
        counts.loc[samples.index], indels[indels.index.isin(samples.index)], samples, knockouts, _CORE_CREDITS
    )


def _add_cohorts(cohort: TumourCohort, files: dict[str, Path]) -> TumourCohort:
    numbers = ["mantis", "msisensor", "knijnenburg_hrd_score", "takamatsu_hrd_score", "ov_somatic_or_methylated"]
    tcga = labels.label_tcga(_labels(files["tcga_labels"], ["cohort", *labels.HR_GENES], numbers))
    others = tcga[~tcga.index.isin(cohort.samples.index)]
    samples = join_labels(
        cohort.samples.fillna({"brca": tcga["brca"]}),
        others,
        labels.label_msi(_labels(files["gastric_labels"], ["msi"]), "gastric", "Stomach", "genome"),
        labels.label_msi(_labels(files["colorectal_labels"], ["msi"]), "colorectal", "ColoRect", "exome"),
    )
    exomes, indels = _counts(files["tcga"]), _counts(files["tcga_indels"], ID83)
    counts = [
        cohort.counts,
        exomes.reindex(others.index, fill_value=0),
        _counts(files["gastric"]),
        _counts(files["colorectal"]),
    ]
    return replace(
        cohort,
        counts=pd.concat(counts).loc[samples.index],
        indels=pd.concat([cohort.indels, indels[indels.index.isin(others.index)]]),
        samples=samples,
        credits=[*cohort.credits, *_MORE_CREDITS],
    )


def _read_structure(files: dict[str, Path]) -> dict[str, pd.DataFrame]:
    segments = pd.concat([read_table(files[f"{name}_segments"]) for name in ("OV", "PRAD")], ignore_index=True)
    segments = segments.rename(columns={"patient": "sample"})
    # These are by type, size and microhomology, in SV32's order. The model does not ask which are clustered.
    by_size = read_matrix(files["breast_sv48"]).groupby(lambda name: name.rsplit(":", 1)[0], sort=False).sum().T
    unclustered = by_size.set_axis(list(SV32[16:]), axis=1).reindex(columns=list(SV32), fill_value=0)
    return {
        "scars": score_scars(segments, build="GRCh38"),
        "CN48": pd.concat(
            [count_segments(segments), *(_counts(files[f"{name}_cn48"], CN48) for name in ("OV", "UCEC"))]
        ),
        "SV32": pd.concat([*(_counts(files[f"{name}_sv32"], SV32) for name in ("breast", "ovary")), unclustered]),
    }


def _add_panels(cohort: TumourCohort, files: dict[str, Path]) -> TumourCohort:
    words = ["patient", "cancer_type", "panel", "msisensor_source", "mmr_ihc"]
    samples = labels.label_panels(_labels(files["panel_labels"], words, ["msisensor"]))
    sizes = {name: region_size(*read_designs(files[name]).values()) / 1e6 for name in samples["panel"].unique()}
    calls = read_calls(files["panel"])
    return replace(
        cohort,
        panels=tally_calls(calls).join(samples.assign(megabases=samples["panel"].map(sizes)), how="inner"),
        panel_genes=learn_panel_genes(calls[calls["sample"].isin(samples.index)], read_table(files["panel_genes"])),
    )


def _by_patient(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(table.index.str[:_PATIENT])


def _counts(path: Path, channels: Sequence[str] = SBS96) -> pd.DataFrame:
    return check_catalogue(read_catalogue(path), channels, counts=True, name=str(path))


def _labels(path: Path, words: Sequence[str], numbers: Sequence[str] = ()) -> pd.DataFrame:
    """Some columns of a table whose first names the sample."""
    table = read_table(path)
    columns = {name: table[require_column(table, name)] for name in words}
    columns |= {name: to_numbers(table, require_column(table, name)) for name in numbers}
    return pd.DataFrame(columns).set_axis(pd.Index(table.iloc[:, 0], name="sample"))
