"""Results that Salt would lose or trim."""

from __future__ import annotations

import base64
import datetime
import decimal
import hashlib
import random
import unittest
from typing import Any

import salt.payload

from companion.tests.support import load

rescue = load("rescue")


class Credentials:
    def __repr__(self) -> str:
        return "hunter2"


def random_value(chance: random.Random, depth: int) -> Any:
    leaves = [1, 2**70, "text", "caf\udce9", b"\xff", None, object(), (1, 2), frozenset(), 1j]
    if depth == 0 or chance.random() < 0.3:
        return chance.choice(leaves)
    if chance.random() < 0.5:
        return [random_value(chance, depth - 1) for _ in range(3)]
    return {chance.choice(leaves): random_value(chance, depth - 1) for _ in range(3)}


class RescueTest(unittest.TestCase):
    def test_what_salt_can_send_is_returned_untouched(self) -> None:
        shared = [1]
        for good in (None, "é", {7: b"\xff"}, {80, 443}, [2**70, shared, shared], [datetime.date(2024, 2, 29)]):
            with self.subTest(good):
                found = rescue.Rescue()
                self.assertIs(found.clean(good), good)
                self.assertEqual(found.count, 0)

    def test_a_bad_value_is_named_with_its_state(self) -> None:
        key = "shop_|-price_|-a_|-b_|-set"
        found = rescue.Rescue()
        clean = found.clean({key: {"__sls__": "shop", "changes": [1, decimal.Decimal("1.10")]}})
        self.assertEqual(clean[key]["changes"], [1, "<saltgate:unencodable decimal.Decimal: 1.10>"])
        state = {"id": "price", "sls": "shop", "function": "shop.set"}
        value = {"path": [key, "changes", 1], "type": "decimal.Decimal", "problem": "type", "state": state}
        self.assertEqual(found.report(), {"count": 1, "values": [value]})

    def test_an_unknown_objects_text_is_not_shown(self) -> None:
        found = rescue.Rescue()
        self.assertNotIn("hunter2", repr((found.clean({Credentials(): Credentials()}), found.report())))

    def test_a_cycle_is_cut_in_the_copy_only(self) -> None:
        loop: dict[str, Any] = {}
        loop["self"] = loop
        self.assertEqual(rescue.Rescue().clean(loop), {"self": "<saltgate:unencodable dict: cycle>"})
        self.assertIs(loop["self"], loop)

    def test_bad_keys_lose_no_value(self) -> None:
        clean = rescue.Rescue().clean({object(): 1, object(): 2, (1, 2): 3})
        self.assertEqual(list(clean.values()), [1, 2, 3])

    def test_the_report_is_bounded(self) -> None:
        found = rescue.Rescue()
        found.clean([object()] * 1000)
        self.assertEqual((found.count, len(found.report()["values"])), (1000, 50))

    def test_salt_can_send_whatever_was_cleaned(self) -> None:
        chance = random.Random(1)
        for _ in range(100):
            found = rescue.Rescue()
            clean = found.clean(random_value(chance, 4))
            salt.payload.loads(salt.payload.dumps([clean, found.report()], use_bin_type=True), encoding="utf-8")


class PartsTest(unittest.TestCase):
    def test_parts_join_to_the_result(self) -> None:
        result = {"blob": "x" * 200_000}
        parts = list(rescue.parts(result, [], 65536))
        whole = b"".join(base64.b64decode(part["data"]) for part in parts)
        self.assertEqual([part["part"] for part in parts], list(range(parts[0]["parts"])))
        self.assertEqual(hashlib.sha256(whole).hexdigest(), parts[0]["sha256"])
        self.assertEqual(salt.payload.loads(whole), result)

    def test_what_salt_leaves_whole_is_not_sent_twice(self) -> None:
        self.assertEqual(list(rescue.parts("x" * 40_000, [], 65536)), [])
        self.assertEqual(list(rescue.parts({str(n): "x" * 100 for n in range(1000)}, [], 65536)), [])

    def test_large_arguments_count_towards_the_limit(self) -> None:
        self.assertTrue(list(rescue.parts("x" * 40_000, ["y" * 40_000], 65536)))

    def test_a_result_over_the_limit_is_only_announced(self) -> None:
        (notice,) = rescue.parts("x" * rescue.RESULT_LIMIT, [], 1 << 20)
        self.assertEqual((notice["parts"], notice["limit"]), (0, rescue.RESULT_LIMIT))
