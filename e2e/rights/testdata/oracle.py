"""Answer questions on stdin with Salt's own matching code. null means "not valid"."""

import json
import logging
import re
import sys
import warnings
from typing import Any, Optional

import salt.utils.data


def answer(kind: str, pattern: str, subject: Any) -> Optional[bool]:
    if kind == "pcre":
        try:
            return bool(re.match(pattern, subject))
        except re.error:
            return None
    return bool(salt.utils.data.subdict_match(subject, pattern, regex_match=kind == "grain_pcre"))


warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)
json.dump([answer(*question) for question in json.load(sys.stdin)], sys.stdout)
