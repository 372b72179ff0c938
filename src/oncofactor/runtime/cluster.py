"""The runner's tasks on a Dask cluster."""

from __future__ import annotations

import logging
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from oncofactor import __version__
from oncofactor.errors import InputError
from oncofactor.notes import logger

log = logger(__name__)

CONNECT_SECONDS = 15


class _Sealed:
    """Keeps Dask from reading tuples, lists and strings inside a value as parts of its task graph."""

    def __init__(self, value: Any) -> None:
        self.value = value


def run_on_cluster(
    address: str, fit: Callable[[Any, Any], Any], data: Any, tasks: dict[int, Any]
) -> Generator[tuple[int, Any]]:
    """Yield ``(position, fit(data, task))`` as the workers finish.

    The data is one node of the task graph, not a scattered value: each worker fetches it once, and the scheduler can
    make it again if the only worker that held it dies.
    """
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import ClosedClientError
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install oncofactor with its `cluster` extra.") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}. Give the address that it printed.") from error
    try:
        with _quietly("distributed.client"), _quietly("distributed.batched"), client:
            if not client.nthreads():
                log.info("The scheduler has no workers yet; waiting for one.", extra={"transient": True})
            shared = client.submit(_share, _Sealed(data), pure=False)
            futures = client.map(
                _run, [_Sealed((fit, task, __version__)) for task in tasks.values()], shared=shared, pure=False
            )
            positions = dict(zip((future.key for future in futures), tasks, strict=True))
            for future in as_completed(futures, loop=client.loop):
                yield positions[future.key], future.result()
    except KilledWorker as error:
        raise InputError("Dask workers died repeatedly on one fit. Give them more memory and run again.") from error
    except (CancelledError, ClosedClientError, OSError) as error:
        raise ConnectionError(f"The Dask scheduler at {address} was lost") from error


@contextmanager
def _quietly(library: str) -> Iterator[None]:
    """Keep back a library's own log, in which a lost connection is a page of tracebacks."""
    theirs = logging.getLogger(library)
    level = theirs.level
    theirs.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        theirs.setLevel(level)


def _share(data: _Sealed) -> _Sealed:
    return data


def _run(call: _Sealed, shared: _Sealed) -> Any:
    fit, task, version = call.value
    if version != __version__:
        raise InputError(f"A Dask worker has oncofactor {__version__}, not {version}. Install the same one everywhere.")
    return fit(shared.value, task)
