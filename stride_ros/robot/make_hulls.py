"""Write the convex hull of each STL in a folder: `python -m stride_ros.robot.make_hulls SOURCE DEST`."""

from pathlib import Path

import trimesh
import typer

from stride_ros.files.atomic import write_atomically
from stride_ros.robot.meshes import read_mesh


def make_hulls(source: Path, destination: Path, pattern: str = "*.stl") -> None:
    """Write the convex hull of each mesh in SOURCE to DESTINATION, as a binary STL of the same name."""
    if not (paths := sorted(source.glob(pattern))):
        raise typer.BadParameter(f"{source} has no file that matches {pattern}")
    destination.mkdir(parents=True, exist_ok=True)
    for path in paths:
        hull = trimesh.convex.convex_hull(read_mesh(path)[0])
        write_atomically(destination / f"{path.stem}.stl", trimesh.exchange.stl.export_stl(hull))
        typer.echo(f"{path.name}: {len(hull.vertices)} vertices")


if __name__ == "__main__":
    typer.run(make_hulls)
