"""Reads the collision shapes of a URDF's links."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
import pinocchio as pin

from stride_ros.arrays import Floats
from stride_ros.errors import MalformedFile, Unsupported
from stride_ros.formats.robot.urdf import Urdf

_DIMENSIONS = {"box": ("size",), "sphere": ("radius",), "cylinder": ("radius", "length"), "mesh": ("scale",)}


@dataclass(frozen=True, eq=False)
class CollisionElement:
    """One <collision> of a link, at a (4, 4) `pose` in its frame. A mesh's `dimensions` are its scale."""

    kind: str
    dimensions: tuple[float, ...]
    pose: Floats
    filename: str


def origin_pose(element: Element) -> Floats:
    """The (4, 4) pose that an element's <origin> gives."""
    origin = next((found.attrib for found in element.findall("origin")), {})
    xyz, rpy = (np.array(origin.get(key, "0 0 0").split(), float) for key in ("xyz", "rpy"))
    pose: Floats = pin.SE3(pin.rpy.rpyToMatrix(rpy), xyz).homogeneous
    return pose


def collision_elements(urdf: Urdf, link: str) -> list[CollisionElement]:
    """A link's <collision> elements, in the file's order."""
    place = f"{urdf.source}, link {link}"
    return [shape_element(each, place) for each in urdf.link_elements[link].findall("collision")]


def shape_element(element: Element, place: str) -> CollisionElement:
    """The shape of a <collision> or a <visual>."""
    if len(found := element.findall("geometry/*")) != 1:
        raise MalformedFile(f"{place}: each <{element.tag}> needs exactly one shape; found {len(found)}")
    if (shape := found[0]).tag not in _DIMENSIONS:
        raise Unsupported(f"{place}: the shape <{shape.tag}> is not one of {', '.join(_DIMENSIONS)}")
    sizes = tuple(float(n) for name in _DIMENSIONS[shape.tag] for n in shape.get(name, "1 1 1").split())
    return CollisionElement(shape.tag, sizes, origin_pose(element), shape.get("filename", ""))
