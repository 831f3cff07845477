"""Demonstrations, as JSON Lines."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files import values
from stride_ros.formats.files.atomic import append_line
from stride_ros.formats.files.documents import FilePath, decode_text, parse_yaml, read_bytes
from stride_ros.formats.files.fields import Layout, convert, each, field
from stride_ros.tasks.parts import HAND
from stride_ros.tasks.skills import PICK, PLACE, State, Step
from stride_ros.tasks.task import Task
from stride_ros.tasks.task_file import VERSION, check_version
from stride_ros.tasks.words import Wishes

MOST_LINES, MOST_STEPS, MOST_CHARACTERS = 10_000, 100, 20_000

_OPENING = b'{"version": %d, "start": {' % VERSION
_LINE = Layout("demonstration", "version start steps note")


class Demonstration(NamedTuple):
    """Steps, with the state before each and the one after the last."""

    states: Sequence[State]
    steps: Sequence[Step]


def load_demonstrations(path: FilePath, task: Task) -> list[Demonstration]:
    """Read a file's demonstrations. A line that a crash or a full disk cut short is skipped, with a warning.

    Raises:
        MalformedFile: The text names the line and the step.
    """
    rows = read_bytes(path).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n", MOST_LINES)
    if len(rows) > MOST_LINES and rows[-1]:
        raise MalformedFile(f"{path}: has more than the limit of {MOST_LINES:,} lines")
    for index, row in enumerate(rows):
        if _is_cut_short(row):
            logging.getLogger("stride_ros").warning(f"{path}: line {index + 1} is cut short, and is skipped")
            rows[index] = b""
    lines = decode_text(b"\n".join(rows), path, "a file of JSON lines").split("\n")
    found = [
        convert(partial(_read, task), _parsed(line, f"{path}: line {number}"), f"{path}: line {number}")
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.lstrip().startswith(("#", "//"))
    ]
    if not found:
        raise MalformedFile(f"{path}: has no demonstrations")
    return found


def append_demonstration(path: FilePath, task: Task, start: Wishes, steps: Iterable[Step | str]) -> None:
    """Check a demonstration, and add it to a file in one write. The file is made if need be."""
    message = {"start": start, "steps": [str(step) for step in steps]}
    line = demonstration_line(task, convert(partial(_read, task), message, "demonstration")).encode()
    append_line(path, line)


def demonstration_line(task: Task, shown: Demonstration) -> str:
    message = {"version": VERSION, "start": task.named(shown.states[0]), "steps": [*map(str, shown.steps)]}
    return json.dumps(message, ensure_ascii=False) + "\n"


def _is_cut_short(line: bytes) -> bool:
    """Whether a line begins as `demonstration_line` writes one, and ends before its closing brace."""
    line = line.rstrip(b"\0")
    is_ours = line[: len(_OPENING)] == _OPENING[: len(line)]
    return bool(line) and is_ours and b"}" not in line.partition(b'"steps": [')[2]


def _parsed(line: str, place: str) -> Any:
    """By the YAML reader, which takes JSON, refuses repeated keys, and forgives missing quotes."""
    if len(line) > MOST_CHARACTERS:
        raise MalformedFile(f"{place}: is longer than the limit of {MOST_CHARACTERS:,} characters")
    text = line.strip().removesuffix(",")
    if not (text.startswith("{") and "}" in text):
        raise MalformedFile(f'{place}: must be one whole {{"start": ..., "steps": [...]}}, on one line')
    try:
        return parse_yaml(text, place)
    except MalformedFile as error:
        raise MalformedFile(str(error).replace(": line 1,", ",").replace(" on line 1", "")) from None


def _read(task: Task, message: Any) -> Demonstration:
    check_version(message if isinstance(message, dict) else {})
    message = _LINE.check(message)
    states = [
        field(message, "start", lambda start: task.described(start) if start else task.usual, task.usual)
    ]
    steps: list[Step] = []

    def take(text: Any) -> None:
        step, names = task.words.step(values.text(text, "a step"))
        if step.skill == PICK and names and (there := task.rules.station(states[-1], step)) not in names:
            raise InvalidInput(f"{step.target} is at {there}, not at {' or '.join(names)}")
        fetch = step.skill == PLACE and names and states[-1][task.rules.index[names[0]]] != HAND
        for part in [Step(PICK, names[0]), step] if fetch else [step]:
            if part.skill not in task.skills:
                raise InvalidInput(f"the task has no skill {part.skill!r}")
            if cause := task.rules.objection(states[-1], part):
                raise InvalidInput(f"cannot {part}: {cause}")
            if len(steps) == MOST_STEPS:
                raise InvalidInput(f"is past the limit of {MOST_STEPS} steps")
            states.append(task.rules.after(states[-1], part))
            steps.append(part)

    if not each(message, "steps", take):
        raise InvalidInput("has no steps")
    return Demonstration(states, steps)
