"""Ending signals only what provably belongs to the job. A shell stands for the job's process."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import unittest
from typing import Any

import psutil

from companion.tests.support import load, temporary_folder, wait_until

ending, processes, record, steps = map(load, ("ending", "processes", "record", "steps"))


class EndingTest(unittest.TestCase):
    def start(self, script: str, children: int) -> None:
        self.record = record.Record(str(temporary_folder(self)), "1")
        self.record.create()
        marker = f"1@{self.record.cachedir}"
        environment = {**os.environ, processes.MARKER: f"{marker}#1"}
        self.job = subprocess.Popen(["bash", "-c", script], env=environment, start_new_session=True)
        self.addCleanup(self.job.wait)
        self.addCleanup(self.kill_group)
        born = processes.start_time(self.job.pid)
        self.facts = {"pid": self.job.pid, "born": born, "phase": "running", "thread": False, "minion": None}
        self.facts["marker"] = marker
        steps.Steps(self.record, self.facts).save()
        job = psutil.Process(self.job.pid)
        wait_until(lambda: [child.name() for child in job.children()] == ["sleep"] * children)

    def kill_group(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.job.pid, signal.SIGKILL)

    def end(self) -> tuple[list[str], list[Any]]:
        report = ending.end(self.record, self.facts, "cancel", 5)
        ended = sorted(entry["command"] for entry in report["processes"] if entry["pid"] != self.job.pid)
        return ended, [(entry["command"], entry["reason"]) for entry in report["spared"]]

    def test_a_minion_that_the_job_started_stays_though_it_is_a_child(self) -> None:
        self.start("(exec -a salt-minion sleep 601) & sleep 602 & wait", 2)
        self.assertEqual(self.end(), (["sleep 602"], [("salt-minion 601", "salt")]))
        self.assertEqual(self.job.wait(), -signal.SIGKILL, "Salt would have passed a TERM on to the minion")

    def test_salts_daemons_are_known_however_python_was_started(self) -> None:
        member = processes.Member(psutil.Process())
        for title, want in (
            ("/usr/bin/python3 -s /usr/bin/salt-minion", True),
            ("/opt/saltstack/salt/bin/python3.10 /usr/bin/salt-proxy --proxyid=a", True),
            ("python3 /usr/bin/salt-call state.apply", False),
            ("journalctl -fu salt-minion", False),
        ):
            member.words = [title]
            self.assertEqual(member.is_salt_daemon(), want, title)

    def test_without_the_step_an_orphan_is_named_and_not_signalled(self) -> None:
        self.start("(sleep 603 &); sleep 604 & wait", 1)
        os.remove(os.path.join(self.record.folder, processes.STEP_FILE))
        self.assertEqual(self.end(), (["sleep 604"], [("sleep 603", "unproven")]))

    def test_a_later_process_with_the_jobs_pid_is_not_signalled(self) -> None:
        self.start("sleep 605 & wait", 1)
        self.facts.update(born=self.facts["born"] - 60, marker="1@another")
        self.record.save("snapshot", {"step": 1, "known": [[self.job.pid, self.facts["born"]]]})
        self.assertEqual(self.end(), ([], []))
        self.assertIsNone(self.job.poll())
