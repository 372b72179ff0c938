"""How each public table's annotations become the labels that a tumour model learns from."""

import numpy as np
import pandas as pd

from oncofactor.signatures.channels import ID83
from oncofactor.signatures.tumours.evidence import (
    MICROHOMOLOGY_DELETIONS,
    REPEAT_DELETIONS,
    REPEAT_INDELS,
    count_indels,
)

HR_GENES = ["BRCA1", "BRCA2", "RAD51C", "RAD51D", "PALB2"]
# The scar score from which a tumour is taken to be HR-deficient in the clinic, and that under which it is clearly not.
SCARRED, UNSCARRED = 42, 25

# BRCA and STAD are absent: they are kept for testing the model from outside.
_TCGA_COHORTS = {
    "Adrenal": "ACC PCPG", "Biliary": "CHOL", "Bladder": "BLCA", "CNS": "GBM LGG", "Cervix": "CESC",
    "ColoRect": "COAD READ", "Eso": "ESCA", "Eye": "UVM", "Head": "HNSC", "Kidney": "KICH KIRC KIRP", "Liver": "LIHC",
    "Lung": "LUAD LUSC MESO", "Lymph": "DLBC", "Ovary": "OV", "Panc": "PAAD", "Prost": "PRAD", "Skin": "SKCM",
    "SoftTissue": "SARC", "Testis": "TGCT", "Thy": "THCA", "Thymus": "THYM", "Uterus": "UCEC UCS",
}  # fmt: skip
TCGA_TISSUES = {cohort: tissue for tissue, cohorts in _TCGA_COHORTS.items() for cohort in cohorts.split()}
_PANEL_TISSUES = {
    "Bladder": "Bladder", "Breast": "Breast", "Colorectal": "ColoRect", "Endometrial": "Uterus", "Glioma": "CNS",
    "Esophagogastric": "Stomach", "Lung": "Lung", "Melanoma": "Skin", "Ovarian": "Ovary", "Pancreatic": "Panc",
    "Prostate": "Prost", "Renal": "Kidney", "Sarcoma": "SoftTissue", "Thyroid": "Thy", "Head": "Head",
}  # fmt: skip
# Its terms allow testing alone.
_CLOSED_STUDY = "pancan_mimsi_msk_2024"

# One donor's two call sets differ in under 2% of their counts, and two donors in over 6%.
_SAME_DONOR = 0.04
# TCGA's other exomes are many, mostly quiet, and labelled by weaker evidence.
_OTHER_EXOMES = 0.2


def label_pcawg(samples: pd.DataFrame, counts: pd.DataFrame, indels: pd.DataFrame) -> pd.DataFrame:
    """Labels for PCAWG genomes. Where genetics gives none they come from indels, and doubtful tumours get none."""
    found = indels.loc[samples.index, list(ID83)].to_numpy()
    deleted, slipped = count_indels(found, REPEAT_DELETIONS), count_indels(found, REPEAT_INDELS)
    unstable = (slipped >= 5000) & (slipped >= 0.2 * counts.loc[samples.index].sum(axis=1))
    # A failed proofreader inserts at repeats more than it deletes; failed mismatch repair does the reverse.
    stable = (deleted < 1200) | ((deleted < 2500) & (deleted < 0.6 * slipped))
    joined = count_indels(found, MICROHOMOLOGY_DELETIONS) / (count_indels(found, ~REPEAT_INDELS) + 10)
    brca = samples["brca_biallelic"].map({"none": 0, "BRCA1": 1, "BRCA2": 1})
    chord = samples["chord_status"]
    deficient = (brca == 1) | (chord == "HR_deficient") | ((chord == "") & (joined > 0.3))
    return pd.DataFrame(
        {
            "source": "PCAWG",
            "tissue": samples["cancer_type"].str.split("-").str[0],
            "assay": "genome",
            "MMRd": np.select([unstable, stable], [1, 0], np.nan),
            "HRd": np.select([~stable, deficient, joined < 0.2], [np.nan, 1, 0], np.nan),
            "donor": samples["donor"].mask(samples["donor"] == "", samples.index.to_series()),
            "repeat": samples["donor"].duplicated(),
            "brca": brca,
        }
    )


def label_breast(samples: pd.DataFrame, counts: pd.DataFrame, pcawg_counts: pd.DataFrame) -> pd.DataFrame:
    """Labels for the breast genomes. One whose counts all but equal a PCAWG genome's is a repeat of that donor."""
    brca = samples["hrd_label"].map({"Control": 0, "HRd": 1})
    others = pcawg_counts.to_numpy()
    distances = [(abs(others - row).sum(axis=1) / (others + row).sum(axis=1)).min() for row in counts.to_numpy()]
    chord = samples["chord_status"].map({"HR_proficient": 0, "HR_deficient": 1})
    return pd.DataFrame(
        {
            "source": "breast",
            "tissue": "Breast",
            "assay": "genome",
            "MMRd": brca * 0,
            "HRd": brca.fillna(chord),
            "repeat": pd.Series(distances, counts.index) < _SAME_DONOR,
            "brca": brca,
        },
        samples.index,
    )


def label_exomes(samples: pd.DataFrame) -> pd.DataFrame:
    """Labels for the COAD and UCEC exomes. A stable tumour with few copy-number scars counts as HR-proficient."""
    msi = samples["msi_status"].map({"MSS": 0, "MSI-H": 1})
    return pd.DataFrame(
        {
            "source": samples["cohort"],
            "tissue": samples["cohort"].map(TCGA_TISSUES),
            "assay": "exome",
            "MMRd": msi,
            "HRd": np.where((msi == 0) & (samples["hrd_score"] < UNSCARRED), 0, np.nan),
            "pole": samples["subtype"].str.endswith("POLE"),
            "hrd_score": samples["hrd_score"],
        }
    )


def label_tcga(samples: pd.DataFrame) -> pd.DataFrame:
    """Labels for TCGA's patients: MSI where MANTIS and MSIsensor agree, and HR where genetics and scars do."""
    samples = samples[samples["cohort"].isin(list(TCGA_TISSUES))]
    mantis, sensor = samples["mantis"], samples["msisensor"]
    msi = np.select([(mantis > 0.4) & (sensor >= 3.5), (mantis <= 0.4) & (sensor < 3.5)], [1, 0], np.nan)
    score = samples["knijnenburg_hrd_score"].fillna(samples["takamatsu_hrd_score"])
    lost = samples[HR_GENES[:2]].eq("biallelic").any(axis=1) | (samples["ov_somatic_or_methylated"] == 1)
    intact = samples[HR_GENES].isin(["none", "vus", "monoallelic"]).all(axis=1)
    deficient, proficient = lost & (score >= SCARRED) & (msi != 1), ~lost & (score < UNSCARRED) & (msi == 0)
    return pd.DataFrame(
        {
            "source": "TCGA",
            "tissue": samples["cohort"].map(TCGA_TISSUES),
            "assay": "exome",
            "MMRd": msi,
            "HRd": np.select([deficient, proficient], [1, 0], np.nan),
            "brca": np.select([lost, intact], [1, 0], np.nan),
            "hrd_score": score,
            "weight": _OTHER_EXOMES,
        }
    )


def label_msi(samples: pd.DataFrame, source: str, tissue: str, assay: str) -> pd.DataFrame:
    """Labels for a cohort that has MSI status alone."""
    return pd.DataFrame(
        {"source": source, "tissue": tissue, "assay": assay, "MMRd": samples["msi"].map({"MSS": 0, "MSI-H": 1})}
    )


def label_panels(samples: pd.DataFrame) -> pd.DataFrame:
    """MSK-IMPACT tumours with a clear MSIsensor score. Patients with immunohistochemistry are kept for testing."""
    tested = samples["patient"].isin(samples["patient"][samples["mmr_ihc"] != ""])
    samples = samples[~tested & (samples["msisensor_source"] != _CLOSED_STUDY)]
    tissue = samples["cancer_type"].str.extract(f"({'|'.join(_PANEL_TISSUES)})")[0].map(_PANEL_TISSUES)
    state = np.select([samples["msisensor"] >= 10, samples["msisensor"] < 3], [1, 0], np.nan)
    return pd.DataFrame({"tissue": tissue.fillna(""), "panel": samples["panel"], "MMRd": state}).dropna()
