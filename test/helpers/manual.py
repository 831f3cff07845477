"""The code samples of the README and the manual."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    """The page's fenced blocks in this language. One with a title says what it needs, and is left out."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(program):
    """The arguments of every shell line that starts this program."""
    scripts = [block.replace("\\\n", " ") for page in PAGES for block in blocks(page, "bash")]
    lines = [line for script in scripts for line in script.splitlines() if line.startswith(f"{program} ")]
    return sorted({tuple(shlex.split(line, comments=True)[1:]) for line in lines})
