"""The decorator that compiles a kernel, and the notice that it is being compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba
from numba.core import event

from oncofactor.notes import logger

log = logger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])


class _CompilationNotice(event.Listener):
    """Says once why the first run is slower."""

    message: str | None = "Compiling numerical kernels; they are cached, so later runs start at once."

    def on_start(self, started: event.Event) -> None:
        if self.message and started.data["dispatcher"].py_func.__module__.startswith("oncofactor"):
            message, self.message = self.message, None
            log.info(message, extra={"transient": True})

    def on_end(self, ended: event.Event) -> None:
        pass


_notice = _CompilationNotice()
event.register("numba:compile", _notice)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile with Numba, without the GIL and with NumPy's rules for division, cached where a folder is writable."""
    if function is None:
        return lambda function: _compile(function, options)
    return _compile(function, options)


def _compile(function: Function, options: dict[str, Any]) -> Function:
    compiled = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        if _notice.message:
            _notice.message = "Compiling numerical kernels. Set NUMBA_CACHE_DIR to a writable folder to keep them."
    return compiled
