"""Loads the companion as a minion or a master does.

Run the tests from the top of the repository, with the Python of a Salt installation:

    python -B -m unittest discover -s companion/tests
"""

from __future__ import annotations

import atexit
import hmac
import json
import logging
import runpy
import shutil
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any, Callable
from unittest import mock

import salt.config

COMPANION = Path(__file__).resolve().parent.parent
EXECUTORS = COMPANION / "minion" / "_executors"
ENGINE_FILE = str(COMPANION / "master" / "_engines" / "reactor.py")

entry_point = runpy.run_path(str(EXECUTORS / "saltgate.py"))
# Loading writes bytecode, which the binary must not embed.
atexit.register(shutil.rmtree, EXECUTORS / "saltgate_companion" / "__pycache__", ignore_errors=True)
# The tests cause errors on purpose, which Salt would print.
logging.root.handlers[:] = [logging.NullHandler()]


def load(module: str) -> Any:
    return entry_point["load"](module)


def load_engine(module: str) -> Any:
    return runpy.run_path(ENGINE_FILE)["_load"](module)


def temporary_folder(test: unittest.TestCase) -> Path:
    folder = tempfile.mkdtemp(prefix="saltgate-")
    test.addCleanup(shutil.rmtree, folder)
    return Path(folder)


def master_opts(test: unittest.TestCase, **settings: Any) -> dict[str, Any]:
    """Return the options of a master that does not run, and whose files are all in a temporary folder."""
    root = temporary_folder(test)
    config = {"root_dir": str(root), "id": "master", "file_roots": {"base": [str(root / "files")]}, **settings}
    (root / "master").write_text(json.dumps(config))
    opts: dict[str, Any] = salt.config.master_config(str(root / "master"))
    opts["__role"] = "master"
    return opts


def wait_until(done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError("waited for 30 seconds")
        time.sleep(0.01)


class Bus:
    """Stands in for the master's bus during a test. It is a file, so forked processes reach it too."""

    def __init__(self, test: unittest.TestCase) -> None:
        self._file = temporary_folder(test) / "events"
        self._file.touch()
        patch = mock.patch("salt.utils.event.get_event", return_value=self)
        patch.start()
        test.addCleanup(patch.stop)

    def __enter__(self) -> Bus:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def fire_event(self, data: dict[str, Any], tag: str) -> None:
        with self._file.open("a") as file:
            file.write(json.dumps({"tag": tag, **data}) + "\n")

    def events(self) -> list[dict[str, Any]]:
        whole_lines = self._file.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    def traces(self, kind: str, key: bytes) -> list[dict[str, Any]]:
        """Return the bodies of the traces of one kind that the key has signed, each with its texts."""
        return [
            {**json.loads(event["body"]), "texts": event["texts"]}
            for event in self.events()
            if event["tag"].endswith(f"/{kind}")
            if event["mac"] == hmac.new(key, event["body"].encode(), "sha256").hexdigest()
        ]
