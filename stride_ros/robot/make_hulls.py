"""Write the convex parts of each STL in a folder: `python -m stride_ros.robot.make_hulls SOURCE DEST`."""

from pathlib import Path

import trimesh
import typer

from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.formats.mesh.reader import read_mesh
from stride_ros.robot.bundled_pieces import write_pieces
from stride_ros.robot.geometry import Pieces
from stride_ros.robot.refinement import refined_parts


def make_hulls(source: Path, destination: Path, pattern: str = "*.stl") -> None:
    """Write each mesh in SOURCE to DESTINATION as convex STLs: NAME.stl, then NAME_2.stl and so on.

    Their finer pieces, if any, go to pieces.npz.
    """
    if not (paths := sorted(source.glob(pattern))):
        raise typer.BadParameter(f"{source} has no file that matches {pattern}")
    made_folder(destination)
    refined: dict[bytes, Pieces] = {}
    for path in paths:
        for number, (part, pieces) in enumerate(refined_parts(*read_mesh(path)), 1):
            name = f"{path.stem}_{number}.stl" if number > 1 else f"{path.stem}.stl"
            content = trimesh.exchange.stl.export_stl(trimesh.convex.convex_hull(part))
            write_atomically(destination / name, content)
            refined |= {content: pieces} if len(pieces.sizes) else {}
            typer.echo(f"{name}: {len(part)} vertices, {len(pieces.sizes)} pieces")
    if refined:
        write_pieces(destination, refined)


if __name__ == "__main__":
    typer.run(make_hulls)
