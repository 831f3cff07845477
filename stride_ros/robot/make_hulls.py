"""Write the convex parts of each STL in a folder: `python -m stride_ros.robot.make_hulls SOURCE DEST`."""

from pathlib import Path

import trimesh
import typer

from stride_ros.formats.files.atomic import made_folder, write_atomically
from stride_ros.formats.mesh.reader import read_mesh
from stride_ros.robot.decomposition import convex_parts


def make_hulls(source: Path, destination: Path, pattern: str = "*.stl") -> None:
    """Write each mesh in SOURCE to DESTINATION as convex STLs: NAME.stl, then NAME_2.stl and so on."""
    if not (paths := sorted(source.glob(pattern))):
        raise typer.BadParameter(f"{source} has no file that matches {pattern}")
    made_folder(destination)
    for path in paths:
        for number, part in enumerate(convex_parts(*read_mesh(path)), 1):
            name = f"{path.stem}_{number}.stl" if number > 1 else f"{path.stem}.stl"
            write_atomically(
                destination / name, trimesh.exchange.stl.export_stl(trimesh.convex.convex_hull(part))
            )
            typer.echo(f"{name}: {len(part)} vertices")


if __name__ == "__main__":
    typer.run(make_hulls)
