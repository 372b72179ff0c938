"""A study file, and the files that it names."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from oncofactor.discover.study import Cohort, Knockout, Screen, Study
from oncofactor.errors import InputError, blaming, examples
from oncofactor.io.files import PathLike, open_text
from oncofactor.io.knowledge.gene_lists import read_collections
from oncofactor.io.knowledge.genes import read_gene_names
from oncofactor.io.knowledge.locations import locate, resolve
from oncofactor.io.knowledge.networks import locate_networks, read_network
from oncofactor.io.knowledge.resources import cached
from oncofactor.io.omics.block_files import parse_spec
from oncofactor.io.omics.blocks import BlockOptions, read_blocks
from oncofactor.io.omics.cohorts import read_clinical, read_expression, read_probes
from oncofactor.io.omics.knockouts import find_release_file, read_gene_effects
from oncofactor.io.studies.layout import check_layout
from oncofactor.io.tables.reading import read_table
from oncofactor.tables.columns import require_column
from oncofactor.tables.samples import sample_keys

MAX_STUDY_CHARACTERS = 1_000_000

_FILE_KEYS = {
    "cancer_types": ("file",),
    "cohorts": ("expression", "clinical", "probes"),
    "screens": ("effects", "models"),
    "knockouts": ("file",),
    "knowledge": ("hgnc",),
}


def read_study(path: PathLike, on_file: Callable[[Path], None] = lambda path: None) -> Study:
    """Read a study file and all that it names, relative to its own folder.

    Parameters
    ----------
    path : path
        Its keys and paths are all checked before any table is read.
    on_file : callable
        It is told of each file, before that is read.

    Returns
    -------
    Study
    """
    with open_text(path) as stream:
        text = stream.read(MAX_STUDY_CHARACTERS + 1)
    with blaming(str(path)):
        plan = _parse(text)
        for file in _locate_files(plan, Path(path).parent):
            on_file(file)
        return _read(plan)


def _parse(text: str) -> dict[str, Any]:
    if len(text) > MAX_STUDY_CHARACTERS:
        raise InputError(f"a study file is limited to {MAX_STUDY_CHARACTERS:,} characters. Is it the right file?")
    try:
        plan = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"this is not valid TOML: {error}. Put text in straight quotes, and write paths with / in place of \\."
        ) from None
    check_layout(plan)
    for cohort in plan.get("cohorts", ()):
        if {"time", "event", "cut", "event_value"} & set(cohort) and not {"time", "event", "clinical"} <= set(cohort):
            raise InputError(f"survival in the cohort {cohort['name']!r} needs all of 'clinical', 'time' and 'event'.")
    types = plan.get("cancer_types", {})
    if types and set(types) - {"groups"} not in ({"file", "columns"}, {"block"}):
        raise InputError("[cancer_types] needs either 'file' and 'columns', or 'block'.")
    return plan


def _locate_files(plan: dict[str, Any], folder: Path) -> list[Path]:
    """Replace the names of files in `plan` by their paths, and list them."""
    plan["blocks"] = [parse_spec(resolve(file, folder))._replace(name=name) for name, file in plan["blocks"].items()]
    knowledge = plan["knowledge"]
    knowledge["networks"] = locate_networks(_listed(knowledge["networks"]), folder)
    knowledge["gene_sets"] = [locate(name, folder) for name in _listed(knowledge.get("gene_sets", []))]
    files = [*(spec.path for spec in plan["blocks"]), *knowledge["networks"], *knowledge["gene_sets"]]
    if "hgnc" not in knowledge and cached("hgnc"):
        knowledge["hgnc"] = "hgnc"
    for section, keys in _FILE_KEYS.items():
        for table in _listed(plan.get(section, [])):
            table.update({key: locate(table[key], folder) for key in keys if key in table})
            if section == "screens":
                _locate_release(table)
            files += [table[key] for key in keys if table.get(key)]
    return files


def _locate_release(screen: dict[str, Any]) -> None:
    """The folder of a DepMap release stands for its gene effects and its Model table."""
    if (folder := screen["effects"]).is_dir():
        screen["effects"] = find_release_file(folder, "CRISPRGeneEffect") or folder / "CRISPRGeneEffect.csv"
        screen.setdefault("models", find_release_file(folder, "Model"))


def _read(plan: dict[str, Any]) -> Study:
    modules, knowledge = plan.get("modules", {}), plan["knowledge"]
    types, candidates = plan.get("cancer_types", {}), plan.get("candidates", {})
    options = _present(modules, "duplicates", "id_length", "top")
    blocks = read_blocks(plan["blocks"], BlockOptions(transpose=_listed(modules.get("transpose", [])), **options))
    return Study(
        blocks=blocks,
        k=modules.get("k"),
        modules=_present(modules, "scale", n_restarts="restarts"),
        expression_block=modules.get("expression"),
        sample_types=_sample_types(types, blocks, modules.get("id_length")) if types else None,
        type_groups={name: _listed(labels) for name, labels in types.get("groups", {}).items()},
        network=read_network(knowledge["networks"]),
        gene_sets=read_collections(knowledge["gene_sets"]),
        names=read_gene_names(knowledge.get("hgnc")),
        genes=_listed(candidates.get("genes", [])),
        cohorts=[_cohort(table) for table in plan.get("cohorts", ())],
        screens=[
            Screen(table["name"], read_gene_effects(table["effects"]), _optional(read_clinical, table.get("models")))
            for table in plan.get("screens", ())
        ],
        knockouts=[
            Knockout(table["name"], table["cancer_type"], read_clinical(table["file"]), table.get("control"))
            for table in plan.get("knockouts", ())
        ],
        **_present(plan, "title"),
        **_present(knowledge, "depth", "draws"),
        **_present(candidates, candidates="per_module"),
    )


def _sample_types(types: dict[str, Any], blocks: dict[str, pd.DataFrame], id_length: int | None) -> pd.DataFrame:
    if "block" in types:
        if (block := blocks.get(types["block"])) is None or not block.fillna(0).isin([0, 1]).all(axis=None):
            raise InputError(f"[cancer_types] needs a block of zeros and ones. The blocks are {examples(blocks, 12)}.")
        return block[block.sum(axis=1) == 1].idxmax(axis=1).to_frame(types["block"])
    table = read_table(types["file"])
    columns = [require_column(table, name) for name in _listed(types["columns"])]
    samples = pd.Index([sample for block in blocks.values() for sample in block.index]).unique()
    return table[columns].set_axis(pd.Index(sample_keys(samples, table)[0].str[:id_length]))


def _cohort(table: dict[str, Any]) -> Cohort:
    return Cohort(
        expression=read_expression(table["expression"]),
        clinical=_optional(read_clinical, table.get("clinical")),
        probes=_optional(read_probes, table.get("probes")),
        survival=_present(table, "time", "event", "event_value", "cut"),
        **_present(table, "name", "cancer_type", "where", "patient"),
    )


def _present(table: dict[str, Any], *keys: str, **renamed: str) -> dict[str, Any]:
    """The values of those keys that the table has, as arguments."""
    return {name: table[key] for name, key in ({key: key for key in keys} | renamed).items() if key in table}


def _optional(read: Callable[[Path], Any], path: Path | None) -> Any:
    return None if path is None else read(path)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
