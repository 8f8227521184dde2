"""When the monitor begins to report."""

from __future__ import annotations

import os
import threading
import time
import unittest
from unittest import mock

from companion.tests.support import load, temporary_folder


class CrowdTest(unittest.TestCase):
    def reports_of_short_job(self, jobs: int, age: float) -> list[str]:
        """Run a monitor for a job that ends at the monitor's first pause, and return the kinds of its reports."""
        cache = temporary_folder(self)
        (cache / "proc").mkdir()
        for jid in range(jobs):
            (cache / "proc" / str(jid)).touch()
        record = load("record").Record(str(cache), "1")
        record.create()
        facts = {
            **load("job").settings({}, time.time()),
            "fun": "test.sleep",
            "pid": os.getpid(),
            "born": load("processes").start_time(os.getpid()),
            "started": time.time() - age,
            "thread": False,
            "marker": "1@web1",
            "minion": None,
            "released": [],
        }
        position = load("hooks").Position(record, facts, 1 << 20, load("pillar").Pillar({}))
        reporter, stopping = mock.Mock(), threading.Event()
        monitor = load("monitor").Monitor(position, facts, reporter, mock.Mock(), stopping)
        with mock.patch.object(monitor, "_sleep", stopping.set):
            monitor.run()
        return [call.args[0] for call in reporter.send.call_args_list]

    def test_a_job_among_a_few_reports_at_once(self) -> None:
        self.assertEqual(self.reports_of_short_job(jobs=9, age=1)[:1], ["start"])

    def test_a_short_job_in_a_burst_sends_nothing(self) -> None:
        self.assertEqual(self.reports_of_short_job(jobs=10, age=1), [])

    def test_a_long_job_in_a_burst_reports(self) -> None:
        self.assertEqual(self.reports_of_short_job(jobs=10, age=11)[:1], ["start"])
