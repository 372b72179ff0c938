"""Read the public data folder that the built-in tumour model is made from."""

from pathlib import Path

import pandas as pd

from oncofactor.io.files import PathLike
from oncofactor.io.signatures.catalogues import read_catalogue
from oncofactor.io.tables.reading import read_table, to_numbers
from oncofactor.signatures.channels import ID83, SBS96, check_catalogue
from oncofactor.signatures.tumours.cohort import EXOME_TISSUES, TumourCohort, assemble_cohort
from oncofactor.tables.columns import require_column

_LABELS = {
    "pcawg": ("wgs/pcawg_samples.tsv", ["cancer_type", "project", "donor", "brca_biallelic", "chord_status"]),
    "breast": ("wgs/breast560_samples.tsv", ["hrd_label", "chord_status"]),
    "exomes": ("tcga/independent_truth_COAD_UCEC.tsv", ["cohort", "msi_status", "subtype", "hrd_score"]),
    "knockouts": ("zou2021/samples.tsv", ["gene"]),
}
_COUNTS = {
    "pcawg": (SBS96, ["wgs/pcawg_sbs96.tsv.gz"]),
    "breast": (SBS96, ["wgs/breast560_sbs96.tsv.gz"]),
    "exomes": (SBS96, [f"tcga/{cohort}_sbs96.tsv.gz" for cohort in EXOME_TISSUES]),
    "knockouts": (SBS96, ["zou2021/sbs96_counts.tsv"]),
    "pcawg_indels": (ID83, ["wgs/pcawg_id83.tsv.gz"]),
    "exome_indels": (ID83, ["tcga/id83_counts.tsv.gz"]),
}


def read_tumour_cohort(folder: PathLike) -> TumourCohort:
    """The knockouts, PCAWG, the breast genomes and the COAD and UCEC exomes; docs/model-card.md lists the files."""
    root = Path(folder)
    labels = {name: _read_labels(root / file, columns) for name, (file, columns) in _LABELS.items()}
    counts = {
        name: pd.concat(
            check_catalogue(read_catalogue(root / file), channels, counts=True, name=file) for file in files
        )
        for name, (channels, files) in _COUNTS.items()
    }
    return assemble_cohort(labels, counts)


def cohort_files(folder: PathLike) -> list[Path]:
    """Every file that `read_tumour_cohort` opens."""
    names = [*(file for file, _ in _LABELS.values()), *(file for _, files in _COUNTS.values() for file in files)]
    return [Path(folder) / name for name in names]


def _read_labels(path: Path, columns: list[str]) -> pd.DataFrame:
    table = read_table(path)
    labels = pd.DataFrame({name: table[require_column(table, name)] for name in ["sample", *columns]})
    if "hrd_score" in columns:
        labels["hrd_score"] = to_numbers(table, "hrd_score")
    return labels.set_index("sample")
