"""COLLADA files."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.values import number
from stride_ros.formats.mesh.prepared import PreparedMesh, check_part_count, expand_nodes

_NAMESPACE = "http://www.collada.org/2005/11/COLLADASchema"
_MOST_TAGS = 2_000_000
_TRANSFORMS = "matrix", "translate", "rotate", "scale"
_SURFACES = "triangles", "polylist", "polygons", "tristrips", "trifans"
_NOT_A_NUMBER = re.compile(r"[^-+.\deE\s]")


class _Document:
    """A file's elements, without their namespace, and the references between them."""

    def __init__(self, data: bytes) -> None:
        if b"<!ENTITY" in data.replace(b"\0", b""):
            raise InvalidInput("defines XML entities; export it without them")
        if data.count(b"<") > _MOST_TAGS:
            raise InvalidInput(f"has more than the limit of {_MOST_TAGS:,} XML tags")
        self.root = fromstring(data.lstrip())
        self._by_id: dict[tuple[str, str], Element] = {}
        for element in self.root.iter():
            element.tag = element.tag.rpartition("}")[2]
            if name := element.get("id"):
                self._by_id[element.tag, f"#{name}"] = element

    def find(self, url: str | None, *tags: str) -> Element:
        for tag in tags:
            if (element := self._by_id.get((tag, url or ""))) is not None:
                return element
        raise InvalidInput(f"refers to the {tags[0]} {url}, which it does not hold")

    def children(self, node: Element) -> list[Element]:
        instances = [self.find(item.get("url"), "node") for item in node.findall("instance_node")]
        return node.findall("node") + instances

    def geometries(self, node: Element) -> list[Element]:
        """Those that a node shows. As in MoveIt, a skin or a morph shows the geometry that it starts from."""
        found = [self.find(item.get("url"), "geometry") for item in node.findall("instance_geometry")]
        for item in node.findall("instance_controller"):
            source = self.find(item.get("url"), "controller")
            for step in "skin", "morph":
                if (deformer := source.find(step)) is not None:
                    source = self.find(deformer.get("source"), "geometry", "controller")
            found.append(source)
        return found


def prepare_collada(data: bytes, folder: Path) -> PreparedMesh:
    """Write the file again with its surfaces and nodes alone, and each instance of a node spelt out.

    trimesh either refuses a file for a fault in its materials, or else overlooks faults in its geometry too.
    As in MoveIt, neither `<up_axis>` nor `<unit>` is applied.
    """
    document = _Document(data)
    if (shown := document.root.find("scene/instance_visual_scene")) is None:
        raise InvalidInput("has no <scene>, which says what it shows")
    plain = Element("COLLADA", xmlns=_NAMESPACE, version="1.4.1")
    library = SubElement(plain, "library_geometries")
    scene = SubElement(SubElement(plain, "library_visual_scenes"), "visual_scene", id="scene")
    SubElement(SubElement(plain, "scene"), "instance_visual_scene", url="#scene")
    tree = expand_nodes(document.children(document.find(shown.get("url"), "visual_scene")), document.children)
    copies, counts, triangles = [Element("node") for _ in tree], dict[Element, tuple[str, int]](), 0
    parts = 0
    for (node, parent), copy in zip(reversed(tree), reversed(copies), strict=True):
        for geometry in document.geometries(node):
            surfaces = [item for item in geometry.iterfind("mesh/*") if item.tag in _SURFACES]
            check_part_count(parts := parts + max(1, len(surfaces)))
            if geometry not in counts:
                name = f"geometry{len(counts)}"
                counts[geometry] = name, _copy_mesh(geometry, SubElement(library, "geometry", id=name))
            SubElement(copy, "instance_geometry", url=f"#{counts[geometry][0]}")
            triangles += counts[geometry][1]
        if len(copy):  # Cameras and lights are left out.
            if unusual := node.findall("lookat") + node.findall("skew"):
                raise InvalidInput(f"places a part by <{unusual[0].tag}>; export it with matrices")
            copy[:0] = [_with_plain_numbers(item) for item in node if item.tag in _TRANSFORMS]
            (scene if parent is None else copies[parent]).append(copy)
    unit = next((item.get("meter", "1") for item in document.root.iterfind("asset/unit")), "1")
    metres = number(unit.replace(",", "."), "its unit")
    has_polygons = any(library.iter("polygons")) or any(
        re.search(r"[4-9]|\d\d", item.text or "") for item in library.iter("vcount")
    )
    return PreparedMesh(tostring(plain), "dae", triangles, metres, has_polygons, {"ignore_broken": False})


def _with_plain_numbers(element: Element) -> Element:
    """Some exporters write decimal commas. trimesh would read NaN as 0."""
    element.text = (element.text or "").replace(",", ".")
    if _NOT_A_NUMBER.search(element.text):
        raise InvalidInput(f"a <{element.tag}> holds something other than finite numbers")
    return element


def _copy_mesh(geometry: Element, target: Element) -> int:
    """Copy a geometry's positions and surfaces, and count its triangles. Lines have no surface."""
    if (mesh := geometry.find("mesh")) is None:
        raise InvalidInput(f"its geometry {geometry.get('id')!r} is not a <mesh>; export it as triangles")
    copy, triangles = SubElement(target, "mesh"), 0
    if not (surfaces := [item for item in mesh if item.tag in _SURFACES and item.get("count") != "0"]):
        return 0
    (url,) = [item.get("source") for item in mesh.iterfind("vertices/input[@semantic='POSITION']")]
    (source,) = [item for item in mesh.iterfind("source") if f"#{item.get('id')}" == url]
    (numbers,), (accessor,) = source.findall("float_array"), source.findall("technique_common/accessor")
    if (accessor.get("stride"), accessor.get("offset", "0")) != ("3", "0"):
        raise InvalidInput(f"the positions of its geometry {geometry.get('id')!r} are not plain triples")
    _with_plain_numbers(numbers)
    accessor[:] = [Element("param", name=axis, type="float") for axis in "XYZ"]
    copy.append(source)
    for surface in surfaces:
        (corner,) = [item.get("offset", "0") for item in surface.iterfind("input[@semantic='VERTEX']")]
        last = max(int(item.get("offset", "0")) for item in surface.iterfind("input"))
        kept = SubElement(copy, surface.tag)
        SubElement(kept, "input", semantic="VERTEX", source=str(url), offset=corner)
        # The indices of normals and colours stay, under a name that trimesh does not look up.
        SubElement(kept, "input", semantic="BINORMAL", source=str(url), offset=str(last))
        kept.extend(surface.findall("vcount") + surface.findall("p"))
        triangles += _count_triangles(surface, last + 1)
    return triangles


def _count_triangles(surface: Element, indices_per_corner: int) -> int:
    if surface.find("ph") is not None:
        raise InvalidInput("has polygons with holes; export it as triangles")
    for item in surface.findall("vcount") + surface.findall("p"):
        if re.search(r"[^\d\s]", item.text or ""):
            raise InvalidInput(f"a <{item.tag}> holds something other than whole numbers")
    corners = [len((item.text or "").split()) // indices_per_corner for item in surface.iterfind("p")]
    if surface.tag == "triangles":
        return max(sum(corners) // 3, int(surface.get("count", "0")))
    if surface.tag == "polylist":
        listed, corners = sum(corners), [int(word) for word in surface.findtext("vcount", "").split()]
        if sum(corners) != listed:
            raise InvalidInput(f"a <polylist> has {listed:,} corners for {sum(corners):,}")
    return sum(max(0, count - 2) for count in corners)
