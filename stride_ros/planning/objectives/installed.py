"""Users' own objectives, which their packages register as entry points."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from inspect import signature
from typing import Any

from stride_ros.errors import InvalidInput, ObjectiveFailed
from stride_ros.planning.objectives.objective import Objective, as_objective

GROUP = "stride_ros.objectives"

_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")
_failures: dict[str, ObjectiveFailed] = {}
"""Remembered, so that no request runs a broken module again."""


@cache
def registered() -> dict[str, list[EntryPoint]]:
    """The entry points by name. Listing them imports none."""
    found: dict[str, dict[str, EntryPoint]] = {}
    for point in entry_points(group=GROUP):
        found.setdefault(point.name, {})[point.value] = point
    return {name: list(found[name].values()) for name in sorted(found)}


def load(name: str) -> Any:
    """What a registered name stands for. Raises `ObjectiveFailed`."""
    if name not in _failures:
        try:
            return _imported(name)
        except ObjectiveFailed as failure:
            _failures[name] = failure
    raise _failures[name].with_traceback(None)


def _imported(name: str) -> Any:
    point, *rivals = registered()[name]
    subject = f"the objective {name!r}"
    if rivals:
        raise ObjectiveFailed(f"{subject} is registered twice, as {point.value} and as {rivals[0].value}")
    try:
        found = point.load()
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ObjectiveFailed(f"{subject} cannot be imported from {point.value}: {cause}") from None
    if not callable(found):
        raise ObjectiveFailed(f"{subject} is {point.value}, which is not a function or a class")
    return found


def make(name: str, parameters: Mapping[str, Any]) -> Objective:
    """Build a registered objective. A callable that takes `motions` first is the score; others make one."""
    found = load(name)
    takes = signature(found)
    is_score = [*takes.parameters][:1] == ["motions"]
    texts = {k for k, p in takes.parameters.items() if p.annotation in (str, "str") or type(p.default) is str}
    given = {key: value if key in texts else _with_numbers(value) for key, value in parameters.items()}
    try:
        takes.bind(*[None] * is_score, **given)
    except TypeError as error:
        valid = ", ".join([*takes.parameters][is_score:]) or "none"
        raise InvalidInput(f"the parameters of {name!r} are: {valid}; {error}") from None
    try:
        if is_score:
            return as_objective(partial(found, **given) if given else found)
        return as_objective(found(**given))
    except (Exception, SystemExit) as error:
        raise ObjectiveFailed(
            f"making the objective {name!r} raised {type(error).__name__}: {error}"
        ) from error


def _with_numbers(value: Any) -> Any:
    """YAML 1.1 takes 1e-3 for text."""
    if isinstance(value, list):
        return [_with_numbers(item) for item in value]
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value
