"""Runs the companion's work in a thread that the job does not notice."""

from __future__ import annotations

import _thread
import contextlib
import signal
import threading
from typing import Any, Callable, Iterator

from .record import ignoring_errors


def start_unseen(delay: float, canceled: threading.Event, work: Callable[[], None]) -> None:
    """Do the work after the delay, in a thread that gets no signals and that threading does not list.

    A job may count its threads, or join them all, or block a signal in order to wait for it.
    """

    def run() -> None:
        if not canceled.wait(delay):
            with ignoring_errors(), _unlisted():
                work()

    if not hasattr(signal, "pthread_sigmask"):  # Windows
        _thread.start_new_thread(run, ())
        return
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # a thread inherits this
    try:
        _thread.start_new_thread(run, ())
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def start_plain(delay: float, canceled: threading.Event, work: Callable[[], None]) -> None:
    """Do the same in an ordinary thread, for the minion's own process, which has many."""

    def run() -> None:
        if not canceled.wait(delay):
            with ignoring_errors():
                work()

    threading.Thread(target=run, name="saltgate-monitor", daemon=True).start()


class _Table(dict):  # type: ignore[type-arg]
    """Stands in for a table of threading's. What our threads enter can be looked up, but is not listed."""

    def __init__(self, listed: dict[Any, threading.Thread], ours: set[int]) -> None:
        super().__init__(listed)
        self._ours = ours  # the idents of our threads
        self._unlisted: dict[Any, threading.Thread] = {}

    def __setitem__(self, key: Any, thread: threading.Thread) -> None:
        # Thread.start enters a new thread first, so the threads that ours start are ours too.
        if threading.get_ident() in self._ours or "saltgate" in vars(thread):
            vars(thread)["saltgate"] = True
            self._unlisted[key] = thread
            if isinstance(key, int):
                self._ours.add(key)
        else:
            super().__setitem__(key, thread)

    def __missing__(self, key: Any) -> threading.Thread:
        return self._unlisted[key]

    def __delitem__(self, key: Any) -> None:
        if self._unlisted.pop(key, None) is None:
            super().__delitem__(key)
        self._ours.discard(key)

    def clear(self) -> None:
        """Forget all threads, as threading does after a fork."""
        super().clear()
        self._unlisted.clear()
        self._ours.clear()


@contextlib.contextmanager
def _unlisted() -> Iterator[None]:
    """Threading would list this thread as soon as it logs, and Salt starts more threads for each report."""
    module: Any = threading
    ours = {threading.get_ident()}
    with module._active_limbo_lock:
        module._active, module._limbo = _Table(module._active, ours), _Table(module._limbo, ours)
    threading.current_thread()  # enters it
    try:
        yield
    finally:
        with module._active_limbo_lock:
            del module._active[threading.get_ident()]  # a later thread may get the same ident
