"""A MkDocs hook that replaces each `<!-- generated: NAME -->` with reference text taken from the source."""

import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |".replace("<", "&lt;") for cells in lines)


def commands() -> Iterator[str]:
    command = [sys.executable, "-m", "typer", "stride_ros.cli.app", "utils", "docs", "--name", "stride"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    yield text[text.index("\n## ") :]


def interfaces() -> Iterator[str]:
    for path in sorted((ROOT / "stride_interfaces").glob("*/*.*")):
        yield f"## {path.parent.name}/{path.stem}\n\n```text\n{path.read_text()}```"


def parameters() -> Iterator[str]:
    for path in sorted((ROOT / "stride_ros/nodes").glob("*/settings.py")):
        module = import_module(f"stride_ros.nodes.{path.parent.name}.settings")
        own = [item for item in vars(module).values() if getattr(item, "__module__", "") == module.__name__]
        rows = [
            (f"`{item.name}`{'' if item.metadata['read_only'] else ' *live*'}", f"`{item.default!r}`", text)
            for settings in filter(is_dataclass, own)
            for item in fields(settings)
            if (text := item.metadata.get("description"))
        ]
        yield f"## {path.parent.name}_node\n\n{table(('Name', 'Default', 'Meaning'), rows)}"


def launch_arguments() -> Iterator[str]:
    sys.path.append(str(ROOT / "launch"))
    for name in "demo", "franka", "arm":
        arguments = getattr(import_module("stride_arguments"), name.upper())
        rows = [
            (f"`{key}`", "required" if default is None else default and f"`{default}`", text)
            for key, (default, text, _) in arguments.items()
        ]
        yield f"## {name}.launch.py\n\n{table(('Argument', 'Default', 'Meaning'), rows)}"


SECTIONS = {section.__name__: section for section in (commands, interfaces, parameters, launch_arguments)}


def on_page_markdown(markdown: str, **_: object) -> str:
    return re.sub(r"<!-- generated: (\w+) -->", lambda match: "\n\n".join(SECTIONS[match[1]]()), markdown)
