"""Finding a pillar's secrets in results and reports."""

from __future__ import annotations

import copy
import random
import unittest
from typing import Any

from companion.tests.support import load

pillar = load("pillar")
secrecy = load("secrecy")

SECRET = "quiet-Harbor-71"


class SecrecyTest(unittest.TestCase):
    def test_what_counts(self) -> None:
        key = "-----BEGIN KEY-----\nthe first line of a key\n-----END KEY-----\n"
        given = {
            "app": {"db_password": SECRET, "dbPass": "hunter2", "dsn": "postgres://bob:in-a-url@db/app"},
            "secrets": [{"any": 12345678}],
            "private_key": key,
            "licence": "Zq7kN0wn4Xp2aB",
        }
        wanted = {SECRET, "hunter2", "in-a-url", "12345678", "the first line of a key", "Zq7kN0wn4Xp2aB"}
        self.assertEqual(secrecy.secrets_of(given), wanted)

    def test_what_does_not(self) -> None:
        named = ["postgres", "1.22.1-9", 1234567, "a1", True, None, "/etc/ssl/site.key", "https://vault.example.com/a"]
        others = {"commit": "9f3c2ab71d9f3c2ab71d", "bypass": "web-01.example", "key": "AAAAC3NzaC1lZDI1NTE5AAAAIOm4"}
        self.assertEqual(secrecy.secrets_of({"password": named, **others}), set())

    def test_a_long_word_counts_only_directly_under_a_secret_name(self) -> None:
        self.assertEqual(secrecy.secrets_of({"smtp_pass": "correcthorse"}), {"correcthorse"})
        others = {"credentials": {"user": "postmaster"}, "secrets": ["registries"], "token": "production"}
        self.assertEqual(secrecy.secrets_of({**others, "pass": "swordfish", "role": "mailserver"}), set())

    def test_a_cycle_ends(self) -> None:
        given: dict[str, Any] = {"token": SECRET}
        given["self"] = [given, given]
        self.assertEqual(secrecy.secrets_of(given), {SECRET})


class PillarTest(unittest.TestCase):
    def setUp(self) -> None:
        self.pillar = pillar.Pillar({"password": SECRET})

    def test_a_place_is_in_the_shortest_text_and_counts_bytes(self) -> None:
        result = {"long": f"a longer text with {SECRET}", "list": [1, f"é {SECRET}"]}
        before = copy.deepcopy(result)
        self.assertEqual(
            self.pillar.places(result), [{"path": [1, 1], "key": False, "size": 18, "start": 3, "end": 18}]
        )
        self.assertEqual(result, before)

    def test_a_key_is_named_by_its_index(self) -> None:
        self.assertEqual(
            self.pillar.places({SECRET: 1}), [{"path": [0], "key": True, "size": 15, "start": 0, "end": 15}]
        )

    def test_a_result_without_secrets_has_no_places(self) -> None:
        for result in (True, None, "", SECRET[:-1], {"a": [b"\xff"]}):
            self.assertEqual(self.pillar.places(result), [])

    def test_a_state_run_brings_a_newer_pillar(self) -> None:
        self.assertEqual(self.pillar.hide({"text": ["new-Secret-1"]}), {"text": ["new-Secret-1"]})
        self.pillar.add({"password": "new-Secret-1"})
        self.assertEqual(self.pillar.hide({"text": [f"é new-Secret-1{SECRET}."]}), {"text": ["é ****************."]})

    def test_a_secret_is_found_as_a_template_escapes_it(self) -> None:
        known = pillar.Pillar({"password": "Vq7!mz&k<2'Lp", "token": 'é "a/b" \\1'})
        for form in (
            *("Vq7!mz&amp;k&lt;2&#39;Lp", "Vq7!mz&amp;k&lt;2&apos;Lp", "Vq7!mz&amp;k&lt;2'Lp", "Vq7!mz&k<2''Lp"),
            *(r"Vq7!mz\u0026k\u003c2\u0027Lp", "Vq7%21mz%26k%3C2%27Lp", "Vq7!mz&k<2'\"'\"'Lp", r"Vq7!mz&k<2\'Lp"),
            *(r"\u00e9 \"a/b\" \\1", r"é \"a/b\" \\1", "%C3%A9%20%22a/b%22%20%5C1", "%C3%A9+%22a%2Fb%22+%5C1"),
        ):
            self.assertEqual(known.hide(f"<a>{form}</a>"), "<a>********</a>")
            self.assertEqual([place["start"] for place in known.places(f"<a>{form}</a>")], [3])

    def test_the_search_finds_what_a_plain_one_does(self) -> None:
        chance = random.Random(1)
        for _ in range(200):
            secrets = {"".join(chance.choices("ab", k=chance.randint(7, 10))) for _ in range(5)}
            text = "".join(chance.choices("ab", k=chance.randint(0, 200)))
            wanted = {(i, i + len(s)) for s in secrets for i in range(len(text)) if text.startswith(s, i)}
            self.assertEqual(set(pillar.Search(secrets).spans(text.encode())), wanted)

    def test_a_text_that_resembles_a_secret_has_a_bounded_cost(self) -> None:
        compared = []

        class Counting(set):  # type: ignore[type-arg]
            def __contains__(self, text: Any) -> bool:
                compared.append(len(text))
                return False

        search = pillar.Search({"0" * 4000 + "1"})
        search.secrets = Counting()
        self.assertEqual(list(search.spans(b"0" * 100_000)), [])
        self.assertLess(sum(compared), 50 * 100_000)
