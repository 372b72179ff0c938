"""One sheet of a workbook, as text."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import Any

from oncofactor.errors import InputError, examples

MAX_WORKBOOK_BYTES = 10**9


def read_sheet(file: Path, part: str | None) -> tuple[list[list[str]], int, str | None]:
    """The rows of the sheet that `part` starts with, the first one's number, and the rest of `part`.

    If it names no sheet, this is the one visible sheet with a table; sheets of notes, one column wide, are passed over.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    wanted, _, rest = (part or "").partition(":")
    try:
        _refuse_huge(file)
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        named = [name for name in book.sheet_names if name.strip().casefold() == wanted.strip().casefold()]
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in named[:1] or visible]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{file} is not a readable workbook ({error}). Unzip it, or save it as CSV.") from error
    tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1]
    tables = tables or sorted(sheets, key=lambda sheet: -sheet.height)[:1]
    if len(tables) != 1:
        problem = f"no sheet {wanted!r}, and tables on" if wanted else "tables on"
        raise InputError(
            f"{file} has {problem} several sheets ({examples((sheet.name for sheet in tables), 20)}). "
            f"Choose one, as in {file}:{(tables or sheets)[0].name if sheets else 'SHEET'}."
        )
    rows = [[_cell_text(cell) for cell in row] for row in tables[0].to_python()]
    return rows, (tables[0].start or (0, 0))[0] + 1, (rest or None) if named else part


def _refuse_huge(file: Path) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{file} unpacks to over 1 GB, the limit for a workbook. Save it as CSV.")


def _cell_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)
