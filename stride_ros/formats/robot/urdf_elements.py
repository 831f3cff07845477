"""Checks a URDF's links and joints, and keeps only the parts of them that planning reads."""

from math import hypot, inf
from xml.etree.ElementTree import Element, SubElement

from stride_ros.errors import MalformedFile
from stride_ros.formats.files.values import MAX_LENGTH
from stride_ros.formats.robot.markup import attribute, numbers

_MOST_SHAPES = 1000
_TENSOR = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
_SCALARS = (
    *("radius", "length", "value", "lower", "upper", "effort", "velocity", "multiplier", "offset"),
    *("soft_lower_limit", "soft_upper_limit", "velocity_offset", "deceleration_limit"),
)
_NUMBER_COUNTS = dict.fromkeys(("xyz", "rpy", "size", "scale"), 3) | dict.fromkeys(_SCALARS + _TENSOR, 1)
_REQUIRED = {
    "inertial": ("mass", "inertia"),
    "collision": ("geometry",),
    "mass": ("value",),
    "inertia": _TENSOR,
    "box": ("size",),
    "sphere": ("radius",),
    "cylinder": ("radius", "length"),
    "mesh": ("filename",),
    "limit": ("effort", "velocity"),
    "position_based_velocity_limits": ("velocity_offset", "deceleration_limit"),
}
_UNSIGNED = ("box", "sphere", "cylinder", "mass", "position_based_velocity_limits")
_RATES = ("effort", "velocity")
_LENGTHS = ("xyz", "size", "scale", "radius", "length")
_SHORTEST_AXIS, _HEAVIEST = 1e-6, 1e12
_OWN_LIMITS = ("safety_controller", "position_based_velocity_limits")
# The children that are read, of each element that may have others for other programs.
_USED = {
    "link": ("inertial", "collision"),
    "joint": ("origin", "parent", "child", "axis", "limit", "mimic", *_OWN_LIMITS),
    "inertial": ("origin", "mass", "inertia"),
    "collision": ("origin", "geometry"),
}


def for_pinocchio(xml: Element) -> Element:
    """Without the parts that are read here: urdfdom refuses a <safety_controller> that has no gain."""
    plain = Element(xml.tag, xml.attrib)
    for element in xml:
        SubElement(plain, element.tag, element.attrib).extend(
            [e for e in element if e.tag not in ("collision", *_OWN_LIMITS)]
        )
    return plain


def _used_parts(element: Element) -> Element:
    kept = Element(element.tag, element.attrib)
    if element.tag in _USED:
        kept.extend([_used_parts(child) for child in element if child.tag in _USED[element.tag]])
    elif element.tag == "geometry":
        kept.extend([Element(shape.tag, shape.attrib) for shape in element])
    return kept


def checked_element(element: Element, source: str) -> Element:
    """The used parts of a link or joint. urdfdom would drop a faulty part and carry on, so check here."""
    place = f"{source}, {element.tag} {attribute(element, 'name', source)}"
    kept = _used_parts(element)
    if len(kept.findall("collision")) > _MOST_SHAPES:
        raise MalformedFile(f"{place}: has more than the limit of {_MOST_SHAPES:,} <collision> elements")
    for part in kept.iter():
        for name in _REQUIRED.get(part.tag, ()):
            if name not in part.attrib and part.find(name) is None:
                raise MalformedFile(f"{place}: <{part.tag}> lacks {name!r}")
        for name in sorted(part.attrib.keys() & _NUMBER_COUNTS.keys()):
            values = numbers(part, name, _NUMBER_COUNTS[name], place)
            if name in _RATES and values == [-1]:  # Exporters write this, or 0, for one that is not known.
                values = [0.0]
            if (part.tag in _UNSIGNED or name in _RATES) and min(values) < 0:
                raise MalformedFile(f"{place}: the {name} of <{part.tag}> is negative")
            most = MAX_LENGTH if name in _LENGTHS else _HEAVIEST if part.tag in ("mass", "inertia") else inf
            if max(map(abs, values)) > most:
                raise MalformedFile(f"{place}: the {name} of <{part.tag}> is past the limit of {most:g}")
            part.set(name, " ".join(map(repr, values)))
    for axis in kept.findall("axis") if element.get("type") != "fixed" else ():
        if hypot(*numbers(axis, "xyz", 3, place)) < _SHORTEST_AXIS:  # urdfdom takes a missing one for zero.
            raise MalformedFile(f"{place}: the axis is zero")
    return kept
