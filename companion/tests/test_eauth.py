"""The eauth module accepts Saltgate's claims and nothing else. Salt's own loader loads it."""

from __future__ import annotations

import base64
import json
import unittest
from typing import Any
from unittest import mock

import salt.loader

from companion.tests.support import COMPANION, master_opts

# The gateway's signer made this claim, with a key that was then thrown away.
PUBLIC_KEY = "ed25519-d18ff7ce722489d078fa73bd6c1b48b9d2acaa87edfb30848fb031fd5a170beb"
HEADER = "eyJhbGciOiJFZERTQSIsInR5cCI6IkpXVCJ9"
BODY = "eyJhdWQiOiJzYWx0Z2F0ZV9zc28iLCJleHAiOjE3OTg1ODgxOTAsImdyb3VwcyI6WyJvcHMiLCJkZXYiXSwic3ViIjoiem_DqyJ9"
SIGNATURE = "RBbXKEGN1-3CSoJRNh3-XUtpksHr0MHwGuREzuhqowVRqnGhp5RAV5B9P5DB0_SOWmRKz3YZV8e1g5PM62TmBQ"
CLAIM = f"{HEADER}.{BODY}.{SIGNATURE}"
USER, SECTION, EXPIRES = "zoë", "saltgate_sso", 1798588190

OTHER_KEY = "ed25519-" + "58" + "66" * 31


def encode(part: dict[str, Any]) -> str:
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")


class EauthTest(unittest.TestCase):
    def load(self, key: Any = PUBLIC_KEY) -> Any:
        opts = master_opts(
            self,
            auth_dirs=[str(COMPANION / "eauth" / "_auth")],
            external_auth={"pam": {}, "saltgate_pam": {}, SECTION: {}},
            saltgate_public_key=key,
        )
        return salt.loader.auth(opts)

    def accepts(
        self, module: Any, password: Any = CLAIM, user: str = USER, section: str = SECTION, now: float = EXPIRES - 30
    ) -> Any:
        auth = module[f"{section}.auth"]
        with mock.patch("time.time", return_value=now):
            return auth(user, password, section)

    def test_a_claim_gives_its_user_and_groups(self) -> None:
        module = self.load()
        self.assertIs(self.accepts(module), True)
        self.assertEqual(module[f"{SECTION}.groups"](USER, CLAIM, SECTION), ["ops", "dev"])

    def test_it_answers_for_saltgates_sections_only(self) -> None:
        module = self.load()
        ours = [name for name in module if name.endswith(".auth") and module[name].__module__.endswith(".saltgate")]
        self.assertEqual(sorted(ours), ["saltgate.auth", "saltgate_pam.auth", "saltgate_sso.auth"])

    def test_a_claim_is_for_one_user_and_one_section(self) -> None:
        module = self.load()
        self.assertIs(self.accepts(module, user="root"), False)
        self.assertIs(self.accepts(module, section="saltgate_pam"), False)

    def test_a_claim_is_good_for_at_most_a_minute(self) -> None:
        module = self.load()
        for seconds_left, want in {61: False, 60: True, 1: True, 0: False, -1: False}.items():
            with self.subTest(seconds_left):
                self.assertIs(self.accepts(module, now=EXPIRES - seconds_left), want)

    def test_any_listed_key_may_have_signed(self) -> None:
        for key, want in [([OTHER_KEY, PUBLIC_KEY], True), (OTHER_KEY, False), (None, False), ("ed25519-typo", False)]:
            with self.subTest(key):
                self.assertIs(self.accepts(self.load(key)), want)

    def test_other_passwords_are_refused_and_give_no_groups(self) -> None:
        module = self.load()
        changed = encode({"aud": SECTION, "exp": EXPIRES, "groups": ["admins"], "sub": USER})
        passwords = {
            "changed groups": f"{HEADER}.{changed}.{SIGNATURE}",
            "no signature": f"{encode({'alg': 'none'})}.{BODY}.",
            "cut short": CLAIM[:-9],
            "a password": "hünter2",
            "empty": "",
            "a number": 1234,
            "none": None,
        }
        for name, password in passwords.items():
            with self.subTest(name):
                self.assertIs(self.accepts(module, password), False)
                with self.assertRaises(ValueError):
                    module[f"{SECTION}.groups"](USER, password, SECTION)

    def test_the_log_names_the_reason_and_not_the_claim(self) -> None:
        module = self.load()
        with self.assertLogs(level="WARNING") as logged:
            self.accepts(module, now=EXPIRES)
        self.assertIn("it has expired", logged.output[-1])
        self.assertNotIn(SIGNATURE, "".join(logged.output))
