"""Counts the finished states of a run, for its progress reports."""

from __future__ import annotations

import collections

from .record import Data

_MOST_WAITING = 50  # for one report
_MOST_CHANGED = 20  # the gateway keeps no more


class Tally:
    """The job's thread adds to it, and the monitor's takes from it."""

    def __init__(self) -> None:
        self.total = 0
        self._latest: Data = {"done": 0, "failed": 0, "changed": 0, "last": None}  # replaced whole
        self._waiting: collections.deque[Data] = collections.deque()

    def add(self, state: Data) -> None:
        failed, changed = state["result"] is False, state["changed"]
        latest = {
            "done": self._latest["done"] + 1,
            "failed": self._latest["failed"] + failed,
            "changed": self._latest["changed"] + changed,
            "last": state,
        }
        if (failed or (changed and latest["changed"] <= _MOST_CHANGED)) and len(self._waiting) < _MOST_WAITING:
            self._waiting.append({**state, "number": latest["done"]})
        self._latest = latest

    def counts(self) -> Data:
        latest = self._latest
        return {**latest, "total": max(self.total, latest["done"])}

    def take_earlier(self, done: int) -> list[Data]:
        """Return, once, the states before that one which failed or changed."""
        taken = []
        while self._waiting and self._waiting[0]["number"] <= done:
            taken.append(self._waiting.popleft())
        return [state for state in taken if state["number"] < done]

    def ended_early(self) -> bool:
        """Tell, once the run is over, whether a failure kept states from running, as with failhard."""
        latest = self._latest
        return bool(latest["failed"] and latest["done"] < self.total)
