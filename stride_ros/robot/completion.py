"""Gives a recognised arm's URDF the masses and the true shapes that it lacks."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pinocchio as pin

from stride_ros.formats.robot.urdf import Urdf, parse_urdf
from stride_ros.formats.robot.urdf_shapes import collision_elements, origin_pose
from stride_ros.robot.built_in import RecognisedArm, built_in_files

_SAME = 0.005  # m


def complete_urdf(urdf: Urdf, arms: Sequence[RecognisedArm]) -> Urdf:
    """The URDF with the built-in masses where it has none, and the built-in hulls in place of capsules.

    Without masses every torque would seem to be zero. Some drivers publish the self-collision capsules as
    the only geometry: those reach under the base and around the fingers, which have none of their own.
    """
    xml, changed = deepcopy(urdf.xml), False
    links = {link.attrib["name"]: link for link in xml.findall("link")}
    for arm in arms:
        capsules = {link: _capsule_elements(arm, link) for link in arm.links.values()}
        for source in arm.model.urdf.xml.findall("link"):
            if (name := source.attrib["name"]) not in arm.names:
                continue
            link, dropped = links[arm.names[name]], capsules[arm.names[name]]
            shapes = link.findall("collision")
            wanted = source.findall("inertial") if link.find("inertial") is None else []
            if dropped or (not shapes and any(capsules.values())):
                wanted += source.findall("collision")
            for index in dropped:
                link.remove(shapes[index])
            link.extend([_transferred(arm, name, element) for element in wanted])
            changed |= bool(dropped or wanted)
    return parse_urdf(tostring(xml, "unicode"), urdf.source) if changed else urdf


def _capsule_elements(arm: RecognisedArm, link: str) -> list[int]:
    """Which <collision> elements of a link draw one of the arm's capsules, as a cylinder and two spheres."""
    urdf, elements, radii = arm.urdf, collision_elements(arm.urdf, link), {}
    for index, element in enumerate(elements):
        if element.kind != "cylinder":
            continue
        centre = (urdf.neutral_pose(link) @ element.pose)[:3, 3]
        for capsule in arm.capsules():
            ends = capsule.placed("", urdf.neutral_pose(capsule.link)).ends
            length = np.linalg.norm(ends[1] - ends[0])
            if max(*abs(ends.mean(axis=0) - centre), abs(length - element.dimensions[1])) < _SAME:
                radii[index] = element.dimensions[0]
    caps = [n for n, e in enumerate(elements) if e.kind == "sphere" and e.dimensions[0] in radii.values()]
    return [*radii, *caps]


def _transferred(arm: RecognisedArm, link: str, element: Element) -> Element:
    """A copy of an <inertial> or a <collision> of the built-in link, to suit the arm's URDF."""
    copy, pose = deepcopy(element), arm.offset(link) @ origin_pose(element)
    origin = found if (found := copy.find("origin")) is not None else SubElement(copy, "origin")
    for key, values in ("xyz", pose[:3, 3]), ("rpy", pin.rpy.matrixToRpy(pose[:3, :3])):
        origin.set(key, " ".join(str(round(float(value), 14) + 0.0) for value in values))
    for mesh in copy.iter("mesh"):
        mesh.set("filename", str(built_in_files(arm.model.name)[0].parent / mesh.attrib["filename"]))
    return copy
