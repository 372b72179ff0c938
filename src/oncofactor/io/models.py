"""Saving and loading model files."""

from __future__ import annotations

import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any, TypeVar, overload

from oncofactor.archive import NewerFormatError, model_kind, read_archive, write_archive
from oncofactor.errors import InputError
from oncofactor.io.files import PathLike, require_file, write_atomically

_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, EOFError, OSError, RuntimeError, MemoryError),
    *(SyntaxError, tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)

Model = TypeVar("Model")


def save_model(model: object, path: PathLike) -> None:
    """Write a model as one file. A failure leaves any earlier file at `path` as it was.

    Parameters
    ----------
    model : object
        The `model` of a result.
    path : path
        By custom, ``model.npz``.
    """
    if model_kind(type(model)) is None:
        raise InputError(f"A {type(model).__name__} cannot be saved. Give the `model` of a result.")
    with write_atomically(path) as stream:
        write_archive(model, stream)


@overload
def load_model(path: PathLike) -> Any: ...
@overload
def load_model(path: PathLike, expected: type[Model], /) -> Model: ...
@overload
def load_model(path: PathLike, *expected: type) -> Any: ...
def load_model(path: PathLike, *expected: type) -> Any:
    """Read a model file, refusing one that is damaged or newer than this version. It runs no code.

    Parameters
    ----------
    path : path
        A file that a command or `save_model` wrote.
    *expected : type
        If given, a model of any other class is refused.

    Returns
    -------
    object
        The model.
    """
    require_file(path)
    try:
        with Path(path).open("rb") as stream:
            model = read_archive(stream)
    except NewerFormatError as error:
        raise InputError(f"{path} has {error}. Upgrade oncofactor.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged or is not an oncofactor model ({error}). Copy it again, or fit the model again."
        ) from error
    if expected and not isinstance(model, expected):
        wanted = " or ".join(str(model_kind(option)) for option in expected)
        raise InputError(f"{path} is a {model_kind(type(model))} model. Give a {wanted} model.")
    return model
