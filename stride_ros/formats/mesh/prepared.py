"""What each format's module hands to the reader, and the limits that all formats share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from stride_ros.errors import InvalidInput

MAX_BYTES = 256 * 2**20
MAX_TRIANGLES, MAX_VERTICES, MAX_PARTS = 6_000_000, 20_000_000, 50_000
MAX_DEPTH, MAX_NODES = 256, 20_000

Node = TypeVar("Node", bound=Hashable)


@dataclass(frozen=True)
class PreparedMesh:
    """A file, reduced to its geometry.

    Attributes:
        file_type: trimesh's name for the format of `data`.
        triangles: How many the file declares. trimesh skips what it cannot read, which this number shows up.
        unit: The length [m] that the file declares for its unit.
        has_polygons: Whether some face has more than three corners.
        options: Further arguments of `trimesh.load_scene`.
    """

    data: bytes
    file_type: str
    triangles: int
    unit: float = 1.0
    has_polygons: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)


def check_triangle_count(count: int) -> int:
    if count > MAX_TRIANGLES:
        raise InvalidInput(f"has more than the limit of {MAX_TRIANGLES:,} triangles")
    return count


def check_vertex_count(count: int) -> None:
    if count > MAX_VERTICES:
        raise InvalidInput(f"has more than the limit of {MAX_VERTICES:,} vertices")


def check_part_count(count: int) -> None:
    """A part is a list of faces that share a material."""
    if count > MAX_PARTS:
        raise InvalidInput(f"has more than the limit of {MAX_PARTS:,} parts, counting each instance")


def expand_nodes(
    roots: Iterable[Node], children: Callable[[Node], Iterable[Node]]
) -> list[tuple[Node, int | None]]:
    """A scene graph as a tree: each instance of each node, after its parent and with that parent's index.

    Raises:
        InvalidInput: A node contains itself, or the tree is past a limit.
    """
    tree: list[tuple[Node, int | None]] = []

    def visit(node: Node, parent: int | None, ancestors: tuple[Node, ...]) -> None:
        if node in ancestors:
            raise InvalidInput("has a node that contains itself")
        if len(ancestors) == MAX_DEPTH:
            raise InvalidInput(f"its nodes nest deeper than the limit of {MAX_DEPTH} levels")
        if (index := len(tree)) == MAX_NODES:
            raise InvalidInput(f"has more than the limit of {MAX_NODES:,} nodes, counting each instance")
        tree.append((node, parent))
        for child in children(node):
            visit(child, index, (*ancestors, node))

    for root in roots:
        visit(root, None, ())
    return tree
