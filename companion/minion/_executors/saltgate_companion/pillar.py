"""Finds the secrets of the minion's pillar in a job's result and in its reports."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, Iterator

from .record import Data
from .secrecy import secrets_of, spellings

MASK = b"********"
_MAX_PLACES = 1000
_MAX_DEPTH = 32
_MAX_TEXT = 32 << 20  # Salt trims a longer one
_WORD = 4
# A search may compare this many bytes for each that it reads. Only a text made to resemble a secret needs more.
_COMPARED_PER_BYTE = 32
_SPARE_COMPARED = 1 << 20
_COST_OF_TRY = 64


class Search:
    """Looks for any number of secrets in one pass over a text.

    It reads the text in words of four bytes. A secret of seven bytes or more covers a whole word, wherever it starts.
    """

    def __init__(self, secrets: set[str]) -> None:
        self.secrets = {_encode(secret) for secret in secrets}
        self._tries: dict[int, set[tuple[int, int]]] = {}  # for a word: its offset in a secret, and that one's length
        for secret in self.secrets:
            for offset in range(_WORD):
                word = int.from_bytes(secret[offset : offset + _WORD], sys.byteorder)
                self._tries.setdefault(word, set()).add((offset, len(secret)))

    def spans(self, text: bytes) -> Iterator[tuple[int, int]]:
        words = memoryview(text)[: len(text) - len(text) % _WORD].cast("I")
        if self._tries.keys().isdisjoint(words):
            return
        left = _SPARE_COMPARED + _COMPARED_PER_BYTE * len(text)
        for number, word in enumerate(words):
            for offset, length in self._tries.get(word, ()):
                start = number * _WORD - offset
                if start >= 0 and start + length <= len(text) and text[start : start + length] in self.secrets:
                    yield start, start + length
                left -= length + _COST_OF_TRY
                if left < 0:
                    return


class Pillar:
    """The pillars that one job has used. The job's thread and the monitor's share it."""

    def __init__(self, pillar: Any) -> None:
        self._pillars = [pillar]
        self._searched = (0, Search(set()))  # for that many of the pillars

    def add(self, pillar: Any) -> None:
        """Take one that a state run has compiled. It may be newer than the minion's."""
        self._pillars.append(pillar)

    def places(self, result: Any) -> list[Data]:
        """Return one place for each secret in a result: in the shortest text, which Salt is least likely to trim."""
        if not isinstance(result, (str, bytes, Mapping, list, tuple)) or not self._search().secrets:
            return []
        search = self._search()
        found: dict[bytes, Data] = {}
        for path, is_key, text in _texts(result, (), {}):
            for start, end in search.spans(text):
                secret = text[start:end]
                if secret not in found or len(text) < found[secret]["size"]:
                    found[secret] = {"path": list(path), "key": is_key, "size": len(text), "start": start, "end": end}
        return list(found.values())[:_MAX_PLACES]

    def hide(self, report: Any) -> Any:
        """Return a copy of one of the companion's own reports, with masks for the secrets."""
        if isinstance(report, dict):
            return {key: self.hide(item) for key, item in report.items()}
        if isinstance(report, list):
            return [self.hide(item) for item in report]
        if not isinstance(report, str):
            return report
        text, pieces, done = _encode(report), [], 0
        for start, end in sorted(self._search().spans(text)):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return b"".join([*pieces, text[done:]]).decode("utf-8", "surrogatepass")

    def _search(self) -> Search:
        count, search = self._searched
        if count < len(self._pillars):
            pillars = list(self._pillars)
            search = Search({form for secret in secrets_of(pillars) for form in spellings(secret)})
            self._searched = (len(pillars), search)
        return search


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _texts(value: Any, path: tuple[int, ...], seen: dict[int, Any]) -> Iterator[tuple[tuple[int, ...], bool, bytes]]:
    """Yield each text with its path, and whether it is a key."""
    if isinstance(value, (str, bytes)):
        if len(value) <= _MAX_TEXT:
            yield path, False, value if isinstance(value, bytes) else _encode(value)
        return
    if not isinstance(value, (Mapping, list, tuple)) or len(path) == _MAX_DEPTH or id(value) in seen:
        return
    seen[id(value)] = value
    entries = value.items() if isinstance(value, Mapping) else ((None, item) for item in value)
    for index, (key, item) in enumerate(entries):
        if isinstance(key, str):
            yield (*path, index), True, _encode(key)
        yield from _texts(item, (*path, index), seen)
