"""Walking a ROS message that is held as dicts and lists.

Readers raise plain errors. Each enclosing `field` or `each` adds its step to the place on the way out,
and `convert` writes the place into the text, so a message without faults pays for none of it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

from stride_ros.errors import InvalidInput, MalformedFile, PlanningError, Unsupported
from stride_ros.formats.files import values

T = TypeVar("T")
D = TypeVar("D")
Message = Mapping[str, Any]


class FieldError(PlanningError):
    """An `error` on its way out to `convert`, with its `place` in the message so far."""

    def __init__(self, step: str, error: PlanningError) -> None:
        self.place: str = f"{step}.{error.place}" if isinstance(error, FieldError) else step
        self.error: PlanningError = error.error if isinstance(error, FieldError) else error


def convert(read: Callable[[Any], T], message: Any, source: object) -> T:
    """Run a reader on a whole message. `source`, a file or the message's type, begins any error."""
    try:
        return read(message)
    except PlanningError as caught:
        place, error = (f"{caught.place}: ", caught.error) if isinstance(caught, FieldError) else ("", caught)
        kind = Unsupported if isinstance(error, Unsupported) else MalformedFile
        raise kind(f"{source}: {place}{error}") from None


class Layout:
    """The names of the fields of one type of message, against which a dict is checked."""

    def __init__(self, kind: str, keys: str) -> None:
        self.kind, self.keys = kind, tuple(keys.split())
        self._covers = frozenset(self.keys).issuperset

    def check(self, value: Any) -> Message:
        """Refuse unknown fields. A value that is left blank is a message with no fields."""
        if type(value) is dict and self._covers(value):
            return value
        if value is None:
            return {}
        if not isinstance(value, Mapping):
            raise values.wrong(f"a {self.kind}", "a mapping of its fields", value)
        for key in value:
            if key not in self.keys:
                guess = "".join(
                    f" (did you mean {k!r}?)" for k in get_close_matches(str(key), self.keys, 1, 0.75)
                )
                raise InvalidInput(
                    f"{self.kind} has no field {key!r}{guess}; choose from {', '.join(self.keys)}"
                )
        return value


def field(message: Message, key: str, read: Callable[[Any], T], default: D) -> T | D:
    """One field through its reader, or `default` where it is left out."""
    if key not in message:
        return default
    try:
        return read(message[key])
    except PlanningError as error:
        raise FieldError(key, error) from None


def listed(message: Message, key: str) -> Sequence[Any]:
    """The items of a list field, which may be blank or left out."""
    items = message.get(key)
    if type(items) is not list:
        if items is None:
            return ()
        if not values.is_list(items):
            raise values.wrong(key, "a list", items)
        items = list(items)
    if items and type(items[-1]) is str and items[-1] == "...":
        raise FieldError(
            key, InvalidInput("is cut short at '...'; record it with ros2 topic echo --full-length")
        )
    return items


def each(message: Message, key: str, read: Callable[[Any], T]) -> list[T]:
    """The items of a list field through their reader."""
    results: list[T] = []
    for item in listed(message, key):
        try:
            results.append(read(item))
        except PlanningError as error:
            raise FieldError(f"{key}[{len(results)}]{_label(item)}", error) from None
    return results


def _label(item: Any) -> str:
    if isinstance(item, Mapping) and isinstance(item.get("object"), Mapping):
        item = item["object"]
    name = item.get("id", item.get("joint_name")) if isinstance(item, Mapping) else None
    return f" ({name!r})" if isinstance(name, str | int) and name != "" else ""


def refuse(message: Message, key: str, reason: str) -> None:
    """Refuse a list field that is not empty."""
    if key in message and listed(message, key):
        raise FieldError(key, Unsupported(reason))


def paired(message: Message, names_key: str, values_key: str) -> dict[str, Any]:
    """Two parallel lists, of distinct names and of their values, as one dict."""
    names, items = values.names(listed(message, names_key), names_key), listed(message, values_key)
    if len(names) != len(items):
        raise InvalidInput(f"{names_key} has {len(names)} entries but {values_key} has {len(items)}")
    result = dict(zip(names, items, strict=True))
    if len(result) < len(names):
        values.distinct(names, names_key)
    return result


class Constants:
    """A message's constants, which files give by number, by name, or as one raw byte."""

    def __init__(self, what: str, **codes: int) -> None:
        self._what = what
        self._wanted = "one of " + ", ".join(f"{name} ({code})" for name, code in codes.items())
        self._names = {
            spelling: name
            for name, code in codes.items()
            for spelling in (name, name.upper(), name.title(), code, str(code), chr(code), bytes([code]))
        }

    def read(self, value: Any) -> str:
        try:
            if type(value) is not bool:
                return self._names[value]
        except (KeyError, TypeError):
            pass
        raise values.wrong(self._what, self._wanted, value)


_HEADER = Layout("Header", "stamp frame_id seq")


def frame_name(value: Any) -> str:
    """A frame's name without the leading slash of ROS 1."""
    return "" if value is None else values.text(value, "a frame's name").removeprefix("/")


def header_frame(header: Any) -> str:
    return frame_name(_HEADER.check(header).get("frame_id"))
