"""The XML beneath URDF and SRDF."""

import math
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers.expat import ErrorString, ExpatError, ParserCreate

from stride_ros.errors import MalformedFile

_MOST_TAGS, _MOST_LEVELS = 500_000, 64


def check_markup(text: str, source: str) -> None:
    """Refuse what would be too much to parse."""
    if text.count("<") > _MOST_TAGS:
        raise MalformedFile(f"{source}: has more than the limit of {_MOST_TAGS:,} XML tags")
    if "<!ENTITY" in text:
        raise MalformedFile(f"{source}: declares XML entities, which ROS does not expand; write them out")


def parse_robot_xml(text: str, source: str) -> Element:
    """The <robot> element of a description. `source` names the text in errors."""
    check_markup(text, source)
    body = text.lstrip()  # ROS accepts blank lines above the XML declaration.
    # Expat alone resolves no namespaces. Nor does ROS, so Gazebo's prefixes often go undeclared.
    builder, parser = TreeBuilder(), ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(body, True)
    except ExpatError as error:
        line = error.lineno + text.count("\n") - body.count("\n")
        raise MalformedFile(f"{source}, line {line}: not valid XML: {ErrorString(error.code)}") from None
    if (root := builder.close()).tag != "robot":
        raise MalformedFile(f"{source}: the outermost element must be <robot>, not <{root.tag}>")
    level = [root]
    for _ in range(_MOST_LEVELS):
        level = [child for element in level for child in element]
    if level:
        raise MalformedFile(f"{source}: is nested deeper than the limit of {_MOST_LEVELS} levels")
    # What is left unexpanded for a simulator or a driver has no bearing on the robot's shape.
    read = [element for element in root if element.tag not in ("gazebo", "transmission", "ros2_control")]
    if any("xacro" in part.tag for element in read for part in element.iter()):
        raise MalformedFile(f"{source} has xacro macros; load it as a file that is named *.xacro")
    return root


def attribute(element: Element, name: str, place: str) -> str:
    """An attribute that must be there."""
    if not (value := element.get(name)):
        raise MalformedFile(f"{place}: <{element.tag}> needs the attribute {name!r}")
    return value


def numbers(element: Element, name: str, count: int, place: str) -> list[float]:
    """An attribute that must hold `count` finite numbers."""
    text = attribute(element, name, place)
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != count or not all(map(math.isfinite, values)):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers with spaces between"
        remedy = "; expand xacro files first" if "$" in text else ""
        raise MalformedFile(f'{place}: <{element.tag} {name}="{text}"> must be {wanted}{remedy}')
    return values
