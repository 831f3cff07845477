"""Refusing a scene file that has too many objects, before the seconds that parsing it would take."""

import re

from stride_ros.formats.files import values
from stride_ros.scene.objects import MOST_OBSTACLES

_LIST = re.compile(r"""collision_objects(?<!_collision_objects)["']?\s*:""")
_LATER_KEYS = "octomap", "object_colors", "robot_state"  # The only other parts of a scene that have ids.
_COMMENT = re.compile(r"#.*")


def check_object_count(text: str) -> None:
    """Count the ids in a YAML or JSON scene's list of objects. It may miss some, which parsing then finds."""
    if _ids(text) > MOST_OBSTACLES and (found := _LIST.search(text := _COMMENT.sub("", text))):
        ends = (text.find(key, found.end()) for key in _LATER_KEYS)
        objects = text[found.end() : min((end for end in ends if end >= 0), default=None)]
        values.at_most(range(_ids(objects)), MOST_OBSTACLES, "collision_objects")


def _ids(text: str) -> int:
    return text.count(" id:") + text.count("{id:") + text.count('"id":')
