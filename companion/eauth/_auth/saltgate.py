"""An eauth backend that takes Saltgate's word for who a user is.

The password is a JWT that Saltgate signed with Ed25519 a moment ago. It names the user, their
groups and one section of ``external_auth``. The module answers for every section whose name
starts with ``saltgate_``, and the master applies that section's ACL as it does any other:

    saltgate_public_key: ed25519-...    # from `saltgate companion key`; or a list of them
    external_auth:
      pam: &pam
        deploy: [state.apply]
      saltgate_pam: *pam                # the API keys of pam's users
      saltgate_sso:                     # single sign-on
        ops%: [".*"]
"""

from __future__ import annotations

import base64
import json
import logging
import time
from typing import TYPE_CHECKING, Any

from cryptography.exceptions import InvalidSignature  # type: ignore[import-not-found]
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey  # type: ignore[import-not-found]

if TYPE_CHECKING:
    __opts__: dict[str, Any] = {}

log = logging.getLogger(__name__)

SECTION_PREFIX = "saltgate_"
KEY_PREFIX = "ed25519-"
MAX_LIFETIME = 60  # seconds

# The loader takes this list before it calls __virtual__, and reads it afterwards (3006 to 3008).
__virtual_aliases__: list[str] = []


def __virtual__() -> bool:
    sections = __opts__.get("external_auth") or {}
    __virtual_aliases__[:] = [name for name in sections if name.startswith(SECTION_PREFIX)]
    return True


def auth(username: str, password: str, eauth: str) -> bool:
    """Accept a claim for exactly this user and section."""
    try:
        claim = _verified(username, password, eauth)
        if not 0 < claim["exp"] - time.time() <= MAX_LIFETIME:
            raise ValueError("it has expired")
    except ValueError as error:
        log.warning("Refused a Saltgate claim: %s", error)
        return False
    return True


def groups(username: str, password: str, eauth: str, **_: object) -> list[str]:
    """Return the claim's groups. Salt asks only after auth, so the time is not checked again."""
    return [str(group) for group in _verified(username, password, eauth)["groups"]]


def _verified(username: str, password: object, eauth: str) -> dict[str, Any]:
    signed, _, signature = str(password).rpartition(".")
    if not any(_signed_by(key, signed, signature) for key in _public_keys()):
        raise ValueError("no saltgate_public_key has signed it")
    claim: dict[str, Any] = json.loads(_decode(signed.partition(".")[2]))
    if claim["sub"] != username or claim["aud"] != eauth:
        raise ValueError("it is for another user or section")
    return claim


def _public_keys() -> list[Ed25519PublicKey]:
    setting = __opts__.get("saltgate_public_key") or []
    texts = setting if isinstance(setting, list) else [setting]
    return [Ed25519PublicKey.from_public_bytes(bytes.fromhex(str(text)[len(KEY_PREFIX) :])) for text in texts]


def _signed_by(key: Ed25519PublicKey, signed: str, signature: str) -> bool:
    try:
        key.verify(_decode(signature), signed.encode())
    except (InvalidSignature, ValueError):
        return False
    return True


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))
