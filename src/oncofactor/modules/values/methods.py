"""Which scaling and units a block gets, and the blocks that cannot have any."""

from __future__ import annotations

import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from oncofactor.arrays import Integers
from oncofactor.errors import InputError, examples, option
from oncofactor.modules.blocks import LabelledBlock
from oncofactor.modules.values.strays import stray_samples
from oncofactor.modules.values.units import Units, dose_units, learn_units, looks_linear
from oncofactor.notes import logger
from oncofactor.solvers.joint.storage import (
    Values,
    take_rows,
)
from oncofactor.solvers.joint.sums import extremes, value_range

log = logger(__name__)

METHODS = {
    "minmax": "minmax",
    "ic50": "ic50",
    "reversed": "reversed",
    "none": "none",
    "log": "minmax",
    "counts": "minmax",
    "log-ic50": "ic50",
    "linear-ic50": "ic50",
}
"""What can be asked for, and how the values are scaled once they have their `Units`."""

_LOW_MEANS_SENSITIVE = re.compile(
    r"ic[-_ .]?50|(?<![a-z])(ln|log|p)?(ec|gi|gr|ac|lc|ld|ed)[-_ .]?50(?!\d)"
    r"|viabilit|auc(?![a-z])|(?<![a-z])auc(?![kt])",
    re.IGNORECASE,
)


def check_method(name: str, table: pd.DataFrame, how: str | None) -> str | None:
    """The method asked for, if it is known. A drug response must have one, unless its reader saw the direction."""
    if how is not None and how not in METHODS:
        raise InputError(f"The scale of block {name!r} is {how!r}. Give one of {', '.join(METHODS)}.")
    if how is None and "low_is_sensitive" in table.attrs:  # A reader saw what the values are.
        if not table.attrs["low_is_sensitive"]:
            return None
        log.info("Block %r is a drug response in which low means sensitive, so it is reversed (ic50).", name)
        return "ic50"
    labels = (str(name), PurePath(str(table.attrs.get("source", ""))).name)
    in_columns = all(_LOW_MEANS_SENSITIVE.search(str(column)) for column in table.columns[:20])
    if how is None and (in_columns or any(map(_LOW_MEANS_SENSITIVE.search, labels))):
        raise InputError(
            f"Block {name!r} looks like a drug response in which low means sensitive, so unscaled it would list the "
            f"drugs that a module resists. Give {_scale_option(name, 'ic50')} to reverse it, or, if high already means "
            f"sensitive, {_scale_option(name, 'minmax')}."
        )
    return how


def _scale_option(name: str, how: str) -> str:
    return option(f"--scale {name}={how}", f'scale={{"{name}": "{how}"}}')


def refuse_strays(name: str, block: LabelledBlock, samples: pd.Index, batches: Integers | None) -> None:
    """Refuse samples on another scale than the rest. The `batches` of the rows may differ in all but their logs."""
    linear = looks_linear(block.values)
    everyone = np.arange(len(block.samples))
    groups = [everyone] if batches is None or linear else [everyone[batches == each] for each in np.unique(batches)]
    for rows in groups:
        values = block.values if len(groups) == 1 else take_rows(block.values, rows)
        stray = stray_samples(values, linear=linear)
        if stray.any() or (not linear and batches is not None and looks_linear(values)):
            odd = stray if stray.any() else np.ones(len(rows), bool)
            usual, named = np.nanmedian(extremes(block.values, axis=1)[1]), samples[block.samples[rows[odd]]]
            low, high = value_range(take_rows(block.values, rows[odd]))
            as_they_are = option(f"--scale {name}=minmax", f"scale={{{name!r}: 'minmax'}}")
            raise InputError(
                f"Block {name!r} has samples on another scale than the rest: {examples(named)}. They run from "
                f"{low:.3g} to {high:.3g}, while a typical sample reaches "
                f"{usual:.3g}. Give all samples as logarithms or none, in the same units, or leave these out. "
                f"If they are right as they are, give {as_they_are}."
            )


def choose_units(name: str, table: pd.DataFrame, values: Values, how: str | None) -> Units:
    """The units that `how` asks for or, by default, that the values call for, with a note."""
    if how in ("log", "counts", "log-ic50") and not (ends := value_range(values))[0] >= 0 < ends[1]:
        raise InputError(f"Block {name!r} has negative values or only zeros, so no logarithm. Give it another scale.")
    units = Units()
    if how in (None, "log", "counts"):
        units = learn_units(table, values, counts=None if how is None else how == "counts")
    elif how in ("ic50", "log-ic50"):
        units = dose_units(values, always=how == "log-ic50")
    if units.offset is not None and how in (None, "ic50"):
        kind = "linear values, which are" if units.shares is None else "counts or TPM, which are normalised and"
        plain = _scale_option(name, "linear-ic50" if how else "minmax")
        log.info("Block %r holds %s logged; %s would keep them as they are.", name, kind, plain)
    return units
