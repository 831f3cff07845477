"""Wavefront OBJ files."""

import re
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.mesh.prepared import PreparedMesh

_STATEMENT = re.compile(rb"(?m)^[ \t]*(v|f|surf|call)[ \t]+([^\n#]*)")
_CONTINUATION = re.compile(rb"\\\n(?=[ \t]*[-+.\d])")
_ATTRIBUTES = re.compile(rb"/\S*")


def prepare_obj(data: bytes, folder: Path) -> PreparedMesh:
    """Keep the positions and the faces, in their plainest spelling.

    trimesh skips indented lines, and counts a negative index from the file's last vertex, not the latest.
    """
    text = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    vertices: list[bytes] = []
    faces: list[list[int]] = []
    for keyword, rest in _STATEMENT.findall(_CONTINUATION.sub(b" ", text)):
        if keyword == b"v":
            x, y, z, *_ = rest.split()
            vertices.append(b"v %b %b %b\n" % (x, y, z))
        elif keyword == b"f":
            indices = [int(word) for word in _ATTRIBUTES.sub(b"", rest).split()]
            indices = [index + len(vertices) + 1 if index < 0 else index for index in indices]
            if len(indices) < 3 or min(indices) < 1:
                raise InvalidInput(f"its face number {len(faces) + 1} does not name three vertices")
            faces.append(indices)
        else:
            raise InvalidInput(f"uses the statement {keyword.decode()}; export it with plain faces")
    fans = [b"f %d %d %d\n" % (face[0], *face[n : n + 2]) for face in faces for n in range(1, len(face) - 1)]
    return PreparedMesh(b"".join(vertices + fans), "obj", len(fans), has_polygons=len(fans) > len(faces))
