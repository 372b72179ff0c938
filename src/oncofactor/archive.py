"""A model as a versioned NumPy archive: arrays, and one JSON description. Reading one runs no code."""

from __future__ import annotations

import dataclasses
import json
import pkgutil
import typing
import zipfile
from typing import IO, Any

import numpy as np
import pandas as pd

from oncofactor import __version__

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 2 * 10**9

_KINDS = {
    "modules": "oncofactor.modules.model:ModuleModel",
    "outcomes": "oncofactor.modules.outcomes.model:OutcomeModel",
    "signatures": "oncofactor.signatures.supervised.model:SignatureModel",
    "tumours": "oncofactor.signatures.tumours.model:TumourModel",
}

Arrays = dict[str, np.ndarray]


class NewerFormatError(Exception):
    """The archive was written by a later version."""


def model_kind(model_class: type) -> str | None:
    """The name under which models of this class are stored, if they can be."""
    name = f"{model_class.__module__}:{model_class.__qualname__}"
    return next((kind for kind, target in _KINDS.items() if target == name), None)


def write_archive(model: object, stream: IO[bytes]) -> None:
    """Store a model. Equal models make equal bytes."""
    arrays: Arrays = {}
    description = {"kind": model_kind(type(model)), "written_by": __version__, "model": _encode(model, arrays)}
    arrays["format_version"] = np.array(FORMAT_VERSION)
    arrays["description"] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():  # Unlike np.savez, a bare ZipInfo carries no date.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(stream: IO[bytes]) -> Any:
    """The model that `write_archive` stored."""
    with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_MODEL_BYTES:
            raise ValueError("it unpacks to over 2 GB, the limit")
        if (version := int(archive["format_version"])) > FORMAT_VERSION:
            raise NewerFormatError(f"model format {version}, and this version reads up to {FORMAT_VERSION}")
        description = json.loads(archive["description"].tobytes())
        return _decode(description["model"], pkgutil.resolve_name(_KINDS[description["kind"]]), archive)


def _encode(value: Any, arrays: Arrays) -> Any:
    """A JSON value, in which every object has one key that says what it holds. Numeric arrays go into `arrays`."""
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.init]
        return {"record": {name: _encode(getattr(value, name), arrays) for name in fields}}
    match value:
        case np.ndarray() if value.dtype.kind in "OUT":
            return {"objects": _encode(value.tolist(), arrays)}
        case np.ndarray():
            arrays[name := f"array_{len(arrays)}"] = np.asarray(value, order="C")
            return {"array": name}
        case pd.Index():
            levels = [value.get_level_values(level).tolist() for level in range(value.nlevels)]
            return {"index": [list(value.names), levels]}
        case pd.Series():
            return {"series": _encode([value.to_numpy(), value.index, value.name], arrays)}
        case pd.DataFrame() if value.dtypes.nunique() <= 1:
            return {"matrix": _encode([value.to_numpy(), value.index, value.columns], arrays)}
        case pd.DataFrame():
            columns = [column.to_numpy() for _, column in value.items()]
            return {"table": _encode([columns, value.index, value.columns], arrays)}
        case dict():
            return {"dict": [_encode([key, item], arrays) for key, item in value.items()]}
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case list():
            return [_encode(item, arrays) for item in value]
        case np.generic():
            return value.item()
    return value


def _decode(value: Any, annotation: Any, arrays: Any) -> Any:
    """Undo `_encode`. A record's class comes from the annotation of its field, never from the file."""
    if isinstance(value, list):
        return [_decode(item, annotation, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "record":
        (record,) = _record_classes(annotation)
        hints = typing.get_type_hints(record)
        return record(**{name: _decode(item, hints[name], arrays) for name, item in content.items()})
    content = _decode(content, annotation, arrays)
    match tag, content:
        case "array", name:
            return arrays[name]
        case "objects", items:
            return np.array(items, dtype=object)
        case "index", [[name], [level]]:
            return pd.Index(level, name=name)
        case "index", [names, levels]:
            return pd.MultiIndex.from_arrays(levels, names=names)
        case "series", [values, index, name]:
            return pd.Series(values, index=index, name=name)
        case "matrix", [values, index, columns]:
            return pd.DataFrame(values, index=index, columns=columns)
        case "table", [values, index, columns]:
            return pd.DataFrame(dict(enumerate(values)), index=index).set_axis(columns, axis=1)
        case "dict", pairs:
            return dict(pairs)
        case "tuple", items:
            return tuple(items)
    raise ValueError(f"unknown entry {tag!r}")


def _record_classes(annotation: Any) -> set[Any]:
    """The dataclasses in an annotation such as ``dict[str, Scaling] | None``."""
    if dataclasses.is_dataclass(annotation):
        return {annotation}
    return {found for argument in typing.get_args(annotation) for found in _record_classes(argument)}
