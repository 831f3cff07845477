"""The drawer and shelf, and copies of their files with changes."""

from functools import cache

from stride_ros import Task
from stride_ros.locations import DATA

FOLDER = DATA / "examples/drawer_shelf"
TASK, SHOWN, MODEL = (FOLDER / name for name in ("task.yaml", "demonstrations.jsonl", "task.safetensors"))
TIDY = "both cans in the drawer, and the drawer shut"


@cache
def example():
    return Task.load(TASK)


def edited(folder, old="", new="", scene=("", "")):
    """The path of a task file in which `new` takes the place of `old`; `scene` changes its scene likewise."""
    for name, (before, after) in {"task.yaml": (old, new), "task_scene.yaml": scene}.items():
        text = (FOLDER / name).read_text()
        assert before in text
        (folder / name).write_text(text.replace(before, after, 1))
    return folder / "task.yaml"
