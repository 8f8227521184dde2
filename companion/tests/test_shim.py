"""The shim runs a function exactly once, whatever stands behind it."""

from __future__ import annotations

import glob
import os
import runpy
import subprocess
import unittest
from typing import Any, Callable
from unittest import mock

from companion.tests.support import COMPANION, EXECUTORS, entry_point, load


def fails_first(_opts: Any, _data: Any, _call: Any, _kwargs: Any) -> Any:
    raise SystemExit(1)


def fails_after(_opts: Any, _data: Any, call: Callable[[], Any], _kwargs: Any) -> Any:
    call()
    raise RuntimeError("broken")


def swallows_errors(_opts: Any, _data: Any, call: Callable[[], Any], _kwargs: Any) -> Any:
    try:
        return call()
    except ValueError:
        return "fine"


COMPANIONS: dict[str, Any] = {
    "missing": None,
    "fails first": fails_first,
    "fails after": fails_after,
    "swallows errors": swallows_errors,
    "never calls": lambda opts, data, call, kwargs: "made up",
    "calls twice": lambda opts, data, call, kwargs: [call(), call()][1],
}


def execute(companion: Any, function: Callable[..., Any]) -> Any:
    executors = {"saltgate.observe": companion} if companion else {}
    shim = runpy.run_path(str(EXECUTORS / "direct_call.py"), {"__executors__": executors})
    return shim["execute"]({}, {}, function, ["argument"], {})


class ShimTest(unittest.TestCase):
    def test_a_none_result_runs_once(self) -> None:
        for name, companion in COMPANIONS.items():
            with self.subTest(name):
                calls: list[str] = []
                self.assertIsNone(execute(companion, calls.append))
                self.assertEqual(calls, ["argument"])

    def test_the_functions_error_comes_through_and_it_runs_once(self) -> None:
        calls: list[str] = []

        def function(argument: str) -> None:
            calls.append(argument)
            raise ValueError("the job's own")

        for name, companion in COMPANIONS.items():
            with self.subTest(name):
                calls.clear()
                with self.assertRaisesRegex(ValueError, "the job's own"):
                    execute(companion, function)
                self.assertEqual(calls, ["argument"])


def old_pythons() -> list[str]:
    """Return the interpreters before 3.8 that pyenv or the PATH has."""
    folders = [*glob.glob(os.path.expanduser("~/.pyenv/versions/*/bin")), *os.get_exec_path()]
    paths = [f"{folder}/python{version}" for folder in folders for version in ("2.7", "3.4", "3.5", "3.6", "3.7")]
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path) and "/shims/" not in path})


class StandsAsideTest(unittest.TestCase):
    def test_on_old_pythons(self) -> None:
        if not old_pythons():
            self.skipTest("there is no Python before 3.8 here; `make lint-python` still checks the grammar")
        for python in old_pythons():
            with self.subTest(python):
                command = [python, "-B", "-E", str(COMPANION / "tests" / "old_python.py"), str(COMPANION / "minion")]
                done = subprocess.run(command, capture_output=True, text=True)
                self.assertEqual(done.stdout + done.stderr, "it needs Python 3.8 or later\n")

    def test_on_an_old_salt(self) -> None:
        self.assertIsNone(entry_point["why_unsupported"]())
        with mock.patch("salt.version.__saltstack_version__", mock.Mock(major=3005)):
            self.assertIn("Salt 3006", entry_point["why_unsupported"]())

    def test_where_something_else_than_a_minion_runs_the_job(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "neither a minion"):
            load("job").run({}, {"jid": "1", "fun": "test.ping"}, {}, self.fail, {})


class OptionsTest(unittest.TestCase):
    def test_bad_numbers_count_as_absent(self) -> None:
        settings = load("job").settings
        for bad in (True, "5", -1, 0, float("nan"), float("inf"), [1], None):
            with self.subTest(bad):
                options = {"kill_after": bad, "stall_after": bad, "event_limit": bad, "heartbeat": bad}
                self.assertEqual(settings(options, 100.0), settings({}, 100.0))
        self.assertIsNone(settings({}, 100.0)["deadline"])
        self.assertEqual(settings({"kill_after": 2.5}, 100.0)["deadline"], 102.5)
        self.assertEqual(settings({"end_after": 2.5}, 100.0)["deadline"], 102.5)

    def test_the_config_beats_the_pillar(self) -> None:
        pillar = {"pillar": {"saltgate": {"always_on": True}}}
        self.assertIsNotNone(entry_point["always_on"](pillar))
        self.assertIsNone(entry_point["always_on"]({**pillar, "saltgate": {"always_on": False}}))

    def test_outside_jobs_are_only_watched_unless_that_is_turned_off(self) -> None:
        self.assertEqual(entry_point["outside_options"]({}), {"passive": True})
        self.assertIsNone(entry_point["always_on"]({}))
        self.assertIsNone(entry_point["outside_options"]({"saltgate": {"always_on": False}}))

    def test_always_on_never_sets_a_deadline(self) -> None:
        self.assertNotIn("kill_after", entry_point["always_on"]({"saltgate": {"always_on": True, "kill_after": 1}}))

    def test_a_jid_cannot_name_another_folder(self) -> None:
        is_jid = load("record").is_jid
        self.assertTrue(is_jid("20260301101500123456_42"))
        for bad in ("", "..", "../x", "a/b", "a\\b", "*", "1" * 200):
            self.assertFalse(is_jid(bad), bad)
