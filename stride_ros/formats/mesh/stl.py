"""STL files, binary and text."""

import re
from collections import deque
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.mesh.prepared import PreparedMesh, check_triangle_count

_HEADER_BYTES, _FACET_BYTES = 84, 50
_SOLID_LINE = re.compile(rb"(?m)^[^\w\n]*(end ?)?solid.*")


def prepare_stl(data: bytes, folder: Path) -> PreparedMesh:
    """Text becomes one solid without a name, since trimesh would take words in a name for keywords."""
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    if len(data) == _HEADER_BYTES + _FACET_BYTES * count:
        return PreparedMesh(data, "stl", count)
    check_triangle_count(data.count(b"endfacet"))
    text = data.rstrip(b"\0\x1a").lower().replace(b"\r", b"\n")
    if b"\0" in text:
        raise InvalidInput(
            f"is cut short or not STL: its size does not fit the {count:,} facets of its header"
        )
    if not (marks := deque(_SOLID_LINE.finditer(text), maxlen=1)):
        raise InvalidInput("not a mesh: an STL file in text begins with solid")
    if not marks[-1][1] or b"facet" in text[marks[-1].end() :]:
        raise InvalidInput("is cut short: it does not end with endsolid")
    facets = _SOLID_LINE.sub(b"", text).decode("ascii", "replace").encode("ascii", "replace")
    facets = facets.replace(b"normal", b"")  # They are not needed, and are often spelt like -1.#IND.
    return PreparedMesh(b"solid\n" + facets + b"\nendsolid\n", "stl", facets.count(b"endfacet"))
