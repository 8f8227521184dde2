"""The thread that reports on a job from inside its process."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from typing import Callable

import psutil

from . import activity, stacks
from .bus import Reporter
from .hooks import Position
from .processes import Tree, io_bytes
from .record import Data, ignoring_errors

QUIET_START = 1.0
_TICK = 0.5
_COUNTS_EVERY = 5.0
_FLUSH_WAIT = 3.0
_MIN_CPU_SHARE = 0.005
_OWN_READS = 2048  # reading the I/O counters is I/O too


class Monitor:
    """Says nothing for the job's first second, so that a quick job costs one idle thread."""

    def __init__(self, position: Position, facts: Data, reporter: Reporter, watch: Callable[[], None]) -> None:
        self._position = position
        self._facts = facts
        self._reporter = reporter
        self._watch = watch
        self._job_thread = threading.get_ident()
        self._stopping = threading.Event()
        self._sending_output = threading.Lock()  # keeps the last output behind the rest
        self._announced = False
        self._tree = Tree(facts)
        self._last_active = time.monotonic()
        self._backoff = activity.Backoff(self._last_active)
        self._heartbeat = activity.Heartbeat(position.record, facts, self._last_active + (facts["heartbeat"] or 0))
        self._marks = (0, 0)
        self._progress: Data | None = None
        self._next_output = self._next_sample = 0.0
        self._held: int | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, name="saltgate-monitor", daemon=True).start()

    def stop(self) -> None:
        """Send the last output of a job whose start was reported. A lost master delays little."""
        self._stopping.set()
        if self._announced and self._sending_output.acquire(timeout=_FLUSH_WAIT):
            try:
                report = self._position.output.take(float("inf"))
                if report and self._reporter.ready():
                    self._reporter.send("output", report, _FLUSH_WAIT)
            finally:
                self._sending_output.release()

    def _run(self) -> None:
        if self._stopping.wait(QUIET_START):
            return
        self._announced = True
        self._last_active = time.monotonic()
        with ignoring_errors():
            self._watch()
        with self._sending_output:
            self._reporter.send("start", {key: self._facts[key] for key in ("pid", "fun", "heartbeat")})
        while not self._stopping.is_set():
            for step in (self._send_output, self._send_progress, self._sample):
                with ignoring_errors():
                    if not self._stopping.is_set():
                        step()
            self._sleep()

    def _sleep(self) -> None:
        """Sleep a tick. What the process uses meanwhile is the job's doing, not this thread's."""
        before, began = self._usage(), time.monotonic()
        if self._stopping.wait(_TICK):
            return
        after, now = self._usage(), time.monotonic()
        marks = (self._position.steps, self._position.output.seen)
        if now - began > _TICK + 1:  # frozen; the watcher may have reported that
            self._backoff.forget()
            self._last_active = now
        if (
            before is None
            or after is None
            or after[0] - before[0] > _MIN_CPU_SHARE * _TICK
            or after[1] - before[1] > _OWN_READS
            or marks != self._marks
        ):
            self._last_active, self._marks = now, marks

    def _usage(self) -> tuple[float, int] | None:
        """Return the job's CPU time and I/O, or None if they cannot be told from the minion's."""
        with contextlib.suppress(psutil.Error, OSError, AttributeError):
            if not self._facts["thread"]:
                return time.process_time() - time.thread_time(), io_bytes(psutil.Process())
            if not self._stopping.is_set():  # asking about a finished thread is undefined
                return time.clock_gettime(time.pthread_getcpuclockid(self._job_thread)), 0
        return None

    def _send_output(self) -> None:
        now = time.monotonic()
        if now < self._next_output or not self._reporter.ready():
            return
        with self._sending_output:
            report = self._position.output.take(now)
            if report:
                self._reporter.send("output", report)
        if not self._position.output.has_text():
            self._next_output = now + _COUNTS_EVERY

    def _send_progress(self) -> None:
        progress = self._position.progress()
        if self._facts["progress"] and progress != self._progress and self._reporter.ready():
            self._progress = progress
            self._reporter.send("progress", progress or {})

    def _sample(self) -> None:
        now, cost = time.monotonic(), time.thread_time()
        if now < self._next_sample:
            return
        stack = stacks.of_thread(self._job_thread)
        if any(at["function"] == "_wait" and at["file"].endswith("state.py") for at in stack):
            self._last_active = now  # waiting its turn, with queue=<number>
        pipes = self._held_pipes()
        processes = self._tree.describe(self._tree.members(pipes or ()))
        inside: Data = {"idle": now - self._last_active, "state": self._position.state(), "stack": stack}
        for process in processes:
            if process["pid"] == self._facts["pid"]:
                status = "running" if inside["idle"] < _TICK else "sleeping"
                process.update(idle=round(inside["idle"], 1), status=status)
        report = activity.compose(self._facts, processes, inside, pipes)
        # Where there are many processes to look through, look less often.
        self._next_sample = now + min(max(0.9, 50 * (time.thread_time() - cost)), 5.0)
        with ignoring_errors():
            known = list(self._tree.known.items())
            snapshot = {"activity": report, "progress": self._position.progress(), "known": known}
            self._position.record.save("snapshot", {**snapshot, "taken": time.time()})
        if self._reporter.ready() and self._backoff.is_due(report, now):
            self._reporter.send("activity", report)
        beat = self._heartbeat.report(report, self._position.progress(), now)
        if beat and self._reporter.ready():
            self._reporter.send("heartbeat", beat)

    def _held_pipes(self) -> set[str] | None:
        """Return the pipes of a command that had exited at the last sample too, or None."""
        command = self._position.command()
        earlier, self._held = self._held, None
        if command is None:
            return None
        pipes = [pipe for pipe in (command.stdout, command.stderr) if pipe and not pipe.closed]
        # Salt has not reaped it yet, so the pid is still its own.
        if not pipes or command.returncode is not None:
            return None
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(command.pid).status() != psutil.STATUS_ZOMBIE:
                return None
        self._held = command.pid
        if earlier != command.pid:
            return None
        return {f"pipe:[{os.fstat(pipe.fileno()).st_ino}]" for pipe in pipes}
