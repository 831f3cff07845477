"""How a robot's links look. Planning reads none of this."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from stride_ros.errors import PlanningError
from stride_ros.formats.robot.markup import numbers, parse_robot_xml
from stride_ros.formats.robot.urdf_shapes import CollisionElement, shape_element
from stride_ros.robot.description import RobotDescription


class Visual(NamedTuple):
    """One <visual> of a link, with its mesh's file and its material's red, green, blue and alpha."""

    shape: CollisionElement
    mesh: Path | None
    colour: tuple[float, ...] | None


def visual_elements(description: RobotDescription) -> dict[str, list[Visual]]:
    """By link. A link that has none, or a faulty one, or a mesh that is not found, is left out."""
    xml, found = parse_robot_xml(description.urdf, description.urdf_source), {}
    palette = {each.get("name"): each for each in xml.iter("material") if each.find("color") is not None}

    def visual(element: Element) -> Visual:
        shape = shape_element(element, description.urdf_source)
        materials = [
            each for own in element.findall("material") for each in (own, palette.get(own.get("name")))
        ]
        colours = [colour for each in materials if each is not None for colour in each.findall("color")]
        return Visual(
            shape,
            description.mesh_file(shape.filename) if shape.kind == "mesh" else None,
            tuple(numbers(colours[0], "rgba", 4, description.urdf_source)) if colours else None,
        )

    for link in xml.findall("link[visual]"):
        with suppress(PlanningError, ValueError, RuntimeError):
            found[link.attrib["name"]] = [visual(element) for element in link.findall("visual")]
    return found
