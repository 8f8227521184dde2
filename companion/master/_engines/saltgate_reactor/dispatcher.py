"""Gives each runner and wheel call a process of its own.

Salt's reactor runs them as threads that share a loader and the state compiler's stack, so
orchestrations that overlap fail or get each other's data. The dispatcher is
forked before the engine has a thread or a connection, and has none itself when it forks.
"""

from __future__ import annotations

import collections
import contextlib
import logging
import mmap
import multiprocessing
import os
import signal
import struct
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Callable

import salt.client
import salt.runner
import salt.utils.process
import salt.wheel

from .presence import Presence
from .traces import Fault, Step, Tracer

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# Seconds between TERM and KILL for the calls that a shutdown ends.
TERM_GRACE = 1.0
# Seconds for which a death by signal goes unreported. When the whole master is signalled, the
# dispatcher's own turn comes within them, and the call was then cut short, not crashed.
DEATH_DELAY = 0.5
_COUNT = struct.Struct("q")


@dataclass(frozen=True)
class Call:
    """A runner or wheel step, with the low data for Salt's client."""

    step: Step
    jid: str
    low: dict[str, Any]


def _fork(body: Callable[[], None]) -> int:
    """Run body in a new process that never returns to the caller's code. Stop signals are blocked in it."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        pid = os.fork()
        if pid == 0:
            code = 1
            try:
                body()
                code = 0
            except BaseException:
                log.exception("A process of the traced reactor failed")
            finally:
                os._exit(code)
        return pid
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _on_stop(handler: Any) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


class Queue:
    """The engine's end of the dispatcher."""

    def __init__(self, opts: dict[str, Any], tracer: Tracer, presence: Presence) -> None:
        workers, waiting = max(opts["reactor_worker_threads"], 1), opts["reactor_worker_hwm"]
        self._limit = workers + waiting if waiting > 0 else float("inf")  # as in Salt, 0 is no bound
        self._sent = 0
        self._finished = mmap.mmap(-1, _COUNT.size)
        reader, self._writer = multiprocessing.Pipe(duplex=False)

        def dispatch() -> None:
            self._writer.close()
            _Dispatcher(opts, tracer, presence, reader, self._finished, workers).run()

        self._pid = _fork(dispatch)
        reader.close()

    def full(self) -> bool:
        """Report whether one more call would be too many."""
        return bool(self._sent - _COUNT.unpack(self._finished[:])[0] >= self._limit)

    def put(self, call: Call) -> None:
        """Hand a call over."""
        self._writer.send(call)
        self._sent += 1

    def alive(self) -> bool:
        """Report whether the dispatcher runs, and reap it if not."""
        try:
            return os.waitpid(self._pid, os.WNOHANG)[0] == 0
        except ChildProcessError:
            return False

    def stop(self) -> None:
        """End the dispatcher and its calls, and wait for them. It may be called from a signal handler."""
        deadline = time.monotonic() + TERM_GRACE + 3
        if self.alive():
            os.kill(self._pid, signal.SIGTERM)
        while self.alive():
            if time.monotonic() > deadline:
                os.kill(self._pid, signal.SIGKILL)
            time.sleep(0.02)


class _Dispatcher:
    def __init__(
        self,
        opts: dict[str, Any],
        tracer: Tracer,
        presence: Presence,
        reader: Connection,
        finished: mmap.mmap,
        workers: int,
    ) -> None:
        self._opts, self._tracer, self._presence = opts, tracer, presence
        self._reader, self._finished, self._workers = reader, finished, workers
        self._waiting: collections.deque[Call] = collections.deque()
        self._running: dict[int, Call] = {}
        self._dead: collections.deque[tuple[float, Call, int]] = collections.deque()
        self._clients: dict[str, tuple[float, Any]] = {}
        self._stopping = False

    def run(self) -> None:
        salt.utils.process.appendproctitle("Dispatcher")
        _on_stop(self._note_stop)
        if self._opts.get("reactor_niceness"):
            os.nice(self._opts["reactor_niceness"])
        # With these two, each step of an orchestration fires an event when it ends.
        self._opts.update(local=False, state_events=True)
        try:
            while not self._stopping:
                self._receive(0.05 if self._running or self._dead else 0.25)
                self._reap()
                self._report_deaths()
                while self._waiting and len(self._running) < self._workers and not self._stopping:
                    self._start(self._waiting.popleft())
        finally:
            self._shut_down()

    def _note_stop(self, *_: Any) -> None:
        self._stopping = True

    def _receive(self, timeout: float) -> None:
        try:
            while self._reader.poll(timeout):
                self._waiting.append(self._reader.recv())
                timeout = 0
        except (EOFError, OSError):  # The engine is gone.
            self._stopping = True

    def _client(self, kind: str, function: str) -> Any:
        """Return a client whose modules are loaded, which spares each call a second or more."""
        made, client = self._clients.get(kind, (0.0, None))
        stale = time.monotonic() - made > self._opts["reactor_refresh_interval"]
        if client is None or stale or function not in client.functions:
            client = salt.runner.RunnerClient(self._opts) if kind == "runner" else salt.wheel.Wheel(self._opts)
            # Salt loads both when they are first used.
            len(client.functions)
            _ = client.mminion
            self._clients[kind] = (time.monotonic(), client)
        return client

    def _start(self, call: Call) -> None:
        try:
            client = self._client(call.step.client, call.step.function)
            pid = _fork(lambda: self._perform(client, call))
            self._running[pid] = call
        except Exception as error:
            log.exception("Reactor '%s' could not be started", call.step.name)
            self._count_finished()
            fault = Fault("exception", f"No process could be started for it: {type(error).__name__}: {error}")
            self._tracer.step(call.step, "refused", fault=fault)

    def _perform(self, client: Any, call: Call) -> None:
        os.setpgid(0, 0)  # so that a shutdown also finds what the call has started
        _on_stop(signal.SIG_DFL)
        self._reader.close()
        salt.utils.process.appendproctitle(f"{call.step.client} {call.jid}")
        self._tracer.step(call.step, "running", jid=call.jid, pid=os.getpid())
        publish = salt.client.LocalClient.pub

        def traced_publish(local: Any, tgt: Any, fun: Any, *args: Any, **kwargs: Any) -> Any:
            published = publish(local, tgt, fun, *args, **kwargs)
            if fun != "saltutil.find_job" and isinstance(published, dict) and published.get("jid"):
                self._tracer.step(call.step, "child", jid=call.jid, child=str(published["jid"]))
            return published

        # A job names no parent, so this is the one place that knows both.
        salt.client.LocalClient.pub = traced_publish
        client.low(call.step.function, call.low, print_event=False)

    def _count_finished(self) -> None:
        self._finished[:] = _COUNT.pack(_COUNT.unpack(self._finished[:])[0] + 1)

    def _reap(self) -> None:
        for pid in list(self._running):
            reaped, status = os.waitpid(pid, os.WNOHANG)
            if reaped:
                self._count_finished()
                code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                report_at = time.monotonic() + (DEATH_DELAY if code else 0)
                call = self._running.pop(pid)
                self._dead.append((report_at, call, code))

    def _report_deaths(self) -> None:
        while self._dead and self._dead[0][0] <= time.monotonic() and not self._stopping:
            _, call, code = self._dead.popleft()
            self._tracer.step(call.step, "exited", jid=call.jid, code=code)

    def _shut_down(self) -> None:
        self._receive(0)
        self._report_cut()  # now, as the master may not wait for the rest
        for number in (signal.SIGTERM, signal.SIGKILL):
            for pid in self._running:
                # A child that has yet to make its group is reached only by its pid.
                for kill in (os.killpg, os.kill):
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        kill(pid, number)
            deadline = time.monotonic() + TERM_GRACE
            while self._running and time.monotonic() < deadline:
                time.sleep(0.02)
                self._reap()
        for call, started in self._report_cut():
            moment = "while it ran" if started else "before it started"
            log.warning("Shutdown cut reactor '%s' short %s, for event %s", call.step.name, moment, call.step.cause.tag)

    def _report_cut(self) -> list[tuple[Call, bool]]:
        begun = [call for _, call, code in self._dead if code] + list(self._running.values())
        cut = [(call, True) for call in begun] + [(call, False) for call in self._waiting]
        with contextlib.suppress(OSError):  # The calls must be ended all the same, and the log names them.
            self._presence.report_cut(
                [{"trace": call.step.cause.trace, "step": call.step.number, "started": began} for call, began in cut]
            )
        return cut
