"""The bundled pairs of arms. Their URDF and SRDF are put together from those of the single arms."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stride_ros.formats.files.documents import read_text, read_yaml
from stride_ros.formats.robot.markup import parse_robot_xml
from stride_ros.locations import DATA
from stride_ros.robot.built_in import built_in_files

_BASE, _GROUP = "base_link", "both_arms"
_NAMING = ("name", "link", "joint", "group", "parent_group", "base_link", "tip_link", "parent_link")


def pair_names() -> list[str]:
    return sorted(path.stem for path in (DATA / "config").glob("dual_*.yaml"))


def pair_texts(name: str) -> tuple[str, str]:
    """A pair's URDF and SRDF. Its arms are recognised, and so have the limits of their models."""
    urdf, srdf = Element("robot", name=name), Element("robot", name=name)
    SubElement(urdf, "link", name=_BASE)
    SubElement(
        srdf, "virtual_joint", name="virtual_joint", type="fixed", parent_frame="world", child_link=_BASE
    )
    both, states = SubElement(srdf, "group", name=_GROUP), dict[str, Element]()
    for side, mount in read_yaml(DATA / f"config/{name}.yaml").items():
        links, groups = (_prefixed(path, f"{side}_") for path in built_in_files(mount["robot"])[:2])
        joint = SubElement(urdf, "joint", name=f"{side}_mount", type="fixed")
        SubElement(joint, "parent", link=_BASE)
        SubElement(joint, "child", link=links.findall("link")[0].attrib["name"])
        SubElement(joint, "origin", {key: " ".join(map(str, mount[key])) for key in ("xyz", "rpy")})
        urdf.extend(links)
        srdf.extend(element for element in groups if element.tag != "virtual_joint")
        arm = groups.findall("group")[0].attrib["name"]
        SubElement(both, "group", name=arm)
        for state in groups.findall(f"group_state[@group='{arm}']"):
            shared = state.attrib["name"].removeprefix(f"{side}_")
            states.setdefault(shared, Element("group_state", name=shared, group=_GROUP)).extend(state)
    srdf.extend(states.values())
    indent(urdf)
    indent(srdf)
    return tostring(urdf, "unicode"), tostring(srdf, "unicode")


def _prefixed(path: Path, prefix: str) -> Element:
    """A URDF or an SRDF with a prefix to every name, and absolute paths to its meshes."""
    xml = parse_robot_xml(read_text(path), str(path))
    for element in xml.iter():
        for key in element.attrib.keys() & {*_NAMING, "link1", "link2"}:
            element.set(key, prefix + element.attrib[key])
        if element.tag == "mesh":
            element.set("filename", f"file://{(path.parent / element.attrib['filename']).resolve()}")
    return xml
