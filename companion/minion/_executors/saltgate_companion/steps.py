"""Tells what a job is running now from what it has finished and left running.

A step ends with each of Salt's commands, with each state, and with the function. Processes inherit
the number of their step in the marker, so the service that an earlier step started can be spared.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os

import psutil

from .processes import FINISHED_PREFIX, STEP_FILE, UNKNOWN_STEP, has_children, is_alive, start_time
from .record import Data, Record


class Steps:
    """Counts a job's steps. The count is the length of a file, which even a full disk can change."""

    def __init__(self, record: Record, facts: Data) -> None:
        self._record = record
        self._facts = facts
        self.number = 1
        self.has_new_children = False

    def marker(self) -> str:
        # Several parallel states run at once, each in a fork, and no one number is theirs.
        step = self.number if self._is_the_job() else f"{UNKNOWN_STEP}.{self._parallel_step()}"
        return f"{self._facts['marker']}#{step}"

    def save(self) -> None:
        os.close(self._record.open(STEP_FILE))
        self._publish()

    def advance(self) -> None:
        if self._is_the_job():
            self.number += 1
            self._publish()
            return
        finished = self._parallel_step()
        self.number += 1
        with contextlib.suppress(OSError):
            self._record.claim(FINISHED_PREFIX + finished)

    def release_children(self) -> None:
        """Note the children that a finished state leaves behind. Parallel states still belong to the job."""
        if self._facts["thread"] or not self._is_the_job() or not self.has_new_children:
            return
        self.has_new_children = False
        if not has_children():
            return
        awaited = {child.pid for child in multiprocessing.active_children()}
        released = {pid: born for pid, born in self._facts.get("released", ()) if is_alive(pid, born)}
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                if child.pid not in awaited:
                    released[child.pid] = start_time(child.pid)
        self._facts["released"] = list(released.items())
        self._record.add_facts(released=self._facts["released"])

    def _parallel_step(self) -> str:
        return f"{os.getpid()}-{self.number}"

    def _is_the_job(self) -> bool:
        return bool(os.getpid() == self._facts["pid"])

    def _publish(self) -> None:
        path = os.path.join(self._record.folder, STEP_FILE)
        try:
            os.truncate(path, self.number)
        except OSError:
            with contextlib.suppress(OSError):
                os.remove(path)  # an old number would name a finished step
