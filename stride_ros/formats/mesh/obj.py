"""Wavefront OBJ files."""

import re
from itertools import pairwise
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.mesh.prepared import (
    MAX_TRIANGLES,
    PreparedMesh,
    check_triangle_count,
    check_vertex_count,
)

_STATEMENT = re.compile(rb"(?m)^[ \t]*(v|f|surf|call)[ \t]+([^\n#]*)")
_CONTINUATION = re.compile(rb"\\\n(?=[ \t]*[-+.\d])")


def prepare_obj(data: bytes, folder: Path) -> PreparedMesh:
    """Keep the positions and the faces, in their plainest spelling.

    trimesh skips indented lines, and counts a negative index from the file's last vertex, not the latest.
    """
    text = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    check_triangle_count(text.count(b"f ") + text.count(b"f\t"))
    check_vertex_count(text.count(b"v ") + text.count(b"v\t"))
    vertices: list[bytes] = []
    fans: list[bytes] = []
    faces = 0
    for statement in _STATEMENT.finditer(_CONTINUATION.sub(b" ", text)):
        keyword, rest = statement.groups()
        if keyword == b"v":
            x, y, z, *_ = rest.split(None, 3)
            vertices.append(b"v %b %b %b\n" % (x, y, z))
        elif keyword == b"f":
            words, faces = rest.split(None, MAX_TRIANGLES + 2), faces + 1
            check_triangle_count(len(fans) + len(words) - 2)
            indices = [int(word.partition(b"/")[0]) for word in words]
            indices = [index + len(vertices) + 1 if index < 0 else index for index in indices]
            if len(indices) < 3 or min(indices) < 1:
                raise InvalidInput(f"its face number {faces} does not name three vertices")
            fans += [b"f %d %d %d\n" % (indices[0], *pair) for pair in pairwise(indices[1:])]
        else:
            raise InvalidInput(f"uses the statement {keyword.decode()}; export it with plain faces")
    return PreparedMesh(b"".join(vertices + fans), "obj", len(fans), has_polygons=len(fans) > faces)
