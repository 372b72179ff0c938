"""The options of the functions that read variant files, and the steps that depend on them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from oncofactor.errors import InputError, examples, option
from oncofactor.io.files import PathLike
from oncofactor.io.structure.files import count_structure
from oncofactor.io.variants.genomes import open_genome
from oncofactor.io.variants.inputs import Paths, check_normals, list_inputs, read_files
from oncofactor.io.variants.regions import BedFiles, PanelSheet, read_designs, read_panel_sheet
from oncofactor.io.variants.request import Reading
from oncofactor.io.variants.sample_names import SampleSheet, names_from_files, names_from_sheet, read_sample_sheet
from oncofactor.notes import logger
from oncofactor.signatures.structure.counts import StructureCounts
from oncofactor.signatures.variants.counting import Genome
from oncofactor.signatures.variants.ledger import VariantFile, all_samples
from oncofactor.signatures.variants.regions import Regions, Targets, match_panels
from oncofactor.signatures.variants.selection import Criteria

log = logger(__name__)


class References(NamedTuple):
    """The genome, the regions of each panel, and the table of each sample's panel."""

    genome: Genome | None
    designs: dict[str, Regions]
    sheet: pd.DataFrame | None


@dataclass(frozen=True)
class VariantOptions:
    """See `count_variants`."""

    genome: PathLike | None = None
    regions: BedFiles | None = None
    keep_filtered: bool | Collection[str] = False
    samples: SampleSheet | None = None
    join: bool = False
    sample_column: str | None = None
    normals: Collection[str] = ()
    min_vaf: float = 0
    min_depth: int = 0
    build: str | None = None
    panels: "PanelSheet | None" = None

    @cached_property
    def references(self) -> References:
        genome = None if self.genome is None else open_genome(Path(self.genome))
        designs = read_designs(self.regions or ())
        if self.panels is None and len(designs) > 1:
            raise InputError(
                f"The regions are the targets of {len(designs):,} panels: {examples(list(designs), 3)}. Give just one, "
                f"or a table of sample and panel with {option('--panels')}."
            )
        if self.panels is not None and not designs:
            raise InputError(f"{option('--panels')} needs the panels' targets. Give them with {option('--regions')}.")
        return References(genome, designs, None if self.panels is None else read_panel_sheet(self.panels))

    def targets(self, files: Sequence[VariantFile], others: Collection[str] = ()) -> Targets | None:
        """The regions of the samples in the files, and of some `others`."""
        _, designs, sheet = self.references
        if sheet is None:
            return Targets(designs) if designs else None
        return Targets(designs, match_panels({*all_samples(files), *others}, sheet, designs))

    def reading(self, *, for_counts: bool = False, for_calls: bool = False) -> Reading:
        keep = [self.keep_filtered] if isinstance(self.keep_filtered, str) else self.keep_filtered
        selection = Criteria(keep if isinstance(keep, Collection) else bool(keep), self.min_vaf, self.min_depth)
        normals = [self.normals] if isinstance(self.normals, str) else self.normals
        return Reading(
            selection, self.sample_column, normals, self.references.genome is not None, for_counts, for_calls
        )

    def find(self, paths: Paths) -> tuple[list[Path], dict[Path, str]]:
        """The files, and the samples that the sheet gives to them.

        Options that do not fit the files are refused before any is read.
        """
        files = list_inputs(paths, self.samples)
        check_normals(files, self.reading().normals)
        return files, {} if self.samples is None else names_from_sheet(files, read_sample_sheet(self.samples))

    def read(
        self, paths: Sequence[Path], listed: Mapping[Path, str], reading: Reading
    ) -> tuple[list[VariantFile], list[Path]]:
        """As `read_files`."""
        files, structural = read_files(paths, reading, listed, join=self.join)
        _note_joins(files, suggest=self.samples is None and not self.join)
        return files, structural

    def count_structure(
        self, paths: Sequence[Path], listed: Mapping[Path, str], known: Collection[str]
    ) -> StructureCounts | None:
        if not paths:
            return None
        reading = self.reading()
        return count_structure(
            paths,
            listed=listed,
            known=known,
            keep_filtered=reading.selection.keep_filtered,
            normals=reading.normals,
            sample_column=self.sample_column,
            build=self.build,
        )


def _note_joins(files: Sequence[VariantFile], *, suggest: bool) -> None:
    files_of = Counter(name for file in files for name in file.final(file.samples))
    if shared := [name for name, count in files_of.items() if count > 1]:
        log.info("Joined across files, with each mutation counted once: %s.", examples(shared))
    single = [Path(file.name) for file in files if suggest and file.samples != file.final(file.samples)]
    if alike := [name for name, count in Counter(names_from_files(single, join=True).values()).items() if count > 1]:
        join = option("--join", "join=True")
        log.info("Each file is its own sample. With %s, those of %s would be one.", join, examples(alike))
