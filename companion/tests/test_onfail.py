"""Telling which failures an onfail state handled, in Salt's own state engine."""

from __future__ import annotations

import types
import unittest
from typing import Any
from unittest import mock

import salt.config
import salt.state

from companion.tests.support import load, temporary_folder

hooks = load("hooks")


def state(function: str, order: int, **requisites: Any) -> dict[str, Any]:
    arguments = [{name: targets} for name, targets in requisites.items()]
    return {"test": [function, {"order": order}, *arguments], "__sls__": "app", "__env__": "base"}


class OnfailTest(unittest.TestCase):
    def test_only_a_fallback_that_succeeds_handles_a_failure(self) -> None:
        root = str(temporary_folder(self))
        opts = salt.config.minion_config(None)
        opts.update(id="web1", file_client="local", cachedir=root, file_roots={}, pillar_roots={}, grains={"os": "x"})
        engine = salt.state.State(opts, initial_pillar={"any": 1})
        fails, mends = "fail_without_changes", "succeed_with_changes"
        high = {
            "by-module": state(fails, 1),
            "by-id": state(fails, 2),
            "by-in": state(fails, 3, onfail_in=[{"test": "mend-in"}]),
            "in-vain": state(fails, 4),
            "alone": state(fails, 5),
            "mend": state(mends, 6, onfail=[{"test": "by-mod*"}, "by-id"]),
            "mend-in": state(mends, 7),
            "mend-fails": state(fails, 8, onfail=[{"test": "in-vain"}]),
        }
        position = mock.Mock(low={}, handled=set())
        call = types.MethodType(lambda *args: hooks._call_state(salt.state.State.call, *args), engine)
        self.addCleanup(hooks.FOLLOWED.reset, hooks.FOLLOWED.set(position))
        with mock.patch.object(engine, "call", call):
            results = engine.call_high(high).values()
        handled = {result["__id__"] for result in results if result["__run_num__"] in position.handled}
        self.assertEqual(handled, {"by-module", "by-id", "by-in"})
