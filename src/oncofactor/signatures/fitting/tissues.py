"""The tissues that there are priors for, and the names that people give them."""

import re
from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import find_column, require_column
from oncofactor.tables.samples import align_rows

log = logger(__name__)

Tissue: TypeAlias = "str | Mapping[str, str] | pd.Series[str] | pd.DataFrame"

# Each tissue's other words: adjectives, tumour types, and the codes of TCGA and PCAWG.
_WORDS = {
    "biliary": "bile gallbladder cholangiocarcinoma chol",
    "bladder": "urothelial urothelium urinary blca",
    "bone": "soft softtissue sarcoma osteosarcoma liposarcoma leiomyosarcoma sarc",
    "brain": "cns nervous glioma glioblastoma astrocytoma medulloblastoma gbm lgg",
    "breast": "mammary brca",
    "cervix": "cervical cesc",
    "colorectal": "colon rectum rectal colorect colorectum bowel large crc coad read coadread",
    "head": "neck oral oropharyngeal oropharynx larynx hnsc hnscc",
    "kidney": "renal rcc kirc kirp kich",
    "liver": "hepatocellular hcc lihc",
    "lung": "nsclc sclc luad lusc",
    "lymphoid": "lymph lymphoma myeloma cll dlbc dlbcl",
    "myeloid": "aml laml mds mpn",
    "neuroendocrine": "net endocrine",
    "oesophagus": "esophagus oesophageal esophageal eso esca",
    "ovary": "ovarian ov",
    "pancreas": "pancreatic panc paad pdac",
    "prostate": "prost prad",
    "skin": "melanoma cutaneous skcm",
    "stomach": "gastric stad",
    "thyroid": "thy thca",
    "uterus": "uterine endometrium endometrial ucec ucs",
}
TISSUES = tuple(_WORDS)
_TISSUE_OF = {word: tissue for tissue, words in _WORDS.items() for word in (tissue, *words.split())}
# A melanoma of these places sees no sunlight.
_NOT_SKIN = {"uveal", "ocular", "mucosal"}
_COLUMNS = ("tissue", "organ", "cancer_type", "tumour_type", "tumor_type", "primary_site", "cohort")


def find_tissue(name: object) -> str | None:
    """The one of `TISSUES` that a name such as ``Breast-AdenoCA`` or ``LUAD`` stands for, if there is one."""
    words = re.findall(r"[a-z]+", str(name).lower())
    found = [_TISSUE_OF[word] for word in words if word in _TISSUE_OF and (word != "large" or "intestine" in words)]
    if not found or _NOT_SKIN.intersection(words):
        return None
    return "neuroendocrine" if "neuroendocrine" in found and "lung" not in found else found[0]


def sample_tissues(tissue: Tissue, samples: pd.Index) -> "pd.Series[str]":
    """The tissue of each sample, from one name for all or by sample; missing where it is not known."""
    known = f"The tissues are {', '.join(TISSUES)}"
    if isinstance(tissue, str):
        if (found := find_tissue(tissue)) is None:
            raise InputError(f"There is no prior for the tissue {tissue!r}. {known}. Name one, or leave it out.")
        return pd.Series(found, samples, name="tissue")
    given = _given_tissues(
        tissue if isinstance(tissue, pd.DataFrame) else pd.DataFrame({"tissue": tissue}).rename(str), samples
    )
    tissues = given.map({name: find_tissue(name) for name in given.dropna().unique()}).rename("tissue")
    if tissues.isna().all():
        raise InputError(f"There is no prior for {examples(given.dropna().unique())}. {known}. Use those names.")
    if len(strange := given[tissues.isna()].dropna().unique()):
        log.warning("There is no prior for %s, so those samples may be of any tissue. %s.", examples(strange), known)
    return tissues


def _given_tissues(table: pd.DataFrame, samples: pd.Index) -> "pd.Series[str]":
    column = find_column(table, *_COLUMNS) or (table.columns[-1] if table.shape[1] == 2 else None)
    column = column or require_column(table, "tissue")
    return to_categories(align_rows(table, samples, what="the table of tissues", needed=[column]), column).astype(
        object
    )
