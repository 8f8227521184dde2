"""Read each word on stdin with Salt's own parser, and write what it gives, with every type named."""

import json
import sys
from typing import Any

import salt.utils.args


def describe(value: object) -> Any:
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, (int, float)):
        return {"number": repr(value), "float": isinstance(value, float)}
    if isinstance(value, list):
        return [describe(item) for item in value]
    if isinstance(value, dict):
        return {"pairs": [[describe(key), describe(item)] for key, item in value.items()]}
    return {"other": type(value).__name__}


def read(word: str) -> Any:
    args, kwargs = salt.utils.args.parse_input([word], condition=False)
    keyword, value = next(iter(kwargs.items())) if kwargs else ("", args[0])
    try:
        return {"keyword": keyword, "value": describe(value)}
    except RecursionError:
        return {"keyword": keyword, "value": {"other": "cycle"}}


json.dump([read(word) for word in json.load(sys.stdin)], sys.stdout)
