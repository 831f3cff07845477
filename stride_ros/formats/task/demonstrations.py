"""Reading and appending to a file of demonstrations, one JSON object a line."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable
from functools import partial
from typing import Any

from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files import values
from stride_ros.formats.files.atomic import append_line
from stride_ros.formats.files.documents import FilePath, decode_text, parse_yaml, read_bytes
from stride_ros.formats.files.fields import Layout, convert, each, field
from stride_ros.formats.task.task_file import VERSION, check_version
from stride_ros.tasks.domain import PICK, PLACE, Demonstration, Step
from stride_ros.tasks.entities import HAND
from stride_ros.tasks.task import Task
from stride_ros.tasks.vocabulary import StateDescription

MAX_LINES, MAX_STEPS, MAX_CHARACTERS = 10_000, 100, 20_000

_OPENING = b'{"version": %d, "start": {' % VERSION
_LINE = Layout("demonstration", "version start steps note")


def load_demonstrations(path: FilePath, task: Task) -> list[Demonstration]:
    """Read a file's demonstrations. A line that a crash or a full disk cut short is skipped, with a warning.

    Raises:
        MalformedFile: The text names the line and the step.
    """
    rows = read_bytes(path).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n", MAX_LINES)
    if len(rows) > MAX_LINES and rows[-1]:
        raise MalformedFile(f"{path}: has more than the limit of {MAX_LINES:,} lines")
    for index, row in enumerate(rows):
        if _is_cut_short(row):
            logging.getLogger("stride_ros").warning(f"{path}: line {index + 1} is cut short, and is skipped")
            rows[index] = b""
    lines = decode_text(b"\n".join(rows), path, "a file of JSON lines").split("\n")
    found = [
        convert(partial(_read, task), _parse_line(line, path, number), f"{path}: line {number}")
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.lstrip().startswith(("#", "//"))
    ]
    if not found:
        raise MalformedFile(f"{path}: has no demonstrations")
    return found


def append_demonstration(
    path: FilePath, task: Task, start: StateDescription, steps: Iterable[Step | str]
) -> None:
    """Check a demonstration, and add it to a file in one write. The file is made if need be."""
    message = {"start": start, "steps": [str(step) for step in steps]}
    line = demonstration_line(task, convert(partial(_read, task), message, "demonstration")).encode()
    append_line(path, line)


def demonstration_line(task: Task, demonstration: Demonstration) -> str:
    message = {
        "version": VERSION,
        "start": task.named(demonstration.states[0]),
        "steps": [*map(str, demonstration.steps)],
    }
    return json.dumps(message, ensure_ascii=False) + "\n"


def _is_cut_short(line: bytes) -> bool:
    """Whether a line begins as `demonstration_line` writes one, and ends before its closing brace."""
    line = line.rstrip(b"\0")
    is_ours = line[: len(_OPENING)] == _OPENING[: len(line)]
    return bool(line) and is_ours and b"}" not in line.partition(b'"steps": [')[2]


def _parse_line(line: str, path: FilePath, number: int) -> Any:
    """Parse it as YAML, which takes JSON, refuses repeated keys, and forgives missing quotes."""
    place, text = f"{path}: line {number}", line.strip().removesuffix(",")
    if len(line) > MAX_CHARACTERS:
        raise MalformedFile(f"{place}: is longer than the limit of {MAX_CHARACTERS:,} characters")
    if not (text.startswith("{") and "}" in text):
        raise MalformedFile(f'{place}: must be one whole {{"start": ..., "steps": [...]}}, on one line')
    return parse_yaml(text, path, number)


def _read(task: Task, message: Any) -> Demonstration:
    check_version(message if isinstance(message, dict) else {})
    message = _LINE.check(message)
    states = [
        field(
            message,
            "start",
            lambda start: task.parse_state(start) if start else task.initial_state,
            task.initial_state,
        )
    ]
    steps: list[Step] = []

    def take(text: Any) -> None:
        step, names = task.vocabulary.parse_step(values.text(text, "a step"))
        if step.skill == PICK and names and (there := task.domain.station(states[-1], step)) not in names:
            raise InvalidInput(f"{step.target} is at {there}, not at {' or '.join(names)}")
        fetch = step.skill == PLACE and names and states[-1][task.domain.index[names[0]]] != HAND
        for part in [Step(PICK, names[0]), step] if fetch else [step]:
            if part.skill not in task.skills:
                raise InvalidInput(f"the task has no skill {part.skill!r}")
            if cause := task.domain.violation(states[-1], part):
                raise InvalidInput(f"cannot {part}: {cause}")
            if len(steps) == MAX_STEPS:
                raise InvalidInput(f"is past the limit of {MAX_STEPS} steps")
            states.append(task.domain.successor(states[-1], part))
            steps.append(part)

    if not each(message, "steps", take):
        raise InvalidInput("has no steps")
    return Demonstration(states, steps)
