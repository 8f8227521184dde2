"""Notices a returner that is missing or raises an error, which Salt only logs."""

from __future__ import annotations

import threading
from typing import Any, Callable

from .record import Data, ignoring_errors
from .rescue import type_name

_SUFFIX = ".returner"


def watch(minion: Any, report: Callable[[Data], object]) -> None:
    """Report each returner that fails for this thread's job. Salt still finds and calls them itself."""
    loader = minion.returners
    minion.returners = _Watched(vars(loader).get("saltgate_loader", loader), report)


class _Watched:
    """Stands in for Salt's loader of returners."""

    def __init__(self, loader: Any, report: Callable[[Data], object]) -> None:
        self.saltgate_loader = loader
        self._report = report
        self._thread = threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.saltgate_loader, name)

    def __contains__(self, name: str) -> bool:
        found = name in self.saltgate_loader
        if not found:
            self._failed(name, "missing", lambda: self.saltgate_loader.missing_fun_string(name))
        return found

    def __getitem__(self, name: str) -> Any:
        if name not in self or not name.endswith(_SUFFIX):
            return self.saltgate_loader[name]
        returner = self.saltgate_loader[name]

        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return returner(*args, **kwargs)
            except Exception as error:
                kind = type_name(error)  # its text may hold a database's password
                self._failed(name, "error", lambda: kind)
                raise

        return call

    def _failed(self, name: str, problem: str, reason: Callable[[], str]) -> None:
        with ignoring_errors():
            if name.endswith(_SUFFIX) and threading.get_ident() == self._thread:
                self._report({"name": name[: -len(_SUFFIX)], "problem": problem, "reason": reason()})
