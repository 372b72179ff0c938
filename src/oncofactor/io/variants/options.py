"""The options of the functions that read variant files, and the steps that depend on them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from oncofactor.errors import examples, option
from oncofactor.io.files import PathLike
from oncofactor.io.structure.files import count_structure
from oncofactor.io.variants.genomes import open_genome
from oncofactor.io.variants.inputs import Paths, check_normals, list_inputs, read_files
from oncofactor.io.variants.regions import read_regions
from oncofactor.io.variants.request import Reading
from oncofactor.io.variants.sample_names import SampleSheet, names_from_files, names_from_sheet, read_sample_sheet
from oncofactor.notes import logger
from oncofactor.signatures.structure.counts import StructureCounts
from oncofactor.signatures.variants.counting import Genome
from oncofactor.signatures.variants.ledger import VariantFile
from oncofactor.signatures.variants.regions import Regions
from oncofactor.signatures.variants.selection import Criteria

log = logger(__name__)


@dataclass(frozen=True)
class VariantOptions:
    """See `count_variants`."""

    genome: PathLike | None = None
    regions: PathLike | None = None
    keep_filtered: bool | Collection[str] = False
    samples: SampleSheet | None = None
    join: bool = False
    sample_column: str | None = None
    normals: Collection[str] = ()
    min_vaf: float = 0
    min_depth: int = 0
    build: str | None = None

    @cached_property
    def references(self) -> tuple[Genome | None, Regions | None]:
        genome = None if self.genome is None else open_genome(Path(self.genome))
        return genome, None if self.regions is None else read_regions(self.regions)

    def reading(self, *, for_counts: bool = False, for_calls: bool = False) -> Reading:
        keep = [self.keep_filtered] if isinstance(self.keep_filtered, str) else self.keep_filtered
        selection = Criteria(keep if isinstance(keep, Collection) else bool(keep), self.min_vaf, self.min_depth)
        normals = [self.normals] if isinstance(self.normals, str) else self.normals
        return Reading(selection, self.sample_column, normals, self.references[0] is not None, for_counts, for_calls)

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
