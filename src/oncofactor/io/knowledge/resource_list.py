"""The public files that `resources fetch` can download: one fixed release of each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Download:
    """`checksum` is ``sha256:...`` or ``md5:...``, or None where no published one is known."""

    file: str
    url: str
    checksum: str | None = None
    size: int | None = None


@dataclass(frozen=True)
class Resource:
    """Files that are kept together in the cache, in a `folder` that names their release."""

    folder: str
    description: str
    licence: str
    downloads: tuple[Download, ...]


def _single(
    folder: str, description: str, licence: str, url: str, checksum: str | None = None, size: int | None = None
) -> Resource:
    file = url.partition("?")[0].rpartition("/")[2]
    return Resource(folder, description, licence, (Download(file, url, checksum, size),))


def _figshare(file: str, number: int, md5: str, size: int) -> Download:
    return Download(file, f"https://ndownloader.figshare.com/files/{number}", f"md5:{md5}", size)


def _cosmic(kind: str, version: str, commit: str, channels: str) -> Resource:
    return _single(
        f"cosmic-{version}",
        f"COSMIC {version} {channels} signatures, GRCh37, as SigProfilerAssignment ships them",
        "Not open: free for academic use; commercial use needs a licence from COSMIC",
        f"https://raw.githubusercontent.com/AlexandrovLab/SigProfilerAssignment/{commit}/SigProfilerAssignment/data/"
        f"Reference_Signatures/GRCh37/COSMIC_{version}_{kind}_GRCh37.txt",
    )


_BY = "CC BY 4.0"
_UCSC = "Public reference genome; see UCSC's conditions of use"
_MSIGDB = "https://data.broadinstitute.org/gsea-msigdb/msigdb/release/2024.1.Hs"
_STRING = "https://stringdb-downloads.org/download"
_CRISPR = (
    _figshare("Model.csv", 51065297, "675210d17675f3517b0ce39a3c274f16", 645_696),
    _figshare("CRISPRGeneEffect.csv", 51064667, "6edf7ade09b9b34199210b559d4745d3", 428_678_699),
)
_OMICS = (
    _figshare(
        "OmicsExpressionProteinCodingGenesTPMLogp1.csv", 51065489, "71794802b750ce77c422dad0720a40af", 506_628_654
    ),
    _figshare("OmicsCNGene.csv", 51065324, "4696565fa74dc805983bc278b4a41802", 1_394_554_236),
    _figshare("OmicsSomaticMutationsMatrixDamaging.csv", 51065747, "cb20fdbe1cf3b9b0d8ed4f53e1f399b6", 147_655_356),
    _figshare("OmicsSomaticMutationsMatrixHotspot.csv", 51065750, "a5aeb1deef897ead3c955c372148d840", 4_210_723),
)

RESOURCES = {
    "hgnc": _single(
        "hgnc-2025-07-01",
        "HGNC gene names, 2025-07-01 (Seal 2023)",
        "CC0",
        "https://storage.googleapis.com/public-download-files/hgnc/archive/archive/quarterly/tsv/"
        "hgnc_complete_set_2025-07-01.txt",
    ),
    "hallmark": _single(
        "msigdb-2024.1",
        "Hallmark gene sets, MSigDB 2024.1 (Liberzon 2015)",
        _BY,
        f"{_MSIGDB}/h.all.v2024.1.Hs.symbols.gmt",
        "sha256:ee2463540042078bfa3f67828e1e223bb354446d9fbb4d22845866835ba5c772",
        48_690,
    ),
    "reactome": _single(
        "msigdb-2024.1",
        "Reactome pathways, MSigDB 2024.1 (Gillespie 2022)",
        _BY,
        f"{_MSIGDB}/c2.cp.reactome.v2024.1.Hs.symbols.gmt",
    ),
    "wikipathways": _single(
        "msigdb-2024.1",
        "WikiPathways, MSigDB 2024.1 (Martens 2021)",
        _BY,
        f"{_MSIGDB}/c2.cp.wikipathways.v2024.1.Hs.symbols.gmt",
    ),
    "collectri": _single(
        "collectri-2.0",
        "CollecTRI 2.0 transcription factors and targets (Müller-Dott 2023)",
        f"{_BY}; its component resources keep their own",
        "https://zenodo.org/records/8192729/files/CollecTRI_regulons.csv?download=1",
        "md5:cee4a3943c059e6dd8796ced6dec44f6",
    ),
    "trrust": _single(
        "trrust-2",
        "TRRUST v2 transcription factors and targets (Han 2018)",
        "CC BY-SA 4.0",
        "https://www.grnpedia.org/trrust/data/trrust_rawdata.human.tsv",
    ),
    "signor": _single(
        "signor-2026-10",
        "SIGNOR signalling network, October 2026 (Lo Surdo 2023)",
        _BY,
        "https://signor.uniroma2.it/releases/Oct2026_release.txt",
        "sha256:63db6f65e9148e81354f564c3c3cdfc9ee45dc421553bd0926e5fae511ef9d06",
        21_425_930,
    ),
    "omnipath": _single(
        "omnipath-20230728",
        "OmniPath interactions, archive of 2023-07-28 (Türei 2021); its default data sets are read",
        "Mixed: parts are for academic use only",
        "https://archive.omnipathdb.org/omnipath_webservice_interactions__20230728-20250813.tsv.xz",
    ),
    "string": _single(
        "string-12.0",
        "STRING 12.0 physical interactions (Szklarczyk 2023); needs string-names",
        _BY,
        f"{_STRING}/protein.physical.links.v12.0/9606.protein.physical.links.v12.0.txt.gz",
        "md5:112d22188a72885c00e7baec9dc7d74d",
        8_954_065,
    ),
    "string-names": _single(
        "string-12.0",
        "Gene symbols of STRING 12.0's proteins",
        _BY,
        f"{_STRING}/protein.info.v12.0/9606.protein.info.v12.0.txt.gz",
    ),
    "huri": _single(
        "huri-2020",
        "HuRI protein interactions (Luck 2020)",
        _BY,
        "https://interactome-atlas.org/data/HuRI.tsv",
        "md5:faa7b1cd2138f75904d74a0863df0296",
    ),
    "GRCh37": _single(
        "ucsc-hg19",
        "The GRCh37 genome, as UCSC's hg19",
        _UCSC,
        "https://hgdownload.soe.ucsc.edu/goldenPath/hg19/bigZips/hg19.2bit",
        "sha256:797bdb4391cbe23bd30268d41d0d86676fd7b36b7f8e76797b1882d585766fa3",
        816_241_703,
    ),
    "GRCh38": _single(
        "ucsc-hg38",
        "The GRCh38 genome, as UCSC's hg38",
        _UCSC,
        "https://hgdownload.soe.ucsc.edu/goldenPath/hg38/bigZips/hg38.2bit",
        "sha256:1f67aaa17a77b327738fe750ab37430a85dddf73c7d9189385ad1839259acec0",
        835_393_456,
    ),
    "cosmic-sbs": _cosmic("SBS", "v3.6", "6dccb4f3045fe485539d5aa41f3da7501f4585a7", "SBS96"),
    "cosmic-dbs": _cosmic("DBS", "v3.5", "f1357d088e4d3bee04ae6ff08ef573dca9bdb1a6", "DBS78"),
    "cosmic-id": _cosmic("ID", "v3.6", "6dccb4f3045fe485539d5aa41f3da7501f4585a7", "ID83"),
    "depmap-crispr": Resource("depmap-24Q4", "DepMap 24Q4 cell lines and CRISPR gene effects", _BY, _CRISPR),
    "depmap": Resource("depmap-24Q4", "The same, with expression, copy number and mutations", _BY, _CRISPR + _OMICS),
}
