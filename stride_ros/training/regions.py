"""The boxes that an arm works in, and their file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import Layout, convert, each, field
from stride_ros.formats.scene.shape_messages import read_pose, xyz
from stride_ros.scene.shapes import Box
from stride_ros.training.scene_builder import ToolTarget

_FILE = Layout("file of regions", "regions")
_REGION = Layout("region", "id position orientation size approach")


@dataclass(frozen=True)
class Region:
    """A box that the tool goes to. Its z axis then points about along `approach`, in the base frame."""

    name: str
    box: Box
    approach: values.Triple | None = None

    def sample_target(self, random: np.random.Generator) -> ToolTarget:
        place = self.box.pose.apply(random.uniform(-0.5, 0.5, 3) * self.box.size)
        approach = np.array(self.approach or random.normal(size=3))
        return np.array(place), approach / np.linalg.norm(approach)


def load_regions(path: FilePath) -> list[Region]:
    """Raises `MalformedFile`, with the place."""
    return convert(_read_regions, read_yaml(path), path)


def _read_regions(message: Any) -> list[Region]:
    regions = each(_FILE.check(message), "regions", _read_region)
    if not regions:
        raise InvalidInput("lists no regions")
    values.distinct([region.name for region in regions], "the regions")
    return regions


def _read_region(message: Any) -> Region:
    message = _REGION.check(message)
    if missing := [key for key in ("id", "position", "size") if message.get(key) is None]:
        raise InvalidInput(f"needs its {' and '.join(missing)}")
    pose = read_pose({key: message[key] for key in ("position", "orientation") if key in message})
    approach = field(message, "approach", _direction, None)
    return Region(values.name(message["id"], "id"), Box(xyz(message["size"]), pose), approach)


def _direction(value: Any) -> values.Triple:
    direction = values.triple(xyz(value), "a direction")
    if np.linalg.norm(direction) < 1e-9:
        raise values.wrong("a direction", "longer than zero", value)
    return direction
