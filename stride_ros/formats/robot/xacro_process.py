"""Expands one xacro file, as a process of its own: the file is a program, which may never end.

`macros` runs this by its path, so that it starts without importing Stride. They exchange lines of JSON: a
job, any number of questions about where a package is, and the outcome.
"""

import json
import os
import resource
import signal
import sys
from contextlib import suppress
from itertools import count
from typing import Any

MOST_CALLS, MOST_INCLUDES, MOST_BYTES = 10_000, 1000, 2**30
MOST_SECONDS, EXPRESSION_SECONDS = 20, 1
"""The processor time of the whole file, and of one expression. Each ends the process with its signal."""


class _Arguments(dict[str, str]):
    """Notes each name that xacro asks about."""

    asked: set[str]

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


class _MacroStack(list[object]):
    """xacro's stack of open macros, which here counts the calls."""

    def __init__(self, most: int) -> None:
        self.calls, self.most = 0, most

    def append(self, macro: object) -> None:
        self.calls += 1
        if self.calls > self.most:
            raise ValueError(f"it makes more than the limit of {self.most:,} macro calls")
        super().append(macro)


def _timed(function: Any, seconds: float) -> Any:
    """The function with a timer of its own, or with none for 0. Its caller's stands still meanwhile."""

    def call(*arguments: Any) -> Any:
        left, _ = signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            return function(*arguments)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, left)

    return call


def _counted(parse: Any) -> Any:
    """xacro's parser of files, which here counts them."""
    includes = count()

    def call(*arguments: Any) -> Any:
        if next(includes) > MOST_INCLUDES:
            raise ValueError(f"it includes more than the limit of {MOST_INCLUDES:,} files")
        return parse(*arguments)

    return call


def _expand(job: dict[str, Any], find: Any) -> dict[str, Any]:
    import xacro
    import yaml
    from xacro import substitution_args

    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    xacro.parse = _counted(xacro.parse)
    xacro.safe_eval = _timed(xacro.safe_eval, job["expression"])
    substitution_args._eval = _timed(substitution_args._eval, job["expression"])
    yaml.safe_load = _timed(yaml.safe_load, 0)  # An expression may read a long file.
    arguments = _Arguments(job["arguments"])
    arguments.asked = set()
    xacro.init_stacks(job["path"])
    xacro.macrostack = _MacroStack(job["calls"])
    try:
        document = xacro.parse(job["text"])
        _set_plain_defaults(document.documentElement, arguments)
        xacro.process_doc(document, mappings=arguments)
        return {"text": document.toxml(), "asked": sorted(arguments.asked)}
    except Exception as error:  # An expression in the file can raise anything.
        cause = " ".join(str(error)[:1000].split()) or type(error).__name__
        if isinstance(getattr(error, "exc", error), MemoryError):
            cause = f"it needs more than the limit of {MOST_BYTES // 2**30} GiB of memory"
        return {"error": cause, "file": (xacro.filestack or [job["path"]])[-1], "arguments": arguments}


def _set_plain_defaults(root: Any, arguments: _Arguments) -> None:
    """Vendors name the robot by an argument, which xacro looks up before it has read that one's default."""
    for node in root.childNodes:
        if node.nodeName == "xacro:arg" and node.hasAttribute("default"):
            name, default = node.getAttribute("name"), node.getAttribute("default")
            if f"$(arg {name})" in root.getAttribute("name") and "$" not in default:
                arguments.setdefault(name, default)


def main() -> None:
    # What the file prints or includes must not reach the two pipes.
    with open(os.dup(0)) as answers, open(os.dup(1), "w") as questions, open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

        def find(package: str) -> Any:
            print(json.dumps({"find": package}), file=questions, flush=True)
            return json.loads(answers.readline())

        job = json.loads(answers.readline())
        sys.path[:] = job["search"]
        signal.setitimer(signal.ITIMER_PROF, job["seconds"])
        with suppress(ValueError):  # A lower limit is already set.
            resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
        print(json.dumps(_expand(job, find)), file=questions)


if __name__ == "__main__":
    main()
