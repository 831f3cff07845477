"""A JSON object as dicts and lists, within YAML's limits, and several times sooner than its parser."""

import json
from itertools import chain
from typing import Any

from stride_ros.formats.files.yaml_values import MAX_DEPTH


def json_object(text: str) -> dict[str, Any] | None:
    """None for any other text, and for one that would be refused as YAML, whose errors give the place."""
    if not text.startswith("{"):
        return None
    try:
        document: dict[str, Any] = json.loads(text, object_pairs_hook=_with_distinct_keys, parse_constant=str)
        if "\\u" in text:
            json.dumps(document, ensure_ascii=False).encode()  # Half of a surrogate pair fails here.
    except (ValueError, RecursionError):
        return None
    return None if text.count("{") + text.count("[") >= MAX_DEPTH and is_too_deep(document) else document


def _with_distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice")
    return mapping


def is_too_deep(document: Any) -> bool:
    """Whether a dict or a list is nested as deep as `MAX_DEPTH`."""
    level = [document]
    for _ in range(MAX_DEPTH - 1):
        inner = chain.from_iterable(each.values() if type(each) is dict else each for each in level)
        level = [each for each in inner if type(each) is dict or type(each) is list]
    return bool(level)
