"""Where a block comes from."""

import re
from pathlib import Path
from typing import NamedTuple

_SUFFIXES = re.compile(r"(\.(tsv|csv|txt|tab|maf|gct|xlsx?|xlsb|ods|h5ad|h5mu|gz|bgz|bz2|xz))+$", re.IGNORECASE)


class BlockSpec(NamedTuple):
    """Where a block comes from."""

    name: str | None
    path: Path
    part: str | None = None
    """A sheet or columns of a table, a layer or `obs` column of an h5ad file, or a modality of an h5mu file."""

    @property
    def label(self) -> str:
        """The name given, or else that of the part unless it is a pattern, or of the file less its suffixes."""
        part = None if re.search(r"[!*]", self.part or "") else self.part
        return self.name or part or _SUFFIXES.sub("", self.path.name) or self.path.name
